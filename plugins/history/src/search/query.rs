//! Parses a query. Invalid syntax is read as plain words, so parsing never fails.

use super::phrase::Phrase;
use crate::model::Role;

const MAX_DEPTH: usize = 16;
const NEAR_DISTANCE: u32 = 10;

/// These are in nearly every session, so they are dropped from a query that has other words.
const STOP_WORDS: &str = "a about an and are as at be by can did do does for from had has have how i in is it \
    its me my of on or our that the this to was we were what when where which who why with you";

/// One FTS5 expression. It must match within one piece of text.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    pub expression: String,
    pub phrases: Vec<Phrase>,
    /// Whether it was quoted or written with `NEAR`, so that a fallback must not split it.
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
    has_operators: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'q> {
    Word(&'q str),
    Quoted(&'q str, bool),
    Open,
    Close,
}

impl Leaf {
    fn of(phrase: Phrase, is_exact: bool) -> Self {
        Self { expression: phrase.expression(), phrases: vec![phrase], is_exact }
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
        Self { role, ..Self::with_operators(&tokens).unwrap_or_else(|| Self::plain(&tokens)) }
    }

    fn with_operators(tokens: &[Token]) -> Option<Self> {
        tokens.iter().find(|token| matches!(token, Token::Word("AND" | "OR" | "NOT" | "NEAR")))?;
        let mut parser = Parser { tokens, leaves: Vec::new() };
        let root = parser.any(0).filter(|_| parser.tokens.is_empty())?;
        Some(Self { leaves: parser.leaves, root, role: None, has_operators: true })
    }

    fn plain(tokens: &[Token]) -> Self {
        let is_stop_word = |token: &Token| matches!(token, Token::Word(word) if STOP_WORDS.split(' ').any(|it| word.trim_end_matches(['?', ',', '.']).eq_ignore_ascii_case(it)));
        let significant: Vec<Leaf> =
            tokens.iter().filter(|token| !is_stop_word(token)).filter_map(leaf).collect();
        Self::of_all(
            if significant.is_empty() {
                tokens.iter().filter_map(leaf).collect()
            } else {
                significant
            },
            None,
        )
    }

    fn of_all(given: Vec<Leaf>, role: Option<Role>) -> Self {
        let mut leaves: Vec<Leaf> = Vec::new();
        for leaf in given {
            if !leaves.contains(&leaf) {
                leaves.push(leaf);
            }
        }
        Self {
            root: Node::All((0..leaves.len()).map(Node::Leaf).collect()),
            leaves,
            role,
            has_operators: false,
        }
    }

    /// Looser queries to try in order if this one finds nothing. The flag is set for those that
    /// need only some of the words.
    pub fn fallbacks(&self) -> Vec<(Self, bool)> {
        if self.has_operators {
            return Vec::new();
        }
        let loosen = |leaf: &Leaf| match leaf.is_exact {
            true => vec![leaf.clone()],
            false => leaf.phrases[0].loosened().into_iter().map(|it| Leaf::of(it, false)).collect(),
        };
        let loose = Self::of_all(self.leaves.iter().flat_map(loosen).collect(), self.role);
        let some = |query: &Self| {
            (
                Self {
                    root: Node::Any((0..query.leaves.len()).map(Node::Leaf).collect()),
                    ..query.clone()
                },
                true,
            )
        };
        let (is_looser, mut all) = (loose.leaves != self.leaves, Vec::new());
        all.extend(is_looser.then(|| (loose.clone(), false)));
        all.extend((self.leaves.len() > 1).then(|| some(self)));
        // In scripts without spaces, one word of the query may be a whole sentence.
        all.extend(
            (is_looser && self.leaves.iter().any(|it| it.phrases[0].has_characters()))
                .then(|| some(&loose)),
        );
        all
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
        Token::Word(word) => Some(Leaf::of(Phrase::new(word, word.ends_with('*'))?, false)),
        Token::Quoted(text, is_prefix) => Some(Leaf::of(Phrase::new(text, is_prefix)?, true)),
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

/// `OR` binds least, then `AND`, then `NOT`, as in FTS5.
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
            inside.iter().filter_map(leaf).flat_map(|leaf| leaf.phrases).collect();
        let list: Vec<String> = phrases.iter().map(|phrase| phrase.0[0].expression()).collect();
        (!list.is_empty()).then(|| Leaf {
            expression: format!("NEAR({}, {distance})", list.join(" ")),
            phrases,
            is_exact: true,
        })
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
            Node::Leaf(leaf) => query.leaves[*leaf].expression.replace('"', "'"),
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
