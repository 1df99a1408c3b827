//! Parses CMake's commands, and nests them by their blocks.

use std::rc::Rc;

const MAX_DEPTH: usize = 48;

#[derive(Clone)]
pub struct Argument {
    pub text: String,
    pub is_quoted: bool,
}

pub struct Command {
    /// It is in lower case.
    pub name: String,
    /// A nested parenthesis is an argument of its own.
    pub arguments: Vec<Argument>,
    pub line: u32,
    /// For `if`, `foreach`, `function` and the like, the commands up to the end of the block.
    pub body: Rc<[Command]>,
}

struct Reader<'a> {
    rest: &'a str,
    line: u32,
}

/// Returns the line at which the text stops being valid, if it does.
pub fn parse(text: &str) -> Result<Rc<[Command]>, u32> {
    let mut reader = Reader { rest: text, line: 1 };
    reader.block("", 0).ok_or(reader.line)
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&it| it == b'\n').count() as u32;
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(is_end).unwrap_or(self.rest.len()))
    }

    /// Reads `[=[text]=]`, if that comes next and is closed.
    fn bracket(&mut self) -> Option<&'a str> {
        let inner = self.rest.strip_prefix('[')?;
        let level = inner.len() - inner.trim_start_matches('=').len();
        let body = inner[level..].strip_prefix('[')?;
        let length = body.find(&format!("]{}]", "=".repeat(level))).unwrap_or(body.len());
        self.take((length + 2 * (level + 2)).min(self.rest.len()));
        Some(&body[..length])
    }

    fn skip_blanks(&mut self) {
        self.take_until(|c| !c.is_whitespace());
        while self.rest.starts_with('#') {
            self.take(1);
            if self.bracket().is_none() {
                self.take_until(|c| c == '\n');
            }
            self.take_until(|c| !c.is_whitespace());
        }
    }

    fn block(&mut self, opener: &str, depth: usize) -> Option<Rc<[Command]>> {
        let mut commands = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest.is_empty() || depth > MAX_DEPTH {
                return opener.is_empty().then(|| commands.into());
            }
            let line = self.line;
            let name = self.take_until(|c| !c.is_ascii_alphanumeric() && c != '_').to_lowercase();
            let arguments = self.arguments().filter(|_| !name.is_empty())?;
            let body = match name.as_str() {
                "if" | "foreach" | "while" | "function" | "macro" | "block" => {
                    self.block(&name, depth + 1)?
                }
                "endif" | "endforeach" | "endwhile" | "endfunction" | "endmacro" | "endblock" => {
                    return (&name["end".len()..] == opener).then(|| commands.into());
                }
                _ => Rc::default(),
            };
            commands.push(Command { name, arguments, line, body });
        }
    }

    fn arguments(&mut self) -> Option<Vec<Argument>> {
        self.skip_blanks();
        self.rest.starts_with('(').then(|| self.take(1))?;
        let (mut arguments, mut depth) = (Vec::new(), 0);
        loop {
            self.skip_blanks();
            let (text, is_quoted) = match self.rest.chars().next()? {
                ')' if depth == 0 => {
                    self.take(1);
                    return Some(arguments);
                }
                mark @ ('(' | ')') => {
                    depth += if mark == '(' { 1 } else { -1 };
                    (self.take(1).to_owned(), false)
                }
                '"' => (self.word(true)?, true),
                _ => match self.bracket() {
                    Some(text) => (text.to_owned(), true),
                    None => (self.word(false)?, false),
                },
            };
            arguments.push(Argument { text, is_quoted });
        }
    }

    /// An unquoted word may have quotes inside, as `-DNAME="a b"` has.
    fn word(&mut self, is_quoted: bool) -> Option<String> {
        self.take(usize::from(is_quoted));
        let (mut text, mut is_inside) = (String::new(), is_quoted);
        loop {
            let ends_word = |c: char| c.is_whitespace() || matches!(c, '(' | ')' | '#');
            text += self.take_until(|c| matches!(c, '"' | '\\') || (!is_inside && ends_word(c)));
            let mut next = self.rest.chars();
            match next.next()? {
                '"' if is_quoted => {
                    self.take(1);
                    return Some(text);
                }
                '"' => {
                    is_inside = !is_inside;
                    text += self.take(1);
                }
                '\\' => text += self.take(1 + next.next()?.len_utf8())[1..].trim_matches('\n'),
                _ => return Some(text),
            }
        }
    }
}
