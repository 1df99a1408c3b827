//! OpenCode 1.2 to 1.19: the tables `session`, `message` and `part`.

use std::rc::Rc;

use mortise_sdk::sql::{Rows, Statement};
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;

use super::changes::{self, ROW_CHECKSUM};
use super::database::{self, MAX_ROW_BYTES, SourceDatabase};
use super::shapes::{MessageData, PartData, Totals};
use crate::database::{Scan, query};
use crate::model::{Message, Part, Skipped, Transcript};
use crate::sources::{ListContext, ReadMode, SessionRef, Source, json};

pub const TABLES: [&str; 3] = ["session", "message", "part"];

/// Only a prompt's row is ever larger, since it holds the diffs of its turn. Only its role is
/// needed.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// SQL for a part's JSON without the tool's output, which is most of a database. A trailing space
/// marks it as cut.
const DATA_WITHOUT_OUTPUT: &str =
    r#"ifnull(substr(data, 1, nullif(instr(data, ',"output":"'), 0) - 1) || '}} ', data)"#;

pub struct Sessions(pub Rc<SourceDatabase>);

/// The parts of each message, each with its sort key.
type Parts = FxHashMap<String, Vec<((i64, String), PartData)>>;

impl Sessions {
    /// The SQL condition for sessions to read from these tables. Upgrading to 2.x copies each
    /// session and leaves the original, so an older session with no copy has been deleted.
    fn live_condition(&self) -> &'static str {
        match (self.0.has(&super::v2::TABLES), self.0.has(&["kv"])) {
            (false, _) => "1",
            (true, false) => "id NOT IN (SELECT id FROM session_v2)",
            (true, true) => {
                "id NOT IN (SELECT id FROM session_v2) AND time_created > ifnull((SELECT time_updated \
                 FROM kv WHERE key = 'migration.v1-v2' AND instr(value, '\"completed\"')), -1)"
            }
        }
    }

    fn parts_by(column: &str, value: &str, mode: ReadMode) -> Scan {
        let data = match mode {
            ReadMode::Whole => "data",
            ReadMode::WithoutToolOutput => DATA_WITHOUT_OUTPUT,
        };
        let text = format!(
            "SELECT rowid, {ROW_CHECKSUM}, message_id, time_created, id, iif(octet_length(data) < {MAX_ROW_BYTES}, {data}, '') \
             FROM part WHERE {column} = ? AND rowid > ? ORDER BY rowid"
        );
        Scan::new(text, values![value])
    }

    /// Reads the row again if it was cut anywhere but after a tool's input.
    fn parse_part(&self, rowid: i64, text: &str) -> Result<Option<PartData>> {
        let part = json::parse(text);
        if !text.ends_with(' ') || part.as_ref().is_some_and(PartData::is_finished_call) {
            return Ok(part);
        }
        let mut whole =
            query(&self.0.database, "SELECT data FROM part WHERE rowid = ?", values![rowid])?;
        Ok(whole.rows().next().and_then(|mut row| json::parse(&row.text())))
    }

    fn gather(&self, scan: Scan, first: Rows, transcript: &mut Transcript) -> Result<Parts> {
        let mut parts = Parts::default();
        scan.finish(&self.0.database, first, |rowid, mut row| {
            transcript.checksum += row.integer();
            let (message, order) = (row.text(), (row.integer(), row.text()));
            match self.parse_part(rowid, &row.text())? {
                Some(part) => parts.entry(message).or_default().push((order, part)),
                None => transcript.skipped.count += 1,
            }
            Ok(())
        })?;
        Ok(parts)
    }

    /// The scans of a session's messages and parts, and the query that starts them.
    fn session_query(
        &self,
        session: &SessionRef,
        mode: ReadMode,
    ) -> Result<(Scan, Scan, [Statement; 3])> {
        let text = format!(
            "SELECT rowid, {ROW_CHECKSUM}, id, time_created, iif(octet_length(data) < {MAX_MESSAGE_BYTES}, data, '{{\"role\":\"user\"}}') \
             FROM message WHERE session_id = ? AND rowid > ? ORDER BY rowid"
        );
        let messages = Scan::new(text, values![&session.id]);
        let parts = Self::parts_by("session_id", &session.id, mode);
        let query = [self.0.header_query(TABLES[0], &session.id)?, messages.start(), parts.start()];
        Ok((messages, parts, query))
    }
}

impl Source for Sessions {
    fn key(&self) -> String {
        format!("{} v1", self.0.path)
    }

    fn list(&self, context: &mut ListContext) -> Result<Vec<SessionRef>> {
        let listed = self.0.list(TABLES[0], self.live_condition())?;
        changes::find_rewritten(&self.0, &TABLES[1..], &listed, context)?;
        Ok(listed)
    }

    fn prefetch(&self, session: &SessionRef, mode: ReadMode) -> Result<()> {
        Ok(self.0.database.prefetch(&self.session_query(session, mode)?.2)?)
    }

    fn read(&self, session: &SessionRef, mode: ReadMode) -> Result<Option<Transcript>> {
        let (messages, parts, query) = self.session_query(session, mode)?;
        let mut results = self.0.database.query(&query)?;
        let Some(header) = database::header(results.remove(0)) else { return Ok(None) };
        let (mut transcript, mut totals) =
            (Transcript { header, ..Transcript::default() }, Totals::default());
        let mut parts = self.gather(parts, results.remove(1), &mut transcript)?;
        messages.finish(&self.0.database, results.remove(0), |_, mut row| {
            transcript.checksum += row.integer();
            let (id, time) = (row.text(), row.integer());
            match json::parse::<MessageData>(&row.text()).and_then(|data| Some((data.role?, data)))
            {
                Some((role, data)) => {
                    totals.add(&data);
                    let parts = in_order(&mut parts, &id, &mut transcript.skipped);
                    transcript.messages.push(Message { parts, ..Message::new(id, role, time, 0) });
                }
                None => transcript.skipped.count += 1,
            }
            Ok(())
        })?;
        transcript.messages.sort_by(|a, b| (a.time, &a.id).cmp(&(b.time, &b.id)));
        totals.fill_in(&mut transcript.header);
        Ok(super::finished(transcript, mode))
    }

    fn read_messages(&self, _: &SessionRef, wanted: &[&Message]) -> Result<Vec<Message>> {
        let scan = |it: &&Message| Self::parts_by("message_id", &it.id, ReadMode::Whole);
        let (scans, mut unused) = (Vec::from_iter(wanted.iter().map(scan)), Transcript::default());
        let firsts = self.0.database.query(&Vec::from_iter(scans.iter().map(Scan::start)))?;
        let mut messages = Vec::new();
        for ((scan, first), Message { id, role, time, .. }) in
            scans.into_iter().zip(firsts).zip(wanted)
        {
            let parts =
                in_order(&mut self.gather(scan, first, &mut unused)?, id, &mut unused.skipped);
            messages.push(Message { parts, ..Message::new(id.clone(), *role, *time, 0) });
        }
        Ok(super::with_outputs(messages))
    }
}

fn in_order(parts: &mut Parts, message: &str, skipped: &mut Skipped) -> Vec<Part> {
    let (mut found, mut ordered) = (parts.remove(message).unwrap_or_default(), Vec::new());
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.into_iter().for_each(|(_, part)| part.add_to(&mut ordered, skipped));
    ordered
}
