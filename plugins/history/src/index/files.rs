//! Every session's files, in the memory of a warm instance.

use mortise_sdk::sql::Database;
use mortise_sdk::{Result, values};
use rustc_hash::FxHashMap;

use super::{SessionNumber, State};
use crate::database::{Scan, damaged};
use crate::text::paths;

#[derive(Default)]
pub struct Files {
    state: State,
    /// Each path in lower case, and a NUL after it.
    text: String,
    /// Where each path's NUL is.
    ends: Vec<usize>,
    /// Each path's place in that list.
    places: FxHashMap<Box<str>, u32>,
    /// By session: twice a path's place, and 1 more if the session changed the file.
    uses: Vec<Box<[u32]>>,
}

/// How a session has to do with the paths that were asked for. The greater is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    /// Whether whole parts of the path match.
    pub is_whole: bool,
    pub is_modified: bool,
}

impl Files {
    /// A removed session stays here, and the catalog no longer has it.
    pub fn refresh(&mut self, database: &Database, goal: State) -> Result<()> {
        if goal.epoch != self.state.epoch {
            *self = Self::default();
        }
        if goal.generation > self.state.generation {
            let text = "SELECT number, files FROM sessions CROSS JOIN details USING (number) \
                        WHERE generation > ? AND number > ? ORDER BY number";
            Scan::new(text, values![self.state.generation])
                .run(database, |number, mut row| self.insert(number as usize, &row.blob()))?;
        }
        self.state = goal;
        Ok(())
    }

    fn insert(&mut self, number: usize, record: &[u8]) -> Result<()> {
        let files: Vec<(&str, bool)> = postcard::from_bytes(record).map_err(|_| damaged())?;
        let code = |(path, is_modified)| 2 * self.place(path) + u32::from(is_modified);
        let uses = files.into_iter().map(code).collect();
        self.uses.resize_with(self.uses.len().max(number + 1), Box::default);
        self.uses[number] = uses;
        Ok(())
    }

    fn place(&mut self, path: &str) -> u32 {
        if let Some(&place) = self.places.get(path) {
            return place;
        }
        self.text += &path.to_lowercase();
        self.ends.push(self.text.len());
        self.text.push('\0');
        *self.places.entry(path.into()).or_insert(self.ends.len() as u32 - 1)
    }

    /// The sessions with a path that holds `wanted`, which is in lower case.
    pub fn find(&self, wanted: &str) -> impl Iterator<Item = (SessionNumber, Touch)> {
        // For each path that holds it, whether as whole parts.
        let (mut matches, mut from) = (vec![None; self.ends.len()], 0);
        let finder = memchr::memmem::Finder::new(wanted);
        while let Some(at) = finder.find(&self.text.as_bytes()[from..]).map(|at| from + at) {
            let place = self.ends.partition_point(|&end| end < at);
            let start = place.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
            let path = &self.text[start..self.ends[place]];
            matches[place] = path.contains(wanted).then(|| paths::has_whole_parts(path, wanted));
            from = self.ends[place] + 1;
        }
        (0..).zip(&self.uses).filter_map(move |(number, uses)| {
            let touch = |code: &u32| {
                Some(Touch { is_whole: matches[*code as usize / 2]?, is_modified: code % 2 == 1 })
            };
            Some((number, uses.iter().filter_map(touch).max()?))
        })
    }
}
