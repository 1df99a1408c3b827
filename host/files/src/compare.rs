//! Finds the files that two roots have in common.

use std::path::Path;

use cap_std::fs::Metadata;
use gix_index::entry::Stat;
use gix_index::hash::ObjectId;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::walk_context::WalkContext;
use super::{Endings, Root, stamp};
use mortise_bindings::Result;
use mortise_manifest::Reads;

const MAX_BYTES: u64 = 64 << 20;

/// For each path, its stamp in `other` if it has the same bytes and language there, or else 0.
pub fn equal_stamps(
    root: &Root,
    other: &Root,
    paths: &[String],
    grammars: &[&Reads],
    cancelled: &CancellationToken,
) -> Result<Vec<u64>> {
    let (endings, other_endings) = (Endings::of(root, grammars)?, Endings::of(other, grammars)?);
    let (blobs, other_blobs) = rayon::join(|| Blobs::of(root), || Blobs::of(other));
    let by_blob = |path: &str| {
        let (ours, theirs) = (blobs.as_ref()?.find(path)?, other_blobs.as_ref()?.find(path)?);
        // Git gives one id to files that differ in their line endings.
        (ours.0 == theirs.0 && ours.1.len() == theirs.1.len()).then_some(theirs.1)
    };
    let equal_stamp = |path: &String| {
        if cancelled.is_cancelled() || endings.alias(path) != other_endings.alias(path) {
            return None;
        }
        if let Some(theirs) = by_blob(path) {
            return Some(endings.stamp(path, stamp(&theirs)));
        }
        let (ours, theirs) = (root.open(path).ok()?, other.open(path).ok()?);
        if ours.metadata.len() != theirs.metadata.len()
            || ours.read(MAX_BYTES).ok()? != theirs.read(MAX_BYTES).ok()?
        {
            return None;
        }
        // Taken after the read, so that it differs if the file was edited meanwhile.
        Some(endings.stamp(path, stamp(&theirs.current_metadata().ok()?)))
    };
    Ok(paths.par_iter().map(|path| equal_stamp(path).unwrap_or(0)).collect())
}

/// Git's index of a checkout, which tells a file's content without reading it.
struct Blobs<'a> {
    root: &'a Root,
    to_root: String,
    index: gix_index::File,
}

impl<'a> Blobs<'a> {
    fn of(root: &'a Root) -> Option<Self> {
        let context = WalkContext::of(root).ok()?;
        let index = context.repository("").index_file().ok()??;
        Some(Self { root, to_root: context.to_root.clone(), index })
    }

    /// A file's object id, if git's own test shows that the file has not changed since.
    fn find(&self, path: &str) -> Option<(ObjectId, Metadata)> {
        let entry = self.index.entry_by_path([&self.to_root, path].concat().as_str().into())?;
        let metadata = self.root.directory().ok()?.symlink_metadata(path).ok()?;
        // An edit in the instant in which the index was written may have left the same times.
        let written = self.index.timestamp();
        let changed = (i64::from(entry.stat.ctime.secs), entry.stat.ctime.nsecs);
        let is_current = metadata.is_file()
            && is_described_by(&metadata, &entry.stat)
            && changed < (written.unix_seconds(), written.nanoseconds());
        let is_private = self.root.privacy.hides(&Path::new(&self.root.path).join(path));
        (is_current && !is_private).then_some((entry.id, metadata))
    }
}

/// Git keeps 32 bits of each field.
#[cfg(unix)]
fn is_described_by(file: &Metadata, stat: &Stat) -> bool {
    use cap_std::fs::MetadataExt;
    let Stat { mtime, ctime, ino, size, .. } = *stat;
    [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(|it| it as u32)
        == [mtime.secs, mtime.nsecs, ctime.secs, ctime.nsecs]
        && [file.ino(), file.len()].map(|it| it as u32) == [ino, size]
}

/// Without a time of change, a program could hide an edit.
#[cfg(not(unix))]
fn is_described_by(_: &Metadata, _: &Stat) -> bool {
    false
}
