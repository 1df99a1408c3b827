//! Functions, procedures, and the files that a script runs.
//!
//! The parser knows little of PL/pgSQL, T-SQL or PL/SQL, and no procedures. So routines are
//! scanned here and blanked out, and the parser reads the plain SQL that is left.

use mortise_grammar::Prepared;
use mortise_sdk::outline::{
    Definition, DefinitionKind, Dependency, DependencyKind, Outline, Strings, Usage, UsageKind,
};

use crate::tokens::{Token, tokens};

/// How many tokens may stand between `CREATE` and `FUNCTION`, as in `OR REPLACE DEFINER = a@b`.
/// No dialect allows as many.
const MAX_MODIFIERS: usize = 32;
/// After `CREATE`, one of these shows that something else is being made.
const NOT_MODIFIERS: &str = "; ( AS CREATE EVENT INDEX ON TABLE TRIGGER TYPE VIEW";
const MAX_TEXT: usize = 300;
const QUOTES: [char; 4] = ['"', '`', '[', ']'];

const ROUTINES: &str = "FUNCTION PROCEDURE PROC";
const CALLERS: &str = "CALL EXEC EXECUTE";
/// What follows one of these is a table or a type, though parentheses come next.
const BEFORE_OTHER_NAMES: &str = "INTO TABLE REFERENCES RETURNS AS ON INDEX VIEW EXISTS WITH :";
const NOT_FUNCTIONS: &str = "ALL AND ANY ARRAY AS BETWEEN BY CASE CAST CHAR CHECK CONFLICT DECIMAL \
    ELSE ELSIF EXEC EXECUTE EXISTS FILTER FROM IF IMMEDIATE IN INTO IS JOIN KEY NOT NUMBER NUMERIC \
    NVARCHAR ON OR OVER QUERY RETURN ROW SELECT SET TABLE THEN UNION UNIQUE USING VALUES VARCHAR \
    VARCHAR2 WHEN WHERE WHILE WITH";

struct Scanner<'s> {
    source: &'s str,
    strings: Strings<'s>,
    outline: Outline,
}

pub fn prepare(_file_name: &str, source: &str) -> Result<Prepared, String> {
    let mut scanner = Scanner { source, strings: Strings::default(), outline: Outline::default() };
    let (tokens, mut view, mut at) = (tokens(source), source.as_bytes().to_vec(), 0);
    while at < tokens.len() {
        let rest = &tokens[at..];
        let Some(count) = scanner.routine(rest).or_else(|| scanner.script_line(rest)) else {
            at += 1;
            continue;
        };
        let taken = &mut view[rest[0].start..rest[count - 1].end()];
        taken.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at += count;
    }
    let outline = Outline { strings: scanner.strings.finish(), ..scanner.outline };
    Ok(Prepared { outline, views: Vec::from_iter(String::from_utf8(view)) })
}

/// The index of the name, if a routine starts with the first token.
fn name_of_routine(tokens: &[Token]) -> Option<usize> {
    tokens.first().filter(|first| first.is_one_of("CREATE"))?;
    // MySQL's definer may be `CURRENT_USER()`.
    let is_modifier = |pair: &&[Token]| !pair[0].is_one_of(NOT_MODIFIERS) || pair[1].text == ")";
    let header = tokens.windows(2).skip(1).take(MAX_MODIFIERS).take_while(is_modifier);
    let mut name = header.into_iter().position(|pair| pair[0].is_one_of(ROUTINES))? + 2;
    while tokens.get(name)?.is_one_of("IF NOT EXISTS") {
        name += 1;
    }
    tokens[name].is_name().then_some(name)
}

/// How many tokens the routine has.
fn length_of_routine(tokens: &[Token], name: usize) -> usize {
    let (mut quote, mut has_block) = (None, false);
    for (at, token) in tokens.iter().enumerate().skip(name) {
        if let Some(open) = quote {
            quote = quote.filter(|_| token.text != open);
        } else if token.is_dollar_quote() && tokens[at - 1].is_one_of("AS") {
            quote = Some(token.text);
        } else if token.text == ";" && !has_block {
            return at + 1;
        } else if token.starts_line && ends_batch(&tokens[at..]) {
            return at;
        } else {
            let is_quoted = |next: &Token| next.text.starts_with(['$', '\'']);
            has_block |= token.is_one_of("BEGIN")
                || (token.is_one_of("AS IS") && !tokens.get(at + 1).is_some_and(is_quoted));
        }
    }
    tokens.len()
}

