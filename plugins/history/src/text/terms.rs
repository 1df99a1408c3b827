//! A fast tokenizer for whole documents. It gives the same terms as `words`, and caches them.
//!
//! In WebAssembly, a copy or a comparison of variable length is a function call, so the hot loops
//! use fixed lengths.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::words::{parts, term, words};

const INITIAL_SLOTS: usize = 1 << 8;
const MAX_SLOTS: usize = 1 << 18;
/// A run is a stretch of word characters. A longer run is not cached.
const RUN_BYTES: usize = 32;
const COPIED_BYTES: usize = 32;
/// The table is larger than the CPU's cache, so this many slots are prefetched at once.
const PREFETCH_COUNT: usize = 32;

/// A run's bytes, padded with zeros. An empty slot has all zeros.
type Run = (u64, u64, u64, u64);

/// Turns documents into terms with spaces between them. Most words repeat, so it remembers them.
pub struct Terms {
    /// A hash table with linear probing.
    slots: Vec<Slot>,
    used: usize,
    /// The terms of all slots, and then room for a copy to read past the last.
    text: Vec<u8>,
    document: u32,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    run: Run,
    /// The offset in `text` of the run's split terms, which are followed by its whole compound
    /// identifiers.
    start: u32,
    parts: u16,
    wholes: u16,
    /// The last document to which the whole identifiers were added.
    seen_in: u32,
}

impl Default for Terms {
    fn default() -> Self {
        Self { slots: vec![Slot::default(); INITIAL_SLOTS], used: 0, text: Vec::new(), document: 0 }
    }
}

impl Terms {
    /// Returns the document's terms. Whole compound identifiers come last, where they cannot
    /// interrupt a phrase.
    pub fn of(&mut self, document: &str) -> Vec<u8> {
        self.document += 1;
        let mut terms = Vec::with_capacity(document.len() + document.len() / 2 + COPIED_BYTES);
        let (mut wholes, mut waiting) = (Vec::new(), Vec::with_capacity(PREFETCH_COUNT));
        each_run(document.as_bytes(), |range| {
            let run = key(document.as_bytes(), range.clone());
            waiting.push((range, run, FxBuildHasher.hash_one(run) as usize));
            if waiting.len() == PREFETCH_COUNT {
                self.add(document, &mut waiting, &mut terms, &mut wholes);
            }
        });
        self.add(document, &mut waiting, &mut terms, &mut wholes);
        terms.extend(wholes);
        terms
    }

    fn add(
        &mut self,
        document: &str,
        waiting: &mut Vec<(Range<usize>, Run, usize)>,
        terms: &mut Vec<u8>,
        wholes: &mut Vec<u8>,
    ) {
        if 4 * (self.used + PREFETCH_COUNT) > 3 * self.slots.len() {
            self.make_room();
        }
        let mask = self.slots.len() - 1;
        let fetch = |sum: u64, (.., hash): &(_, _, usize)| {
            let slot = &self.slots[hash & mask];
            sum ^ slot.run.0 ^ u64::from(slot.seen_in)
        };
        std::hint::black_box(waiting.iter().fold(0, fetch));
        for (range, run, hash) in waiting.drain(..) {
            if range.len() > RUN_BYTES {
                tokenize(&document[range], terms, wholes);
                continue;
            }
            let at = self.find(run, hash);
            if self.slots[at].run.0 == 0 {
                self.slots[at] = self.fill_slot(run, &document[range]);
            }
            let slot = &mut self.slots[at];
            let own = &self.text[slot.start as usize..];
            append(terms, own, slot.parts.into());
            if slot.wholes > 0
                && std::mem::replace(&mut slot.seen_in, self.document) != self.document
            {
                append(wholes, &own[slot.parts.into()..], slot.wholes.into());
            }
        }
    }

    /// The slot that holds the run, or else the empty slot where it belongs.
    #[inline]
    fn find(&self, run: Run, mut at: usize) -> usize {
        loop {
            at &= self.slots.len() - 1;
            if self.slots[at].run == run || self.slots[at].run.0 == 0 {
                return at;
            }
            at += 1;
        }
    }

    /// Grows the table, or empties one that may grow no more.
    fn make_room(&mut self) {
        if self.slots.len() == MAX_SLOTS {
            self.slots.fill(Slot::default());
            self.text.clear();
            self.used = 0;
            return;
        }
        let larger = vec![Slot::default(); self.slots.len() * 4];
        for slot in std::mem::replace(&mut self.slots, larger) {
            let at = self.find(slot.run, FxBuildHasher.hash_one(slot.run) as usize);
            self.slots[at] = slot;
        }
    }

    fn fill_slot(&mut self, run: Run, text: &str) -> Slot {
        let (start, mut wholes) = (self.text.len().saturating_sub(COPIED_BYTES), Vec::new());
        self.used += 1;
        self.text.truncate(start);
        tokenize(text, &mut self.text, &mut wholes);
        let parts = (self.text.len() - start) as u16;
        self.text.extend(wholes.iter().chain(&[0; COPIED_BYTES]));
        Slot { run, start: start as u32, parts, wholes: wholes.len() as u16, seen_in: 0 }
    }
}

