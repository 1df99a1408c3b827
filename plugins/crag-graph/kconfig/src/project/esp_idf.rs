//! ESP-IDF gathers the Kconfig files of its components and of the application's.

use mortise_text::path;

use super::{Project, source_line};
use crate::macros::Text;
use crate::tree::Tree;
use crate::value::Certainty;

/// The chip that `idf.py` builds for if none is named.
const DEFAULT_CHIP: &str = "esp32";

pub fn is_at(tree: &dyn Tree, base: &str) -> bool {
    let text = tree.text(&path::join(base, "Kconfig")).unwrap_or_default();
    text.contains("COMPONENT_KCONFIGS")
        || tree.exists(&path::join(base, "tools/cmake/project.cmake"))
}

pub fn chips(project: &Project, tree: &dyn Tree) -> Vec<String> {
    let text = tree.text(&project.entry).unwrap_or_default();
    let compared = text.split("IDF_TARGET").skip(1).map(|rest| rest.trim_start());
    let mut chips: Vec<String> = compared
        .filter_map(|rest| {
            rest.strip_prefix('=')?.trim_start().strip_prefix('"')?.split('"').next()
        })
        .map(str::to_owned)
        .collect();
    chips.sort_unstable();
    chips.dedup();
    chips
}

/// A variable whose value is not known, on which a doubtful component's options depend.
const IF_REQUIRED: &str = "COMPONENT_IS_REQUIRED";

#[derive(Clone)]
pub struct Component {
    pub directory: String,
    /// `None` if that is not known.
    pub is_built: Option<bool>,
}

impl Project {
    /// Takes the word of the CMake lists on these components, by name. Only those in the build
    /// have options.
    pub fn choose_components(&mut self, chosen: impl IntoIterator<Item = (String, Component)>) {
        self.components.extend(chosen);
        self.components.retain(|_, it| it.is_built != Some(false));
        for (name, variables) in [
            ("Kconfig", ["COMPONENT_KCONFIGS_SOURCE_FILE", "COMPONENT_KCONFIGS"]),
            (
                "Kconfig.projbuild",
                ["COMPONENT_KCONFIGS_PROJBUILD_SOURCE_FILE", "COMPONENT_KCONFIGS_PROJBUILD"],
            ),
        ] {
            let lines = self.components.values().map(|component| {
                let line = source_line(&path::join(&component.directory, name));
                match component.is_built {
                    Some(_) => line,
                    None => format!("if $({IF_REQUIRED})\n{line}endif\n"),
                }
            });
            let list = self.generate(name, lines.collect());
            self.set(&variables.map(|variable| (variable, list.as_str())));
        }
    }
}

/// The components in the usual places, by name. The application's replace the SDK's.
fn usual_components(project: &Project, tree: &dyn Tree) -> Vec<(String, Component)> {
    let own = ["managed_components/*", "components/*", "main"].map(|it| (&project.application, it));
    let patterns = [(&project.base, "components/*")].into_iter().chain(own);
    let lists =
        patterns.flat_map(|(directory, it)| tree.glob(directory, &format!("{it}/CMakeLists.txt")));
    let entry = |list: String| {
        let directory = path::directory(&list).to_owned();
        (path::file_name(&directory).to_owned(), Component { directory, is_built: Some(true) })
    };
    lists.map(entry).collect()
}

pub fn set_up(project: &mut Project, tree: &dyn Tree) -> Option<()> {
    let chip = project.target.get_or_insert_with(|| DEFAULT_CHIP.to_owned()).clone();
    let base = project.base.clone();
    project.choose_components(usual_components(project, tree));
    project.environment.insert(IF_REQUIRED, Text::new("y", Certainty::Unknown));
    project.set(&[("IDF_PATH", &base), ("IDF_TARGET", &chip), ("IDF_TOOLCHAIN", "gcc")]);
    project.set(&[("IDF_CI_BUILD", ""), ("IDF_DOC_BUILD", ""), ("IDF_ENV_FPGA", "")]);
    for unknown in ["IDF_INIT_VERSION", "IDF_VERSION"] {
        project.environment.insert(unknown, Text::new("", Certainty::Assumed));
    }
    let chips = chips(project, tree);
    (chips.is_empty() || chips.contains(&chip)).then_some(())
}

pub fn renames(project: &Project, tree: &dyn Tree) -> Vec<(String, String)> {
    let chip = project.target.as_deref().unwrap_or(DEFAULT_CHIP);
    let directories = project.components.values().map(|it| &it.directory).chain([&project.base]);
    let files = directories
        .flat_map(|it| [format!("{it}/sdkconfig.rename"), format!("{it}/sdkconfig.rename.{chip}")]);
    let pair = |line: &str| {
        let mut words = line.split_whitespace().map(str::to_owned);
        words.next().filter(|it| it.starts_with("CONFIG_")).zip(words.next())
    };
    files
        .filter_map(|it| tree.text(&it))
        .flat_map(|it| it.lines().filter_map(pair).collect::<Vec<_>>())
        .collect()
}
