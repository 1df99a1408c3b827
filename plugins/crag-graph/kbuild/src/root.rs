//! Starts the walk at a tree's top. The top Makefile is evaluated once for each architecture.

use std::collections::BTreeSet;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_make::{Machine, Value, Word};
use mortise_text::path::{self, is_within};

use crate::architecture::{self, Architecture, merge};
use crate::options::{Options, is_set};
use crate::rules::{Action, Rules, Step};
use crate::scope::{Exports, Project, Scope};
use crate::sources::Unevaluated;
use crate::tops::{self, Start};
use crate::walk::{Visit, Walk, exported};
use crate::{Effect, Flag, Given, Stage, Top, flags, uboot};

/// The lists of directories in a top Makefile.
const LISTS: [&str; 9] =
    ["init-y", "core-y", "core-m", "libs-y", "libs-m", "drivers-y", "drivers-m", "net-y", "virt-y"];

/// The result of evaluating the top Makefile for one architecture.
struct Outcome {
    architecture: Architecture,
    lists: Value,
    flags: Vec<Flag>,
    /// The directories that its default goal builds by rule, such as the boot code's.
    steps: Vec<Step>,
    unevaluated_parts: Vec<Unevaluated>,
}

pub fn build(start: &Start, given: &Given, walk: &mut Walk) -> Top {
    let (files, top) = (walk.files, start.directory.as_str());
    let is_busybox = files.under(top).iter().any(|path| path.ends_with("/Kbuild.src"));
    let mut ancestors =
        std::iter::successors(Some(top), |at| (!at.is_empty()).then(|| path::split(at).0));
    let has_headers = |at: &&str| !files.under(&path::join(at, "include/linux")).is_empty();
    let base = if start.is_root { top } else { ancestors.find(has_headers).unwrap_or("") };
    let options = Options::scan(files, top, !is_busybox);
    let stage_makefile = uboot::stage_makefile(files, top).filter(|_| start.is_root);
    let project = Project {
        files,
        options,
        base: base.into(),
        top: top.into(),
        is_busybox,
        stage_makefile,
        given,
    };

    let mut outcomes = Vec::new();
    if start.is_root {
        let chosen = given.strings.as_ref().and_then(|it| it.get("CONFIG_SYS_ARCH"));
        let is_chosen = |name: &&str| chosen.is_none_or(|it| it.trim_matches('"') == *name);
        let names = architecture::names(files, top).filter(is_chosen);
        outcomes.extend(names.map(|name| evaluate(&project, Some(name), walk)));
        if outcomes.is_empty() {
            outcomes.push(evaluate(&project, None, walk));
        }
    }
    let mut visit = Visit::top(top, merged_exports(&project, &outcomes, start.is_root));
    if !start.is_root && architecture::is_known(top) {
        visit.entered = is_set(&architecture::option(path::split(top).1, &project.options));
    }
    visit.entered = visit.entered.and(given.stage.is_enabled());
    let lists = start.is_root.then(|| merged(&outcomes, |outcome| Some(&outcome.lists)));
    let found = Top {
        directory: top.to_owned(),
        flags: global_flags(&project, &outcomes),
        exclusive: exclusive(&project, &outcomes),
        has_stages: project.stage_makefile.is_some(),
        generated_headers: Vec::from_iter(uboot::config_header(&project)),
        option_macro_prefixes: is_busybox.then(|| "ENABLE_".to_owned()).into_iter().collect(),
        ..Top::default()
    };
    let steps: Vec<_> =
        outcomes.iter().map(|o| (&o.architecture.condition, &o.steps[..])).collect();
    let steps = merge(&steps, |step, architecture| Step {
        condition: architecture.clone().and(step.condition.clone()),
        ..step.clone()
    });
    for Outcome { architecture, unevaluated_parts, .. } in &outcomes {
        let visit = Visit { entered: architecture.condition.clone(), ..visit.clone() };
        unevaluated_parts
            .iter()
            .for_each(|unevaluated_part| walk.mark_uncertain(&visit, unevaluated_part));
    }
    walk.architectures = outcomes.into_iter().map(|outcome| outcome.architecture).collect();
    walk.architectures.retain(|architecture| !architecture.condition.is_true());
    walk.visit(&project, &visit, lists);
    for step in steps {
        walk.descend(&project, &visit, step);
    }
    if start.has_own_rules {
        let makefile = path::join(top, "Makefile");
        let description = format!("the rules in {makefile} that run the compiler without Kbuild");
        walk.mark_uncertain(&visit, &Unevaluated::new(&makefile, 0, description));
    }
    found
}

