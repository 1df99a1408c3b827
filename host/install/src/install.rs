//! `plugin add` and `plugin update`: fetch, check, show, ask, and only then write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Add, ConsentOptions, Update, grant_flag, lock_update, review};
use crate::sources::registry::Selector;
use crate::sources::{Fetched, Source};
use mortise_config::Limits;
use mortise_config::packages;
use mortise_config::packages::mounts::Candidate;
use mortise_config::packages::requests::Requests;
use mortise_config::packages::{ComponentStore, Package, signatures};
use mortise_config::{Config, Grant, Grants, Lock, Pin, Pinned, file, home};
use mortise_gateway::stale;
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
    change.apply(offer, &add.terms).await
}

pub async fn update(mut config: Config, update: Update) -> Result<()> {
    let ConsentOptions { signer, grants, as_bundled, .. } = &update.terms;
    let names: Vec<_> = match &update.name {
        Some(name) => vec![name.clone()],
        None if signer.is_some() || !grants.is_empty() || *as_bundled => {
            bail!("--as-bundled, --signer and --grant need a plugin's name")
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
    Change { config, name, file: file.clone(), old, prefix }.apply(offer, &update.terms).await
}

struct Change<'a> {
    config: &'a Config,
    name: &'a str,
    file: PathBuf,
    old: Option<Pin>,
    prefix: Option<String>,
}

impl Change<'_> {
    async fn apply(self, offer: FetchedPlugin, terms: &ConsentOptions) -> Result<()> {
        let Self { config, name, file, old, .. } = &self;
        let store = ComponentStore::new(&config.home);
        let old_package = old.as_ref().and_then(|old| store.open(name, old).ok());
        let pin = self.pin(&offer, old_package.as_ref(), terms)?;
        let about = format!("{name} {}", pin.version);
        if old.as_ref() == Some(&pin) {
            store.keep(&offer.package)?;
            return output::report(&format!("{about} is up to date."));
        }

        let candidate = Candidate {
            package: offer.package.clone(),
            signature: offer.signature.clone(),
            consent: None,
        };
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
        stale::check(config, &offer.package).await.with_context(|| format!("cannot pin {name}"))?;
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
        let bundled = self.is_release(&offer.package, signer.as_ref(), terms)?;
        let grants = self.grants(&offer.package, old_package, terms, bundled)?;
        let has_root = grants.contains(&Grant::of("workspaces", "/"));
        let pin = Pin {
            version: offer.package.manifest.version.clone(),
            source: offer.source.written_in(self.base()),
            range: offer.range.clone(),
            sha256: offer.package.digest.clone(),
            signature: signer.as_ref().and(offer.signature.clone()),
            signer,
            prefix: self.prefix.clone(),
            bundled,
            grants: Grants::from_set(&grants).context("--grant")?,
            root_is_granted: has_root && packages::is_bundled_name(self.name),
            limits: if bundled {
                Default::default()
            } else {
                Limits::above_defaults(&offer.package)
            },
            previous: None,
        };
        Ok(match self.old.clone() {
            Some(old) if old.sha256 == pin.sha256 => Pin { previous: old.previous, ..pin },
            Some(old) => pin.after(old),
            None => pin,
        })
    }

    fn base(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Whether the package is the bundled plugin of this name, from this release or another.
    fn is_release(
        &self,
        package: &Package,
        signer: Option<&String>,
        terms: &ConsentOptions,
    ) -> Result<bool> {
        let name = self.name;
        let has_its_name = packages::is_bundled_name(name) && package.manifest.name == name;
        ensure!(
            has_its_name || !terms.as_bundled,
            "--as-bundled is for a bundled plugin, under its own name"
        );
        let old = self.old.as_ref().filter(|old| old.bundled);
        let is_vouched_for = terms.as_bundled
            || package.is_embedded()
            || old.is_some_and(|old| {
                old.sha256 == package.digest || (signer.is_some() && old.signer.as_ref() == signer)
            });
        ensure!(
            old.is_none() || (has_its_name && is_vouched_for),
            "{name} is pinned as a bundled plugin, and these bytes are not known to be one; if they come \
             from a release of mortise, pass --as-bundled, or else run `mortise plugin remove {name}` first"
        );
        Ok(has_its_name && is_vouched_for)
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
        is_release: bool,
    ) -> Result<BTreeSet<Grant>> {
        let section = self.config.plugins.get(self.name).cloned().unwrap_or_default();
        // A bundled plugin has what it asks for with no grant.
        let requests = if is_release {
            Requests::default()
        } else {
            Requests::of(&package.manifest, &section.settings)
        };
        let before = old_package
            .filter(|_| !self.old.as_ref().is_some_and(|old| old.bundled))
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
        let is_of_project =
            self.config.project.as_ref().is_some_and(|it| it.lock_file() == self.file);
        for text in &terms.grants {
            // `../sdk` is beside the project for everyone who has checked both out.
            let may_leave = is_of_project
                && text.split_once('=').is_some_and(|(_, it)| Path::new(it).is_relative());
            new.push(portable(grant_flag::parse(text)?, self.base(), may_leave));
        }
        new.iter().try_for_each(Grant::check_expanded)?;
        Ok(grants.into_iter().chain(new).map(|it| portable(it, self.base(), false)).collect())
    }
}

/// Makes a path under `base` relative to it, so that it means the same in every checkout.
fn portable(grant: Grant, base: &Path, may_leave: bool) -> Grant {
    let path =
        grant.item.as_deref().map(Path::new).filter(|it| grant.is_path() && it.is_absolute());
    match path
        .and_then(|it| pathdiff::diff_paths(it, home::real(base)))
        .filter(|it| it.is_relative())
    {
        Some(up) if up.starts_with("..") && may_leave => {
            Grant::of(&grant.key, home::with_slashes(&up))
        }
        Some(below) if !below.starts_with("..") => {
            Grant::of(&grant.key, format!("./{}", home::with_slashes(&below)).trim_end_matches('/'))
        }
        _ => grant,
    }
}
