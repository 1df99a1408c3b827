//! Follows a makefile's own rules, by which the vDSO and the boot code are built.

use mortise_conditions::Cond;
use mortise_make::{Budget, Kind, Machine, Rule, TOO_BIG, Word, leaves, stem, too_big};
use rustc_hash::FxHashMap;

use crate::is_source;
use crate::lists::{Lines, add_line, may_be_objects, widen};
use crate::programs::Programs;
use crate::scope::{BUILD, Project};

const MAX_DEPTH: usize = 24;
/// A target whose condition grows larger than this, as with a hundred boot images, becomes unknown.
const MAX_LEAVES: usize = 48;

/// Targets, each with the condition under which it is requested.
pub type Goals = Vec<(String, Cond)>;

/// What a rule does. Paths are relative to the workspace.
#[derive(Clone, PartialEq)]
pub enum Action {
    Compile {
        object: String,
        source: String,
        /// The targets that led to it, whose own variables it inherits.
        needed_by: Vec<String>,
    },
    /// A recursive make: `$(MAKE) $(build)=directory goals…`.
    Descend { directory: String, goals: Goals },
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    pub condition: Cond,
    pub lines: Lines,
}

pub struct Rules<'a> {
    project: &'a Project<'a>,
    budget: &'a Budget,
    rules: Vec<Rule>,
    pub programs: Programs,
    /// For each target, its rules and when they hold.
    explicit: FxHashMap<String, Vec<(usize, Cond)>>,
    patterns: Vec<(String, usize, Cond)>,
    /// The condition under which each target is already known to be made.
    made: FxHashMap<String, Cond>,
    /// The rules that led to the current target. Make uses a pattern only once in a chain.
    chain: Vec<usize>,
    /// The targets that led to the current one.
    needed_by: Vec<String>,
    steps: Vec<Step>,
}

