//! Compares the files on disk with the index.

use std::collections::{BTreeMap, BTreeSet};

use super::links::{self, Followed, Follower, Target};
use super::update::UpdateRequest;
use super::writer::Writer;
use super::{
    FileRecord, OTHER_PATHS, PATHS, build, decode, get, other_builds, packages, retry, unread,
};
use crate::ports::{FileEntry, FileKind, Tables, WalkProblem, Workspace};
use crate::{Result, paths};

/// Files that are worth offering to `preprocess_config`.
pub const CONFIG_PATTERNS: [&str; 9] = [
    "*.config",
    "*defconfig",
    "sdkconfig",
    "sdkconfig.defaults",
    "prj.conf",
    "compile_commands.json",
    "config.h",
    "autoconf.h",
    "config.mk",
];

/// How the index treats a file.
#[derive(PartialEq)]
pub enum FileRole {
    /// A source, a build file, a package's manifest or a config.
    Listed,
    /// Any other file. Only the words in it are indexed.
    Unknown,
    BehindLink,
    /// A path that the walk could not read, and that may hold any code.
    Unsearched {
        reason: String,
        is_transient: bool,
    },
    /// A path that the walk could not read, and that holds no code of its own.
    Empty,
}

pub struct Changed {
    pub entry: FileEntry,
    /// The previous record, which is removed in the same commit that adds the new one.
    pub old: Option<FileRecord>,
    pub role: FileRole,
    /// The reason that `graph_stats` gives for skipping it.
    pub skipped: Option<String>,
}

#[derive(Default)]
pub struct Changes {
    /// The changed files that a grammar will parse.
    pub sources: BTreeMap<String, Changed>,
    pub others: BTreeMap<String, Changed>,
    pub gone: BTreeMap<String, FileRecord>,
    /// The followed symlinks, if they differ from the stored ones.
    pub links: Option<Vec<Followed>>,
    /// What [`super::Meta::listing`] is once these changes are applied.
    pub listing: Option<u64>,
}

impl Changes {
    /// `checkout` is the root of the tree that the index was made for, if that is not this one.
    pub fn find(
        workspace: &dyn Workspace,
        tables: &dyn Tables,
        writer: &mut Writer,
        request: UpdateRequest,
        source_patterns: &[String],
        checkout: Option<&str>,
    ) -> Result<Self> {
        let (old_links, old_listing) = (links::stored(tables, &writer.meta)?, writer.meta.listing);
        let listed_patterns: Vec<String> = (CONFIG_PATTERNS.into_iter())
            .chain(build::FILE_PATTERNS.iter().copied())
            .chain(packages::FILE_PATTERNS)
            .chain(other_builds::patterns())
            .map(str::to_owned)
            .collect();
        let wanted = listed_patterns.iter().chain(source_patterns).cloned();
        let patterns: Vec<String> = unread::walk_patterns().chain(wanted).collect();
        let mut starts: Vec<String> = old_links.iter().map(|link| link.path.clone()).collect();
        let (digest, listing) = match request.changed {
            Some(changed) => {
                starts.extend_from_slice(changed);
                starts.extend(if request.retry { retry::starts(tables)? } else { vec![] });
                (None, workspace.walk(&starts, &patterns)?)
            }
            None => {
                let known = old_listing.filter(|_| !request.retry);
                let (digest, mut listing) = workspace.walk_if_changed(&patterns, known)?;
                if known == Some(digest) {
                    // What lies behind a symlink, and whether it may be read, is not in the digest.
                    listing.problems.retain(links::is_link);
                    starts.extend(listing.problems.iter().map(|link| link.path.clone()));
                } else {
                    starts = vec![String::new()];
                }
                (Some(digest), listing)
            }
        };

        let mut changes = Self { gone: known_files(tables, &starts)?, ..Self::default() };
        let entries = listing.entries.into_iter();
        let mut files: Vec<_> =
            entries.filter_map(|it| changes.compare(it, request.retry)).collect();
        if let Some(checkout) = checkout {
            files = Self::keep_equal_files(workspace, writer, checkout, files)?;
        }
        for mut file in files {
            let path = file.entry.path.clone();
            if paths::matches_any(&path, source_patterns) {
                changes.sources.insert(path, Changed { role: FileRole::Listed, ..file });
                continue;
            }
            if paths::matches_any(&path, &listed_patterns) {
                file.role = FileRole::Listed;
            }
            changes.others.insert(path, file);
        }
        changes.find_mapped_sources(workspace, source_patterns)?;

        let mut follower = Follower::new(workspace);
        for problem in listing.problems {
            changes.add_problem(tables, problem, &mut follower, request.retry)?;
        }
        changes.links = Some(follower.followed).filter(|links| *links != old_links);
        let is_empty =
            changes.sources.is_empty() && changes.others.is_empty() && changes.gone.is_empty();
        changes.listing = digest.or(old_listing.filter(|_| is_empty));
        Ok(changes)
    }

