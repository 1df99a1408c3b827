//! New plugin projects. Each carries its own copy of the contract, so it builds anywhere.

use anyhow::{Context, Result};
use clap::ValueEnum;
use toml::{Table, Value};

static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const WORKSPACE: &str = include_str!("../../../Cargo.toml");

/// What a Rust project gets a copy of, in its folder `mortise`.
const SDK: &str = "plugins/sdk";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "py")]
    Python,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    #[value(alias = "tool-plugin")]
    Tool,
    ConfigParser,
    Grammar,
}

/// Each file's path in the project, and its text.
pub fn project(name: &str, language: Language, kind: Kind) -> Result<Vec<(String, String)>> {
    let (folder, kind) = (word(language), word(kind));
    let world = if kind == "tool" { "tool-plugin" } else { &kind };
    let fill = |text: &str| {
        // Substitute the name last, so that no part of it is mistaken for a placeholder.
        text.replace("MY-WORLD", world)
            .split("my-plugin")
            .map(|part| part.replace("my_plugin", &name.replace('-', "_")))
            .collect::<Vec<_>>()
            .join(name)
    };
    let templates =
        ["common", &kind].map(|part| below(format!("host/install/templates/{folder}/{part}")));
    let mut files: Vec<_> =
        templates.into_iter().flatten().map(|(path, text)| (real_name(path), fill(text))).collect();

    let copied = if language == Language::Rust { &["wit", SDK][..] } else { &["wit"] };
    for directory in copied {
        let copy =
            |(path, text): (_, &str)| (format!("mortise/{directory}/{path}"), text.to_owned());
        files.extend(below(directory.to_string()).map(copy));
    }
    if language == Language::Rust {
        files.push(("mortise/Cargo.toml".to_owned(), sdk_workspace()?));
    }
    Ok(files)
}

/// What to run in a new project.
pub fn next_steps(name: &str, language: Language) -> String {
    let (test, build, built) = match language {
        Language::Rust => (
            "cargo test",
            "cargo build --release --target wasm32-wasip2",
            format!("target/wasm32-wasip2/release/{}", name.replace('-', "_")),
        ),
        Language::Js => ("npm test", "npm install && npm run build", name.to_owned()),
        Language::Python => ("make test", "make", name.to_owned()),
    };
    format!("  cd {name}\n  {test}\n  {build}\n  mortise plugin add {built}.wasm")
}

fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

fn below(directory: String) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(&directory)?.strip_prefix('/')?, *text))
    })
}

/// Returns a template file's real name. In this repository they are renamed, so that cargo and git
/// ignore them.
fn real_name(path: &str) -> String {
    path.trim_end_matches(".in").replace("gitignore", ".gitignore")
}

/// Returns the parts of the workspace manifest that the copied SDK crates inherit.
fn sdk_workspace() -> Result<String> {
    let mut ours: Table = WORKSPACE.parse()?;
    let mut workspace = ours.remove("workspace").context("the workspace has no [workspace]")?;
    let crates = below(SDK.to_owned()).filter(|(path, _)| path.ends_with("Cargo.toml"));
    let manifests: String = crates.map(|(_, text)| text).collect();
    if let Some(dependencies) = workspace["dependencies"].as_table_mut() {
        dependencies.retain(|name, _| manifests.contains(&format!("\n{name}.workspace")));
    }
    workspace["members"] = Value::from(vec![SDK]);
    Ok(Table::from_iter([("workspace".to_owned(), workspace)]).to_string())
}