/// Whether an unquoted body ends here: at a batch separator, or at the next definition.
fn ends_batch(tokens: &[Token]) -> bool {
    let is_alone = tokens.get(1).is_none_or(|next| next.starts_line);
    let defines = |next: &Token| next.is_one_of("VIEW TRIGGER");
    (is_alone && tokens[0].is_one_of("GO /"))
        || tokens[0].is_one_of("DELIMITER")
        || (tokens[0].is_one_of("CREATE") && tokens.iter().take(4).any(defines))
        || name_of_routine(tokens).is_some()
}

impl<'s> Scanner<'s> {
    fn routine(&mut self, tokens: &[Token<'s>]) -> Option<usize> {
        let at = name_of_routine(tokens)?;
        let tokens = &tokens[..length_of_routine(tokens, at).max(at + 1)];
        let (owner, name) = self.split(tokens[at].text)?;
        let body = tokens.iter().skip(at + 1).position(|it| it.is_one_of("AS IS BEGIN RETURN"));
        let (header, body) = tokens.split_at(body.map_or(tokens.len(), |body| at + 1 + body));
        let (first, last) = (tokens[0], tokens[tokens.len() - 1]);
        let signature = one_line(&self.source[first.start..header[header.len() - 1].end()]);
        // Looking back along a line that holds many routines would take quadratic time.
        let before = if first.starts_line { &self.source[..first.start] } else { "" };
        let above = before.lines().rev().take(20).map(str::trim);
        let mut comment: Vec<_> = above.map_while(|line| line.strip_prefix("--")).collect();
        comment.reverse();
        self.outline.definitions.push(Definition {
            kind: DefinitionKind::Function,
            name,
            owner,
            within: 0,
            value: 0,
            signature: self.strings.push(signature.as_bytes()),
            comment: self.strings.push(one_line(&comment.join(" ")).as_bytes()),
            is_private: false,
            line: tokens[at].line,
            first_line: first.line,
            last_line: last.line,
            guard: 0,
        });
        for window in body.windows(3) {
            self.call(window, self.outline.definitions.len() as u32);
        }
        Some(tokens.len())
    }

    /// Records a call if the middle one of the three tokens names a routine.
    fn call(&mut self, window: &[Token<'s>], within: u32) {
        let [before, token, after] = window else { return };
        let has_arguments = after.text == "(" && !before.is_one_of(BEFORE_OTHER_NAMES);
        let is_run = before.is_one_of(CALLERS);
        if (has_arguments || is_run)
            && token.is_name()
            && !token.is_one_of(NOT_FUNCTIONS)
            && let Some((qualifier, name)) = self.split(token.text)
        {
            let kind = if qualifier == 0 { UsageKind::Call } else { UsageKind::MemberCall };
            let line = token.line;
            self.outline.usages.push(Usage { kind, name, qualifier, within, line, guard: 0 });
        }
    }

    /// Splits a qualified name into its schema and its name.
    fn split(&mut self, written: &'s str) -> Option<(u32, u32)> {
        let mut parts = written.rsplit('.').map(|part| part.trim_matches(QUOTES));
        let name = parts.next().filter(|name| !name.is_empty())?;
        let schema = parts.next().unwrap_or_default();
        Some((self.strings.share(schema.as_bytes()), self.strings.share(name.as_bytes())))
    }

    /// Handles a client command such as psql's `\i file`, or a line that runs a procedure.
    fn script_line(&mut self, tokens: &[Token<'s>]) -> Option<usize> {
        let first = tokens.first().filter(|first| first.starts_line)?;
        if first.is_one_of(CALLERS) && !tokens.get(1)?.is_one_of(ROUTINES) {
            self.call(tokens.get(..3)?, 0);
            return None;
        }
        first.is_one_of("\\ SOURCE").then_some(())?;
        let mut words = self.source[first.start..].lines().next()?.split_whitespace();
        let commands = ["\\i", "\\ir", "\\include", "\\include_relative", "source"];
        let command = words.next()?;
        commands.iter().find(|it| it.eq_ignore_ascii_case(command))?;
        let written = words.next()?.trim_matches(['\'', ';']);
        written.contains('.').then_some(())?;
        let lead = if written.starts_with(['.', '/']) { "" } else { "./" };
        let path = self.strings.push([lead, written].concat().as_bytes());
        let (kind, line) = (DependencyKind::Import, first.line);
        self.outline.dependencies.push(Dependency {
            kind,
            path,
            name: 0,
            alias: 0,
            line,
            guard: 0,
        });
        Some(tokens.iter().take_while(|token| token.line == line).count())
    }
}

fn one_line(text: &str) -> String {
    let words: Vec<_> = text[..text.floor_char_boundary(MAX_TEXT)].split_whitespace().collect();
    words.join(" ")
}
