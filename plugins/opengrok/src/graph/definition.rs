//! Finds the definitions of a name, and ranks them.

use futures_util::future::{join, join_all};
use mortise_sdk::Result;

use crate::paths;
use crate::search::{Field, PathFilter, Query, Scope, Search};
use crate::server::File;
use crate::server::hits::{FileHits, Line};
use crate::source::Source;

const MAX_FILES: usize = 20;

/// How many definitions are read to find the one in the right class or namespace.
const MAX_COMPARED: usize = 5;

pub struct Definitions {
    owner: Option<String>,
    /// The definitions, most likely first.
    pub locations: Vec<(File, Line)>,
    pub notes: Vec<String>,
}

pub struct DefinitionSite {
    pub file: File,
    pub line: Line,
    pub source: Source,
}

impl Definitions {
    /// Searches for the definitions of `symbol`. Those in the file `preferred` rank first.
    pub async fn find(symbol: &str, scope: &Scope, preferred: Option<&str>) -> Result<Self> {
        let (query, name) = Query::name(Field::Defs, symbol)?;
        let search = || Search::new(query.clone(), scope);
        let there = async {
            let Some(path) = preferred else { return Ok(Vec::new()) };
            search()?
                .within(PathFilter::File(paths::clean(path)?))
                .first(1)
                .await
                .map(|results| results.files)
        };
        // A common name has more than a page of definitions, so also search the files that mention
        // its owner.
        let owned = async {
            let Some(owner) = &query.owner else { return Ok(Vec::new()) };
            let terms = format!("defs:{} {}", query.terms, Query::phrase(owner));
            Search::new(Query::exact(Field::Full, terms), scope)?
                .first(MAX_COMPARED)
                .await
                .map(|results| results.files)
        };
        let ((there, owned), anywhere) = join(join(there, owned), search()?.first(MAX_FILES)).await;
        let (mut anywhere, mut owned) = (anywhere?, owned?);
        for found in &mut owned {
            let is_tagged = found.lines.iter().any(|line| line.tag.is_some());
            found.lines.retain(|line| line.text.contains(&name) && line.tag.is_some() == is_tagged);
            if let Some(known) =
                anywhere.files.iter().position(|it| it.file.title() == found.file.title())
            {
                *found = anywhere.files.remove(known);
            }
        }
        let locations_in = |files: Vec<FileHits>| {
            let locations = files.into_iter().flat_map(|FileHits { file, lines, .. }| {
                lines.into_iter().map(move |it| (file.clone(), it))
            });
            let mut locations: Vec<_> = locations.filter(|(_, line)| line.number > 0).collect();
            locations.sort_by_cached_key(|(file, line)| {
                let lacks_owner =
                    query.owner.as_ref().is_some_and(|owner| !line.text.contains(owner));
                let is_minor = matches!(
                    line.tag.as_deref().and_then(|it| it.split(' ').next()),
                    Some("local" | "argument" | "prototype")
                );
                (lacks_owner, is_minor, paths::is_header(&file.path))
            });
            locations
        };
        let mut locations = locations_in(there?);
        let others = locations_in([owned, anywhere.files].concat()).into_iter();
        let known: Vec<_> = locations.iter().map(|(file, _)| file.title()).collect();
        locations.extend(others.filter(|(file, _)| !known.contains(&file.title())));
        Ok(Self { owner: query.owner.clone(), locations, notes: anywhere.notes })
    }

    pub async fn best(&self) -> Result<Option<DefinitionSite>> {
        let compared =
            self.locations.iter().take(if self.owner.is_some() { MAX_COMPARED } else { 1 });
        let read = join_all(compared.map(async |(file, line)| {
            Ok(DefinitionSite {
                file: file.clone(),
                line: line.clone(),
                source: file.read().await?,
            })
        }));
        let mut read: Vec<Result<DefinitionSite>> = read.await;
        let has_owner = |it: &DefinitionSite| {
            let outline = it.source.outline()?;
            let definition = outline
                .parts
                .definitions
                .iter()
                .find(|known| known.line as usize == it.line.number)?;
            Some(outline.text(definition.owner).rsplit('.').next() == self.owner.as_deref())
        };
        let owned = read.iter().position(|it| {
            self.owner.is_some() && it.as_ref().ok().and_then(has_owner) == Some(true)
        });
        (!read.is_empty()).then(|| read.swap_remove(owned.unwrap_or(0))).transpose()
    }
}
