//! An inverted index: for each term, the pieces of text that have it, and its positions in them.
//!
//! It is a row of immutable segments, each a sorted run of blocks in the table `blocks`. A removal
//! is recorded as a cut, and takes effect when its segment is read or rewritten.
//!
//! The plugin knows each term's number from tokenizing, so adding a word is one append. A search
//! engine in the host would have to split and look up all the text again.

mod list;
mod reader;
mod writer;

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Key, SessionNumber};
use crate::database::{Scan, damaged, decode};
pub use list::Occurrences;
pub use reader::{Found, Reader, Wanted};
pub use writer::{STATEMENTS, Writer};

pub const CREATE: &str = "CREATE TABLE blocks (id INTEGER PRIMARY KEY, block)";

/// One index of a database. It is the id of its first row, which holds its version. The second row
/// holds its manifest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Field(i64);

impl Field {
    /// Titles and first prompts.
    pub const TOPICS: Self = Self(0);
    /// Prompts, replies and reasoning.
    pub const SAID: Self = Self(1 << 40);

    /// Tools' input and output, in one shard.
    pub const fn used(shard: usize) -> Self {
        Self((2 + shard as i64) << 40)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// A random number, which each change replaces.
    version: i64,
    /// How many rows have ever been used for segments.
    rows: i64,
    /// The age that the next segment gets.
    next_age: u32,
    /// The segments, oldest first.
    segments: Vec<Segment>,
    cuts: FxHashMap<SessionNumber, Vec<Cut>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Segment {
    age: u32,
    /// A random number by which a reader knows it.
    tag: i64,
    /// The id of its directory's row, which its blocks follow.
    first: i64,
    blocks: u32,
    bytes: u64,
}

/// Says that segments of a lower age are out of date from one message of a session onward.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cut {
    age: u32,
    position: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Directory {
    /// The first term of each block, and a space after each.
    first_terms: String,
    sessions: Vec<SessionNumber>,
}

impl Manifest {
    fn read(database: &Database, field: Field) -> Result<Self> {
        let mut manifest = Self::default();
        each_row(database, field.0 + 1, field.0 + 1, |row| decode(&row).map(|it| manifest = it))?;
        Ok(manifest)
    }

    fn is_cut(&self, segment: &Segment, key: Key) -> bool {
        let applies = |cut: &Cut| segment.age < cut.age && key.position() >= cut.position as usize;
        self.cuts.get(&key.session()).is_some_and(|cuts| cuts.iter().any(applies))
    }
}

fn each_row(
    database: &Database,
    first: i64,
    last: i64,
    mut each: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let text = "SELECT id, block FROM blocks WHERE id <= ?2 AND id > max(?1 - 1, ?3)";
    Scan::new(text, values![first, last]).run(database, |_, mut row| each(row.blob()))
}

/// The terms of a block, each with its list.
fn entries(mut block: &[u8]) -> impl Iterator<Item = Result<(&[u8], &[u8])>> {
    std::iter::from_fn(move || {
        let taken = (!block.is_empty()).then(|| postcard::take_from_bytes(block))?;
        block = taken.as_ref().map_or(&[], |it| it.1);
        Some(taken.map(|it| it.0).map_err(|_| damaged()))
    })
}
