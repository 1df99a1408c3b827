//! Renders gaps as notes. Each kind gets one sentence, with the step that would remove it.

use std::collections::BTreeSet;

use crag_graph_core::gaps::{Gap, Unlinked};

use mortise_kconfig::ASSUMED_TOOLCHAIN;

use super::shapes::{counted, shortened};

/// A sentence names this many things, and counts the rest.
const MAX_NAMED: usize = 3;
const LABELS: [&str; 3] = ["Not seen: ", "Not linked: ", "Not read: "];

pub fn has_label(note: &str) -> bool {
    LABELS.iter().any(|label| note.starts_with(label))
}

pub fn describe(gaps: BTreeSet<Gap>) -> Vec<String> {
    let gaps = Vec::from_iter(gaps);
    let kinds = gaps.chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b));
    kinds.filter_map(sentence).collect()
}

/// Renders gaps that are all of one kind.
fn sentence(gaps: &[Gap]) -> Option<String> {
    let mut seen = BTreeSet::new();
    let subjects: Vec<String> =
        gaps.iter().flat_map(subjects).filter(|it| seen.insert(it.clone())).collect();
    let named = listed(&subjects);
    let (is, was) = if subjects.len() == 1 { ("is", "was") } else { ("are", "were") };
    Some(match gaps.first()? {
        Gap::MissingHeaders(_) => format!(
            "Not seen: {named} {was} not found, and may define names that conditions test. Load the \
             compile_commands.json of a finished build, or give the names in define_overrides."
        ),
        Gap::CompilerName(_) => format!(
            "Not seen: {named} {is} set by the compiler, whose target or version is not known. Give the value in define_overrides."
        ),
        Gap::OpenOption { .. } if subjects.is_empty() => {
            "Not seen: only overrides are loaded, so every other option is unknown. Pass a whole config as config_path.".to_owned()
        }
        Gap::OpenOption { .. } => format!(
            "Not seen: {named} {is} a fragment, so the options that it does not name are unknown. Load the .config or sdkconfig that the build resolves from it."
        ),
        Gap::UnknownOption(_) => format!(
            "Not seen: the value of {named}, which rests on a devicetree or on a tool that is not run. Load the .config of a build, or give it in define_overrides."
        ),
        Gap::AssumedOption(_) => format!(
            "Not seen: the toolchain, on which {named} rests. {ASSUMED_TOOLCHAIN} is assumed. Load the .config of a build to be sure."
        ),
        Gap::BuildSystem(_) => format!(
            "Not seen: which files {named} builds. Load that build's compile_commands.json."
        ),
        Gap::AmbiguousInclude(_) => format!(
            "Not seen: whether an include means {named}, or another file of that name. Load compile_commands.json to give the search path."
        ),
        Gap::SharedHeader(_) => format!(
            "Not seen: {named} {was} read as one includer sees it, and another may set its macros differently."
        ),
        Gap::Unevaluated(_) => format!("Not seen: the value of {named}, which could not be evaluated."),
        Gap::Limit(_) => format!("Not seen: what lies past a limit of mortise ({named}). Check it in the source."),
        Gap::Unread { .. } => format!("Not read: {}. Search the text there.", subjects[..subjects.len().min(MAX_NAMED)].join("; ") + &rest(subjects.len(), "name")),
        Gap::InvalidManifest(_) => format!("Not read: {named} {is} not valid, so calls through the imports that depend on that may be missing."),
        Gap::Unlinked(_) if subjects.is_empty() => return None,
        Gap::Unlinked(_) => format!("Not linked: {named}. include_indirect follows them."),
        Gap::ObjectMacro(_) => format!("Not linked: the uses of {named}, since it is a constant and not a call. find_references lists them."),
        Gap::MacroCallsLeftOut => "Not linked: what macros make or drop, since only written calls are compared. Pass func to expand the macros around one function.".to_owned(),
    })
}

fn subjects(gap: &Gap) -> Vec<String> {
    match gap {
        Gap::MissingHeaders(headers) => headers.iter().map(shortened).collect(),
        Gap::OpenOption { fragment } => fragment.iter().map(shortened).collect(),
        Gap::CompilerName(text)
        | Gap::BuildSystem(text)
        | Gap::UnknownOption(text)
        | Gap::AssumedOption(text)
        | Gap::AmbiguousInclude(text)
        | Gap::SharedHeader(text)
        | Gap::InvalidManifest(text)
        | Gap::ObjectMacro(text) => vec![shortened(text)],
        Gap::Unevaluated(text) => vec![format!("`{}`", shortened(text))],
        Gap::Limit(what) => vec![(*what).to_owned()],
        Gap::Unread { name, files } => {
            let files: Vec<_> = files
                .iter()
                .map(|(path, reason)| format!("{path} ({})", shortened(reason)))
                .collect();
            vec![format!("{name} may also be in {}", listed(&files))]
        }
        Gap::Unlinked(Unlinked { references, indirect_calls, unknown_receivers }) => {
            let counts = [
                (references, "reference", ""),
                (indirect_calls, "indirect call", ""),
                (unknown_receivers, "call", " on an unknown receiver"),
            ];
            let counts = counts.into_iter().filter(|(count, ..)| **count > 0);
            counts.map(|(count, noun, rest)| counted(*count, noun) + rest).collect()
        }
        Gap::MacroCallsLeftOut => Vec::new(),
    }
}

/// Formats a list as `a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`.
fn listed(items: &[String]) -> String {
    match items {
        [] | [_] => items.concat(),
        [first @ .., last] if items.len() <= MAX_NAMED => {
            format!("{} and {last}", first.join(", "))
        }
        _ => format!("{} and {} more", items[..MAX_NAMED].join(", "), items.len() - MAX_NAMED),
    }
}

fn rest(count: usize, noun: &str) -> String {
    match count.saturating_sub(MAX_NAMED) {
        0 => String::new(),
        more => format!("; and so may {}", counted(more, &format!("more {noun}"))),
    }
}
