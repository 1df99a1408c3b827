//! Walks a root from handle to handle, so that no symlink is followed, even one swapped in midway.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirEntryExt, DirExt};
use cap_std::fs::{Dir, FileType, Metadata};
use tokio_util::sync::CancellationToken;

use super::ignore_rules::IgnoreRules;
use super::links::Links;
use super::root;
use super::root::{MAX_ENTRIES, Root};
use super::walk_context::WalkContext;
use super::{Endings, git, stable_stamp};
use mortise_bindings::files::{Entry, Listing, Problem};
use mortise_bindings::{Error, Result};
use mortise_config::Patterns;
use mortise_manifest::Reads;

const DEPTH: usize = 128;

pub trait Visitor {
    /// Called before the directory is read.
    fn directory(&mut self, _dir: &Dir, _path: &str, _rules: &IgnoreRules) -> Result<()> {
        Ok(())
    }

    fn wants(&self, _file_name: &str) -> bool {
        false
    }

    fn file(&mut self, _path: String, _metadata: &Metadata) -> Result<()> {
        Ok(())
    }

    fn problem(&mut self, _path: String, _reason: String) {}
}

pub fn files(
    root: &Root,
    starts: &[String],
    patterns: &Patterns,
    grammars: &[&Reads],
    cancelled: &CancellationToken,
) -> Result<Listing> {
    let context = WalkContext::of(root)?;
    let endings = Endings::resolve(&context.sources, grammars)?;
    let listing = Listing { entries: vec![], problems: vec![] };
    let mut collector = Collector { root, patterns, endings, listing };
    visit(root, &IgnoreRules::inherited_by_root(&context), starts, &mut collector, cancelled)?;
    for (path, repository) in context.repositories() {
        if let Some(failure) = repository.failure() {
            let path = root::join(context.below_root(&path).unwrap_or(""), git::DIRECTORY);
            collector.problem(path, format!("git's index cannot be read: {failure}"));
        }
    }
    let mut listing = collector.listing;
    listing.entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    listing.problems.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(listing)
}

pub fn visit(
    root: &Root,
    inherited_by_root: &IgnoreRules,
    starts: &[String],
    visitor: &mut dyn Visitor,
    cancelled: &CancellationToken,
) -> Result<()> {
    let mut selection = Selection::default();
    for start in starts {
        if !root::stays_inside(start) {
            return Err(root::outside(Path::new(start)));
        }
        let parts = start.split('/').filter(|part| !matches!(*part, "" | ".")).take(DEPTH + 1);
        parts
            .fold(&mut selection, |node, part| node.children.entry(part).or_default())
            .is_complete = true;
    }
    let top = root.directory()?;
    let private = root.privacy.below(Path::new(&root.path));
    let mut walk =
        Walk { root, links: Links::new(root, top, inherited_by_root), private, visitor, cancelled };
    walk.directory(top, "", inherited_by_root, &selection)
}

/// The starting paths as a tree, so that one pass covers them all and visits nothing twice.
#[derive(Default)]
struct Selection<'a> {
    is_complete: bool,
    children: BTreeMap<&'a str, Selection<'a>>,
}

struct Walk<'a> {
    root: &'a Root,
    links: Links<'a>,
    private: Vec<PathBuf>,
    visitor: &'a mut dyn Visitor,
    cancelled: &'a CancellationToken,
}

/// A directory that is being read.
struct OpenDirectory<'a> {
    dir: &'a Dir,
    path: &'a str,
    rules: IgnoreRules,
}

