//! Parses a query. Invalid syntax is read as plain words, so parsing never fails.

use super::period::Period;
use super::phrase::Phrase;
use crate::model::Role;

const MAX_DEPTH: usize = 16;
const NEAR_DISTANCE: u32 = 10;

/// These are in nearly every session, so they are dropped from a query that has other words.
const STOP_WORDS: &str = "a about after an and any are as at be been before both by can did do does during for from had has have he her \
    him his how i in is it its many me my of on or our recently she some that the their them they this to was we were \
    what when where which who why with would you";

/// What must match within one piece of text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub phrases: Vec<Phrase>,
    /// For `NEAR`, how many terms may lie between the phrases. Without it, there is one phrase.
    pub distance: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    pub pattern: Pattern,
    /// The words as they were typed.
    pub text: String,
    /// Whether it was quoted or written with `NEAR`, so that it must not be split.
    is_exact: bool,
}

/// A boolean expression over leaves, which is evaluated for a whole session.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Leaf(usize),
    All(Vec<Node>),
    Any(Vec<Node>),
    Without(Box<Node>, Vec<Node>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub leaves: Vec<Leaf>,
    pub root: Node,
    pub role: Option<Role>,
    pub period: Option<Period>,
    pub has_operators: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'q> {
    Word(&'q str),
    Quoted(&'q str, bool),
    Open,
    Close,
}

impl Leaf {
    fn of(text: &str, phrase: Phrase, is_exact: bool) -> Self {
        let text = text.trim_end_matches(['?', ',', '.', '!']).to_owned();
        Self { pattern: Pattern { phrases: vec![phrase], distance: None }, text, is_exact }
    }
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (mut role, mut kept) = (None, Vec::new());
        for word in text.split_whitespace() {
            match word.to_ascii_lowercase().strip_prefix("role:").map(|it| it.trim_matches('"')) {
                Some("user") => role = Some(Role::User),
                Some("assistant") => role = Some(Role::Assistant),
                _ => kept.push(word),
            }
        }
        // Removing `role:` may leave an `AND` with nothing to join.
        kept.dedup_by(|a, b| role.is_some() && *a == "AND" && *b == "AND");
        let text = kept.join(" ").replace(['“', '”'], "\"");
        let text = if role.is_some() {
            text.trim_start_matches("AND ").trim_end_matches(" AND")
        } else {
            &text
        };
        let tokens = tokens(text).unwrap_or_else(|| text.split(' ').map(Token::Word).collect());
        let plain = || Self { period: Period::find(text), ..Self::plain(&tokens) };
        Self { role, ..Self::with_operators(&tokens).unwrap_or_else(plain) }
    }

    fn with_operators(tokens: &[Token]) -> Option<Self> {
        tokens.iter().find(|token| matches!(token, Token::Word("AND" | "OR" | "NOT" | "NEAR")))?;
        let mut parser = Parser { tokens, leaves: Vec::new() };
        let root = parser.any(0).filter(|_| parser.tokens.is_empty())?;
        Some(Self { leaves: parser.leaves, root, role: None, period: None, has_operators: true })
    }

    fn plain(tokens: &[Token]) -> Self {
        let is_stop_word = |token: &Token| matches!(token, Token::Word(word) if STOP_WORDS.split(' ').any(|it| word.trim_end_matches(['?', ',', '.']).eq_ignore_ascii_case(it)));
        let significant: Vec<Leaf> =
            tokens.iter().filter(|token| !is_stop_word(token)).filter_map(leaf).collect();
        Self::of_all(if significant.is_empty() {
            tokens.iter().filter_map(leaf).collect()
        } else {
            significant
        })
    }

    fn of_all(given: Vec<Leaf>) -> Self {
        let mut leaves: Vec<Leaf> = Vec::new();
        for leaf in given {
            if leaves.iter().all(|it| it.pattern != leaf.pattern) {
                leaves.push(leaf);
            }
        }
        Self {
            root: Node::All((0..leaves.len()).map(Node::Leaf).collect()),
            leaves,
            role: None,
            period: None,
            has_operators: false,
        }
    }

    /// The query with each compound word split into its parts, if that is another query.
    pub fn loosened(&self) -> Option<Self> {
        let loosen = |leaf: &Leaf| match leaf.pattern.phrases[0].loosened() {
            parts if leaf.is_exact || parts.len() == 1 => vec![leaf.clone()],
            parts => {
                parts.into_iter().map(|it| Leaf::of(&it.0[0].terms.concat(), it, false)).collect()
            }
        };
        let leaves: Vec<Leaf> = self.leaves.iter().flat_map(loosen).collect();
        let is_looser = !self.has_operators && leaves != self.leaves;
        is_looser.then(|| Self {
            role: self.role,
            period: self.period.clone(),
            ..Self::of_all(leaves)
        })
    }

    /// Whether it has a word of a script without spaces.
    pub fn has_characters(&self) -> bool {
        self.leaves.iter().any(|it| it.pattern.phrases[0].has_characters())
    }
}

impl Node {
    /// The indexes of the leaves that are not negated.
    pub fn wanted(&self) -> Vec<usize> {
        match self {
            Self::Leaf(leaf) => vec![*leaf],
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::wanted).collect(),
            Self::Without(kept, _) => kept.wanted(),
        }
    }
}

