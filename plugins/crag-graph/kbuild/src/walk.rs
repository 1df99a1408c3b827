//! Descends from directory to directory, as `scripts/Makefile.build` does.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_make::{Budget, Machine, Makefile, Origin, Value, bounded};
use mortise_text::path::{self, is_within};
use rustc_hash::FxHashMap;

use crate::architecture::Architecture;
use crate::files::{Files, MAKEFILE_NAMES};
use crate::lists::{self, Lines, is_anything};
use crate::rules::{Action, Goals, Step};
use crate::scope::{Exports, Project, Scope};
use crate::sources::{Sources, Unevaluated};
use crate::{Plan, Top, flags, is_source, targets, tops, unknown};

/// The most work for one makefile, counted in words like any [`Budget`].
const BUDGET_PER_MAKEFILE: usize = 2_000_000;
const BUDGET_IN_ALL: usize = 30_000_000;
const COST_OF_VISIT: usize = 200;
const MAX_DEPTH: usize = 40;

/// One way of reaching a directory.
#[derive(Clone)]
pub struct Visit {
    pub directory: String,
    pub entered: Cond,
    /// The condition under which its `obj-y` is built, given that it is entered.
    pub builtin: Cond,
    /// Explicit goals. If there are any, they are built instead of the directory's lists.
    pub goals: Goals,
    pub exports: Rc<Exports>,
    pub flag_sets: Vec<u32>,
    pub lines: Lines,
}

impl Visit {
    pub fn top(directory: &str, exports: Exports) -> Self {
        let (directory, exports) = (directory.to_owned(), Rc::new(exports));
        let (goals, flag_sets, lines) = Default::default();
        Self {
            directory,
            entered: Cond::True,
            builtin: Cond::True,
            goals,
            exports,
            flag_sets,
            lines,
        }
    }

    pub fn child(&self, directory: String, condition: Cond, lines: &Lines) -> Self {
        Self {
            directory,
            entered: bounded(self.entered.clone().and(condition)),
            builtin: Cond::False,
            goals: Vec::new(),
            exports: self.exports.clone(),
            flag_sets: self.flag_sets.clone(),
            lines: [&self.lines[..], lines].concat(),
        }
    }
}

pub struct Walk<'a> {
    pub files: &'a Files<'a>,
    pub architectures: Vec<Architecture>,
    budget: Budget,
    /// The directories being visited, with their goals.
    open: Vec<(String, Goals)>,
    sources: Sources,
}

impl<'a> Walk<'a> {
    pub fn new(files: &'a Files) -> Self {
        let (architectures, open, sources) = Default::default();
        Self { files, architectures, budget: Budget::new(BUDGET_IN_ALL), open, sources }
    }

    pub fn finish(self, tops: Vec<Top>) -> Plan {
        let (sources, flag_sets) = self.sources.finish(self.files);
        let warnings = self.files.warnings.take().into_iter().collect();
        let Files { reads_sources, depends_on_strings, .. } = self.files;
        let (reads_sources, depends_on_strings) = (reads_sources.get(), depends_on_strings.get());
        Plan { tops, sources, flag_sets, warnings, reads_sources, depends_on_strings }
    }

    /// The budget for one makefile, so that one that blows up does not starve the others.
    pub fn makefile_budget(&self) -> Budget {
        Budget::new(self.budget.left().min(BUDGET_PER_MAKEFILE))
    }

    /// Charges a makefile's work to the total budget, and returns the parts that were not
    /// evaluated.
    pub fn settle(
        &mut self,
        machine: &mut Machine,
        scope: &Scope,
        makefile_budget: &Budget,
        makefile: &str,
    ) -> Vec<Unevaluated> {
        self.budget.spend(self.makefile_budget().left() - makefile_budget.left());
        if makefile_budget.is_spent() {
            return vec![self.too_much(makefile)];
        }
        let start = Origin { file: makefile.into(), line: 1 };
        let missing = scope.missing_includes.take().into_iter();
        let missing = missing.map(|(at, file)| (at, file, "was not found"));
        let skipped = std::mem::take(&mut machine.skipped).into_iter().map(|word| {
            (word.origin.clone().unwrap_or_else(|| start.clone()), word, "was not evaluated")
        });
        let unevaluated_parts = missing.chain(skipped).map(|(at, word, fault)| {
            self.files.warn(&at, &format!("{} {fault}, and may list more files", word.text));
            let description = format!("the files listed by {}", unknown::describe(&word.text, &at));
            Unevaluated { at, description, condition: word.condition, covers_listed: false }
        });
        unevaluated_parts.collect()
    }

