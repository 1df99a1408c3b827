//! Compares two configs: the options that differ, and the code that each of those turns on.

use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_conditions::{Cond, Meaning};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Mode, Preprocessor};
use crate::config::Setting;
use crate::index::postings::MacroEvent;
use crate::index::{FileId, GuardId};
use crate::paths;

/// Up to this many files are all compared. In a larger tree, the options show which may differ.
const MAX_UNFILTERED_FILES: usize = 2_000;
/// If more files than this may differ, they are compared by their options alone, which reads no
/// header.
const MAX_EXACT_FILES: usize = 64;

/// The code of one file that is live under only one of the configs.
pub struct FileChange {
    pub file: FileId,
    /// Whether the other config leaves the whole file out.
    pub is_whole: bool,
    /// The differing options that decide the whole file.
    pub options: Vec<Rc<str>>,
    pub regions: Vec<Region>,
}

/// The functions under one guard.
pub struct Region {
    pub guard: GuardId,
    pub functions: usize,
    /// The differing options that its guards test.
    pub options: Vec<Rc<str>>,
}

pub struct Comparison {
    /// The names whose values differ.
    pub options: BTreeSet<Rc<str>>,
    /// What is live only under the first config, and only under the second, in path order.
    pub only: [Vec<FileChange>; 2],
    /// The files whose calls may differ. It is `None` if too many files differ for that.
    pub compared: Option<Vec<FileId>>,
}

/// For each differing option and each macro that follows from some, those options.
type Causes = FxHashMap<Rc<str>, Vec<Rc<str>>>;

impl Preprocessor {
    /// `files` are in path order.
    pub fn compare(&self, other: &Self, files: &[FileId]) -> Comparison {
        let options = self.differing_options(other);
        let mut causes: Causes = options.iter().map(|it| (it.clone(), vec![it.clone()])).collect();
        for option in &options {
            let bare = option.trim_start_matches("CONFIG_");
            for name in [format!("{option}_MODULE"), format!("ENABLE_{bare}")] {
                causes.entry(name.into()).or_insert_with(|| vec![option.clone()]);
            }
        }
        let is_filtered = files.len() > MAX_UNFILTERED_FILES
            && [self, other]
                .iter()
                .all(|it| it.config.database().is_none() && !it.config.is_blank())
            && self.config.stage() == other.config.stage();
        let candidates =
            if is_filtered { self.candidates(other, files, &mut causes) } else { files.to_vec() };
        let is_exact = !is_filtered || candidates.len() <= MAX_EXACT_FILES;
        let only = [(self, other), (other, self)].map(|(here, there)| {
            candidates
                .iter()
                .filter_map(|&file| here.change_in(there, file, &causes, is_exact))
                .collect()
        });
        Comparison { options, only, compared: is_exact.then_some(candidates) }
    }

    fn differing_options(&self, other: &Self) -> BTreeSet<Rc<str>> {
        let value = |side: &Self, name: &str| {
            side.config.setting(name).or_else(|| side.config.is_closed().then_some(Setting::Off))
        };
        let names = self.config.settings().into_keys().chain(other.config.settings().into_keys());
        names.filter(|name| value(self, name) != value(other, name)).map(Rc::from).collect()
    }

    /// The files that the build or a guard may treat differently, found without reading any.
    fn candidates(&self, other: &Self, files: &[FileId], causes: &mut Causes) -> Vec<FileId> {
        if self.has_stored_plan() || other.has_stored_plan() {
            self.index.load_listed();
        }
        self.index.load_heads();
        let (mut found, mut testers) =
            (FxHashSet::default(), FxHashMap::<String, Vec<FileId>>::default());
        for &file in files {
            let is_out = [self, other].map(|it| it.is_left_out(file));
            if is_out[0] != is_out[1] {
                found.insert(file);
            } else if !is_out[0] {
                self.each_tested_name(file, &mut |name| match causes.contains_key(name) {
                    true => _ = found.insert(file),
                    false if name.starts_with("CONFIG_") => {}
                    false => testers.entry(name.to_owned()).or_default().push(file),
                });
            }
        }
        let mut pending: Vec<FileId> = found.iter().copied().collect();
        while let Some(file) = pending.pop().filter(|_| found.len() <= MAX_EXACT_FILES) {
            let mut more = self.headers_only_here(other, file);
            more.extend(other.headers_only_here(self, file));
            for name in self.index.source(file).iter().flat_map(|it| it.macro_names()) {
                let name = name.as_str();
                let Some(users) = testers.get(name).filter(|_| !causes.contains_key(name)) else {
                    continue;
                };
                let options = self.options_behind(name, file, causes);
                if !options.is_empty() {
                    causes.insert(name.into(), options);
                    more.extend(users);
                }
            }
            pending.extend(more.into_iter().filter(|&it| found.insert(it)));
        }
        files.iter().copied().filter(|it| found.contains(it)).collect()
    }

