//! Aider: `.aider.chat.history.md` at the top of each project, with a heading for each session.

use std::cell::OnceCell;

use mortise_sdk::{Result, files};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Agent, Place};
use crate::database::hash;
use crate::model::{Part, Role, Transcript};
use crate::sources::builder::Builder;
use crate::sources::locations::if_granted;
use crate::sources::{ListContext, ReadMode, SessionRef, Source};
use crate::time;

const FILE: &str = ".aider.chat.history.md";
const HEADING: &str = "\n# aider chat started at ";
const PROMPT: &str = "#### ";
const THINKING: &str = "<thinking-content-";

pub static AGENT: Agent = Agent {
    name: "aider",
    label: "Aider",
    places: &[&CURRENT, &OTHERS],
    sources: || {
        let paths = AGENT.places.iter().flat_map(|place| place.roots(FILE));
        paths.map(|path| Ok(Box::new(Log { path, sessions: OnceCell::new() }) as _)).collect()
    },
};

static CURRENT: Place = Place {
    setting: "aider_dir",
    description: "The project whose history of Aider is read, by default the current directory",
    defaults: &["."],
    files: &[FILE],
    ..Place::EMPTY
};

static OTHERS: Place = Place {
    setting: "aider_projects",
    description: "More projects whose history of Aider is read",
    files: &[FILE],
    ..Place::EMPTY
};

struct Log {
    path: String,
    sessions: OnceCell<Vec<(SessionRef, String)>>,
}

impl Log {
    fn sessions(&self) -> Result<&[(SessionRef, String)]> {
        if self.sessions.get().is_none() {
            let bytes = if_granted(files::read(&self.path, ""))?.unwrap_or_default();
            let text = format!("\n{}", mortise_text::decode(&bytes));
            let mut counts = FxHashMap::<String, u32>::default();
            let session = |text: &str| {
                let start = text.lines().next().unwrap_or_default().trim();
                let position =
                    counts.entry(start.to_owned()).and_modify(|it| *it += 1).or_default();
                let listed = SessionRef {
                    id: format!("aider-{:016x}", hash(&(&self.path, position, start))),
                    path: String::new(),
                    stamp: hash(&text),
                    updated: time::parse(start).unwrap_or_default(),
                };
                (listed, text.to_owned())
            };
            let all = text.split(HEADING).skip(1).filter(|it| it.contains(PROMPT));
            _ = self.sessions.set(all.map(session).collect());
        }
        Ok(self.sessions.get().map_or(&[], Vec::as_slice))
    }
}

impl Source for Log {
    fn key(&self) -> String {
        self.path.clone()
    }

    fn list(&self, _: &mut ListContext) -> Result<Vec<SessionRef>> {
        Ok(self.sessions()?.iter().map(|it| it.0.clone()).collect())
    }

    fn read(&self, session: &SessionRef, _: ReadMode) -> Result<Option<Transcript>> {
        let Some((_, text)) = self.sessions()?.iter().find(|it| it.0.id == session.id) else {
            return Ok(None);
        };
        let mut builder = Builder::default();
        builder.transcript.header.visit(self.path.trim_end_matches(FILE).trim_end_matches('/'));
        builder.transcript.header.include_time(session.updated);
        let lines = with_speakers(text);
        for run in lines.chunk_by(|a, b| a.0 == b.0) {
            let texts: Vec<&str> = run.iter().map(|it| it.1).collect();
            match run[0].0 {
                Speaker::User => builder.message(Role::User, "", 0, Part::Text(texts.join("\n"))),
                Speaker::Model => reply(&mut builder, texts.join("\n").trim()),
                Speaker::Aider => texts.iter().for_each(|it| notice(&mut builder, it)),
            }
        }
        Ok(Some(builder.transcript))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Model,
    Aider,
}

/// Two spaces end the user's lines and Aider's own, but not the model's headings and quotes.
fn speaker_of(line: &str) -> (Speaker, &str) {
    let marked = |prefix| line.strip_suffix("  ")?.strip_prefix(prefix);
    match (marked(PROMPT), marked("> ").or(marked(">"))) {
        (Some(text), _) => (Speaker::User, text),
        (_, Some(text)) => (Speaker::Aider, text),
        _ => (Speaker::Model, line),
    }
}

fn with_speakers(text: &str) -> Vec<(Speaker, &str)> {
    let (mut lines, mut opened) = (Vec::from_iter(text.lines().skip(1).map(speaker_of)), None);
    for at in 0..lines.len() {
        match lines[at] {
            (Speaker::Model, line) if line.starts_with("> ") => opened = opened.or(Some(at)),
            // Aider marks only the start and the end of its own text of several lines.
            (Speaker::Model, line) if line.ends_with("  ") => {
                let first = opened.take().unwrap_or(at + 1);
                lines[first..=at].fill((Speaker::Aider, ""));
            }
            (Speaker::Model, _) => {}
            _ => opened = None,
        }
    }
    lines
}

fn reply(builder: &mut Builder, text: &str) {
    if text.is_empty() {
        return;
    }
    let thinking = text.strip_prefix(THINKING).and_then(|it| {
        let (tag, rest) = it.split_once('>')?;
        rest.split_once(&format!("</{}{tag}>", &THINKING[1..]))
    });
    let (thought, said) = thinking.unwrap_or(("", text));
    builder.message(Role::Assistant, "", 0, Part::Reasoning(thought.trim().to_owned()));
    builder.add(Part::Text(said.trim().to_owned()));
}

fn notice(builder: &mut Builder, line: &str) {
    let call = match (line.strip_prefix("Applied edit to "), line.strip_prefix("Running ")) {
        (Some(path), _) => ("edit", json!({"path": path})),
        (_, Some(command)) => ("run", json!({"command": command})),
        _ => return,
    };
    // A reply ends with what it says, so that this counts as its conclusion.
    builder.finished_call(call.0, &call.1, false, String::new());
    if let Some(message) = builder.transcript.messages.last_mut() {
        message.parts.sort_by_key(|part| matches!(part, Part::Text(_)));
    }
}
