//! Updates one pin in a lock file atomically, so that either the old or the new pin always loads.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use mortise_config::packages::ComponentStore;
use mortise_config::packages::mounts::{Candidate, Candidates};
use mortise_config::text;
use mortise_config::{Config, Lock, Pin, Pinned, Project, file, home};
use mortise_gateway::Catalog;

pub fn find<'a>(config: &'a Config, name: &str) -> Result<&'a Pinned> {
    config.pins.get(name).with_context(|| {
        format!(
            "`{name}` is not pinned; {}",
            text::suggest(name, config.pins.keys().map(String::as_str))
        )
    })
}

/// Loads all plugins with this pin as a dry run, and fails if that breaks any of them.
pub fn dry_run(
    config: &Config,
    name: &str,
    pinned: Pinned,
    candidate: Candidate,
) -> Result<Catalog> {
    let before = Catalog::dry_run(config, &Candidates::new())?;
    let mut config = config.clone();
    config.pins.insert(name.to_owned(), pinned);
    if let Some(section) = config.plugins.get_mut(name) {
        ensure!(
            section.path.is_none() && section.from.is_none(),
            "the name `{name}` is taken by a plugin in mortise.toml; choose another with --as"
        );
        section.enabled = None;
    }
    let after = Catalog::dry_run(&config, &[(name.to_owned(), candidate)].into())?;
    for (broken, problem) in &after.problems {
        if broken == name {
            bail!("{problem}");
        }
        ensure!(
            before.problems.iter().any(|(it, _)| it == broken),
            "it would leave {broken} out: {problem}"
        );
    }
    Ok(after)
}

/// Writes or removes a pin. `old` is the pin that the user reviewed the change against.
pub fn write(
    config: &Config,
    path: &Path,
    name: &str,
    old: Option<&Pin>,
    new: Option<Pin>,
) -> Result<()> {
    let _lock = ComponentStore::new(&config.home).lock_updates()?;
    let project = config.project.as_ref().filter(|it| it.lock_file() == path);
    let project =
        project.map(|it| Project::to_review(it.directory.clone(), &config.home)).transpose()?;
    let before = match &project {
        Some(project) => {
            ensure!(project.is_trusted, "this project is not trusted; run `mortise trust` first");
            project.lock_bytes.clone()
        }
        None => file::read(path)?,
    };
    let mut lock = Lock::parse(&before).with_context(|| path.display().to_string())?;
    ensure!(
        lock.plugins.remove(name).as_ref() == old,
        "another command has just changed the pin of {name}; run this one again"
    );
    lock.plugins.extend(new.map(|pin| (name.to_owned(), pin)));
    let after = lock.to_text()?.into_bytes();

    // Trust both versions of the lock file, so that the project stays trusted if the update is
    // interrupted.
    project.iter().try_for_each(|it| it.trust(&[&before, &after]))?;
    home::replace(path, &after)?;
    project.iter().try_for_each(|it| it.trust(&[&after]))
}
