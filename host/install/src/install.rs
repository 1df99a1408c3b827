//! `plugin add` and `plugin update`: fetch, check, show, ask, and only then write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Add, ConsentOptions, Update, lock_update, review};
use crate::sources::registry::Selector;
use crate::sources::{Fetched, Source};
use mortise_config::Limits;
use mortise_config::packages;
use mortise_config::packages::mounts::Candidate;
use mortise_config::packages::requests::Requests;
use mortise_config::packages::{ComponentStore, Package, signatures};
use mortise_config::{Config, Grant, Grants, Lock, Pin, Pinned, file, home};
use mortise_terminal::{consent, output};

/// A plugin that has been fetched but not yet pinned.
pub struct FetchedPlugin {
    pub package: Package,
    pub signature: Option<String>,
    pub source: Source,
    range: Option<String>,
}

impl FetchedPlugin {
    pub async fn fetch(wanted: &Source) -> Result<Self> {
        let Fetched { bytes, signature, source } = wanted.fetch().await?;
        let package = Package::from_bytes(bytes, &source.name()).and_then(|package| {
            package.check()?;
            if let Source::Registry(artifact) = &source {
                artifact.check_version(&package)?;
            }
            Ok(package)
        });
        let package = package.with_context(|| source.to_string())?;
        Ok(Self { package, signature, source, range: wanted.range() })
    }

    /// Verifies the signature, and returns the signer's key. If none is `required`, any configured
    /// key is accepted.
    pub fn signer(&self, config: &Config, required: Option<Vec<String>>) -> Result<Option<String>> {
        let signature = self.signature.as_deref();
        let known: Vec<_> = config.signers.keys.values().cloned().collect();
        let is_claimed = |it| signatures::matching_key(it, &known).is_ok_and(|key| key.is_some());
        let keys = required.or_else(|| signature.is_some_and(is_claimed).then(|| known.clone()));
        let verified =
            keys.map(|keys| signatures::verify(&self.package.bytes()?, signature, &keys));
        verified.transpose().with_context(|| self.source.to_string())
    }
}

pub async fn add(config: &Config, add: Add) -> Result<()> {
    let file = match &config.project {
        _ if !add.project => config.lock_file(),
        Some(project) if project.is_trusted => project.lock_file(),
        Some(_) => bail!("this project is not trusted; run `mortise trust` first"),
        None => bail!("there is no project here; write a mortise.toml, and run `mortise trust`"),
    };
    let offer = FetchedPlugin::fetch(&Source::parse(&add.source, Path::new(""))?).await?;
    let name = add.name.unwrap_or_else(|| offer.package.manifest.name.clone());
    let old = Lock::parse(&file::read(&file)?)?.plugins.remove(&name);
    let is_bundled = packages::is_bundled_name(&name);
    let is_same = old.as_ref().is_some_and(|old| old.sha256 == offer.package.digest);
    ensure!(
        add.replace || is_same || (old.is_none() && !is_bundled),
        "the name `{name}` is taken by a {} plugin; pass --replace to pin this one in its place, \
         or choose another with --as",
        if old.is_some() { "pinned" } else { "bundled" }
    );
    let prefix = add.prefix.or(old.as_ref().and_then(|old| old.prefix.clone()));
    let change = Change { config, name: &name, file, old, prefix };
    change.apply(offer, &add.terms)
}

