//! Gathers terms in memory, and writes them as a segment.

use std::collections::BTreeSet;

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};

use super::list::{List, Occurrences};
use super::{Cut, Directory, Field, Manifest, Segment, each_row, entries};
use crate::database::{Batch, damaged, decode, encode, random};
use crate::index::{Key, SessionNumber};
use crate::text::terms::Terms;

const DROP_ROWS: &str = "DELETE FROM blocks WHERE id BETWEEN ? AND ?";
const SAVE_ROW: &str = "REPLACE INTO blocks VALUES (?, ?)";
pub const STATEMENTS: [&str; 2] = [DROP_ROWS, SAVE_ROW];

/// A block of this size fills one of SQLite's pages.
const BLOCK_BYTES: usize = 4000;
/// A segment is written when it has this many occurrences or terms. They bound a job's memory.
const MAX_OCCURRENCES: usize = 6 << 20;
const MAX_TERMS: usize = 400_000;
/// The lists are larger than the CPU's cache, so this many are fetched at once.
const PREFETCH_COUNT: usize = 64;
/// A segment of this size is never merged with another.
const FULL_BYTES: u64 = 8 << 20;

pub struct Writer {
    field: Field,
    manifest: Manifest,
    terms: Terms,
    /// The list of each term, by its number.
    lists: Vec<List>,
    sessions: BTreeSet<SessionNumber>,
    occurrences: usize,
    is_changed: bool,
}

impl Writer {
    pub fn open(database: &Database, field: Field) -> Result<Self> {
        let (terms, lists, sessions, occurrences, is_changed) = Default::default();
        let manifest = Manifest::read(database, field)?;
        Ok(Self { field, manifest, terms, lists, sessions, occurrences, is_changed })
    }

    pub fn add(&mut self, key: Key, document: &str) {
        if document.is_empty() {
            return;
        }
        let (numbers, count) = self.terms.of(document);
        self.lists.resize_with(count, List::default);
        for (first, chunk) in (0..).step_by(PREFETCH_COUNT).zip(numbers.chunks(PREFETCH_COUNT)) {
            let lists = || chunk.iter().map(|&number| &self.lists[number as usize].bytes);
            std::hint::black_box(lists().fold(0, |sum, it| sum ^ it.len()));
            std::hint::black_box(lists().fold(0, |sum, it| sum ^ it.last().unwrap_or(&0)));
            for (position, &number) in (first..).zip(chunk) {
                self.lists[number as usize].push(key, position);
            }
        }
        self.occurrences += numbers.len();
        self.sessions.insert(key.session());
        self.is_changed = true;
    }

    /// Removes a session's text from a message onward. Call it before adding any of that session.
    pub fn cut(&mut self, session: SessionNumber, position: usize) {
        let (cuts, position) = (self.manifest.cuts.entry(session).or_default(), position as u32);
        cuts.retain(|earlier| earlier.position < position);
        cuts.push(Cut { age: self.manifest.next_age, position });
        self.is_changed = true;
    }

    pub fn is_full(&self) -> bool {
        self.occurrences >= MAX_OCCURRENCES || self.lists.len() >= MAX_TERMS
    }

    /// Writes what has been added, together with the latest segments if they are not much larger.
    pub fn save(&mut self, batch: &mut Batch) -> Result<()> {
        if !std::mem::take(&mut self.is_changed) {
            return Ok(());
        }
        let (mut age, mut bytes) = (self.manifest.next_age, 2 * self.occurrences as u64);
        while let Some(last) = self
            .manifest
            .segments
            .pop_if(|it| bytes < FULL_BYTES && it.bytes < FULL_BYTES && it.bytes <= 2 * bytes)
        {
            self.absorb(batch, &last)?;
            (age, bytes) = (last.age, bytes + last.bytes);
        }
        // The later cuts have been applied to what was absorbed, but still hold for older segments.
        let is_first = self.manifest.segments.is_empty();
        self.manifest.cuts.retain(|_, cuts| {
            cuts.iter_mut().for_each(|cut| cut.age = cut.age.min(age));
            cuts.dedup_by_key(|cut| cut.age);
            !is_first
        });
        let segment = self.write(batch, age)?;
        self.manifest.segments.extend(segment);
        self.manifest.next_age = age + 1;
        self.save_manifest(batch);
        Ok(())
    }

