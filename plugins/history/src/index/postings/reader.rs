//! Looks terms up. A warm instance keeps the segments' directories, so that takes one query.

use std::ops::RangeInclusive;

use mortise_sdk::sql::{Database, Statement, Value};
use mortise_sdk::{Error, Result};
use rustc_hash::FxHashMap;

use super::list::Occurrences;
use super::{Directory, Field, Manifest, Segment, entries};
use crate::database::{damaged, decode};
use crate::index::Key;

/// How often a look-up starts again because another process has changed the index.
const MAX_ATTEMPTS: usize = 20;

#[derive(Clone, Copy)]
pub struct Wanted<'w> {
    pub term: &'w str,
    pub is_prefix: bool,
}

/// The first term of each of a segment's blocks.
struct FirstTerms {
    text: String,
    starts: Vec<u32>,
}

#[derive(Default)]
pub struct Reader {
    manifests: FxHashMap<Field, Manifest>,
    /// By a segment's tag.
    first_terms: FxHashMap<i64, FirstTerms>,
}

type Rows = FxHashMap<i64, Vec<u8>>;

/// What one segment has of the terms that were looked up.
pub struct Found<'r> {
    manifest: &'r Manifest,
    segment: &'r Segment,
    first_terms: &'r FirstTerms,
    rows: &'r Rows,
}

impl FirstTerms {
    fn of(Directory { first_terms: text, .. }: Directory) -> Self {
        let ends = memchr::memchr_iter(b' ', text.as_bytes()).map(|at| at as u32 + 1);
        let mut starts: Vec<u32> = [0].into_iter().chain(ends).collect();
        starts.pop();
        Self { text, starts }
    }

    /// The ids of the rows that may have a term.
    fn rows(&self, segment: &Segment, wanted: Wanted) -> RangeInclusive<i64> {
        // A space sorts before every letter, so the text after a term does not change its place.
        let (text, key) = (self.text.as_bytes(), [wanted.term.as_bytes(), b"!"].concat());
        let first = self.starts.partition_point(|&it| text[it as usize..] < *key);
        let is_within =
            |it: &u32| wanted.is_prefix && text[*it as usize..].starts_with(wanted.term.as_bytes());
        let last = first + self.starts[first..].partition_point(is_within);
        segment.first + first.max(1) as i64..=segment.first + last as i64
    }
}

impl Reader {
    /// Looks terms up in some fields of one database, and passes on what each segment has of them.
    pub fn find(
        &mut self,
        database: &Database,
        fields: &[Field],
        wanted: &[Wanted],
        mut each: impl FnMut(&Found) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..MAX_ATTEMPTS {
            let segments = |field| {
                self.manifests
                    .get(field)
                    .into_iter()
                    .flat_map(|it| it.segments.iter().map(move |segment| (it, segment)))
            };
            let all: Vec<_> = fields.iter().flat_map(segments).collect();
            let is_unread = |it: &&Segment| !self.first_terms.contains_key(&it.tag);
            let unread: Vec<Segment> =
                all.iter().map(|it| it.1).filter(is_unread).copied().collect();
            let blocks = |&(_, segment): &(_, &Segment)| {
                let (first_terms, segment) = (&self.first_terms[&segment.tag], *segment);
                wanted.iter().flat_map(move |&it| first_terms.rows(&segment, it))
            };
            let ids = match unread.is_empty() {
                true => all.iter().flat_map(blocks).collect(),
                false => unread.iter().map(|it| it.first).collect(),
            };
            match self.rows(database, fields, ids)? {
                Some(rows) if unread.is_empty() => {
                    return all.into_iter().try_for_each(|(manifest, segment)| {
                        let first_terms = &self.first_terms[&segment.tag];
                        each(&Found { manifest, segment, first_terms, rows: &rows })
                    });
                }
                Some(rows) => {
                    for segment in unread {
                        let directory = decode(rows.get(&segment.first).ok_or_else(damaged)?)?;
                        self.first_terms.insert(segment.tag, FirstTerms::of(directory));
                    }
                }
                None => self.reload(database, fields)?,
            }
        }
        Err(Error::from("the index keeps changing; try again"))
    }

    fn reload(&mut self, database: &Database, fields: &[Field]) -> Result<()> {
        for &field in fields {
            let manifest = Manifest::read(database, field)?;
            let old = self.manifests.remove(&field).unwrap_or_default().segments;
            for gone in
                old.iter().filter(|it| manifest.segments.iter().all(|new| new.tag != it.tag))
            {
                self.first_terms.remove(&gone.tag);
            }
            self.manifests.insert(field, manifest);
        }
        Ok(())
    }

    /// Reads rows, or returns `None` if a manifest is no longer the one that is known.
    fn rows(
        &self,
        database: &Database,
        fields: &[Field],
        mut ids: Vec<i64>,
    ) -> Result<Option<Rows>> {
        ids.sort_unstable();
        ids.dedup();
        let (mut found, mut left) = (Rows::default(), &ids[..]);
        loop {
            let asked = fields.iter().map(|it| it.0).chain(left.iter().copied()).map(Value::from);
            let statement =
                Statement::new("SELECT id, block FROM blocks WHERE id = ?", asked.collect());
            let (mut rows, mut versions) =
                (database.query(&[statement])?.remove(0), FxHashMap::default());
            for mut row in rows.rows() {
                match (row.integer(), row.value()) {
                    (id, Value::Integer(version)) => drop(versions.insert(id, version)),
                    (id, Value::Blob(block)) => {
                        left = &left[left.partition_point(|&it| it <= id)..];
                        found.insert(id, block);
                    }
                    _ => return Err(damaged()),
                }
            }
            let known = |field| self.manifests.get(field).map(|it| it.version);
            if fields.iter().any(|it| known(it).unwrap_or(0) != *versions.get(&it.0).unwrap_or(&0))
            {
                return Ok(None);
            }
            if rows.is_complete {
                return Ok(Some(found));
            }
        }
    }
}

impl<'r> Found<'r> {
    /// The list of each term that matches.
    pub fn lists(&self, wanted: Wanted) -> Result<Vec<Occurrences<'r>>> {
        let (mut lists, text) = (Vec::new(), wanted.term.as_bytes());
        for id in self.first_terms.rows(self.segment, wanted) {
            for entry in entries(self.rows.get(&id).ok_or_else(damaged)?) {
                match entry? {
                    (term, list)
                        if term == text || (wanted.is_prefix && term.starts_with(text)) =>
                    {
                        lists.push(Occurrences::of(list));
                    }
                    (term, _) if term > text => break,
                    _ => {}
                }
            }
        }
        Ok(lists)
    }

    /// Whether this segment's copy of a piece of text is still the current one.
    pub fn is_current(&self, key: Key) -> bool {
        !self.manifest.is_cut(self.segment, key)
    }
}
