//! Decides which entries of a directory a walk skips. `docs/indexing.md` lists the rules in order.
//!
//! Callers pass paths relative to the root. Internally, paths are relative to the top of the
//! working tree, which may be above the root.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git;
use super::git::Repository;
use super::root;
use super::walk_context::WalkContext;

const GITIGNORE: &str = ".gitignore";
const DOT_IGNORE: &str = ".ignore";
const FILE_BYTES: u64 = 1 << 20;
/// A directory that holds one of these is a virtual environment.
const VIRTUALENV_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
const INSTALLED_PACKAGES: [&str; 2] = ["node_modules", "site-packages"];

#[derive(Clone)]
pub struct IgnoreRules {
    context: Arc<WalkContext>,
    /// The innermost repository, and the length of the path prefix that leads to its working tree.
    repository: Option<(Arc<Repository>, usize)>,
    gitignores: Layers,
    dot_ignores: Layers,
    coverage: Coverage,
}

/// Which of a directory's entries a walk visits.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// `[sources] include` matches the directory, so ignore files do not apply.
    Included,
    Usual,
    /// The directory is ignored, but git tracks some files in it.
    OnlyTracked,
    /// The directory is ignored, but `[sources] include` matches some files in it.
    OnlyIncluded,
}

/// Ignore files, the innermost first.
#[derive(Clone, Default)]
struct Layers(Option<Arc<Layer>>);

struct Layer {
    rules: Gitignore,
    /// The length of the path prefix that leads to this ignore file's directory.
    prefix_length: usize,
    outer: Layers,
}

/// Whether making, changing or removing a file of this name changes the rules.
pub fn is_rule_file(name: &str) -> bool {
    [GITIGNORE, DOT_IGNORE].contains(&name) || VIRTUALENV_MARKERS.contains(&name)
}

impl IgnoreRules {
    /// Returns the rules that the root inherits from its ancestors.
    pub fn inherited_by_root(context: &Arc<WalkContext>) -> Self {
        let mut rules = Self {
            context: context.clone(),
            repository: None,
            gitignores: Layers::default(),
            dot_ignores: Layers::default(),
            coverage: Coverage::Usual,
        };
        let mut path = String::new();
        for name in context.to_root.split_terminator('/') {
            let directory = context.top.join(&path);
            for file in [GITIGNORE, DOT_IGNORE] {
                context.inputs.note(&directory.join(file));
            }
            if let Ok(dir) = Dir::open_ambient_dir(directory, ambient_authority()) {
                rules.add_files_of(&dir, &path, false);
            }
            path = root::join(&path, name);
            // If the root itself is ignored, the user still wants its files. An example is a home
            // directory that is a repository and ignores `*`.
            if rules
                .dot_ignores
                .matched(&path, true)
                .or(rules.gitignores.matched(&path, true))
                .is_ignore()
            {
                (rules.gitignores, rules.dot_ignores) = Default::default();
                break;
            }
        }
        rules
    }

    pub fn context(&self) -> &Arc<WalkContext> {
        &self.context
    }

    /// Returns the rules inside the child directory `dir`, whose path relative to the root is
    /// `path`.
    pub fn enter(&self, dir: &Dir, path: &str) -> Self {
        let (mut inner, is_root, path) = (self.clone(), path.is_empty(), self.path_from_top(path));
        if !is_root {
            inner.coverage = self.coverage_of(&path, true).unwrap_or(Coverage::OnlyIncluded);
            let is_environment = || VIRTUALENV_MARKERS.iter().any(|mark| dir.exists(mark));
            let is_named = || {
                self.sources_match(&self.context.sources.include, &path, true).is_ignore()
                    || self.dot_ignores.matched(&path, true).is_whitelist()
            };
            if self.context.is_workspace && is_environment() && !is_named() {
                inner.coverage = match inner.coverage {
                    Coverage::OnlyIncluded => Coverage::OnlyIncluded,
                    _ => Coverage::OnlyTracked,
                };
            }
        }
        inner.add_files_of(dir, &path, is_root);
        inner
    }

    fn add_files_of(&mut self, dir: &Dir, path: &str, is_root: bool) {
        let prefix_length = if path.is_empty() { 0 } else { path.len() + 1 };
        let is_workspace = self.context.is_workspace;
        if is_workspace && dir.symlink_metadata(git::DIRECTORY).is_ok() {
            // As in git, an outer repository's ignore rules do not apply inside an inner one.
            let repository = self.context.repository(path);
            self.gitignores = Layers::default();
            self.gitignores
                .push(String::from_utf8_lossy(&repository.excludes).lines(), prefix_length);
            self.repository = Some((repository, prefix_length));
            if self.coverage != Coverage::OnlyIncluded {
                self.coverage = Coverage::Usual;
            }
        }
        if let Some(text) = read(dir, GITIGNORE) {
            let lines =
                text.lines().filter(|it| !hides_whole_tree(it, is_root) || self.is_checkout());
            self.gitignores.push(lines.collect::<Vec<_>>(), prefix_length);
        }
        if is_workspace && let Some(text) = read(dir, DOT_IGNORE) {
            self.dot_ignores.push(text.lines(), prefix_length);
        }
    }

