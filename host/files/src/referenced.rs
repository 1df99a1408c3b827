//! Roots that a plugin opens by itself, such as a header that a compilation database names.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::root::explain;
use super::{Privacy, Root};
use mortise_bindings::{Error, Result};
use mortise_config::home;
use mortise_permissions::Grants;

/// These are the limits of Linux.
const MAX_PATH_BYTES: usize = 4096;
const MAX_SYMLINKS: usize = 40;

/// Opens the absolute `path` for reading, if the `workspaces` grant covers where it really is.
pub fn open(path: &Path, grants: &Grants, privacy: &Arc<Privacy>) -> Result<Root> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(Error::invalid(format_args!("a path may have {MAX_PATH_BYTES} bytes at most")));
    }
    let (real, failure) = match home::canonicalize(path) {
        Ok(real) => (real, None),
        Err(_) => {
            let target = resolve_missing(path);
            home::canonicalize(&target).map_or_else(|error| (target, Some(error)), |it| (it, None))
        }
    };
    // The checks come first, so that no error tells whether a forbidden path exists.
    let granted = grants.workspace_for_reference(&real, path)?;
    privacy.check(&real)?;
    match failure {
        Some(error) => Err(explain(path, error)),
        None => Root::open_referenced(&real, granted, privacy),
    }
}

/// Resolves `path` as if its missing directories existed. Dangling symlinks are followed.
fn resolve_missing(path: &Path) -> PathBuf {
    let (mut resolved, mut rest, mut symlinks) = (PathBuf::new(), path.to_owned(), 0);
    'path: loop {
        let mut parts = rest.components();
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                resolved.pop();
                continue;
            }
            resolved.push(part);
            if symlinks < MAX_SYMLINKS
                && let Ok(target) = fs::read_link(&resolved)
            {
                resolved.pop();
                (rest, symlinks) = (target.join(parts.as_path()), symlinks + 1);
                continue 'path;
            }
        }
        return resolved;
    }
}
