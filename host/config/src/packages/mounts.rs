//! Resolves each plugin name to a package and its effective configuration.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mortise_manifest::{Setting, SettingKind, World};
use serde_json::Value;

use super::{ComponentStore, Package, development, directory, narrow, signatures};
use crate::load_errors;
use crate::load_errors::Remedy;
use crate::text;
use crate::{Config, Home, Pin, Pinned, PluginSection};

pub struct Mount {
    pub package: Package,
    /// The plugin's section, after adding its pin's grants and applying a project's restrictions.
    pub section: PluginSection,
}

/// A package that is already in memory. It overrides any other package with its name.
#[derive(Clone)]
pub struct Candidate {
    pub package: Package,
    pub signature: Option<String>,
    /// For a build under development, what its author has granted it.
    pub consent: Option<Pin>,
}

pub type Candidates = BTreeMap<String, Candidate>;

impl Candidate {
    /// Reads a component under development into memory, since its file may change at any moment.
    /// Also returns its name.
    pub fn read(path: &Path, home: &Home) -> Result<(String, Self)> {
        let package = Package::from_bytes(super::read(path)?, &super::name_from_path(path));
        let package = package.with_context(|| path.display().to_string())?;
        let signature = signatures::read_beside(path)?;
        let name = package.manifest.name.clone();
        let consent = development::consent(home, &name, path)?;
        Ok((name, Self { package, signature, consent }))
    }
}

/// Resolves every plugin name, the bundled ones first. A disabled plugin resolves to `None`.
pub fn all(config: &Config, candidates: &Candidates) -> Vec<(String, Result<Option<Mount>>)> {
    let mut found: Vec<_> = Package::bundled().map(|it| (it.manifest.name.clone(), it)).collect();
    for (name, grammar) in config.grammar_directory.iter().flat_map(|it| directory::grammars(it)) {
        match found.iter_mut().find(|(known, _)| *known == name) {
            None => found.push((name, grammar)),
            Some((_, old)) if old.manifest.world == World::Grammar => *old = grammar,
            Some(_) => load_errors::report(
                format!(
                    "the grammar {name} is left out: a bundled plugin that is no grammar has that name"
                ),
                Remedy::Remove(grammar.file().map(Path::to_owned).into_iter().collect()),
            ),
        }
    }
    let mut names: Vec<_> = found.iter().map(|(name, _)| name.clone()).collect();
    let own = config.plugins.iter().filter(|(_, it)| it.path.is_some() || it.from.is_some());
    for name in config.pins.keys().chain(own.map(|(name, _)| name)).chain(candidates.keys()) {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let mut finder =
        Finder { config, candidates, found: found.into_iter().collect(), names: &names };
    names.iter().map(|name| (name.clone(), finder.mount(name))).collect()
}

/// Returns the name and package of each enabled plugin that was found.
pub fn packages(config: &Config) -> impl Iterator<Item = (String, Package)> + use<> {
    let all = all(config, &Candidates::new()).into_iter();
    all.filter_map(|(name, mount)| Some((name, mount.ok()??.package)))
}

/// Whether a pin replaces a bundled plugin that accepts any path argument on stdio, and so inherits
/// that access.
pub fn inherits_workspaces(name: &str, package: &Package) -> bool {
    package.manifest.name == name
        && package.manifest.capabilities.workspaces
        && Package::bundled_as(name).is_some_and(|it| it.manifest.capabilities.workspaces)
}

struct Finder<'a> {
    config: &'a Config,
    candidates: &'a Candidates,
    /// The bundled packages, and those of the grammar directory.
    found: BTreeMap<String, Package>,
    names: &'a [String],
}

/// A package, and the pin that verifies it, if any.
struct Origin<'a> {
    package: Package,
    pinned: Option<&'a Pinned>,
}

