//! Detects `[plugins.NAME]` sections of `mortise.toml` that match no plugin.

use std::path::PathBuf;

use crate::{Config, file};

pub struct UnknownSection {
    pub file: PathBuf,
    pub message: String,
    /// Whether the name is close to a plugin's. The section may have been meant to restrict that
    /// plugin, so the host must not start.
    pub is_misspelt: bool,
}

/// Finds the sections that match no name in `known`, which must include disabled and broken
/// plugins.
pub fn find(config: &Config, known: &[&str]) -> Vec<UnknownSection> {
    let project = config.project.as_ref();
    let untrusted =
        config.narrowing.iter().filter(|(_, it)| it.path.is_none() && it.from.is_none());
    let untrusted = untrusted.map(|(name, _)| (name, true));
    let sections = config.plugins.keys().map(|name| (name, false)).chain(untrusted);
    let stray = |(name, is_untrusted): (&String, bool)| {
        let project_file = project.map(|it| it.directory.join(file::NAME));
        let is_projects = is_untrusted || project.is_some_and(|it| it.sections.contains(name));
        let file = project_file.filter(|_| is_projects).unwrap_or_else(|| config.file.clone());
        let near = nearest(name, known);
        // An untrusted project's own pins are not loaded, and its warning says so.
        if is_untrusted && near.is_none() && config.has_untrusted_pins() {
            return None;
        }
        let advice = match near {
            Some(near) => format!("did you mean `{near}`?"),
            None => "it has no `path`, and is not pinned or bundled".to_owned(),
        };
        let message = format!("[plugins.{name}] in {} names no plugin; {advice}", file.display());
        Some(UnknownSection { file, message, is_misspelt: near.is_some() })
    };
    sections.filter(|(name, _)| !known.contains(&name.as_str())).filter_map(stray).collect()
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = crate::text::prefix(name, 100).to_lowercase().replace(['_', ' '], "-");
    // The servers that mortise replaces have names such as `opengrok-mcp`.
    let name = name.trim_end_matches("-mcp").trim_start_matches("opencode-");
    let distance = |known: &&'a str| {
        // The names of grammars and config parsers differ only in a short suffix.
        let family = known.split_once('-').map(|(family, _)| format!("{family}-"));
        let (own, other) = family
            .and_then(|family| name.strip_prefix(&family).zip(known.strip_prefix(&family)))
            .unwrap_or((name, known));
        let is_part = known.split('-').any(|part| part == name);
        let distance = if is_part { 2 } else { strsim::damerau_levenshtein(own, other) };
        (is_part || distance <= (other.len() / 3).min(2)).then_some((distance, *known))
    };
    known.iter().filter_map(distance).min().map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_near_and_another_plugins_name_is_not() {
        let known =
            ["history", "crag-graph", "code-mode", "opengrok", "grammar-c", "grammar-python"];
        for (name, expected) in [
            ("histroy", Some("history")),
            ("History", Some("history")),
            ("opencode-history-mcp", Some("history")),
            ("crag_graph", Some("crag-graph")),
            ("graph", Some("crag-graph")),
            ("codemode", Some("code-mode")),
            ("opengrok-mcp", Some("opengrok")),
            ("grammar-pyhton", Some("grammar-python")),
            ("grammar-d", None),
            ("history-team", None),
            ("notes", None),
        ] {
            assert_eq!(nearest(name, &known), expected, "{name}");
        }
    }
}