fn tokenize(run: &str, terms: &mut Vec<u8>, wholes: &mut Vec<u8>) {
    let add = |list: &mut Vec<u8>, word: &str| list.extend(term(word).bytes().chain([b' ']));
    for word in words(run).map(|range| &run[range]) {
        parts(word).for_each(|part| add(terms, &word[part]));
        if parts(word).nth(1).is_some() {
            add(wholes, word);
        }
    }
}

fn append(list: &mut Vec<u8>, from: &[u8], length: usize) {
    match from.first_chunk::<COPIED_BYTES>().filter(|_| length <= COPIED_BYTES) {
        Some(chunk) => {
            list.extend_from_slice(chunk);
            list.truncate(list.len() - COPIED_BYTES + length);
        }
        None => list.extend_from_slice(&from[..length]),
    }
}

/// The next `N` bytes, with zeros for those past the end.
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut chunk = [0; N];
        chunk[..bytes.len()].copy_from_slice(bytes);
        chunk
    })
}

fn key(bytes: &[u8], run: Range<usize>) -> Run {
    static MASKS: [[u8; RUN_BYTES]; 2] = [[0xFF; RUN_BYTES], [0; RUN_BYTES]];
    let chunk = padded::<RUN_BYTES>(&bytes[run.start..]);
    let mask = padded::<RUN_BYTES>(&MASKS.as_flattened()[RUN_BYTES.saturating_sub(run.len())..]);
    let eight = |at: usize| {
        u64::from_le_bytes(padded(&chunk[at..])) & u64::from_le_bytes(padded(&mask[at..]))
    };
    (eight(0), eight(8), eight(16), eight(24))
}

/// Calls `each` for every stretch of letters, digits and non-ASCII characters, including a trailing
/// `++` or `#`.
fn each_run(bytes: &[u8], mut each: impl FnMut(Range<usize>)) {
    let (mut start, mut was_inside) = (None, 0);
    for base in (0..=bytes.len()).step_by(64) {
        let inside = in_runs(&padded(&bytes[base..]));
        let mut edges = inside ^ (inside << 1 | was_inside);
        was_inside = inside >> 63;
        while edges != 0 {
            let at = base + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match (start.take(), &bytes[at..]) {
                (None, _) => start = Some(at),
                (Some(start), rest) => each(start..at + signs(rest)),
            }
        }
    }
}

fn signs(rest: &[u8]) -> usize {
    match rest {
        [b'+', b'+', ..] => 2,
        [b'#', ..] => 1,
        _ => 0,
    }
}

/// A bit for each byte that can be in a run. It tests eight at once.
fn in_runs(block: &[u8; 64]) -> u64 {
    const EACH: u64 = u64::MAX / 0xFF;
    let within = |bytes: u64, low: u8, high: u8| {
        (bytes + EACH * u64::from(0x80 - low)) & !(bytes + EACH * u64::from(0x7F - high))
    };
    block.as_chunks::<8>().0.iter().rev().fold(0, |bits, &eight| {
        let bytes = u64::from_le_bytes(eight);
        let ascii = bytes & (EACH * 0x7F);
        let tops = bytes | within(ascii, b'0', b'9') | within(ascii | (EACH * 0x20), b'a', b'z');
        // The product gathers each byte's lowest bit in the highest byte.
        bits << 8 | (tops >> 7 & EACH).wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_each_kind_become_terms() {
        for (text, terms) in [
            ("Retries failed", "retri fail "),
            ("getHTTPReply(getHTTPReply) URLs", "get http repli get http repli url gethttprepli "),
            ("line_item-price v2.10", "line item price v2 10 "),
            ("C++ c# a+b", "c++ c# a b "),
            ("Café cafe\u{301} ОШИБКА ｆｕｌｌ", "cafe cafe ошибка full "),
            ("修复db。デ한🚀 ✔\u{FE0F}", "修 复 db デ 한 🚀 ✔ "),
        ] {
            assert_eq!(String::from_utf8(Terms::default().of(text)).unwrap(), terms);
        }
    }

    #[test]
    fn the_quick_way_gives_what_the_plain_way_does() {
        let pieces: Vec<_> =
            "é|aB|Zz|failed|9| |\n|\0|数|—|c|++|#|/|:|@|[|`|{".split('|').collect();
        let (mut random, mut quick) = (fastrand::Rng::with_seed(6), Terms::default());
        let split = |terms: &[u8]| {
            str::from_utf8(terms)
                .unwrap()
                .split_terminator(' ')
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        for _ in 0..2000 {
            let kinds = random.usize(1..=pieces.len());
            let text: String =
                (0..random.usize(..80)).map(|_| pieces[random.usize(..kinds)]).collect();
            let (mut terms, mut wholes) = Default::default();
            tokenize(&text, &mut terms, &mut wholes);
            let found = quick.of(&text);
            let rest = split(found.strip_prefix(&terms[..]).expect(&text));
            let set = std::collections::BTreeSet::from_iter;
            assert_eq!(set(rest), set(split(&wholes)), "{text}");
        }
    }
}
