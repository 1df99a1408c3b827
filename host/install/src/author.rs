//! `plugin new`, `pack`, `keygen`, `sign` and `push`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::sources::registry::{Artifact, Selector};
use crate::templates;
use crate::templates::{Kind, Language};
use mortise_config::packages;
use mortise_config::packages::{Package, signatures};
use mortise_config::text;
use mortise_config::{Config, file, home};
use mortise_gateway::stale;
use mortise_terminal::output;

/// Leaves room for the rest of a tool's name.
const NAME_BYTES: usize = 40;

pub fn new(name: &str, language: Language, kind: Kind) -> Result<()> {
    ensure!(
        text::is_plain_name(name, "-")
            && name.len() <= NAME_BYTES
            && name.starts_with(|it: char| it.is_ascii_lowercase()),
        "a name starts with a letter, and has at most {NAME_BYTES} of a-z, 0-9 and -"
    );
    let directory = Path::new(name);
    let is_empty = directory.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty || !directory.exists(), "{name} already exists; choose another name");
    for (path, text) in templates::project(name, language, kind)? {
        let path = directory.join(path);
        (fs::create_dir_all(path.parent().unwrap_or(directory))
            .and_then(|()| fs::write(&path, text)))
        .with_context(|| format!("cannot write {}", path.display()))?;
    }
    output::report(&format!("Wrote {name}. Next:\n{}", templates::next_steps(name, language)))
}

pub async fn pack(config: &Config, component: &Path, manifest: &Path, to: &Path) -> Result<()> {
    let written = file::read(manifest)?;
    ensure!(
        !written.is_empty(),
        "{} is missing or empty; name one with --manifest",
        manifest.display()
    );
    let written = file::text(&written).with_context(|| manifest.display().to_string())?;
    let package =
        packages::pack::pack(packages::read(component)?, &written).with_context(|| {
            format!("cannot put {} into {}", manifest.display(), component.display())
        })?;
    stale::check(config, &package).await?;
    home::replace(to, &package.bytes()?)?;
    let about = &package.manifest;
    output::report(&format!("Packed {} {} into {}", about.name, about.version, to.display()))
}

pub fn keygen(path: &Path, has_password: bool) -> Result<()> {
    let public_path = path.with_extension("pub");
    for path in [path, &public_path] {
        ensure!(!path.exists(), "{} already exists; name another file with --key", path.display());
    }
    ensure!(path != public_path, "the public key gets that name; end the secret one's in .key");
    let (secret, public) = signatures::generate(has_password)?;
    home::replace_private(path, secret.as_bytes())?;
    home::replace(&public_path, public.as_bytes())?;
    output::note(&format!(
        "Wrote {} and {}. Give your users the second.",
        path.display(),
        public_path.display()
    ));
    output::print(&signatures::public_key(&public)?)
}

pub fn sign(component: &Path, key: &Path) -> Result<()> {
    let package = checked(component)?;
    let comment =
        format!("{} {}", package.manifest.name, package.manifest.version).replace('\n', " ");
    let (signature, public) = signatures::sign(&package.bytes()?, key, &comment)?;
    let path = signatures::path_beside(component);
    home::replace(&path, signature.as_bytes())?;
    output::report(&format!("Signed {comment} with {public}, in {}", path.display()))
}

pub async fn push(config: &Config, component: &Path, reference: &str, force: bool) -> Result<()> {
    let package = checked(component)?;
    stale::check(config, &package).await?;
    let version = &package.manifest.version;
    let mut artifact = Artifact::parse(reference.strip_prefix("oci://").unwrap_or(reference))?;
    match &artifact.wanted {
        Selector::Tag(_) => {}
        Selector::Range(range) if range.comparators.is_empty() => {
            artifact = artifact.with(Selector::parse(version, true)?);
            ensure!(
                artifact.range().is_none(),
                "its version, {version}, cannot be a tag; name one"
            );
        }
        _ => bail!("a push goes to one tag; write REGISTRY/REPOSITORY or REGISTRY/REPOSITORY:TAG"),
    }
    artifact.check_version(&package)?;
    let signature = signatures::read_beside(component)?;
    match signature.as_deref().map(signatures::signed_digest).transpose()? {
        None => output::note(
            "It is not signed. `mortise plugin sign` lets operators check who made it.",
        ),
        Some(Some(digest)) if digest != package.digest => bail!(
            "its signature is of an earlier build; run `mortise plugin sign {}` again",
            component.display()
        ),
        Some(_) => {}
    }
    artifact
        .push(&package, signature, force)
        .await
        .with_context(|| format!("cannot push {artifact}"))?;
    output::report(&format!("Pushed {artifact}\nsha256 {}", package.digest))
}

/// Loads and validates a component, so that one that cannot be installed is never signed or pushed.
fn checked(component: &Path) -> Result<Package> {
    let package = Package::from_file(component)?;
    package.check().with_context(|| component.display().to_string())?;
    Ok(package)
}
