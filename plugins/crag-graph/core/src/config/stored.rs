//! Where a loaded config is kept.
//!
//! Each running server keeps its own in memory, so that one agent never changes another's answers.
//! The workspace's store holds the last one loaded, which a new server starts from. `backup`
//! covers the loss of that store.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::database::{CompileEntry, Loader};
use super::{Config, ConfigFile, ConfigSource, Overrides, Setting, backup, secrets};
use crate::paths::is_absolute;
use crate::ports::{Tables, Workspace};
use crate::{Error, ErrorKind, Result, index};

const TABLE: &str = "config";
const CHOICE: &str = "loaded";
const COPY: &str = "file";
/// The table in the user's store that lists the configs they have loaded from outside a workspace.
/// The key is the path. The value holds a parsed copy only if it was migrated from format 1.
const OUTSIDE: &str = "outside";
/// The version of the stored format. Raise it and add a migration when [`StoredChoice`] or
/// [`ConfigFile`] changes.
const FORMAT: u8 = 2;

/// The config that the user loaded. A parsed copy of its file is stored under another key.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredChoice {
    format: u8,
    pub source: Option<ConfigSource>,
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

    /// Returns the config that this server has loaded.
    pub fn choice(&self) -> Result<StoredChoice> {
        if let Some(choice) = index::get(&*self.session, TABLE, &self.session_key(CHOICE))? {
            return Ok(choice);
        }
        let (choice, copy) = match self.last_stored() {
            Ok((choice, copy)) if choice.format > 0 => (choice, copy),
            Ok(_) => (self.restore()?.unwrap_or_default(), None),
            Err(error) if error.kind == ErrorKind::Damaged => {
                let gone =
                    "The stored config was damaged, and is gone. Call preprocess_config again.";
                (self.restore()?.ok_or_else(|| Error::invalid(gone))?, None)
            }
            Err(error) => return Err(error),
        };
        self.keep_in_session(&choice, copy.as_ref())?;
        Ok(choice)
    }

    /// The file of [`Store::choice`], as it was when it was last read.
    pub fn copy(&self) -> Result<Option<ConfigFile>> {
        Ok(index::get(&*self.session, TABLE, &self.session_key(COPY))?.flatten())
    }

    /// Makes this the config of this server, and of servers that start later.
    pub fn save(&self, config: &Config) -> Result<()> {
        let choice = StoredChoice::of(config);
        // The host has emptied the damaged store, and its content was being replaced anyway.
        self.write(&choice, config.file.as_deref()).or_else(|error| match error.kind {
            ErrorKind::Damaged => self.write(&choice, config.file.as_deref()),
            _ => Err(error),
        })?;
        self.keep_in_session(&choice, config.file.as_deref())
    }

    /// Stores a file that was parsed again, without undoing what another server has loaded since.
    pub fn update(&self, config: &Config) -> Result<()> {
        let choice = StoredChoice::of(config);
        let has_copy = config.file.as_ref().is_some_and(|file| !file.is_outside_workspace());
        if has_copy
            && let Ok((stored, _)) = self.last_stored()
            && (&stored.source, &stored.overrides) == (&choice.source, &choice.overrides)
        {
            self.write(&choice, config.file.as_deref())?;
        }
        self.keep_in_session(&choice, config.file.as_deref())
    }

    fn keep_in_session(&self, choice: &StoredChoice, copy: Option<&ConfigFile>) -> Result<()> {
        let changes = [
            index::put(TABLE, &self.session_key(CHOICE), choice),
            index::put(TABLE, &self.session_key(COPY), &copy),
        ];
        self.session.commit(changes.into(), vec![])
    }

    fn write(&self, choice: &StoredChoice, file: Option<&ConfigFile>) -> Result<()> {
        let Some(tables) = self.tables()? else { return Ok(()) };
        // A file from outside the workspace is never copied into it.
        let copy = file.filter(|file| !file.is_outside_workspace());
        for path in choice.paths().iter().filter(|path| is_absolute(path)) {
            // Only a copy from format 1 has no inputs.
            self.keep_outside(path, file.filter(|file| file.inputs.is_empty()))?;
        }
        let changes = [
            index::put(TABLE, CHOICE.as_bytes(), choice),
            index::put(TABLE, COPY.as_bytes(), &copy),
        ];
        tables.commit(changes.into(), vec![])?;
        backup::write(self.workspace, FORMAT, choice.source.as_ref(), &choice.overrides)
    }

    fn keep_outside(&self, path: &str, copy: Option<&ConfigFile>) -> Result<()> {
        self.workspace
            .user_tables()?
            .commit(vec![index::put(OUTSIDE, path.as_bytes(), &copy)], vec![])
    }

    /// Looks up a config from outside the workspace. Returns `None` if the user has never loaded
    /// it.
    fn outside(&self, path: &str) -> Result<Option<Option<ConfigFile>>> {
        index::get(&*self.workspace.user_tables()?, OUTSIDE, path.as_bytes())
    }

    fn restore(&self) -> Result<Option<StoredChoice>> {
        let backup = if self.workspace.is_shared() { None } else { backup::read(self.workspace)? };
        let Some((format, source, overrides)) = backup else { return Ok(None) };
        check_format(format)?;
        // A repository must not be able to select one of the user's other files.
        let is_outside =
            |it: &&String| is_absolute(it) || it.split(['/', '\\']).any(|part| part == "..");
        for path in source.iter().flat_map(|it| &it.paths).filter(is_outside) {
            if self.outside(path)?.is_some() {
                continue;
            }
            return Err(Error::invalid(format!(
                "{} names a config outside the workspace, which you have not loaded before. Load \
                 one with preprocess_config, or call it with no arguments to clear it.",
                backup::PATH
            )));
        }
        Ok(Some(StoredChoice { format, source, overrides }))
    }

    /// Opens the workspace's config store, or returns `None` on a multi-user server. It fails if
    /// the store has a newer format, so that the user's choice is neither misread nor overwritten.
    fn tables(&self) -> Result<Option<Rc<dyn Tables>>> {
        if self.workspace.is_shared() {
            return Ok(None);
        }
        let tables = self.workspace.config_tables()?;
        let stored = tables.get(TABLE, CHOICE.as_bytes())?;
        check_format(stored.and_then(|bytes| bytes.first().copied()).unwrap_or(FORMAT))?;
        Ok(Some(tables))
    }

    /// Reads the config that was stored last. Its `format` is 0 if there is none.
    fn last_stored(&self) -> Result<(StoredChoice, Option<ConfigFile>)> {
        let Some(tables) = self.tables()? else { return Ok(Default::default()) };
        let Some(bytes) = tables.get(TABLE, CHOICE.as_bytes())? else {
            return Ok(Default::default());
        };
        if bytes.first() == Some(&1) {
            let (_, file, overrides): (u8, Option<(String, u64)>, Overrides) =
                index::decode(&bytes)?;
            let old: Option<FileOfFormat1> =
                index::get(&*tables, TABLE, COPY.as_bytes())?.flatten();
            let old = old.filter(|old| secrets::refuse_environment(&old.path).is_ok());
            let copy = old.map(|old| old.migrate(self.workspace));
            let choice = StoredChoice {
                format: FORMAT,
                source: file.map(|(path, _)| source_of(path)),
                overrides,
            };
            self.write(&choice, copy.as_ref())?;
            return Ok((choice, copy));
        }
        let choice: StoredChoice = index::decode(&bytes)?;
        let copy = match choice.paths() {
            [path] if is_absolute(path) => self.outside(path).unwrap_or_default(),
            _ => index::get(&*tables, TABLE, COPY.as_bytes())?,
        };
        Ok((choice, copy.flatten()))
    }
}

