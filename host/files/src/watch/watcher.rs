//! Watches the directories that a walk visits, and turns the system's events into changed paths.

use std::collections::BTreeMap;

use cap_std::fs::Dir;
use mortise_text::path;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Events, Queue};
use crate::ignore_rules::{self, IgnoreRules};
use crate::root::{self, Root};
use crate::walk::{self, Visitor};
use crate::{git, walk_context::WalkContext};
use mortise_bindings::Result;

/// Something that has happened to a path, which is relative to the root.
#[derive(Debug, PartialEq)]
pub struct Event {
    pub path: String,
    /// Whether the path is a directory now.
    pub is_directory: bool,
    /// Whether it was made, removed or renamed, as opposed to modified.
    pub is_replaced: bool,
}

pub struct Watcher {
    pub queue: Queue,
    inherited_by_root: IgnoreRules,
    directories: BTreeMap<String, IgnoreRules>,
}

impl Watcher {
    pub fn new(root: &Root, own_folder: Option<&str>) -> Result<Self> {
        let queue = Queue::new(root, own_folder)?;
        let inherited_by_root = IgnoreRules::inherited_by_root(&WalkContext::of(root)?);
        Ok(Self { queue, inherited_by_root, directories: BTreeMap::new() })
    }

    pub fn watch(
        &mut self,
        root: &Root,
        starts: &[String],
        cancelled: &CancellationToken,
    ) -> Result<()> {
        let inherited_by_root = self.inherited_by_root.clone();
        walk::visit(root, &inherited_by_root, starts, &Mutex::new(&mut *self), cancelled)?;
        // Load each git index now, as the baseline for later changes.
        inherited_by_root.context().repositories().values().for_each(|it| drop(it.index()));
        Ok(())
    }

    /// Reloads the set of files that git tracks. Returns false if that changes the result of a
    /// walk, in which case the watcher must be replaced. Most git commands do not.
    pub fn refresh_tracked_files(&self) -> bool {
        let context = self.inherited_by_root.context();
        let mut changed = Vec::new();
        for (top, repository) in context.repositories() {
            if repository.has_stale_index() {
                let Some(paths) = repository.refresh_index() else { return false };
                changed.extend(paths.iter().map(|path| root::join(&top, path)));
            }
        }
        if changed.is_empty() {
            return true;
        }
        let matters = |path: &str| {
            // The first part of the path that is not a watched directory decides.
            let mut entry = path;
            loop {
                let parent = entry.rsplit_once('/').map_or("", |(parent, _)| parent);
                match self.directories.get(parent) {
                    Some(rules) => {
                        return [false, true]
                            .iter()
                            .any(|&it| rules.depends_on_tracking(entry, it));
                    }
                    None if parent.is_empty() => return true,
                    None => entry = parent,
                }
            }
        };
        !changed.iter().filter_map(|path| context.below_root(path)).any(matters)
    }

    /// Returns the queued events, or `None` if some were lost and the watcher must be replaced.
    pub fn drain(&mut self) -> Option<Events> {
        let context = self.inherited_by_root.context();
        if context.inputs.have_changed() {
            return None;
        }
        let has_git_changed = context.repositories().values().any(|it| it.has_stale_index());
        let mut events = Events { has_git_changed, ..Events::default() };
        for Event { path, is_directory, is_replaced } in self.queue.drain()? {
            let (parent, name) = path::split(&path);
            let Some(rules) = self.directories.get(parent) else { continue };
            if ignore_rules::is_rule_file(name) || (name == git::DIRECTORY && is_replaced) {
                return None;
            }
            let was_directory = self.directories.contains_key(&path);
            let is_visited = !rules.exclude(&path, is_directory);
            if was_directory && is_replaced {
                self.forget(&path);
            }
            if is_directory && is_visited {
                events.new_directories.push(path.clone());
            }
            if (is_visited || was_directory) && events.paths.last() != Some(&path) {
                events.paths.push(path);
            }
        }
        Some(events)
    }

    /// Stops watching a directory and all below it.
    fn forget(&mut self, directory: &str) {
        // `0` is the character after `/`.
        let below = self.directories.range(format!("{directory}/")..format!("{directory}0"));
        let paths: Vec<_> = below.map(|(path, _)| path.clone()).collect();
        for path in paths.iter().map(String::as_str).chain([directory]) {
            self.queue.remove(path);
            self.directories.remove(path);
        }
    }
}

impl Visitor for Mutex<&mut Watcher> {
    fn directory(&self, dir: &Dir, path: &str, rules: &IgnoreRules) -> Result<()> {
        let mut watcher = self.lock();
        watcher.queue.add(dir, path)?;
        watcher.directories.insert(path.to_owned(), rules.clone());
        Ok(())
    }
}
