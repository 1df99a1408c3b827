//! Collects what the commands add to the build, and makes a plan of it.

use std::collections::BTreeMap;

use mortise_conditions::Cond;
use mortise_kbuild::{Flag, Image, Plan, Reason, Source, System, Top, Tree};
use mortise_make::{Origin, Value, bounded};
use mortise_text::path;
use rustc_hash::FxHashSet;

const MAX_REASONS: usize = 32;

pub fn is_source(path: &str) -> bool {
    matches!(path::extension(path), "c" | "cc" | "cpp" | "cxx" | "S" | "s")
}

pub fn files_under<'a>(tree: &'a dyn Tree, directory: &str) -> &'a [String] {
    let (paths, prefix) = (tree.paths(), format!("{}/", directory.trim_end_matches('/')));
    let paths = &paths[paths.partition_point(|it| *it < prefix)..];
    &paths[..paths.partition_point(|it| it.starts_with(&prefix))]
}

/// Which of a directory's unlisted sources something that was not understood may build.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Those that no `CMakeLists.txt` further down is nearer to.
    OwnFiles,
    /// Those in the subdirectories that have a `CMakeLists.txt`, and that were never entered.
    Subdirectories,
    Everything,
}

pub struct Doubt {
    pub directory: String,
    pub reach: Reach,
    pub condition: Cond,
    pub unknown: Cond,
    pub at: Origin,
}

pub struct Record {
    /// The condition under which the current directory is entered.
    pub entered: Cond,
    pub visited: FxHashSet<String>,
    /// A source in one of these directories that is not listed is not built.
    pub tops: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// While ESP-IDF gathers requirements: when the current list registers a component, and what that requires.
    pub registered: Cond,
    pub requirements: Value,
    pub sources: BTreeMap<String, Source>,
    flags: Vec<Flag>,
    /// Each target's private flags, and the place of that list in the plan.
    targets: BTreeMap<String, (u32, Vec<Flag>)>,
}

impl Default for Record {
    fn default() -> Self {
        let (visited, tops, doubts, requirements, sources, flags, targets) = Default::default();
        let (entered, registered) = (Cond::True, Cond::False);
        Self { entered, registered, visited, tops, doubts, requirements, sources, flags, targets }
    }
}

fn reason((at, condition): (Origin, Cond)) -> Reason {
    Reason { file: at.file.to_string(), line: at.line, condition }
}

fn unbuilt() -> Source {
    let (flag_sets, reasons) = Default::default();
    Source {
        built: Cond::False,
        module: Cond::False,
        flag_sets,
        reasons,
        images: vec![Image::Main],
    }
}

impl Record {
    fn target(&mut self, name: &str) -> &mut (u32, Vec<Flag>) {
        let next = self.targets.len() as u32;
        self.targets.entry(name.to_owned()).or_insert((next, Vec::new()))
    }

    pub fn add_source(
        &mut self,
        path: String,
        built: Cond,
        lines: Vec<(Origin, Cond)>,
        target: Option<&str>,
    ) {
        let flag_set = target.map(|it| self.target(it).0);
        let source = self.sources.entry(path).or_insert_with(unbuilt);
        source.built = bounded(source.built.clone().or(built));
        source.flag_sets.extend(flag_set.filter(|it| !source.flag_sets.contains(it)));
        for reason in lines.into_iter().filter(|it| !it.1.is_true()).map(reason) {
            if source.reasons.len() < MAX_REASONS && !source.reasons.contains(&reason) {
                source.reasons.push(reason);
            }
        }
    }

    /// With no target, the flag is for every file.
    pub fn add_flag(&mut self, flag: Flag, target: Option<&str>) {
        match target {
            Some(target) => self.target(target).1.push(flag),
            None => self.flags.push(flag),
        }
    }

    fn is_within_reach(&self, tree: &dyn Tree, doubt: &Doubt, file: &str) -> bool {
        let has_list = |directory: &&str| {
            tree.paths().binary_search(&path::join(directory, "CMakeLists.txt")).is_ok()
        };
        let below: Vec<&str> = path::ancestors(file)
            .skip(1)
            .take_while(|it| it.len() > doubt.directory.len())
            .collect();
        match doubt.reach {
            Reach::Everything => true,
            Reach::OwnFiles => !below.iter().any(has_list),
            Reach::Subdirectories => {
                below.last().is_some_and(|it| has_list(it) && !self.visited.contains(*it))
            }
        }
    }

    pub fn finish(mut self, tree: &dyn Tree) -> Plan {
        let mut uncertain: BTreeMap<String, Source> = BTreeMap::new();
        let mut doubts = std::mem::take(&mut self.doubts);
        doubts.sort_by(|a, b| b.directory.cmp(&a.directory));
        for same in doubts.chunk_by(|a, b| a.directory == b.directory) {
            let files = files_under(tree, &same[0].directory).iter();
            for file in files.filter(|it| is_source(it) && !self.sources.contains_key(*it)) {
                for doubt in
                    same.iter().take(MAX_REASONS).filter(|it| self.is_within_reach(tree, it, file))
                {
                    let source = uncertain.entry(file.clone()).or_insert_with(unbuilt);
                    let may_be = doubt.condition.clone().and(doubt.unknown.clone());
                    source.built = bounded(source.built.clone().or(may_be.clone()));
                    source.reasons.push(reason((doubt.at.clone(), may_be)));
                }
            }
        }
        self.sources.extend(uncertain);
        for (path, source) in &mut self.sources {
            source.flag_sets.extend(self.targets.get(path).map(|(place, _)| *place));
        }
        let mut flag_sets: Vec<_> = self.targets.into_values().collect();
        flag_sets.sort_by_key(|(place, _)| *place);
        let top = |directory| Top {
            system: System::CMake,
            directory,
            flags: self.flags.clone(),
            ..Top::default()
        };
        Plan {
            tops: self.tops.into_iter().map(top).collect(),
            sources: self.sources,
            flag_sets: flag_sets.into_iter().map(|(_, flags)| flags).collect(),
            ..Plan::default()
        }
    }
}
