//! Finds the symlinks that make a walk miss files, since walks never follow them.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;

use super::ignore_rules::IgnoreRules;
use super::root;
use super::root::Root;
use mortise_config::home;

pub struct Links<'a> {
    root: &'a Root,
    top: &'a Dir,
    inherited_by_root: &'a IgnoreRules,
    /// The cached ignore rules of each directory on the way to a link's target.
    rules: HashMap<String, IgnoreRules>,
}

impl<'a> Links<'a> {
    pub fn new(root: &'a Root, top: &'a Dir, inherited_by_root: &'a IgnoreRules) -> Self {
        Self { root, top, inherited_by_root, rules: HashMap::new() }
    }

    /// What to report about the link at `path`, which is under `rules`.
    pub fn problem(
        &mut self,
        path: &str,
        rules: &IgnoreRules,
        wants: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let resolved = self.resolve(path).and_then(|it| Ok((self.top.metadata(&it)?, it)));
        let (metadata, target) = match resolved {
            Ok(found) => found,
            // A broken link may have been meant as an ignored directory, such as a shared
            // `node_modules`.
            Err(_) if rules.exclude(path, true) => return None,
            Err(error) => return Some(broken(&error)),
        };
        let is_directory = metadata.is_dir();
        let is_wanted =
            |path: &Path| path.file_name().and_then(|it| it.to_str()).is_some_and(&wants);
        let would_be_visited = if is_directory {
            !rules.exclude(path, true)
        } else {
            metadata.is_file() && is_wanted(Path::new(path))
        };
        if !would_be_visited {
            return None;
        }
        // A target with a different extension would be parsed as another kind of file.
        let is_alike = Path::new(path).extension().is_none_or(|it| Some(it) == target.extension());
        let is_visited = (is_directory || (is_alike && is_wanted(&target)))
            && self.reaches(&target, is_directory);
        (!is_visited).then(|| format!("it is a symlink to {}, which is left out", target.display()))
    }

    /// Returns the link's target relative to the root. cap-std rejects absolute links, even those
    /// that point inside the root.
    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        self.top.canonicalize(path).or_else(|error| {
            let real = home::real(&Path::new(&self.root.path).join(path));
            match real.strip_prefix(&self.root.path) {
                Ok(inside) if root::is_escape(&error) => {
                    self.top.canonicalize(Path::new(".").join(inside))
                }
                _ => Err(error),
            }
        })
    }

    /// Whether a walk of the whole root visits `target`, which must be free of symlinks.
    fn reaches(&mut self, target: &Path, is_directory: bool) -> bool {
        let mut parts = target.components().filter(|part| *part != Component::CurDir).peekable();
        let (mut path, mut rules) = (String::new(), self.inherited_by_root.clone());
        while let Some(part) = parts.next() {
            let (Some(name), Some(inner)) = (part.as_os_str().to_str(), self.enter(&path, &rules))
            else {
                return false;
            };
            (path, rules) = (root::join(&path, name), inner);
            if rules.exclude(&path, is_directory || parts.peek().is_some()) {
                return false;
            }
        }
        !self.root.privacy.hides(&Path::new(&self.root.path).join(path))
    }

    fn enter(&mut self, path: &str, outer: &IgnoreRules) -> Option<IgnoreRules> {
        if !self.rules.contains_key(path) {
            let dir = self.top.open_dir(Path::new(".").join(path)).ok()?;
            self.rules.insert(path.to_owned(), outer.enter(&dir, path));
        }
        self.rules.get(path).cloned()
    }
}

fn broken(error: &io::Error) -> String {
    #[cfg(unix)]
    if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) {
        return "it is a symlink loop".to_owned();
    }
    match error.kind() {
        _ if root::is_escape(error) => {
            "it is a symlink that is absolute or leads outside the root".to_owned()
        }
        io::ErrorKind::NotFound => "it is a symlink to nothing".to_owned(),
        _ => format!("it is a symlink that cannot be followed: {error}"),
    }
}
