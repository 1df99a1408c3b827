//! Make's functions on text and file names.

use mortise_conditions::Cond;
use mortise_text::path;
use rustc_hash::FxHashMap;

use crate::limits::{TOO_BIG, unknown};
use crate::{Budget, Context, Kind, Value, Word};

/// No function makes a longer word, so that none can double in size again and again.
const MAX_GROWTH_BYTES: usize = 4096;

/// Applies a function, or returns `None` if the result is unknown. `:` is a substitution reference.
pub fn apply(
    function: &str,
    arguments: &[Value],
    context: &dyn Context,
    budget: &Budget,
) -> Option<Value> {
    let pairs = arguments.iter().map(|value| value.0.len().max(1)).fold(1, usize::saturating_mul);
    if !budget.spend(pairs / 8) {
        return None;
    }
    Some(match (function, arguments) {
        ("strip", [list]) => list.clone(),
        ("sort", [list]) => sorted(list),
        ("firstword", [list]) => list.split_first()?.0,
        ("lastword", [list]) => list.reversed().split_first()?.0,
        ("dir", [list]) => cut(function, list, '/', |w| w.rfind('/').map_or("./", |at| &w[..=at])),
        ("notdir", [list]) => cut(function, list, '/', |word| path::split(word).1),
        ("basename", [list]) => cut(function, list, '.', |word| split_suffix(word).0),
        ("suffix", [list]) => cut(function, list, '.', |word| split_suffix(word).1),
        ("abspath" | "realpath", [list]) => list.clone(),
        ("wildcard", [patterns]) => wildcard(patterns, context),
        ("filter", [patterns, list]) => filter(patterns, list, |matches| matches),
        ("filter-out", [patterns, list]) => filter(patterns, list, |matches| matches.negated()),
        ("findstring", [needle, list]) => by_case(needle, |needle| find(needle, list))?,
        ("addprefix", [prefix, list]) => {
            affix(prefix, list, |prefix, word| [prefix, word].concat())?
        }
        ("addsuffix", [suffix, list]) => {
            affix(suffix, list, |suffix, word| [word, suffix].concat())?
        }
        ("subst", [from, to, list]) if to.0.is_empty() && is_absent(from, list) => list.clone(),
        ("subst" | "patsubst" | ":", [from, to, list]) => {
            by_case(from, |from| by_case(to, |to| substitute(function, from, to, list)))?
        }
        ("words", [list]) => by_case(list, |all| {
            all.is_plain().then(|| Value::text(&all.text.split_whitespace().count().to_string()))
        })?,
        ("word", [index, list]) => slice(index, index, list)?,
        ("wordlist", [first, last, list]) => slice(first, last, list)?,
        _ => return None,
    })
}

/// What `%` stands for when `pattern` matches `word`.
pub fn stem<'a>(pattern: &str, word: &'a str) -> Option<&'a str> {
    match pattern.split_once('%') {
        Some((start, end)) => word.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == word).then_some(""),
    }
}

/// Merges values of which at most one is non-empty under any config.
pub fn side_by_side(mut values: Vec<Value>) -> Value {
    values.retain(|value| !value.0.is_empty());
    if values.len() <= 1 {
        return values.pop().unwrap_or_default();
    }
    let mut slots: Vec<_> = values.iter().map(|value| value.slots().peekable()).collect();
    let mut merged = Value::default();
    while !slots.is_empty() {
        merged.push(slots.iter_mut().filter_map(Iterator::next).flatten().cloned());
        slots.retain_mut(|rest| rest.peek().is_some());
    }
    merged
}

fn by_case(value: &Value, mut work: impl FnMut(&Word) -> Option<Value>) -> Option<Value> {
    let results = value.cases().into_iter().map(|case| Some(work(&case)?.under(&case.condition)));
    results.collect::<Option<_>>().map(side_by_side)
}

/// Takes a part of each word, on one side of its last `mark`. If that may lie in what was not
/// evaluated, the part is unknown too.
fn cut(function: &str, list: &Value, mark: char, part: fn(&str) -> &str) -> Value {
    rewrite_with(Kind::Plain, list, |word| match word.rsplit_once(')') {
        Some((start, end)) if start.contains("$(") && !end.contains(mark) => match function {
            "dir" => format!("$(dir {word})/"),
            _ => format!("$({function} {word})"),
        },
        _ => part(word).to_owned(),
    })
}

/// `added` is the kind of the text that `change` puts in, which may be several words.
fn rewrite_with(added: Kind, list: &Value, change: impl Fn(&str) -> String) -> Value {
    let changed = list.map(|word| {
        let text = change(&word.text);
        Some(match text.len() {
            _ if *text == *word.text => word.clone(),
            0..=MAX_GROWTH_BYTES if added == Kind::Plain => word.with_text(text),
            0..=MAX_GROWTH_BYTES => Word { kind: Kind::Opaque, ..word.with_text(text) },
            _ => Word { kind: Kind::Opaque, ..word.with_text(TOO_BIG) },
        })
    });
    let is_several = |word: &Word| word.is_plain() && word.text.contains(' ');
    if !changed.0.iter().any(is_several) {
        return changed;
    }
    let pieces = |word: &Word| match is_several(word) {
        true => word.text.split(' ').map(|piece| word.with_text(piece)).collect(),
        false => vec![word.clone()],
    };
    changed.0.iter().flat_map(pieces).collect()
}

