//! The observation masker. It summarizes each earlier run in one line, for a client that drops old
//! context.

use mortise_sdk::store::{Cell, Database, Scope};
use mortise_sdk::{ErrorKind, Result};

const MAX_RUNS: u64 = 500;
const SCRIPT_CHARACTERS: usize = 80;
/// How much of a result is searched for facts.
const RESULT_BYTES: usize = 64 << 10;

/// One caller's runs.
pub struct Journal(Database);

impl Journal {
    pub fn open() -> Result<Self> {
        Ok(Self(Database::open(&Scope::Caller, "runs")?))
    }

    /// Counts a run, and remembers its script and result if they are given. Returns its number.
    pub fn add(&self, run: Option<(&str, &str)>) -> Result<u64> {
        let cell = |table: &str, key: u64, value: Option<Vec<u8>>| Cell {
            table: table.to_owned(),
            key: key.to_be_bytes().to_vec(),
            value,
        };
        loop {
            let count = Self::open()?.0.get("count", &[0; 8])?;
            let before = count.as_deref().and_then(|bytes| bytes.try_into().ok());
            let number = before.map_or(0, u64::from_be_bytes) + 1;
            let line = run.map(|(code, result)| summary(number, code, result).into_bytes());
            let changes = [
                cell("count", 0, Some(number.to_be_bytes().to_vec())),
                cell("lines", number, line),
                cell("lines", number.saturating_sub(MAX_RUNS), None),
            ];
            match self.0.commit(&changes, &[cell("count", 0, count)]) {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                done => return Ok(done.map(|()| number)?),
            }
        }
    }

    /// The summaries of all runs except the latest `turns`, where `number` is the current run.
    pub fn before(&self, number: u64, turns: usize) -> Result<Vec<String>> {
        let end = (number + 1).saturating_sub(turns as u64).to_be_bytes();
        let entries = self.0.scan("lines", &[], Some(&end), MAX_RUNS as u32)?;
        Ok(entries.iter().map(|entry| String::from_utf8_lossy(&entry.value).into_owned()).collect())
    }
}

fn summary(number: u64, code: &str, result: &str) -> String {
    let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut line = format!("#{number} {}", String::from_iter(code.chars().take(SCRIPT_CHARACTERS)));
    let result =
        result[..result.floor_char_boundary(RESULT_BYTES)].replace("\\n", " ").replace("\\t", " ");
    let mut facts = [("files", 5, Vec::new()), ("lines", 10, Vec::new()), ("names", 8, Vec::new())];
    let is_in_word = |it: char| it.is_alphanumeric() || "_./-".contains(it);
    let mut previous = "";
    for piece in result.split_inclusive(|it| !is_in_word(it)) {
        let word = piece.trim_end_matches(|it| !is_in_word(it)).trim_end_matches('.');
        let after = &result[piece.as_ptr() as usize - result.as_ptr() as usize + word.len()..];
        let kind = if word.is_empty() {
            continue;
        } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
            (is_path(previous) || previous.to_lowercase().contains("line")).then_some(1)
        } else if is_path(word) {
            Some(0)
        } else {
            (is_identifier(word) && !after.starts_with("\":")).then_some(2)
        };
        if let Some((_, max, found)) = kind.map(|kind: usize| &mut facts[kind])
            && found.len() < *max
            && word.len() <= 200
            && !found.contains(&word)
        {
            found.push(word);
        }
        previous = word;
    }
    for (label, _, found) in facts.iter().filter(|(.., found)| !found.is_empty()) {
        line += &format!(" | {label}: {}", found.join(", "));
    }
    line
}

fn is_path(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(stem, extension)| {
        let max = if stem.contains('/') { 10 } else { 4 };
        !stem.is_empty()
            && (1..=max).contains(&extension.len())
            && extension.starts_with(char::is_alphabetic)
            && extension.chars().all(char::is_alphanumeric)
    })
}

/// Whether a word looks like an identifier: it has an underscore, or a capital after its first
/// letter.
fn is_identifier(word: &str) -> bool {
    let has_hump =
        word.chars().skip(1).any(char::is_uppercase) && word.contains(char::is_lowercase);
    word.chars().all(|it| it.is_alphanumeric() || it == '_') && (word.contains('_') || has_hump)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_the_facts_and_no_code() {
        let result = r#"{"path":"/src/a.c","lineNumber":12,"count":3,"lineContent":"if (x)\n\tring_push(EventLoop);","at":"b.h:7"}"#;
        assert_eq!(
            summary(3, "return\n  1", result),
            "#3 return 1 | files: /src/a.c, b.h | lines: 12, 7 | names: ring_push, EventLoop"
        );
    }

    #[test]
    fn each_kind_of_fact_has_its_limit() {
        let result: String = (0..30).map(|it| format!("f{it}.c:{it} name_{it}\n")).collect();
        let line = summary(1, &"x".repeat(200), &result);
        let counts: Vec<_> = line.split(" | ").skip(1).map(|it| it.split(", ").count()).collect();
        assert_eq!((counts, line.find(" |")), (vec![5, 10, 8], Some(83)));
    }
}
