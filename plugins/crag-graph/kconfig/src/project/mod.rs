//! How each kind of tree starts Kconfig: the first file, the environment, and the files that its
//! build would generate.

mod busybox;
mod esp_idf;
mod linux;
mod zephyr;

use std::collections::BTreeMap;

use mortise_text::path;
use rustc_hash::FxHashMap;

use crate::macros::Text;
use crate::toolchain::{ASSUMED_TOOLCHAIN, COMPILER, LINKER};
use crate::tree::Tree;
use crate::value::Certainty;
pub use esp_idf::Component;
pub use linux::architecture_option;

/// The implementation of Kconfig that a tree uses. They differ on choices and ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Linux since 6.11.
    Linux,
    /// Earlier versions of Linux, and the copies of those in U-Boot and elsewhere.
    Classic,
    BusyBox,
    EspIdf,
    Zephyr,
}

impl Dialect {
    /// Whether a choice has a value of its own, on which its members depend.
    pub(crate) fn has_choice_modes(self) -> bool {
        self != Self::Linux
    }
}

#[derive(Clone)]
pub struct Project {
    pub dialect: Dialect,
    /// The directory that `source` is relative to: the top of the kernel or of the SDK.
    pub base: String,
    /// The directory of the application, which is `base` unless it is built against an SDK.
    pub application: String,
    /// The architecture, chip or board. With none, a model has the options of all of them.
    pub target: Option<String>,
    pub(crate) entry: String,
    pub(crate) environment: FxHashMap<&'static str, Text>,
    generated: FxHashMap<String, String>,
    /// Those of ESP-IDF that may be in the build, by name.
    components: BTreeMap<String, Component>,
}

impl Project {
    /// Recognises the tree at `base`. Returns `None` if it has no Kconfig at its top.
    pub fn find(tree: &dyn Tree, base: &str, application: &str) -> Option<Self> {
        let has = |path: &str| tree.exists(&path::join(base, path));
        let entry = ["Kconfig", "Config.in"].into_iter().find(|name| has(name))?;
        let dialect = if entry == "Config.in" {
            Dialect::BusyBox
        } else if has("Kconfig.zephyr") {
            Dialect::Zephyr
        } else if esp_idf::is_at(tree, base) {
            Dialect::EspIdf
        } else if linux::has_new_choices(tree, base) {
            Dialect::Linux
        } else {
            Dialect::Classic
        };
        let mut project = Self {
            dialect,
            base: base.to_owned(),
            application: application.to_owned(),
            target: None,
            entry: path::join(base, entry),
            environment: FxHashMap::default(),
            generated: FxHashMap::default(),
            components: BTreeMap::new(),
        };
        project.set(&[("srctree", base), ("CC", COMPILER), ("LD", LINKER), ("OBJCOPY", "objcopy")]);
        project
            .environment
            .insert("CC_VERSION_TEXT", Text::new(ASSUMED_TOOLCHAIN, Certainty::Assumed));
        Some(project)
    }

    /// The names that [`Project::for_target`] accepts. It is empty if the config alone decides.
    pub fn targets(&self, tree: &dyn Tree) -> Vec<String> {
        match self.dialect {
            Dialect::Linux | Dialect::Classic => linux::architectures(self, tree),
            Dialect::BusyBox => Vec::new(),
            Dialect::EspIdf => esp_idf::chips(self, tree),
            Dialect::Zephyr => zephyr::boards(self, tree).into_iter().map(|it| it.0).collect(),
        }
    }

    /// The target that a config file's absolute path names.
    pub fn target_of_path(&self, tree: &dyn Tree, path: &str) -> Option<String> {
        match self.dialect {
            Dialect::Linux | Dialect::Classic => linux::architecture_of_path(self, tree, path),
            Dialect::BusyBox => None,
            Dialect::EspIdf => {
                esp_idf::chips(self, tree).into_iter().find(|it| it == path::extension(path))
            }
            Dialect::Zephyr => zephyr::board_of_path(tree, path),
        }
    }

    /// The target that a config names. `value_of` gives an option's value, by its macro's name.
    pub fn target_of_options(
        &self,
        tree: &dyn Tree,
        value_of: &dyn Fn(&str) -> Option<String>,
    ) -> Option<String> {
        let is_on = |option: &str| value_of(&format!("CONFIG_{option}")).is_some();
        match self.dialect {
            Dialect::Linux | Dialect::Classic => {
                // User-mode Linux has some of its host's options too.
                let mut all = linux::architectures(self, tree);
                all.retain(|it| is_on(&architecture_option(it)));
                all.iter().find(|it| *it == "um").or(all.first()).cloned()
            }
            Dialect::BusyBox => None,
            Dialect::EspIdf => value_of("CONFIG_IDF_TARGET").or_else(|| {
                let mut chips = esp_idf::chips(self, tree).into_iter();
                chips.find(|it| is_on(&format!("IDF_TARGET_{}", it.to_uppercase())))
            }),
            Dialect::Zephyr => value_of("CONFIG_BOARD_TARGET").or_else(|| value_of("CONFIG_BOARD")),
        }
    }

