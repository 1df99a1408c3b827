//! What cannot be made again: copies of conversations, and the ids of forgotten sessions.
//!
//! Each is in a database of its own, which the host never removes.

use mortise_sdk::manifest::{Manifest, Offer, Setting, SettingKind};
use mortise_sdk::sql::{Database, Statement};
use mortise_sdk::{Error, Result, settings, values};
use rustc_hash::FxHashSet;

use super::locations::if_present;
use super::{ListContext, Origin, ReadMode, SessionRef, Source, json, portable};
use crate::database::{Batch, Scan, hash, query};
use crate::model::{Header, Message, Part, SessionId, Transcript};

/// The key of the archive as a source.
pub const KEY: &str = "archive";
const KEEP: &str = "keep";
const FORMAT: i64 = 1;
/// A session's JSON is stored in pieces, since a value's size is limited.
const PIECE_BYTES: usize = 4 << 20;

const COPIES: &str = "sessions";
const COPIES_TABLES: [&str; 2] = [
    "CREATE TABLE IF NOT EXISTS sessions (agent, id, parent, directories, updated, stamp, opening, PRIMARY KEY (agent, id))",
    "CREATE TABLE IF NOT EXISTS pieces (agent, id, position, json, PRIMARY KEY (agent, id, position))",
];
const FORGOTTEN: &str = "forgotten";
const FORGOTTEN_TABLES: [&str; 1] =
    ["CREATE TABLE IF NOT EXISTS sessions (agent, id, PRIMARY KEY (agent, id))"];

const DROP_SESSION: &str = "DELETE FROM sessions WHERE agent = ? AND id = ?";
const DROP_PIECES: &str = "DELETE FROM pieces WHERE agent = ? AND id = ?";
const SAVE_SESSION: &str = "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)";
const ADD_PIECE: &str = "INSERT INTO pieces VALUES (?, ?, ?, ?)";
/// These give a copy the id `ID~OPENING` if its session now opens in another way, as after its file
/// was deleted and written again. Replacing it would lose the conversation.
const SET_ASIDE: [&str; 2] = [
    "UPDATE OR REPLACE pieces SET id = pieces.id || '~' || opening FROM sessions \
     WHERE (pieces.agent, pieces.id, sessions.agent, sessions.id) = (?1, ?2, ?1, ?2) AND opening NOT IN ('', ?3)",
    "UPDATE OR REPLACE sessions SET id = id || '~' || opening WHERE agent = ?1 AND id = ?2 AND opening NOT IN ('', ?3)",
];
pub const STATEMENTS: [&str; 5] =
    [SET_ASIDE[0], SET_ASIDE[1], DROP_PIECES, SAVE_SESSION, ADD_PIECE];

pub fn declare(manifest: &mut Manifest) {
    manifest.settings.push(Setting {
        key: KEEP.to_owned(),
        description: "Keep a copy of each conversation after its agent has deleted it".to_owned(),
        kind: SettingKind::Boolean,
        env: Vec::new(),
        default: Some(false.into()),
    });
    manifest.offers = vec![Offer {
        setting: KEEP.to_owned(),
        client: super::agents::claude::AGENT.name.to_owned(),
        question: "Claude Code deletes its sessions after 30 days. Keep the conversations?".into(),
    }];
}

pub fn is_on() -> bool {
    settings::get(KEEP).is_some_and(|it| it == "true")
}

/// Opens a database and checks its format. If it has none, `tables` are created, if there are any.
fn open(name: &str, tables: &[&str]) -> Result<Option<Database>> {
    let Some(database) = if_present(Database::open_archive(name, !tables.is_empty()))? else {
        return Ok(None);
    };
    if query(&database, "SELECT 1 FROM sqlite_master", values![])?.values.is_empty() {
        if tables.is_empty() {
            return Ok(None);
        }
        let texts =
            tables.iter().chain(&["CREATE TABLE IF NOT EXISTS format (version PRIMARY KEY)"]);
        let mut statements: Vec<_> = texts.map(|&it| Statement::new(it, values![])).collect();
        statements.push(Statement::new("REPLACE INTO format VALUES (?)", values![FORMAT]));
        database.write(&statements)?;
        database.commit()?;
    }
    let mut rows = query(&database, "SELECT max(version) FROM format", values![])?;
    match rows.rows().next().map(|mut row| row.integer()) {
        Some(FORMAT) => Ok(Some(database)),
        _ => Err(Error::from("the archive of history has a newer format; upgrade mortise")),
    }
}

pub fn open_to_write() -> Result<Option<Database>> {
    if is_on() { open(COPIES, &COPIES_TABLES) } else { Ok(None) }
}

