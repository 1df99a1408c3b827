//! What U-Boot's build does beyond Linux's: stages, a generated `config.h`, and a link to the
//! SoC's headers.

use mortise_conditions::Cond;
use mortise_make::{Machine, Value};
use mortise_text::path;

use crate::files::Files;
use crate::options::is_set;
use crate::scope::Project;
use crate::{Effect, Flag};

/// The variables by which a makefile picks the stage's own option, as in `CONFIG_$(PHASE_)DM`.
pub const STAGE_PREFIXES: [&str; 4] = ["SPL_", "SPL_TPL_", "XPL_", "PHASE_"];

/// The rules by which any directory may build an EFI application.
pub const EFI_RULES: &str = "\
$(obj)/%_efi.S: $(obj)/%.efi
\twrap
$(obj)/%.efi: $(obj)/%.o $(obj)/efi_crt0.o $(obj)/efi_reloc.o $(obj)/efi_freestanding.o
\tlink
$(obj)/efi_crt0.o: arch/$(ARCH)/lib/$(EFI_CRT0:.o=.S)
\tassemble
$(obj)/efi_reloc.o: arch/$(ARCH)/lib/$(EFI_RELOC:.o=.c)
\tcompile
";

/// One of the programs that a U-Boot tree builds from the same sources and the same config.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    #[default]
    Proper,
    Spl,
    Tpl,
    Vpl,
}

impl Stage {
    /// The stages before U-Boot proper.
    pub const EARLY: [Self; 3] = [Self::Spl, Self::Tpl, Self::Vpl];

    /// The start of its options' names, as in `CONFIG_SPL_DM`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Proper => "",
            Self::Spl => "SPL_",
            Self::Tpl => "TPL_",
            Self::Vpl => "VPL_",
        }
    }

    /// The macro that is defined while an early stage is compiled.
    pub fn build_macro(self) -> String {
        format!("CONFIG_{}BUILD", self.prefix())
    }

    /// The condition that a config has this stage at all.
    pub(crate) fn is_enabled(self) -> Cond {
        self.prefix().strip_suffix('_').map_or(Cond::True, is_set)
    }
}

/// The makefile that builds the early stages of the tree at `top`, if it has any.
pub fn stage_makefile(files: &Files, top: &str) -> Option<String> {
    let paths = ["scripts/Makefile.xpl", "scripts/Makefile.spl"].map(|it| path::join(top, it));
    paths.into_iter().find(|it| files.exists(it))
}

/// The value of a variable that the build itself sets for a stage, or `None` for any other.
pub fn variable(project: &Project, name: &str) -> Option<Value> {
    let stage = project.given.stage;
    let is_early = stage != Stage::Proper;
    let is_on = match name {
        "CONFIG_XPL_BUILD" => is_early,
        // Before `CONFIG_XPL_BUILD` was added, this one stood for all early stages.
        "CONFIG_SPL_BUILD" => {
            let is_old = project.stage_makefile.as_ref().is_some_and(|it| it.ends_with(".spl"));
            stage == Stage::Spl || (is_early && is_old)
        }
        "CONFIG_TPL_BUILD" => stage == Stage::Tpl,
        "CONFIG_VPL_BUILD" => stage == Stage::Vpl,
        "autoconf_is_old" => false,
        _ => return None,
    };
    project.stage_makefile.is_some().then(|| Value::text(if is_on { "y" } else { "" }))
}

fn plain(machine: &mut Machine, name: &str) -> Option<String> {
    let value = machine.value(name);
    let word = value.words().first().filter(|it| it.is_plain())?;
    Some(word.text.trim_matches('"').to_owned()).filter(|it| !it.is_empty())
}

/// Stands in for the symlink `asm/arch`.
pub fn soc_headers(machine: &mut Machine, project: &Project) -> Option<Flag> {
    let architecture = plain(machine, "ARCH")?;
    let soc = plain(machine, "SOC").or_else(|| plain(machine, "CPU"))?;
    let machine_headers = project.locate(&format!("arch/{architecture}/mach-{soc}/include/mach"));
    let to = match project.files.under(&machine_headers).is_empty() {
        true => format!("asm/arch-{soc}/"),
        false => format!("../mach-{soc}/include/mach/"),
    };
    let effect = Effect::IncludeAlias { from: "asm/arch/".to_owned(), to };
    Some(Flag { condition: Cond::True, effect })
}

/// The text of `include/config.h`: the headers that the build's recipe for it names.
pub fn config_header(project: &Project) -> Option<(String, String)> {
    let recipe = project.files.text(&project.locate("scripts/Makefile.autoconf"))?;
    let board = project.given.strings.as_ref()?.get("CONFIG_SYS_CONFIG_NAME");
    let headers = recipe.split("#include \\<").skip(1).filter_map(|it| it.split("\\>").next());
    let line = |header: &str| match header.split_once("$(CONFIG_SYS_CONFIG_NAME)") {
        Some((start, end)) => {
            Some(format!("#include <{start}{}{end}>\n", board?.trim_matches('"')))
        }
        None => Some(format!("#include <{header}>\n")),
    };
    Some((project.locate("include/config.h"), headers.filter_map(line).collect()))
}
