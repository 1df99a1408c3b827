//! Parses a makefile into statements.

use std::borrow::Cow;
use std::rc::Rc;

use crate::expression::{Expression, closing, find_outside, split_outside};

pub struct Makefile {
    pub path: Rc<str>,
    /// Lines that make would reject. They are left out, and the rest still runs.
    pub problems: Vec<Problem>,
    pub(crate) statements: Vec<(u32, Statement)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: u32,
    pub message: &'static str,
}

pub(crate) enum Statement {
    Assign(Assignment),
    If(Test),
    Else(Option<Test>),
    EndIf,
    Include {
        paths: Expression,
        is_optional: bool,
    },
    Export(Expression),
    Undefine(Expression),
    Rule {
        targets: Expression,
        pattern: Option<Expression>,
        prerequisites: Expression,
    },
    TargetVariable {
        targets: Expression,
        assignment: Assignment,
    },
    Recipe(Rc<str>),
    /// A line that is expanded for its effects, such as `$(eval …)`.
    Expand(Expression),
}

pub(crate) struct Assignment {
    pub name: Expression,
    pub operator: Operator,
    pub value: Rc<Expression>,
    /// The lines of a `define`, which `$(eval …)` may run.
    pub block: Option<Rc<str>>,
    pub is_exported: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Recursive,
    Simple,
    Append,
    Default,
}

pub(crate) struct Test {
    pub left: Expression,
    /// The right operand, or `None` for `ifdef` and `ifndef`.
    pub right: Option<Expression>,
    pub is_negated: bool,
}

const NOT_MAKE: &str = "this is neither an assignment nor a rule: write NAME = value, \
                        start a recipe with a tab, or start a comment with #";
const BAD_TEST: &str = "this test cannot be read: write ifeq (a,b) or ifdef NAME";

impl Makefile {
    pub fn parse(path: &str, text: &str) -> Self {
        let makefile = Self { path: path.into(), problems: Vec::new(), statements: Vec::new() };
        let mut parser = Parser { makefile, line: 0, open_tests: Vec::new(), in_rule: false };
        let mut lines = joined_lines(text.trim_start_matches('\u{FEFF}'));
        while let Some((number, line)) = lines.next() {
            parser.line = number;
            match parser.statement(&line, &mut lines) {
                Ok(statement) => parser.makefile.statements.extend(statement.map(|s| (number, s))),
                Err(message) => parser.complain(message),
            }
        }
        if let Some(&line) = parser.open_tests.last() {
            parser.line = line;
            parser.complain("this conditional is never closed: add its endif");
        }
        parser.makefile
    }

    /// Whether there is nothing but comments.
    pub fn is_empty(&self) -> bool {
        self.statements.is_empty() && self.problems.is_empty()
    }

    /// The line of each statement that was understood.
    pub fn lines(&self) -> impl Iterator<Item = u32> {
        self.statements.iter().map(|(line, _)| *line)
    }
}

struct Parser {
    makefile: Makefile,
    line: u32,
    open_tests: Vec<u32>,
    in_rule: bool,
}

type Lines<'a, 'b> = &'b mut dyn Iterator<Item = (u32, Cow<'a, str>)>;

impl Parser {
    fn complain(&mut self, message: &'static str) {
        self.makefile.problems.push(Problem { line: self.line, message });
    }

    fn statement(&mut self, line: &str, more: Lines) -> Result<Option<Statement>, &'static str> {
        if self.in_rule && line.starts_with('\t') {
            return Ok(Some(Statement::Recipe(line.trim().into())));
        }
        let line = without_comment(line);
        let line = line.trim();
        let (word, rest) = first_word(line);
        Ok(Some(match word {
            _ if line.is_empty() => return Ok(None),
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                self.open_tests.push(self.line);
                Statement::If(self.test(line))
            }
            "else" | "endif" if self.open_tests.is_empty() => {
                return Err("this has no ifeq or ifdef before it: add one, or remove the line");
            }
            "else" => Statement::Else(rest.starts_with("if").then(|| self.test(rest))),
            "endif" => {
                self.open_tests.pop();
                Statement::EndIf
            }
            _ => {
                let statement = unconditional(line, more)?;
                self.in_rule = matches!(statement, Some(Statement::Rule { .. }))
                    || (self.in_rule && !self.open_tests.is_empty() && line.starts_with('$'));
                return Ok(statement);
            }
        }))
    }

    /// Parses a conditional's test. An invalid one still opens a conditional, whose result is
    /// unknown.
    fn test(&mut self, line: &str) -> Test {
        read_test(line).unwrap_or_else(|| {
            self.complain(BAD_TEST);
            let left = Expression::parse(&format!("$(shell {line})"));
            Test { left, right: Some(Expression::default()), is_negated: true }
        })
    }
}

fn unconditional(mut line: &str, more: Lines) -> Result<Option<Statement>, &'static str> {
    let mut is_exported = false;
    loop {
        let (word, rest) = first_word(line);
        let is_variable = rest.trim_start_matches([':', '+', '?']).starts_with('=');
        match word {
            _ if is_variable => break,
            "export" | "override" | "private" => {
                (line, is_exported) = (rest, is_exported || word == "export");
            }
            "include" | "-include" | "sinclude" => {
                let (paths, is_optional) = (Expression::parse(rest), word != "include");
                return Ok(Some(Statement::Include { paths, is_optional }));
            }
            "define" => return block(rest, is_exported, more).map(Some),
            "undefine" => return Ok(Some(Statement::Undefine(Expression::parse(rest)))),
            "unexport" | "vpath" => return Ok(None),
            _ => break,
        }
    }
    if line.match_indices("$(").next().is_some_and(|_| has_open_reference(line)) {
        return Err("a $( is never closed: add its )");
    }
    if let Some(assignment) = assignment(line, is_exported) {
        return Ok(Some(Statement::Assign(assignment)));
    }
    Ok(Some(match split_outside(line, b":") {
        _ if is_exported => Statement::Export(Expression::parse(line)),
        Some((targets, rest)) => rule(Expression::parse(targets), rest.trim_start_matches(':')),
        None if line.starts_with('$') => Statement::Expand(Expression::parse(line)),
        None => return Err(NOT_MAKE),
    }))
}

