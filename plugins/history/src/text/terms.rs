//! A fast tokenizer for whole documents. It gives the same terms as `words`, and caches them.
//!
//! In WebAssembly, a copy or a comparison of variable length is a function call, so the hot loops
//! use fixed lengths.

use std::hash::BuildHasher;
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::words::{parts, term, words};

const INITIAL_SLOTS: usize = 1 << 8;
const MAX_SLOTS: usize = 1 << 18;
/// A run is a stretch of word characters. A longer run is not cached.
const RUN_BYTES: usize = 32;

/// The table is larger than the CPU's cache, so this many slots are prefetched at once.
const PREFETCH_COUNT: usize = 32;

/// A run's bytes, padded with zeros. An empty slot has all zeros.
type Run = (u64, u64, u64, u64);

/// Turns documents into the numbers of their terms. Most words repeat, so it remembers them.
pub struct Terms {
    /// A hash table with linear probing.
    slots: Vec<Slot>,
    used: usize,
    /// The terms of the slots that have several.
    compounds: Vec<u32>,
    vocabulary: Vocabulary,
    document: u32,
    numbers: Vec<u32>,
}

/// A term's number is its position here.
type Vocabulary = IndexSet<Box<str>, FxBuildHasher>;

#[derive(Clone, Copy, Default)]
struct Slot {
    run: Run,
    /// The run's only term. If it has several, the offset in `compounds` of its split terms, which
    /// are followed by its whole compound identifiers.
    start: u32,
    parts: u16,
    wholes: u16,
    /// The last document to which the whole identifiers were added.
    seen_in: u32,
}

impl Default for Terms {
    fn default() -> Self {
        let (used, compounds, vocabulary, document, numbers) = Default::default();
        let slots = vec![Slot::default(); INITIAL_SLOTS];
        Self { slots, used, compounds, vocabulary, document, numbers }
    }
}

impl Terms {
    /// Returns the document's terms, and how many are known. Whole compound identifiers come last,
    /// where they cannot interrupt a phrase.
    pub fn of(&mut self, document: &str) -> (&[u32], usize) {
        self.document += 1;
        self.numbers.clear();
        let (mut wholes, mut waiting) = (Vec::new(), Vec::with_capacity(PREFETCH_COUNT));
        each_run(document.as_bytes(), |range| {
            let run = key(document.as_bytes(), range.clone());
            waiting.push((range, run, FxBuildHasher.hash_one(run) as usize));
            if waiting.len() == PREFETCH_COUNT {
                self.add(document, &mut waiting, &mut wholes);
            }
        });
        self.add(document, &mut waiting, &mut wholes);
        self.numbers.extend(wholes);
        (&self.numbers, self.vocabulary.len())
    }

    pub fn number_of(&mut self, term: &str) -> u32 {
        self.vocabulary.insert_full(term.into()).0 as u32
    }

    pub fn text(&self, number: usize) -> &str {
        &self.vocabulary[number]
    }

    fn add(
        &mut self,
        document: &str,
        waiting: &mut Vec<(Range<usize>, Run, usize)>,
        wholes: &mut Vec<u32>,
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
                tokenize(&document[range], &mut self.vocabulary, &mut self.numbers, wholes);
                continue;
            }
            let at = self.find(run, hash);
            if self.slots[at].run.0 == 0 {
                self.slots[at] = self.fill_slot(run, &document[range]);
            }
            let slot = &mut self.slots[at];
            if slot.parts == 1 {
                self.numbers.push(slot.start);
                continue;
            }
            let (parts, rest) = self.compounds[slot.start as usize..].split_at(slot.parts.into());
            self.numbers.extend(parts);
            if std::mem::replace(&mut slot.seen_in, self.document) != self.document {
                wholes.extend(&rest[..slot.wholes.into()]);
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
            self.compounds.clear();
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
        let (start, mut wholes) = (self.compounds.len(), Vec::new());
        self.used += 1;
        tokenize(text, &mut self.vocabulary, &mut self.compounds, &mut wholes);
        let parts = (self.compounds.len() - start) as u16;
        let only = self.compounds.pop_if(|_| parts == 1);
        self.compounds.extend(&wholes);
        Slot {
            run,
            start: only.unwrap_or(start as u32),
            parts,
            wholes: wholes.len() as u16,
            seen_in: 0,
        }
    }
}

fn tokenize(run: &str, vocabulary: &mut Vocabulary, terms: &mut Vec<u32>, wholes: &mut Vec<u32>) {
    let mut number = |word: &str| vocabulary.insert_full(term(word).into()).0 as u32;
    for word in words(run).map(|range| &run[range]) {
        terms.extend(parts(word).map(|part| number(&word[part])));
        if parts(word).nth(1).is_some() {
            wholes.push(number(word));
        }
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
            let mut known = Terms::default();
            let numbers = known.of(text).0.to_vec();
            let found = numbers.into_iter().flat_map(|it| [known.text(it as usize), " "]);
            assert_eq!(found.collect::<String>(), terms);
        }
    }

    #[test]
    fn the_quick_way_gives_what_the_plain_way_does() {
        let pieces: Vec<_> =
            "é|aB|Zz|failed|9| |\n|\0|数|—|c|++|#|/|:|@|[|`|{".split('|').collect();
        let (mut random, mut quick) = (fastrand::Rng::with_seed(6), Terms::default());
        for _ in 0..2000 {
            let kinds = random.usize(1..=pieces.len());
            let text: String =
                (0..random.usize(..80)).map(|_| pieces[random.usize(..kinds)]).collect();
            let (mut terms, mut wholes) = Default::default();
            tokenize(&text, &mut quick.vocabulary, &mut terms, &mut wholes);
            let rest = quick.of(&text).0.strip_prefix(&terms[..]).expect(&text).to_vec();
            let set = std::collections::BTreeSet::from_iter;
            assert_eq!(set(rest), set(wholes), "{text}");
        }
    }
}