/// Replaces a session's copy. The messages must already be redacted.
pub fn save(
    batch: &mut Batch,
    origin: &Origin,
    header: &Header,
    messages: &[Message],
) -> Result<()> {
    let (agent, id) = (&origin.agent, &origin.listed.id);
    let first = messages.iter().flat_map(|it| &it.parts).find_map(Part::text);
    let opening =
        first.map_or(String::new(), |it| format!("{:08x}", hash(&(it, &header.directory)) as u32));
    SET_ASIDE.iter().for_each(|text| batch.add(text, values![agent, id, &opening]));
    if messages.is_empty() {
        return Ok(());
    }
    let text = serde_json::to_vec(&portable::Session::of(header, messages))?;
    let directories = serde_json::to_string(&origin.directories)?;
    let (parent, stamp) = (header.parent.as_ref(), stamp_of(origin));
    batch.add(DROP_PIECES, values![agent, id]);
    batch
        .add(SAVE_SESSION, values![agent, id, parent, directories, header.updated, stamp, opening]);
    for (position, piece) in (0_u32..).zip(text.chunks(PIECE_BYTES)) {
        batch.add(ADD_PIECE, values![agent, id, position, piece]);
    }
    batch.send_if_full()
}

/// The stamp that a copy has if it was made from this state of a session.
pub fn stamp_of(origin: &Origin) -> i64 {
    hash(&(origin.listed.stamp, origin.checksum))
}

/// What is known of a copy without reading it.
pub struct Kept {
    pub session: SessionId,
    pub parent: String,
    pub directories: Vec<String>,
}

/// Lists the copies of all agents, whether or not `keep` is on.
pub fn all() -> Result<Vec<Kept>> {
    let (Some(database), mut all) = (open(COPIES, &[])?, Vec::new()) else { return Ok(Vec::new()) };
    let text = "SELECT rowid, agent, id, parent, directories FROM sessions WHERE rowid > ?";
    Scan::new(text, values![]).run(&database, |_, mut row| {
        let (session, parent) = ((row.text(), row.text()), row.text());
        all.push(Kept {
            session,
            parent,
            directories: json::parse(&row.text()).unwrap_or_default(),
        });
        Ok(())
    })?;
    Ok(all)
}

/// The agents that have copies, if `keep` is on.
pub fn agents() -> Result<Vec<String>> {
    let Some(database) = open_to_read()? else { return Ok(Vec::new()) };
    let mut rows = query(&database, "SELECT DISTINCT agent FROM sessions", values![])?;
    Ok(rows.rows().map(|mut row| row.text()).collect())
}

fn open_to_read() -> Result<Option<Database>> {
    if is_on() { open(COPIES, &[]) } else { Ok(None) }
}

pub fn forgotten() -> Result<FxHashSet<SessionId>> {
    let mut all = FxHashSet::default();
    if let Some(database) = open(FORGOTTEN, &[])? {
        Scan::new("SELECT rowid, agent, id FROM sessions WHERE rowid > ?", values![]).run(
            &database,
            |_, mut row| {
                all.insert((row.text(), row.text()));
                Ok(())
            },
        )?;
    }
    Ok(all)
}

/// Marks sessions as forgotten, and erases their copies.
pub fn forget(sessions: &[SessionId]) -> Result<()> {
    let each = |text: &str| {
        Statement::new(text, sessions.iter().flat_map(|(agent, id)| values![agent, id]).collect())
    };
    if let Some(database) = open(FORGOTTEN, &FORGOTTEN_TABLES)? {
        database.write(&[each("REPLACE INTO sessions VALUES (?, ?)")])?;
        database.commit()?;
    }
    if let Some(database) = open(COPIES, &[])? {
        database.write(&[each(DROP_SESSION), each(DROP_PIECES)])?;
        database.commit()?;
        crate::database::empty_log(&database)?;
    }
    Ok(())
}

/// The copies of one agent's sessions.
pub struct Copies {
    database: Database,
    agent: String,
}

impl Copies {
    /// Returns `None` if `keep` is off, or nothing has been kept.
    pub fn of(agent: &str) -> Result<Option<Box<dyn Source>>> {
        Ok(open_to_read()?
            .map(|database| Box::new(Self { database, agent: agent.to_owned() }) as _))
    }
}

impl Source for Copies {
    fn key(&self) -> String {
        KEY.to_owned()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        let text = "SELECT rowid, id, stamp, updated FROM sessions WHERE +agent = ? AND rowid > ?";
        let mut listed = Vec::new();
        Scan::new(text, values![&self.agent]).run(&self.database, |_, mut row| {
            let (id, stamp, updated) = (row.text(), row.integer(), row.integer());
            listed.push(SessionRef { id, path: String::new(), stamp, updated });
            Ok(())
        })?;
        Ok(listed)
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let text = "SELECT position, json FROM pieces WHERE agent = ? AND id = ? AND position > ? ORDER BY position";
        let mut bytes = Vec::new();
        Scan::new(text, values![&self.agent, &session.id]).run(&self.database, |_, mut row| {
            bytes.extend(row.blob());
            Ok(())
        })?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let damaged = |_| Error::from(format!("the archive's copy of {} is damaged", session.id));
        let copy: portable::Session = serde_json::from_slice(&bytes).map_err(damaged)?;
        Ok(Some(copy.into_transcript()))
    }
}
