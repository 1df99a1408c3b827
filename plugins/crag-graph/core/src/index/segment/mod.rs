//! Postings, stored in sorted, immutable segments, as in an LSM tree.
//!
//! Ten million keys inserted one by one would rewrite the B-tree's pages many times over. So each
//! step of an update sorts its postings and writes them as one segment, in page-sized blocks.
//! An edit adds a small segment; postings of a file that is gone stay until a merge drops them.
//!
//! A block is stored under its segment and its last key. It holds, for each key, the distance
//! from the key before, the length of what follows, and then `(file, length, records)` groups.

mod builder;

use serde::{Deserialize, Serialize};

use super::postings::{Key, Posting};
use super::{FileId, damaged};
use crate::Result;
use crate::ports::Tables;
pub use builder::SegmentBuilder;

const POSTINGS: &str = "postings";
const NAMES: &str = "names";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Segment {
    pub id: u32,
    /// The id under which its search terms are stored, once they have been posted.
    pub terms: Option<u32>,
    /// An exclusive upper bound on its file ids. The previous segment's bound is the lower one.
    pub file_bound: FileId,
    pub bytes: u64,
    pub files: u32,
    pub removed_files: u32,
    /// Whether it has the words of any file that was not parsed.
    pub has_words: bool,
}

/// The lists of whole names that a segment keeps, for suggestions.
#[derive(Clone, Copy)]
pub enum NameList {
    Functions,
    Tested,
}

/// Adds the postings that one segment has under `key`, in the order of their files.
pub fn look_up<P: Posting>(
    tables: &dyn Tables,
    segment: u32,
    key: Key,
    found: &mut Vec<(FileId, P)>,
) -> Result<()> {
    let end = (segment + 1).to_be_bytes();
    let Some(block) = tables.scan(POSTINGS, &block_key(segment, key), Some(&end), 1)?.pop() else {
        return Ok(());
    };
    let (mut rest, mut current) = (block.value.as_slice(), 0);
    let mut groups = loop {
        let groups = next_key(&mut rest, &mut current).ok_or_else(damaged)?;
        if current >= key {
            break if current == key { groups } else { &[] };
        }
    };
    while !groups.is_empty() {
        let (file, mut records) = next_group(&mut groups).ok_or_else(damaged)?;
        // A record with no fields takes no bytes, so a group holds at least one.
        loop {
            let (record, rest) = postcard::take_from_bytes(records).map_err(|_| damaged())?;
            found.push((file, record));
            if rest.is_empty() || rest.len() == records.len() {
                break;
            }
            records = rest;
        }
    }
    Ok(())
}

/// A segment's list of names, one on each line. Some may no longer exist.
pub fn names(tables: &dyn Tables, segment: u32, list: NameList) -> Result<String> {
    String::from_utf8(tables.get(NAMES, &names_key(segment, list))?.unwrap_or_default())
        .map_err(|_| damaged())
}

fn block_key(segment: u32, last: Key) -> Vec<u8> {
    [&segment.to_be_bytes()[..], &last.to_be_bytes()[2..]].concat()
}

fn names_key(segment: u32, list: NameList) -> Vec<u8> {
    [&segment.to_be_bytes()[..], &[list as u8]].concat()
}

fn next_key<'a>(block: &mut &'a [u8], key: &mut Key) -> Option<&'a [u8]> {
    *key = key.checked_add(read_number(block)?)?;
    read_bytes(block)
}

fn next_group<'a>(groups: &mut &'a [u8]) -> Option<(FileId, &'a [u8])> {
    Some((read_number(groups)?.try_into().ok()?, read_bytes(groups)?))
}

fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_number(bytes)?.try_into().ok()?;
    bytes.split_off(..length)
}

#[inline]
fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
