//! Walks a root from handle to handle, so that no symlink is followed, even one swapped in midway.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirEntryExt, DirExt};
use cap_std::fs::{Dir, FileType, Metadata};
use parking_lot::Mutex;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::ignore_rules::IgnoreRules;
use super::links::Links;
use super::root::{self, Root};
use mortise_bindings::{Error, Result};

const DEPTH: usize = 128;

/// Directories are visited on all cores, in no fixed order.
pub trait Visitor: Sync {
    /// Called before the directory is read.
    fn directory(&self, _dir: &Dir, _path: &str, _rules: &IgnoreRules) -> Result<()> {
        Ok(())
    }

    fn wants(&self, _file_name: &str) -> bool {
        false
    }

    fn file(&self, _path: String, _metadata: &Metadata) -> Result<()> {
        Ok(())
    }

    fn problem(&self, _path: String, _reason: String) {}
}

pub fn visit(
    root: &Root,
    inherited_by_root: &IgnoreRules,
    starts: &[String],
    visitor: &dyn Visitor,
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
    let links = Mutex::new(Links::new(root, top, inherited_by_root));
    let walk = Walk { root, links, private, visitor, cancelled };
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
    links: Mutex<Links<'a>>,
    private: Vec<PathBuf>,
    visitor: &'a dyn Visitor,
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
        &self,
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
        let mut directories = Vec::new();
        for entry in entries {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.unreadable(path.to_owned(), &error)?;
                    break;
                }
            };
            // Some file systems do not give the type with the name.
            let file_type = entry.file_type().ok().filter(|it| *it != FileType::unknown());
            let Some(file_type) = file_type.or_else(|| Some(entry.metadata().ok()?.file_type()))
            else {
                continue;
            };
            let name = entry.file_name();
            match name.to_str() {
                Some(name) if file_type.is_dir() => directories.push(name.to_owned()),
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
        directories.par_iter().try_for_each(|name| {
            self.entry(&current, name, FileType::dir(), || dir.symlink_metadata(name), selection)
        })
    }

    fn entry(
        &self,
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
                self.links.lock().problem(&path, &current.rules, |it| self.visitor.wants(it))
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
    fn unreadable(&self, path: String, error: &io::Error) -> Result<()> {
        if error.kind() != io::ErrorKind::NotFound {
            self.visitor.problem(path, format!("it cannot be read: {error}"));
        }
        Ok(())
    }
}
