//! Secrets that follow a name such as `DB_PASSWORD`, in variables, data, headers, code and prose.

use std::ops::Range;

use super::cues::{self, Cue};
use super::values::{Value, has_digit, looks_random, mentions_secret};
use super::{is_listed, run};

/// Every label of a secret contains one of these substrings.
const STEMS: &str = "pass pwd _pw psk secret token key credential auth cookie sess sig identified";
const MAX_LABEL_BYTES: usize = 80;

/// Words that are ignored at the end of a label, as in `PASSWORD_PROD`.
const SUFFIXES: &str = "b64 base base64 confirm confirmation data dev hash live new old prod production staging test value";
/// Before `key`, these make it a credential, and not the key of a map.
const KEY_KINDS: &str = "access account admin api app application auth client consumer deploy \
    encryption hmac license master private secret service session shared signing subscription";
const SCHEMES: &str = "apikey basic bearer bot digest key negotiate ntlm oauth splunk ssws token";
/// A quoted phrase with one of these words is a message about a secret.
const TOPICS: &str = "passphrase password passwords secret token";
/// Code that fetches a secret has one of these.
const LOOKUPS: [&str; 6] = ["env.", "env(", "environ", "get", "input(", "settings."];
const COOKIE_ATTRIBUTES: &str = "domain expires max-age path priority samesite";

pub fn cues() -> Vec<&'static str> {
    STEMS.split(' ').collect()
}

#[derive(Clone, Copy, PartialEq)]
enum LabelKind {
    /// A password, which people choose and so can have any form.
    Password,
    /// A generated token, which is never a plain word.
    Token,
    /// The name often means something else, so only a random value counts.
    Ambiguous,
    Authorization,
    Cookie,
}

/// How a value is joined to its label.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `NAME=value`, `--name value` or `<name>value`.
    Tight,
    /// `name = value`.
    Assignment,
    /// `name: value`.
    Colon,
    /// `name value`, `name is value` or `"name", "value"`.
    Loose,
}

struct Label<'t> {
    name: &'t str,
    kind: LabelKind,
    before: &'t str,
}

pub fn find(text: &str, cues: &[Cue], found: &mut Vec<Range<usize>>) {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let mut done = 0;
    for Cue { range: stem, .. } in cues {
        if stem.start < done {
            continue;
        }
        let earlier = text.as_bytes()[done..stem.start].iter().rev();
        let start = stem.start - earlier.take_while(|&&it| is_in_name(it)).count();
        // In text that was escaped twice, a line ends in `\n`.
        let start = start + usize::from(text[..start].ends_with('\\') && start < stem.start);
        done = run(text, stem.end, is_in_name);
        let name = &text[start..done];
        let Some((separator, at)) = separator(text, start..done) else { continue };
        let Some(mut kind) = kind_of(name) else { continue };
        let word_before = text[..start]
            .strip_suffix(' ')
            .and_then(|it| it.rsplit(|it: char| !it.is_ascii_alphabetic()).next());
        if name.eq_ignore_ascii_case("key")
            && word_before.is_some_and(|it| is_listed(KEY_KINDS, it))
        {
            kind = LabelKind::Token;
        }
        let known = found.len();
        Label { name, kind, before: &text[..start] }.add_secrets(text, separator, at, found);
        done = found[known..].last().map_or(done, |secret| secret.end);
    }
}

/// Whether any text under this name in a tool's arguments is a secret.
pub fn is_secret_name(name: &str) -> bool {
    !cues::find(name)[1].is_empty()
        && kind_of(name).is_some_and(|kind| kind != LabelKind::Ambiguous)
}

/// The parts of a name in any case convention, in lower case and without digits at their ends.
fn words(name: &str) -> Vec<String> {
    let starts_word = |a: &u8, b: &u8| a.is_ascii_lowercase() && b.is_ascii_uppercase();
    let parts = name.split(['_', '-', '.']);
    let parts = parts.flat_map(|part| part.as_bytes().chunk_by(|a, b| !starts_word(a, b)));
    let mut words: Vec<_> =
        parts.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect();
    let is_suffix = |word: &String| is_listed(SUFFIXES, word) || word.parse::<u32>().is_ok();
    while words.pop_if(|word| is_suffix(word)).is_some() {}
    words.iter_mut().for_each(|it| it.truncate(it.trim_end_matches(char::is_numeric).len()));
    words
}

