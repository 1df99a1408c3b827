//! Where each agent keeps its sessions.

use std::cell::RefCell;

use mortise_sdk::manifest::{DatabaseRequest, DirectoryRequest, Manifest, Setting, SettingKind};
use mortise_sdk::{Error, ErrorKind, HostError, Result, settings, sql};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::agents::{self, Agent, Place, opencode};
use super::{Source, Sources, json};

/// The number of agents whose directories always count towards the index's name.
const FIRST_AGENTS: usize = 3;

pub fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn places() -> impl Iterator<Item = &'static Place> {
    agents::ALL.iter().flat_map(|agent| agent.places).copied()
}

pub fn declare(manifest: &mut Manifest) {
    opencode::declare(manifest);
    let asked = &mut manifest.capabilities;
    for place in places() {
        let (key, is_list) = (place.setting, place.defaults.is_empty());
        manifest.settings.push(Setting {
            key: key.to_owned(),
            description: place.description.to_owned(),
            kind: if is_list { SettingKind::Paths } else { SettingKind::String },
            env: owned(place.variables),
            default: None,
        });
        asked.places.extend((!is_list).then(|| (key.to_owned(), owned(place.defaults))));
        let path = |name: &str| format!("{{{key}}}/{name}");
        let names = place.folders.iter().chain(place.files);
        asked.files.extend(names.map(|it| DirectoryRequest { path: path(it), writable: false }));
        asked.databases.extend(place.database.map(|(name, tables)| DatabaseRequest {
            paths: vec![path(name)],
            except: Vec::new(),
            tables: owned(tables),
            optional: true,
        }));
    }
    super::plugins::declare(manifest);
    super::archive::declare(manifest);
}

/// The texts of a setting. An instance's settings never change, so each is asked for once.
pub fn texts_of(key: &'static str) -> Vec<String> {
    thread_local!(static KNOWN: RefCell<FxHashMap<&'static str, Vec<String>>> = RefCell::default());
    let read = || match settings::get(key).and_then(|it| json::parse(&it)) {
        Some(Value::Array(all)) => all.iter().map(json::string).collect(),
        one => Vec::from_iter(one.as_ref().map(json::string)),
    };
    KNOWN.with_borrow_mut(|known| known.entry(key).or_insert_with(read).clone())
}

impl Place {
    /// The path of a folder or a file in each of the place's directories.
    pub fn roots(&self, name: &str) -> Vec<String> {
        let join = |it: &String| format!("{}/{name}", it.trim_end_matches(['/', '\\']));
        texts_of(self.setting).iter().map(join).collect()
    }

    /// The path of a folder or a file, for use as a root in `files`.
    pub fn root(&self, name: &str) -> String {
        self.roots(name).pop().unwrap_or_else(|| format!("/{name}"))
    }

    fn has_database(&self, path: &str) -> bool {
        self.database.is_some_and(|(name, _)| self.root(name) == path.replace('\\', "/"))
    }
}

/// Those of the databases that belong to an agent. OpenCode's may be anywhere.
pub fn databases_of<'s>(agent: &Agent, all: &'s [sql::Source]) -> Vec<&'s sql::Source> {
    let is_own = |it: &&sql::Source| match agent.name == opencode::AGENT.name {
        true => !places().any(|place| place.has_database(&it.path)),
        false => agent.places.iter().any(|place| place.has_database(&it.path)),
    };
    all.iter().filter(is_own).collect()
}

/// Opens each of an agent's optional databases as a source.
pub fn open_databases(
    agent: &Agent,
    source: fn(String, sql::Database) -> Box<dyn Source>,
) -> Sources {
    let all = sql::sources().unwrap_or_default();
    let open =
        |it: &sql::Source| Ok(source(it.path.clone(), sql::Database::open_source(&it.path)?));
    databases_of(agent, &all).into_iter().map(open).collect()
}

/// A hash of the configured locations. Each set of locations has its own index.
pub fn fingerprint() -> u32 {
    thread_local!(static HASH: u32 = {
        // An index whose name changed would be left behind, and deleted sessions in it.
        let first: [_; FIRST_AGENTS] = std::array::from_fn(|at| agents::ALL[at].places[0].root(""));
        let given = places().skip(FIRST_AGENTS).filter(|it| settings::is_given(it.setting));
        let start = crate::database::hash(&(first, opencode::database_path()));
        given.fold(start, |hash, it| crate::database::hash(&(hash, it.roots("")))) as u32
    });
    HASH.with(|hash| *hash)
}

/// Turns a "not found" error into `None`.
pub fn if_present<T>(outcome: Result<T, HostError>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

/// Like [`if_present`], but also ignores a denied path: granting only some directories means
/// leaving out the others.
pub fn if_granted<T>(outcome: Result<T, HostError>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::Denied => Ok(None),
        outcome => if_present(outcome),
    }
}

fn how_to_set(agent: &Agent) -> String {
    let (Place { setting, variables, .. }, label) = (agent.places[0], agent.label);
    let variable = variables.first().map_or(String::new(), |it| format!("${it}, or "));
    let comma = if variables.is_empty() { "" } else { "," };
    format!(
        "{variable}`{setting}` under [plugins.history.settings] in mortise.toml{comma} says where {label}'s data is"
    )
}

pub fn explain(agent: &str, error: &Error) -> String {
    match agents::named(agent) {
        Some(agent) => {
            format!("cannot read {}'s history: {error}\n{}", agent.label, how_to_set(agent))
        }
        None => format!("cannot read the history of {agent}: {error}"),
    }
}

/// The error for when this agent has no history, or none has.
pub fn missing(agent: Option<&Agent>) -> Error {
    let line = |agent: &Agent| {
        let place = agent.places[0];
        let name = place.folders.iter().chain(place.files).next().copied();
        let (path, also) = match agent.name == opencode::AGENT.name {
            true => (opencode::database_path(), ", and $OPENCODE_DB names its database"),
            false => (place.root(name.or(place.database.map(|it| it.0)).unwrap_or_default()), ""),
        };
        format!("\n{path} does not exist: {}{also}", how_to_set(agent))
    };
    let lines: String = match agent {
        Some(agent) => line(agent),
        None => {
            let (first, others) = agents::ALL.split_at(FIRST_AGENTS);
            let others: Vec<&str> = others.iter().map(|it| it.label).collect();
            let last = format!("\nThere is none of {} either", others.join(", "));
            first.iter().map(|it| line(it)).chain([last]).collect()
        }
    };
    Error::new(ErrorKind::NotFound, format!("no history was found{lines}"))
}
