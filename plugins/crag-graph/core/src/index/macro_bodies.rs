//! Posts what each macro's body mentions and pastes, so that a search for callers can go from a
//! function to the macros that may lead to it.

use mortise_cpp::runs::word_length;
use mortise_cpp::{Kind, Lexer};

use super::FileId;
use super::postings::{InMacro, Pastes, Posting};
use super::segment::SegmentBuilder;

/// The key of the patterns that neither start nor end with a letter of their own, such as `*_*`.
pub const GENERIC_PATTERNS: &str = "*";

/// The keys under which a pattern that fits `name` may be posted: each start of the name followed
/// by `*`, and each end after one.
pub fn pattern_keys(name: &str) -> impl Iterator<Item = String> {
    mortise_frontend::fragments(name).into_iter().filter(move |it| it.len() < name.len()).flat_map(
        move |part| {
            let start = name.starts_with(part).then(|| format!("{part}*"));
            start.into_iter().chain(name.ends_with(part).then(|| format!("*{part}")))
        },
    )
}

fn key_of(pattern: &str) -> String {
    let has_letter = |part: &str| part.bytes().any(|it| it.is_ascii_alphabetic());
    let (start, end) = (pattern.split('*').next(), pattern.rsplit('*').next());
    match (start.filter(|it| has_letter(it)), end.filter(|it| has_letter(it))) {
        (Some(start), end) if end.is_none_or(|end| end.len() <= start.len()) => format!("{start}*"),
        (_, Some(end)) => format!("*{end}"),
        _ => GENERIC_PATTERNS.to_owned(),
    }
}

/// `text` is what follows the macro's name.
pub fn post(file: FileId, by: InMacro<&str>, text: &str, postings: &mut SegmentBuilder) {
    // Most macros are numbers, and a large tree has millions of them.
    let number = text.trim_start_matches('(').trim_end_matches(')').as_bytes();
    if number.first().is_some_and(u8::is_ascii_digit) && word_length(number) == number.len() {
        return;
    }
    let mut tokens: Vec<(Kind, &str)> = Vec::with_capacity(16);
    let lexemes = Lexer::new(text.as_bytes());
    tokens.extend(lexemes.filter_map(|it| Some((it.kind, text.get(it.start..it.end)?))));
    let header = if by.is_object {
        0
    } else {
        tokens.iter().position(|it| it.1 == ")").map_or(0, |it| it + 1)
    };
    let (parameters, body) = tokens.split_at(header);
    let is_parameter =
        |word: &str| word == "__VA_ARGS__" || parameters.iter().any(|it| it.1 == word);
    let (mut words, mut patterns, mut is_member, mut braces) = (Vec::new(), Vec::new(), false, 0);
    for run in body.chunk_by(|a, b| a.1 == "##" || b.1 == "##") {
        match run {
            [(Kind::Name, word)] if !is_parameter(word) && !is_keyword(word) => {
                words.push((*word, is_member, braces > 0))
            }
            [(Kind::Name, _), _, ..] if !is_member => {
                let parts = run.iter().filter(|it| it.1 != "##");
                patterns.push((
                    parts.map(|it| if is_parameter(it.1) { "*" } else { it.1 }).collect::<String>(),
                    braces > 0,
                ));
            }
            [(_, "{")] => braces += 1,
            [(_, "}")] => braces = 0.max(braces - 1),
            _ => {}
        }
        is_member = matches!(run, [(_, "." | "->")]);
    }
    // Sorting puts a use outside braces first, and that one is kept.
    words.sort_unstable();
    words.dedup_by_key(|(word, is_member, _)| (*word, *is_member));
    let is_alias = by.is_object && body.len() == 1;
    for (word, is_member, is_inner) in words {
        postings.add(
            <InMacro>::key(word),
            file,
            &InMacro { is_member, is_alias, is_outer: !is_inner, ..by.clone() },
        );
    }
    patterns.sort_unstable();
    patterns.dedup_by(|a, b| a.0 == b.0);
    for (pattern, is_inner) in patterns {
        let InMacro { name, is_object, guard, .. } = by;
        let by = InMacro {
            name: name.into(),
            is_object,
            is_alias: false,
            is_member: false,
            is_outer: !is_inner,
            guard,
        };
        match pattern.contains('*') {
            true => postings.post(&key_of(&pattern), file, &Pastes { by, pattern: pattern.into() }),
            false => postings.post(&pattern, file, &by),
        }
    }
}

/// The commonest keywords. Posting them would do no harm, but would waste space.
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "do" | "while"
            | "if"
            | "else"
            | "struct"
            | "int"
            | "unsigned"
            | "long"
            | "void"
            | "const"
            | "static"
            | "sizeof"
            | "return"
    )
}