    /// Keeps the record of each file that is as it was when `checkout` indexed it. Returns the rest.
    fn keep_equal_files(
        workspace: &dyn Workspace,
        writer: &mut Writer,
        checkout: &str,
        files: Vec<Changed>,
    ) -> Result<Vec<Changed>> {
        let paths: Vec<String> = files.iter().map(|file| file.entry.path.clone()).collect();
        // The other checkout may be gone by now.
        let mut stamps = workspace.equal_stamps(checkout, &paths).unwrap_or_default().into_iter();
        let mut rest = Vec::new();
        for file in files {
            match (stamps.next(), file.old) {
                (Some(stamp), Some(old)) if stamp == old.stamp && !old.is_failing => {
                    let FileEntry { path, stamp, .. } = file.entry;
                    writer.restamp(&path, &FileRecord { stamp, ..old })?;
                }
                (_, old) => rest.push(Changed { old, ..file }),
            }
        }
        Ok(rest)
    }

    /// Compares a file with its record. Returns `None` if it is unchanged.
    fn compare(&mut self, entry: FileEntry, retry: bool) -> Option<Changed> {
        let old = self.gone.remove(&entry.path);
        let is_current = |old: &FileRecord| old.stamp == entry.stamp && !(old.is_failing && retry);
        (!old.as_ref().is_some_and(is_current)).then_some(Changed {
            entry,
            old,
            role: FileRole::Unknown,
            skipped: None,
        })
    }