fn kind_of(name: &str) -> Option<LabelKind> {
    let words = if name.len() <= MAX_LABEL_BYTES { words(name) } else { return None };
    let (last, earlier) = words.split_last()?;
    let ends_with = |list: &str| list.split(' ').any(|end| last.ends_with(end));
    let key_kind = last.strip_suffix("key").map(|start| match start {
        "" => earlier.last().map_or("", String::as_str),
        start => start,
    });
    Some(match last.as_str() {
        _ if ends_with("password passwd passphrase passcode secret") => LabelKind::Password,
        "identified" | "psk" | "pwd" | "requirepass" | "storepass" | "keypass" | "sshpass" => {
            LabelKind::Password
        }
        "pass" | "pw" if !earlier.is_empty() || name.starts_with("--") => LabelKind::Password,
        "pass" | "credential" | "credentials" => LabelKind::Token,
        _ if ends_with("token") || key_kind.is_some_and(|it| is_listed(KEY_KINDS, it)) => {
            LabelKind::Token
        }
        "authorization" => LabelKind::Authorization,
        "cookie" | "cookies" => LabelKind::Cookie,
        "auth" | "key" | "session" | "sig" | "signature" => LabelKind::Ambiguous,
        _ if ends_with("sessionid sessid") => LabelKind::Ambiguous,
        _ => return None,
    })
}

/// What joins a value to the name at `name`, and where that value starts.
fn separator(text: &str, name: Range<usize>) -> Option<(Separator, usize)> {
    let blanks = |at| run(text, at, |it| it == b' ' || it == b'\t');
    let closed = run(text, name.end, |it| b"\\\"'`]*".contains(&it)).min(name.end + 3);
    let at = blanks(closed);
    let after = |start: &str| text[at..].starts_with(start).then(|| blanks(at + start.len()));
    // Kubernetes and XML give a variable's name and its value as two members.
    let next = run(text, at, |it| it.is_ascii_whitespace() || b",\"".contains(&it));
    if let Some(rest) = text[next..].strip_prefix("value").filter(|_| next > name.end)
        && let Some(rest) = rest.trim_start_matches('"').strip_prefix([':', '='])
    {
        return Some((Separator::Tight, blanks(text.len() - rest.len())));
    }
    if let Some(value) = ["===", "==", "!==", "!="].into_iter().find_map(after) {
        return Some((Separator::Loose, value));
    }
    if let Some(value) = ["=>", ":=", "?=", "="].into_iter().find_map(after) {
        let is_tight = value == name.end + 1;
        // `NAME= command` sets nothing.
        let is_empty = at == name.end && !is_tight && text[at..].starts_with("= ");
        let separator = if is_tight { Separator::Tight } else { Separator::Assignment };
        return Some((if is_empty { Separator::Loose } else { separator }, value));
    }
    if let Some(value) = after(":").filter(|_| after("::").is_none()) {
        let value = blanks(run(text, value, |it| it == b'*' && text[..name.start].ends_with('*')));
        let type_end = blanks(run(text, value, |it| it.is_ascii_alphabetic() || it == b'&'));
        let block_end = run(text, value, |it| b"|>-".contains(&it));
        return Some(match text.as_bytes()[value..] {
            _ if type_end > value && text[type_end..].starts_with("= ") => {
                (Separator::Assignment, blanks(type_end + 1))
            }
            [b'|' | b'>', ..] if text[block_end..].starts_with(['\n', '\r']) => {
                (Separator::Colon, run(text, block_end, |it| it.is_ascii_whitespace()))
            }
            _ => (Separator::Colon, value),
        });
    }
    if text[..name.start].ends_with('<') {
        return after(">").map(|value| (Separator::Tight, value));
    }
    if let Some(value) = after(",").filter(|_| closed > name.end).or_else(|| after("(")) {
        return text[value..].starts_with(['"', '\'']).then_some((Separator::Loose, value));
    }
    if text[name.clone()].starts_with("--") {
        return (at > closed && after("-").is_none()).then_some((Separator::Tight, at));
    }
    // `password for the database: value`
    if let Some(start) = after("for ").or_else(|| after("FOR ")) {
        let limit = text.floor_char_boundary(start + MAX_LABEL_BYTES);
        let end = run(&text[..limit], start, |it| !b"\n:=".contains(&it));
        return text[end..].starts_with([':', '=']).then(|| (Separator::Loose, blanks(end + 1)));
    }
    let verbs = ["is: ", "is now ", "is ", "was ", "to ", "BY ", "by "];
    (at > closed).then(|| (Separator::Loose, verbs.into_iter().find_map(after).unwrap_or(at)))
}

