//! The events of macOS and Windows, through `notify`.
//!
//! These arrive late, but in order. So a query makes a marker file in the tree, and once the
//! marker's event has arrived, so have those of all earlier edits.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::Dir;
use notify::event::{EventKind, ModifyKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::MAX_EVENTS;
use super::watcher::Event;
use crate::{Root, git};
use mortise_bindings::{Error, Result};
use mortise_config::home;

const MARKER: &str = ".mortise-marker-";
const MARKER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Queue {
    top: PathBuf,
    /// Where a marker may be made, the least obtrusive place first.
    marker_directories: Vec<PathBuf>,
    /// The name of the marker that is awaited, until its event arrives.
    awaited: watch::Sender<Option<String>>,
    /// Each path, and whether it was made, removed or renamed. `None` once events were lost.
    changes: Arc<Mutex<Option<BTreeMap<PathBuf, bool>>>>,
    _watcher: RecommendedWatcher,
}

impl Queue {
    pub fn new(root: &Root, own_folder: Option<&str>) -> Result<Self> {
        let top = home::real(Path::new(&root.path));
        if !is_local(&top) {
            return Err(Error::failed("its file system may not report every change"));
        }
        if !root.is_workspace {
            return Err(Error::new(mortise_bindings::ErrorKind::Denied, "it is another program's"));
        }
        // No marker goes among the files of a directory that no caller has named.
        let places = own_folder.into_iter().chain([git::DIRECTORY]);
        let places =
            places.map(|it| top.join(it)).chain((!root.is_referenced).then(|| top.clone()));
        Self::start(top.clone(), places.collect()).map_err(Error::failed)
    }

    fn start(top: PathBuf, marker_directories: Vec<PathBuf>) -> notify::Result<Self> {
        let (awaited, changes) =
            (watch::Sender::new(None), Arc::new(Mutex::new(Some(BTreeMap::new()))));
        let (marker, seen) = (awaited.clone(), changes.clone());
        let mut watcher =
            notify::recommended_watcher(move |event| record(event, &marker, &mut seen.lock()))?;
        watcher.watch(&top, RecursiveMode::Recursive)?;
        Ok(Self { top, marker_directories, awaited, changes, _watcher: watcher })
    }

    /// The whole tree is watched already.
    pub fn add(&mut self, _dir: &Dir, _path: &str) -> Result<()> {
        Ok(())
    }

    pub fn remove(&mut self, _path: &str) {}

    /// Waits for the events of every edit that is complete.
    pub async fn flush(&mut self) -> Result<()> {
        if self.changes.lock().is_none() {
            return Ok(());
        }
        let name = format!("{MARKER}{:016x}", fastrand::u64(..));
        self.awaited.send_replace(Some(name.clone()));
        let real_directories = (self.marker_directories.iter())
            .filter(|it| it.symlink_metadata().is_ok_and(|found| found.is_dir()));
        let _marker = (real_directories.map(|it| it.join(&name)))
            .find_map(|path| fs::File::create_new(&path).ok().map(|_| Marker(path)))
            .ok_or_else(|| Error::failed("no marker file can be made in it"))?;
        let mut awaited = self.awaited.subscribe();
        let arrival = tokio::time::timeout(MARKER_TIMEOUT, awaited.wait_for(Option::is_none)).await;
        arrival.map(drop).map_err(|_| Error::failed("the system reports its changes too late"))
    }

    /// Returns `None` if events were lost.
    pub fn drain(&mut self) -> Option<Vec<Event>> {
        let changes = std::mem::take(self.changes.lock().as_mut()?);
        let mut events = Vec::new();
        for (path, is_replaced) in changes {
            let found = path.symlink_metadata().ok();
            // After a rename that changes only letter case, the old name still leads to the file. So
            // does a short name of Windows. Only the directory's listing has the true name.
            let is_alias =
                found.as_ref().is_some_and(|it| !it.is_symlink()) && home::real(&path) != path;
            let is_directory = is_alias || found.is_some_and(|it| it.is_dir());
            // Windows reports a directory whenever something in it changes.
            if is_directory && !is_replaced && !is_alias {
                continue;
            }
            let path = if is_alias { home::real(path.parent()?) } else { path };
            // The parent of an alias may lie behind a link that leads elsewhere.
            let Ok(inside) = path.strip_prefix(&self.top) else { continue };
            if inside.as_os_str().is_empty() {
                return None;
            }
            events.push(Event { path: home::with_slashes(inside), is_directory, is_replaced });
        }
        Some(events)
    }
}

/// A marker file, which is removed even if the query is cancelled.
struct Marker(PathBuf);

impl Drop for Marker {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

fn record(
    event: notify::Result<notify::Event>,
    awaited: &watch::Sender<Option<String>>,
    changes: &mut Option<BTreeMap<PathBuf, bool>>,
) {
    let event = event.ok().filter(|it| !it.need_rescan());
    let Some((event, known)) = event.zip(changes.as_mut().filter(|it| it.len() < MAX_EVENTS))
    else {
        *changes = None;
        awaited.send_replace(None);
        return;
    };
    let is_replaced = match event.kind {
        EventKind::Access(_) => return,
        EventKind::Modify(kind) => matches!(kind, ModifyKind::Name(_)),
        _ => true,
    };
    for path in event.paths {
        match path.file_name().and_then(|it| it.to_str()).filter(|it| it.starts_with(MARKER)) {
            Some(name) => _ = awaited.send_if_modified(|it| it.take_if(|it| it == name).is_some()),
            None => *known.entry(path).or_default() |= is_replaced,
        }
    }
}

/// A network file system reports only the edits that are made on this machine.
#[cfg(target_os = "macos")]
fn is_local(directory: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(directory).is_ok_and(|it| it.f_flags & MNT_LOCAL != 0)
}

/// The real path of a mapped drive is that of its share.
#[cfg(not(target_os = "macos"))]
fn is_local(directory: &Path) -> bool {
    !directory.to_string_lossy().starts_with(r"\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn drained(queue: &mut Queue) -> Vec<(String, bool)> {
        queue.flush().await.unwrap();
        queue.drain().unwrap().into_iter().map(|it| (it.path, it.is_directory)).collect()
    }

    #[tokio::test]
    async fn the_marker_proves_that_each_edit_has_arrived_and_leaves_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let top = home::real(scratch.path());
        fs::create_dir(top.join("src")).unwrap();
        let mut queue = Queue::start(top.clone(), vec![top.join(".git"), top.clone()]).unwrap();
        drained(&mut queue).await;
        for round in 0..50 {
            let path = format!("src/{round}.c");
            fs::write(top.join(&path), "int a;").unwrap();
            assert!(drained(&mut queue).await.contains(&(path, false)));
        }
        fs::rename(top.join("src"), top.join("lib")).unwrap();
        let events = drained(&mut queue).await;
        assert!(events.contains(&("lib".into(), true)) && events.contains(&("src".into(), false)));
        assert_eq!(top.read_dir().unwrap().count(), 1);
    }

    #[tokio::test]
    async fn a_tree_that_takes_no_marker_is_not_trusted() {
        let scratch = tempfile::tempdir().unwrap();
        let top = home::real(scratch.path());
        let mut queue = Queue::start(top.clone(), vec![top.join(".git")]).unwrap();
        assert_eq!(queue.flush().await.unwrap_err().message, "no marker file can be made in it");
    }
}