impl<'a> Rules<'a> {
    pub fn new(
        machine: &mut Machine,
        project: &'a Project,
        directory: &str,
        budget: &'a Budget,
    ) -> Self {
        let rules = std::mem::take(&mut machine.rules);
        let (mut explicit, mut patterns) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (index, rule) in rules.iter().enumerate() {
            for target in rule.targets.words() {
                let (path, condition) = (project.locate(&target.text), target.condition.clone());
                if !path.contains('%') {
                    explicit.entry(path).or_default().push((index, condition));
                } else if !rule.recipe.is_empty() && target.text.contains(['/', '.']) {
                    patterns.push((path, index, condition));
                }
            }
        }
        Self {
            project,
            budget,
            rules,
            programs: Programs::read(machine, directory),
            explicit,
            patterns,
            made: Default::default(),
            chain: Vec::new(),
            needed_by: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// The steps that making `target` needs, apart from those that an earlier target needed.
    pub fn make(
        &mut self,
        machine: &mut Machine,
        target: String,
        condition: Cond,
        lines: Lines,
    ) -> std::vec::Drain<'_, Step> {
        if let Some(source) = self.follow(machine, &target, &condition, &lines, 0) {
            self.steps.push(Step {
                action: Action::Compile { object: target, source, needed_by: Vec::new() },
                condition,
                lines,
            });
        }
        self.steps.drain(..)
    }

    /// Adds the steps that the target's rules need. If it is an object, gives its source.
    fn follow(
        &mut self,
        machine: &mut Machine,
        target: &str,
        when: &Cond,
        lines: &Lines,
        depth: usize,
    ) -> Option<String> {
        // A file that is compiled only to make a header becomes assembly.
        let stem = target.strip_suffix(".o").or_else(|| target.strip_suffix(".s"));
        let mut source = stem.map(|stem| {
            let paths = [".c", ".S", ".rs"].map(|ending| [stem, ending].concat());
            paths.iter().find(|it| self.project.files.exists(it)).unwrap_or(&paths[0]).clone()
        });
        if depth > MAX_DEPTH {
            let mut rest = Word::new(TOO_BIG, Kind::Opaque, when.clone());
            rest.origin = lines.last().map(|(at, _)| at.clone());
            machine.skipped.push(rest);
            return source;
        }
        for (object, holds) in self.programs.objects_of(target).to_vec() {
            self.need(machine, object, when.clone().and(holds), lines.clone(), depth);
        }
        if self.rules.is_empty() || !self.budget.spend(1 + self.patterns.len()) {
            return source;
        }
        for (index, stem, holds) in self.applicable(target) {
            let rule = self.rules[index].clone();
            self.chain.push(index);
            self.needed_by.push(target.to_owned());
            let when = when.clone().and(holds);
            for (position, word) in rule.prerequisites.words().iter().enumerate() {
                let path = self.project.locate(&word.text.replacen('%', &stem, 1));
                if position == 0 && !rule.recipe.is_empty() && is_source(&path) {
                    // A crate may also become a library of macros, or a host program.
                    source = (source.is_some() || path.ends_with(".rs")).then(|| path.clone());
                }
                if may_be_objects(word) || !word.is_plain() && path.ends_with(".o") {
                    machine.skipped.push(word.under(&when));
                    continue;
                }
                let mut lines = lines.clone();
                add_line(&mut lines, word);
                self.need(machine, path, when.clone().and(word.condition.clone()), lines, depth);
            }
            self.chain.pop();
            self.needed_by.pop();
            for (holds, line) in rule.recipe.iter().filter(|(_, line)| line.contains("$(build)")) {
                for (action, is_entered) in self.sub_makes(machine, line, target) {
                    let condition = Cond::all([when.clone(), holds.clone(), is_entered]);
                    self.steps.push(Step { action, condition, lines: lines.clone() });
                }
            }
        }
        // The source may itself be generated, as the vDSO's image is.
        if let Some(source) = source.as_ref().filter(|source| !self.project.files.exists(source)) {
            self.need(machine, source.clone(), when.clone(), lines.clone(), depth);
            // It may be assembly, which a host program writes.
            let assembly = stem.map(|stem| [stem, ".S"].concat());
            if let Some(assembly) = assembly.filter(|it| self.explicit.contains_key(it)) {
                self.need(machine, assembly, when.clone(), lines.clone(), depth);
            }
        }
        source
    }

    fn need(
        &mut self,
        machine: &mut Machine,
        path: String,
        condition: Cond,
        lines: Lines,
        depth: usize,
    ) {
        let made = self.made.entry(path.clone()).or_insert(Cond::False);
        if !self.budget.spend(8 + lines.len()) || condition.implies(made) {
            return;
        }
        let condition = if leaves(made) + leaves(&condition) > MAX_LEAVES {
            *made = Cond::True;
            too_big()
        } else {
            widen(made, &condition);
            condition
        };
        if let Some(source) = self.follow(machine, &path, &condition, &lines, depth + 1) {
            self.steps.push(Step {
                action: Action::Compile { object: path, source, needed_by: self.needed_by.clone() },
                condition,
                lines,
            });
        }
    }

    /// The rules for a target, each with what its `%` stands for.
    fn applicable(&self, target: &str) -> Vec<(usize, String, Cond)> {
        let explicit = self.explicit.get(target).map_or(&[][..], Vec::as_slice);
        let with_stem = |(index, holds): &(usize, Cond)| {
            let pattern = self.rules[*index].pattern.as_ref().map(|p| self.project.locate(p));
            let stem = pattern.and_then(|pattern| stem(&pattern, target)).unwrap_or("");
            (*index, stem.to_owned(), holds.clone())
        };
        let mut found: Vec<_> = explicit.iter().map(with_stem).collect();
        if explicit.iter().all(|(index, _)| self.rules[*index].recipe.is_empty()) {
            let matching = self.patterns.iter().filter_map(|(pattern, index, holds)| {
                let stem = stem(pattern, target).filter(|stem| self.can_start(*index, stem))?;
                Some((*index, stem.to_owned(), holds.clone()))
            });
            found.extend(matching.min_by_key(|(_, stem, _)| stem.len()));
        }
        found
    }

    /// Whether a pattern rule applies. Make skips one whose source is missing.
    fn can_start(&self, rule: usize, stem: &str) -> bool {
        !self.chain.contains(&rule)
            && self.rules[rule].prerequisites.words().first().is_none_or(|first| {
                let path = self.project.locate(&first.text.replacen('%', stem, 1));
                !is_source(&path) || self.project.files.exists(&path)
            })
    }

    /// The directories that a line of a recipe enters, and when.
    fn sub_makes(&self, machine: &mut Machine, line: &str, target: &str) -> Vec<(Action, Cond)> {
        // Arguments such as `NAME=value` and `$(bootvars-y)` are not goals, and can be costly to
        // expand.
        let is_setting =
            |word: &str| word.contains("vars") || word.contains('=') && !word.contains("$(build)");
        let is_whole = |word: &str| word.matches('(').count() == word.matches(')').count();
        let words = line.split_whitespace().skip_while(|word| !word.contains("$(build)"));
        let line: Vec<&str> = words.filter(|word| !(is_setting(word) && is_whole(word))).collect();
        let command = machine.expand_recipe(&line.join(" "), self.project.relative(target));
        let is_unknown_directory = |word: &&Word| !word.is_plain() && word.text.starts_with(BUILD);
        machine.skipped.extend(command.words().iter().filter(is_unknown_directory).cloned());
        let words = || command.words().iter().filter(|word| word.is_plain());
        let goals = words().filter(|word| !word.text.contains('='));
        let goals: Goals =
            goals.map(|goal| (self.project.locate(&goal.text), goal.condition.clone())).collect();
        let descend = |word: &Word| {
            let directory = self.project.locate(word.text.strip_prefix(BUILD)?.strip_prefix('=')?);
            Some((Action::Descend { directory, goals: goals.clone() }, word.condition.clone()))
        };
        words().filter_map(descend).collect()
    }
}
