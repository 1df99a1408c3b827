//! The names of a function's variables that are in scope.

use rustc_hash::FxHashMap;

/// Nearly every function has fewer locals, and a linear search of these is faster than hashing.
const MAX_LINEAR_SEARCH: usize = 48;

#[derive(Default)]
pub struct Locals<'s> {
    /// Each name after its [`tag`].
    names: Vec<(u32, &'s [u8])>,
    /// How often each name occurs after the first [`MAX_LINEAR_SEARCH`].
    later: FxHashMap<&'s [u8], u32>,
}

impl<'s> Locals<'s> {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn push(&mut self, name: &'s [u8]) {
        if self.names.len() >= MAX_LINEAR_SEARCH {
            *self.later.entry(name).or_default() += 1;
        }
        self.names.push((tag(name), name));
    }

    pub fn truncate(&mut self, count: usize) {
        for (_, name) in self.names.iter().skip(count.max(MAX_LINEAR_SEARCH)) {
            self.later.entry(name).and_modify(|times| *times -= 1);
        }
        self.names.truncate(count);
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        let wanted = tag(name);
        let is_same = |&(tag, local): &(u32, &[u8])| tag == wanted && local == name;
        self.names.iter().take(MAX_LINEAR_SEARCH).any(is_same)
            || self.names.len() > MAX_LINEAR_SEARCH
                && self.later.get(name).is_some_and(|&times| times > 0)
    }
}

/// A cheap hash, which nearly always tells two locals apart.
fn tag(name: &[u8]) -> u32 {
    let byte = |at: usize| name.get(at).copied().unwrap_or(0);
    let length = name.len();
    u32::from_le_bytes([length as u8, byte(0), byte(length / 2), byte(length.wrapping_sub(1))])
}
