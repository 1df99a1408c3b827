//! Access to the files of a source tree.

use mortise_text::path;

/// A glob is matched against at most this many directories.
const MAX_DIRECTORIES: usize = 20_000;

/// All paths are absolute, and use `/`.
pub trait Tree {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// The names in a directory. It is empty for anything else.
    fn list(&self, directory: &str) -> Vec<String>;

    fn exists(&self, path: &str) -> bool;
}

impl dyn Tree + '_ {
    pub fn text(&self, path: &str) -> Option<String> {
        Some(mortise_text::decode_source(&self.read(path)?).into_owned())
    }

    /// The sorted paths that match `pattern`, which is relative to `directory` or absolute.
    pub fn glob(&self, directory: &str, pattern: &str) -> Vec<String> {
        let is_glob = |part: &str| part.contains(['*', '?', '[']);
        let parts: Vec<&str> = pattern.split('/').collect();
        let fixed = parts.iter().take_while(|part| !is_glob(part)).count();
        let mut found = vec![path::join(directory, &parts[..fixed].join("/"))];
        for &part in &parts[fixed..] {
            let below = |parent: &String| match is_glob(part) {
                true => {
                    let mut names = self.list(parent);
                    names.retain(|it| !it.starts_with('.') && fast_glob::glob_match(part, it));
                    names.iter().map(|name| path::join(parent, name)).collect()
                }
                false => vec![path::join(parent, part)],
            };
            found = found.iter().take(MAX_DIRECTORIES).flat_map(below).collect();
        }
        found.retain(|path| self.exists(path));
        found.sort_unstable();
        found
    }
}
