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
    /// All paths in lower case, each followed by a NUL.
    text: String,
    /// The offset of each path's NUL in `text`.
    ends: Vec<usize>,
    /// Maps each path to its index in `ends`.
    path_ids: FxHashMap<Box<str>, u32>,
    /// The files of each session. Each entry is a path's index times two, plus one if the session
    /// modified the file, and then the position of the message.
    uses: Vec<Box<[(u32, u32)]>>,
}

/// How well a session matches a search for a file. A greater value ranks higher.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileMatch {
    /// Whether the search matches whole components of the path.
    pub is_whole: bool,
    pub is_modified: bool,
    /// The message that changed or named the file.
    pub position: usize,
}

impl FileMatch {
    pub fn quality(self) -> (bool, bool) {
        (self.is_whole, self.is_modified)
    }
}

impl Files {
    /// Loads the sessions that have changed. Removed sessions are not dropped, since the catalog
    /// filters them out.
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
        let files: Vec<(&str, (bool, u32))> =
            postcard::from_bytes(record).map_err(|_| damaged())?;
        let code = |(path, (is_modified, position))| {
            (2 * self.path_id(path) + u32::from(is_modified), position)
        };
        let uses = files.into_iter().map(code).collect();
        self.uses.resize_with(self.uses.len().max(number + 1), Box::default);
        self.uses[number] = uses;
        Ok(())
    }

    fn path_id(&mut self, path: &str) -> u32 {
        if let Some(&path_id) = self.path_ids.get(path) {
            return path_id;
        }
        self.text += &path.to_lowercase();
        self.ends.push(self.text.len());
        self.text.push('\0');
        *self.path_ids.entry(path.into()).or_insert(self.ends.len() as u32 - 1)
    }

    /// Finds the sessions with a path that contains `wanted`, which must be in lower case.
    pub fn find(&self, wanted: &str) -> impl Iterator<Item = (SessionNumber, FileMatch)> {
        // For each path that contains `wanted`, this records whether whole components match.
        let (mut matches, mut from) = (vec![None; self.ends.len()], 0);
        let finder = memchr::memmem::Finder::new(wanted);
        while let Some(at) = finder.find(&self.text.as_bytes()[from..]).map(|at| from + at) {
            let path_id = self.ends.partition_point(|&end| end < at);
            let start = path_id.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
            let path = &self.text[start..self.ends[path_id]];
            matches[path_id] = path.contains(wanted).then(|| paths::has_whole_parts(path, wanted));
            from = self.ends[path_id] + 1;
        }
        (0..).zip(&self.uses).filter_map(move |(number, uses)| {
            let file_match = |&(code, position): &(u32, u32)| {
                Some(FileMatch {
                    is_whole: matches[code as usize / 2]?,
                    is_modified: code % 2 == 1,
                    position: position as usize,
                })
            };
            Some((number, uses.iter().filter_map(file_match).max()?))
        })
    }
}
