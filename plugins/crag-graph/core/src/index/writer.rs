//! Writes to the index in steps. Each step is one commit, and leaves the index consistent.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::postings::{Key, Occurs};
use super::segment::{Segment, SegmentBuilder};
use super::terms::{Description, TermPoster};
use super::unread::UnreadFile;
use super::{
    BODIES, DESCRIPTIONS, FAILING, FILES, FileId, FileRecord, HEADS, META, Meta, OTHER_PATHS,
    OutlineSummary, PATHS, SKIPPED, UNREAD, UNSEARCHED, damaged, delete, mentions, packages, put,
    put_bytes,
};
use crate::Result;
use crate::ports::{Cell, FileEntry, ParsedSource, Tables, Workspace};

/// A step ends at this many bytes of postings. Smaller steps mean more segments for each lookup,
/// and larger ones lose more work if the process is killed.
const STEP_BYTES: usize = 20 << 20;
/// Segments are merged once there are this many of similar size.
const MERGE_COUNT: usize = 4;

/// A file that gets no outline.
pub struct Unoutlined<'a> {
    pub entry: &'a FileEntry,
    /// Whether it belongs in the `paths` table, rather than `other_paths`.
    pub is_listed: bool,
    /// Its words, or `None` if it could not be searched and so may hold any word.
    pub words: Option<Vec<(Key, Occurs)>>,
    /// The reason that an answer's note gives for not parsing it.
    pub reason: String,
    /// The reason that `graph_stats` gives for skipping it.
    pub skipped: Option<String>,
    pub is_failing: bool,
}

impl<'a> Unoutlined<'a> {
    pub fn without_words(entry: &'a FileEntry) -> Self {
        let (words, reason) = (Some(Vec::new()), String::new());
        Self { entry, is_listed: false, words, reason, skipped: None, is_failing: false }
    }
}

pub struct Writer<'a> {
    workspace: &'a dyn Workspace,
    tables: &'a dyn Tables,
    pub meta: Meta,
    /// The stored form of `meta` at the last commit, which the next one expects to find.
    committed: Option<Vec<u8>>,
    pub changes: Vec<Cell>,
    postings: SegmentBuilder,
    added_files: u32,
    added_words: bool,
    terms: TermPoster,
    /// Whether new files are only described, and their search terms are left to a later update.
    defers_terms: bool,
}

impl<'a> Writer<'a> {
    /// Continues from `meta`, or empties the store if that is `None`.
    pub fn open(
        workspace: &'a dyn Workspace,
        tables: &'a dyn Tables,
        meta: Option<Meta>,
        grammars: u64,
        defers_terms: bool,
    ) -> Result<Self> {
        let committed = meta.as_ref().map(super::encode);
        if meta.is_none() {
            tables.clear()?;
        }
        let meta = meta.unwrap_or_else(|| Meta::new(grammars));
        let (changes, postings, terms) = Default::default();
        Ok(Self {
            workspace,
            tables,
            defers_terms,
            meta,
            committed,
            changes,
            postings,
            added_files: 0,
            added_words: false,
            terms,
        })
    }

    pub fn remove(&mut self, path: &str, known: &FileRecord) {
        let tables = [PATHS, OTHER_PATHS, SKIPPED, UNSEARCHED, FAILING];
        let tables = if known.outlined.is_some() { &tables[..1] } else { &tables };
        self.changes.extend(tables.iter().map(|table| delete(table, path.as_bytes())));
        if known.is_failing {
            self.toggle_failing(path, known.stamp);
        }
        if let Some(id) = known.words {
            self.changes.push(delete(UNREAD, &id.to_be_bytes()));
            self.count_as_removed(id);
        }
        if packages::is_manifest(path) {
            self.changes.push(delete(packages::TABLE, path.as_bytes()));
        }
        let Some(old) = &known.outlined else { return };
        self.changes.extend(
            [FILES, HEADS, BODIES, DESCRIPTIONS, mentions::TABLE]
                .map(|table| delete(table, &old.id.to_be_bytes())),
        );
        let meta = &mut self.meta;
        meta.functions = meta.functions.saturating_sub(old.functions.into());
        meta.calls = meta.calls.saturating_sub(old.calls.into());
        meta.languages
            .entry(old.language.clone())
            .and_modify(|count| *count = count.saturating_sub(1));
        meta.languages.retain(|_, count| *count > 0);
        self.count_as_removed(old.id);
    }

