//! Files that the compiler reads and the index does not hold: generated headers, the system's
//! headers, included files of unknown endings, and sources outside the workspace.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::postings::Named;
use super::{FileId, IndexReader};
use crate::memo::Memo;
use crate::paths::{self, join};
use crate::ports::Files;

/// The index never gives out ids this high.
const FIRST_ID: FileId = 1 << 31;
/// A translation unit reads hundreds of system headers, so they are checked for changes only this
/// often.
const SYSTEM_CHECK_INTERVAL: Duration = Duration::from_secs(10);
const SYSTEM_DIRECTORIES: [&str; 3] = ["/usr/include", "/usr/lib", "/usr/lib64"];

pub fn is_external(file: FileId) -> bool {
    file >= FIRST_ID
}

/// What was found at a path, and its stamp at the time, which is 0 if there was nothing.
type Probe<T> = (u64, Option<T>);
/// The workspace's root, and access to files.
type Disk = (Rc<str>, Rc<dyn Files>);
type Names = Rc<FxHashSet<String>>;

#[derive(Default)]
pub struct Externals {
    disk: RefCell<Option<Disk>>,
    /// Each file's path, which is relative if it is in the workspace.
    paths: RefCell<Vec<Rc<str>>>,
    // Both of these are keyed by absolute path.
    ids: Memo<String, Probe<FileId>>,
    listings: Memo<String, Probe<Names>>,
    system_checked: Cell<Option<Instant>>,
    /// The headers that a build would generate, by their text, and the text of each.
    generated: Memo<String, FileId>,
    texts: Memo<FileId, Rc<str>>,
}

impl Externals {
    /// Reads through `files` from now on. Returns whether anything read earlier has changed.
    pub fn attach(&self, root: &str, files: Rc<dyn Files>) -> bool {
        let checks_system =
            self.system_checked.get().is_none_or(|it| it.elapsed() > SYSTEM_CHECK_INTERVAL);
        if checks_system {
            self.system_checked.set(Some(Instant::now()));
        }
        let is_stale = |path: &str, stamp: u64| {
            (checks_system || !SYSTEM_DIRECTORIES.iter().any(|it| paths::is_within(path, it)))
                && files.stat(path).map_or(0, |entry| entry.stamp) != stamp
        };
        let has_changed = self.ids.remove_where(|path, (stamp, _)| is_stale(path, *stamp))
            | self.listings.remove_where(|path, (stamp, _)| is_stale(path, *stamp));
        self.disk.replace(Some((root.into(), files)));
        has_changed
    }

    pub(crate) fn disk(&self) -> Disk {
        self.disk.borrow().clone().expect("a graph is attached before it is read")
    }

    pub fn root(&self) -> Rc<str> {
        self.disk().0
    }

    pub fn path(&self, id: FileId) -> Rc<str> {
        self.paths.borrow()[(id - FIRST_ID) as usize].clone()
    }

    /// The content of a file, by its path in the workspace or its absolute one.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let (root, files) = self.disk();
        files.read_referenced(&join(&root, path))
    }

    /// Gives a file on the disk an id, whether or not it is also in the index. A file that has
    /// changed gets a new one.
    pub fn load(&self, path: &str) -> Option<FileId> {
        let (root, files) = self.disk();
        let absolute = join(&root, path);
        let probe = self.ids.get(&absolute).unwrap_or_else(|| {
            let entry = files.stat(&absolute).ok();
            let id = entry.as_ref().filter(|it| it.is_readable_input()).map(|_| {
                self.paths.borrow_mut().push(path.into());
                FIRST_ID + self.paths.borrow().len() as FileId - 1
            });
            self.ids.set(absolute, (entry.map_or(0, |it| it.stamp), id))
        });
        probe.1
    }

    /// Gives an id to a file that is not on the disk.
    pub fn generate(&self, path: &str, text: &str) -> FileId {
        self.generated.get(text).unwrap_or_else(|| {
            self.paths.borrow_mut().push(path.into());
            let id = FIRST_ID + self.paths.borrow().len() as FileId - 1;
            self.texts.put(id, text.into());
            self.generated.set(text.to_owned(), id)
        })
    }

    /// Whether `path` exists below `directory`. Most headers are in none of the directories that
    /// are searched first, and one listing answers for all of them.
    fn exists(&self, directory: &str, path: &str) -> bool {
        let (root, files) = self.disk();
        let mut directory = join(&root, directory);
        path.split('/').filter(|part| !matches!(*part, "" | ".")).all(|part| {
            let (_, names) = self.listings.get(&directory).unwrap_or_else(|| {
                let stamp = files.stat(&directory).map_or(0, |entry| entry.stamp);
                let entries = files.list(&directory).ok();
                let names = entries.map(|all| Rc::new(all.into_iter().map(|it| it.path).collect()));
                self.listings.set(directory.clone(), (stamp, names))
            });
            directory = join(&directory, part);
            part == ".." || names.is_some_and(|names| names.contains(part))
        })
    }
}

impl IndexReader {
    /// The text of any file as UTF-8, or `None` if it cannot be read.
    pub(crate) fn text(&self, file: FileId) -> Option<Vec<u8>> {
        let (path, (root, files)) = (self.path(file), self.externals.disk());
        let content = match is_external(file) {
            true if let Some(text) = self.externals.texts.get(&file) => text.as_bytes().to_vec(),
            true => self.externals.read(&path)?,
            false => files.read(&join(&root, &path)).ok()?,
        };
        let decoded = mortise_text::decode_source(&content);
        let is_unchanged =
            matches!(decoded, std::borrow::Cow::Borrowed(text) if text.len() == content.len());
        Some(if is_unchanged { content } else { decoded.into_owned().into_bytes() })
    }

    /// The file at `path` as seen from `directory`: an indexed one, or else one on the disk.
    pub(crate) fn file_on_disk(&self, directory: &str, path: &str) -> Option<FileId> {
        let (root, files) = self.externals.disk();
        let absolute = join(&join(&root, directory), path);
        let inside = paths::relative_to(&root, &absolute);
        if let Some(file) = self.file_at(inside.as_deref().unwrap_or(&absolute)) {
            return Some(file);
        }
        let is_absolute = paths::is_absolute(path);
        if !is_absolute && !self.externals.exists(directory, path) {
            return None;
        }
        // Builds often link to the tree's headers from a directory of their own.
        let stamp = |path: &str| files.stat(&join(&root, path)).ok().map(|entry| entry.stamp);
        let namesakes = self.postings::<Named>(paths::file_name(path));
        let own_stamp = if namesakes.is_empty() { None } else { stamp(&absolute) };
        let mut namesakes = namesakes.iter().map(|&(file, _)| file);
        namesakes
            .find(|&file| own_stamp.is_some() && stamp(&self.path(file)) == own_stamp)
            .or_else(|| self.externals.load(inside.as_deref().unwrap_or(&absolute)))
    }
}
