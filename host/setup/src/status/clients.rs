//! Each client that is installed, and whether it can start mortise.

use std::path::Path;

use serde::Serialize;
use serde_json::Map;

use super::Problems;
use crate::clients;
use crate::clients::{Client, Entry, Files, Launch};
use crate::setup::{Draft, LegacyServer};
use mortise_config::home;

#[derive(Serialize)]
pub struct Report {
    name: &'static str,
    pub title: &'static str,
    pub file: String,
    /// `connected`, `not connected`, `turned off`, `broken` or `unreadable`.
    pub state: &'static str,
}

pub fn all(draft: &Draft, problems: &mut Problems) -> Vec<Report> {
    // Simulate the migration on a copy, to learn which entries set-up would keep.
    let mut trial = draft.clone();
    let installed = clients::ALL.iter().filter(|client| client.is_installed());
    installed.map(|client| report(client, &mut trial, problems)).collect()
}

fn report(client: &'static Client, trial: &mut Draft, problems: &mut Problems) -> Report {
    let Client { name, title, .. } = *client;
    let files = match Files::read(client) {
        Ok(files) => files,
        Err(error) => {
            problems.edit(format!("{title}: {error:#}"), &client.file());
            let file = client.file().display().to_string();
            return Report { name, title, file, state: "unreadable" };
        }
    };
    let mut setup = format!("setup --client {name}");
    let mut unconnected = format!("{title} is not connected");
    let mut olders = Vec::new();
    for legacy in LegacyServer::of_client(&files, trial)
        .into_iter()
        .filter(|it| !it.is_already_imported(&files))
    {
        let changes = trial.changed.len();
        let reason = match legacy.take(trial) {
            Ok(Some(remainder)) => legacy.reason_to_keep(&files, &remainder, &Map::new()),
            Ok(None) => Some(
                "it is for another server or user than mortise.toml has; \
                 move that to [plugins.NAME.servers.SERVER] there, and remove the entry"
                    .to_owned(),
            ),
            Err(error) => Some(format!("{error:#}")),
        };
        if legacy.entry.is_some() {
            olders.push((legacy, reason));
        } else if trial.changed.len() > changes && lacks_password(trial) {
            setup += " --yes --password-stdin";
            unconnected += ", and its extension's password must be given again, on stdin";
        }
    }

    let path = files.documents[0].path.as_path();
    let state = match files.own_entry() {
        None => {
            problems.run_on(unconnected, &setup, &[path]);
            "not connected"
        }
        Some(_) if files.blocked_reason().is_some() => "turned off",
        Some(entry) => match launch_problem(&entry) {
            None => "connected",
            Some((why, can_be_set_up)) => {
                match can_be_set_up {
                    true => problems.run_on(format!("{title} {why}"), &setup, &[path]),
                    false => problems.edit(format!("{title} {why}"), path),
                }
                "broken"
            }
        },
    };
    for (legacy, reason) in olders {
        let problem = format!("{title} still starts {}", legacy.label());
        match reason {
            None => problems.run_on(problem, &setup, &[path, legacy.file.as_path()]),
            Some(why) => problems.edit(format!("{problem}, since {why}"), &legacy.file),
        }
    }
    Report { name, title, file: path.display().to_string(), state }
}

fn lacks_password(draft: &Draft) -> bool {
    draft.needing_server.iter().any(|plugin| {
        let has = |name: &str| draft.server_has(plugin, name);
        has("username") && !has("password") && !has("token")
    })
}

/// Returns why an entry fails to start a server, and whether set-up would fix it.
fn launch_problem(entry: &Entry) -> Option<(String, bool)> {
    let program = entry.words.first()?;
    let can_be_set_up = entry.flags().is_some();
    if !program.contains('$') && Launch::locate(program).is_none() {
        return Some((format!("starts {program}, which does not exist"), can_be_set_up));
    }
    if entry.lacks_serve() {
        return Some(("starts mortise without `serve`".to_owned(), can_be_set_up));
    }
    let named = entry.words.iter().enumerate().find_map(|(at, word)| match word.as_str() {
        "--config" => entry.words.get(at + 1).map(String::as_str),
        word => word.strip_prefix("--config="),
    })?;
    // Only the client knows where a relative path starts, or what it fills in.
    let file = home::expand_tilde(Path::new(named));
    let is_gone = file.is_absolute() && !named.contains(['$', '{']) && !file.exists();
    (is_gone && entry.starts_mortise())
        .then(|| (format!("starts mortise with --config {named}, which does not exist"), false))
}
