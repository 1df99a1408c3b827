//! How the files differ from what the index holds.

use std::collections::{BTreeMap, BTreeSet};

use super::links::{self, Followed, Follower, Target};
use super::update::Request;
use super::{
    Known, Meta, OTHER_PATHS, PATHS, build, decode, get, other_builds, packages, retry, unread,
};
use crate::ports::{FileEntry, FileKind, Tables, WalkProblem, Workspace};
use crate::{Result, paths};

/// Files that are worth offering to `preprocess_config`.
pub const CONFIG_PATTERNS: [&str; 8] = [
    "*.config",
    "*defconfig",
    "sdkconfig",
    "prj.conf",
    "compile_commands.json",
    "config.h",
    "autoconf.h",
    "config.mk",
];

/// What the index wants of a file.
#[derive(PartialEq)]
pub enum Role {
    /// A source, a build file, a package's manifest or a config.
    Listed,
    /// Only its words.
    Unknown,
    BehindLink,
    /// Something that the walk could not take in, and that may hold any code.
    Unsearched {
        reason: String,
        may_pass: bool,
    },
    /// The same, but it holds no code of its own.
    Empty,
}

pub struct Changed {
    pub entry: FileEntry,
    /// It is removed in the step that brings the new record.
    pub old: Option<Known>,
    pub role: Role,
    /// What `graph_stats` says of it.
    pub skipped: Option<String>,
}

#[derive(Default)]
pub struct Changes {
    /// The files for a grammar.
    pub sources: BTreeMap<String, Changed>,
    pub others: BTreeMap<String, Changed>,
    pub gone: BTreeMap<String, Known>,
    /// Given if they differ from the stored ones.
    pub links: Option<Vec<Followed>>,
}

impl Changes {
    pub fn find(
        workspace: &dyn Workspace,
        tables: &dyn Tables,
        meta: &Meta,
        request: Request,
        source_patterns: &[String],
    ) -> Result<Self> {
        let old_links = links::stored(tables, meta)?;
        let starts = match request.changed {
            None => vec![String::new()],
            Some(changed) => {
                let failing = if request.retry { retry::starts(tables)? } else { vec![] };
                let links = old_links.iter().map(|link| link.path.clone());
                changed.iter().cloned().chain(failing).chain(links).collect()
            }
        };
        let listed_patterns: Vec<String> = (CONFIG_PATTERNS.into_iter())
            .chain(build::FILE_PATTERNS.iter().copied())
            .chain(packages::FILE_PATTERNS)
            .chain(other_builds::patterns())
            .map(str::to_owned)
            .collect();
        let wanted = listed_patterns.iter().chain(source_patterns).cloned();
        let listing =
            workspace.walk(&starts, &unread::walk_patterns().chain(wanted).collect::<Vec<_>>())?;

        let mut changes = Self { gone: known_files(tables, &starts)?, ..Self::default() };
        for entry in listing.entries {
            let Some(mut file) = changes.compare(entry, request.retry) else { continue };
            let path = file.entry.path.clone();
            if paths::matches_any(&path, source_patterns) {
                changes.sources.insert(path, Changed { role: Role::Listed, ..file });
                continue;
            }
            if paths::matches_any(&path, &listed_patterns) {
                file.role = Role::Listed;
            }
            changes.others.insert(path, file);
        }
        changes.find_mapped_sources(workspace, source_patterns)?;

        let mut follower = Follower::new(workspace);
        for problem in listing.problems {
            changes.add_problem(tables, problem, &mut follower, request.retry)?;
        }
        changes.links = Some(follower.followed).filter(|links| *links != old_links);
        Ok(changes)
    }

    /// None if the index has the file as it is.
    fn compare(&mut self, entry: FileEntry, retry: bool) -> Option<Changed> {
        let old = self.gone.remove(&entry.path);
        let is_current = |old: &Known| old.stamp == entry.stamp && !(old.is_failing && retry);
        (!old.as_ref().is_some_and(is_current)).then_some(Changed {
            entry,
            old,
            role: Role::Unknown,
            skipped: None,
        })
    }

    /// The host applies the project's `[sources] endings`. A walk for the grammars' patterns then
    /// gives a mapped file too, and its stamp changes when the mapping does.
    fn find_mapped_sources(
        &mut self,
        workspace: &dyn Workspace,
        patterns: &[String],
    ) -> Result<()> {
        // To a walk, no patterns mean every file.
        if self.others.is_empty() || patterns.is_empty() {
            return Ok(());
        }
        let candidates: Vec<String> = self.others.keys().cloned().collect();
        for FileEntry { path, .. } in workspace.walk(&candidates, patterns)?.entries {
            if let Some(file) = self.others.remove(&path) {
                self.sources.insert(path, Changed { role: Role::Listed, ..file });
            }
        }
        Ok(())
    }

