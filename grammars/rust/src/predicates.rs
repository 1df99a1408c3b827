//! Translates the predicate of a `cfg` to the syntax of C's `#if`.

use mortise_grammar::past_limit;

/// Deeper than this, a predicate counts as unknown.
const MAX_DEPTH: usize = 32;

/// Translates `arguments`, which includes its parentheses. A malformed predicate becomes unknown.
pub fn translate(mut arguments: &str) -> String {
    let predicate = list(&mut arguments, 0).and_then(|mut all| all.pop());
    predicate.unwrap_or_else(|| past_limit("a cfg that is malformed or nested too deeply"))
}

fn take(rest: &mut &str, sign: char) -> bool {
    *rest = rest.trim_start();
    while let Some(comment) = rest.strip_prefix("//") {
        *rest = comment.split_once('\n').map_or("", |(_, after)| after.trim_start());
    }
    rest.strip_prefix(sign).map(|after| *rest = after).is_some()
}

fn list(rest: &mut &str, depth: usize) -> Option<Vec<String>> {
    (depth < MAX_DEPTH && take(rest, '(')).then_some(())?;
    let mut predicates = Vec::new();
    while !take(rest, ')') {
        predicates.push(predicate(rest, depth)?);
        take(rest, ',');
    }
    Some(predicates)
}

fn predicate(rest: &mut &str, depth: usize) -> Option<String> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (name, after) = rest.split_at(rest.len() - rest.trim_start_matches(is_in_name).len());
    *rest = after;
    let mut joined = |operator: &str, if_empty: &str| {
        let operands = list(rest, depth + 1)?.join(operator);
        Some(if operands.is_empty() { if_empty.to_owned() } else { format!("({operands})") })
    };
    match name {
        "" => None,
        "true" => Some("1".to_owned()),
        "false" => Some("0".to_owned()),
        "all" => joined(" && ", "1"),
        "any" => joined(" || ", "0"),
        "not" => Some(format!("!{}", joined(" || ", "?")?)),
        _ if take(rest, '=') && take(rest, '"') => {
            let (value, after) = rest.split_once('"')?;
            *rest = after;
            Some(format!("defined({name}_{})", value.replace(|letter| !is_in_name(letter), "_")))
        }
        _ => Some(format!("defined({name})")),
    }
}
