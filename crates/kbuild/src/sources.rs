//! Gathers every way in which each source file is compiled.

use std::collections::BTreeMap;

use mortise_conditions::Cond;
use mortise_make::{Budget, Machine, Origin, bounded};

use crate::files::{Files, is_in_tree, is_within};
use crate::flags::{self, FlagSets};
use crate::lists::{Lines, widen};
use crate::scope::Project;
use crate::walk::Visit;
use crate::{Flag, Reason, Source};

/// No one reads more, and a hostile tree could give millions.
const MAX_REASONS: usize = 64;

/// The conditions take for granted that the directory is entered.
pub struct Compilation {
    pub object: String,
    pub source: String,
    pub built: Cond,
    pub module: Cond,
    pub lines: Lines,
}

#[derive(Default)]
pub struct Sources {
    pub flag_sets: FlagSets,
    /// By path, and by whether it is borrowed: compiled by some other directory or under another name.
    listed: Vec<((String, bool), Source)>,
    /// For directories whose lists are not fully known: what holds for the files in no list.
    unlisted: BTreeMap<String, Source>,
}

impl Sources {
    pub fn add(
        &mut self,
        machine: &mut Machine,
        project: &Project,
        visit: &Visit,
        mut compilations: Vec<Compilation>,
        budget: &Budget,
    ) {
        let mut shared = visit.flag_sets.clone();
        shared.extend(self.flag_sets.intern(flags::of_directory(machine, project)));
        let has_own_flags = flags::any_per_object(machine);
        compilations.retain(|it| is_in_tree(&it.source));
        compilations.sort_by(|a, b| a.source.cmp(&b.source));
        for same in compilations.chunk_by(|a, b| a.source == b.source) {
            let mut flag_sets = shared.clone();
            if has_own_flags && budget.spend(machine.target_variables.len()) {
                let own = flags::of_object(machine, project, &visit.directory, &same[0].object);
                flag_sets.extend(self.flag_sets.intern(own));
            }
            let (built, module) = either(same.iter().map(|way| (&way.built, &way.module)));
            let built = visit.entered.clone().and(built);
            let reasons = reasons(visit.lines.iter().chain(same.iter().flat_map(|way| &way.lines)));
            if budget.spend(8 * reasons.len()) && !built.is_false() {
                let Compilation { object, source, .. } = &same[0];
                let is_own = is_within(source, &visit.directory)
                    && object.strip_suffix('o') == source.strip_suffix('c');
                self.listed.push((
                    (source.clone(), !is_own),
                    Source { built, module, flag_sets, reasons },
                ));
            }
        }
    }

    pub fn give_up(&mut self, visit: &Visit, at: Origin, unknown: Cond) {
        let built = visit.entered.clone().and(unknown.clone());
        let reasons = reasons(visit.lines.iter().chain([&(at, unknown.clone())]));
        let flag_sets = visit.flag_sets.clone();
        let source = Source { built: Cond::False, module: unknown, flag_sets, reasons };
        widen(&mut self.unlisted.entry(visit.directory.clone()).or_insert(source).built, &built);
    }

    pub fn finish(mut self, files: &Files) -> (BTreeMap<String, Source>, Vec<Vec<Flag>>) {
        let sets = std::mem::take(&mut self.flag_sets).into_vec();
        let mut conditional_sets = Vec::new();
        self.listed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut merged = Vec::with_capacity(self.listed.len());
        let mut listed = self.listed.into_iter().peekable();
        while let Some(((path, _), first)) = listed.next() {
            let mut ways = vec![first];
            ways.extend(std::iter::from_fn(|| Some(listed.next_if(|next| next.0.0 == path)?.1)));
            merged.push((path, merge(ways, &sets, &mut conditional_sets)));
        }
        let mut sources: BTreeMap<_, _> = merged.into_iter().collect();
        // The innermost directory says most.
        for (directory, source) in self.unlisted.iter().rev() {
            for path in files.under(directory).iter().filter(|path| path.ends_with(".c")) {
                sources.entry(path.clone()).or_insert_with(|| source.clone());
            }
        }
        (sources, [sets, conditional_sets].concat())
    }
}

/// A file that several directories build. Flags that not all of them give keep their condition.
fn merge(mut ways: Vec<Source>, sets: &[Vec<Flag>], more_sets: &mut Vec<Vec<Flag>>) -> Source {
    if ways.len() == 1 {
        return ways.remove(0);
    }
    let (built, module) = either(ways.iter().map(|way| (&way.built, &way.module)));
    ways.truncate(MAX_REASONS);
    let mut flag_sets = ways[0].flag_sets.clone();
    flag_sets.retain(|set| ways.iter().all(|way| way.flag_sets.contains(set)));
    let (mut conditional, mut reasons) = (Vec::new(), Vec::new());
    // The same file may be compiled twice, as for the boot code. Its flags then hold only where
    // no earlier way does, and its own directory comes first.
    let mut earlier = Cond::False;
    for way in ways {
        if way.built.implies(&earlier) {
            continue;
        }
        let alone = bounded(way.built.clone().and(earlier.negated()));
        let own = way.flag_sets.iter().filter(|set| !flag_sets.contains(set));
        let own = own.flat_map(|&set| &sets[set as usize]).map(|flag| flags::under(flag, &alone));
        conditional.extend(own.filter(|flag| !flag.condition.is_false()));
        widen(&mut earlier, &way.built);
        for reason in way.reasons {
            if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
    }
    if !conditional.is_empty() {
        flag_sets.push((sets.len() + more_sets.len()) as u32);
        more_sets.push(conditional);
    }
    Source { built, module, flag_sets, reasons }
}

/// When a file is built in any of several ways, and when that is for a module.
fn either<'a>(ways: impl Iterator<Item = (&'a Cond, &'a Cond)> + Clone) -> (Cond, Cond) {
    let built = bounded(Cond::any(ways.clone().map(|(built, _)| built.clone())));
    let first = ways.clone().next().map_or(&Cond::False, |(_, module)| module);
    if ways.clone().all(|(_, module)| module == first) {
        return (built, first.clone());
    }
    (built, bounded(Cond::any(ways.map(|(built, module)| built.clone().and(module.clone())))))
}

fn reasons<'a>(lines: impl Iterator<Item = &'a (Origin, Cond)>) -> Vec<Reason> {
    let mut reasons: Vec<Reason> = Vec::new();
    for (Origin { file, line }, condition) in lines {
        let is_known = reasons.iter().any(|known| known.line == *line && *known.file == **file);
        if !is_known && !condition.is_true() && reasons.len() < MAX_REASONS {
            reasons.push(Reason {
                file: file.to_string(),
                line: *line,
                condition: condition.clone(),
            });
        }
    }
    reasons
}
