//! Where a loaded config is kept.
//!
//! Each running server has its own, in its session's memory, so that one agent never changes
//! another's answers. The workspace's store holds the one that was loaded last, which a new server
//! starts from.

use std::rc::Rc;

use mortise_sdk::{Error, ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::database::{Entry, Loader};
use super::{Config, ConfigFile, Overrides, Setting};
use crate::index;
use crate::ports::{Tables, Workspace};

const TABLE: &str = "config";
const CHOICE: &str = "loaded";
const COPY: &str = "file";
/// Raise it, and migrate, with each change to [`Choice`] or [`ConfigFile`].
const FORMAT: u8 = 2;

/// What the user asked for. A parsed copy of the file is kept beside it.
#[derive(Default, Serialize, Deserialize)]
pub struct Choice {
    format: u8,
    /// The path and the stamp.
    pub file: Option<(String, u64)>,
    pub overrides: Overrides,
}

pub struct Store<'a> {
    workspace: &'a dyn Workspace,
    session: Rc<dyn Tables>,
}

impl<'a> Store<'a> {
    pub fn open(workspace: &'a dyn Workspace) -> Result<Self> {
        Ok(Self { workspace, session: workspace.session_tables()? })
    }

    fn session_key(&self, name: &str) -> Vec<u8> {
        format!("{name}:{}", self.workspace.root()).into_bytes()
    }

    /// What this server has loaded.
    pub fn choice(&self) -> Result<Choice> {
        if let Some(choice) = index::get(&*self.session, TABLE, &self.session_key(CHOICE))? {
            return Ok(choice);
        }
        let (choice, copy) = self.last_stored().map_err(|error| match error.kind {
            ErrorKind::Damaged => Error::invalid(
                "The stored config was damaged, and is gone. Call preprocess_config again.",
            ),
            _ => error,
        })?;
        self.keep_in_session(&choice, copy.as_ref())?;
        Ok(choice)
    }

    /// The file of [`Store::choice`], as it was when it was last read.
    pub fn copy(&self) -> Result<Option<ConfigFile>> {
        Ok(index::get(&*self.session, TABLE, &self.session_key(COPY))?.flatten())
    }

    /// Loads the config in this server, and in those that start later.
    pub fn save(&self, config: &Config) -> Result<()> {
        let choice = Choice::of(config);
        // A damaged store has been emptied, and what it held was about to be replaced.
        self.write(&choice, config).or_else(|error| match error.kind {
            ErrorKind::Damaged => self.write(&choice, config),
            _ => Err(error),
        })?;
        self.keep_in_session(&choice, config.file.as_deref())
    }

    /// Keeps a file that was read again, without undoing what another server has loaded since.
    pub fn update(&self, config: &Config) -> Result<()> {
        let choice = Choice::of(config);
        let path = |choice: &Choice| choice.file.as_ref().map(|(path, _)| path.clone());
        let has_copy = config.file.as_ref().is_some_and(|file| !file.is_outside_workspace());
        if has_copy
            && let Ok((stored, _)) = self.last_stored()
            && (path(&stored), &stored.overrides) == (path(&choice), &choice.overrides)
        {
            self.write(&choice, config)?;
        }
        self.keep_in_session(&choice, config.file.as_deref())
    }

    fn keep_in_session(&self, choice: &Choice, copy: Option<&ConfigFile>) -> Result<()> {
        let changes = [
            index::put(TABLE, &self.session_key(CHOICE), choice),
            index::put(TABLE, &self.session_key(COPY), &copy),
        ];
        self.session.commit(&changes, &[])
    }

    fn write(&self, choice: &Choice, config: &Config) -> Result<()> {
        let Some(tables) = self.tables()? else { return Ok(()) };
        // What lies outside the workspace is not copied into it.
        let copy = config.file.as_ref().filter(|file| !file.is_outside_workspace());
        let changes = [
            index::put(TABLE, CHOICE.as_bytes(), choice),
            index::put(TABLE, COPY.as_bytes(), &copy),
        ];
        tables.commit(&changes, &[])
    }

    /// None on a host that serves several people. The user chose the stored config, so one of a
    /// later format is neither misread nor replaced.
    fn tables(&self) -> Result<Option<Rc<dyn Tables>>> {
        if self.workspace.is_shared() {
            return Ok(None);
        }
        let tables = self.workspace.config_tables()?;
        match tables.get(TABLE, CHOICE.as_bytes())?.and_then(|bytes| bytes.first().copied()) {
            Some(later) if later > FORMAT => Err(Error::invalid(format!(
                "The stored config has format {later}, and this mortise reads format \
                 {FORMAT}: upgrade mortise, or delete .crag-mcp to start afresh."
            ))),
            _ => Ok(Some(tables)),
        }
    }

    fn last_stored(&self) -> Result<(Choice, Option<ConfigFile>)> {
        let Some(tables) = self.tables()? else { return Ok(Default::default()) };
        let choice: Choice = index::get(&*tables, TABLE, CHOICE.as_bytes())?.unwrap_or_default();
        let copy = match choice.format {
            1 => {
                let old: Option<FileOfFormat1> =
                    index::get(&*tables, TABLE, COPY.as_bytes())?.flatten();
                old.map(|old| old.migrate(self.workspace))
            }
            _ => index::get(&*tables, TABLE, COPY.as_bytes())?.flatten(),
        };
        Ok((choice, copy))
    }
}

impl Choice {
    fn of(config: &Config) -> Self {
        let file = config.file.as_ref().map(|file| (file.path.clone(), file.stamp));
        Self { format: FORMAT, file, overrides: config.overrides.clone() }
    }
}

#[derive(Deserialize)]
struct FileOfFormat1 {
    path: String,
    _stamp: u64,
    format: String,
    defines: FxHashMap<String, Setting>,
    commands: FxHashMap<String, CommandOfFormat1>,
    _flag_names: FxHashSet<String>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct CommandOfFormat1 {
    defines: Vec<(String, Setting)>,
    /// The include directories and the forced includes.
    paths: [Vec<String>; 2],
}

impl FileOfFormat1 {
    /// No file has the stamp of the result, so it is used only if the file cannot be read again.
    fn migrate(self, workspace: &dyn Workspace) -> ConfigFile {
        let mut file = ConfigFile::default();
        (file.path, file.format, file.warnings) = (self.path, self.format, self.warnings);
        file.stamp = u64::MAX;
        file.set_defines(self.defines, &[]);
        let entry = |(path, command): (String, CommandOfFormat1)| {
            Entry::with_flags(path, command.defines.into_iter(), command.paths)
        };
        let entries = self.commands.into_iter().map(entry).collect::<Vec<_>>();
        if !entries.is_empty() {
            let loaded =
                Loader::new(workspace.root(), &*workspace.files()).load(&file.path, entries);
            file.database = loaded.ok().map(|loaded| loaded.database);
        }
        file
    }
}
