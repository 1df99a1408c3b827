//! The call graph under one config.
//!
//! Nothing is computed ahead of a query. A [`CallGraph`] resolves only the names that an answer
//! touches, asks its [`Preprocessor`] which of them are compiled, and caches the results.

mod binding;
mod calls;
mod expansion;
mod functions;
mod indirect;
mod programs;
mod scoped;
mod selection;
mod source_text;
mod unread;

use std::rc::Rc;

use crate::config::Config;
use crate::gaps::Unlinked;
use crate::index::IndexReader;
use crate::memo::Memo;
use crate::preprocessor::Preprocessor;
pub use binding::are_many;
pub use calls::{Follow, Link, LinkKind};
pub use functions::FunctionId;
pub use scoped::{Certainty, Resolution};
pub use selection::Selection;
pub use source_text::SourceText;

/// Answers who calls what under one config. It is valid for one generation of the index.
#[derive(Default)]
pub struct CallGraph {
    pub index: Rc<IndexReader>,
    pub preprocessor: Preprocessor,
    live_definitions: Memo<Rc<str>, Rc<[binding::LiveDefinition]>>,
    macro_bodies: Memo<FunctionId, Rc<[expansion::MacroReference]>>,
    uses: Memo<Selection, Rc<calls::Uses>>,
    unlinked: Memo<FunctionId, Unlinked>,
    /// For each name, the unparsed files that contain it, with the reason for each.
    unread: Memo<Rc<str>, Vec<(String, String)>>,
    scoped: scoped::Caches,
}

impl CallGraph {
    pub fn new(index: Rc<IndexReader>, config: Config) -> Self {
        Self { preprocessor: Preprocessor::new(index.clone(), config), index, ..Self::default() }
    }

    pub fn config(&self) -> &Config {
        &self.preprocessor.config
    }
}
