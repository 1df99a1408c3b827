//! Describes what could not be evaluated. Answers show these texts, so each says what and where.

use mortise_conditions::Cond;
use mortise_make::{Origin, TOO_BIG};

const MAX_QUOTED_BYTES: usize = 80;

/// Formats the source text, shortened if need be, with its file and line.
pub fn describe(text: &str, at: &Origin) -> String {
    let place = format!("{}:{}", at.file, at.line);
    if text.contains(TOO_BIG) {
        format!("a value or condition at {place} that is too large")
    } else if text.len() > MAX_QUOTED_BYTES {
        format!("{}… at {place}", &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)])
    } else {
        format!("{text} at {place}")
    }
}

/// Adds a location to each unknown leaf: that of the line that has it, or else `otherwise`.
pub fn locate(condition: &Cond, lines: &[(Origin, Cond)], otherwise: &Origin) -> Cond {
    if !any_unknown(condition, &|_| true) {
        return condition.clone();
    }
    condition.map_leaves(&mut |leaf| {
        let Some(text) = unknown_text(leaf) else { return leaf.clone() };
        let line = lines.iter().rfind(|(_, own)| any_unknown(own, &|other| other == text));
        let located = describe(text, line.map_or(otherwise, |(at, _)| at));
        // Texts that were shortened may have become equal, and must not cancel each other.
        let keeps_negation = matches!(leaf, Cond::Not(_)) && located.starts_with(text);
        let located = Cond::Unknown(located.into());
        if keeps_negation { located.negated() } else { located }
    })
}

fn unknown_text(leaf: &Cond) -> Option<&str> {
    match leaf {
        Cond::Unknown(text) => Some(text),
        Cond::Not(inner) => unknown_text(inner),
        _ => None,
    }
}

fn any_unknown(condition: &Cond, is_wanted: &impl Fn(&str) -> bool) -> bool {
    match condition {
        Cond::All(parts) | Cond::Any(parts) => parts.iter().any(|it| any_unknown(it, is_wanted)),
        leaf => unknown_text(leaf).is_some_and(is_wanted),
    }
}
