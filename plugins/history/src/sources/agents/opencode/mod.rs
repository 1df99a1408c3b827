//! OpenCode's three layouts. One database may hold two of them.

mod changes;
mod database;
mod shapes;
mod storage;
mod v1;
mod v2;

use std::rc::Rc;

use mortise_sdk::manifest::{DatabaseRequest, DirectoryRequest, Manifest, Setting, SettingKind};
use mortise_sdk::{Error, Result, settings, sql};

use super::{Agent, Place};
use crate::model::{Message, Transcript};
use crate::sources::locations::{self, owned};
use crate::sources::{ReadMode, Source, Sources, overflow};
use crate::text::paths;
use database::SourceDatabase;

const DIRECTORY: &str = "opencode_dir";
const DATABASE: &str = "opencode_db";
const STORAGE: &str = "storage";
const OUTPUTS: &str = "tool-output";
/// The tables that may be read. Those with secrets, such as `account` and `credential`, are left
/// out.
const TABLES: [&str; 7] =
    ["kv", "message", "part", "project", "session", "session_message", "session_v2"];

pub static AGENT: Agent = Agent { name: "opencode", label: "OpenCode", places: &[&PLACE], sources };

static PLACE: Place = Place {
    setting: DIRECTORY,
    description: "The directory of OpenCode's data",
    variables: &["OPENCODE_DATA_DIR"],
    defaults: &[
        "$XDG_DATA_HOME/opencode",
        "~/.local/share/opencode",
        "$LOCALAPPDATA/opencode",
        // Under WSL, these find an OpenCode that runs on Windows.
        "/mnt/c/Users/*/.local/share/opencode",
        "/mnt/c/Users/*/AppData/Local/opencode",
    ],
    folders: &[STORAGE],
    ..Place::EMPTY
};

/// Declares what does not fit a [`Place`].
pub fn declare(manifest: &mut Manifest) {
    manifest.settings.push(Setting {
        key: DATABASE.to_owned(),
        description: "OpenCode's database: absolute, or relative to its directory".to_owned(),
        kind: SettingKind::String,
        env: owned(&["OPENCODE_DB"]),
        default: Some("opencode.db".into()),
    });
    let path = |name: &str| format!("{{{DIRECTORY}}}/{name}");
    manifest.capabilities.files.push(DirectoryRequest { path: path(OUTPUTS), writable: false });
    manifest.capabilities.databases.push(DatabaseRequest {
        paths: vec![path(&format!("{{{DATABASE}}}")), path("opencode-*.db")],
        except: owned(&["opencode-history.db"]),
        tables: owned(&TABLES),
        optional: false,
    });
}

pub fn database_path() -> String {
    let name = locations::texts_of(DATABASE).concat();
    if paths::is_absolute(&name) { name } else { PLACE.root(&name) }
}

/// Fails if a setting points to nothing, given the paths that exist. The other agents' variables
/// are their own, and may be set before there is any history.
pub fn check_settings(found: &[&String]) -> Result<()> {
    let name = locations::texts_of(DATABASE).concat();
    let is_missing = match found {
        [] => settings::is_given(DIRECTORY) || settings::is_given(DATABASE),
        _ => {
            !found.iter().any(|it| it.ends_with(name.trim_start_matches('~')))
                && settings::is_given(DATABASE)
        }
    };
    if is_missing { Err(locations::missing(Some(&AGENT))) } else { Ok(()) }
}

fn sources() -> Sources {
    let all = match sql::sources() {
        Ok(all) => all,
        Err(error) => return vec![Err(error.into())],
    };
    let own = locations::databases_of(&AGENT, &all);
    if own.is_empty() {
        return vec![Ok(Box::new(storage::Storage::new()))];
    }
    let each = |source| match layouts_of(source) {
        Ok(layouts) => layouts.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    };
    own.into_iter().flat_map(each).collect()
}

fn layouts_of(source: &sql::Source) -> Result<Vec<Box<dyn Source>>> {
    let (opened, mut layouts) =
        (Rc::new(SourceDatabase::new(source)?), Vec::<Box<dyn Source>>::new());
    if opened.has(&v2::TABLES) {
        layouts.push(Box::new(v2::Sessions(opened.clone())));
    }
    if opened.has(&v1::TABLES) {
        layouts.push(Box::new(v1::Sessions(opened.clone())));
    }
    if layouts.is_empty() {
        return Err(Error::invalid(format!(
            "{} has none of the layouts that OpenCode 1.2 to 2.x write: it lacks the tables {}, and also {}",
            opened.path,
            v1::TABLES.join(", "),
            v2::TABLES.join(", ")
        )));
    }
    Ok(layouts)
}

fn with_outputs(mut messages: Vec<Message>) -> Vec<Message> {
    let place = |_: &str, name: &str| vec![(PLACE.root(OUTPUTS), name.to_owned())];
    overflow::restore(&mut messages, OUTPUTS, |it| it.contains("truncated"), place);
    messages
}

/// Adds what is alike in all layouts. A fork copies its original's messages with their times, and
/// says so only in its title.
fn finished(mut transcript: Transcript, mode: ReadMode) -> Option<Transcript> {
    let header = &mut transcript.header;
    let is_fork = header.title.ends_with(')') && header.title.contains(" (fork #");
    header.forked_from = is_fork.then(String::new);

    // A session in one of a project's other worktrees belongs to the project too.
    let top = header.worktree.clone();
    if !paths::is_within(&paths::normalize(&header.directory), &paths::normalize(&top)) {
        header.visit(&top);
    }
    if mode == ReadMode::Whole {
        transcript.messages = with_outputs(transcript.messages);
    }
    Some(transcript)
}
