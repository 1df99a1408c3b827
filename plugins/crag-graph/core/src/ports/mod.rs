//! What the embedder provides: storage, files and parsers.
//!
//! The component implements these traits with the host's capabilities, and tests do so in memory.

mod files;
pub mod outline;
mod parsers;
mod tables;

use std::rc::Rc;

use crate::Result;
pub use files::{FileEntry, FileKind, Files, Listing, WalkProblem};
pub use parsers::{Diagnostic, Grammar, ParsedConfig, ParsedFile, ParsedSource, ParsedUnit};
pub use tables::{Cell, TableEntry, Tables};

/// One source tree and its stores, as the current caller sees them.
pub trait Workspace {
    /// The absolute path of the tree.
    fn root(&self) -> &str;

    /// The store that holds the index.
    fn graph_tables(&self) -> Result<Rc<dyn Tables>>;
    /// Replaces the index with that of another checkout of the repository, whose root it gives.
    fn inherit_graph_tables(&self) -> Result<Option<String>>;
    /// The store that holds the loaded config. It is separate so that it survives a rebuild.
    fn config_tables(&self) -> Result<Rc<dyn Tables>>;
    /// A store in the user's data directory, which a repository cannot tamper with.
    fn user_tables(&self) -> Result<Rc<dyn Tables>>;
    /// An in-memory store that lasts while the caller is connected. All of the caller's workspaces
    /// share it.
    fn session_tables(&self) -> Result<Rc<dyn Tables>>;

    /// Whether the server has several users. If so, a loaded config is not stored in the workspace.
    fn is_shared(&self) -> bool {
        false
    }

    fn files(&self) -> Rc<dyn Files>;

    /// Lists the files at or below `starts` whose names match the globs. A later glob wins, `!`
    /// negates one, and no globs match every file.
    fn walk(&self, starts: &[String], patterns: &[String]) -> Result<Listing>;
    /// Walks the whole tree, and gives a digest of the listing. If that equals `known`, the listing
    /// has only its problems.
    fn walk_if_changed(&self, patterns: &[String], known: Option<u64>) -> Result<(u64, Listing)>;
    /// For each path, its stamp in the checkout at `other` if it is the same file there, or else 0.
    fn equal_stamps(&self, other: &str, paths: &[String]) -> Result<Vec<u64>>;
    /// Lists one directory, including the files that git ignores.
    fn list(&self, directory: &str) -> Result<Vec<FileEntry>>;
    /// Reads a file. `path` is relative to the root, or an absolute path from the tool's arguments.
    fn read(&self, path: &str) -> Result<Vec<u8>>;
    /// Reads up to `length` bytes. `path` is relative to the root, or absolute as for [`Files`].
    fn read_start(&self, path: &str, length: u32) -> Result<Vec<u8>>;
    /// Writes a small file in the plugin's own directory in the workspace.
    fn write_own_file(&self, path: &str, content: &[u8]) -> Result<()>;

    fn grammars(&self) -> Result<Vec<Grammar>>;
    /// Starts to parse the files. Each call of the result returns the next batch, which is empty
    /// at the end.
    fn outline(&self, paths: &[String]) -> Result<Box<dyn FnMut() -> Vec<ParsedFile> + '_>>;
    /// Parses some text as if it were the content of a file of this name.
    fn parse_source(&self, file_name: &str, content: &[u8]) -> Result<ParsedSource>;

    fn parse_config(&self, file_name: &str, content: &[u8]) -> Result<ParsedConfig>;

    fn progress(&self, done: u64, total: u64, message: &str);
}
