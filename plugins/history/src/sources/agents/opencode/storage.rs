//! OpenCode up to 1.1: a JSON file for each session, message and part, under `storage/`.

use mortise_sdk::Result;
use mortise_sdk::files::{self, Entry};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::shapes::{MessageData, PartData, Times, Totals, git_worktree};
use crate::model::{Header, Message, Part, Skipped, Transcript};
use crate::sources::locations::{if_granted, if_present};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, json, lines};

/// Only the latest sessions have files that are still being written.
const RECENT_SESSIONS: usize = 20;

pub struct Storage {
    root: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionData {
    #[serde(rename = "projectID")]
    project: String,
    #[serde(rename = "parentID")]
    parent: Option<String>,
    directory: String,
    title: String,
    time: Times,
}

fn stem(path: &str) -> &str {
    mortise_text::path::file_name(path).trim_end_matches(".json")
}

impl Storage {
    pub fn new() -> Self {
        Self { root: super::PLACE.root(super::STORAGE) }
    }

    /// Returns `None` if the file is missing or cannot be parsed.
    fn parse<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        Ok(if_present(files::read(&self.root, path))?
            .and_then(|bytes| json::parse(&mortise_text::decode(&bytes))))
    }

    /// Lists the JSON files of a session or a message, in the order of their ids.
    fn files_of(&self, kind: &str, owner: &str) -> Result<Vec<Entry>> {
        let mut entries =
            if_present(files::list_directory(&self.root, &format!("{kind}/{owner}")))?
                .unwrap_or_default();
        entries.retain(|entry| entry.path.ends_with(".json"));
        Ok(entries)
    }

    /// Whether any file may have changed since the last time that this was asked with `notes`.
    fn has_changed(&self, notes: &mut Vec<u8>) -> Result<bool> {
        let since = str::from_utf8(notes).ok().filter(|it| !it.is_empty());
        let Some(delta) = if_granted(files::changes(&self.root, since))? else { return Ok(false) };
        *notes = delta.token.into();
        Ok(delta.paths.is_none_or(|paths| !paths.is_empty()))
    }

    fn checksum(&self, session: &str) -> Result<i64> {
        let mut sum = 0_u64;
        for message in self.files_of("message", session)? {
            let parts = self.files_of("part", stem(&message.path))?;
            sum = parts
                .iter()
                .fold(sum.wrapping_add(message.stamp), |sum, part| sum.wrapping_add(part.stamp));
        }
        Ok(sum as i64)
    }

    fn parts(&self, message: &str, skipped: &mut Skipped) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for entry in self.files_of("part", message)? {
            match self.parse::<PartData>(&entry.path)? {
                Some(part) => part.add_to(&mut parts, skipped),
                None => skipped.count += 1,
            }
        }
        Ok(parts)
    }
}

impl Source for Storage {
    fn key(&self) -> String {
        self.root.clone()
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let mut listed = Vec::new();
        let entries = lines::find(&self.root, &["session".to_owned()], &["*.json"], context)?;
        for Entry { path, stamp, modified, .. } in entries {
            let id = stem(&path).to_owned();
            // A directory's stamp changes when a file in it is added or removed.
            let messages = if_present(files::stat(&self.root, &format!("message/{id}")))?;
            let stamp = crate::database::hash(&(stamp, messages.map(|entry| entry.stamp)));
            listed.push(SessionRef { id, path, stamp, updated: modified as i64 });
        }
        listed.sort_by_key(|session| std::cmp::Reverse(session.updated));
        let checks_all = context.is_thorough && self.has_changed(&mut context.notes)?;
        for session in listed.iter().take(if checks_all { usize::MAX } else { RECENT_SESSIONS }) {
            if let Some(known) = context.known.get(&*session.id)
                && known.checksum != self.checksum(&session.id)?
            {
                context.rewritten.insert(session.id.clone());
            }
        }
        Ok(listed)
    }

    fn read(&self, session: &SessionRef, mode: ReadMode) -> Result<Option<Transcript>> {
        let mut transcript =
            Transcript { checksum: self.checksum(&session.id)?, ..Transcript::default() };
        let Some(SessionData { project, parent, directory, title, time }) =
            self.parse(&session.path)?
        else {
            transcript.skipped.count = 1;
            return Ok(Some(transcript));
        };
        let project: Option<Value> = self.parse(&format!("project/{}.json", stem(&project)))?;
        let worktree = git_worktree(
            project.unwrap_or_default()["worktree"].as_str().unwrap_or_default().to_owned(),
        );
        let (created, updated) = (time.created as i64, time.updated as i64);
        transcript.header =
            Header { parent, title, directory, worktree, created, updated, ..Header::default() };
        let mut totals = Totals::default();
        for entry in self.files_of("message", &session.id)? {
            let data = self.parse::<MessageData>(&entry.path)?;
            let Some((role, data)) = data.and_then(|data| Some((data.role?, data))) else {
                transcript.skipped.count += 1;
                continue;
            };
            totals.add(&data);
            let id = stem(&entry.path);
            let parts = self.parts(id, &mut transcript.skipped)?;
            transcript.messages.push(Message {
                parts,
                ..Message::new(id.to_owned(), role, data.time.created as i64, 0)
            });
        }
        transcript.messages.sort_by_key(|message| message.time);
        totals.fill_in(&mut transcript.header);
        Ok(super::finished(transcript, mode))
    }

    fn read_messages(&self, _: &SessionRef, wanted: &[&Message]) -> Result<Vec<Message>> {
        let whole = |Message { id, role, time, .. }: &&Message| {
            let parts = self.parts(id, &mut Skipped::default())?;
            Ok(Message { parts, ..Message::new(id.clone(), *role, *time, 0) })
        };
        wanted.iter().map(whole).collect::<Result<_>>().map(super::with_outputs)
    }
}
