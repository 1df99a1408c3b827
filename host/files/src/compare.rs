//! Finds the files that two roots have in common.

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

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
    let equal_stamp = |path: &String| {
        if cancelled.is_cancelled() || endings.alias(path) != other_endings.alias(path) {
            return None;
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
