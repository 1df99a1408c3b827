//! Collects postings in any order, and writes them as one sorted segment.
//!
//! Keys are hashes, so their top bits spread the postings over buckets that each sort in cache.

use std::collections::BTreeSet;

use mortise_cpp::runs::append_start;
use serde::Serialize;

use super::{NAMES, NameList, POSTINGS, block_key, names, names_key, next_group, next_key};
use crate::Result;
use crate::index::cells::serialize;
use crate::index::postings::{Key, Posting};
use crate::index::{FileId, damaged, delete, put_bytes};
use crate::ports::{Cell, Tables};

/// With its key and redb's header, a block fills one 4 KiB page.
const BLOCK_BYTES: usize = 4040;

const BUCKET_BITS: u32 = 9;
/// The bits of a key that its bucket does not tell.
const LOW_BITS: u32 = 48 - BUCKET_BITS;
/// A group is sorted as one number: those bits, and then its place in the bucket.
const PLACE_BITS: u32 = u64::BITS - LOW_BITS;
/// In a bucket, a group's records follow its key, its file and their length.
const HEADER_BYTES: usize = 16;

pub struct SegmentBuilder {
    buckets: Vec<Vec<u8>>,
    /// The group being filled: its key, its file, and where its records start in its bucket.
    open: Option<(Key, FileId, usize)>,
    /// About how large the segment will be.
    bytes: usize,
    names: [Vec<u8>; 2],
}

impl Default for SegmentBuilder {
    fn default() -> Self {
        let buckets = vec![Vec::new(); 1 << BUCKET_BITS];
        Self { buckets, open: None, bytes: 0, names: Default::default() }
    }
}

impl SegmentBuilder {
    /// Records of one key and file share a group if they are added one after the other.
    pub fn add(&mut self, key: Key, file: FileId, record: &impl Serialize) {
        self.write(key, file, |bytes| serialize(record, bytes));
    }

    pub fn post<P: Posting>(&mut self, name: &str, file: FileId, record: &P) {
        self.add(P::key(name), file, record);
    }

    #[inline(always)]
    fn write(&mut self, key: Key, file: FileId, records: impl FnOnce(&mut Vec<u8>)) {
        let bucket = &mut self.buckets[(key >> LOW_BITS) as usize];
        let start = match self.open {
            Some((open_key, open_file, start)) if (open_key, open_file) == (key, file) => start,
            _ => {
                bucket.extend_from_slice(&(u128::from(file) << 64 | u128::from(key)).to_le_bytes());
                self.bytes += 8;
                self.open = Some((key, file, bucket.len()));
                bucket.len()
            }
        };
        let before = bucket.len();
        records(bucket);
        self.bytes += bucket.len() - before;
        let length = (bucket.len() - start) as u32;
        bucket[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    pub fn list_name(&mut self, list: NameList, name: &str) {
        self.names[list as usize].extend_from_slice(name.as_bytes());
        self.names[list as usize].push(b'\n');
    }

    pub fn bytes(&self) -> usize {
        self.bytes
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
                let groups = next_key(&mut rest, &mut key).filter(|_| key >> 48 == 0);
                let mut groups = groups.ok_or_else(damaged)?;
                while !groups.is_empty() {
                    let (file, records) = next_group(&mut groups).ok_or_else(damaged)?;
                    if is_kept(file)? {
                        self.open = None;
                        self.write(key, file, |bytes| bytes.extend_from_slice(records));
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
        let mut blocks = Blocks { id, changes, block: Vec::new(), last_key: 0, bytes: 0 };
        let (mut order, mut offsets, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for bucket in &mut self.buckets {
            let mut at = 0;
            while at < bucket.len() {
                let (key, _, length) = header(bucket, at);
                order.push(key << PLACE_BITS | offsets.len() as u64);
                offsets.push(at);
                at += HEADER_BYTES + length;
            }
            order.sort_unstable();
            let offset = |entry: u64| offsets[(entry % (1 << PLACE_BITS)) as usize];
            for same in order.chunk_by(|a, b| a >> PLACE_BITS == b >> PLACE_BITS) {
                for at in same.iter().map(|&entry| offset(entry)) {
                    let (_, file, length) = header(bucket, at);
                    write_number(&mut groups, file.into());
                    write_number(&mut groups, length as u64);
                    append_start(&mut groups, &bucket[at + HEADER_BYTES..], length);
                }
                blocks.add(header(bucket, offset(same[0])).0, &mut groups);
            }
            bucket.clear();
            order.clear();
            offsets.clear();
        }
        blocks.end_block();
        for list in [NameList::Functions, NameList::Tested] {
            let names = std::mem::take(&mut self.names[list as usize]);
            if !names.is_empty() {
                blocks.changes.push(put_bytes(NAMES, &names_key(id, list), names));
            }
        }
        (self.open, self.bytes) = (None, 0);
        blocks.bytes
    }
}

#[inline(always)]
fn header(bucket: &[u8], at: usize) -> (Key, FileId, usize) {
    let header = u128::from_le_bytes(*bucket[at..].first_chunk().expect("a group has a header"));
    (header as Key, (header >> 64) as FileId, (header >> 96) as usize)
}

/// Cuts sorted keys into blocks.
struct Blocks<'a> {
    id: u32,
    changes: &'a mut Vec<Cell>,
    block: Vec<u8>,
    last_key: Key,
    bytes: u64,
}

impl Blocks<'_> {
    /// Takes all the groups of the next key, and leaves `groups` empty.
    #[inline(always)]
    fn add(&mut self, key: Key, groups: &mut Vec<u8>) {
        let length = groups.len();
        if self.block.len() + length + 10 > BLOCK_BYTES {
            self.end_block();
        }
        let distance = if self.block.is_empty() { key } else { key - self.last_key };
        write_number(&mut self.block, distance);
        write_number(&mut self.block, length as u64);
        // With this padding, a short list is copied whole, which is faster.
        groups.extend_from_slice(&[0; 32]);
        append_start(&mut self.block, groups, length);
        groups.clear();
        self.last_key = key;
    }

    fn end_block(&mut self) {
        if !self.block.is_empty() {
            self.bytes += self.block.len() as u64;
            let key = block_key(self.id, self.last_key);
            self.changes.push(put_bytes(POSTINGS, &key, self.block.clone()));
            self.block.clear();
        }
    }
}

#[inline(always)]
fn write_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