    /// Gives a file's record another stamp, and keeps what is indexed of it.
    pub fn restamp(&mut self, path: &str, record: &FileRecord) -> Result<()> {
        let is_listed =
            record.outlined.is_some() || self.tables.get(PATHS, path.as_bytes())?.is_some();
        self.changes.push(put(
            if is_listed { PATHS } else { OTHER_PATHS },
            path.as_bytes(),
            record,
        ));
        Ok(())
    }

    fn count_as_removed(&mut self, file: FileId) {
        if let Some(segment) = self.meta.segments.iter_mut().find(|it| file < it.file_bound) {
            segment.removed_files += 1;
        }
    }

    /// Adds a file to the digest of those that are failing, or takes it out again.
    fn toggle_failing(&mut self, path: &str, stamp: u64) {
        self.meta.failing ^= xxhash_rust::xxh3::xxh3_64_with_seed(path.as_bytes(), stamp);
    }

    pub fn add_unoutlined(&mut self, file: Unoutlined) {
        let Unoutlined { entry, is_listed, words, reason, skipped, is_failing } = file;
        let FileEntry { path, stamp, .. } = entry;
        let key = path.as_bytes();
        let mut known = FileRecord { stamp: *stamp, outlined: None, words: None, is_failing };
        match words {
            None => self.changes.push(put(UNSEARCHED, key, &reason)),
            Some(words) if words.is_empty() => {}
            Some(words) => {
                let id = self.meta.next_file;
                self.meta.next_file += 1;
                self.added_files += 1;
                self.added_words = true;
                known.words = Some(id);
                words.iter().for_each(|(word, spelling)| self.postings.add(*word, id, spelling));
                let unread = UnreadFile { path: path.clone(), reason };
                self.changes.push(put(UNREAD, &id.to_be_bytes(), &unread));
            }
        }
        if is_failing {
            self.toggle_failing(path, *stamp);
            self.changes.push(put(FAILING, key, &true));
        }
        self.changes.extend(skipped.map(|message| put(SKIPPED, key, &message)));
        self.changes.push(put(if is_listed { PATHS } else { OTHER_PATHS }, key, &known));
    }

    /// Adds a parsed file. Returns false, and adds nothing, if its outline is invalid.
    pub fn add(&mut self, path: &str, stamp: u64, source: &ParsedSource) -> bool {
        let ParsedSource { language, outline } = source;
        let id = self.meta.next_file;
        let Some(encoded) =
            super::encode::encode(path, id, (language, outline), &mut self.postings)
        else {
            return false;
        };
        let (functions, calls, key) = (encoded.functions, encoded.calls, id.to_be_bytes());
        self.added_files += 1;
        self.meta.next_file += 1;
        self.meta.functions += u64::from(functions);
        self.meta.calls += u64::from(calls);
        *self.meta.languages.entry(language.clone()).or_default() += 1;
        let outlined = Some(OutlineSummary { id, language: language.clone(), functions, calls });
        let known = FileRecord { stamp, outlined, words: None, is_failing: false };
        self.changes.extend([
            put(PATHS, path.as_bytes(), &known),
            put(FILES, &key, &path),
            put(HEADS, &key, &encoded.head),
            put(BODIES, &key, &encoded.body),
        ]);
        self.changes
            .extend(encoded.head.has_scope.then(|| put(mentions::TABLE, &key, &encoded.mentions)));
        if !self.defers_terms {
            self.terms.post(self.workspace, (path, id), &encoded.descriptions);
        } else if !encoded.descriptions.is_empty() {
            self.changes.push(put(DESCRIPTIONS, &key, &(path, &encoded.descriptions)));
        }
        true
    }

    pub fn is_step_full(&self) -> bool {
        self.postings.bytes().max(self.terms.postings.bytes()) >= STEP_BYTES
    }