fn has_open_reference(mut line: &str) -> bool {
    while let Some(at) = line.find('$') {
        let end = match line.as_bytes().get(at + 1) {
            Some(b'(' | b'{') => closing(line.as_bytes(), at + 1),
            Some(b'$') => Some(at + 1),
            _ => Some(at),
        };
        let Some(end) = end else { return true };
        line = &line[end + 1..];
    }
    false
}

fn assignment(line: &str, is_exported: bool) -> Option<Assignment> {
    let at = find_outside(line, b"=:")?;
    let (name, rest) = line.split_at(at);
    let value = rest.trim_start_matches(':').strip_prefix('=')?;
    let (name, operator) = match name.as_bytes().last() {
        _ if rest.starts_with(':') => (name, Operator::Simple),
        Some(b'+') => (&name[..at - 1], Operator::Append),
        Some(b'?') => (&name[..at - 1], Operator::Default),
        Some(b'!') => {
            return assignment(&format!("{} := $(shell {value})", &name[..at - 1]), is_exported);
        }
        _ => (name, Operator::Recursive),
    };
    let name = name.trim();
    (!name.is_empty() && find_outside(name, b" \t").is_none()).then(|| Assignment {
        name: Expression::parse(name),
        operator,
        value: Rc::new(Expression::parse(value)),
        block: None,
        is_exported,
    })
}

fn block(head: &str, is_exported: bool, more: Lines) -> Result<Statement, &'static str> {
    let (mut body, mut depth) = (String::new(), 1);
    for (_, line) in more {
        let (word, _) = first_word(line.trim());
        depth += i32::from(word == "define") - i32::from(word == "endef");
        if depth == 0 {
            let head = if head.ends_with('=') { head.to_owned() } else { format!("{head} =") };
            let head = assignment(&head, is_exported).ok_or("define has no name: add one")?;
            let value = Rc::new(Expression::parse(&body));
            return Ok(Statement::Assign(Assignment { value, block: Some(body.into()), ..head }));
        }
        body.extend([&line, "\n"]);
    }
    Err("this define is never closed: add its endef")
}

fn rule(targets: Expression, rest: &str) -> Statement {
    let rest = split_outside(rest, b";").map_or(rest, |(before, _)| before).trim();
    let unmarked = ["private ", "override ", "export "].iter().find_map(|m| rest.strip_prefix(m));
    if let Some(assignment) = assignment(unmarked.unwrap_or(rest), false) {
        return Statement::TargetVariable { targets, assignment };
    }
    let (pattern, rest) = match split_outside(rest, b":") {
        Some((pattern, rest)) => (Some(Expression::parse(pattern)), rest),
        None => (None, rest),
    };
    Statement::Rule { targets, pattern, prerequisites: Expression::parse(rest) }
}

fn read_test(line: &str) -> Option<Test> {
    let (word, rest) = first_word(line);
    let (left, right) = match (word, rest.chars().next()?) {
        ("ifdef" | "ifndef", _) => (rest, None),
        ("ifeq" | "ifneq", '(') => {
            let (left, right) = split_outside(&rest[1..closing(rest.as_bytes(), 0)?], b",")?;
            (left, Some(right))
        }
        ("ifeq" | "ifneq", _) => {
            let (left, rest) = quoted(rest)?;
            (left, Some(quoted(rest.trim_start())?.0))
        }
        _ => return None,
    };
    let (left, right) = (Expression::parse(left), right.map(Expression::parse));
    Some(Test { left, right, is_negated: word.starts_with("ifn") })
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    text[1..].split_once(quote)
}

fn first_word(line: &str) -> (&str, &str) {
    let end = line.bytes().position(|c| c.is_ascii_whitespace() || c == b'(');
    let (word, rest) = line.split_at(end.unwrap_or(line.len()));
    (word, rest.trim_start())
}

/// Strips a comment. A `#` inside a reference does not start one.
fn without_comment(line: &str) -> Cow<'_, str> {
    if !line.contains('#') {
        return line.into();
    }
    let (bytes, mut at) = (line.as_bytes(), 0);
    while at < bytes.len() && bytes[at] != b'#' {
        at = match (bytes[at], bytes.get(at + 1)) {
            (b'$', Some(b'(' | b'{')) => closing(bytes, at + 1).unwrap_or(bytes.len()),
            (b'\\', Some(b'#')) => at + 2,
            _ => at + 1,
        };
    }
    line[..at].replace("\\#", "#").into()
}

/// Joins continuation lines, and numbers each logical line.
fn joined_lines(text: &str) -> impl Iterator<Item = (u32, Cow<'_, str>)> {
    let mut physical = (1..).zip(text.lines());
    std::iter::from_fn(move || {
        let (number, first) = physical.next()?;
        let mut line = Cow::Borrowed(first.trim_ascii_end());
        while line.ends_with('\\') && !line.ends_with("\\\\") {
            let joined = line.to_mut();
            joined.pop();
            joined.extend([" ", physical.next().map_or("", |(_, next)| next.trim_ascii())]);
        }
        Some((number, line))
    })
}