    /// Rewrites each segment that holds removed text. Nothing may be waiting to be saved.
    pub fn purge(&mut self, batch: &mut Batch) -> Result<()> {
        for old in std::mem::take(&mut self.manifest.segments) {
            let mut directory = Directory::default();
            each_row(batch.database, old.first, old.first, |row| {
                decode(&row).map(|it| directory = it)
            })?;
            let is_cut = |&session: &_| self.manifest.is_cut(&old, Key::last_of(session));
            let mut kept = Some(old);
            if directory.sessions.iter().any(is_cut) {
                self.absorb(batch, &old)?;
                kept = self.write(batch, old.age)?;
            }
            self.manifest.segments.extend(kept);
        }
        self.manifest.cuts.clear();
        self.save_manifest(batch);
        Ok(())
    }

    fn save_manifest(&mut self, batch: &mut Batch) {
        self.manifest.version = random();
        batch.add(SAVE_ROW, values![self.field.0, self.manifest.version]);
        batch.add(SAVE_ROW, values![self.field.0 + 1, encode(&self.manifest)]);
    }

    /// Takes over what is not cut from a segment, and deletes it.
    fn absorb(&mut self, batch: &mut Batch, segment: &Segment) -> Result<()> {
        let last = segment.first + i64::from(segment.blocks);
        batch.send()?;
        each_row(batch.database, segment.first + 1, last, |block| {
            for entry in entries(&block) {
                let (term, bytes) = entry?;
                let number = self.terms.number_of(str::from_utf8(term).map_err(|_| damaged())?);
                self.lists.resize_with(self.lists.len().max(number as usize + 1), List::default);
                let mut piece = (Key(0), false);
                for (key, position) in Occurrences::of(bytes) {
                    if key != piece.0 {
                        piece = (key, !self.manifest.is_cut(segment, key));
                        self.sessions.extend(piece.1.then(|| key.session()));
                    }
                    if piece.1 {
                        self.lists[number as usize].push(key, position);
                    }
                }
            }
            Ok(())
        })?;
        batch.add(DROP_ROWS, values![segment.first, last]);
        Ok(())
    }

    fn write(&mut self, batch: &mut Batch, age: u32) -> Result<Option<Segment>> {
        let used = (0..self.lists.len()).filter(|&number| !self.lists[number].bytes.is_empty());
        let mut sorted: Vec<(u64, usize)> =
            used.map(|it| (start_of(self.terms.text(it)), it)).collect();
        let text = |number: usize| self.terms.text(number);
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| text(a.1).cmp(text(b.1))));

        let first = self.field.0 + 2 + self.manifest.rows;
        let mut segment = Segment { age, tag: random(), first, blocks: 0, bytes: 0 };
        let (mut first_terms, mut block) = (String::new(), Vec::new());
        let mut finish = |block: &mut Vec<u8>| {
            (segment.blocks, segment.bytes) =
                (segment.blocks + 1, segment.bytes + block.len() as u64);
            let full = std::mem::replace(block, Vec::with_capacity(BLOCK_BYTES));
            batch.add(SAVE_ROW, values![first + i64::from(segment.blocks), full]);
            batch.send_if_full()
        };
        for (_, number) in sorted {
            let (term, list) = (text(number), std::mem::take(&mut self.lists[number]).bytes);
            if !block.is_empty() && block.len() + term.len() + list.len() > BLOCK_BYTES {
                finish(&mut block)?;
            }
            if block.is_empty() {
                first_terms.extend([term, " "]);
            }
            // These are two strings of bytes as postcard writes them.
            for bytes in [term.as_bytes(), &list] {
                block = postcard::to_extend(&bytes.len(), block).map_err(|_| damaged())?;
                block.extend_from_slice(bytes);
            }
        }
        if !block.is_empty() {
            finish(&mut block)?;
        }
        let sessions = std::mem::take(&mut self.sessions).into_iter().collect();
        self.occurrences = 0;
        // The terms are kept for the next segment, since most of them come again.
        if self.lists.len() > MAX_TERMS * 3 / 4 {
            (self.terms, self.lists) = Default::default();
        }
        if segment.blocks == 0 {
            return Ok(None);
        }
        batch.add(SAVE_ROW, values![first, encode(&Directory { first_terms, sessions })]);
        self.manifest.rows += 1 + i64::from(segment.blocks);
        Ok(Some(segment))
    }
}

/// A number that sorts as the first eight bytes of a term do.
fn start_of(term: &str) -> u64 {
    (0..8).fold(0, |start, at| start << 8 | u64::from(*term.as_bytes().get(at).unwrap_or(&0)))
}
