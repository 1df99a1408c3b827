//! Locates, reads and updates a memory bank's files. Several processes may write them at once.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mortise_sdk::{Error, ErrorKind, Result, client, files, settings};

use crate::notes::Note;

/// The setting for one bank that all projects share.
pub const DIRECTORY: &str = "memory_bank_dir";
pub const BANKS: &str = "project_banks_dir";
pub const PROJECT_DIRECTORY: &str = "project_dir";
pub const EDITOR: &str = "in_vscode";
pub const PROJECT: &str = "project";

pub struct Bank {
    root: String,
    /// The bank's path below `root`. It is empty, or ends in `/`.
    prefix: String,
}

fn setting(key: &str) -> Option<String> {
    serde_json::from_str(&settings::get(key)?).ok()
}

/// The folder for a project's bank: the project's name, and a hash of its path to make it unique.
fn folder_of(project: &str) -> String {
    let name = project.rsplit(['/', '\\']).next().unwrap_or_default().chars().take(40);
    let name: String = name.map(|it| if it.is_alphanumeric() { it } else { '-' }).collect();
    format!("{name}-{:016x}", xxhash_rust::xxh3::xxh3_64(project.as_bytes()))
}

impl Bank {
    pub fn locate() -> Result<Self> {
        let bank = if settings::is_given(DIRECTORY) {
            Self::at(DIRECTORY)
        } else if settings::is_given(EDITOR) {
            Self::at(PROJECT_DIRECTORY)
        } else {
            let folder = match setting(PROJECT) {
                Some(project) => folder_of(&project),
                // A remote caller that names no project has only its own bank.
                None if client::is_shared() => return Self::shared().ok_or_else(no_directory),
                None => "no-project".to_owned(),
            };
            Self::at(BANKS).map(|bank| Self { prefix: format!("{}{folder}/", bank.prefix), ..bank })
        };
        bank.ok_or_else(no_directory)
    }

    /// The bank that is used for every project, if it is named.
    pub fn shared() -> Option<Self> {
        Self::at(DIRECTORY)
    }

    /// On a shared host, each caller has a directory.
    fn at(key: &str) -> Option<Self> {
        let prefix = client::identity().map(|name| format!("callers/{name}/")).unwrap_or_default();
        Some(Self { root: setting(key)?, prefix })
    }

    pub fn directory(&self) -> String {
        format!("{}/{}", self.root, self.prefix).trim_end_matches('/').to_owned()
    }

    fn path(&self, file: &str) -> String {
        [&self.prefix, file].concat()
    }

    fn bytes(&self, file: &str) -> Result<Option<Vec<u8>>> {
        match files::read(&self.root, &self.path(file)) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(read?)),
        }
    }

    /// Reads a note. Returns `None` if it is missing, blank or still the template.
    pub fn read(&self, note: Note) -> Result<Option<String>> {
        let bytes = self.bytes(note.file())?.unwrap_or_default();
        Ok(note.content(&decode(note.file(), &bytes)?))
    }

    pub fn is_empty(&self) -> bool {
        Note::BOTH.into_iter().all(|note| !matches!(self.read(note), Ok(Some(_))))
    }

    fn stat(&self, file: &str) -> Option<files::Entry> {
        files::stat(&self.root, &self.path(file)).ok()
    }

    pub fn size(&self, file: &str) -> u64 {
        self.stat(file).map_or(0, |entry| entry.size)
    }

    pub fn age(&self, note: Note) -> Option<Duration> {
        Some(now().saturating_sub(Duration::from_millis(self.stat(note.file())?.modified)))
    }

    /// A value that changes with every write to the note.
    pub fn stamp(&self, note: Note) -> u64 {
        self.stat(note.file()).map_or(0, |entry| entry.stamp)
    }

    /// Creates each missing file from its template. Errors are ignored, since a read-only bank can
    /// still be read.
    pub fn create_templates(&self) {
        for note in Note::BOTH.into_iter().filter(|it| matches!(self.bytes(it.file()), Ok(None))) {
            _ = files::swap(&self.root, &self.path(note.file()), None, note.template().as_bytes());
        }
    }

    /// Replaces a file with what `change` makes of it. Retries if another process wrote it in
    /// between.
    pub fn update(
        &self,
        file: &str,
        mut change: impl FnMut(Option<&[u8]>) -> Result<String>,
    ) -> Result<String> {
        loop {
            let old = self.bytes(file)?;
            let new = change(old.as_deref())?;
            match files::swap(&self.root, &self.path(file), old.as_deref(), new.as_bytes()) {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                outcome => return Ok(outcome.map(|()| new)?),
            }
        }
    }
}

fn no_directory() -> Error {
    "the memory bank has no directory: set $OPENGROK_MEMORY_BANK_DIR".into()
}

pub fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// Decodes a file that is about to be rewritten. It fails rather than lose a character.
pub fn decode_for_edit(file: &str, bytes: &[u8]) -> Result<String> {
    let text = decode(file, bytes)?;
    match mortise_text::decode_lossless(bytes) {
        Some(_) => Ok(text),
        None => Err(Error::invalid(format!(
            "{file} is not UTF-8; convert it to UTF-8, or overwrite it"
        ))),
    }
}

fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    let text = mortise_text::decode(bytes);
    if text.contains('\0') {
        return Err(Error::invalid(format!(
            "{file} is not text; save it as UTF-8, or overwrite it"
        )));
    }
    Ok(text.into_owned())
}

#[test]
fn a_latin_1_note_can_be_read_but_not_edited() {
    let latin_1 = b"task: caf\xe9";
    assert_eq!(decode("a.md", latin_1).unwrap(), "task: caf\u{fffd}");
    assert!(decode_for_edit("a.md", latin_1).unwrap_err().message.contains("is not UTF-8"));
    assert_eq!(decode_for_edit("a.md", "\u{feff}café".as_bytes()).unwrap(), "café");
}
