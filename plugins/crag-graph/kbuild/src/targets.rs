//! Resolves a directory's lists to the files that it compiles and the directories that it enters.

use mortise_conditions::{Cond, Meaning};
use mortise_make::{Budget, Kind, Machine, Word, bounded};
use mortise_text::path;

use crate::Image;
use crate::files::Files;
use crate::lists::List;
use crate::lists::Wanted;
use crate::rules::{Action, Rules, Step};
use crate::scope::Project;
use crate::sources::Compilation;
use crate::walk::Visit;

pub fn make(
    machine: &mut Machine,
    project: &Project,
    visit: &Visit,
    wanted: Vec<Wanted>,
    budget: &Budget,
) -> (Vec<Compilation>, Vec<Visit>) {
    let (mut compilations, mut children) = (Vec::new(), Vec::new());
    let mut rules = Rules::new(machine, project, &visit.directory, budget);

    let mut targets = Vec::new();
    for Wanted { name, built, module, list, lines } in wanted {
        for (path, is_meant) in candidates(project.files, &visit.directory, &name, budget) {
            let built = given(&built, &is_meant).and(is_meant);
            if name.text.ends_with('/') {
                let builtin = bounded(module.negated());
                children.push(Visit { builtin, ..visit.child(path, built, &lines) });
            } else if !built.is_false() {
                targets.push((path, built, module.clone(), list, lines.clone()));
            }
        }
    }
    let goal = |(goal, when): &(String, Cond)| {
        (goal.clone(), when.clone(), Cond::False, List::Objects, Vec::new())
    };
    for (target, built, module, list, lines) in
        targets.into_iter().chain(visit.goals.iter().map(goal))
    {
        // What a module's object is made from is compiled as part of that module.
        let steps: Vec<Step> = rules.make(machine, target, built, lines).collect();
        for Step { action, condition: built, lines } in steps {
            match action {
                Action::Compile { object, source, needed_by } => {
                    let is_separate = object.ends_with(".s") || rules.programs.has_object(&object);
                    let module = if is_separate { Cond::False } else { module.clone() };
                    let directory = visit.directory.clone();
                    let image = match (&needed_by[..], list) {
                        _ if is_separate => Some(Image::Program(directory)),
                        ([_, ..], _) => Some(Image::Separate(directory)),
                        ([], List::Archive) => Some(Image::Archive(directory)),
                        ([], List::Objects) => Some(Image::Main),
                        ([], List::Extra) => None,
                    };
                    compilations.push(Compilation {
                        image,
                        object,
                        source,
                        needed_by,
                        built,
                        module,
                        is_separate,
                        lines,
                    });
                }
                Action::Descend { directory, goals } => {
                    children.push(Visit { goals, ..visit.child(directory, built, &lines) });
                }
            }
        }
    }
    (compilations, children)
}

/// Simplifies a condition by the strings that `is_meant` requires.
fn given(condition: &Cond, is_meant: &Cond) -> Cond {
    let required = is_meant.requirements();
    if required.is_empty() {
        return condition.clone();
    }
    condition.resolve(&mut |name: &str| {
        let value = required.iter().find(|(own, _)| own == name);
        vec![(
            Cond::True,
            value.map_or(Meaning::Free, |(_, it)| Meaning::Object(it.as_str().into())),
        )]
    })
}

/// The paths that a name may stand for. `$(CONFIG_SOC)/` may be any subdirectory.
fn candidates(files: &Files, directory: &str, name: &Word, budget: &Budget) -> Vec<(String, Cond)> {
    budget.spend(8);
    if name.is_plain() {
        return vec![(path::join(directory, &name.text), Cond::True)];
    }
    let start = name.text.split("$(").next().unwrap_or("");
    let end = name.text.rsplit(')').next().unwrap_or("");
    let unknown = name.text.get(start.len()..name.text.len() - end.len()).unwrap_or("");
    let (end, tail) = match (end.strip_suffix('/'), end.strip_suffix(".o")) {
        (Some(end), _) => (end, "/Makefile"),
        (_, Some(end)) => (end, ".c"),
        _ => return Vec::new(),
    };
    let pattern = path::join(directory, &format!("{start}*{end}{tail}"));
    let Some((prefix, suffix)) = pattern.split_once('*') else { return Vec::new() };
    let paths = files.starting_with(prefix);
    budget.spend(paths.len());
    let candidate = |path: &String| {
        let middle = path.strip_prefix(prefix)?.strip_suffix(suffix).filter(|m| !m.is_empty())?;
        let stem = path.strip_suffix(tail)?;
        let path = if tail == ".c" { format!("{stem}.o") } else { stem.to_owned() };
        Some((path, stands_for(unknown, middle)?))
    };
    paths.iter().filter_map(candidate).collect()
}

/// The condition that unevaluated text is `path`. In `$(CONFIG_A)/$(CONFIG_B)`, each option is
/// one directory. So is each of U-Boot's `CONFIG_SYS_` options, and any other may be several.
fn stands_for(unknown: &str, path: &str) -> Option<Cond> {
    let is_option = |part: &str| {
        let name = part.strip_prefix("$(CONFIG_").and_then(|rest| rest.strip_suffix(')'));
        name.is_some_and(mortise_compiler_flags::is_identifier)
    };
    let equals = |text: &str, kind, part: &str| {
        Word::new(text, kind, Cond::True).equals(&Word::new(part, Kind::Plain, Cond::True))
    };
    let parts: Vec<&str> = unknown.split('/').collect();
    if !parts.iter().all(|part| is_option(part)) {
        return Some(equals(unknown, Kind::Opaque, path));
    }
    let most = if unknown.contains("$(CONFIG_SYS_") { usize::MAX } else { parts.len() };
    let directories: Vec<&str> = path.splitn(most, '/').collect();
    let tests = parts.iter().zip(&directories).map(|(part, it)| equals(part, Kind::String, it));
    (directories.len() == parts.len()).then(|| Cond::all(tests))
}
