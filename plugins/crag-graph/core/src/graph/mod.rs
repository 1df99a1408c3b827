//! The call graph under one config.
//!
//! Nothing is computed ahead of a query. A [`CallGraph`] resolves only the names that an answer
//! touches, expands only the code that may hold them, and caches the results.

mod callees;
mod callers;
mod chunks;
mod entry_points;
mod functions;
mod impact;
mod indirect;
mod link;
mod linker;
mod macros;
mod made;
mod merge;
mod overview;
mod pasting;
mod paths;
mod scoped;
mod selection;
mod sites;
mod source_text;
pub mod symbols;
mod text_sites;
mod unread;

use std::cell::OnceCell;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use mortise_frontend::Slot;
use rustc_hash::FxHashSet;

use crate::config::Config;
use crate::gaps::Unlinked;
use crate::index::{FileId, IndexReader};
use crate::memo::Memo;
use crate::preprocessor::{Mode, Preprocessor};
pub use callers::{Callers, Wanted};
pub use entry_points::{EntryKind, EntryPoint};
pub use functions::FunctionId;
pub use impact::{Impact, Reached};
pub use link::{Follow, Link, LinkKind};
pub use paths::{Hop, PathOutcome};
pub use scoped::{Certainty, Resolution};
pub use selection::Selection;
pub use source_text::SourceText;

/// Answers who calls what under one config. It is valid for one generation of the index.
#[derive(Default)]
pub struct CallGraph {
    pub index: Rc<IndexReader>,
    pub preprocessor: Preprocessor,
    chunks: Memo<(chunks::ChunkId, Mode), Rc<chunks::Chunk>>,
    /// The path searches that reached their limit, which would take as long again.
    abandoned_paths: Memo<(Selection, Selection, Follow), PathOutcome>,
    /// The residual condition of each function that a macro makes.
    made: Memo<FunctionId, Cond>,
    made_functions: Memo<(Rc<str>, Mode), Rc<[FunctionId]>>,
    sites: Memo<(Rc<str>, sites::Query), Rc<sites::Sites>>,
    paste_sites: Memo<(pasting::Pasters, sites::Query), Rc<pasting::PasteSites>>,
    /// The lines that use an object-like macro, by its name and its file.
    bare_uses: Memo<(Rc<str>, FileId), text_sites::Lines>,
    unindexed_includes: OnceCell<FxHashSet<String>>,
    /// For each word, those of these files that have it.
    included_words: Memo<Rc<str>, Vec<FileId>>,
    searches: Memo<Selection, callers::Search>,
    resolved: Memo<(FileId, u32, Rc<str>), Vec<FunctionId>>,
    pointer_calls: Memo<Symbol, Rc<[Link]>>,
    stores: Memo<Slot, Rc<[Link]>>,
    table_words: Memo<FileId, Rc<FxHashSet<Symbol>>>,
    unlinked: Memo<FunctionId, Unlinked>,
    /// For each name, the unparsed files that contain it, with the reason for each.
    unread: Memo<Rc<str>, Vec<(String, String)>>,
    scoped: scoped::Caches,
    symbols: symbols::Caches,
}

impl CallGraph {
    pub fn new(index: Rc<IndexReader>, config: Config) -> Self {
        Self { preprocessor: Preprocessor::new(index.clone(), config), index, ..Self::default() }
    }

    pub fn config(&self) -> &Config {
        &self.preprocessor.config
    }
}