fn leaf(token: &Token) -> Option<Leaf> {
    match *token {
        Token::Word(word) => {
            let owner = ["'s", "’s"].iter().find_map(|it| word.strip_suffix(it)).unwrap_or(word);
            Some(Leaf::of(
                word,
                Phrase::new(owner, word.ends_with('*'))?.with_forms_of(word),
                false,
            ))
        }
        Token::Quoted(text, is_prefix) => Some(Leaf::of(text, Phrase::new(text, is_prefix)?, true)),
        Token::Open | Token::Close => None,
    }
}

/// Splits a query into tokens. Returns `None` if a quote is not closed.
fn tokens(mut text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = match first {
            ' ' => 1,
            '(' | ')' => {
                tokens.push(if first == '(' { Token::Open } else { Token::Close });
                1
            }
            '"' => {
                let close = 1 + text[1..].find('"')?;
                tokens.push(Token::Quoted(&text[1..close], text[close + 1..].starts_with('*')));
                close + 1 + usize::from(text[close + 1..].starts_with('*'))
            }
            _ => {
                let end = text.find([' ', '(', ')', '"']).unwrap_or(text.len());
                tokens.push(Token::Word(&text[..end]));
                end + if text[end..].starts_with("()") { 2 } else { 0 }
            }
        };
        text = &text[end..];
    }
    Some(tokens)
}

/// `OR` binds least, then `AND`, then `NOT`.
struct Parser<'t, 'q> {
    tokens: &'t [Token<'q>],
    leaves: Vec<Leaf>,
}

impl Parser<'_, '_> {
    fn take(&mut self, token: Token) -> bool {
        self.tokens.first() == Some(&token) && self.tokens.split_off_first().is_some()
    }

    fn any(&mut self, depth: usize) -> Option<Node> {
        let mut nodes = vec![self.all(depth)?];
        while self.take(Token::Word("OR")) {
            nodes.push(self.all(depth)?);
        }
        Some(Node::Any(nodes))
    }

    fn all(&mut self, depth: usize) -> Option<Node> {
        let (mut kept, mut excluded) = (vec![self.one(depth)?], Vec::new());
        while !matches!(self.tokens.first(), None | Some(Token::Close | Token::Word("OR"))) {
            self.take(Token::Word("AND"));
            let list = if self.take(Token::Word("NOT")) { &mut excluded } else { &mut kept };
            list.push(self.one(depth)?);
        }
        Some(Node::Without(Box::new(Node::All(kept)), excluded))
    }