    /// Finds the files that the project's `[sources] endings` map to a language. The host includes
    /// them in a walk for the grammars' patterns, and changes their stamps when the mapping
    /// changes.
    fn find_mapped_sources(
        &mut self,
        workspace: &dyn Workspace,
        patterns: &[String],
    ) -> Result<()> {
        // A walk with no patterns would match every file.
        if self.others.is_empty() || patterns.is_empty() {
            return Ok(());
        }
        let candidates: Vec<String> = self.others.keys().cloned().collect();
        for FileEntry { path, .. } in workspace.walk(&candidates, patterns)?.entries {
            if let Some(file) = self.others.remove(&path) {
                self.sources.insert(path, Changed { role: FileRole::Listed, ..file });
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
        // A walk also reports an obstacle above its starting point, whose record is not loaded yet.
        if !self.gone.contains_key(path) {
            self.gone.extend(known(tables, path)?.map(|known| (path.clone(), known)));
        }
        let role = if message.ends_with("symlink loop") {
            FileRole::Empty
        } else if links::is_link(&problem) {
            match follower.follow(path) {
                Target::Data => return Ok(()),
                Target::Unsearched { reason, is_transient } => {
                    FileRole::Unsearched { reason, is_transient }
                }
                Target::Files(entries) => {
                    let is_one_file = entries.iter().any(|entry| entry.path == *path);
                    for entry in entries {
                        let skipped = is_one_file.then(|| message.clone());
                        // The stamp must differ from that of the same file reached directly.
                        let entry = FileEntry { stamp: !entry.stamp, ..entry };
                        self.add_other(entry, FileRole::BehindLink, skipped, retry);
                    }
                    if is_one_file {
                        return Ok(());
                    }
                    FileRole::Empty
                }
            }
        } else if message.contains("cannot be read") {
            let cause = message.split(':').next().unwrap_or(message).trim_start_matches("it ");
            FileRole::Unsearched { reason: cause.to_owned(), is_transient: true }
        } else if unread::is_data(path) {
            FileRole::Empty
        } else {
            FileRole::Unsearched { reason: message.clone(), is_transient: false }
        };
        let verdict = match &role {
            FileRole::Unsearched { reason, .. } => reason.as_str(),
            _ => "",
        };
        let stamp = xxhash_rust::xxh3::xxh3_64([message, verdict].concat().as_bytes());
        let entry = FileEntry { path: path.clone(), kind: FileKind::Other, size: 0, stamp };
        self.add_other(entry, role, Some(message.clone()), retry);
        Ok(())
    }

    fn add_other(
        &mut self,
        entry: FileEntry,
        role: FileRole,
        skipped: Option<String>,
        retry: bool,
    ) {
        if let Some(file) = self.compare(entry, retry) {
            self.others.insert(file.entry.path.clone(), Changed { role, skipped, ..file });
        }
    }

    /// Forces these build files to be recorded again, although they did not change.
    pub fn add_build_files(&mut self, tables: &dyn Tables, files: &[String]) -> Result<()> {
        for path in files {
            if !self.others.contains_key(path)
                && !self.gone.contains_key(path)
                && let Some(old) = get::<FileRecord>(tables, PATHS, path.as_bytes())?
            {
                let (path, stamp) = (path.clone(), old.stamp);
                let entry = FileEntry { path, kind: FileKind::File, size: 0, stamp };
                let file = Changed { entry, old: Some(old), role: FileRole::Listed, skipped: None };
                self.others.insert(file.entry.path.clone(), file);
            }
        }
        Ok(())
    }

    pub fn affect_plan(&self, tables: &dyn Tables) -> Result<bool> {
        let is_input = |path: &String| build::is_input(path) || other_builds::is_input(path);
        let loses_source = |known: &FileRecord| known.outlined.is_some();
        let sources_changed = !self.sources.is_empty() || self.gone.values().any(loses_source);
        // An object is made from assembly or Rust if there is such a file.
        let new_sources =
            self.sources.iter().filter(|(_, file)| file.old.is_none()).map(|(path, _)| path);
        let mut new_or_gone = new_sources.chain(self.gone.keys()).peekable();
        let summary = build::summary(tables)?;
        // A plan that is made for one config is kept until the stored one is made again.
        let has_own_plans = summary.depends_on_strings || summary.sdk.is_some();
        Ok(self.gone.keys().chain(self.others.keys()).any(is_input)
            || (has_own_plans && new_or_gone.peek().is_some())
            || new_or_gone.any(|path| {
                path.ends_with(".S") || (path.ends_with(".rs") && !summary.tops.is_empty())
            })
            || self.sources.keys().any(|path| other_builds::is_input(path))
            || (sources_changed && summary.reads_sources))
    }

    /// Every key that the `paths` table will have once these changes are applied.
    pub fn paths(&self, tables: &dyn Tables) -> Result<Vec<String>> {
        let mut all = BTreeSet::new();
        tables.each_with_prefix(PATHS, b"", |entry| {
            all.insert(String::from_utf8_lossy(&entry.key).into_owned());
            Ok(())
        })?;
        all.retain(|path| !self.gone.contains_key(path) && !self.others.contains_key(path));
        let changed = self.sources.iter().chain(&self.others);
        let listed = changed.filter(|(_, file)| file.role == FileRole::Listed);
        Ok(all.into_iter().chain(listed.map(|(path, _)| path.clone())).collect())
    }
}

fn known(tables: &dyn Tables, path: &str) -> Result<Option<FileRecord>> {
    match get(tables, PATHS, path.as_bytes())? {
        None => get(tables, OTHER_PATHS, path.as_bytes()),
        listed => Ok(listed),
    }
}

fn known_files(tables: &dyn Tables, starts: &[String]) -> Result<BTreeMap<String, FileRecord>> {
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
