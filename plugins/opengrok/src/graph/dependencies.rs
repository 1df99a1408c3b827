//! A breadth-first search of a file's dependencies and dependents.

use std::collections::HashSet;

use futures_util::future::{join, join_all};
use mortise_sdk::Result;
use mortise_sdk::outline::{DefinitionKind, Reach};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calls::skip_unreadable;
use super::imports::{Import, module_of};
use crate::paths;
use crate::search::{Field, Query, Scope, Search};
use crate::server::File;
use crate::source::Outline;

pub const MAX_NODES: usize = 50;

/// How many candidate files one search may return.
const MAX_CANDIDATES: usize = 60;
/// How many of a file's public names are searched for.
const MAX_NAMES: usize = 40;

/// How many files of one level are expanded concurrently.
const CONCURRENCY: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Uses,
    UsedBy,
    #[default]
    Both,
}

#[derive(Serialize)]
pub struct Node {
    pub path: String,
    pub level: u32,
    pub direction: Direction,
}

#[derive(Default)]
pub struct Map {
    pub nodes: Vec<Node>,
    /// Whether a limit was reached, so that files may be missing.
    pub is_partial: bool,
}

/// Follows dependencies from `start` in one direction, up to `depth` levels.
pub async fn map(start: &File, direction: Direction, depth: u32) -> Result<Map> {
    let (mut map, mut seen, mut frontier) =
        (Map::default(), HashSet::from([start.path.clone()]), vec![start.clone()]);
    for level in 1..=depth {
        for files in std::mem::take(&mut frontier).chunks(CONCURRENCY) {
            for outcome in join_all(files.iter().map(|file| neighbours(file, direction))).await {
                let (mut files, is_partial) = outcome?;
                map.is_partial |= is_partial;
                files.sort_by(|a, b| a.path.cmp(&b.path));
                for file in files.into_iter().filter(|file| seen.insert(file.path.clone())) {
                    if map.nodes.len() == MAX_NODES {
                        return Ok(Map { is_partial: true, ..map });
                    }
                    map.nodes.push(Node { path: file.path.clone(), level, direction });
                    frontier.push(file);
                }
            }
        }
    }
    Ok(map)
}

/// Returns the file's direct dependencies or dependents, and whether a limit left candidates
/// unread.
async fn neighbours(file: &File, direction: Direction) -> Result<(Vec<File>, bool)> {
    let source = file.read_if_exists(None).await.or_else(skip_unreadable)?;
    let outline = source.as_ref().and_then(|source| source.outline());
    if direction == Direction::Uses {
        let imports = outline.map(|outline| Import::all_in(file, outline)).unwrap_or_default();
        let files = join_all(imports.iter().map(Import::resolve))
            .await
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        return Ok((files.concat(), false));
    }
    let names =
        outline.filter(|_| !paths::is_header(&file.path)).map(public_names).unwrap_or_default();
    let scope = Scope::of(&file.project.label());
    let find = async |field, terms: Vec<String>| match terms.is_empty() {
        true => Ok(Default::default()),
        false => {
            Search::new(Query::exact(field, terms.join(" OR ")), &scope)?
                .first(MAX_CANDIDATES)
                .await
        }
    };
    let is_included =
        outline.is_none_or(|it| it.parts.scoping.is_none_or(|it| it.reach == Reach::Linker));
    let mention = paths::file_name(if is_included { &file.path } else { module_of(&file.path) });
    let mentions = Vec::from_iter((!mention.is_empty()).then(|| Query::phrase(mention)));
    let phrases = names.iter().take(MAX_NAMES).map(|name| Query::phrase(name)).collect();
    let (importers, callers) = join(find(Field::Full, mentions), find(Field::Refs, phrases)).await;
    let found = [importers?, callers?];
    let is_partial = names.len() > MAX_NAMES || found.iter().any(|it| it.total > it.files.len());
    let mut seen = HashSet::from([&file.path]);
    let candidates =
        found.iter().flat_map(|it| &it.files).map(|it| &it.file).filter(|it| seen.insert(&it.path));
    let users =
        join_all(candidates.map(async |it| Ok(uses(it, file, &names).await?.then(|| it.clone()))))
            .await;
    Ok((users.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(), is_partial))
}

/// The names that another file can use without importing this one.
fn public_names(outline: &Outline) -> Vec<&str> {
    if outline.parts.scoping.is_some_and(|it| it.reach == Reach::File) {
        return Vec::new();
    }
    let public = outline.parts.definitions.iter().filter(|it| {
        !it.is_private
            && it.within == 0
            && matches!(it.kind, DefinitionKind::Function | DefinitionKind::Class)
    });
    public.map(|it| outline.text(it.name)).filter(|name| !matches!(*name, "" | "main")).collect()
}

async fn uses(user: &File, file: &File, names: &[&str]) -> Result<bool> {
    let source = user.read_if_exists(None).await.or_else(skip_unreadable)?;
    let Some(outline) = source.as_ref().and_then(|source| source.outline()) else {
        return Ok(false);
    };
    let is_in_reach = match outline.parts.scoping.map(|it| it.reach) {
        Some(Reach::File) => false,
        Some(Reach::Directory) => paths::directory(&user.path) == paths::directory(&file.path),
        _ => true,
    };
    let is_own =
        |name: &str| outline.parts.definitions.iter().any(|it| outline.text(it.name) == name);
    let starts = outline
        .parts
        .usages
        .iter()
        .filter(|it| it.name != 0)
        .flat_map(|it| [it.name, it.qualifier]);
    let mut used = starts.filter_map(|text| outline.text(text).split(['.', '(', ' ']).next());
    if is_in_reach && used.any(|name| names.contains(&name) && !is_own(name)) {
        return Ok(true);
    }
    for import in Import::all_in(user, outline).iter().filter(|import| import.may_refer_to(file)) {
        if import.resolve().await?.iter().any(|it| it.path == file.path) {
            return Ok(true);
        }
    }
    Ok(false)
}
