//! A translation unit after its directives have run. No code has been expanded yet.

mod evaluate;
mod macros;
mod regions;
mod run;

use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashMap;

use crate::{Environment, FileId, Source};
pub use macros::ActiveMacro;
pub(crate) use macros::{Binding, History};
pub(crate) use regions::{RegionId, Regions, bounded};

pub type VisitId = u32;

/// A point in a unit.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The index of the segment.
    pub(crate) segment: u32,
    /// How many `#define`s and `#undef`s have been executed.
    pub(crate) time: u32,
    pub(crate) region: RegionId,
}

impl Position {
    pub fn is_after(self, other: Self) -> bool {
        self.segment > other.segment
    }
}

/// One reading of a file. A file without an include guard may have many.
pub(crate) struct Visit {
    pub source: Rc<Source>,
    pub region: RegionId,
    /// The includer and the line of the `#include`.
    pub included_at: Option<(VisitId, u32)>,
    /// The index of the first segment of the file or of what it includes.
    pub first_segment: u32,
    /// The indexes of its own segments.
    pub segments: Vec<u32>,
    /// Whether it is included in the middle of a declaration or a function.
    pub is_embedded: bool,
}

/// The active text before a directive. A conditional has a segment even if there is no text.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub visit: VisitId,
    pub directive: u32,
    pub time: u32,
    pub region: RegionId,
    pub has_text: bool,
}

#[derive(Default)]
pub struct Unit {
    pub(crate) visits: Vec<Visit>,
    visits_by_file: FxHashMap<FileId, Vec<VisitId>>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) history: History,
    pub(crate) regions: Regions,
}

impl Unit {
    /// Runs the directives of `root` and of all that it includes.
    pub fn new(root: FileId, environment: &dyn Environment) -> Self {
        run::run(root, environment)
    }

    pub fn visits(&self, file: FileId) -> &[VisitId] {
        self.visits_by_file.get(&file).map_or(&[], Vec::as_slice)
    }

    pub fn contains(&self, file: FileId) -> bool {
        self.visits_by_file.contains_key(&file)
    }

    /// The includer of a visit, and the line of its `#include`.
    pub fn included_at(&self, visit: VisitId) -> Option<(FileId, u32)> {
        let (includer, line) = self.visits[visit as usize].included_at?;
        Some((self.visits[includer as usize].source.file, line))
    }

    /// Whether the visit is part of its includer's code, rather than a list of declarations.
    pub fn is_embedded(&self, visit: VisitId) -> bool {
        self.visits[visit as usize].is_embedded
    }

    /// The files that are included whatever is undecided.
    pub fn certain_files(&self) -> impl Iterator<Item = FileId> {
        let certain = self.visits.iter().filter(|visit| self.regions.is_certain(visit.region));
        certain.map(|visit| visit.source.file)
    }

    /// Whether an undecided `#if` of the visit's own file encloses a region.
    pub(crate) fn is_conditional(&self, visit: VisitId, region: RegionId) -> bool {
        !self.regions.is_implied(region, self.visits[visit as usize].region)
    }

    /// The condition under which the visit takes place.
    pub fn visit_condition(&self, visit: VisitId, environment: &dyn Environment) -> Cond {
        self.regions.condition(self.visits[visit as usize].region, environment)
    }

    /// The position of a line of code or of a conditional. For a line that is skipped, it is that of
    /// the next line that is not.
    pub fn position(&self, visit: VisitId, line: u32) -> Position {
        let Visit { source, segments, region, .. } = &self.visits[visit as usize];
        let directive = |index: u32| self.segments[index as usize].directive as usize;
        let next =
            segments.partition_point(|&it| source.directives[directive(it)].last_line < line);
        // Every visit has a segment for the end of its file.
        let position = self.start_of(segments[next.min(segments.len() - 1)]);
        Position { region: *region, ..position }
    }

    pub(crate) fn start_of(&self, segment: u32) -> Position {
        let Segment { time, region, .. } = self.segments[segment as usize];
        Position { segment, time, region }
    }

    /// The position after the last line.
    pub fn end(&self) -> Position {
        Position { segment: self.segments.len() as u32, time: self.history.time(), region: 0 }
    }
}
