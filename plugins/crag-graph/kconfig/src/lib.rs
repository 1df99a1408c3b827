//! Evaluates Kconfig, in the dialects of Linux, U-Boot, BusyBox, ESP-IDF and Zephyr.
//!
//! A [`Project`] says how a tree's build would start Kconfig. Parsing it gives a [`Model`], and
//! evaluating that for some [`Assignments`] gives a [`Configuration`]. Nothing is run: a test of
//! the toolchain gets the answer of a current gcc, and each value records if it rests on one.

mod assignments;
mod choices;
mod conditions;
mod enable;
mod evaluate;
mod expressions;
mod lexer;
mod macros;
mod model;
mod order;
mod parse;
mod print;
mod project;
mod reasons;
mod toolchain;
mod tree;
mod value;

pub use assignments::Assignments;
pub use evaluate::Configuration;
pub use model::{Model, Origin, SymbolId, Type};
pub use project::{Component, Dialect, Project, architecture_option};
pub use reasons::{Reason, ReasonKind};
pub use toolchain::ASSUMED_TOOLCHAIN;
pub use tree::Tree;
pub use value::{Certainty, Tristate, Value};
