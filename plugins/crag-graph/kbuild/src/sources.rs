//! Gathers every way in which each source file is compiled.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use mortise_conditions::Cond;
use mortise_make::{Budget, Machine, Origin, TOO_BIG, bounded, leaves};
use mortise_text::path::{self, is_within};

use crate::files::{Files, is_in_tree};
use crate::flags::{self, FlagSets};
use crate::lists::Lines;
use crate::scope::Project;
use crate::walk::Visit;
use crate::{Flag, Image, Reason, Source, is_source, unknown};

/// The most reasons to keep for one file, since a hostile tree could produce millions.
const MAX_REASONS: usize = 64;
/// If an uncertain file's condition is larger than this, the file may be built under any config.
const MAX_UNCERTAIN_LEAVES: usize = 400;

/// One compilation of a source file. Its conditions assume that make enters the directory.
pub struct Compilation {
    pub object: String,
    pub source: String,
    /// The targets that led to it, whose own variables it inherits.
    pub needed_by: Vec<String>,
    pub built: Cond,
    pub module: Cond,
    /// Whether it is for a host program or a header, and so is not linked into the kernel.
    pub is_separate: bool,
    pub image: Option<Image>,
    pub lines: Lines,
}

/// Something in a directory's makefile that could not be evaluated, and may build more files.
pub struct Unevaluated {
    pub at: Origin,
    /// Tells the user what it is and where.
    pub description: String,
    /// The condition under which make reaches it, given that the directory is entered.
    pub condition: Cond,
    /// Whether evaluation stopped early, so that even a file that is listed may be listed again.
    pub covers_listed: bool,
}

impl Unevaluated {
    pub fn new(file: &str, line: u32, description: String) -> Self {
        let at = Origin { file: file.into(), line };
        Self { at, description, condition: Cond::True, covers_listed: false }
    }

