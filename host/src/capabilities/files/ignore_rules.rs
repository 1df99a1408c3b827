//! The `.gitignore` files that apply in one directory. Those above the root are out of reach.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub const FILE_NAME: &str = ".gitignore";
const FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct IgnoreRules {
    innermost: Option<Arc<Layer>>,
    is_in_checkout: bool,
}

struct Layer {
    rules: Gitignore,
    /// How much of a path from the root lies above this file's directory.
    prefix_length: usize,
    outer: Option<Arc<Layer>>,
}

impl IgnoreRules {
    /// The rules inside `dir`, which is at `path` from the root and directly under these rules.
    pub fn enter(&self, dir: &Dir, path: &str) -> Self {
        let is_in_checkout = self.is_in_checkout || dir.symlink_metadata(".git").is_ok();
        let Some(text) = read(dir) else { return Self { is_in_checkout, ..self.clone() } };

        let mut builder = GitignoreBuilder::new(".");
        for line in text.trim_start_matches('\u{feff}').lines() {
            if is_in_checkout || !hides_whole_tree(line, path.is_empty()) {
                // Like git, pass over a pattern that makes no sense.
                let _ = builder.add_line(None, line);
            }
        }
        let layer = Layer {
            rules: builder.build().unwrap_or_else(|_| Gitignore::empty()),
            prefix_length: if path.is_empty() { 0 } else { path.len() + 1 },
            outer: self.innermost.clone(),
        };
        Self { innermost: Some(Arc::new(layer)), is_in_checkout }
    }

    /// Whether a walk leaves out the thing at `path`, which is directly in this directory.
    pub fn exclude(&self, path: &str, is_directory: bool) -> bool {
        if is_directory && path.rsplit('/').next().is_some_and(|name| name.starts_with('.')) {
            return true;
        }
        for layer in
            std::iter::successors(self.innermost.as_deref(), |layer| layer.outer.as_deref())
        {
            match layer.rules.matched(Path::new(&path[layer.prefix_length..]), is_directory) {
                Match::None => {}
                decision => return decision.is_ignore(),
            }
        }
        false
    }
}

/// Debian's source tarballs end their `.gitignore` with `/*`, which is meant for the packager's
/// repository. A bare `*` further down is how build directories hide themselves, and stands.
fn hides_whole_tree(line: &str, is_root: bool) -> bool {
    let line = line.trim_end();
    line == "/*" || (is_root && matches!(line, "*" | "**" | "/**" | "**/*"))
}

fn read(dir: &Dir) -> Option<String> {
    let mut options = OpenOptions::new();
    options.read(true).nonblock(true).follow(FollowSymlinks::No);
    let mut bytes = Vec::new();
    dir.open_with(FILE_NAME, &options).ok()?.take(FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 > FILE_BYTES {
        // The start of a pattern may match far more than the whole.
        let end = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        bytes.truncate(end);
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
