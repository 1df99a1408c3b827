//! Which files a Kbuild tree builds, and with which flags, for every config at once.
//!
//! All paths are relative to the workspace, use `/`, and hold no `.` or `..`. The root is `""`.

mod architecture;
mod files;
mod flags;
mod headers;
mod lists;
mod options;
mod programs;
mod root;
mod rules;
mod scope;
mod sources;
mod targets;
mod tops;
mod uboot;
mod unknown;
mod walk;

use std::collections::BTreeMap;

use mortise_conditions::{Cond, States};
use serde::{Deserialize, Serialize};

pub use headers::header_flags;
pub use uboot::Stage;

/// Globs on the names of the files that [`plan`] may want.
pub const FILE_PATTERNS: &[&str] = &[
    "Makefile*",
    "Kbuild*",
    "Kconfig*",
    "*.mk",
    "Platform",
    "Config.in",
    "Config.src",
    "*.[Kk]config",
];

/// A flag that defines this name stands for flags that could not be evaluated, and so may define
/// any name. Its condition is never certain, and says where they are.
pub const ANY_NAME: &str = "*";

pub trait Tree {
    /// Sorted by bytes: every file that matches [`FILE_PATTERNS`], and every source and header.
    fn paths(&self) -> &[String];

    /// A makefile may also `include` a file that is not among the paths.
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The Kbuild trees, none of which is inside another. It is empty if Kbuild is not used.
    pub tops: Vec<Top>,
    /// The sources, keyed by the path of the source file, whether or not it exists.
    pub sources: BTreeMap<String, Source>,
    pub flag_sets: Vec<Vec<Flag>>,
    pub warnings: Vec<String>,
    /// Whether adding or editing a `.c` file may change the plan, as in BusyBox.
    pub reads_sources: bool,
    /// Whether string options choose directories, as in U-Boot. Then only [`plan_for`] is exact.
    pub depends_on_strings: bool,
}

/// What a plan may take as known. All other options stay symbolic.
#[derive(Clone, Default, Hash)]
pub struct Given {
    /// The value of every string option that is set, by the name of its macro.
    pub strings: Option<BTreeMap<String, String>>,
    pub stage: Stage,
}

/// The build system that a plan was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum System {
    #[default]
    Kbuild,
    CMake,
}

/// The top directory of one Kbuild tree, where make starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Top {
    pub system: System,
    /// A source file under it that is not in [`Plan::sources`] is never built.
    pub directory: String,
    /// The flags that precede every file's own. Include directories are in search order.
    pub flags: Vec<Flag>,
    /// Directories, such as `arch/x86`, whose headers exist only under a condition.
    pub exclusive: Vec<(String, Cond)>,
    /// With `ENABLE_` here, `ENABLE_X` is 1 or 0 as `CONFIG_X` is set or not.
    pub option_macro_prefixes: Vec<String>,
    /// Whether it builds U-Boot's early stages too.
    pub has_stages: bool,
    /// The headers that the build generates and that only include others, each with its text.
    pub generated_headers: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub built: Cond,
    /// Whether it goes into a module, given that it is built.
    pub module: Cond,
    /// Indexes into [`Plan::flag_sets`], in the order of the command line.
    pub flag_sets: Vec<u32>,
    /// Each makefile line on the way from the top that has a condition.
    pub reasons: Vec<Reason>,
    /// What its objects are linked into. It is empty if that is not known.
    pub images: Vec<Image>,
}

/// Something that objects are linked into. Each variant's text is the directory that builds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Image {
    /// The kernel and its modules.
    Main,
    /// The kernel, through `lib-y`. The linker takes it only for a symbol that is still undefined.
    Archive(String),
    /// Code that a makefile's own rules link, such as the boot code or the vDSO.
    Separate(String),
    /// A host program, or a file that is compiled only to make a header.
    Program(String),
}

/// Whether Kbuild compiles files of this kind.
pub fn is_source(path: &str) -> bool {
    path.ends_with(".c") || path.ends_with(".S") || path.ends_with(".rs")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub file: String,
    pub line: u32,
    pub condition: Cond,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flag {
    pub condition: Cond,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Effect {
    Define {
        name: String,
        body: String,
    },
    Undefine(String),
    IncludeDirectory(String),
    /// A header under `from` that is found nowhere is looked for under `to`.
    IncludeAlias {
        from: String,
        to: String,
    },
    ForcedInclude(String),
}

/// Evaluates the tree's makefiles. What cannot be evaluated becomes [`Cond::Unknown`]. A file that
/// only an early stage of U-Boot builds has that stage's macro in its condition.
pub fn plan(tree: &impl Tree) -> Plan {
    let mut plan = plan_for(tree, &Given::default());
    let has_stages = plan.tops.iter().any(|top| top.has_stages);
    for stage in Stage::EARLY.into_iter().filter(|_| has_stages) {
        let early = plan_for(tree, &Given { strings: None, stage });
        let in_stage = Cond::is(stage.build_macro(), States::DEFINED);
        for (path, source) in early.sources {
            let built = in_stage.clone().and(source.built);
            plan.sources.entry(path).or_insert(Source { built, flag_sets: Vec::new(), ..source });
        }
    }
    plan
}

/// Like [`plan`], but for one stage, and with what is given filled in.
pub fn plan_for(tree: &impl Tree, given: &Given) -> Plan {
    let files = files::Files::new(tree);
    let mut walk = walk::Walk::new(&files);
    let starts = tops::find(&files);
    let tops = starts.iter().map(|start| root::build(start, given, &mut walk)).collect();
    walk.finish(tops)
}
