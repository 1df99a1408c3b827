//! Implements `files.changes`. If the list of changes could be incomplete, it returns none, and the
//! plugin walks the tree instead.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "Linux runs it only in its tests"))]
mod marked;
mod watcher;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Root;
use super::stamp::identity;
#[cfg(target_os = "linux")]
use inotify::Queue;
#[cfg(not(target_os = "linux"))]
use marked::Queue;
use mortise_bindings::files::Delta;
use mortise_bindings::{Error, ErrorKind, Result, blocking};
use watcher::Watcher;

const WATCHED_ROOTS: usize = 8;

/// Bounds one drain, so that a continuous writer cannot block the reader.
const MAX_EVENTS: usize = 100_000;

/// Beyond this many changes a full walk is as fast, so the journal is reset.
const JOURNAL_ENTRIES: usize = 50_000;

/// The pause before a watch that failed is tried again. It doubles with each failure in a row.
const INITIAL_BACKOFF: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub struct Watchers {
    is_enabled: bool,
    /// The watched roots, with the most recently used last.
    roots: Mutex<Vec<(RootKey, Arc<tokio::sync::Mutex<State>>)>>,
}

/// The root's path, and the device and inode of the directory at that path.
type RootKey = (String, (u64, u64));

enum State {
    Unwatched,
    Watched(Box<Journal>),
    Failed { at: Instant, pause: Duration },
}

struct Journal {
    watcher: Watcher,
    /// Distinguishes this journal's tokens from those of other journals.
    id: u64,
    paths: Vec<String>,
    /// The pause after the last failure, until the watcher has shown that it works.
    last_pause: Option<Duration>,
}

/// What a watcher saw since it was last asked.
#[derive(Default)]
pub struct Events {
    pub paths: Vec<String>,
    /// Directories that are not watched yet.
    pub new_directories: Vec<String>,
    /// Whether git has written an index, and so may track other files now.
    pub has_git_changed: bool,
}

impl Watchers {
    pub fn new(is_enabled: bool) -> Self {
        Self { is_enabled, roots: Mutex::default() }
    }

    /// `own_folder` is the plugin's hidden folder in a workspace.
    pub async fn changes(
        &self,
        root: &Arc<Root>,
        own_folder: Option<String>,
        since: Option<String>,
    ) -> Result<Delta> {
        let metadata = root.directory()?.dir_metadata().map_err(Error::failed)?;
        if !self.is_enabled {
            return Ok(unknown());
        }
        let mut state = self.state((root.path.clone(), identity(&metadata))).lock_owned().await;
        let (mut new_directories, mut last_pause) = (Vec::new(), None);
        if let State::Watched(journal) = &mut *state
            && let Err(error) = journal.watcher.queue.flush().await
        {
            *state = State::failed(root, &error, journal.last_pause);
        }
        match &mut *state {
            State::Failed { at, pause } if at.elapsed() < *pause => return Ok(unknown()),
            State::Failed { pause, .. } => last_pause = Some(*pause),
            State::Unwatched => {}
            State::Watched(journal) => match journal.watcher.drain() {
                Some(events) if journal.paths.len() < JOURNAL_ENTRIES => {
                    journal.last_pause = None;
                    journal.paths.extend(events.paths);
                    if events.new_directories.is_empty() && !events.has_git_changed {
                        return Ok(journal.delta(since.as_deref()));
                    }
                    new_directories = events.new_directories;
                }
                _ => *state = State::Unwatched,
            },
        }

        let root = root.clone();
        blocking(move |cancelled| {
            let old = std::mem::replace(&mut *state, State::Unwatched);
            match watch(old, &root, own_folder.as_deref(), &new_directories, cancelled) {
                Ok(journal) => {
                    let delta = journal.delta(since.as_deref());
                    *state = State::Watched(Box::new(Journal { last_pause, ..journal }));
                    return Ok(delta);
                }
                Err(_) if cancelled.is_cancelled() => {}
                // The project's settings are invalid. The walk that follows reports the error.
                Err(error) if error.kind == ErrorKind::Invalid => {}
                Err(error) => *state = State::failed(&root, &error, last_pause),
            }
            Ok(unknown())
        })
        .await
    }

    fn state(&self, key: RootKey) -> Arc<tokio::sync::Mutex<State>> {
        let mut roots = self.roots.lock();
        let state = match roots.iter().position(|(known, _)| *known == key) {
            Some(index) => roots.remove(index).1,
            None => Arc::new(State::Unwatched.into()),
        };
        if roots.len() == WATCHED_ROOTS {
            roots.remove(0);
        }
        roots.push((key, state.clone()));
        state
    }
}

impl State {
    fn failed(root: &Root, error: &Error, last_pause: Option<Duration>) -> Self {
        let message = format!("{} is walked, not watched: {}", root.path, error.message);
        if last_pause.is_none() && error.kind != ErrorKind::Denied {
            tracing::warn!("{message}")
        } else {
            tracing::info!("{message}")
        }
        let pause = last_pause.map_or(INITIAL_BACKOFF, |it| MAX_BACKOFF.min(it * 2));
        Self::Failed { at: Instant::now(), pause }
    }
}

/// Extends a journal's watch to `new_directories`, or starts one on the whole root.
fn watch(
    old: State,
    root: &Root,
    own_folder: Option<&str>,
    new_directories: &[String],
    cancelled: &CancellationToken,
) -> Result<Journal> {
    let (mut journal, starts) = match old {
        State::Watched(journal) if journal.watcher.refresh_tracked_files() => {
            (*journal, new_directories)
        }
        _ => (
            Journal {
                watcher: Watcher::new(root, own_folder)?,
                id: fastrand::u64(..),
                paths: Vec::new(),
                last_pause: None,
            },
            &[String::new()][..],
        ),
    };
    journal.watcher.watch(root, starts, cancelled)?;
    Ok(journal)
}

impl Journal {
    fn delta(&self, since: Option<&str>) -> Delta {
        let prefix = format!("{:016x}:", self.id);
        let position = since.and_then(|token| token.strip_prefix(&prefix)?.parse::<usize>().ok());
        let paths = position.and_then(|position| self.paths.get(position..)).map(|paths| {
            let mut paths = paths.to_vec();
            paths.sort_unstable();
            paths.dedup();
            paths
        });
        Delta { token: format!("{prefix}{}", self.paths.len()), paths }
    }
}

fn unknown() -> Delta {
    Delta { token: String::new(), paths: None }
}
