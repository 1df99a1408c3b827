//! Each client that is installed, and whether it can start mortise.

use serde::Serialize;

use super::Problems;
use crate::cli::setup::{Draft, Older};
use crate::clients::{self, Client, Files, Launch};

#[derive(Serialize)]
pub struct Report {
    name: &'static str,
    pub title: &'static str,
    pub file: String,
    /// `connected`, `not connected`, `turned off`, `broken` or `unreadable`.
    pub state: &'static str,
}

pub fn all(draft: &Draft, problems: &mut Problems) -> Vec<Report> {
    let installed = clients::ALL.iter().filter(|client| client.is_installed());
    installed.map(|client| report(client, draft, problems)).collect()
}

fn report(client: &'static Client, draft: &Draft, problems: &mut Problems) -> Report {
    let Client { name, title, .. } = *client;
    let files = match Files::read(client) {
        Ok(files) => files,
        Err(error) => {
            problems.edit(format!("{title}: {error:#}"), &client.file());
            let file = client.file().display().to_string();
            return Report { name, title, file, state: "unreadable" };
        }
    };
    let setup = format!("setup --client {name}");
    let path = &files.documents[0].path;
    let state = match files.own_entry() {
        None => {
            problems.run(format!("{title} is not connected"), &setup);
            "not connected"
        }
        Some(entry) if !entry.is_enabled => "turned off",
        Some(entry) => match &entry.words[..] {
            [program, rest @ ..] if !program.contains('$') && Launch::locate(program).is_none() => {
                let problem = format!("{title} starts {program}, which does not exist");
                match rest.first().is_some_and(|word| word == "serve") {
                    true => problems.run(problem, &setup),
                    false => problems.edit(problem, path),
                }
                "broken"
            }
            _ => "connected",
        },
    };
    for older in Older::of_client(&files, draft).iter().filter(|it| it.entry.is_some()) {
        problems.run(format!("{title} still starts {}", older.label()), &setup);
    }
    Report { name, title, file: path.display().to_string(), state }
}