pub async fn update(mut config: Config, update: Update) -> Result<()> {
    let ConsentOptions { signer, grants, .. } = &update.terms;
    let names: Vec<_> = match &update.name {
        Some(name) => vec![name.clone()],
        None if signer.is_some() || !grants.is_empty() => {
            bail!("--signer and --grant need a plugin's name")
        }
        None => config.pins.keys().cloned().collect(),
    };
    ensure!(!names.is_empty(), "no plugin is pinned; `mortise plugin add` pins one");
    let mut failures = Vec::new();
    for name in names {
        match update_one(&config, &name, &update).await {
            // Reload, so that the next plugin's dry run sees this update.
            Ok(()) => config = config.reloaded()?,
            Err(error) => failures.push(format!("{name}: {error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

async fn update_one(config: &Config, name: &str, update: &Update) -> Result<()> {
    let pinned @ Pinned { pin: old, file } = lock_update::find(config, name)?;
    let current = Source::parse(&old.source, pinned.base())?;
    let is_source = |text: &str| text.contains(['/', '\\']) || text.ends_with(".wasm");
    let wanted = match (&current, update.to.as_ref().or(old.range.as_ref())) {
        (Source::Registry(artifact), Some(it)) if !is_source(it) => {
            Source::Registry(artifact.with(Selector::parse(it, false)?))
        }
        (_, Some(source)) => Source::parse(source, Path::new(""))?,
        (_, None) => current.clone(),
    };
    let offer = FetchedPlugin::fetch(&wanted).await?;
    if let (Source::Registry(was), Source::Registry(now)) = (&current, &offer.source) {
        ensure!(
            was != now || was.version().is_none() || offer.package.digest == old.sha256,
            "{}; if you trust the new bytes, run `mortise plugin add --replace {was}`",
            review::moved(&current, old, &offer.package.digest)
        );
        ensure!(
            update.to.is_some() || now.version() >= was.version(),
            "its registry no longer has {}, and offers the older {now}; pass --to to go back",
            old.version
        );
        if update.to.is_none() && old.range.is_none() && was.version().is_some() {
            output::note(&format!(
                "{name} is pinned to exactly {}; --to names another version",
                old.version
            ));
        }
    }
    let (old, prefix) = (Some(old.clone()), old.prefix.clone());
    Change { config, name, file: file.clone(), old, prefix }.apply(offer, &update.terms)
}

struct Change<'a> {
    config: &'a Config,
    name: &'a str,
    file: PathBuf,
    old: Option<Pin>,
    prefix: Option<String>,
}

impl Change<'_> {
    fn apply(self, offer: FetchedPlugin, terms: &ConsentOptions) -> Result<()> {
        let Self { config, name, file, old, .. } = &self;
        let store = ComponentStore::new(&config.home);
        let old_package = old.as_ref().and_then(|old| store.open(name, old).ok());
        let pin = self.pin(&offer, old_package.as_ref(), terms)?;
        let about = format!("{name} {}", pin.version);
        if old.as_ref() == Some(&pin) {
            store.keep(&offer.package)?;
            return output::report(&format!("{about} is up to date."));
        }

        let candidate =
            Candidate { package: offer.package.clone(), signature: offer.signature.clone() };
        let pinned = Pinned { pin: pin.clone(), file: file.clone() };
        let catalog = lock_update::dry_run(config, name, pinned, candidate)
            .with_context(|| format!("cannot pin {name}"))?;
        let before = old.as_ref().map(|old| (old, old_package.as_ref()));
        output::report(&review::offer(config, name, &offer, &pin, before))?;
        consent::ask(&format!("Pin {about} with these grants?"), terms.yes)?;

        // Compile now, to reject a component that cannot run and to speed up its first call.
        catalog
            .plugins()
            .filter(|it| it.name() == *name)
            .try_for_each(|it| it.program.prepare())?;
        store.keep(&offer.package)?;
        lock_update::write(config, file, name, old.as_ref(), Some(pin))?;
        output::report(&format!("Pinned {about} in {}", file.display()))
    }

    fn pin(
        &self,
        offer: &FetchedPlugin,
        old_package: Option<&Package>,
        terms: &ConsentOptions,
    ) -> Result<Pin> {
        let signer = offer.signer(self.config, self.required_signers(terms)?)?;
        let grants = self.grants(&offer.package, old_package, terms)?;
        let has_root = grants.contains(&Grant::of("workspaces", "/"));
        let pin = Pin {
            version: offer.package.manifest.version.clone(),
            source: offer.source.written_in(self.file.parent().unwrap_or(&self.file)),
            range: offer.range.clone(),
            sha256: offer.package.digest.clone(),
            signature: signer.as_ref().and(offer.signature.clone()),
            signer,
            prefix: self.prefix.clone(),
            grants: Grants::from_set(&grants).context("--grant")?,
            root_is_granted: has_root && packages::is_bundled_name(self.name),
            limits: Limits::above_defaults(&offer.package),
            previous: None,
        };
        Ok(match self.old.clone() {
            Some(old) if old.sha256 == pin.sha256 => Pin { previous: old.previous, ..pin },
            Some(old) => pin.after(old),
            None => pin,
        })
    }

    /// A pin keeps its signer until the operator names another.
    fn required_signers(&self, terms: &ConsentOptions) -> Result<Option<Vec<String>>> {
        let named = terms.signer.as_ref().map(|signer| {
            let path = home::expand_tilde(Path::new(signer));
            if path.is_file() && !self.config.signers.keys.contains_key(signer) {
                signatures::public_key(&signatures::normalize(&file::read(&path)?))
            } else {
                self.config.signers.key(signer)
            }
        });
        let own = named.transpose().context("--signer")?;
        let own = own.or(self.old.as_ref().and_then(|old| old.signer.clone()));
        Ok(own.map(|key| vec![key]).or(self.config.signers.required(&[self.name])))
    }

    /// Computes the new pin's grants. Only the change in the manifest's requests is applied, so the
    /// operator's own edits survive.
    fn grants(
        &self,
        package: &Package,
        old_package: Option<&Package>,
        terms: &ConsentOptions,
    ) -> Result<BTreeSet<Grant>> {
        let section = self.config.plugins.get(self.name).cloned().unwrap_or_default();
        let requests = Requests::of(&package.manifest, &section.settings);
        let before = old_package
            .map(|it| Requests::of(&it.manifest, &section.settings).named)
            .unwrap_or_default();
        let mut grants = self.old.as_ref().map(|old| old.grants.to_set()).unwrap_or_default();
        grants.retain(|grant| requests.named.contains(grant) || !before.contains(grant));
        let mut new: Vec<_> = requests.named.difference(&before).cloned().collect();
        // A replacement for a bundled plugin gets no more access than that plugin has, except
        // through `--grant`.
        if let Some(bundled) = Package::bundled_as(self.name) {
            let held = Requests::of(&bundled.manifest, &section.settings).named;
            new.retain(|grant| held.iter().any(|it| it.covers(grant)));
        }
        new.extend(terms.grants.iter().map(|it| parse_grant(it)).collect::<Result<Vec<_>>>()?);
        new.iter().try_for_each(Grant::check_expanded)?;
        grants.extend(new);
        Ok(grants)
    }
}

fn parse_grant(text: &str) -> Result<Grant> {
    let (key, item) = match text.split_once('=') {
        None => return Ok(Grant::switch(text)),
        Some((key, "true")) => return Ok(Grant::switch(key)),
        Some(pair) => pair,
    };
    ensure!(!item.is_empty(), "--grant {text} lacks its value");
    let grant = Grant::of(key, item);
    grant.check_expanded()?;
    // Keep `~` unexpanded, so that the path also works on another machine.
    if grant.is_path() && !item.starts_with('~') {
        return Ok(Grant::of(key, home::real(&std::path::absolute(item)?).to_string_lossy()));
    }
    Ok(grant)
}
