//! Builds the bundled plugins and embeds each one compressed, beside its manifest and digest,
//! so that listing tools needs neither decompression nor compilation.

mod components;
#[allow(dead_code, reason = "the host uses the rest")]
#[path = "../config/src/packages/section.rs"]
mod section;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// Names a directory of components to embed, in place of building them.
const PREBUILT: &str = "MORTISE_COMPONENTS";

fn main() -> Result<()> {
    let host = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let workspace = host.parent().context("the host has no workspace")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for file in ["Cargo.toml", "Cargo.lock", ".cargo/config.toml", "wit"] {
        watch(&workspace.join(file));
    }
    for variable in ["CC_wasm32_wasip2", "WASI_SDK_PATH", "WASI_SYSROOT", PREBUILT] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    set_stack_size()?;

    let all = match env::var_os(PREBUILT) {
        Some(directory) => prebuilt(Path::new(&directory))?,
        None => build(workspace, &out)?,
    };
    let (mut table, mut packed) = (String::new(), String::new());
    for component in all {
        table += &entry(&component).with_context(|| component.display().to_string())?;
        packed += &format!("include_bytes!({:?}),\n", component.with_extension("zst"));
    }
    fs::write(out.join("packed.rs"), format!("&[\n{packed}]"))?;
    Ok(fs::write(out.join("bundled.rs"), format!("&[\n{table}]"))?)
}

fn build(workspace: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let packages = bundled_packages(workspace)?;
    let is_release = env::var("PROFILE")? == "release";
    let profile = if is_release { components::RELEASE } else { components::DEVELOPMENT };
    let all = components::build(workspace, &target_directory(out), profile, &packages)?;
    all.iter().try_for_each(|component| watch_sources(component))?;
    Ok(all)
}

fn prebuilt(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).with_context(|| format!("${PREBUILT}"))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let mut all: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "wasm")).collect();
    all.sort();
    all.iter().for_each(|component| watch(component));
    Ok(all)
}

/// Gives the main thread on Windows the 8 MiB of stack that it has elsewhere.
fn set_stack_size() -> Result<()> {
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV")? == "msvc";
        let flag = if is_msvc { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
    Ok(())
}

/// Returns a component's entry in the generated table. It is cached beside the component, since
/// compressing all the grammars is slow.
fn entry(component: &Path) -> Result<String> {
    let (packed, saved) = (component.with_extension("zst"), component.with_extension("entry"));
    let built = fs::metadata(component)?;
    let stamp = format!("// {packed:?} {} {:?}\n", built.len(), built.modified()?);
    if let Ok(entry) = fs::read_to_string(&saved)
        && entry.starts_with(&stamp)
        && entry.ends_with("},\n")
        && packed.is_file()
    {
        return Ok(entry);
    }
    let bytes = fs::read(component)?;
    let manifest = section::Contents::read(&bytes)?.manifest(&bytes)?;
    let manifest = manifest.context("it has no manifest")?;
    let (name, manifest) = (&manifest.name, serde_json::to_string(&manifest)?);
    let digest = section::digest(&bytes);
    fs::write(&packed, zstd::encode_all(&bytes[..], 9)?)?;
    let entry = format!(
        "{stamp}Bundled {{ name: {name:?}, manifest: {manifest:?}, digest: {digest:?} }},\n"
    );
    fs::write(saved, &entry)?;
    Ok(entry)
}

/// The crates under `plugins/` and `grammars/` that have a `manifest.json`.
fn bundled_packages(workspace: &Path) -> Result<Vec<String>> {
    let mut packages = Vec::new();
    for group in ["plugins", "plugins/config", "grammars"].map(|group| workspace.join(group)) {
        let Ok(entries) = fs::read_dir(&group) else { continue };
        watch(&group);
        for entry in entries {
            let directory = entry?.path();
            if directory.join("manifest.json").is_file() {
                let cargo_toml = fs::read_to_string(directory.join("Cargo.toml"))?;
                let name = cargo_toml.lines().find_map(|line| line.strip_prefix("name = "));
                let name = name.with_context(|| format!("{directory:?} names no package"))?;
                packages.push(name.trim().trim_matches('"').to_owned());
            }
        }
    }
    Ok(packages)
}

/// Returns the `components` subdirectory of the outer target directory, which all targets share.
fn target_directory(out: &Path) -> PathBuf {
    let profile = out.ancestors().find(|path| path.ends_with("build")).and_then(Path::parent);
    let outer = profile.and_then(Path::parent).unwrap_or(out);
    let is_of_target = env::var("TARGET").is_ok_and(|target| outer.ends_with(target));
    outer.parent().filter(|_| is_of_target).unwrap_or(outer).join("components")
}

/// Watches what cargo's dependency file lists, which includes crates outside `plugins/`.
fn watch_sources(component: &Path) -> Result<()> {
    let rule = fs::read_to_string(component.with_extension("d"))?.replace("\\ ", "\0");
    let sources = rule.split_once(": ").map_or("", |(_, sources)| sources);
    for source in sources.split_whitespace() {
        watch(Path::new(&source.replace('\0', " ")));
    }
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