    fn one(&mut self, depth: usize) -> Option<Node> {
        let found = match self.tokens.split_off_first()? {
            Token::Open if depth < MAX_DEPTH => {
                return self.any(depth + 1).filter(|_| self.take(Token::Close));
            }
            Token::Word("AND" | "OR" | "NOT") => None,
            Token::Word("NEAR") if self.take(Token::Open) => self.near(),
            token => leaf(token),
        };
        self.leaves.push(found?);
        Some(Node::Leaf(self.leaves.len() - 1))
    }

    /// Parses what follows `NEAR(`: either `a b)` or `a b, 5)`.
    fn near(&mut self) -> Option<Leaf> {
        let mut inside = self
            .tokens
            .split_off(..self.tokens.iter().position(|it| *it == Token::Close)?)?
            .to_vec();
        self.take(Token::Close);
        let mut distance = NEAR_DISTANCE;
        if let [.., before, Token::Word(last)] = inside[..] {
            let (rest, number) = match (before, last.rsplit_once(',')) {
                (_, Some(split)) => split,
                (Token::Word(word), None) if word.ends_with(',') => ("", last),
                _ => (last, ""),
            };
            if let Ok(given) = number.parse::<u16>() {
                (distance, *inside.last_mut()?) = (given.into(), Token::Word(rest));
            }
        }
        let phrases: Vec<Phrase> =
            inside.iter().filter_map(leaf).flat_map(|leaf| leaf.pattern.phrases).collect();
        let is_valid = !phrases.is_empty();
        let pattern = Pattern { phrases, distance: Some(distance) };
        is_valid.then(|| Leaf { pattern, text: String::new(), is_exact: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(query: &Query, node: &Node) -> String {
        let list = |nodes: &[Node], between: &str| {
            nodes.iter().map(|it| show(query, it)).collect::<Vec<_>>().join(between)
        };
        match node {
            Node::Leaf(leaf) => {
                let Pattern { phrases, distance } = &query.leaves[*leaf].pattern;
                let quoted = phrases.iter().flat_map(|it| &it.0).map(|it| {
                    format!("'{}'{}", it.terms.join(" "), if it.is_prefix { "*" } else { "" })
                });
                match (quoted.collect::<Vec<_>>(), distance) {
                    (all, Some(distance)) => format!("NEAR({}, {distance})", all.join(" ")),
                    (all, None) => all.join(" OR "),
                }
            }
            Node::All(nodes) => list(nodes, " & "),
            Node::Any(nodes) if nodes.len() == 1 => list(nodes, ""),
            Node::Any(nodes) => format!("({})", list(nodes, " | ")),
            Node::Without(kept, excluded) if excluded.is_empty() => show(query, kept),
            Node::Without(kept, excluded) => {
                format!("{} - {}", show(query, kept), list(excluded, " - "))
            }
        }
    }

    #[test]
    fn syntax_is_read_and_all_else_is_words() {
        for (text, expected) in [
            ("why does login fail?", "'login' & 'fail'"),
            ("the", "'the'"),
            ("what broke?", "'broke' OR 'break' OR 'broken'"),
            ("foo-bar src/a.ts", "'foo bar' & 'src a ts'"),
            ("getToken()", "'get token' OR 'gettoken'"),
            ("\"the end\" zepp*", "'the end' & 'zepp'*"),
            ("migratio*", "'migratio'* OR 'migrat'"),
            ("x y OR (z OR w) NOT v", "('x' & 'y' | ('z' | 'w') - 'v')"),
            ("role:user AND f() AND NOT g", "'f' - 'g'"),
            ("NEAR(x \"y z\", 3) NEAR(x y)", "NEAR('x' 'y z', 3) & NEAR('x' 'y', 10)"),
            ("\"token refresh", "'token' & 'refresh'"),
            ("x OR", "'x'"),
            ("NOT x) *", "'not' & 'x'"),
            ("", ""),
        ] {
            let query = Query::parse(text);
            assert_eq!(show(&query, &query.root), expected, "{text}");
        }
    }
}
