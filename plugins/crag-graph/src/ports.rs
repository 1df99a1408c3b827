//! What the graph needs from outside. `host` supplies it in a component, and tests do natively.

use std::rc::Rc;

use mortise_sdk::Result;
use mortise_sdk::files::{Entry as FileEntry, Listing};
use mortise_sdk::http::{Failure, Request, Response};
use mortise_sdk::plugins::{ParsedConfig, ParsedFile, Parser};
use mortise_sdk::store::{Cell, Entry};

/// One database, as `store.database` in `wit/` describes it.
pub trait Tables {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>>;
    fn scan(&self, table: &str, start: &[u8], end: Option<&[u8]>, limit: u32)
    -> Result<Vec<Entry>>;
    fn commit(&self, changes: &[Cell], expected: &[Cell]) -> Result<()>;
    fn clear(&self) -> Result<()>;
}

impl dyn Tables + '_ {
    /// Every entry whose key starts with `prefix`.
    pub fn each_with_prefix(
        &self,
        table: &str,
        prefix: &[u8],
        mut visit: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let end = prefix.iter().rposition(|&byte| byte < u8::MAX).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end
        });
        let mut start = prefix.to_vec();
        loop {
            let entries = self.scan(table, &start, end.as_deref(), 4096)?;
            let Some(last) = entries.last() else { return Ok(()) };
            start = [last.key.as_slice(), &[0]].concat();
            entries.into_iter().try_for_each(&mut visit)?;
        }
    }
}

/// Read-only access by absolute path, inside the workspace or wherever else the grants allow.
pub trait Files {
    fn stat(&self, absolute: &str) -> Result<FileEntry>;
    fn read(&self, absolute: &str) -> Result<Vec<u8>>;
    /// The entries of one directory. Their paths are bare names.
    fn list(&self, absolute: &str) -> Result<Vec<FileEntry>>;
}

/// The server of the small model.
pub trait ModelServer {
    /// The model that the operator has named.
    fn default_model(&self) -> Option<String>;
    /// An error says how to grant one. It connects to nothing.
    fn address(&self) -> Result<String>;
    fn send_all(&self, requests: &[Request]) -> Vec<Result<Response, Failure>>;
}

/// One workspace, as the current caller sees it.
pub trait Workspace {
    fn root(&self) -> &str;

    /// Where the index is kept.
    fn graph_tables(&self) -> Result<Rc<dyn Tables>>;
    /// Where the loaded config is kept, apart from the index so that it outlives a rebuild.
    fn config_tables(&self) -> Result<Rc<dyn Tables>>;
    /// Kept in the user's data directory, where no repository can put anything.
    fn user_tables(&self) -> Result<Rc<dyn Tables>>;
    /// Kept in memory while the caller is connected, and shared by all of the caller's workspaces.
    fn session_tables(&self) -> Result<Rc<dyn Tables>>;

    /// Whether the host serves several people, whose choices are not stored with the workspace.
    fn is_shared(&self) -> bool {
        false
    }

    fn files(&self) -> Rc<dyn Files>;

    /// Brings the index up to date, and says whether that is done or still going on.
    fn refresh(&self, rebuild: bool) -> Result<bool>;

    fn walk(&self, starts: &[String], patterns: &[String]) -> Result<Listing>;
    fn list(&self, directory: &str) -> Result<Vec<FileEntry>>;
    /// `path` is relative to the root, or an absolute one that was handed to this call.
    fn read(&self, path: &str) -> Result<Vec<u8>>;
    /// Up to `length` bytes. `path` is relative to the root, or absolute as for [`Files`].
    fn read_start(&self, path: &str, length: u32) -> Result<Vec<u8>>;
    /// Writes a small file in the plugin's own folder in the workspace.
    fn write_own_file(&self, path: &str, content: &[u8]) -> Result<()>;
    fn stamp(&self, path: &str) -> Result<u64>;

    fn grammars(&self) -> Result<Vec<Parser>>;
    /// Gives some more of the files on each call, and none at the end.
    fn outline(&self, paths: &[String]) -> Result<Box<dyn FnMut() -> Vec<ParsedFile> + '_>>;
    fn parse_config(&self, file_name: &str, content: &[u8]) -> Result<ParsedConfig>;

    fn progress(&self, done: u64, total: u64, message: &str);

    /// None where there is no network to be granted.
    fn model_server(&self) -> Option<&dyn ModelServer> {
        None
    }
}
