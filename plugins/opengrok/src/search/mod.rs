//! One search over every server.

mod file_type;
mod lines;
pub mod pattern;
mod place;
mod query;
mod refine;
mod stream;
mod walk;

use mortise_sdk::Result;
use schemars::JsonSchema;
use serde::Deserialize;

pub use place::Place;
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
    pub place: Place,
    pub sort: Sort,
    /// Empty for all.
    projects: Vec<String>,
    file_type: &'static str,
    /// The query only finds candidates, and this decides on each line.
    pattern: Option<regex::Regex>,
}

impl Search {
    pub fn new(query: Query, scope: &Scope) -> Result<Self> {
        Ok(Self {
            query,
            place: Place::Anywhere,
            sort: Sort::Relevancy,
            projects: projects::asked(&scope.projects),
            file_type: file_type::resolve(scope.file_type.as_deref().unwrap_or_default())?,
            pattern: None,
        })
    }

    /// For the lines that match a regular expression.
    pub fn by_pattern(pattern: &str, scope: &Scope) -> Result<Self> {
        let (regex, query) = pattern::compile(pattern)?;
        Ok(Self { pattern: Some(regex), ..Self::new(query, scope)? })
    }

    /// For the files whose paths hold a text or match a glob.
    pub fn by_name(pattern: &str, scope: &Scope) -> Result<Self> {
        let (place, query) = Place::like(pattern)?;
        Ok(Self::new(query, scope)?.within(place))
    }

    pub fn within(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub async fn first(&self, count: usize) -> Result<Results> {
        self.walk(Position::default(), count).await
    }

    fn cache_seconds(&self) -> u32 {
        if self.pattern.is_some() { 0 } else { settings::get().search_seconds }
    }
}

/// Every line of one file that matches. An error if there is no such file.
pub async fn in_file(file: &File, query: Query) -> Result<Vec<Line>> {
    let search = Search::new(query, &Scope::of(&file.project.label()))?
        .within(Place::File(file.path.clone()));
    match search.first(1).await?.files.pop() {
        Some(found) => Ok(found.lines),
        None => file.check().await.map(|()| Vec::new()),
    }
}
