//! A C front end that preprocesses and parses only what a question touches.
//!
//! A compiler spends nearly all of its time on headers that one function does not need. So the
//! work is split into three steps, of which only the last looks at code:
//!
//! 1. A [`Source`] is one file, scanned once for its directives and cut into top-level chunks. It
//!    does not depend on any config.
//! 2. A [`Unit`] runs the directives of one translation unit. It records which text is active, and
//!    the history of every macro.
//! 3. [`Compilation::analyze`] expands and parses one chunk. When that needs a type or a
//!    declaration, the chunk that declares it is parsed too.
//!
//! What the [`Environment`] leaves undecided is kept as a condition, so a partial config works too.

mod analysis;
mod choices;
mod chunks;
mod compilation;
mod environment;
mod globals;
mod keywords;
mod library;
mod mentions;
mod parser;
mod reading;
mod source;
mod tags;
mod text;
mod types;
mod unit;

pub use analysis::{Analysis, Item, ItemKind, MacroUse, Slot, Use, UseKind};
pub use chunks::fragments;
pub use compilation::{Compilation, Declarations};
pub use environment::{Environment, FileId, Header, Include, Included, Initial};
pub use library::Library;
pub use mentions::{Access, Meaning, Mention};
pub use source::Source;
pub use unit::{ActiveMacro, Position, Unit, VisitId};
