//! Codex CLI: `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl`, perhaps archived or compressed.
//!
//! Going back in a thread continues it in `rollout-TIME-THREAD_ROLLOUT.jsonl`. Such a file, and a
//! fork's, names the start of another file as its base.

mod reader;

use std::cell::OnceCell;

use mortise_sdk::{Result, files};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Agent, Place};
use crate::model::{Message, Transcript};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, json, lines};
use reader::Reader;

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
const NAMES: &str = "session_index.jsonl";
const ID_BYTES: usize = 36;
/// A longer chain of bases is treated as a cycle.
const MAX_BASES: usize = 1000;

pub static AGENT: Agent = Agent {
    name: "codex",
    label: "Codex",
    places: &[&PLACE],
    sources: || vec![Ok(Box::new(Rollouts::default()))],
};

static PLACE: Place = Place {
    setting: "codex_dir",
    description: "The directory of Codex's data",
    variables: &["CODEX_HOME"],
    defaults: &["~/.codex"],
    folders: &FOLDERS,
    files: &[NAMES],
    ..Place::EMPTY
};

#[derive(Default)]
struct Rollouts {
    /// The names that the user gave to sessions, by session id.
    names: OnceCell<FxHashMap<String, String>>,
    /// The path of each rollout, by its id.
    paths: OnceCell<FxHashMap<String, String>>,
}

/// The ids of a file's thread and of the rollout itself. They are equal in a thread's first file.
fn ids_in(path: &str) -> (&str, &str) {
    fn last_id(text: &str) -> &str {
        text.get(text.len().saturating_sub(ID_BYTES)..).unwrap_or(text)
    }
    let name = mortise_text::path::file_name(path);
    let stem = name.trim_end_matches(".zst").trim_end_matches(".jsonl");
    (last_id(stem.split('_').next().unwrap_or(stem)), last_id(stem))
}

/// Lists the files of both folders. Each path starts with its folder.
fn all_files(context: &mut ListContext) -> Result<Vec<files::Entry>> {
    let mut all = Vec::new();
    for folder in FOLDERS {
        let patterns = ["rollout-*.jsonl", "rollout-*.jsonl.zst"];
        let found = lines::find(&PLACE.root(folder), &[String::new()], &patterns, context)?;
        let with_folder =
            |it: files::Entry| files::Entry { path: format!("{folder}/{}", it.path), ..it };
        all.extend(found.into_iter().map(with_folder));
    }
    Ok(all)
}

fn read(path: &str, span: (u64, u64), reader: &mut Reader) -> Result<Option<u32>> {
    let (folder, path) = path.split_once('/').unwrap_or_default();
    lines::read(&PLACE.root(folder), path, span, reader)
}

impl Rollouts {
    fn name_of(&self, id: &str) -> Option<&String> {
        let read_all = || {
            let mut names = FxHashMap::default();
            let mut add = |text: &str, _| {
                let line: Value = json::parse(text).unwrap_or_default();
                names.insert(json::string(&line["id"]), json::string(&line["thread_name"]));
                true
            };
            // If the names cannot be read, first prompts serve as titles.
            _ = lines::read(&PLACE.root(NAMES), "", lines::WHOLE, &mut add);
            names
        };
        self.names.get_or_init(read_all).get(id)
    }

    fn path_of(&self, rollout: &str) -> Result<Option<&String>> {
        if self.paths.get().is_none() {
            let all = all_files(&mut ListContext::default())?.into_iter();
            _ = self.paths.set(all.map(|it| (ids_in(&it.path).1.to_owned(), it.path)).collect());
        }
        Ok(self.paths.get().and_then(|paths| paths.get(rollout)))
    }
}

impl Source for Rollouts {
    fn key(&self) -> String {
        PLACE.root("")
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let mut entries = all_files(context)?;
        // A thread's latest rollout comes last, and so replaces the others.
        entries.sort_by_cached_key(|it| {
            let (thread, rollout) = ids_in(&it.path);
            (thread != rollout, mortise_text::path::file_name(&it.path).to_owned())
        });
        let listed = entries.into_iter().map(|files::Entry { path, stamp, modified, .. }| {
            let id = ids_in(&path).0.to_owned();
            let stamp = crate::database::hash(&(stamp, &path, self.name_of(&id)));
            (id.clone(), SessionRef { id, path, stamp, updated: modified as i64 })
        });
        Ok(listed.collect::<FxHashMap<_, _>>().into_values().collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let mut reader = Reader::default();
        let Some(skipped) = read(&session.path, lines::WHOLE, &mut reader)? else {
            return Ok(None);
        };
        let (mut transcript, mut base) = (reader.transcript, reader.base);
        transcript.skipped.count += skipped;
        transcript.header.title =
            self.name_of(&session.id).cloned().unwrap_or(transcript.header.title);
        let mut seen = vec![ids_in(&session.path).1.to_owned()];
        while let Some((rollout, end)) = base.take().filter(|_| seen.len() < MAX_BASES) {
            let path = self.path_of(&rollout)?.filter(|_| !seen.contains(&rollout));
            let mut earlier = Reader::default();
            let (Some(path), header) = (path, &mut transcript.header) else {
                transcript.skipped.count += 1;
                break;
            };
            read(path, (0, end), &mut earlier)?;
            let start = earlier.transcript.header;
            start.directories().for_each(|it| header.visit(it));
            if ids_in(path).0 == session.id {
                header.include_time(start.created);
                header.forked_from = start.forked_from.or(header.forked_from.take());
            }
            transcript.messages.splice(..0, earlier.transcript.messages);
            base = earlier.base;
            seen.push(rollout);
        }
        Ok(Some(transcript))
    }

    fn read_messages(&self, session: &SessionRef, wanted: &[&Message]) -> Result<Vec<Message>> {
        let mut reader = Reader::default();
        read(&session.path, lines::around(wanted), &mut reader)?;
        let found = reader.transcript.messages;
        // A message that is not in this file is in one of its bases.
        match wanted.iter().all(|it| found.iter().any(|other| other.id == it.id)) {
            true => Ok(found),
            false => Ok(self.read(session, ReadMode::Whole)?.unwrap_or_default().messages),
        }
    }
}
