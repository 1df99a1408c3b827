//! Claude Code: `projects/SLUG/SESSION.jsonl`, and each subagent in a file of its own.

mod reader;
mod typed;

use mortise_sdk::{Result, files};
use rustc_hash::FxHashMap;

use super::{Agent, Place};
use crate::database;
use crate::model::{Message, Transcript};
use crate::sources::files::File;
use crate::sources::{ListContext, ReadMode, SessionRef, Source, json, lines, overflow};
use reader::Reader;

const PROJECTS: &str = "projects";
const SUBAGENT: &str = "agent-";

pub static AGENT: Agent = Agent {
    name: "claude-code",
    label: "Claude Code",
    places: &[&PLACE],
    sources: || vec![Ok(Box::new(Projects { root: PLACE.root(PROJECTS) }))],
};

static PLACE: Place = Place {
    setting: "claude_dir",
    description: "The directory of Claude Code's data",
    variables: &["CLAUDE_CONFIG_DIR"],
    defaults: &["~/.claude"],
    folders: &[PROJECTS],
    ..Place::EMPTY
};

struct Projects {
    root: String,
}

fn description_path(transcript: &str) -> String {
    format!("{}.meta.json", transcript.trim_end_matches(".jsonl"))
}

impl Projects {
    /// Reads the large outputs from `SLUG/SESSION/tool-results`, which subagents share.
    fn restore_outputs(&self, session: &SessionRef, messages: &mut [Message]) {
        let own: Vec<&str> = session.path.trim_end_matches(".jsonl").split('/').take(2).collect();
        overflow::restore(
            messages,
            "tool-results",
            |it| it.starts_with("<persisted-output>"),
            |before, name| {
                // A fork, and a session that has moved, name the directory of an earlier one.
                let named = before.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).take(2);
                let mut named: Vec<&str> = named.collect();
                named.reverse();
                let path = |parts: &Vec<&str>| format!("{}/tool-results/{name}", parts.join("/"));
                [&own, &named].map(|it| (self.root.clone(), path(it))).into()
            },
        );
    }
}

impl Source for Projects {
    fn key(&self) -> String {
        self.root.clone()
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let patterns = ["*.jsonl", "*.meta.json"];
        let entries = lines::find(&self.root, &[String::new()], &patterns, context)?;
        let stamps: FxHashMap<&str, u64> = entries.iter().map(|it| (&*it.path, it.stamp)).collect();
        let listed = |files::Entry { path, stamp, modified, .. }: &files::Entry| {
            let (directory, id) = path.strip_suffix(".jsonl")?.rsplit_once('/')?;
            (!directory.contains('/') || id.starts_with(SUBAGENT)).then(|| SessionRef {
                id: id.to_owned(),
                path: path.clone(),
                stamp: database::hash(&(stamp, path, stamps.get(&*description_path(path)))),
                updated: *modified as i64,
            })
        };
        Ok(entries.iter().filter_map(listed).collect())
    }

    fn read(&self, session: &SessionRef, mode: ReadMode) -> Result<Option<Transcript>> {
        let mut reader = Reader::default();
        let Some(skipped) = lines::read(&self.root, &session.path, lines::WHOLE, &mut reader)?
        else {
            return Ok(None);
        };
        let (mut transcript, session_id) = reader.finish();
        transcript.skipped.count += skipped;
        if session.id.starts_with(SUBAGENT) {
            let (file, header) = (File { root: &self.root, path: "" }, &mut transcript.header);
            header.title =
                json::string(&file.json_at(&description_path(&session.path))?["description"]);
            // The parent's cost already includes its subagents' costs.
            (header.parent, header.cost, header.forked_from) = (Some(session_id), 0.0, None);
        }
        if mode == ReadMode::Whole {
            self.restore_outputs(session, &mut transcript.messages);
        }
        Ok(Some(transcript))
    }

    fn read_messages(&self, session: &SessionRef, wanted: &[&Message]) -> Result<Vec<Message>> {
        let mut reader = Reader::default();
        lines::read(&self.root, &session.path, lines::around(wanted), &mut reader)?;
        let mut messages = reader.finish().0.messages;
        self.restore_outputs(session, &mut messages);
        Ok(messages)
    }
}
