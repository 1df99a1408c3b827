//! OpenCode 2.x: the tables `session_v2` and `session_message`.

use std::rc::Rc;

use mortise_sdk::sql::{Row, Rows, Statement};
use mortise_sdk::{Result, values};
use serde_json::{Value, json};

use super::changes::{self, ROW_CHECKSUM};
use super::database::{self, MAX_ROW_BYTES, SourceDatabase};
use super::shapes::{MessageData, Totals, attached_path};
use crate::database::Scan;
use crate::model::{COMPLETED, Call, Message, PENDING, Part, Role, Transcript};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, json, lines};
use crate::text::paths;

pub const TABLES: [&str; 2] = ["session_v2", "session_message"];

/// Row types that hold no content of the session.
const IGNORED_TYPES: [&str; 6] =
    ["system", "skill", "idle", "agent-switched", "model-switched", "location-switched"];

pub struct Sessions(pub Rc<SourceDatabase>);

impl Sessions {
    fn rows(session: &SessionRef, (first, last): (i64, i64)) -> Scan {
        let text = format!(
            "SELECT seq, {ROW_CHECKSUM}, id, type, time_created, iif(octet_length(data) < {MAX_ROW_BYTES}, data, '') \
             FROM session_message WHERE session_id = ? AND seq BETWEEN ? AND ? AND seq > ? ORDER BY seq"
        );
        Scan::new(text, values![&session.id, first, last])
    }

    /// The scan of a whole session, and the query that starts it.
    fn session_query(&self, session: &SessionRef) -> Result<(Scan, [Statement; 2])> {
        let scan = Self::rows(session, (i64::MIN, i64::MAX));
        let query = [self.0.header_query(TABLES[0], &session.id)?, scan.start()];
        Ok((scan, query))
    }

    fn gather(&self, scan: Scan, first: Rows, mut transcript: Transcript) -> Result<Transcript> {
        let mut totals = Totals::default();
        scan.finish(&self.0.database, first, |seq, mut row| {
            transcript.checksum += row.integer();
            let is_broken = add(&mut transcript, &mut totals, seq as u64, row).is_none();
            transcript.skipped.count += u32::from(is_broken);
            Ok(())
        })?;
        totals.fill_in(&mut transcript.header);
        Ok(transcript)
    }
}

/// Adds a row to the transcript. Returns `None` if it cannot be parsed.
fn add(transcript: &mut Transcript, totals: &mut Totals, seq: u64, mut row: Row) -> Option<()> {
    let (id, kind, time, text) = (row.text(), row.text(), row.integer(), row.text());
    if IGNORED_TYPES.contains(&&*kind) {
        return Some(());
    }
    let (data, mut parts) = (json::parse::<MessageData>(&text)?, Vec::new());
    totals.add(&data);
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let role = match &*kind {
        "user" => {
            parts.extend(data.text.map(Part::Text));
            let path = |file: Value| {
                attached_path(
                    file["uri"].as_str().or(file["source"]["uri"].as_str()),
                    file["name"].as_str(),
                )
            };
            parts.extend(items(&data.files).into_iter().map(path).map(Part::Attachment));
            Some(Role::User)
        }
        "assistant" => {
            data.content
                .into_iter()
                .for_each(|part| part.add_to(&mut parts, &mut transcript.skipped));
            let header = &transcript.header;
            let top = if header.worktree.is_empty() { &header.directory } else { &header.worktree };
            let files = items(&data.snapshot["files"]);
            let files: Vec<String> =
                files.iter().filter_map(|file| Some(paths::resolve(top, file.as_str()?))).collect();
            parts.extend((!files.is_empty()).then_some(Part::Patch(files)));
            Some(Role::Assistant)
        }
        "compaction" => {
            parts.extend(
                json::parse::<Value>(&text)?["summary"]
                    .as_str()
                    .map(|it| Part::Aside(it.to_owned())),
            );
            Some(Role::Assistant)
        }
        "synthetic" => {
            parts.extend(data.text.map(Part::Inserted));
            None
        }
        "shell" => {
            let mut call = Call::new(kind, PENDING, &json!({"command": data.command}));
            call.finish(COMPLETED, json::text_of(data.output));
            parts.push(Part::Tool(call));
            None
        }
        _ => {
            transcript.skipped.unknown(&kind);
            return Some(());
        }
    };
    // A row that is not a message of its own is appended to the previous message.
    if role.is_some() || transcript.messages.is_empty() {
        transcript.messages.push(Message::new(id, role.unwrap_or(Role::User), time, seq));
    }
    let message = transcript.messages.last_mut()?;
    message.parts.extend(parts);
    message.span.1 = seq;
    Some(())
}

impl Source for Sessions {
    fn key(&self) -> String {
        format!("{} v2", self.0.path)
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let listed = self.0.list(TABLES[0], "1")?;
        changes::find_rewritten(&self.0, &TABLES[1..], &listed, context)?;
        Ok(listed)
    }

    fn prefetch(&self, session: &SessionRef, _: ReadMode) -> Result<()> {
        Ok(self.0.database.prefetch(&self.session_query(session)?.1)?)
    }

    fn read(&self, session: &SessionRef, mode: ReadMode) -> Result<Option<Transcript>> {
        let (scan, query) = self.session_query(session)?;
        let mut results = self.0.database.query(&query)?;
        let Some(header) = database::header(results.remove(0)) else { return Ok(None) };
        let start = Transcript { header, ..Transcript::default() };
        Ok(super::finished(self.gather(scan, results.remove(0), start)?, mode))
    }

    fn read_messages(&self, session: &SessionRef, wanted: &[&Message]) -> Result<Vec<Message>> {
        let (start, end) = lines::around(wanted);
        let scan = Self::rows(session, (start as i64, end as i64));
        let first = self.0.database.query(&[scan.start()])?.remove(0);
        Ok(super::with_outputs(self.gather(scan, first, Transcript::default())?.messages))
    }
}
