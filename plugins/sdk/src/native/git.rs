//! No directory is a git repository here.

use super::files::absolute;
use super::{Result, absent};
pub use crate::bindings::git_reader::mortise::plugin::git::*;

pub fn changes(_root: &str, _revision: &str, _candidates: &[String]) -> Result<Vec<Change>> {
    Err(absent("git"))
}

pub fn counterparts(directory: &str) -> Result<Vec<String>> {
    Ok(vec![absolute(directory)])
}
