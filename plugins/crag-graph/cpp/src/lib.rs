//! The C preprocessor's tokens and macro expansion.
//!
//! This crate knows nothing of files or of `#if`. Its caller says what each name means through
//! [`Macros`], so the same expander serves conditions, config headers and whole translation units.

mod blocks;
mod definition;
mod expand;
mod lexer;
pub mod runs;
mod splices;
mod substitute;
mod symbol;
mod token;

pub use definition::{Macro, Origin};
pub use expand::{Expanded, Expansion, Lookup, Macros, TooLarge, expand};
pub use lexer::{Kind, Lexeme, Lexer};
pub use splices::without_split_tokens;
pub use symbol::{Symbol, SymbolTable, sym};
pub use token::{Tag, Token, spell, tokenize};