    /// Sets the project up for one target, or for all. Returns `None` if it has no such target.
    pub fn for_target(&self, tree: &dyn Tree, target: Option<&str>) -> Option<Self> {
        let mut project = Self { target: target.map(str::to_owned), ..self.clone() };
        match self.dialect {
            Dialect::Linux | Dialect::Classic => linux::set_up(&mut project, tree)?,
            Dialect::BusyBox => {}
            Dialect::EspIdf => esp_idf::set_up(&mut project, tree)?,
            Dialect::Zephyr => zephyr::set_up(&mut project, tree)?,
        }
        Some(project)
    }

    /// The config files that the build reads before and after the one at `path`, for this target.
    pub fn companions(&self, tree: &dyn Tree, path: &str) -> [Vec<String>; 2] {
        let mut files = match (self.dialect, &self.target) {
            (Dialect::EspIdf, Some(chip)) => [Vec::new(), vec![format!("{path}.{chip}")]],
            (Dialect::Zephyr, Some(_)) => zephyr::companions(self, tree, path),
            _ => Default::default(),
        };
        files.iter_mut().for_each(|list| list.retain(|it| it != path && tree.exists(it)));
        files
    }

    /// The configs that `make NAME` may mean.
    pub fn configs_named(&self, tree: &dyn Tree, name: &str, target: Option<&str>) -> Vec<String> {
        let architecture = target.map_or("*", linux::directory_of);
        let default = target
            .filter(|_| name == "defconfig")
            .and_then(|it| linux::default_config(self, tree, it));
        let (own, nested) =
            (format!("arch/{architecture}/configs"), format!("arch/{architecture}/configs/*"));
        let directories = ["configs", &own, &nested, "board/*/*", "boards/*/*", "boards/*/*/*"];
        let name = default.as_deref().unwrap_or(name);
        let found = directories
            .iter()
            .filter(|_| !name.contains(['*', '?', '[']))
            .map(|it| tree.glob(&self.base, &format!("{it}/{name}")));
        let mut found = found.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        // User-mode Linux names its configs after its hosts.
        if found.len() > 1 {
            found.retain(|it| !it.contains("/arch/um/"));
        }
        // Make merges the common fragment of a name, and then the architecture's.
        let common = path::join(&self.base, &format!("kernel/configs/{name}"));
        found.splice(..0, tree.exists(&common).then_some(common));
        found
    }

    /// The directory of Zephyr's board, once one is chosen.
    pub fn board_directory(&self) -> Option<&str> {
        self.environment.get("BOARD_DIR").map(|it| &*it.text)
    }

    /// Options that were renamed, as the old and the new macro. A leading `!` inverts the new one.
    pub fn renames(&self, tree: &dyn Tree) -> Vec<(String, String)> {
        if self.dialect == Dialect::EspIdf { esp_idf::renames(self, tree) } else { Vec::new() }
    }

    fn set(&mut self, variables: &[(&'static str, &str)]) {
        let entries = variables.iter().map(|&(name, it)| (name, Text::new(it, Certainty::Certain)));
        self.environment.extend(entries);
    }

    /// A path for a file that the build would generate.
    fn generated_path(&self, name: &str) -> String {
        path::join(&self.base, &format!("<generated>/{name}"))
    }

    /// Generates a file that sources some others, if they exist. Returns its path.
    fn generate_list(&mut self, name: &str, paths: impl IntoIterator<Item = String>) -> String {
        self.generate(name, paths.into_iter().map(|it| source_line(&it)).collect())
    }

    fn generate(&mut self, name: &str, text: String) -> String {
        let path = self.generated_path(name);
        self.generated.insert(path.clone(), text);
        path
    }

    pub(crate) fn text(&self, tree: &dyn Tree, path: &str) -> Option<String> {
        let assembled =
            || (self.dialect == Dialect::BusyBox).then(|| busybox::assemble(tree, path))?;
        self.generated.get(path).cloned().or_else(assembled).or_else(|| tree.text(path))
    }
}

fn source_line(path: &str) -> String {
    let escaped = path.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$");
    format!("osource \"{escaped}\"\n")
}