    fn too_much(&self, makefile: &str) -> Unevaluated {
        let unevaluated_part =
            Unevaluated::new(makefile, 1, format!("{makefile}, which takes too much work"));
        let message = "too much to evaluate, so any file beside or below it may be built";
        self.files.warn(&unevaluated_part.at, message);
        Unevaluated { covers_listed: true, ..unevaluated_part }
    }

    /// Records that files under the directory may be built even if no list names them.
    pub fn mark_uncertain(&mut self, visit: &Visit, unevaluated_part: &Unevaluated) {
        self.sources.mark_uncertain(visit, unevaluated_part);
    }

    /// Visits a directory. `root_lists` is what the top Makefile adds to its `obj-y`.
    pub fn visit(&mut self, project: &Project, visit: &Visit, root_lists: Option<Value>) {
        let key = (visit.directory.clone(), visit.goals.clone());
        if visit.entered.is_false() || self.open.contains(&key) {
            return;
        }
        let Some(makefile) = self.files.makefile_in(&visit.directory) else {
            return self.bridge(project, visit);
        };
        if self.open.len() >= MAX_DEPTH || !self.budget.spend(COST_OF_VISIT) {
            // Directories that enter each other must not be able to go on for ever.
            self.budget.spend(BUDGET_PER_MAKEFILE);
            return self.mark_uncertain(visit, &self.too_much(&makefile));
        }
        self.open.push(key);
        for mut child in self.evaluate(project, visit, &makefile, root_lists) {
            self.enter_architecture(&mut child);
            self.visit(project, &child, None);
        }
        self.open.pop();
    }

    /// Runs a recursive make that the top Makefile requested.
    pub fn descend(&mut self, project: &Project, root: &Visit, step: Step) {
        if let Action::Descend { directory, goals } = step.action {
            let mut visit = Visit { goals, ..root.child(directory, step.condition, &step.lines) };
            self.enter_architecture(&mut visit);
            self.visit(project, &visit, None);
        }
    }

    /// On the way into `arch/`, one architecture is chosen, with what its Makefile exports.
    fn enter_architecture(&self, visit: &mut Visit) {
        let all = || self.architectures.iter();
        let Some(owner) = all().find(|a| is_within(&visit.directory, &a.directory)) else { return };
        let is_chosen = |a: &&Architecture| visit.entered.implies(&a.condition);
        let chosen =
            Some(owner).filter(is_chosen).or_else(|| all().find(is_chosen)).unwrap_or(owner);
        visit.entered = visit.entered.clone().and(chosen.condition.clone());
        if self.open.len() <= 1 {
            visit.exports = chosen.exports.clone();
        }
    }

    /// Continues below a directory that has no makefile, as can happen in a sparse checkout.
    fn bridge(&mut self, project: &Project, visit: &Visit) {
        let below = self.files.under(&visit.directory);
        let makefile = path::join(&visit.directory, "Makefile");
        if !self.budget.spend(below.len()) {
            return self.mark_uncertain(visit, &self.too_much(&makefile));
        }
        let makefiles = below.iter().map(|path| path::split(path));
        let mut directories: Vec<&str> =
            makefiles.filter(|(_, name)| MAKEFILE_NAMES.contains(name)).map(|(at, _)| at).collect();
        directories.sort_unstable_by_key(|directory| (directory.len(), *directory));
        let mut reached: Vec<&str> = Vec::new();
        for directory in directories {
            if !reached.iter().any(|outer| is_within(directory, outer)) {
                reached.push(directory);
                self.visit(
                    project,
                    &Visit { directory: directory.to_owned(), ..visit.clone() },
                    None,
                );
            }
        }
        let unevaluated_part =
            Unevaluated::new(&makefile, 1, format!("{makefile}, which was not found"));
        for source in below.iter().filter(|path| is_source(path) && visit.goals.is_empty()) {
            if !reached.iter().any(|directory| is_within(source, directory)) {
                self.sources.mark_file_uncertain(source, visit, &unevaluated_part);
            }
        }
    }

