//! What a git repository tracks and excludes. It is read from git's files, and no program is run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::{File as GitConfig, Source};
use gix_index::hash::Kind as HashKind;
use parking_lot::Mutex;

use super::Privacy;
use super::inputs::Inputs;
use mortise_config::{file, home};

pub const DIRECTORY: &str = ".git";

pub struct Repository {
    /// The exclude patterns that apply to the whole working tree, lowest precedence first.
    pub excludes: Vec<u8>,
    index_path: PathBuf,
    hash: HashKind,
    /// Read on first use, since a walk that meets nothing ignored has no need of it.
    index: Mutex<Option<Arc<Index>>>,
}

/// The paths in git's index, relative to the top of the working tree.
pub struct Index {
    /// The sorted paths. A submodule appears as a single path.
    paths: Vec<String>,
    pub failure: Option<String>,
    file: Inputs,
}

impl Repository {
    /// Opens the repository at `top`. In a linked worktree or a submodule, `.git` is a file that
    /// points to the real directory.
    pub fn open(top: &Path, inputs: &Inputs, privacy: &Privacy) -> Self {
        let read = |path: &Path| {
            inputs.note(path);
            let is_private = path.exists() && privacy.hides(&home::real(path));
            if is_private { Vec::new() } else { file::read(path).unwrap_or_default() }
        };
        let named_in = |path: &Path, prefix: &str| {
            let text = String::from_utf8(file::read(path).ok()?).ok()?;
            let name = text.strip_prefix(prefix)?.trim();
            (!name.is_empty()).then(|| path.parent().unwrap_or(top).join(name))
        };
        let own = named_in(&top.join(DIRECTORY), "gitdir:").unwrap_or(top.join(DIRECTORY));
        let common = named_in(&own.join("commondir"), "").unwrap_or(own.clone());

        let home = std::env::home_dir();
        let places = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
        let conditions = includes::conditional::Context { git_dir: Some(&own), branch_name: None };
        let includes = includes::Options::follow(places, conditions);
        let options = init::Options { includes, ..Default::default() };
        let parse = |(source, path): (Source, PathBuf)| {
            let (bytes, origin) = (read(&path), Metadata::from(source).at(&path));
            let mut config = GitConfig::from_bytes_no_includes(&bytes, origin, options).ok()?;
            // A repository's local config is untrusted, and could include a file of any size.
            if source != Source::Local {
                config.resolve_includes_with_observer(options, |path| inputs.note(path)).ok()?;
            }
            Some(config)
        };
        let mut variable = |name: &str| std::env::var_os(name);
        let mut files = Vec::new();
        // gix would run git to find the system's config.
        if variable("GIT_CONFIG_NOSYSTEM").is_none() {
            let system = variable("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into());
            files.push((Source::System, system.into()));
        }
        for source in [Source::Git, Source::User] {
            files.extend(source.storage_location(&mut variable).map(|path| (source, path)));
        }
        let local = [common.join("config"), own.join("config.worktree")];
        files.extend(local.map(|path| (Source::Local, path)));
        let configs: Vec<GitConfig> = files.into_iter().filter_map(parse).collect();

        let global = match configs.iter().rev().find_map(|it| it.path("core.excludesFile")) {
            Some(named) => named.interpolate(places).ok().map(|path| top.join(path)),
            None => (variable("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from))
                .or_else(|| Some(home.as_ref()?.join(".config")))
                .map(|directory| directory.join("git/ignore")),
        };
        let mut excludes = Vec::new();
        for path in global.into_iter().chain([common.join("info/exclude")]) {
            excludes.extend(mortise_text::decode(&read(&path)).as_bytes());
            excludes.push(b'\n');
        }
        let format = configs.iter().rev().find_map(|it| it.string("extensions.objectFormat"));
        let is_sha256 = format.is_some_and(|it| it == "sha256");
        let hash = if is_sha256 { HashKind::Sha256 } else { HashKind::Sha1 };
        Self { excludes, index_path: own.join("index"), hash, index: Mutex::default() }
    }

    pub fn index(&self) -> Arc<Index> {
        self.index.lock().get_or_insert_with(|| Arc::new(self.read_index())).clone()
    }

    /// Why the index could not be read, if it was needed.
    pub fn failure(&self) -> Option<String> {
        self.index.lock().as_ref()?.failure.clone()
    }

    pub fn has_stale_index(&self) -> bool {
        self.index().file.have_changed()
    }

    /// Reloads the index, and returns the paths that were added or removed, or `None` if that is
    /// unknown.
    pub fn refresh_index(&self) -> Option<Vec<String>> {
        let (old, new) = (self.index(), Arc::new(self.read_index()));
        *self.index.lock() = Some(new.clone());
        if old.failure.is_some() || new.failure.is_some() {
            return None;
        }
        let only_in = |this: &Index, other: &Index| -> Vec<String> {
            this.paths.iter().filter(|path| !other.has(path)).cloned().collect()
        };
        Some(match old.paths == new.paths {
            true => Vec::new(),
            false => [only_in(&old, &new), only_in(&new, &old)].concat(),
        })
    }

    fn read_index(&self) -> Index {
        let file = Inputs::default();
        file.note(&self.index_path);
        match self.index_file() {
            Ok(None) => Index { paths: Vec::new(), failure: None, file },
            Ok(Some(index)) => {
                let paths = index.entries().iter().map(|entry| entry.path(&index).to_string());
                let mut paths: Vec<String> = paths.collect();
                paths.sort();
                Index { paths, failure: None, file }
            }
            Err(failure) => Index { paths: Vec::new(), failure: Some(failure), file },
        }
    }

    pub(crate) fn index_file(&self) -> Result<Option<gix_index::File>, String> {
        // A new repository has no index, and opening a FIFO would block forever.
        if !self.index_path.is_file() {
            return Ok(None);
        }
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let skip_checksum = true;
        let file = gix_index::File::at(&self.index_path, self.hash, skip_checksum, options);
        file.map(Some).map_err(|error| error.to_string())
    }
}

impl Index {
    pub fn has(&self, path: &str) -> bool {
        self.paths.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    pub fn has_below(&self, directory: &str) -> bool {
        let prefix = format!("{}/", directory.trim_end_matches('/'));
        let next = self.paths.partition_point(|it| *it < prefix);
        self.paths.get(next).is_some_and(|it| it.starts_with(&prefix))
    }
}
