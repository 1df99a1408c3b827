//! Decides whether a header is compiled, which it is if a live translation unit includes it.

use std::collections::VecDeque;
use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::{FxHashMap, FxHashSet};

use super::includes::{fits, header_of};
use super::presence::Presence;
use super::unit::{Unit, UnitId};
use super::{Mode, Preprocessor};
use crate::gaps::Gap;
use crate::index::postings::Included;
use crate::index::{Dialect, FileId, GuardId, IncludeKind};
use crate::paths;

/// The search for an includer stops after this many candidates fail, and the header is left as
/// `maybe`.
const MAX_FAILED_UNITS: usize = 12;

impl Preprocessor {
    /// Searches upward through the includers for one live translation unit that contains the
    /// header.
    pub(super) fn header_units(&self, header: FileId) -> Vec<(UnitId, Cond)> {
        let (path, own) = (self.index.path(header), self.own_unit(header));
        let allowed = self.resolve_options(&self.directory_condition(&path), Mode::Configured);
        if allowed.is_false() || self.config.is_blank() {
            return vec![(own, allowed)];
        }
        let (mut queue, mut seen) = (VecDeque::from([header]), FxHashSet::from_iter([header]));
        let (mut is_ever_compiled, mut failed, mut uncertain) = (false, 0, None);
        while let Some(file) = queue.pop_front().filter(|_| failed < MAX_FAILED_UNITS) {
            let path = self.index.path(file);
            for &(includer, Included { index }) in
                self.index.postings::<Included>(paths::file_name(&path)).iter()
            {
                let is_header = paths::is_header(&self.index.path(includer));
                let is_dead = || match is_header {
                    true => self.dead_headers.get(&includer).is_some(),
                    false => self.presence(includer).is_empty(),
                };
                // Most includers are dead, so check that before loading their outlines.
                if seen.contains(&includer) || (is_ever_compiled && is_dead()) {
                    continue;
                }
                let Some(guard) = self.may_include(includer, index as usize, file) else {
                    // Such an include finds another header first, which leaves this one out.
                    let includes = &self.index.head(includer).includes;
                    is_ever_compiled |= includes.get(index as usize).is_some_and(|include| {
                        let is_link = include.path.starts_with("asm/arch/");
                        include.kind == IncludeKind::System
                            && (is_link || fits(&path, &include.path))
                    });
                    continue;
                };
                if is_dead() || self.fails_everywhere(includer, guard) {
                    is_ever_compiled = true;
                    continue;
                }
                // Assembly sees only a part of a header, so it does not stand for its includers.
                if self.index.head(includer).dialect == Some(Dialect::Assembly) {
                    continue;
                }
                if !is_header && !self.finds_on_path(includer, index as usize, file) {
                    is_ever_compiled = true;
                    continue;
                }
                seen.insert(includer);
                let known = if is_header {
                    self.presence.get(&includer)
                } else {
                    Some(self.presence(includer))
                };
                for (id, present) in known
                    .iter()
                    .flat_map(|units| units.iter())
                    .filter(|(id, _)| !is_header || id.root != includer)
                {
                    let unit = self.unit(*id);
                    if self.contains(&unit, header) {
                        self.mark_headers_live(&unit, present);
                        let included = self.inclusion(&unit, header);
                        let found = (*id, present.clone().and(included));
                        // Another unit may include it unconditionally, so try a few more.
                        if found.1.is_true() || !self.config.is_closed() || !present.is_true() {
                            return vec![found];
                        }
                        uncertain.get_or_insert(found);
                    }
                    (is_ever_compiled, failed) = (true, failed + 1);
                }
                if failed >= MAX_FAILED_UNITS {
                    break;
                }
                if is_header {
                    queue.push_back(includer);
                }
            }
        }
        if let Some(found) = uncertain {
            return vec![found];
        }
        if let Some(found) = self.unlisted_includer(header) {
            return vec![(found, Cond::True)];
        }
        // Of the boards' headers, U-Boot's generated `config.h` includes only one.
        is_ever_compiled |= self.board_header().is_some()
            && paths::ends_with(paths::directory(&path), "include/configs");
        if !is_ever_compiled && !self.is_in_cmake_tree(header) {
            // Nothing here includes it, as with a library's public header.
            return vec![(own, allowed)];
        }
        if failed >= MAX_FAILED_UNITS {
            let gap = Gap::Limit(
                "twelve files that seem to include a header do not, and no more were tried",
            );
            return vec![(own, self.index.gaps.leaf(gap))];
        }
        self.dead_headers.set(header, ());
        Vec::new()
    }

    /// Finds a unit that reaches the header by a forced include of the compilation database, or
    /// through a file that is not indexed. Units that share a command behave alike, so one of each
    /// is tried.
    fn unlisted_includer(&self, header: FileId) -> Option<UnitId> {
        if let Some(root) = self.board_header() {
            let id = UnitId { root, command: 0 };
            return self.contains(&self.unit(id), header).then_some(id);
        }
        let database = self.config.database()?;
        let units = self.sampled_headers.get_or_init(|| {
            let mut files: Vec<_> = database.files.iter().collect();
            files.sort_unstable();
            let mut seen = FxHashSet::default();
            let mut units = Vec::from_iter(
                self.external_sources().iter().map(|&(root, command)| UnitId { root, command }),
            );
            for (path, commands) in files {
                let Some(root) = self.index.file_at(path) else { continue };
                let new = commands.iter().filter(|&&command| seen.insert(command));
                units.extend(new.map(|&command| UnitId { root, command }));
            }
            let mut headers = FxHashMap::default();
            for id in units {
                let unit = self.unit(id);
                let certain = self.run(&unit, Mode::Configured).directives.certain_files();
                certain.for_each(|file| _ = headers.entry(file).or_insert(id));
            }
            headers
        });
        units.get(&header).copied()
    }

    /// Returns the guard of one of `includer`'s includes, if that may resolve to `target`.
    pub(super) fn may_include(
        &self,
        includer: FileId,
        index: usize,
        target: FileId,
    ) -> Option<GuardId> {
        let head = self.index.head(includer);
        let include = head.includes.get(index)?;
        let may_mean =
            match header_of(include).and_then(|header| self.common_target(includer, header)) {
                // An outline does not tell `#include_next` from `#include`.
                Some(found) if found != includer => found == target,
                _ => fits(&self.index.path(target), &include.path),
            };
        may_mean.then_some(include.guard)
    }

    /// Whether a source file's include leads to `target` on the search path of one of its units.
    fn finds_on_path(&self, source: FileId, index: usize, target: FileId) -> bool {
        let head = self.index.head(source);
        let leads_there = |(id, _): &(UnitId, Cond)| {
            self.included(&self.unit(*id), source, &head.includes[index]).files().contains(&target)
        };
        self.presence(source).iter().any(leads_there)
    }

    /// Caches the presence of every header that a unit certainly includes, often hundreds.
    fn mark_headers_live(&self, unit: &Unit, present: &Cond) {
        if !present.is_true() || unit.has_marked_headers.replace(true) {
            return;
        }
        let presence: Rc<Presence> = Rc::new([(unit.id, Cond::True)]);
        for file in self.run(unit, Mode::Configured).directives.certain_files() {
            if self.presence.get(&file).is_none() && paths::is_header(&self.index.path(file)) {
                self.presence.set(file, presence.clone());
            }
        }
    }
}
