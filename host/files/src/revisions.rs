//! The files of a workspace that differ from a revision of its git repository.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Mode, Stat, stat};
use gix::index::{Entry, State};
use mortise_bindings::git::Change;
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::home;
use mortise_permissions::Grants;

use super::{Root, git};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;

fn failed(error: impl Display) -> Error {
    Error::new(ErrorKind::Failed, format_args!("git's files cannot be read: {error}"))
}

pub fn changes(
    root: &Root,
    grants: &Grants,
    revision: &str,
    candidates: Vec<String>,
) -> Result<Vec<Change>> {
    let directory = Path::new(&root.path);
    let top = directory.ancestors().find(|it| it.join(git::DIRECTORY).exists());
    let top =
        top.ok_or_else(|| Error::invalid(format_args!("{} is in no git repository", root.path)))?;
    let repository = gix::open_opts(top, gix::open::Options::isolated()).map_err(failed)?;
    // A repository can point at another's objects.
    let alternates = repository.objects.store_ref().alternate_db_paths().map_err(failed)?;
    for place in
        alternates.iter().map(AsRef::as_ref).chain([repository.git_dir(), repository.common_dir()])
    {
        let real = home::canonicalize(place).map_err(failed)?;
        grants.workspace_for_reference(&real, place)?;
        root.privacy.check(&real)?;
    }
    let unknown =
        || Error::invalid(format_args!("git has no revision `{revision}` in {}", top.display()));
    let object =
        repository.rev_parse_single(revision).map_err(|_| unknown())?.object().map_err(failed)?;
    let tree = object.peel_to_commit().map_err(|_| unknown())?.tree_id().map_err(failed)?;
    let committed = repository.index_from_tree(&tree).map_err(failed)?;
    let staged = repository.index_or_empty().map_err(failed)?;

    let inside = directory.strip_prefix(top).unwrap_or(directory);
    let (mut new, mut changes, mut total) = (BTreeSet::from_iter(candidates), Vec::new(), 0);
    for entry in committed.entries() {
        let whole = entry.path(&committed);
        let Some(path) = whole.to_path().ok().and_then(|it| it.strip_prefix(inside).ok()?.to_str())
        else {
            continue;
        };
        new.remove(path);
        if entry.mode == Mode::COMMIT {
            new.retain(|it| !Path::new(it).starts_with(path));
        }
        if !matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE) {
            continue;
        }
        let known = staged.entry_by_path(whole).filter(|it| it.id == entry.id);
        if known.is_some_and(|it| is_untouched(it, &staged, &directory.join(path))) {
            continue;
        }
        let is_small = repository.find_header(entry.id).map_err(failed)?.size() <= MAX_FILE_BYTES;
        let blob = is_small.then(|| repository.find_blob(entry.id)).transpose().map_err(failed)?;
        let before = blob.map(|mut it| it.take_data());
        if before.is_some() && before == root.open(path).and_then(|it| it.read(MAX_FILE_BYTES)).ok()
        {
            continue;
        }
        total += before.as_ref().map_or(0, Vec::len);
        if total > MAX_TOTAL_BYTES {
            return Err(Error::too_large(format_args!(
                "over 256 MiB of files differ from {revision}"
            )));
        }
        changes.push(Change { path: path.to_owned(), before });
    }
    changes.extend(new.into_iter().map(|path| Change { path, before: None }));
    changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

/// Whether git itself would take the file to be as it was staged, without reading it.
fn is_untouched(entry: &Entry, index: &State, path: &Path) -> bool {
    let options = stat::Options::default();
    let now = gix::index::fs::Metadata::from_path_no_follow(path)
        .ok()
        .and_then(|it| Stat::from_fs(&it).ok());
    entry.flags.contains(Flags::SKIP_WORKTREE)
        || now.is_some_and(|it| {
            entry.stat.matches(&it, options) && !entry.stat.is_racy(index.timestamp(), options)
        })
}