    /// Records the directory's objects, and gives its subdirectories.
    fn evaluate(
        &mut self,
        project: &Project,
        visit: &Visit,
        makefile: &str,
        root_lists: Option<Value>,
    ) -> Vec<Visit> {
        let (scope, budget) =
            (Scope::new(project, &visit.directory, &visit.exports), self.makefile_budget());
        let mut machine = Machine::new(&scope, &budget);
        for list in ["obj-y", "obj-m", "lib-y", "lib-m", "ccflags-y", "EXTRA_CFLAGS"] {
            machine.set(list, Value::default());
        }
        let is_root = root_lists.is_some();
        if project.stage_makefile.is_some() {
            // Before U-Boot 2023.04, this turned some options off for the early stages.
            let overrides = self.files.included(&project.locate("scripts/Makefile.uncmd_spl"));
            overrides.inspect(|makefile| machine.run(makefile));
        }
        let is_only_root = is_root
            && makefile.ends_with("Makefile")
            && !self.files.text(makefile).is_some_and(|text| tops::lists_objects(&text));
        let parsed = if is_only_root { None } else { self.files.parse(makefile) };
        let is_read = is_only_root || parsed.inspect(|parsed| machine.run(parsed)).is_some();
        if project.stage_makefile.is_some() && makefile.contains("efi") {
            machine.run(&Makefile::parse("scripts/Makefile.lib", crate::uboot::EFI_RULES));
        }
        if let Some(lists) = root_lists {
            let mut all = machine.value("obj-y");
            all.append(lists);
            machine.set("obj-y", all);
        }

        let mut parent = visit.clone();
        let inherited = flags::of_variables(&mut machine, project, &["subdir-ccflags-y"]);
        parent.flag_sets.extend(self.sources.flag_sets.intern(inherited));
        let variables = exported(&mut machine);
        if !variables.is_empty() {
            parent.exports = Rc::new(Exports { parent: Some(parent.exports), variables });
        }
        let mut wanted = Vec::new();
        if visit.goals.is_empty() {
            wanted = lists::read(&mut machine, &visit.builtin);
        }
        for mut unknown in wanted.extract_if(.., |wanted| is_anything(&wanted.name)) {
            if !lists::is_from_compiler(&unknown.name) {
                unknown.name.condition = unknown.built;
                machine.skipped.push(unknown.name);
            }
        }
        let (compilations, children) =
            targets::make(&mut machine, project, &parent, wanted, &budget);
        if compilations.iter().any(|made| scope.globbed.borrow().contains(&made.source)) {
            self.files.reads_sources.set(true);
        }
        self.sources.add(&mut machine, project, &parent, makefile, compilations, &budget);

        if !self.files.under(&visit.directory).iter().any(|path| is_source(path)) {
            machine.skipped.clear();
        }
        let mut unevaluated_parts = self.settle(&mut machine, &scope, &budget, makefile);
        if !is_read {
            let unevaluated_part =
                Unevaluated::new(makefile, 1, format!("{makefile}, which cannot be read"));
            self.files.warn(&unevaluated_part.at, "this file cannot be read");
            unevaluated_parts.push(unevaluated_part);
        }
        unevaluated_parts
            .iter()
            .for_each(|unevaluated_part| self.mark_uncertain(visit, unevaluated_part));
        children
    }
}

/// The variables that subdirectories inherit, except the global flags, which are collected
/// separately.
pub fn exported(machine: &mut Machine) -> FxHashMap<Rc<str>, Value> {
    let mut names = machine.exported().to_vec();
    names.retain(|name| machine.is_assigned(name) && !flags::is_global(name));
    names.into_iter().map(|name| (name.clone(), machine.value(&name))).collect()
}
