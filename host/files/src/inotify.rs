//! Watches the directories that a walk visits.
//!
//! Linux queues an event before the system call that caused it returns. Draining the queue on the
//! calling thread therefore sees every completed edit, with no background thread.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio_util::sync::CancellationToken;

use super::git;
use super::ignore_rules;
use super::ignore_rules::IgnoreRules;
use super::root;
use super::root::Root;
use super::walk;
use super::walk::Visitor;
use super::walk_context::WalkContext;
use super::watchers::Events;
use mortise_bindings::{Error, Result};

/// File systems that change only through this kernel: ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS,
/// ZFS and bcachefs. On any other, such as NFS or a mount from a VM's host, edits go unreported.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0x794c_7630,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
];

/// Bounds one drain, so that a continuous writer cannot block the reader.
const MAX_EVENTS_PER_DRAIN: usize = 100_000;

pub struct Watcher {
    queue: OwnedFd,
    inherited_by_root: IgnoreRules,
    directories: HashMap<i32, (String, IgnoreRules)>,
}

impl Watcher {
    pub fn new(root: &Root) -> Result<Self> {
        let queue =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(Error::failed)?;
        let inherited_by_root = IgnoreRules::inherited_by_root(&WalkContext::of(root)?);
        Ok(Self { queue, inherited_by_root, directories: HashMap::new() })
    }

    pub fn watch(
        &mut self,
        root: &Root,
        starts: &[String],
        cancelled: &CancellationToken,
    ) -> Result<()> {
        let inherited_by_root = self.inherited_by_root.clone();
        walk::visit(root, &inherited_by_root, starts, self, cancelled)?;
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
        let watched: HashMap<&str, &IgnoreRules> =
            self.directories.values().map(|(path, rules)| (path.as_str(), rules)).collect();
        let matters = |path: &str| {
            // The first part of the path that is not a watched directory decides.
            let mut entry = path;
            loop {
                let parent = entry.rsplit_once('/').map_or("", |(parent, _)| parent);
                match watched.get(parent) {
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
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let context = self.inherited_by_root.context();
        if context.inputs.have_changed() {
            return None;
        }
        let has_git_changed = context.repositories().values().any(|it| it.has_stale_index());
        let mut events = Events { has_git_changed, ..Events::default() };
        for _ in 0..MAX_EVENTS_PER_DRAIN {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return Some(events),
                Err(Errno::INTR) => continue,
                Err(_) => return None,
            };
            let flags = event.events();
            if flags.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
                return None;
            }
            let Some((directory, rules)) = self.directories.get(&event.wd()) else { continue };
            let Some(name) = event.file_name() else {
                // This event is about the directory itself. Its parent reports it too, unless it is
                // the root.
                if directory.is_empty() {
                    return None;
                }
                if flags.contains(ReadFlags::IGNORED) {
                    self.directories.remove(&event.wd());
                }
                continue;
            };
            let name = name.to_string_lossy();
            if ignore_rules::is_rule_file(&name)
                || (name == git::DIRECTORY && !flags.contains(ReadFlags::ATTRIB))
            {
                return None;
            }
            let (path, is_directory) =
                (root::join(directory, &name), flags.contains(ReadFlags::ISDIR));
            if rules.exclude(&path, is_directory) {
                continue;
            }

            if is_directory && flags.contains(ReadFlags::MOVED_FROM) {
                for (watch, _) in
                    self.directories.extract_if(|_, (it, _)| Path::new(it).starts_with(&path))
                {
                    let _ = inotify::remove_watch(&self.queue, watch);
                }
            } else if is_directory && !flags.contains(ReadFlags::DELETE) {
                events.new_directories.push(path.clone());
            }
            if events.paths.last() != Some(&path) {
                events.paths.push(path);
            }
        }
        None
    }
}

impl Visitor for Watcher {
    fn directory(&mut self, dir: &Dir, path: &str, rules: &IgnoreRules) -> Result<()> {
        let file_system = rustix::fs::fstatfs(dir).map_err(Error::failed)?.f_type as u32;
        if !LOCAL_FILE_SYSTEMS.contains(&file_system) {
            return Err(Error::failed("its file system may not report every change"));
        }
        let changes = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE
            | WatchFlags::MOVE_SELF
            | WatchFlags::EXCL_UNLINK;
        // Watch through the file descriptor, so that the path cannot be swapped for another
        // directory.
        match inotify::add_watch(&self.queue, format!("/proc/self/fd/{}", dir.as_raw_fd()), changes)
        {
            Ok(watch) => drop(self.directories.insert(watch, (path.to_owned(), rules.clone()))),
            // A walk cannot read it either, and its parent reports when that changes.
            Err(Errno::ACCESS) if !path.is_empty() => {}
            Err(Errno::NOSPC) => {
                return Err(Error::failed("fs.inotify.max_user_watches is too low"));
            }
            Err(error) => return Err(Error::failed(error)),
        }
        Ok(())
    }
}