impl Label<'_> {
    fn add_secrets(
        &self,
        text: &str,
        separator: Separator,
        at: usize,
        found: &mut Vec<Range<usize>>,
    ) {
        let inside_quotes = run(text, at, |it| b"\\\"'`".contains(&it));
        let at = match self.kind {
            LabelKind::Cookie if separator == Separator::Loose => return,
            LabelKind::Cookie => return add_cookies(text, inside_quotes, found),
            LabelKind::Authorization => {
                let end = run(text, inside_quotes, |it| it.is_ascii_alphabetic());
                let has_scheme = is_listed(SCHEMES, &text[inside_quotes..end]);
                if has_scheme { run(text, end, |it| it == b' ') } else { at }
            }
            _ => at,
        };
        let stops: &[u8] = match self.before.as_bytes().last() {
            Some(b'?' | b'&') => b"&",
            Some(b';') => b";",
            Some(b'<') => b"<",
            _ => b"",
        };
        let Some(value) = Value::at(text, at, stops) else { return };
        if self.is_secret(&value, separator) {
            found.push(value.whole(text));
        } else if self.kind == LabelKind::Password
            && separator == Separator::Colon
            && self.is_key_of_data()
        {
            // YAML needs no quotes around a phrase.
            let end = run(text, at, |it| it.is_ascii_alphabetic() || it == b' ');
            let ends_line = text[end..].is_empty() || text[end..].starts_with(['\n', '\r']);
            let is_phrase = !value.is_code() && text[at..end].trim_end().contains(' ');
            found.extend((is_phrase && ends_line).then_some(at..end));
        }
    }

    fn is_secret(&self, value: &Value, separator: Separator) -> bool {
        let (text, is_capital) = (value.text, !self.name.bytes().any(|it| it.is_ascii_lowercase()));
        let has_letter = text.chars().any(char::is_alphabetic);
        let is_mixed = has_letter && has_digit(text) && !text.contains(' ');
        let is_variable =
            is_capital && separator == Separator::Tight && !value.rest.starts_with([',', ')']);
        if value.is_placeholder() || self.is_verdict(separator) {
            return false;
        }
        if value.is_code() {
            // In a shell or an environment file, `PASSWORD=a.b` is no expression.
            let is_lookup = LOOKUPS.iter().any(|it| text.to_ascii_lowercase().contains(it));
            return is_variable && self.kind == LabelKind::Password && text.len() > 5 && !is_lookup;
        }
        match (self.kind, separator) {
            (LabelKind::Password, Separator::Loose) => {
                let is_statement = is_capital && !self.before.ends_with(['"', '\'', '`']);
                (value.is_quoted && is_statement && !text.contains(' '))
                    || (is_mixed && text.len() >= 7 && self.name != "identified")
            }
            (LabelKind::Password, _) if value.is_quoted => {
                let is_message = text.contains(' ')
                    && text.split(|it: char| !it.is_alphabetic()).any(|it| is_listed(TOPICS, it));
                let is_name = value.is_word() && mentions_secret(text) && is_capital;
                text.len() >= 3 && !is_message && !is_name
            }
            (LabelKind::Password, Separator::Tight) if value.is_word() => {
                text.len() >= 3 && !value.rest.starts_with([',', ')'])
            }
            (LabelKind::Password, _) if value.is_word() => {
                text.len() >= 4 && !text.contains('_') && value.ends_line()
            }
            (LabelKind::Password, _) => text.len() >= 4,
            (_, Separator::Loose) => self.kind != LabelKind::Ambiguous && is_random_key(text),
            (LabelKind::Ambiguous, _) => {
                is_random_key(text) || (is_variable && is_mixed && text.len() >= 16)
            }
            _ if is_variable => text.len() >= 8 && !text.contains(' '),
            _ => {
                let is_long_literal =
                    text.len() >= 20 && value.is_quoted && !text.contains([' ', '_']);
                let is_name =
                    !value.is_quoted && text.contains('_') && separator == Separator::Assignment;
                (is_mixed && text.len() >= 8 && (!is_name || looks_random(text)))
                    || (is_long_literal && !mentions_secret(text))
            }
        }
    }

    /// Whether the label looks like a YAML key: it starts its line, and is indented or has several
    /// words.
    fn is_key_of_data(&self) -> bool {
        let before = self.before.trim_end_matches(' ');
        (before.is_empty() || before.ends_with('\n'))
            && (before.len() < self.before.len() || words(self.name).len() > 1)
    }

    /// Whether this is a test runner's verdict, such as `PASS: test_1`.
    fn is_verdict(&self, separator: Separator) -> bool {
        self.name == "PASS" && separator != Separator::Tight
    }
}

fn is_random_key(text: &str) -> bool {
    let is_in_key = |it: u8| it.is_ascii_alphanumeric() || b"-_+/=.%".contains(&it);
    text.len() >= 16 && (looks_random(text) || text.ends_with('=')) && text.bytes().all(is_in_key)
}

/// Adds the cookie values in `a=1; b=2`. Short values are taken for preferences, and kept.
fn add_cookies(text: &str, mut at: usize, found: &mut Vec<Range<usize>>) {
    loop {
        let end = run(text, at, |it| it.is_ascii_alphanumeric() || b"_-.".contains(&it));
        let Some(value) =
            text[end..].starts_with('=').then(|| Value::at(text, end + 1, b";")).flatten()
        else {
            return;
        };
        let range = value.whole(text);
        let is_attribute = is_listed(COOKIE_ATTRIBUTES, &text[at..end]);
        at = run(text, range.end, |it| it == b';' || it == b' ');
        found.extend(
            (value.text.len() >= 8 && !is_attribute && !value.is_placeholder()).then_some(range),
        );
    }
}
