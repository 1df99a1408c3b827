//! Postings, stored in sorted, immutable segments, as in an LSM tree.
//!
//! Ten million keys inserted one by one would rewrite the B-tree's pages many times over. So each
//! step of an update sorts its postings and writes them as one segment, in page-sized blocks.
//! An edit adds a small segment; postings of a file that is gone stay until a merge drops them.
//!
//! A block is stored under its segment and its last key. It holds, for each key, the distance
//! from the key before, the length of what follows, and then `(file, length, records)` groups.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cells::serialize;
use super::postings::{Key, Posting};
use super::{FileId, damaged, delete, put_bytes};
use crate::Result;
use crate::ports::{Cell, Tables};

const POSTINGS: &str = "postings";
const NAMES: &str = "names";

/// With its key and redb's header, a block fills one 4 KiB page.
const BLOCK_BYTES: usize = 4040;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Segment {
    pub id: u32,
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

#[derive(Default)]
pub struct SegmentBuilder {
    /// The key, and where its group is in `groups`.
    entries: Vec<(Key, u32, u32)>,
    groups: Vec<u8>,
    /// The group being filled: its key, file and records.
    open: Option<(Key, FileId)>,
    records: Vec<u8>,
    names: [Vec<u8>; 2],
}

impl SegmentBuilder {
    /// Records of one key and file share a group if they are added one after the other.
    pub fn add(&mut self, key: Key, file: FileId, record: &impl Serialize) {
        if self.open != Some((key, file)) {
            self.close_group();
            self.open = Some((key, file));
        }
        serialize(record, &mut self.records);
    }

    pub fn post<P: Posting>(&mut self, name: &str, file: FileId, record: &P) {
        self.add(P::key(name), file, record);
    }

    pub fn list_name(&mut self, list: NameList, name: &str) {
        self.names[list as usize].extend_from_slice(name.as_bytes());
        self.names[list as usize].push(b'\n');
    }

    pub fn bytes(&self) -> usize {
        self.groups.len() + self.entries.len() * 4
    }

    fn close_group(&mut self) {
        let Some((key, file)) = self.open.take() else { return };
        let start = self.groups.len();
        write_number(&mut self.groups, file.into());
        write_number(&mut self.groups, self.records.len() as u64);
        self.groups.append(&mut self.records);
        self.entries.push((key, start as u32, self.groups.len() as u32));
    }

    /// Copies a stored segment's postings for the files that still exist, and deletes that segment.
    pub fn absorb(
        &mut self,
        tables: &dyn Tables,
        segment: u32,
        is_kept: &mut dyn FnMut(FileId) -> Result<bool>,
        changes: &mut Vec<Cell>,
    ) -> Result<()> {
        tables.each_with_prefix(POSTINGS, &segment.to_be_bytes(), |block| {
            changes.push(delete(POSTINGS, &block.key));
            let (mut rest, mut key) = (block.value.as_slice(), 0);
            while !rest.is_empty() {
                let mut groups = next_key(&mut rest, &mut key).ok_or_else(damaged)?;
                while !groups.is_empty() {
                    let (file, records) = next_group(&mut groups).ok_or_else(damaged)?;
                    if is_kept(file)? {
                        self.close_group();
                        self.open = Some((key, file));
                        self.records.extend_from_slice(records);
                    }
                }
            }
            Ok(())
        })?;
        for list in [NameList::Functions, NameList::Tested] {
            let stored = names(tables, segment, list)?;
            stored
                .lines()
                .collect::<BTreeSet<_>>()
                .iter()
                .for_each(|name| self.list_name(list, name));
            changes.push(delete(NAMES, &names_key(segment, list)));
        }
        Ok(())
    }

    /// Writes everything as the segment `id`, and resets the builder. Returns the size in bytes.
    pub fn flush(&mut self, id: u32, changes: &mut Vec<Cell>) -> u64 {
        self.close_group();
        sort_by_key(&mut self.entries);
        let (mut block, mut last_key, mut bytes) = (Vec::with_capacity(BLOCK_BYTES), 0, 0);
        let mut write_block = |block: &mut Vec<u8>, last_key: Key| {
            bytes += block.len() as u64;
            let block = std::mem::replace(block, Vec::with_capacity(BLOCK_BYTES));
            changes.push(put_bytes(POSTINGS, &block_key(id, last_key), block));
        };
        for same in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let (key, length) =
                (same[0].0, same.iter().map(|&(_, start, end)| end - start).sum::<u32>());
            if !block.is_empty() && block.len() + length as usize + 10 > BLOCK_BYTES {
                write_block(&mut block, last_key);
            }
            let distance = if block.is_empty() { key } else { key - last_key };
            write_number(&mut block, distance);
            write_number(&mut block, length.into());
            for &(_, start, end) in same {
                block.extend_from_slice(&self.groups[start as usize..end as usize]);
            }
            last_key = key;
        }
        if !block.is_empty() {
            write_block(&mut block, last_key);
        }
        for list in [NameList::Functions, NameList::Tested] {
            changes.push(put_bytes(
                NAMES,
                &names_key(id, list),
                std::mem::take(&mut self.names[list as usize]),
            ));
        }
        self.entries.clear();
        self.groups.clear();
        bytes
    }
}

/// Keys are hashes, so one pass over their top bits leaves runs small enough to sort in cache.
fn sort_by_key(entries: &mut Vec<(Key, u32, u32)>) {
    const BITS: u32 = 11;
    let bucket = |key: Key| (key >> (48 - BITS)) as usize & ((1 << BITS) - 1);
    let mut ends = vec![0usize; 1 << BITS];
    entries.iter().for_each(|entry| ends[bucket(entry.0)] += 1);
    let mut total = 0;
    for end in &mut ends {
        total += std::mem::replace(end, total);
    }
    let mut sorted = vec![(0, 0, 0); entries.len()];
    for entry in entries.iter() {
        let end = &mut ends[bucket(entry.0)];
        sorted[*end] = *entry;
        *end += 1;
    }
    let mut start = 0;
    for end in ends {
        sorted[start..end].sort_by_key(|entry| entry.0);
        start = end;
    }
    *entries = sorted;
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

fn write_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
