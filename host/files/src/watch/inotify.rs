//! The events of Linux.
//!
//! Linux queues an event before the system call that caused it returns. Draining the queue on the
//! calling thread therefore sees every completed edit, with no background thread.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use cap_std::fs::Dir;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::MAX_EVENTS;
use super::watcher::Event;
use crate::root::{self, Root};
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

pub struct Queue {
    events: OwnedFd,
    paths: HashMap<i32, String>,
    watches: HashMap<String, i32>,
}

impl Queue {
    pub fn new(_root: &Root, _own_folder: Option<&str>) -> Result<Self> {
        let events =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(Error::failed)?;
        Ok(Self { events, paths: HashMap::new(), watches: HashMap::new() })
    }

    pub fn add(&mut self, dir: &Dir, path: &str) -> Result<()> {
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
        match inotify::add_watch(
            &self.events,
            format!("/proc/self/fd/{}", dir.as_raw_fd()),
            changes,
        ) {
            Ok(watch) => {
                self.paths.insert(watch, path.to_owned());
                self.watches.insert(path.to_owned(), watch);
            }
            // A walk cannot read it either, and its parent reports when that changes.
            Err(Errno::ACCESS) if !path.is_empty() => {}
            Err(Errno::NOSPC) => {
                return Err(Error::failed("fs.inotify.max_user_watches is too low"));
            }
            Err(error) => return Err(Error::failed(error)),
        }
        Ok(())
    }

    pub fn remove(&mut self, path: &str) {
        // A directory that was moved keeps its watch, which may have a new path by now.
        if let Some(watch) = self.watches.remove(path)
            && self.paths.get(&watch).is_some_and(|it| it == path)
        {
            self.paths.remove(&watch);
            _ = inotify::remove_watch(&self.events, watch);
        }
    }

    /// Every event is in the queue already.
    pub async fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns `None` if events were lost.
    pub fn drain(&mut self) -> Option<Vec<Event>> {
        let (mut buffer, mut events) = ([MaybeUninit::uninit(); 4096], Vec::new());
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        for _ in 0..MAX_EVENTS {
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
            let has_gone = flags.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM);
            match (self.paths.get(&event.wd()), event.file_name()) {
                (Some(directory), Some(name)) => events.push(Event {
                    path: root::join(directory, &name.to_string_lossy()),
                    is_directory: flags.contains(ReadFlags::ISDIR) && !has_gone,
                    is_replaced: has_gone
                        || flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO),
                }),
                // This event is about the directory itself. Its parent reports it too, unless it is
                // the root.
                (Some(directory), None) if directory.is_empty() => return None,
                _ => {}
            }
        }
        None
    }
}
