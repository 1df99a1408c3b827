//! The checkouts of one git repository: the main one, and those that `git worktree add` made.

use std::path::{Path, PathBuf};

use gix::discover::path::{from_gitdir_file, from_plain_file};
use mortise_config::home::real;

use super::git;

/// The places that a real path has in the other checkouts of its repository.
pub fn counterparts(directory: &Path) -> Vec<PathBuf> {
    let top = directory.ancestors().find(|it| it.join(git::DIRECTORY).exists());
    let Some((top, common)) = top.and_then(|top| Some((top, common_directory(top)?))) else {
        return Vec::new();
    };
    let main = common.parent().filter(|_| common.ends_with(git::DIRECTORY)).map(Path::to_owned);
    let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = linked.filter_map(|it| Some(named_in(&it.path(), "gitdir")?.parent()?.to_owned()));
    // A checkout must name the repository too, so that a tree cannot claim another project.
    let is_own = |it: &PathBuf| !it.exists() || common_directory(it).as_ref() == Some(&common);
    let all: Vec<PathBuf> = main.clone().into_iter().chain(linked.filter(is_own)).collect();
    let inside = directory.strip_prefix(top).unwrap_or(directory);
    let is_member = all.iter().any(|it| it == top);
    all.iter().filter(|it| is_member && *it != top).map(|it| it.join(inside)).collect()
}

/// The directory that all checkouts of a repository share.
fn common_directory(top: &Path) -> Option<PathBuf> {
    let own = top.join(git::DIRECTORY);
    if !own.is_file() {
        return Some(own);
    }
    named_in(&from_gitdir_file(&own).ok()?, "commondir")
}

/// The path that one of git's files holds.
fn named_in(directory: &Path, name: &str) -> Option<PathBuf> {
    let file = Some(directory.join(name)).filter(|it| it.is_file())?;
    Some(real(&directory.join(from_plain_file(&file)?.ok()?)))
}
