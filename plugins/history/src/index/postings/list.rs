//! The list of one term's occurrences, as variable-length numbers.
//!
//! An odd number starts a piece of text, and holds its key's distance from the last. An even number
//! holds a position's distance from the last in that piece.

use crate::index::Key;

#[derive(Default)]
pub struct List {
    pub bytes: Vec<u8>,
    /// No piece has the key 0, since sessions are numbered from 1.
    key: i64,
    position: u32,
}

impl List {
    #[inline(always)]
    pub fn push(&mut self, key: Key, position: u32) {
        if key.0 != self.key {
            let step = key.0 - self.key;
            self.put(((step << 1 ^ step >> 63) as u64) << 1 | 1);
            (self.key, self.position) = (key.0, 0);
        }
        self.put(u64::from(position.wrapping_sub(self.position)) << 1);
        self.position = position;
    }

    #[inline(always)]
    fn put(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }
}

/// Reads a list. The positions of one piece are adjacent and ascending, but keys have no order.
#[derive(Clone)]
pub struct Occurrences<'b> {
    bytes: std::slice::Iter<'b, u8>,
    key: i64,
    position: u32,
}

impl<'b> Occurrences<'b> {
    pub fn of(bytes: &'b [u8]) -> Self {
        Self { bytes: bytes.iter(), key: 0, position: 0 }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Each piece once.
    pub fn keys(mut self) -> impl Iterator<Item = Key> {
        std::iter::from_fn(move || {
            while self.advance()?.is_some() {}
            Some(Key(self.key))
        })
    }

    /// Reads one number, and returns the position that it gives, if it gives one.
    #[inline]
    fn advance(&mut self) -> Option<Option<u32>> {
        let (mut number, mut shift) = (0_u64, 0);
        loop {
            let byte = *self.bytes.next()?;
            number |= u64::from(byte & 0x7F).wrapping_shl(shift);
            shift += 7;
            if byte < 0x80 {
                break;
            }
        }
        if number & 1 == 0 {
            self.position = self.position.wrapping_add((number >> 1) as u32);
            return Some(Some(self.position));
        }
        let step = (number >> 2) as i64 ^ -((number >> 1 & 1) as i64);
        (self.key, self.position) = (self.key.wrapping_add(step), 0);
        Some(None)
    }
}

impl Iterator for Occurrences<'_> {
    type Item = (Key, u32);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(position) = self.advance()? {
                return Some((Key(self.key), position));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_back_what_it_was_given() {
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..200 {
            let keys: Vec<Key> =
                (0..random.usize(..9)).map(|_| Key(random.i64(1..1 << 56))).collect();
            let (mut list, mut given) = (List::default(), Vec::new());
            for &key in &keys {
                let mut position = 0;
                for _ in 0..random.usize(1..5) {
                    position += random.u32(..1 << 20) >> random.u32(..21);
                    list.push(key, position);
                    given.push((key, position));
                }
            }
            assert_eq!(Vec::from_iter(Occurrences::of(&list.bytes)), given);
            assert_eq!(Vec::from_iter(Occurrences::of(&list.bytes).keys()), keys);
        }
    }
}