    fn add_problem(
        &mut self,
        tables: &dyn Tables,
        problem: WalkProblem,
        follower: &mut Follower,
        retry: bool,
    ) -> Result<()> {
        let WalkProblem { path, reason: message } = &problem;
        // A walk also reports what bars its way to a start, and that lies above the start.
        if !self.gone.contains_key(path) {
            self.gone.extend(known(tables, path)?.map(|known| (path.clone(), known)));
        }
        let role = if message.ends_with("symlink loop") {
            Role::Empty
        } else if links::is_link(&problem) {
            match follower.follow(path) {
                Target::Data => return Ok(()),
                Target::Unsearched { reason, may_pass } => Role::Unsearched { reason, may_pass },
                Target::Files(entries) => {
                    let is_one_file = entries.iter().any(|entry| entry.path == *path);
                    for entry in entries {
                        let skipped = is_one_file.then(|| message.clone());
                        // The stamp must differ from that of the same file reached directly.
                        let entry = FileEntry { stamp: !entry.stamp, ..entry };
                        self.add_other(entry, Role::BehindLink, skipped, retry);
                    }
                    if is_one_file {
                        return Ok(());
                    }
                    Role::Empty
                }
            }
        } else if message.contains("cannot be read") {
            let cause = message.split(':').next().unwrap_or(message).trim_start_matches("it ");
            Role::Unsearched { reason: cause.to_owned(), may_pass: true }
        } else if unread::is_data(path) {
            Role::Empty
        } else {
            Role::Unsearched { reason: message.clone(), may_pass: false }
        };
        let verdict = match &role {
            Role::Unsearched { reason, .. } => reason.as_str(),
            _ => "",
        };
        let stamp = xxhash_rust::xxh3::xxh3_64([message, verdict].concat().as_bytes());
        let entry = FileEntry { path: path.clone(), kind: FileKind::Other, size: 0, stamp };
        self.add_other(entry, role, Some(message.clone()), retry);
        Ok(())
    }

    fn add_other(&mut self, entry: FileEntry, role: Role, skipped: Option<String>, retry: bool) {
        if let Some(file) = self.compare(entry, retry) {
            self.others.insert(file.entry.path.clone(), Changed { role, skipped, ..file });
        }
    }

    /// Has these build files recorded again, though they did not change.
    pub fn add_build_files(&mut self, tables: &dyn Tables, files: &[String]) -> Result<()> {
        for path in files {
            if !self.others.contains_key(path)
                && !self.gone.contains_key(path)
                && let Some(old) = get::<Known>(tables, PATHS, path.as_bytes())?
            {
                let (path, stamp) = (path.clone(), old.stamp);
                let entry = FileEntry { path, kind: FileKind::File, size: 0, stamp };
                let file = Changed { entry, old: Some(old), role: Role::Listed, skipped: None };
                self.others.insert(file.entry.path.clone(), file);
            }
        }
        Ok(())
    }

    pub fn affect_plan(&self, tables: &dyn Tables) -> Result<bool> {
        let is_input = |path: &String| build::is_input(path) || other_builds::is_input(path);
        let loses_source = |known: &Known| known.outlined.is_some();
        let sources_changed = !self.sources.is_empty() || self.gone.values().any(loses_source);
        Ok(self.gone.keys().chain(self.others.keys()).any(is_input)
            || self.sources.keys().any(|path| other_builds::is_input(path))
            || (sources_changed && build::reads_sources(tables)?))
    }

    /// Every path that `paths` will hold once these changes are in.
    pub fn paths(&self, tables: &dyn Tables) -> Result<Vec<String>> {
        let mut all = BTreeSet::new();
        tables.each_with_prefix(PATHS, b"", |entry| {
            all.insert(String::from_utf8_lossy(&entry.key).into_owned());
            Ok(())
        })?;
        all.retain(|path| !self.gone.contains_key(path) && !self.others.contains_key(path));
        let changed = self.sources.iter().chain(&self.others);
        let listed = changed.filter(|(_, file)| file.role == Role::Listed);
        Ok(all.into_iter().chain(listed.map(|(path, _)| path.clone())).collect())
    }
}

fn known(tables: &dyn Tables, path: &str) -> Result<Option<Known>> {
    match get(tables, PATHS, path.as_bytes())? {
        None => get(tables, OTHER_PATHS, path.as_bytes()),
        listed => Ok(listed),
    }
}

fn known_files(tables: &dyn Tables, starts: &[String]) -> Result<BTreeMap<String, Known>> {
    let mut files = Vec::new();
    for start in starts {
        files.extend(known(tables, start)?.map(|entry| (start.clone(), entry)));
        let prefix = if start.is_empty() { String::new() } else { format!("{start}/") };
        for table in [PATHS, OTHER_PATHS] {
            tables.each_with_prefix(table, prefix.as_bytes(), |entry| {
                let path = String::from_utf8_lossy(&entry.key).into_owned();
                files.push((path, decode(&entry.value)?));
                Ok(())
            })?;
        }
    }
    Ok(files.into_iter().collect())
}