fn check_format(format: u8) -> Result<()> {
    match format > FORMAT {
        true => Err(Error::invalid(format!(
            "The stored config has format {format}, and this mortise reads format {FORMAT}: \
             upgrade mortise, or delete .crag-mcp to start afresh."
        ))),
        false => Ok(()),
    }
}

impl StoredChoice {
    fn paths(&self) -> &[String] {
        self.source.as_ref().map_or(&[], |it| &it.paths)
    }

    fn of(config: &Config) -> Self {
        let source = config.file.as_ref().map(|file| file.source.clone());
        Self { format: FORMAT, source, overrides: config.overrides.clone() }
    }
}

fn source_of(path: String) -> ConfigSource {
    ConfigSource { paths: vec![path], ..ConfigSource::default() }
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
    /// Converts to the current format. It has no inputs that could be current, so the result is used only
    /// if the file cannot be read again.
    fn migrate(self, workspace: &dyn Workspace) -> ConfigFile {
        let mut file = ConfigFile::default();
        (file.path, file.format, file.warnings) = (self.path, self.format, self.warnings);
        file.source = source_of(file.path.clone());
        file.has_fragment =
            file.format == "kconfig" && super::part::is_named_like_fragment(&file.path);
        file.has_whole = !file.has_fragment;
        file.set_defines(self.defines.into_iter().collect());
        let entry = |(path, command): (String, CommandOfFormat1)| {
            CompileEntry::with_flags(path, command.defines.into_iter(), command.paths)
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
