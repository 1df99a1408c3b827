//! The arguments that several tools share.

use std::ops::RangeInclusive;

use mortise_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::search::Field;
use crate::server::File;

/// For `#[serde(default = …)]`.
pub fn number<const N: u32>() -> u32 {
    N
}

pub fn yes() -> bool {
    true
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Location {
    #[schemars(length(min = 1))]
    pub project: String,
    /// From the project's top.
    #[schemars(length(min = 1))]
    pub path: String,
}

impl Location {
    pub async fn file(&self) -> Result<File> {
        File::named(&self.project, &self.path).await
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct CursorArgument {
    /// From the previous reply, to get its next page.
    #[schemars(length(max = 4096))]
    pub cursor: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SearchType {
    #[default]
    Full,
    Defs,
    Refs,
    Symbol,
    Path,
    Hist,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct QueryArguments {
    #[schemars(length(min = 1))]
    pub query: String,
    /// full: any text. defs, refs or symbol: a name's definitions or uses, case-sensitive. hist: commit messages.
    #[serde(default)]
    pub search_type: SearchType,
}

impl QueryArguments {
    pub fn field(&self) -> Field {
        match self.search_type {
            SearchType::Full => Field::Full,
            SearchType::Defs => Field::Defs,
            SearchType::Refs | SearchType::Symbol => Field::Refs,
            SearchType::Path => Field::Path,
            SearchType::Hist => Field::Hist,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct FilterArguments {
    /// A directory or a prefix, from the project's top.
    pub path_filter: Option<String>,
    /// The same as path_filter.
    pub dir: Option<String>,
    /// Search this one file, in the first project. Counts are then of lines.
    pub file: Option<String>,
    #[schemars(range(min = 1, max = 100))]
    pub max_hits_per_file: Option<u32>,
    /// Add the function around the first matches.
    pub expand_function: Option<bool>,
}

impl FilterArguments {
    /// Fills each unset filter from `shared`.
    pub fn with_defaults(&self, shared: &Self) -> Self {
        Self {
            path_filter: self.prefix().or(shared.prefix()).map(str::to_owned),
            dir: None,
            file: self.file.clone().or(shared.file.clone()),
            max_hits_per_file: self.max_hits_per_file.or(shared.max_hits_per_file),
            expand_function: self.expand_function.or(shared.expand_function),
        }
    }

    pub fn prefix(&self) -> Option<&str> {
        non_blank(&self.path_filter).or(non_blank(&self.dir))
    }
}

/// Treats a blank string argument as absent.
pub fn non_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|it| !it.trim().is_empty())
}

/// Validates a range of lines. Returns `None` if neither end is given.
pub fn lines(start: Option<u32>, end: Option<u32>) -> Result<Option<RangeInclusive<usize>>> {
    let (first, last) = (start.unwrap_or(1), end.unwrap_or(u32::MAX));
    if last < first {
        return Err(Error::invalid(format!(
            "the range ends at line {last}, before its start at {first}; swap them"
        )));
    }
    Ok(start.or(end).map(|_| first as usize..=last as usize))
}