fn affix(affix: &Value, list: &Value, join: fn(&str, &str) -> String) -> Option<Value> {
    by_case(affix, |affix| Some(rewrite_with(affix.kind, list, |word| join(&affix.text, word))))
}

/// Whether the text plainly occurs nowhere in the list, whichever of its many cases holds.
fn is_absent(text: &Value, list: &Value) -> bool {
    let is_absent = |word: &Word| {
        let start = word.text.split("$(").next().unwrap_or("");
        !start.is_empty() && list.0.iter().all(|other| !other.text.contains(start))
    };
    !text.0.is_empty() && text.0.iter().all(is_absent)
}

fn substitute(function: &str, from: &Word, to: &Word, list: &Value) -> Option<Value> {
    let (kind, to) = (to.kind, &*to.text);
    let from = from.is_plain().then_some(&*from.text)?;
    Some(match function {
        // Only `$(space)` expands to nothing here, and values keep no spaces to replace.
        "subst" if from.is_empty() => (list.slots().count() <= 1).then(|| list.clone())?,
        "subst" => rewrite_with(kind, list, |word| word.replace(from, to)),
        ":" if !from.contains('%') => rewrite_with(kind, list, |word| {
            word.strip_suffix(from).map_or(word.to_owned(), |start| [start, to].concat())
        }),
        _ => rewrite_with(kind, list, |word| match stem(from, word) {
            Some(stem) if from.contains('%') => to.replacen('%', stem, 1),
            Some(_) => to.to_owned(),
            None => word.to_owned(),
        }),
    })
}

fn filter(patterns: &Value, list: &Value, keep: fn(Cond) -> Cond) -> Value {
    list.map(|word| {
        let matches = patterns.0.iter().map(|pattern| {
            let matches = match (pattern.is_plain(), word.is_plain()) {
                (true, true) => stem(&pattern.text, &word.text).is_some().into(),
                (true, false) if pattern.text.contains('%') => opaque_match(&pattern.text, word),
                _ => word.equals(pattern),
            };
            matches.and(pattern.condition.clone())
        });
        Some(word.under(&keep(Cond::any(matches))))
    })
}

/// Matches a partly evaluated word. The text around the unevaluated part often decides the result.
fn opaque_match(pattern: &str, word: &Word) -> Cond {
    let (start, end) = pattern.split_once('%').unwrap_or((pattern, ""));
    let head = word.text.split("$(").next().unwrap_or("");
    let tail = word.text.rsplit(')').next().unwrap_or("");
    if head.starts_with(start) && tail.ends_with(end) {
        Cond::True
    } else if (head.starts_with(start) || start.starts_with(head))
        && (tail.ends_with(end) || end.ends_with(tail))
    {
        unknown(&format!("$(filter {pattern},{})", word.text))
    } else {
        Cond::False
    }
}

fn find(needle: &Word, list: &Value) -> Option<Value> {
    let holds = |word: &Word| match word.kind {
        Kind::Plain => word.text.contains(&*needle.text).into(),
        _ => unknown(&format!("$(findstring {},{})", needle.text, word.text)),
    };
    let found = Cond::any(list.0.iter().map(|word| holds(word).and(word.condition.clone())));
    needle.is_plain().then(|| Value::text(&needle.text).under(&found))
}

fn sorted(list: &Value) -> Value {
    let mut unique: FxHashMap<&str, Word> = FxHashMap::default();
    for word in &list.0 {
        let merge =
            |old: &mut Word| old.condition = old.condition.clone().or(word.condition.clone());
        unique.entry(&word.text).and_modify(merge).or_insert_with(|| word.clone());
    }
    let mut words: Vec<Word> = unique.into_values().collect();
    words.sort_by(|a, b| a.text.cmp(&b.text));
    words.into_iter().collect()
}

fn wildcard(patterns: &Value, context: &dyn Context) -> Value {
    let matches = |pattern: &Word| match pattern.is_plain().then(|| context.wildcard(&pattern.text))
    {
        Some(Some(paths)) => paths.into_iter().map(|path| pattern.with_text(path)).collect(),
        // Whatever such a path stands for is later matched against the makefiles that exist.
        _ if pattern.text.ends_with("/Makefile") && names_only_options(&pattern.text) => {
            vec![Word { kind: Kind::Plain, ..pattern.clone() }]
        }
        _ => {
            let text = format!("$(wildcard {})", pattern.text);
            if pattern.text.contains(['*', '?', '[']) {
                vec![Word { kind: Kind::Opaque, ..pattern.with_text(text) }]
            } else {
                vec![pattern.under(&Cond::Unknown(text.into()))]
            }
        }
    };
    patterns.0.iter().flat_map(matches).collect()
}

fn names_only_options(text: &str) -> bool {
    text.contains("$(") && text.split("$(").skip(1).all(|rest| rest.starts_with("CONFIG_"))
}

fn slice(first: &Value, last: &Value, list: &Value) -> Option<Value> {
    let number = |value: &Value| match &value.0[..] {
        [word] if word.condition.is_true() => word.text.parse::<usize>().ok(),
        _ => None,
    };
    let (skipped, last) = (number(first)?.checked_sub(1)?, number(last)?);
    by_case(list, |all| {
        let words: Vec<&str> = all.text.split_whitespace().take(last).skip(skipped).collect();
        all.is_plain().then(|| Value::text(&words.join(" ")))
    })
}

fn split_suffix(word: &str) -> (&str, &str) {
    let dot = word.rfind(['.', '/']).filter(|&at| word[at..].starts_with('.'));
    word.split_at(dot.unwrap_or(word.len()))
}
