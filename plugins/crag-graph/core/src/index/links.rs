//! The files behind the symlinks that a walk does not follow.
//!
//! These files are not parsed, and only their words are indexed. No watcher covers them, so every
//! query compares their stamps, which is why their number is limited.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{META, Meta, get, unread};
use crate::ports::{FileEntry, FileKind, Files, Tables, WalkProblem, Workspace};
use crate::{ErrorKind, Result, paths};

/// The most directory entries to visit behind all of a workspace's symlinks.
const MAX_ENTRIES: usize = 2000;
/// After this many symlinks have exceeded the limit, no more are followed.
const MAX_OVERFLOWS: usize = 8;

pub(super) const KEY: &[u8] = b"links";

/// A link that was followed, with a digest of what lay behind it.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Followed {
    pub path: String,
    digest: u64,
}

pub(super) enum Target {
    /// The files behind the symlink, with paths that go through it.
    Files(Vec<FileEntry>),
    /// Prose or data, which is not worth a mention.
    Data,
    Unsearched {
        reason: String,
        is_transient: bool,
    },
}

pub(super) fn is_link(problem: &WalkProblem) -> bool {
    problem.reason.starts_with("it is a symlink")
}

pub(super) fn stored(tables: &dyn Tables, meta: &Meta) -> Result<Vec<Followed>> {
    Ok(if meta.has_links { get(tables, META, KEY)?.unwrap_or_default() } else { Vec::new() })
}

/// Whether any file behind a link was made, changed or removed since the last update.
pub fn have_changed(workspace: &dyn Workspace, meta: &Meta) -> Result<bool> {
    if !meta.has_links {
        return Ok(false);
    }
    let before = stored(&*workspace.graph_tables()?, meta)?;
    let mut follower = Follower::new(workspace);
    before.iter().for_each(|link| drop(follower.follow(&link.path)));
    Ok(follower.followed != before)
}

pub(super) struct Follower<'a> {
    workspace: &'a dyn Workspace,
    entries_left: usize,
    overflows: usize,
    pub followed: Vec<Followed>,
}

impl<'a> Follower<'a> {
    pub fn new(workspace: &'a dyn Workspace) -> Self {
        Self { workspace, entries_left: MAX_ENTRIES, overflows: 0, followed: Vec::new() }
    }

    pub fn follow(&mut self, link: &str) -> Target {
        let (files, root) = (self.workspace.files(), self.workspace.root());
        let target = files.stat(&format!("{root}/{link}"));
        if unread::is_data(link) && !target.as_ref().is_ok_and(|it| it.kind == FileKind::Directory)
        {
            return Target::Data;
        }
        let mut left = if self.overflows < MAX_OVERFLOWS { self.entries_left } else { 0 };
        let found = match target {
            Ok(target) => {
                gather(&*files, root, FileEntry { path: link.into(), ..target }, &mut left)
            }
            // Its target may yet appear.
            Err(error) if error.kind == ErrorKind::NotFound => {
                Ok(left.checked_sub(1).map(|rest| left = rest).map(|()| Vec::new()))
            }
            Err(error) => Err(error),
        };
        let unsearched = |reason: &str, is_transient| Target::Unsearched {
            reason: format!("a symlink {reason}"),
            is_transient,
        };
        match found {
            Ok(Some(entries)) => {
                let digest = entries.iter().fold(0, |digest, entry| {
                    xxh3_64_with_seed(entry.path.as_bytes(), digest ^ entry.stamp)
                });
                self.entries_left = left;
                self.followed.push(Followed { path: link.to_owned(), digest });
                Target::Files(entries)
            }
            Ok(None) => {
                self.overflows += 1;
                unsearched("to too many files to search", false)
            }
            Err(error) if error.kind == ErrorKind::Denied => {
                unsearched("that leads outside the grants", false)
            }
            Err(_) => unsearched("whose target cannot be read", true),
        }
    }
}

/// Lists the files at or below `top` that may hold code. Returns `None` after `left` entries.
fn gather(
    files: &dyn Files,
    root: &str,
    top: FileEntry,
    left: &mut usize,
) -> Result<Option<Vec<FileEntry>>> {
    // A repeated directory stamp reveals a symlink cycle, or a link back into the workspace.
    let mut entered = BTreeSet::new();
    if top.kind == FileKind::Directory {
        entered.insert(files.stat(root)?.stamp);
    }
    let (mut found, mut waiting) = (Vec::new(), vec![top]);
    while let Some(mut entry) = waiting.pop() {
        let Some(rest) = left.checked_sub(1) else { return Ok(None) };
        *left = rest;
        let absolute = format!("{root}/{}", entry.path);
        // A listing does not resolve a link that leaves its directory.
        if entry.kind == FileKind::Other && !unread::is_data(&entry.path) {
            match files.stat(&absolute) {
                Ok(target) => entry = FileEntry { path: entry.path, ..target },
                Err(error) if error.kind == ErrorKind::Denied => return Err(error),
                Err(_) => {}
            }
        }
        if entry.kind == FileKind::Directory && entered.insert(entry.stamp) {
            let inner = files.list(&absolute)?.into_iter().filter(|it| !is_left_out(it));
            waiting.extend(
                inner.map(|it| FileEntry { path: format!("{}/{}", entry.path, it.path), ..it }),
            );
        } else if entry.kind == FileKind::File && !unread::is_data(&entry.path) {
            found.push(entry);
        }
    }
    Ok(Some(found))
}

fn is_left_out(entry: &FileEntry) -> bool {
    let name = paths::file_name(&entry.path);
    entry.kind != FileKind::File
        && (name.starts_with('.') || matches!(name, "node_modules" | "site-packages"))
}