impl<'a> Finder<'a> {
    fn mount(&mut self, name: &str) -> Result<Option<Mount>> {
        let config = self.config;
        let mut section = config.plugins.get(name).cloned().unwrap_or_default();
        let narrowing = config.narrowing.get(name);
        if [Some(&section), narrowing].iter().flatten().any(|it| it.enabled == Some(false)) {
            return Ok(None);
        }
        ensure!(text::is_plain_name(name, "-"), "its name must be 1 to 48 of a-z, 0-9 and -");
        ensure!(section.from.is_none() || section.path.is_none(), "it has both `from` and `path`");

        let source = section.from.clone().unwrap_or_else(|| name.to_owned());
        let Origin { mut package, pinned } = self.origin(&source, name)?;
        if config.is_locked && !package.is_bundled() {
            check_locked(&package, pinned, &section)?;
        }
        if let Some(consent) = self.candidates.get(&source).and_then(|it| it.consent.as_ref()) {
            section.grants =
                section.grants.merged_over(&consent.grants.clone().anchored(Path::new("")));
            section.limits = crate::merge_limits(section.limits, consent.limits);
        }
        if let Some(pinned @ Pinned { pin, .. }) = pinned {
            section.grants =
                section.grants.merged_over(&pin.grants.clone().anchored(pinned.base()));
            section.limits = crate::merge_limits(section.limits, pin.limits);
            section.prefix = section.prefix.or(pin.prefix.clone());
            if !config.is_shared && !package.is_bundled() && inherits_workspaces(&source, &package)
            {
                section.grants.workspaces.get_or_insert_with(|| vec!["/".into()]);
            }
        }
        if config.is_shared {
            if package.manifest.local_only && section.enabled != Some(true) {
                return Ok(None);
            }
            // Only a local caller may pass arbitrary paths.
            section.grants.workspaces.get_or_insert_default();
        }
        // Environment variables apply only to the first mount, since they would override a second
        // mount's settings.
        if section.from.is_some() || config.ignores_variables {
            package.manifest.settings.iter_mut().for_each(|setting| setting.env.clear());
        }
        if package.functions.is_some() {
            adapt_plain(name, &mut package, &section);
        }
        let refused = narrowing.map(|it| narrow::apply(&mut section, it, &package));
        if let Some(refused) = refused.filter(|it| !it.is_empty()) {
            tracing::warn!(
                "this project cannot give {name} {} until you run `mortise trust`",
                refused.join(", ")
            );
        }
        package.has_bundled_name &= package.manifest.name == name;
        if let Some(prefix) = &section.prefix {
            package = package.with_prefix(prefix)?;
        }
        package.check()?;
        Ok(Some(Mount { package, section }))
    }

    /// The package that `source` names, if it has the signature that `name` needs.
    fn origin(&mut self, source: &str, name: &str) -> Result<Origin<'a>> {
        let config = self.config;
        let path = config.plugins.get(source).and_then(|it| it.path.as_deref());
        let pinned = config.pins.get(source).filter(|_| path.is_none());
        let mut package = match (self.candidates.get(source), path, pinned) {
            (Some(candidate), _, _) => candidate.package.clone(),
            (None, Some(path), _) => Package::from_file(path)?,
            (None, None, Some(Pinned { pin, .. })) => {
                ComponentStore::new(&config.home).open(source, pin)?
            }
            (None, None, None) => self.take(source)?,
        };
        package.is_bundled |= super::is_bundled_name(source)
            && package.manifest.name == source
            && pinned.is_some_and(|it| it.pin.bundled && it.pin.sha256 == package.digest);
        if let Some(keys) =
            config.signers.required(&[source, name]).filter(|_| !package.is_embedded())
        {
            let signature = match (self.candidates.get(source), pinned) {
                (Some(candidate), _) => candidate.signature.clone(),
                (None, Some(pinned)) => pinned.pin.signature.clone(),
                (None, None) => package.file().map(signatures::read_beside).transpose()?.flatten(),
            };
            signatures::verify(&package.bytes()?, signature.as_deref(), &keys)?;
        }
        Ok(Origin { package, pinned })
    }

    /// Takes a package, cloning it only if a second mount needs it. This keeps start-up fast.
    fn take(&mut self, source: &str) -> Result<Package> {
        let is_shared = self.config.plugins.values().any(|it| it.from.as_deref() == Some(source));
        let package =
            if is_shared { self.found.get(source).cloned() } else { self.found.remove(source) };
        package.with_context(|| {
            let known = self.names.iter().map(String::as_str).filter(|it| *it != source);
            format!(
                "`{source}` has no `path`, and is not pinned or bundled; {}",
                text::suggest(source, known)
            )
        })
    }
}

/// A plain component that declares no settings takes any, which it reads through `wasi:config`.
fn adapt_plain(name: &str, package: &mut Package, section: &PluginSection) {
    let manifest = &mut package.manifest;
    let declare = |(key, value): (&String, &Value)| {
        let kind = match value {
            Value::Bool(_) => SettingKind::Boolean,
            Value::Number(number) if number.is_i64() => SettingKind::Integer,
            _ => SettingKind::String,
        };
        Setting {
            key: key.clone(),
            description: String::new(),
            kind,
            env: Vec::new(),
            default: None,
        }
    };
    if manifest.settings.is_empty() {
        manifest.settings = section.settings.iter().map(declare).collect();
    }
    if section.grants.workspaces.iter().any(|it| !it.is_empty())
        && !manifest.capabilities.workspaces
    {
        tracing::warn!(
            "{name} has no path arguments, so grant it `files` in place of `workspaces`"
        );
    }
}

/// Checks that, under `--locked`, `mortise.toml` only restricts what a pin grants.
fn check_locked(package: &Package, pinned: Option<&Pinned>, section: &PluginSection) -> Result<()> {
    let Some(pinned) = pinned.filter(|it| it.pin.sha256 == package.digest) else {
        bail!("it is not in mortise.lock; pin it with `mortise plugin add`");
    };
    let locked = pinned.pin.grants.clone().anchored(pinned.base()).to_set();
    for grant in section.grants.to_set() {
        ensure!(
            locked.iter().any(|it| it.covers(&grant)),
            "mortise.toml grants it {grant}, and mortise.lock does not; \
             move that there with `mortise plugin update --grant`"
        );
    }
    Ok(())
}
