//! The tools, and those behind the resources and the instructions.

use mortise_sdk::client::{self, Change};
use mortise_sdk::manifest::{Annotations, Exposure, Role};
use mortise_sdk::store::{Cell, Database, Scope};
use mortise_sdk::{Audience, Error, Reply, Result, Tool, View, audience, settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::archive;
use crate::bank::{self, Bank};
use crate::notes::{self, Note};

pub const SUMMARY: &str = "memory_summary";
pub const RESOURCES: [(Note, &str); 2] = [(Note::Task, "memory_task"), (Note::Log, "memory_log")];
pub const LOG_IS_CACHED: &str = "enable_files_api";

/// If the log is longer than this, a model is shown only its last entries.
const WHOLE_LOG_BYTES: usize = 8192;
const LAST_ENTRIES: usize = 3;

pub fn all() -> [Tool; 7] {
    let writes =
        Annotations { read_only: false, destructive: false, idempotent: false, open_world: false };
    let resource = |name, description, read| {
        Tool::with_reply(name, description, read)
            .read_only()
            .role(Role::Developer)
            .exposed(Exposure::Host)
    };
    let [(_, task), (_, log)] = RESOURCES;
    [
        Tool::with_view(
            "opengrok_memory_status",
            "Says what each file of the memory bank holds.",
            status,
        )
        .read_only()
        .exposed(Exposure::CodeMode),
        Tool::with_view("opengrok_read_memory", "Reads a file of the memory bank.", read)
            .read_only()
            .role(Role::Developer)
            .exposed(Exposure::CodeMode),
        Tool::with_reply(
            "opengrok_update_memory",
            "Saves notes for later sessions. active-task.md has `key: value` lines (task, started, \
             last_symbol, last_file, next_step, open_questions, status). Append findings to \
             investigation-log.md.",
            update,
        )
        .annotated(writes)
        .per_minute(20)
        .exposed(Exposure::CodeMode),
        Tool::with_reply(
            "write_memory",
            "Serves writeMemory, which has a limit of its own.",
            update,
        )
        .annotated(writes)
        .exposed(Exposure::Scripts),
        resource(task, "The task in hand.", |NoArguments {}| whole(Note::Task)),
        resource(log, "What has been found so far.", |NoArguments {}| whole(Note::Log)),
        resource(SUMMARY, "The memory bank in one line.", summary),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

#[derive(Serialize, JsonSchema)]
struct Status {
    files: Vec<FileStatus>,
    directory: String,
    /// The directory of a bank that all projects used to share, if it holds notes.
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_bank: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct FileStatus {
    filename: Note,
    /// 0 if it counts as empty.
    bytes: usize,
    first_line: String,
}

impl View for Status {
    fn view(&self) -> String {
        let line = |FileStatus { filename, bytes, first_line }: &FileStatus| match bytes {
            0 => format!("{}: empty", filename.file()),
            _ => format!("{}: {bytes} bytes, starting \"{first_line}\"", filename.file()),
        };
        let mut lines: Vec<_> = self.files.iter().map(line).collect();
        lines.extend(self.shared_bank.iter().map(|it| advice(it, &self.directory)));
        lines.join("\n")
    }
}

/// The directory of the bank that all projects once shared, if it has notes and is not this one.
fn older_bank(bank: &Bank) -> Option<String> {
    let shared = Bank::shared().filter(|it| it.directory() != bank.directory() && !it.is_empty());
    shared.map(|it| it.directory())
}

fn advice(older: &str, own: &str) -> String {
    format!(
        "An older bank that all projects shared is in {older}. To adopt it for this project, copy \
         its files to {own}. To use it everywhere, set OPENGROK_MEMORY_BANK_DIR to it."
    )
}

fn status(_: NoArguments) -> Result<Status> {
    let bank = Bank::locate()?;
    let file = |filename| {
        let text = bank.read(filename)?.unwrap_or_default();
        Ok(FileStatus { filename, bytes: text.len(), first_line: notes::first_line(&text, 60) })
    };
    Ok(Status {
        files: Note::BOTH.into_iter().map(file).collect::<Result<_>>()?,
        directory: bank.directory(),
        shared_bank: older_bank(&bank),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    filename: Note,
}

#[derive(Serialize, JsonSchema)]
struct Content {
    filename: Note,
    /// Null if it counts as empty.
    content: Option<String>,
    #[serde(skip)]
    is_unchanged: bool,
    #[serde(skip)]
    advice: Option<String>,
}

impl View for Content {
    fn view(&self) -> String {
        let Some(text) = &self.content else {
            let empty =
                format!("{} is empty. Write it with opengrok_update_memory.", self.filename.file());
            return self.advice.iter().fold(empty, |text, advice| text + "\n" + advice);
        };
        let (_, entries) = notes::entries(text);
        let is_long = self.filename == Note::Log && text.len() > WHOLE_LOG_BYTES;
        match entries.len().saturating_sub(LAST_ENTRIES) {
            _ if self.is_unchanged => "[unchanged]".to_owned(),
            older @ 1.. if is_long && audience() == Audience::Model => {
                format!("[{older} older entries are left out]\n{}", entries[older..].concat())
            }
            _ => text.clone(),
        }
    }
}

fn read(Read { filename }: Read) -> Result<Content> {
    let bank = Bank::locate()?;
    let (stamp, content) = (bank.stamp(filename), bank.read(filename)?);
    let is_cached =
        filename == Note::Task || settings::get(LOG_IS_CACHED).is_some_and(|it| it == "true");
    let mut is_unchanged = false;
    if let Some(text) = content.as_ref().filter(|_| is_cached && audience() == Audience::Model) {
        let state = Some([&stamp.to_be_bytes(), text.as_bytes()].concat());
        let (sent, key) = (Database::open(&Scope::Caller, "sent")?, filename.file().as_bytes());
        is_unchanged = sent.get("files", key)? == state;
        sent.commit(&[Cell { table: "files".to_owned(), key: key.to_vec(), value: state }], &[])?;
    }
    let older = bank.is_empty().then(|| older_bank(&bank)).flatten();
    let advice = older.map(|older| advice(&older, &bank.directory()));
    Ok(Content { filename, content, is_unchanged, advice })
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    filename: Note,
    #[schemars(length(min = 1))]
    content: String,
    /// Default: append to the log, and overwrite the task.
    mode: Option<Mode>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Overwrite,
    Append,
}

fn update(Update { filename, content, mode }: Update) -> Result<Reply> {
    if content.contains('\0') || content.starts_with(notes::STUB) {
        return Err(Error::invalid("the content may not hold NUL, or start as the template does"));
    }
    let (bank, mut archive) = (Bank::locate()?, None);
    let text = bank.update(filename.file(), |old| {
        let old = match mode {
            Some(Mode::Overwrite) => String::new(),
            _ => {
                let text = bank::decode_for_edit(filename.file(), old.unwrap_or_default())?;
                filename.content(&text).unwrap_or_default()
            }
        };
        let whole = match (&mode, filename) {
            (Some(Mode::Append), _) | (None, Note::Log) => {
                filename.joined(&old, &content, bank::now())
            }
            (Some(Mode::Overwrite), _) => content.clone(),
            // The caller did not ask to overwrite, so the old task is archived.
            (None, Note::Task) => {
                archive::save_removed(&bank, filename, &old, &content)?;
                content.clone()
            }
        };
        let text = filename.trimmed(&whole, content.len());
        // The archive is written first, so that a kill in between loses nothing.
        archive = archive::save_removed(&bank, filename, &whole, &text)?;
        Ok(text)
    })?;
    client::notify(&Change::Resource(filename.uri()));
    bank.create_templates();
    let moved = archive.map(|archive| {
        format!(", trimmed to its limit of {}. The rest is in {archive}", filename.limit())
    });
    let (file, bytes) = (filename.file(), text.len());
    Ok(Reply::text(format!("Saved {file}: {bytes} bytes{}.", moved.unwrap_or_default())))
}

fn whole(note: Note) -> Result<Reply> {
    Ok(Reply::text(Bank::locate()?.read(note)?.unwrap_or_default()))
}

fn summary(_: NoArguments) -> Result<Reply> {
    let bank = Bank::locate()?;
    // A client may name its project only after it has been given the instructions.
    if bank.is_empty() && settings::get(bank::PROJECT).is_none() {
        return Ok(Reply::text(crate::INSTRUCTIONS));
    }
    bank.create_templates();
    let task = match bank.read(Note::Task)? {
        Some(text) => {
            format!(
                "Task: {}",
                notes::first_line(notes::field(&text, "task").unwrap_or(&text), 120)
            )
        }
        None => "No task".to_owned(),
    };
    let count = notes::entries(&bank.read(Note::Log)?.unwrap_or_default()).1.len();
    let age = match bank.age(Note::Log).filter(|_| count > 0).map(|age| age.as_secs() / 60) {
        None => String::new(),
        Some(minutes @ ..120) => format!(", the last {minutes} min ago"),
        Some(minutes @ ..2880) => format!(", the last {} hours ago", minutes / 60),
        Some(minutes) => format!(", the last {} days ago", minutes / 1440),
    };
    Ok(Reply::text(format!("[Memory] {task}. Log entries: {count}{age}.")))
}
