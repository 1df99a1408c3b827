//! The build plan under one config: the stored one, or one that is made for this config.

use std::collections::BTreeMap;
use std::rc::Rc;

use mortise_cmake::Sdk;
use mortise_conditions::{Cond, Meaning};
use mortise_cpp::Symbol;
use mortise_kbuild::{Flag, Given, Image, Reason, Stage, System};
use mortise_kconfig::Dialect;

use super::unit::{Unit, UnitId};
use super::{Mode, Preprocessor};
use crate::config::{Setting, secrets};
use crate::index::FileId;
use crate::index::build::{Listed, Summary};
use crate::index::plans::{CMakeInput, ConfiguredPlan};
use crate::paths;

impl Preprocessor {
    fn configured_plan(&self) -> Option<&ConfiguredPlan> {
        self.plan.get_or_init(|| self.make_plan()).as_deref()
    }

    /// Whether the stored plan is in force, so that two such configs can be compared by it.
    pub(super) fn has_stored_plan(&self) -> bool {
        self.config.database().is_none() && self.configured_plan().is_none()
    }

    fn make_plan(&self) -> Option<Rc<ConfiguredPlan>> {
        let (config, stored) = (&self.config, self.index.build());
        if config.is_blank() || config.database().is_some() {
            return None;
        }
        let texts = || {
            config.settings().into_iter().filter_map(|(name, setting)| match setting {
                Setting::Text(text) if !secrets::is_secret_name(&name) || &*text == "1" => {
                    Some((name, text.to_string()))
                }
                _ => None,
            })
        };
        if stored.depends_on_strings && (config.is_closed() || config.stage() != Stage::Proper) {
            let strings =
                config.is_closed().then(|| texts().filter(|(_, text)| text != "1").collect());
            return Some(self.index.kbuild_plan(&Given { strings, stage: config.stage() }));
        }
        // Many portable libraries have a list for an SDK, which counts only under that SDK's config.
        let file = config
            .file
            .as_ref()
            .filter(|it| it.format == "kconfig" || config.setting("CONFIG_IDF_TARGET").is_some())?;
        let project = file.source.project(&self.index);
        let (sdk, base) = match project.as_ref().map(|it| (it.dialect, it.base.clone())) {
            Some((Dialect::EspIdf, base)) => (Sdk::EspIdf, Some(base)),
            Some((Dialect::Zephyr, base)) => (Sdk::Zephyr, Some(base)),
            _ => (stored.sdk.filter(|_| stored.tops.is_empty())?, None),
        };
        let mut settings: BTreeMap<_, _> =
            texts().map(|(name, text)| (name, Some(text.trim_matches('"').to_owned()))).collect();
        settings.extend(config.resolution.unknown.iter().map(|name| (name.clone(), None)));
        if let Some(chip) = file.source.target.as_ref().filter(|_| sdk == Sdk::EspIdf) {
            settings.entry("CONFIG_IDF_TARGET".to_owned()).or_insert(Some(chip.clone()));
        }
        Some(self.index.cmake_plan(&CMakeInput {
            sdk,
            base,
            application: self.index.application_of(&file.source.directory(&self.index)),
            board: config.resolution.board_directory(&self.index, config),
            settings,
            is_closed: config.is_closed(),
        }))
    }

    pub fn build(&self) -> Rc<Summary> {
        self.configured_plan().map_or_else(|| self.index.build(), |plan| plan.summary.clone())
    }

    pub(crate) fn listed(&self, file: FileId) -> Option<Rc<Listed>> {
        match self.configured_plan() {
            Some(plan) => plan.sources.get(&*self.index.path(file)).map(|(it, _)| it.clone()),
            None => self.index.listed(file),
        }
    }

    /// For a file that this config's own plan does not reach, what the stored plan says of it.
    pub(super) fn listed_for_others(&self, file: FileId) -> Option<Rc<Listed>> {
        self.configured_plan().and_then(|_| self.index.listed(file))
    }

    pub(super) fn flag_set(&self, id: u32) -> Rc<[Flag]> {
        match self.configured_plan() {
            Some(plan) => plan.flag_sets[id as usize].clone(),
            None => self.index.flag_set(id),
        }
    }

    /// Whether the file is in a tree whose CMake lists have been evaluated.
    pub(super) fn is_in_cmake_tree(&self, file: FileId) -> bool {
        self.kbuild_top(&self.index.path(file))
            .is_some_and(|top| self.build().tops[top].system == System::CMake)
    }

    /// The lines of the build files that lead to a source.
    pub fn build_reasons(&self, file: FileId) -> Vec<Reason> {
        let own = self.configured_plan().and_then(|it| it.sources.get(&*self.index.path(file)));
        own.map_or_else(|| self.index.reasons(file), |(_, reasons)| reasons.clone())
    }

