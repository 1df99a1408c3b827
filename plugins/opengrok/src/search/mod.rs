//! One search over every server.

mod file_type;
mod lines;
mod path_filter;
pub mod pattern;
mod query;
mod refine;
mod stream;
mod walk;

use mortise_sdk::Result;
use schemars::JsonSchema;
use serde::Deserialize;

pub use path_filter::PathFilter;
pub use query::Query;
pub use walk::{Position, Results};

use crate::server::hits::Line;
pub use crate::server::{Field, Sort};
use crate::server::{File, projects};
use crate::settings;

/// The arguments that say where to search.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Scope {
    /// Absent: the default project, or else all. Empty: all.
    pub projects: Option<Vec<String>>,
    /// A language, such as c, cxx, java, python or golang.
    pub file_type: Option<String>,
}

impl Scope {
    pub fn of(project: &str) -> Self {
        Self { projects: Some(vec![project.to_owned()]), file_type: None }
    }
}

pub struct Search {
    pub query: Query,
    pub path_filter: PathFilter,
    pub sort: Sort,
    /// The projects to search. An empty list means all of them.
    projects: Vec<String>,
    file_type: &'static str,
    /// A regular expression that each line must match. The query then only finds candidate files.
    pattern: Option<regex::Regex>,
}

impl Search {
    pub fn new(query: Query, scope: &Scope) -> Result<Self> {
        Ok(Self {
            query,
            path_filter: PathFilter::Anywhere,
            sort: Sort::Relevancy,
            projects: projects::asked(&scope.projects),
            file_type: file_type::resolve(scope.file_type.as_deref().unwrap_or_default())?,
            pattern: None,
        })
    }

    /// A search for the lines that match a regular expression.
    pub fn by_pattern(pattern: &str, scope: &Scope) -> Result<Self> {
        let (regex, query) = pattern::compile(pattern)?;
        Ok(Self { pattern: Some(regex), ..Self::new(query, scope)? })
    }

    /// A search for the files whose paths contain a substring or match a glob.
    pub fn by_name(pattern: &str, scope: &Scope) -> Result<Self> {
        let (path_filter, query) = PathFilter::like(pattern)?;
        Ok(Self::new(query, scope)?.within(path_filter))
    }

    pub fn within(self, path_filter: PathFilter) -> Self {
        Self { path_filter, ..self }
    }

    pub async fn first(&self, count: usize) -> Result<Results> {
        self.walk(Position::default(), count).await
    }

    fn cache_seconds(&self) -> u32 {
        if self.pattern.is_some() { 0 } else { settings::get().search_seconds }
    }
}

/// Returns every matching line of one file. Fails if the file does not exist.
pub async fn in_file(file: &File, query: Query) -> Result<Vec<Line>> {
    let search = Search::new(query, &Scope::of(&file.project.label()))?
        .within(PathFilter::File(file.path.clone()));
    match search.first(1).await?.files.pop() {
        Some(found) => Ok(found.lines),
        None => file.check().await.map(|()| Vec::new()),
    }
}