impl Walk<'_> {
    fn directory(
        &mut self,
        dir: &Dir,
        path: &str,
        outer: &IgnoreRules,
        selection: &Selection,
    ) -> Result<()> {
        if self.cancelled.is_cancelled() {
            return Err(Error::failed("the walk was cancelled"));
        }
        let current = OpenDirectory { dir, path, rules: outer.enter(dir, path) };
        self.visitor.directory(dir, path, &current.rules)?;
        if !selection.is_complete {
            for (name, inner) in &selection.children {
                if let Ok(metadata) = dir.symlink_metadata(name) {
                    self.entry(&current, name, metadata.file_type(), || Ok(metadata), inner)?;
                }
            }
            return Ok(());
        }

        let entries = match dir.entries() {
            Ok(entries) => entries,
            Err(error) if path.is_empty() => {
                return Err(root::explain(Path::new(&self.root.path), error));
            }
            Err(error) => return self.unreadable(path.to_owned(), &error),
        };
        for entry in entries {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return self.unreadable(path.to_owned(), &error),
            };
            // Some file systems do not give the type with the name.
            let file_type = entry.file_type().ok().filter(|it| *it != FileType::unknown());
            let Some(file_type) = file_type.or_else(|| Some(entry.metadata().ok()?.file_type()))
            else {
                continue;
            };
            let name = entry.file_name();
            match name.to_str() {
                Some(name) => {
                    // On Windows, a directory's entry lags behind a file that is kept open, such as
                    // an agent's transcript.
                    let is_log = !self.root.is_workspace;
                    let metadata = || if is_log { entry.full_metadata() } else { entry.metadata() };
                    self.entry(&current, name, file_type, metadata, selection)?
                }
                None => {
                    let path = root::join(path, &name.to_string_lossy());
                    self.visitor.problem(path, "its name is not UTF-8".to_owned());
                }
            }
        }
        Ok(())
    }

    fn entry(
        &mut self,
        current: &OpenDirectory,
        name: &str,
        file_type: FileType,
        metadata: impl FnOnce() -> io::Result<Metadata>,
        selection: &Selection,
    ) -> Result<()> {
        let is_wanted_file =
            file_type.is_file() && selection.is_complete && self.visitor.wants(name);
        if !is_wanted_file && !file_type.is_dir() && !file_type.is_symlink() {
            return Ok(());
        }
        let path = root::join(current.path, name);
        if current.rules.exclude(&path, file_type.is_dir())
            || self.private.iter().any(|it| it == Path::new(&path))
        {
            return Ok(());
        }

        if file_type.is_symlink() {
            if let Some(reason) =
                self.links.problem(&path, &current.rules, |it| self.visitor.wants(it))
            {
                self.visitor.problem(path, reason);
            }
            Ok(())
        } else if is_wanted_file {
            match metadata() {
                Ok(metadata) if metadata.is_file() => self.visitor.file(path, &metadata),
                Ok(_) => Ok(()),
                Err(error) => self.unreadable(path, &error),
            }
        } else if path.matches('/').count() >= DEPTH {
            self.visitor.problem(path, format!("it is more than {DEPTH} directories deep"));
            Ok(())
        } else {
            match current.dir.open_dir_nofollow(name) {
                Ok(dir) => self.directory(&dir, &path, &current.rules, selection),
                Err(error) => self.unreadable(path, &error),
            }
        }
    }

    /// Records an unreadable entry, unless it was merely deleted during the walk.
    fn unreadable(&mut self, path: String, error: &io::Error) -> Result<()> {
        if error.kind() != io::ErrorKind::NotFound {
            self.visitor.problem(path, format!("it cannot be read: {error}"));
        }
        Ok(())
    }
}

struct Collector<'a> {
    root: &'a Root,
    patterns: &'a Patterns,
    endings: Endings,
    listing: Listing,
}

impl Visitor for Collector<'_> {
    fn wants(&self, file_name: &str) -> bool {
        let alias = self.endings.alias(file_name);
        self.patterns.is_empty()
            || self.patterns.matches(file_name)
            || (alias != file_name && self.patterns.matches(&alias))
    }

    fn file(&mut self, path: String, metadata: &Metadata) -> Result<()> {
        // A store lies in a hidden folder, and the root may be that folder.
        let may_be_store = !path.contains('/') || path.starts_with('.') || path.contains("/.");
        if may_be_store && self.root.privacy.hides(&Path::new(&self.root.path).join(&path)) {
            return Ok(());
        }
        if self.listing.entries.len() == MAX_ENTRIES {
            return Err(root::too_many_entries(&self.root.path));
        }
        let stamp = self.endings.stamp(&path, stable_stamp(metadata));
        self.listing.entries.push(Entry { stamp, ..root::entry(path, metadata) });
        Ok(())
    }

    fn problem(&mut self, path: String, reason: String) {
        if self.listing.problems.len() < MAX_ENTRIES {
            self.listing.problems.push(Problem { path, reason });
        }
    }
}
