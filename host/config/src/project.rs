//! A project's own `mortise.toml`, and whether the user trusts it.
//!
//! Trust is a fingerprint of all that the project could make mortise run. It is kept in the user's
//! data directory, so no repository can bring its own.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};

use super::file;
use super::file::File;
use super::{Home, format, home, lock, private};
use crate::packages;
use crate::packages::digest;

/// A record is this heading with the format, and then a fingerprint on each line.
const RECORD_HEADING: &str = "format = ";
const RECORD_FORMAT: u32 = 1;

#[derive(Clone)]
pub struct Project {
    pub directory: PathBuf,
    pub is_trusted: bool,
    /// The keys that are ignored until the project is trusted.
    ignored: Vec<String>,
    /// The plugins that its file has a section for.
    pub sections: Vec<String>,
    /// The scripts and components that trust covers, each with its digest.
    pub code: Vec<(PathBuf, String)>,
    /// The bytes that were fingerprinted. The same bytes must be displayed and used, in case the
    /// file changes.
    pub settings_bytes: Vec<u8>,
    pub lock_bytes: Vec<u8>,
    record: PathBuf,
}

impl Project {
    /// The nearest `mortise.toml` at or above the current directory, within its repository.
    pub fn find(user_file: &Path, home: &Home) -> Option<PathBuf> {
        let own = [user_file, &home.config.join(file::NAME)].map(home::real);
        for directory in std::env::current_dir().ok()?.ancestors() {
            let path = directory.join(file::NAME);
            if path.is_file() {
                return (!own.contains(&home::real(&path))).then(|| directory.to_owned());
            }
            if directory.join(".git").exists() {
                break;
            }
        }
        None
    }

    pub fn load(directory: PathBuf, home: &Home) -> Result<(Self, File)> {
        let path = directory.join(file::NAME);
        let bytes = file::read(&path)?;
        let written =
            File::parse(&bytes, &directory).with_context(|| path.display().to_string())?;
        let table: toml::Table = file::parse(&bytes)?;
        if let Some(key) = ["http", "audit"].iter().find(|key| table.contains_key(**key)) {
            bail!(
                "{}: [{key}] belongs in your own mortise.toml; or name this one with --config",
                path.display()
            );
        }
        let name = digest(directory.as_os_str().as_encoded_bytes());
        let mut project = Self {
            record: home.data.join("trusted").join(name),
            lock_bytes: file::read(&directory.join(lock::FILE_NAME))?,
            ignored: keys_needing_trust(&table),
            sections: written.plugins.keys().cloned().collect(),
            settings_bytes: bytes,
            code: Vec::new(),
            is_trusted: false,
            directory,
        };
        // Check for a trust record first, since reading the files that an unknown project refers to
        // could be arbitrarily slow.
        if let Ok(record) = fs::read_to_string(&project.record) {
            let found = record.lines().next().and_then(|it| it.strip_prefix(RECORD_HEADING));
            format::check(found.and_then(|it| it.parse().ok()).unwrap_or(1), RECORD_FORMAT)
                .with_context(|| project.record.display().to_string())?;
            project.add_code(&written);
            let fingerprint = project.fingerprint(&project.lock_bytes);
            project.is_trusted = record.lines().any(|line| line == fingerprint);
        }
        Ok((project, written))
    }

    /// Loads the project with everything that trust would cover, for the user to review.
    pub fn to_review(directory: PathBuf, home: &Home) -> Result<Self> {
        let (mut project, written) = Self::load(directory, home)?;

        project.add_code(&written);
        Ok(project)
    }

    /// Returns a warning if some of the project's configuration is ignored for lack of trust.
    pub fn warning(&self) -> Option<String> {
        if self.is_trusted {
            return None;
        }
        let mut ignored = self.ignored.clone();
        ignored.extend((!self.lock_bytes.is_empty()).then(|| lock::FILE_NAME.to_owned()));
        ignored.extend((!self.script_files().is_empty()).then(|| "its scripts".to_owned()));
        let state = if self.record.exists() {
            "has changed since you trusted it"
        } else {
            "is not trusted"
        };
        let (directory, list) = (self.directory.display(), ignored.join(", "));
        (!ignored.is_empty()).then(|| {
            format!("{directory} {state}, so these are ignored until you run `mortise trust` there: {list}")
        })
    }

    pub fn scripts(&self) -> PathBuf {
        self.directory.join("scripts")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.directory.join(lock::FILE_NAME)
    }

    /// Records trust in the project as it was loaded, accepting any of `locks` as its lock file.
    pub fn trust(&self, locks: &[&[u8]]) -> Result<()> {
        let lines: String = locks.iter().map(|lock| self.fingerprint(lock) + "\n").collect();
        private::create_directory(self.record.parent().unwrap_or(&self.record))?;
        home::replace(&self.record, format!("{RECORD_HEADING}{RECORD_FORMAT}\n{lines}").as_bytes())
    }

    pub fn revoke(&self) -> Result<()> {
        match fs::remove_file(&self.record) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.record.display())),
        }
    }

    fn script_files(&self) -> Vec<PathBuf> {
        files_in(Some(&self.scripts()), &["js", "ts"])
    }

    fn add_code(&mut self, written: &File) {
        let mut paths = self.script_files();
        paths.extend(files_in(written.grammars.directory.as_ref(), &[]));
        paths.extend(written.plugins.values().filter_map(|section| section.path.clone()));
        let digests = paths.into_iter().map(|path| {
            let content = packages::read(&path).map(|bytes| digest(&bytes));
            (path, content.unwrap_or_default())
        });
        self.code = digests.collect();
    }

    fn fingerprint(&self, lock: &[u8]) -> String {
        let files = self.code.iter().map(|(path, content)| {
            format!("{} {content}\n", digest(path.as_os_str().as_encoded_bytes()))
        });
        digest([files.collect(), digest(&self.settings_bytes), digest(lock)].concat().as_bytes())
    }
}

/// Lists the files in `directory`, filtered by `extensions` unless that is empty.
fn files_in(directory: Option<&PathBuf>, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = directory.and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| {
        let has = |wanted| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        extensions.is_empty() || extensions.iter().any(has)
    });
    paths.sort();
    paths
}

/// Returns the keys that need trust: all except `format`, `sources`, and a plugin's `grants`,
/// `limits` and `enabled = false`.
fn keys_needing_trust(file: &toml::Table) -> Vec<String> {
    let mut keys: Vec<_> = file
        .keys()
        .filter(|key| !matches!(key.as_str(), "format" | "plugins" | "sources"))
        .cloned()
        .collect();
    for (name, section) in file.get("plugins").and_then(|it| it.as_table()).into_iter().flatten() {
        for (key, value) in section.as_table().into_iter().flatten() {
            if !matches!(
                (&**key, value.as_bool()),
                ("grants" | "limits", _) | ("enabled", Some(false))
            ) {
                keys.push(format!("plugins.{name}.{key}"));
            }
        }
    }
    keys
}