fn evaluate(project: &Project, name: Option<&str>, walk: &mut Walk) -> Outcome {
    let directory = name.map_or(String::new(), |name| project.locate(&format!("arch/{name}")));
    let option = name.map(|name| architecture::option(name, &project.options));
    let mut exports = Exports::default();
    if let (Some(name), Some(option)) = (name, &option) {
        let host = if name == "um" { "x86" } else { name };
        let option = format!("CONFIG_{option}");
        let given = [("ARCH", name), ("SRCARCH", name), ("SUBARCH", host), (&option, "y")];
        exports.variables.extend(given.map(|(name, value)| (name.into(), Value::text(value))));
    }
    let condition = option.as_deref().map_or(Cond::True, is_set);
    let (scope, budget) = (Scope::new(project, &project.top, &exports), walk.makefile_budget());
    let mut machine = Machine::new(&scope, &budget);
    let top_makefile = project.locate("Makefile");
    project.files.included(&top_makefile).inspect(|makefile| machine.run(makefile));
    let has_lists = LISTS.iter().any(|list| machine.is_assigned(list)) || !needs_lists(project);
    let (mut lists, mut exports_of_stage) = (Value::default(), Vec::new());
    if let Some(name) = name {
        let makefile = path::join(&directory, "Makefile");
        if !scope.included.borrow().contains(&makefile.as_str().into()) {
            project.files.included(&makefile).inspect(|makefile| machine.run(makefile));
        }
        lists = Value::text(&format!("arch/{name}/"));
    }
    if project.stage_makefile.is_some() {
        lists = start_stage(&mut machine, project);
    }
    // Since Linux 6.1, the top Kbuild file reads these lists itself.
    let is_left_to_kbuild = machine.is_assigned("ARCH_CORE");
    for list in LISTS.into_iter().filter(|_| !is_left_to_kbuild) {
        lists.append(machine.value(list).map(as_directory));
    }
    if project.stage_makefile.is_some()
        || lists.words().iter().any(|it| it.text.contains("$(CONFIG_"))
    {
        project.files.depends_on_strings.set(true);
    }
    let names = [
        "NOSTDINC_FLAGS",
        "LINUXINCLUDE",
        "UBOOTINCLUDE",
        "KBUILD_CPPFLAGS",
        "PLATFORM_CPPFLAGS",
        "KBUILD_CFLAGS",
    ];
    let names = if project.is_busybox { &["CPPFLAGS", "CFLAGS"][..] } else { &names };
    let mut flags = flags::of_variables(&mut machine, project, names);
    if project.stage_makefile.is_some() {
        flags.extend(uboot::soc_headers(&mut machine, project));
        exports_of_stage.extend(uboot::STAGE_PREFIXES.map(|it| (Rc::from(it), machine.value(it))));
    }

    let skipped_statements = machine.skipped.len();
    // An early stage's rules only link, and enter no directory.
    machine.rules.retain(|_| project.given.stage == Stage::Proper);
    let mut rules = Rules::new(&mut machine, project, &project.top, &budget);
    let steps = rules.make(&mut machine, project.locate("all"), Cond::True, Vec::new());
    let mut steps: Vec<Step> = steps.collect();
    steps.retain(|step| match &step.action {
        // Only a Kbuild file has goals of its own at the top, such as the headers with offsets.
        Action::Descend { directory, goals } if *directory == project.top => {
            !goals.is_empty() && project.files.exists(&project.locate("Kbuild"))
        }
        // The lists lead to all other directories that are built without a goal.
        Action::Descend { directory, goals } => {
            !goals.is_empty() || is_within(directory, &project.locate("scripts"))
        }
        Action::Compile { .. } => false,
    });

    let variables = exported(&mut machine);
    // The top Makefile's rules link what the lists have built, and the compiler's own library.
    machine.skipped.truncate(skipped_statements);
    let mut unevaluated_parts = walk.settle(&mut machine, &scope, &budget, &top_makefile);
    if !has_lists {
        let description = format!("{top_makefile}, which yields no list of directories");
        let unevaluated_part = Unevaluated::new(&top_makefile, 1, description);
        let message = "this yields no list of directories, so any file that no other makefile \
                       lists may be built";
        project.files.warn(&unevaluated_part.at, message);
        unevaluated_parts.push(unevaluated_part);
    }
    exports.variables.extend(variables.into_iter().chain(exports_of_stage));
    let architecture = Architecture { directory, condition, exports: Rc::new(exports) };
    Outcome { architecture, lists, flags, steps, unevaluated_parts }
}

/// For an early stage of U-Boot, replaces the top Makefile's lists by that stage's. Returns the
/// directories that are built beside the lists.
fn start_stage(machine: &mut Machine, project: &Project) -> Value {
    if project.given.stage == Stage::Proper {
        return Value::text("tools/ examples/ scripts/dtc/");
    }
    // The stage's makefile reads `config.mk` again, and adds to these.
    let again = ["machine-y", "PLATFORM_CPPFLAGS", "KBUILD_CFLAGS", "KBUILD_AFLAGS"];

    LISTS.into_iter().chain(again).for_each(|list| machine.set(list, Value::default()));
    let makefile = project.stage_makefile.as_ref().and_then(|it| project.files.included(it));
    makefile.inspect(|makefile| machine.run(makefile));
    Value::default()
}

