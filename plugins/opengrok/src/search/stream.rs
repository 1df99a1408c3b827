//! One server's results, fetched a block at a time.

use std::collections::VecDeque;

use mortise_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

use super::query::is_regex;
use super::refine::{Candidate, Refiner};
use super::{Field, PathFilter, Query, Search};
use crate::server::hits::{Block, FileHits, SearchRequest};
use crate::server::projects::Target;
use crate::text;

pub const MAX_BLOCK_SIZE: u32 = 1000;

/// A position in one server's results: the block's start, its size, how many of its files are
/// consumed, and whether projects are selected by path. OpenGrok 1.7 shuffles each block, so a
/// plain offset would not be stable.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct BlockOffset(u32, u32, u32, bool);

impl BlockOffset {
    pub fn at(offset: u32) -> Self {
        Self(offset, 0, 0, false)
    }
}

pub struct Stream {
    pub target: Target,
    pub block_offset: BlockOffset,
    /// The rest of the current block. `None` stands for a file that was filtered out.
    pub queue: VecDeque<Option<Candidate>>,
    /// How many files the server found. It is `None` before the first response.
    pub total: Option<u32>,
    pub terms: String,
}

impl Stream {
    pub fn consumed(&self) -> u32 {
        self.block_offset.0.saturating_add(self.block_offset.2)
    }

    /// How many files follow the current block.
    pub fn unfetched(&self) -> u32 {
        self.total.map_or(1, |total| {
            total.saturating_sub(self.block_offset.0.saturating_add(self.block_offset.1))
        })
    }

    pub fn has_more(&self) -> bool {
        !self.queue.is_empty() || self.unfetched() > 0
    }

    pub fn pop(&mut self) -> Option<Candidate> {
        let BlockOffset(start, size, consumed, by_path) = self.block_offset;
        let next = self.queue.pop_front().flatten();
        self.block_offset = match self.queue.is_empty() {
            true => BlockOffset(start.saturating_add(size), 0, 0, by_path),
            false => BlockOffset(start, size, consumed + 1, by_path),
        };
        next
    }

    pub async fn fill(&mut self, search: &Search, refiner: &Refiner<'_>, size: u32) -> Result<u64> {
        let Target { server, projects } = &self.target;
        let is_asked =
            |found: &FileHits| projects.is_empty() || projects.contains(&found.file.project.name);
        let is_first_block = self.consumed() == 0 && !projects.is_empty();
        self.block_offset.3 |=
            is_first_block && server.known_catalog().is_some_and(|it| it.is_projectless);
        self.block_offset.1 =
            if self.block_offset.1 == 0 { size } else { self.block_offset.1.min(MAX_BLOCK_SIZE) };
        let (mut block, mut terms) = self.fetch_block(search).await?;
        // A server without projects ignores their names.
        if is_first_block && !self.block_offset.3 && !block.files.iter().all(is_asked) {
            self.block_offset.3 = server.catalog().await?.is_projectless;
            (block, terms) = self.fetch_block(search).await?;
        }
        let prefilter = |found: FileHits| {
            (is_asked(&found) && search.path_filter.contains(&found.file))
                .then(|| refiner.prefilter(found))?
        };
        self.queue =
            block.files.into_iter().skip(self.block_offset.2 as usize).map(prefilter).collect();
        (self.total, self.terms) = (Some(block.total as u32), terms);
        if self.queue.is_empty() {
            self.pop();
        }
        Ok(block.millis)
    }

    /// Fetches the current block. Also returns the query that the server accepted, which may be the
    /// fallback.
    async fn fetch_block(&self, search: &Search) -> Result<(Block, String)> {
        let Target { server, projects } = &self.target;
        let BlockOffset(start, size, _, by_path) = self.block_offset;
        let is_by_name = search.query.field == Field::Path
            && matches!(search.path_filter, PathFilter::Substring(_) | PathFilter::Glob(_));
        let directories = by_path
            .then(|| projects.iter().map(|it| Query::phrase(it)).collect::<Vec<_>>().join(" OR "));
        let path_filter = search.path_filter.terms(false).filter(|_| !is_by_name);
        for terms in [&search.query.terms].into_iter().chain(&search.query.fallback) {
            let mut paths: Vec<_> = path_filter.iter().chain(&directories).collect();
            let field = search.query.field;
            if field == Field::Path {
                // A regular expression cannot be combined with other terms in the field `path`.
                paths.retain(|_| !is_regex(terms));
                paths.push(terms);
            }
            let path = match &paths[..] {
                [only] => (*only).clone(),
                several => several.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" "),
            };
            let request = SearchRequest {
                field,
                terms: if field == Field::Path { "" } else { terms },
                path: &path,
                file_type: search.file_type,
                projects: if by_path { &[] } else { projects },
                sort: search.sort,
                start: start as usize,
                size: size as usize,
                cache_seconds: search.cache_seconds(),
            };
            if let Some(block) = server.search(&request).await? {
                return Ok((block, terms.clone()));
            }
        }
        let query = text::quoted(&search.query.terms);
        Err(Error::invalid(format!(
            "OpenGrok cannot parse the query {query}, even as plain text; shorten it, or leave out its punctuation"
        )))
    }
}