    fn each_tested_name(&self, file: FileId, visit: &mut impl FnMut(&str)) {
        let prefix = self.config.stage().prefix();
        for guard in &self.index.head(file).guards {
            let words = guard.expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let has_stage_test = guard.expression.contains("CONFIG_IS_ENABLED");
            for word in words.filter(|it| it.len() > 1 && *it != "defined") {
                visit(word);
                if has_stage_test {
                    visit(&format!("CONFIG_{prefix}{word}"));
                }
            }
        }
    }

    /// The headers with functions that a file includes, if it is live only here.
    fn headers_only_here(&self, other: &Self, file: FileId) -> Vec<FileId> {
        if !self.state(file, &[]).is_live() || other.state(file, &[]).is_live() {
            return Vec::new();
        }
        let (unit, head) = (self.unit_for(file), self.index.head(file));
        let included =
            head.includes.iter().flat_map(|it| self.included(&unit, file, it).files().to_vec());
        included.filter(|&it| self.has_few_users(it) && !other.state(it, &[]).is_live()).collect()
    }

    /// The differing options that a macro's definitions in `file` depend on.
    fn options_behind(&self, name: &str, file: FileId, causes: &Causes) -> Vec<Rc<str>> {
        let events = self.index.postings::<MacroEvent>(name);
        let mut options = Vec::new();
        for (_, event) in events.iter().filter(|(own, _)| *own == file) {
            options.extend(options_in(&self.guards_around(file, event.guard), causes));
            if let crate::index::postings::MacroChange::Object(body) = &event.change {
                options.extend(options_in(&Cond::parse(body), causes));
            }
        }
        options
    }

    fn guards_around(&self, file: FileId, guard: GuardId) -> Cond {
        Cond::all(
            self.index.nearest_guards(file, guard).into_iter().map(|it| self.written(file, it)),
        )
    }

    /// Resolves the options in a condition, and takes every other name to be unknown.
    fn by_options(&self, condition: &Cond) -> Cond {
        condition.resolve(&mut |name: &str| {
            let meaning = match self.config.setting(name) {
                Some(setting) => setting.meaning(),
                None if self.config.is_closed() && self.config.governs(name) => Meaning::Undefined,
                None => Meaning::Unknown,
            };
            vec![(Cond::True, meaning)]
        })
    }

    fn fails_by_options(&self, file: FileId, guard: GuardId) -> bool {
        guard != 0 && self.by_options(&self.guards_around(file, guard)).is_false()
    }

    /// The differing options in those parts of a condition that fail under this config.
    fn blamed(&self, condition: &Cond, causes: &Causes) -> Vec<Rc<str>> {
        let failing = condition.conjuncts().iter().filter(|it| self.by_options(it).is_false());
        let options = options_in(&Cond::All(failing.cloned().collect()), causes);
        if options.is_empty() { options_in(condition, causes) } else { options }
    }

    fn change_in(
        &self,
        there: &Self,
        file: FileId,
        causes: &Causes,
        is_exact: bool,
    ) -> Option<FileChange> {
        let (head, is_header) = (self.index.head(file), paths::is_header(&self.index.path(file)));
        let is_live = |side: &Self, guard: GuardId| match is_exact {
            true => side.state(file, &[guard]).is_live(),
            false => !side.is_left_out(file) && !side.fails_by_options(file, guard),
        };
        // A header of declarations alone adds nothing to the graph, and costs a search to decide.
        if (is_header && head.functions.is_empty()) || !is_live(self, 0) {
            return None;
        }
        // What is `maybe` on both sides may differ, and is not listed.
        let report = |guard| {
            if is_exact || (guard == 0 && !is_header) {
                self.report_causes(&self.residual(file, &[guard]));
            }
        };
        report(0);
        let (is_whole, mut regions) = (!is_live(there, 0), Vec::new());
        for &(guard, count) in head.functions.iter().filter(|(guard, _)| is_live(self, *guard)) {
            report(guard);
            if is_whole || !is_live(there, guard) {
                let mut options = if is_whole {
                    Vec::new()
                } else {
                    there.blamed(&self.guards_around(file, guard), causes)
                };
                if is_exact && !is_whole && options.is_empty() {
                    options = options_in(
                        &self.guard_in(&self.unit_for(file), file, guard, Mode::Symbolic).0,
                        causes,
                    );
                }
                regions.push(Region { guard, functions: count as usize, options });
            }
        }
        let options = match is_whole {
            true if is_header && is_exact => {
                there.blamed(&there.needs_to_be_compiled(file, &[]), causes)
            }
            true => there.blamed(&self.written_presence(file), causes),
            false => Vec::new(),
        };
        (is_whole || !regions.is_empty()).then_some(FileChange { file, is_whole, options, regions })
    }
}

fn options_in(condition: &Cond, causes: &Causes) -> Vec<Rc<str>> {
    let mut options = Vec::new();
    condition
        .each_name(&mut |name| options.extend(causes.get(name).into_iter().flatten().cloned()));
    options.sort_unstable();
    options.dedup();
    options
}