    /// The sources whose build condition tests `option`, in path order.
    pub fn sources_testing(&self, option: &str) -> Vec<FileId> {
        let tests = |listed: &Listed| {
            let mut is_tested = false;
            listed.built.each_name(&mut |name| is_tested |= name == option);
            is_tested
        };
        let mut paths: Vec<String> = match self.configured_plan() {
            Some(plan) => {
                plan.sources.iter().filter(|(_, it)| tests(&it.0)).map(|it| it.0.clone()).collect()
            }
            None => self
                .index
                .listed_with(option)
                .into_iter()
                .filter(|it| tests(&it.1))
                .map(|it| it.0)
                .collect(),
        };
        paths.sort_unstable();
        paths.iter().filter_map(|it| self.index.file_at(it)).collect()
    }

    /// The header that the build would generate at this path.
    pub(super) fn generated_header(&self, path: &str) -> Option<FileId> {
        let mut headers =
            self.configured_plan()?.summary.tops.iter().flat_map(|it| &it.generated_headers);
        headers
            .find(|(own, _)| own == path)
            .map(|(path, text)| self.index.externals.generate(path, text))
    }

    /// U-Boot's `config.h`, which includes the board's header.
    pub(super) fn board_header(&self) -> Option<FileId> {
        let (path, _) = self
            .configured_plan()?
            .summary
            .tops
            .iter()
            .flat_map(|it| &it.generated_headers)
            .next()?;
        self.generated_header(path)
    }

    /// Older versions of U-Boot give make the `CONFIG_` macros of the board's header too.
    pub(super) fn board_option(&self, name: &str) -> Option<Meaning> {
        let header = self.board_header().filter(|_| self.is_macro_name(name))?;
        // Reading that header needs the search path, whose conditions may come back here.
        if self.is_reading_board.replace(true) {
            return None;
        }
        let unit = self.board_unit.get_or_init(|| Unit::new(UnitId { root: header, command: 0 }));
        let active = self.compile(unit, Mode::Configured, |it| {
            it.unit.active_macros(Symbol::new(name), it.unit.end(), it.environment)
        });
        self.is_reading_board.set(false);
        let text = active.first()?.definition.as_ref()?.text();
        Some(Meaning::Object(if text.is_empty() { "1".into() } else { text.into() }))
    }

    /// What U-Boot's `CONFIG_IS_ENABLED(X)` puts before `X` in this file.
    pub(super) fn stage_prefix(&self, file: FileId) -> &'static str {
        let is_tool = |it: Rc<Listed>| {
            !it.images.is_empty() && it.images.iter().all(|it| matches!(it, Image::Program(_)))
        };
        let is_source = !paths::is_header(&self.index.path(file));
        if is_source && self.listed(file).is_some_and(is_tool) {
            "TOOLS_"
        } else {
            self.config.stage().prefix()
        }
    }

    /// Rewrites each `CONFIG_IS_ENABLED(X)` as a test of the stage's own option.
    pub(super) fn for_stage(&self, file: FileId, condition: &Cond) -> Cond {
        condition.map_leaves(&mut |leaf| match leaf {
            Cond::Not(inner) if matches!(**inner, Cond::Test(_)) => {
                self.for_stage(file, inner).negated()
            }
            Cond::Test(text)
                if let Some(option) = text
                    .strip_prefix("CONFIG_IS_ENABLED(")
                    .and_then(|it| it.strip_suffix(')'))
                    .filter(|it| !it.contains([',', '('])) =>
            {
                Cond::parse(&format!("IS_ENABLED(CONFIG_{}{option})", self.stage_prefix(file)))
            }
            other => other.clone(),
        })
    }

    /// The other stages of U-Boot in which this code is compiled.
    pub fn stages_with(&self, file: FileId, guards: &[crate::index::GuardId]) -> Vec<Stage> {
        let has_stages =
            self.config.is_closed() && self.build().tops.iter().any(|it| it.has_stages);
        let is_live = |&stage: &Stage| {
            let is_built = stage == Stage::Proper
                || self
                    .config
                    .setting(&format!("CONFIG_{}", stage.prefix().trim_end_matches('_')))
                    .is_some_and(|it| it != Setting::Off);
            is_built
                && Self::new(self.index.clone(), self.config.with_stage(stage))
                    .state(file, guards)
                    .is_live()
        };
        let all = [Stage::Proper].into_iter().chain(Stage::EARLY);
        all.filter(|&it| has_stages && it != self.config.stage()).filter(is_live).collect()
    }
}
