//! Detects whether anything has changed where an agent keeps its sessions.

use std::collections::BTreeMap;

use mortise_sdk::{Result, files, sql};
use rustc_hash::FxHashSet;

use super::agents::{self, Agent, opencode};
use super::locations::{self, if_granted};
use super::plugins::Offered;

/// A change token for each of an agent's paths. Equal tokens mean that nothing has changed.
#[derive(Clone, Default, PartialEq)]
pub struct ChangeTokens(BTreeMap<String, String>);

impl ChangeTokens {
    pub fn has_history(&self) -> bool {
        !self.0.is_empty()
    }
}

/// Takes change tokens. Most agents are not installed, so it remembers which have no files.
#[derive(Default)]
pub struct Watcher {
    /// The granted paths that exist.
    roots: Vec<String>,
    without_files: FxHashSet<&'static str>,
    databases: Option<Result<Vec<sql::Source>>>,
}

impl Watcher {
    /// Call this once before a round of [`Self::renew`].
    pub fn look(&mut self) {
        let roots = files::roots();
        if roots != self.roots {
            self.without_files.clear();
        }
        (self.roots, self.databases) = (roots, Some(sql::sources().map_err(Into::into)));
    }

    /// Takes new tokens. They equal `old` if and only if nothing has changed.
    pub fn renew(&mut self, name: &str, old: &ChangeTokens) -> Result<ChangeTokens> {
        let Some(agent) = agents::named(name) else {
            let token = Offered::named(name).map(|it| it.change_token()).transpose()?;
            return Ok(ChangeTokens(token.map(|it| (name.to_owned(), it)).into_iter().collect()));
        };
        let (is_opencode, mut tokens) = (name == opencode::AGENT.name, BTreeMap::new());
        match &self.databases {
            Some(Ok(all)) => {
                let own = locations::databases_of(agent, all).into_iter();
                tokens.extend(own.map(|it| (it.path.clone(), it.change_token.clone())));
            }
            // The other agents' databases are optional, and so cause no error.
            Some(Err(error)) if is_opencode => return Err(error.to_string().into()),
            _ => {}
        }
        // If OpenCode has a database, any JSON files beside it have been migrated into it.
        if (!is_opencode || tokens.is_empty()) && !self.without_files.contains(name) {
            let of_files = file_tokens(agent, old)?;
            self.without_files.extend(of_files.is_empty().then_some(agent.name));
            tokens.extend(of_files);
        }
        if is_opencode {
            opencode::check_settings(&tokens.keys().collect::<Vec<_>>())?;
        }
        Ok(ChangeTokens(tokens))
    }
}

fn file_tokens(agent: &Agent, old: &ChangeTokens) -> Result<Vec<(String, String)>> {
    let mut tokens = Vec::new();
    for place in agent.places {
        for path in place.folders.iter().flat_map(|it| place.roots(it)) {
            let since = old.0.get(&path);
            let Some(delta) = if_granted(files::changes(&path, since.map(String::as_str)))? else {
                continue;
            };
            let is_quiet = |paths: &[String]| !paths.iter().any(|it| (place.is_watched)(it));
            let token = match (delta.paths, since) {
                (Some(paths), Some(since)) if is_quiet(&paths) => since.clone(),
                // Without a file watcher the token never changes, so force a difference.
                (_, Some(since)) if *since == delta.token => format!("{since}?"),
                _ => delta.token,
            };
            tokens.push((path, token));
        }
        for path in place.files.iter().flat_map(|it| place.roots(it)) {
            tokens
                .extend(if_granted(files::stat(&path, ""))?.map(|it| (path, it.stamp.to_string())));
        }
    }
    Ok(tokens)
}
