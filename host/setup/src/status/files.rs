//! Reports the user's files that a server could not read or write.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Problems;
use mortise_config::load_errors;
use mortise_config::load_errors::{LoadError, Remedy};
use mortise_config::{Config, team, variables};

/// Adds a problem for each unusable file. Call this after the plugins and scripts have loaded.
pub fn check(config: &Config, problems: &mut Problems) {
    for LoadError { message, remedy } in load_errors::take() {
        match remedy {
            Remedy::Edit(path) => problems.edit(message, &path),
            Remedy::Remove(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| super::quoted(path)).collect();
                let command = if cfg!(windows) { "del /p" } else { "rm -i" };
                problems.add(message, format!("{command} {}", paths.join(" ")));
            }
            Remedy::Setting(variable) => change(message, variable, config, problems),
        }
    }
    let pins = config.pins.iter().map(|(name, it)| (name, &it.pin.grants, &it.file));
    let sections = config.plugins.iter().map(|(name, it)| (name, &it.grants, &config.file));
    for (name, grants, file) in pins.chain(sections) {
        for error in grants.to_set().iter().filter_map(|grant| grant.check_expanded().err()) {
            problems.edit(format!("{name}: {error}"), file);
        }
    }
    let tokens = config.http.tokens.values().filter_map(|token| token.token_file.as_ref());
    for path in tokens.chain(&config.http.state_key_file) {
        if let Err(error) = team::read_secret(path) {
            problems.edit(format!("`serve --http` cannot start: {error:#}"), &config.file);
        }
    }
    if let Some(path) = &config.audit.file
        && let Err(error) = check_writable(path)
    {
        let problem = format!("cannot write the audit log {}: {error:#}", path.display());
        change(problem, variables::name(variables::AUDIT_LOG_FILE), config, problems);
    }
}

fn change(problem: String, variable: &str, config: &Config, problems: &mut Problems) {
    match std::env::var_os(variable).is_some_and(|it| !it.is_empty()) {
        true => problems.unset(problem, &[variable]),
        false => problems.edit(problem, &config.file),
    }
}

/// Checks that a server could create the file and its parent directories, without creating
/// anything.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "it is a directory");
    let nearest = path.ancestors().find(|it| it.exists()).context("no part of its path exists")?;
    ensure!(nearest == path || nearest.is_dir(), "{} is not a directory", nearest.display());
    #[cfg(unix)]
    rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).map_err(std::io::Error::from)?;
    Ok(())
}