    /// Posts the search terms that were deferred in some segments, in one commit for each. Commit
    /// before calling it.
    pub fn post_terms(&mut self, segments: Range<usize>) -> Result<()> {
        for at in segments {
            let all = &self.meta.segments;
            if all[at].terms.is_some() {
                continue;
            }
            let first = at.checked_sub(1).map_or(0, |before| all[before].file_bound);
            let (start, end) = (first.to_be_bytes(), all[at].file_bound.to_be_bytes());
            self.workspace.progress(at as u64, all.len() as u64, "indexing search terms");
            self.tables.each_between(DESCRIPTIONS, &start, Some(&end), |entry| {
                let file = entry.key.as_slice().try_into().map_err(|_| damaged())?;
                let (path, descriptions): (&str, Vec<Description>) =
                    postcard::from_bytes(&entry.value).map_err(|_| damaged())?;
                self.terms.post(self.workspace, (path, FileId::from_be_bytes(file)), &descriptions);
                self.changes.push(delete(DESCRIPTIONS, &entry.key));
                Ok(())
            })?;
            self.meta.segments[at].terms = Some(self.flush_terms());
            self.commit()?;
        }
        Ok(())
    }

    fn new_segment_id(&mut self) -> u32 {
        self.meta.next_segment += 1;
        self.meta.next_segment - 1
    }

    fn flush_terms(&mut self) -> u32 {
        let id = self.new_segment_id();
        self.terms.postings.flush(id, &mut self.changes);
        id
    }

    /// Commits the pending changes. With none it writes nothing, so that readers keep their caches.
    pub fn commit(&mut self) -> Result<()> {
        if self.added_files > 0 {
            let files = std::mem::take(&mut self.added_files);
            let segment = self.flush_segment(self.meta.next_file, files);
            self.meta.segments.push(segment);
        }
        if self.changes.is_empty() && self.committed == Some(super::encode(&self.meta)) {
            return Ok(());
        }
        self.meta.generation += 1;
        let meta = super::encode(&self.meta);
        let expected = Cell { value: self.committed.replace(meta.clone()), ..delete(META, b"") };
        self.changes.push(put_bytes(META, b"", meta));
        self.tables.commit(std::mem::take(&mut self.changes), vec![expected])
    }

    fn flush_segment(&mut self, file_bound: FileId, files: u32) -> Segment {
        let id = self.new_segment_id();
        Segment {
            id,
            terms: (!self.defers_terms).then(|| self.flush_terms()),
            file_bound,
            bytes: self.postings.flush(id, &mut self.changes),
            files,
            removed_files: 0,
            has_words: std::mem::take(&mut self.added_words),
        }
    }

    /// Merges small segments, and drops the postings of removed files. Commit before calling it.
    pub fn merge_segments(&mut self) -> Result<()> {
        // A merged segment takes over the terms of its parts, so they must exist.
        self.defers_terms = false;
        while let Some(range) = worth_merging(&self.meta.segments) {
            self.post_terms(range.clone())?;
            let old: Vec<Segment> = self.meta.segments.drain(range.clone()).collect();
            let tables = self.tables;
            let mut exists: FxHashMap<FileId, bool> = FxHashMap::default();
            let mut is_kept = |file: FileId| match exists.get(&file) {
                Some(&known) => Ok(known),
                None => {
                    let has = |table| tables.get(table, &file.to_be_bytes()).map(|it| it.is_some());
                    Ok(*exists.entry(file).or_insert(has(FILES)? || has(UNREAD)?))
                }
            };
            for segment in &old {
                self.postings.absorb(tables, segment.id, &mut is_kept, &mut self.changes)?;
                if let Some(id) = segment.terms {
                    self.terms.postings.absorb(tables, id, &mut is_kept, &mut self.changes)?;
                }
            }
            let files = exists.values().filter(|&&is_kept| is_kept).count() as u32;
            if files > 0 {
                self.added_words = old.iter().any(|segment| segment.has_words);
                let merged = self.flush_segment(old[old.len() - 1].file_bound, files);
                self.meta.segments.insert(range.start, merged);
            } else {
                (self.postings, self.terms.postings) = Default::default();
            }
            self.commit()?;
        }
        Ok(())
    }
}

/// Picks a segment whose files are mostly removed, or a run of the newest segments of similar size.
fn worth_merging(segments: &[Segment]) -> Option<Range<usize>> {
    if let Some(at) = segments.iter().position(|segment| segment.removed_files * 2 > segment.files)
    {
        return Some(at..at + 1);
    }
    let mut total = 0;
    let is_small = |segment: &&Segment| {
        let fits = total == 0
            || (segment.bytes <= 2 * total && total + segment.bytes <= STEP_BYTES as u64);
        total += segment.bytes;
        fits || total < 1 << 20
    };
    let count = segments.iter().rev().take_while(is_small).count();
    (count >= MERGE_COUNT).then(|| segments.len() - count..segments.len())
}
