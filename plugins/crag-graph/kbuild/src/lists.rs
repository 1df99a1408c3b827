//! Reads a directory's object lists, such as `obj-y`, by the rules of `scripts/Makefile.lib`.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_make::{Machine, Origin, Word};
use rustc_hash::FxHashMap;

use crate::programs;

/// The makefile lines that led to something, each with its condition.
pub type Lines = Vec<(Origin, Cond)>;

/// A file or a directory to build. Its conditions assume that make enters the listing directory.
pub struct Wanted {
    /// The name as written. It is relative to the directory, and may not be fully evaluated.
    pub name: Word,
    pub built: Cond,
    /// Given that it is built: for a file, that it is in a module; for a directory, that its
    /// `obj-y` is skipped.
    pub module: Cond,
    pub list: List,
    pub lines: Lines,
}

/// The kind of list that names a target.
#[derive(Clone, Copy)]
pub enum List {
    Objects,
    /// `lib-y` and `lib-m`.
    Archive,
    /// `extra-y` and its kin, which build a target without linking it.
    Extra,
}

/// A name, with the condition that it is in each of `N` lists.
struct Entry<const N: usize> {
    name: Word,
    listed: [Cond; N],
    lines: Lines,
}

/// Reads the lists. `builtin` is the condition under which the directory's `obj-y` is built.
pub fn read(machine: &mut Machine, builtin: &Cond) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    for Entry { name, listed: [y, m], lines } in entries(machine, [&["obj-y"], &["obj-m"]]) {
        if name.text.ends_with('/') {
            let built = y.clone().or(m.clone());
            let is_y = if m.is_false() { Cond::True } else { y };
            let module = builtin.clone().and(is_y).negated();
            wanted.push(Wanted { name, built, module, list: List::Objects, lines });
        } else {
            let m = m.and(y.negated());
            object(machine, name, builtin.clone().and(y), m, lines, &mut wanted);
        }
    }
    let archived =
        entries(machine, [&["lib-y", "lib-m"]]).into_iter().map(|it| (it, List::Archive));
    let always = ["extra-y", "always-y", "always-m", "always"];
    let always = [&always[..], &programs::ALWAYS_BUILT].concat();
    let others = entries(machine, [&always]).into_iter().map(|it| (it, List::Extra));
    for (Entry { name, listed: [built], lines }, list) in archived.chain(others) {
        // These lists also name headers and device trees.
        if name.text.ends_with(".o") || name.is_plain() || may_be_objects(&name) {
            wanted.push(Wanted { name, built, module: Cond::False, list, lines });
        }
    }
    for Entry { name, listed: [built], lines } in entries(machine, [&["subdir-y", "subdir-m"]]) {
        let name = name.with_text(format!("{}/", name.text));
        wanted.push(Wanted { name, built, module: Cond::True, list: List::Objects, lines });
    }
    wanted
}

/// Whether nothing is known of how a name ends, so that it may be any object or directory.
pub fn is_anything(name: &Word) -> bool {
    !name.is_plain() && name.text.ends_with(')')
}

/// Whether an unevaluated name may expand to objects, in a list that can also hold other files.
pub fn may_be_objects(name: &Word) -> bool {
    let mut endings =
        name.text.split("*.").skip(1).map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
    let finds_other_files = endings.any(|ending| !matches!(ending, Some("c" | "o")));
    // An option whose value is a file name refers to data, such as a key.
    let is_data = finds_other_files || name.text.contains("$(CONFIG_");
    is_anything(name) && !is_data && !is_from_compiler(name)
}

/// Whether it asks the compiler for a path of its own, as `-print-libgcc-file-name` does.
pub fn is_from_compiler(name: &Word) -> bool {
    name.text.contains(" -print-") || name.text.contains(" --print-")
}

/// An object that is built in under `y` and a module under `m`, or its members if it has any.
fn object(
    machine: &mut Machine,
    name: Word,
    y: Cond,
    m: Cond,
    lines: Lines,
    wanted: &mut Vec<Wanted>,
) {
    let either = y.clone().or(m.clone());
    let module = if y.is_false() { Cond::True } else { m.clone() };
    let stem = name.text.strip_suffix(".o").unwrap_or(&name.text);
    let mut variable = format!("{stem}-");
    let mut has = |suffix: &str| {
        variable.replace_range(stem.len() + 1.., suffix);
        machine.is_assigned(&variable)
    };
    // `obj-y`, `lib-y` and `extra-y` look like the members of an object, but are not.
    if matches!(stem, "obj" | "lib" | "extra") || !["y", "objs", "m", ""].into_iter().any(&mut has)
    {
        return wanted.push(Wanted { name, built: either, module, list: List::Objects, lines });
    }
    let [objs, always, modular, off] = ["objs", "y", "m", ""].map(|s| format!("{stem}-{s}"));
    let members = entries(machine, [&[&objs, &always], &[&modular]]);
    let is_always_there = |member: &Entry<2>| member.listed[0].is_true();
    if !members.iter().any(is_always_there) {
        // With no member at all, not even one that is off, it is compiled from its own source.
        let off = machine.value(&off).is_not_empty();
        let any_in = |list: usize| members.iter().map(move |member| member.listed[list].clone());
        let alone = Cond::any(any_in(0).chain([off])).negated();
        let built = alone.and(y.clone().or(m.clone().and(Cond::any(any_in(1)).negated())));
        wanted.push(Wanted {
            name: name.clone(),
            built,
            module: module.clone(),
            list: List::Objects,
            lines: lines.clone(),
        });
    }
    for Entry { name, listed: [in_any, in_module], lines: own } in members {
        let module = if in_any.is_false() { Cond::True } else { module.clone() };
        let built = if in_module.is_false() {
            either.clone().and(in_any)
        } else {
            m.clone().and(in_any.clone().or(in_module)).or(y.clone().and(in_any))
        };
        wanted.push(Wanted {
            name,
            built,
            module,
            list: List::Objects,
            lines: [&lines[..], &own].concat(),
        });
    }
}

/// The names in `N` lists, each made of some variables, in order of first appearance.
fn entries<const N: usize>(machine: &mut Machine, lists: [&[&str]; N]) -> Vec<Entry<N>> {
    let mut entries: Vec<Entry<N>> = Vec::new();
    let mut indexes: FxHashMap<Rc<str>, usize> = FxHashMap::default();
    for (list, variables) in lists.into_iter().enumerate() {
        for variable in variables {
            if !machine.is_assigned(variable) {
                continue;
            }
            for word in machine.value(variable).words() {
                let index = *indexes.entry(word.text.clone()).or_insert(entries.len());
                if index == entries.len() {
                    let listed = std::array::from_fn(|_| Cond::False);
                    entries.push(Entry { name: word.clone(), listed, lines: Vec::new() });
                }
                let entry = &mut entries[index];
                widen(&mut entry.listed[list], &word.condition);
                add_line(&mut entry.lines, word);
            }
        }
    }
    entries
}

pub fn add_line(lines: &mut Lines, word: &Word) {
    let Some(origin) = word.origin.as_ref().filter(|_| !word.condition.is_true()) else { return };
    match lines.iter_mut().rev().take(64).find(|(known, _)| known == origin) {
        Some((_, condition)) => widen(condition, &word.condition),
        None => lines.push((origin.clone(), word.condition.clone())),
    }
}

pub fn widen(condition: &mut Cond, more: &Cond) {
    *condition = mortise_make::bounded(std::mem::replace(condition, Cond::False).or(more.clone()));
}