    /// The entry for a file that this unevaluated part may build.
    fn source(&self, visit: &Visit) -> Source {
        let unknown = Cond::Unknown(self.description.as_str().into());
        let reached = visit.entered.clone().and(self.condition.clone());
        let built = unknown::locate(&reached, &visit.lines, &self.at).and(unknown.clone());
        let mut reasons = reasons(&visit.lines);
        let (file, line) = (self.at.file.to_string(), self.at.line);
        reasons.push(Reason { file, line, condition: unknown.clone() });
        Source {
            built,
            module: unknown,
            flag_sets: visit.flag_sets.clone(),
            reasons,
            images: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Sources {
    pub flag_sets: FlagSets,
    /// By path, and by whether it is borrowed: compiled by some other directory or under another
    /// name.
    listed: Vec<((String, bool), Source)>,
    /// The entry for the files in each directory whose lists are not fully known. The key is the
    /// directory and [`Unevaluated::covers_listed`].
    uncertain: BTreeMap<(String, bool), Source>,
}

impl Sources {
    pub fn add(
        &mut self,
        machine: &mut Machine,
        project: &Project,
        visit: &Visit,
        makefile: &str,
        mut compilations: Vec<Compilation>,
        budget: &Budget,
    ) {
        let mut shared = visit.flag_sets.clone();
        shared.extend(self.flag_sets.intern(flags::of_directory(machine, project)));
        let has_own_flags = flags::any_per_object(machine);
        let start = Origin { file: makefile.into(), line: 1 };
        compilations.retain(|it| is_in_tree(&it.source));
        compilations.sort_by(|a, b| (&a.source, a.is_separate).cmp(&(&b.source, b.is_separate)));
        for same in
            compilations.chunk_by(|a, b| a.source == b.source && a.is_separate == b.is_separate)
        {
            let Compilation { object, source, needed_by, is_separate, .. } = &same[0];
            let mut flag_sets = shared.clone();
            if *is_separate && object.ends_with(".o") {
                let own = flags::of_host_program(machine, project, object);
                flag_sets = Vec::from_iter(self.flag_sets.intern(own));
            } else if !is_separate && has_own_flags && budget.spend(machine.target_variables.len())
            {
                let own = flags::of_object(machine, project, &visit.directory, object, needed_by);
                flag_sets.extend(self.flag_sets.intern(own));
            }
            let (built, module) = either(same.iter().map(|way| (&way.built, &way.module)));
            let own_lines = same.iter().flat_map(|way| &way.lines);
            let lines: Lines = visit.lines.iter().chain(own_lines).cloned().collect();
            let last = lines.last().map_or(&start, |(at, _)| at);
            let built = unknown::locate(&visit.entered.clone().and(built), &lines, last);
            let (module, reasons) = (unknown::locate(&module, &lines, last), reasons(&lines));
            if budget.spend(8 * reasons.len()) && !built.is_false() {
                let is_own = !is_separate
                    && is_within(source, &visit.directory)
                    && path::without_extension(object) == path::without_extension(source);
                let images = distinct(same.iter().flat_map(|way| &way.image));
                self.listed.push((
                    (source.clone(), !is_own),
                    Source { built, module, flag_sets, reasons, images },
                ));
            }
        }
    }

    /// Records that any file under the directory may be built.
    pub fn mark_uncertain(&mut self, visit: &Visit, unevaluated_part: &Unevaluated) {
        let source = unevaluated_part.source(visit);
        match self.uncertain.entry((visit.directory.clone(), unevaluated_part.covers_listed)) {
            Entry::Vacant(entry) => _ = entry.insert(source),
            Entry::Occupied(entry) => entry.into_mut().add_way(&source),
        }
    }

    /// Records that this one file may be built.
    pub fn mark_file_uncertain(
        &mut self,
        path: &str,
        visit: &Visit,
        unevaluated_part: &Unevaluated,
    ) {
        self.listed.push(((path.to_owned(), true), unevaluated_part.source(visit)));
    }

    pub fn finish(mut self, files: &Files) -> (BTreeMap<String, Source>, Vec<Vec<Flag>>) {
        let sets = std::mem::take(&mut self.flag_sets).into_vec();
        let mut conditional_sets = Vec::new();
        self.listed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut merged = Vec::with_capacity(self.listed.len());
        let mut listed = self.listed.into_iter().peekable();
        while let Some(((path, is_borrowed), first)) = listed.next() {
            let mut ways = vec![first];
            ways.extend(std::iter::from_fn(|| Some(listed.next_if(|next| next.0.0 == path)?.1)));
            let source = merge(&path, ways, &sets, &mut conditional_sets);
            merged.push((path, (source, !is_borrowed)));
        }
        // Each with whether its own directory lists it.
        let mut sources: BTreeMap<_, _> = merged.into_iter().collect();
        // The innermost directory is the most specific.
        for ((directory, covers_listed), uncertain) in self.uncertain.iter().rev() {
            for path in files.under(directory).iter().filter(|path| is_source(path)) {
                match sources.get_mut(path) {
                    None => _ = sources.insert(path.clone(), (uncertain.clone(), false)),
                    Some((_, true)) if !covers_listed => {}
                    Some((source, _)) => source.add_way(uncertain),
                }
            }
        }
        let sources = sources.into_iter().map(|(path, (source, _))| (path, source));
        (sources.collect(), [sets, conditional_sets].concat())
    }
}

impl Source {
    /// Adds `uncertain` as another way in which the file may be built.
    fn add_way(&mut self, uncertain: &Source) {
        let built = self.built.clone().or(uncertain.built.clone());
        let unknown = || uncertain.module.clone();
        self.built = if leaves(&built) > MAX_UNCERTAIN_LEAVES { unknown() } else { built };
    }
}

/// Merges the entries of a file that several directories build. A flag that only some of them pass
/// becomes conditional.
fn merge(
    path: &str,
    mut ways: Vec<Source>,
    sets: &[Vec<Flag>],
    more_sets: &mut Vec<Vec<Flag>>,
) -> Source {
    if ways.len() == 1 {
        return ways.remove(0);
    }
    let (built, module) = either(ways.iter().map(|way| (&way.built, &way.module)));
    let images = distinct(ways.iter().flat_map(|way| &way.images));
    let too_many = || format!("the {} ways in which {path} is built", ways.len());
    // Existing unknown leaves already name their location, but a new one does not.
    let describe = |condition: Cond| {
        condition.map_leaves(&mut |leaf| match leaf {
            Cond::Unknown(text) if text.starts_with(TOO_BIG) => Cond::Unknown(too_many().into()),
            _ => leaf.clone(),
        })
    };
    let (built, module) = (describe(built), describe(module));
    let mut conditional = Vec::new();
    if ways.len() > MAX_REASONS
        || ways.iter().map(|way| leaves(&way.built)).sum::<usize>() > MAX_UNCERTAIN_LEAVES
    {
        conditional.push(flags::unevaluated(Cond::True, format!("the flags of {}", too_many())));
    }
    ways.truncate(MAX_REASONS);
    let mut flag_sets = ways[0].flag_sets.clone();
    flag_sets.retain(|set| ways.iter().all(|way| way.flag_sets.contains(set)));
    let mut reasons = Vec::new();
    // The same file may be compiled twice, as for the boot code. Its flags then hold only where
    // no earlier way does, and its own directory comes first.
    let mut earlier = Cond::False;
    for way in ways {
        if way.built.implies(&earlier) {
            continue;
        }
        let alone = way.built.clone().and(earlier.negated());
        if leaves(&alone) > MAX_UNCERTAIN_LEAVES {
            break;
        }
        let own = way.flag_sets.iter().filter(|set| !flag_sets.contains(set));
        let own = own.flat_map(|&set| &sets[set as usize]).map(|flag| flags::under(flag, &alone));
        conditional.extend(own.filter(|flag| !flag.condition.is_false()));
        earlier = earlier.or(way.built);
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
    Source { built, module, flag_sets, reasons, images }
}

fn distinct<'a>(images: impl Iterator<Item = &'a Image>) -> Vec<Image> {
    images.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// Combines several `(built, module)` conditions for one file into one pair.
fn either<'a>(ways: impl Iterator<Item = (&'a Cond, &'a Cond)> + Clone) -> (Cond, Cond) {
    let built = bounded(Cond::any(ways.clone().map(|(built, _)| built.clone())));
    let first = ways.clone().next().map_or(&Cond::False, |(_, module)| module);
    if ways.clone().all(|(_, module)| module == first) {
        return (built, first.clone());
    }
    (built, bounded(Cond::any(ways.map(|(built, module)| built.clone().and(module.clone())))))
}

fn reasons(lines: &Lines) -> Vec<Reason> {
    let mut reasons: Vec<Reason> = Vec::new();
    for (at @ Origin { file, line }, condition) in lines {
        let is_known = reasons.iter().any(|known| known.line == *line && *known.file == **file);
        if !is_known && !condition.is_true() && reasons.len() < MAX_REASONS {
            reasons.push(Reason {
                file: file.to_string(),
                line: *line,
                condition: unknown::locate(condition, &[], at),
            });
        }
    }
    reasons
}
