//! The context that affects a walk of a root: the enclosing git repositories and the project's
//! settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::git;
use super::git::Repository;
use super::inputs::Inputs;
use super::{Privacy, Root};
use mortise_bindings::{Error, Result};
use mortise_config::file;
use mortise_config::sources::Sources;

pub struct WalkContext {
    /// False for a data directory, such as an agent's transcripts. Git's ignore rules do not apply
    /// there.
    pub is_workspace: bool,
    /// The top of the working tree that holds the root, or else the root.
    pub top: PathBuf,
    /// The path from `top` to the root. It is empty, or ends with a slash.
    pub to_root: String,
    pub sources: Sources,
    /// The length of the path prefix from `top` to the directory of the `mortise.toml` that sets
    /// `sources`.
    pub sources_prefix: usize,
    pub inputs: Inputs,
    repositories: Mutex<BTreeMap<String, Arc<Repository>>>,
    privacy: Arc<Privacy>,
}

impl WalkContext {
    pub fn of(root: &Root) -> Result<Arc<Self>> {
        let (path, is_workspace) = (Path::new(&root.path), root.is_workspace);
        let has_git = |it: &&Path| is_workspace && it.join(git::DIRECTORY).exists();
        let top = path.ancestors().find(has_git).unwrap_or(path);
        let from_top = |directory: &Path| -> String {
            let parts = directory.strip_prefix(top).into_iter().flatten();
            parts.map(|part| format!("{}/", part.display())).collect()
        };
        let (inputs, mut sources, mut sources_prefix) = (Inputs::default(), Sources::default(), 0);
        for directory in path.ancestors().take_while(|it| is_workspace && it.starts_with(top)) {
            let settings = directory.join(file::NAME);
            inputs.note(&settings);
            if settings.is_file() {
                sources =
                    Sources::read(&settings).map_err(|it| Error::invalid(format!("{it:#}")))?;
                sources_prefix = from_top(directory).len();
                break;
            }
        }
        Ok(Arc::new(Self {
            is_workspace,
            top: top.to_owned(),
            to_root: from_top(path),
            sources,
            sources_prefix,
            inputs,
            repositories: Mutex::default(),
            privacy: root.privacy.clone(),
        }))
    }

    /// The repository whose working tree starts at `path` from the top.
    pub fn repository(&self, path: &str) -> Arc<Repository> {
        let open = || Arc::new(Repository::open(&self.top.join(path), &self.inputs, &self.privacy));
        self.repositories.lock().entry(path.to_owned()).or_insert_with(open).clone()
    }

    /// Returns the repositories found so far, by their paths relative to `top`.
    pub fn repositories(&self) -> BTreeMap<String, Arc<Repository>> {
        self.repositories.lock().clone()
    }

    /// Converts a path relative to `top` into one relative to the root, or `None` if it is outside
    /// the root.
    pub fn below_root<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.to_root)
    }
}