    /// Whether the root is part of a git checkout. An untracked directory in a working tree, such
    /// as an unpacked tarball, is not.
    fn is_checkout(&self) -> bool {
        let to_root = &self.context.to_root;
        self.repository.as_ref().is_some_and(|(_, prefix_length)| {
            *prefix_length >= to_root.len() || self.is_tracked(to_root, true)
        })
    }

    /// Whether a walk skips `path`, a direct child of this directory.
    pub fn exclude(&self, path: &str, is_directory: bool) -> bool {
        self.coverage_of(&self.path_from_top(path), is_directory).is_none()
    }

    /// Whether the decision to skip `path` depends on whether git tracks it.
    pub fn depends_on_tracking(&self, path: &str, is_directory: bool) -> bool {
        let path = self.path_from_top(path);
        self.decide(&path, is_directory, || true) != self.decide(&path, is_directory, || false)
    }

    fn coverage_of(&self, path: &str, is_directory: bool) -> Option<Coverage> {
        self.decide(path, is_directory, || self.is_tracked(path, is_directory))
    }

    /// Returns how much of `path` a walk covers, or `None` if it is skipped.
    fn decide(
        &self,
        path: &str,
        is_directory: bool,
        is_tracked: impl FnOnce() -> bool,
    ) -> Option<Coverage> {
        let (name, sources) = (path.rsplit('/').next().unwrap_or(path), &self.context.sources);
        let matched = |patterns| self.sources_match(patterns, path, is_directory);
        if name == git::DIRECTORY || matched(&sources.exclude).is_ignore() {
            return None;
        }
        // The matcher treats every list as an ignore list, so `ignore` here only means that a
        // pattern matched.
        let included = matched(&sources.include);
        if included.is_ignore() {
            return Some(Coverage::Included);
        }
        let on_the_way =
            || matched(&sources.include_parents).is_ignore().then_some(Coverage::OnlyIncluded);
        let is_left_out = match (self.coverage, self.dot_ignores.matched(path, is_directory)) {
            (Coverage::Included, _) => included.is_whitelist(),
            (Coverage::OnlyIncluded, _) | (_, Match::Ignore(())) => return on_the_way(),
            (_, Match::Whitelist(())) => return Some(Coverage::Usual),
            (Coverage::OnlyTracked, _) => true,
            (Coverage::Usual, _) => self.gitignores.matched(path, is_directory).is_ignore(),
        };
        let is_installed = self.context.is_workspace && INSTALLED_PACKAGES.contains(&name);
        if !(is_left_out || (is_directory && (name.starts_with('.') || is_installed))) {
            Some(self.coverage)
        } else if is_tracked() {
            Some(Coverage::OnlyTracked)
        } else {
            on_the_way()
        }
    }

    fn sources_match(&self, patterns: &Gitignore, path: &str, is_directory: bool) -> Match<()> {
        patterns.matched(&path[self.context.sources_prefix..], is_directory).map(drop)
    }

    fn is_tracked(&self, path: &str, is_directory: bool) -> bool {
        self.repository.as_ref().is_some_and(|(repository, prefix_length)| {
            let (index, path) = (repository.index(), &path[*prefix_length..]);
            index.has(path) || (is_directory && index.has_below(path))
        })
    }

    fn path_from_top<'a>(&'a self, path: &'a str) -> Cow<'a, str> {
        match (self.context.to_root.as_str(), path) {
            ("", _) => path.into(),
            (to_root, "") => to_root.trim_end_matches('/').into(),
            (to_root, _) => [to_root, path].concat().into(),
        }
    }
}

impl Layers {
    fn push<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>, prefix_length: usize) {
        let mut builder = GitignoreBuilder::new(".");
        for line in lines {
            // Skip an invalid pattern, as git does.
            let _ = builder.add_line(None, line);
        }
        if let Some(rules) = builder.build().ok().filter(|rules| !rules.is_empty()) {
            *self = Self(Some(Arc::new(Layer { rules, prefix_length, outer: self.clone() })));
        }
    }

    fn matched(&self, path: &str, is_directory: bool) -> Match<()> {
        std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref())
            .map(|layer| layer.rules.matched(Path::new(&path[layer.prefix_length..]), is_directory))
            .find(|decision| !decision.is_none())
            .map_or(Match::None, |decision| decision.map(drop))
    }
}

/// Whether a line would ignore the whole tree, and so should be disregarded. Debian's source
/// tarballs end their `.gitignore` with `/*`, which is meant for the packager's repository. A bare
/// `*` in a subdirectory is honoured, since build directories use it.
fn hides_whole_tree(line: &str, is_root: bool) -> bool {
    let line = line.trim_end();
    line == "/*" || (is_root && matches!(line, "*" | "**" | "/**" | "**/*"))
}

fn read(dir: &Dir, name: &str) -> Option<String> {
    let mut options = OpenOptions::new();
    options.read(true).nonblock(true).follow(FollowSymlinks::No);
    let mut bytes = Vec::new();
    dir.open_with(name, &options).ok()?.take(FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 > FILE_BYTES {
        // Drop the truncated last line, since a partial pattern may match far more than the full
        // one.
        let end = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        bytes.truncate(end);
    }
    Some(mortise_text::decode(&bytes).into_owned())
}
