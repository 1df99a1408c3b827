//! The client's MCP roots, and the choice of a call's current directory among them.

use std::io::Read;
use std::path::{Path, PathBuf};

use mortise_config::home::real;

#[derive(Clone, Default)]
pub struct ClientRoots {
    /// The current roots as absolute paths, in the client's order. They need not exist on this
    /// machine.
    pub current: Vec<PathBuf>,
    /// The first list that was not empty.
    initial: Vec<PathBuf>,
}

impl ClientRoots {
    pub fn update(&mut self, roots: Vec<PathBuf>) {
        if self.initial.is_empty() {
            self.initial.clone_from(&roots);
        }
        self.current = roots;
    }

    /// Chooses the directory to use instead of the process's `working` directory, or `None` if no
    /// root is allowed. It never reads a path that is not allowed.
    pub fn choose(
        &self,
        working: Option<&Path>,
        is_allowed: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        let roots = self.current.iter().map(|root| real(root));
        let roots: Vec<_> =
            roots.filter(|root| is_allowed(root) && root.is_dir() && !is_too_broad(root)).collect();
        let is_new = |root: &Path| !self.initial.iter().any(|initial| real(initial) == root);

        let holders = roots.iter().filter(|root| working.is_some_and(|it| it.starts_with(root)));
        let holder = holders.max_by_key(|root| root.as_os_str().len());
        let main = holder.or(roots.first())?;

        // A client that enters a worktree may go on listing the checkout that it came from.
        let has_entered = |root: &&PathBuf| {
            let is_nested = root.starts_with(main) && *root != main;
            let is_new_first = **root == roots[0] && *root != main && is_new(root);
            (is_nested || is_new_first) && is_git_worktree(root)
        };
        if let Some(worktree) = roots.iter().filter(has_entered).min_by_key(|root| !is_new(root)) {
            return Some(worktree.clone());
        }
        // If the server was started in a subdirectory of the root, the user means that
        // subdirectory.
        let kept = working.filter(|_| holder.is_some() && !is_new(main));
        Some(kept.unwrap_or(main).to_owned())
    }
}

/// The top of the git checkout that holds `directory`, or else that directory itself.
pub fn project_of(directory: &Path) -> Option<&Path> {
    let mut candidates = directory.ancestors().take_while(|it| !is_too_broad(it));
    candidates.clone().find(|it| it.join(".git").exists()).or(candidates.next())
}

/// The home directory and `/` are never assumed to be a workspace.
pub fn is_too_broad(directory: &Path) -> bool {
    directory.parent().is_none() || std::env::home_dir().is_some_and(|it| real(&it) == directory)
}

/// Whether `git worktree add` made it. A submodule's `.git` file leads into `modules` instead.
fn is_git_worktree(directory: &Path) -> bool {
    let (path, mut text) = (directory.join(".git"), String::new());
    if !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return false;
    }
    let read = std::fs::File::open(path).and_then(|it| it.take(4096).read_to_string(&mut text));
    let parent = Path::new(text.trim_end()).parent();
    read.is_ok() && parent.is_some_and(|it| it.ends_with("worktrees"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_follows_the_client_and_never_widens_by_itself() {
        let scratch = tempfile::tempdir().unwrap();
        let top = real(scratch.path());
        for directory in ["repo/sub", "repo/module", "repo/tree", "tree", "other"] {
            std::fs::create_dir_all(top.join(directory)).unwrap();
        }
        for (directory, git) in
            [("repo/module", "modules/a"), ("repo/tree", "worktrees/a"), ("tree", "worktrees/b")]
        {
            let text = format!("gitdir: {}/repo/.git/{git}\n", top.display());
            std::fs::write(top.join(directory).join(".git"), text).unwrap();
        }

        // The working directory, the client's lists in turn, and the directory that results.
        for (working, lists, expected) in [
            ("other", "repo", Some("repo")),
            ("other", "missing repo tree", Some("repo")),
            ("other", "missing", None),
            ("repo", "other repo", Some("repo")),
            ("repo/sub", "repo", Some("repo/sub")),
            ("repo/sub", " > repo", Some("repo/sub")),
            ("repo/sub", "repo > repo other", Some("repo/sub")),
            ("repo/sub", "repo > repo/tree", Some("repo/tree")),
            ("repo/sub", "repo > repo repo/tree", Some("repo/tree")),
            ("repo/sub", "repo > repo/tree > repo", Some("repo/sub")),
            ("repo", "repo repo/module repo/sub", Some("repo")),
            ("repo", "repo > tree repo", Some("tree")),
            ("repo", "repo > repo tree", Some("repo")),
            ("repo", "tree repo", Some("repo")),
            ("repo/tree", "repo", Some("repo/tree")),
            ("repo/tree", "repo repo/tree", Some("repo/tree")),
            ("repo/tree", "repo/tree > repo", Some("repo")),
            ("other", "repo > ", None),
        ] {
            let mut roots = ClientRoots::default();
            for list in lists.split('>') {
                roots.update(list.split_whitespace().map(|it| top.join(it)).collect());
            }
            let chosen = roots.choose(Some(&top.join(working)), |_| true);
            assert_eq!(chosen, expected.map(|it| top.join(it)), "{lists} in {working}");
        }
    }
}
