//! Build plans for one config, which are made in memory when a query needs them.
//!
//! The stored plan covers every config at once. That cannot be exact where the value of a string
//! option names a directory, as in U-Boot, ESP-IDF and Zephyr.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use mortise_cmake::{Build, Sdk, Setting, esp_idf};
use mortise_conditions::Cond;
use mortise_kbuild::{Effect, Flag, Given, Plan, Reason, Tree};
use mortise_kconfig::{Component, Project};
use rustc_hash::{FxHashMap, FxHasher};

use super::IndexReader;
use super::build::{Listed, Summary, flag_names};
use crate::paths::join;

const MAX_PLANS: usize = 4;

pub struct ConfiguredPlan {
    pub summary: Rc<Summary>,
    pub sources: FxHashMap<String, (Rc<Listed>, Vec<Reason>)>,
    pub flag_sets: Vec<Rc<[Flag]>>,
}

/// What CMake's lists are evaluated for. Paths are absolute.
#[derive(Hash)]
pub struct CMakeInput {
    pub sdk: Sdk,
    pub base: Option<String>,
    pub application: String,
    pub board: Option<String>,
    /// The text of each name that is set, or `None` if it is unknown.
    pub settings: BTreeMap<String, Option<String>>,
    /// Whether an option that is not among the settings is off.
    pub is_closed: bool,
}

struct IndexedTree<'a> {
    index: &'a IndexReader,
    paths: Vec<String>,
}

impl Tree for IndexedTree<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        mortise_kconfig::Tree::read(&self.index.trees(), &join(&self.index.externals.root(), path))
    }
}

impl IndexReader {
    fn cached_plan(&self, input: impl Hash, make: impl FnOnce() -> Plan) -> Rc<ConfiguredPlan> {
        let mut hasher = FxHasher::default();
        input.hash(&mut hasher);
        self.plans.get(&hasher.finish()).unwrap_or_else(|| {
            self.plans.limit(MAX_PLANS);
            self.plans.set(hasher.finish(), Rc::new(self.configured(make())))
        })
    }

    pub(crate) fn kbuild_plan(&self, given: &Given) -> Rc<ConfiguredPlan> {
        self.cached_plan(given, || {
            let paths =
                self.known_files("").into_iter().map(|(path, _)| path.to_string()).collect();
            mortise_kbuild::plan_for(&IndexedTree { index: self, paths }, given)
        })
    }

    /// The files of the workspace and of its roots, by their absolute paths.
    fn whole_tree(&self) -> IndexedTree<'_> {
        let root = self.externals.root();
        let readers = self.roots.iter().map(|it| (&*it.path, &it.reader)).chain([(&*root, self)]);
        let files = |(root, reader): (&str, &Self)| {
            let known = reader.known_files("").into_iter();
            known.map(|(path, _)| format!("{root}/{path}")).collect::<Vec<_>>()
        };
        let mut paths: Vec<String> = readers.flat_map(files).collect();
        paths.sort_unstable();
        IndexedTree { index: self, paths }
    }

    /// Tells the Kconfig of an ESP-IDF application which components its lists choose.
    pub(super) fn choose_components(&self, project: &mut Project) {
        let program = esp_idf::Program {
            base: Some(&project.base),
            application: &project.application,
            chip: project.target.as_deref(),
            is_bootloader: false,
        };
        let chosen = esp_idf::components(&self.whole_tree(), program);
        project.choose_components(chosen.into_iter().map(|(name, it)| {
            let is_known = it.is_built.is_true() || it.is_built.is_false();
            let is_built = is_known.then(|| it.is_built.is_true());
            (name, Component { directory: it.directory, is_built })
        }));
    }

    pub(crate) fn cmake_plan(&self, input: &CMakeInput) -> Rc<ConfiguredPlan> {
        self.cached_plan(input, || {
            let setting = |name: &str| match input.settings.get(name) {
                Some(Some(text)) => Setting::Text(text.clone()),
                None if input.is_closed || !name.starts_with("CONFIG_") => Setting::Unset,
                _ => Setting::Unknown,
            };
            let (base, board) = (input.base.as_deref(), input.board.as_deref());
            let build = Build {
                sdk: input.sdk,
                base,
                application: &input.application,
                board,
                setting: &setting,
            };
            self.with_short_paths(mortise_cmake::plan(&self.whole_tree(), &build))
        })
    }

    /// Makes each path in the workspace relative, as the index has it.
    fn with_short_paths(&self, mut plan: Plan) -> Plan {
        let condition = |it: &Cond| {
            let unknown = |text: &str| Cond::Unknown(self.without_root(text).into());
            it.map_leaves(&mut |leaf| match leaf {
                Cond::Unknown(text) => unknown(text),
                Cond::Not(inner) if let Cond::Unknown(text) = &**inner => unknown(text).negated(),
                other => other.clone(),
            })
        };
        for top in &mut plan.tops {
            top.directory = self.shortened(&top.directory);
        }
        for flag in
            plan.tops.iter_mut().map(|it| &mut it.flags).chain(&mut plan.flag_sets).flatten()
        {
            if let Effect::IncludeDirectory(path) = &mut flag.effect {
                *path = self.shortened(path);
            }
        }
        for source in plan.sources.values_mut() {
            source.built = condition(&source.built);
            for reason in &mut source.reasons {
                (reason.file, reason.condition) =
                    (self.shortened(&reason.file), condition(&reason.condition));
            }
        }
        plan.sources =
            plan.sources.into_iter().map(|(path, it)| (self.shortened(&path), it)).collect();
        plan
    }

    fn configured(&self, plan: Plan) -> ConfiguredPlan {
        let (mut summary, sources) = ((*self.build()).clone(), plan.sources.into_iter());
        (summary.flag_names, summary.tops) = (flag_names(&plan.flag_sets), plan.tops);
        let entry = |(path, source)| {
            let (listed, reasons) = Listed::of(source);
            (path, (Rc::new(listed), reasons))
        };
        ConfiguredPlan {
            summary: Rc::new(summary),
            sources: sources.map(entry).collect(),
            flag_sets: plan.flag_sets.into_iter().map(Rc::from).collect(),
        }
    }
}