/// Whether the top Makefile has to name directories, since the root's `obj-y` is not all.
fn needs_lists(project: &Project) -> bool {
    let text =
        |path: Option<String>| path.and_then(|it| project.files.text(&it)).unwrap_or_default();
    let makefile = text(Some(project.locate("Makefile")));
    let lists = text(project.files.makefile_in(&project.top));
    tops::assigned(&makefile).any(|name| LISTS.contains(&name))
        || !tops::lists_objects(&lists)
        || lists.contains("$(ARCH_")
}

/// Older top Makefiles turn `kernel/` into `kernel/built-in.a` in place.
fn as_directory(word: &Word) -> Option<Word> {
    let mut archives = ["built-in.a", "built-in.o", "lib.a"].into_iter();
    Some(match archives.find_map(|archive| word.text.strip_suffix(archive)) {
        Some(directory) => word.with_text(directory),
        None => word.clone(),
    })
}

fn merged<'a>(outcomes: &'a [Outcome], get: impl Fn(&'a Outcome) -> Option<&'a Value>) -> Value {
    let words = |outcome| get(outcome).map_or(&[][..], Value::words);
    let lists: Vec<_> = outcomes.iter().map(|o| (&o.architecture.condition, words(o))).collect();
    let is_single = outcomes.iter().filter_map(&get).all(|value| value.slots().count() <= 1);
    let words = merge(&lists, Word::under);
    if is_single { Value::one_of(words) } else { words.into_iter().collect() }
}

/// What directories outside `arch/` inherit: each variable as whichever architecture set it.
fn merged_exports(project: &Project, outcomes: &[Outcome], is_root: bool) -> Exports {
    let mut exports = Exports::default();
    let names = outcomes.iter().flat_map(|outcome| outcome.architecture.exports.variables.keys());
    for name in names.collect::<BTreeSet<_>>() {
        let is_own_option = |outcome: &Outcome| match &outcome.architecture.condition {
            Cond::Is(option, _) => option == name,
            _ => false,
        };
        if !outcomes.iter().any(is_own_option) {
            let value =
                merged(outcomes, |outcome| outcome.architecture.exports.variables.get(name));
            exports.variables.insert(name.clone(), value);
        }
    }
    if !is_root {
        let unknown =
            ["ARCH", "SRCARCH", "BITS"].map(|name| (name, Value::opaque(format!("$({name})"))));
        let given = [("M", Value::text(project.relative(&project.top)))];
        exports
            .variables
            .extend(unknown.into_iter().chain(given).map(|(n, value)| (n.into(), value)));
    }
    exports
}

fn global_flags(project: &Project, outcomes: &[Outcome]) -> Vec<Flag> {
    let lists: Vec<_> =
        outcomes.iter().map(|o| (&o.architecture.condition, &o.flags[..])).collect();
    let mut written = merge(&lists, flags::under);
    written.retain(|flag| match &flag.effect {
        Effect::IncludeDirectory(path) | Effect::ForcedInclude(path) => {
            !project.relative(path).contains("generated") && !path.ends_with("/autoconf.h")
        }
        _ => true,
    });
    if project.is_busybox {
        return written;
    }
    let architectures = architecture::names(project.files, &project.base);
    let architectures: Vec<_> = architectures
        .map(|it| (it.to_owned(), architecture::option(it, &project.options)))
        .collect();
    let exists = |path: &str| project.files.exists(path) || !project.files.under(path).is_empty();
    let mut all = architecture::predefined();
    all.append(&mut written);
    for flag in crate::headers::usual_flags(&project.base, &architectures, &exists) {
        if !all.iter().any(|known| known.effect == flag.effect) {
            all.push(flag);
        }
    }
    all
}

/// The condition of each architecture's headers: it is selected, or another uses them, as UML does.
fn exclusive(project: &Project, outcomes: &[Outcome]) -> Vec<(String, Cond)> {
    let entry = |name: &str| {
        let directory = project.locate(&format!("arch/{name}"));
        let searches = |flag: &Flag| matches!(&flag.effect, Effect::IncludeDirectory(path) if is_within(path, &directory));
        let others = outcomes.iter().filter(|it| it.flags.iter().any(searches));
        let own = is_set(&architecture::option(name, &project.options));
        let condition = own.or(Cond::any(others.map(|it| it.architecture.condition.clone())));
        (directory, condition)
    };
    architecture::names(project.files, &project.top)
        .filter(|_| !outcomes.is_empty())
        .map(entry)
        .collect()
}
