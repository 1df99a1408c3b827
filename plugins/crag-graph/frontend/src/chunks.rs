//! Cuts a file into top-level chunks, and guesses what each declares, without expanding a macro.
//!
//! A chunk is usually one declaration or one function. A wrong guess costs only time or a missing
//! declaration, since the parser decides what a chunk really holds.

use std::ops::Range;

use mortise_cpp::Symbol;

pub(crate) struct Chunk {
    pub bytes: Range<u32>,
    pub line: u32,
    pub last_line: u32,
    /// The offset just past the `{` of a function's body, or else the chunk's end.
    pub header_end: u32,
}

/// How a chunk mentions a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Typedef,
    /// A function, a variable or an enumerator.
    Ordinary,
    Tag,
    /// An argument of what may be a macro, which may declare it or paste it into other names.
    Argument,
}

pub(crate) struct Declared {
    pub name: Symbol,
    pub role: Role,
    pub chunk: u32,
}

/// What is known of the chunk so far. Each branch of an `#if` starts from the same state.
#[derive(Clone, Copy, Default)]
struct State<'s> {
    braces: i32,
    parentheses: i32,
    /// The latest three tokens, the newest first.
    recent: [&'s [u8]; 3],
    /// How many tokens the chunk has.
    length: u32,
    has_type: bool,
    is_typedef: bool,
    /// Whether the latest name at the top level comes after a type.
    is_declarator: bool,
    /// Whether the open parenthesis follows a name that has no type, as a macro's does.
    is_in_invocation: bool,
    is_in_initializer: bool,
    is_in_function: bool,
    /// The depth of braces inside an `enum`, or 0.
    enum_depth: i32,
    /// The `struct`, `union` or `enum` whose body may come next.
    tag_keyword: &'s [u8],
}

struct Group<'s> {
    start: State<'s>,
    /// The state after the first branch that is not `#if 0`.
    end: Option<State<'s>>,
    is_disabled: bool,
    tokens_before_branch: usize,
    branches: u32,
    is_unbalanced: bool,
    ends_mid_statement: bool,
}

pub(crate) struct Chunker<'s> {
    text: &'s [u8],
    state: State<'s>,
    groups: Vec<Group<'s>>,
    /// How many open groups began inside a chunk. No chunk ends until they do.
    binding_groups: usize,
    /// The chunk that has begun, with the end of its latest token.
    current: Option<Chunk>,
    tokens: usize,
    chunks: Vec<Chunk>,
    declared: Vec<Declared>,
}

impl<'s> Chunker<'s> {
    pub fn new(text: &'s [u8]) -> Self {
        let (state, groups, chunks, declared) = Default::default();
        Self { text, state, groups, binding_groups: 0, current: None, tokens: 0, chunks, declared }
    }

    pub fn finish(mut self) -> (Vec<Chunk>, Vec<Declared>) {
        self.binding_groups = 0;
        self.cut();
        (self.chunks, self.declared)
    }

    #[inline]
    pub fn token(&mut self, bytes: Range<usize>, line: u32, is_name: bool) {
        let (start, end) = (bytes.start as u32, bytes.end as u32);
        let chunk = self.current.get_or_insert(Chunk {
            bytes: start..end,
            line,
            last_line: line,
            header_end: 0,
        });
        (chunk.bytes.end, chunk.last_line) = (end, line);
        self.tokens += 1;
        let word = &self.text[bytes];
        if self.state.is_in_function {
            self.state.recent[0] = word;
            // Sums are faster than a branch on each token, which the CPU cannot predict.
            let change = |open, close| i32::from(word[0] == open) - i32::from(word[0] == close);
            self.state.braces += change(b'{', b'}');
            self.state.parentheses += change(b'(', b')');
            if self.state.braces <= 0 {
                self.cut();
            }
        } else {
            self.outside_function(word, is_name);
        }
    }

    fn outside_function(&mut self, word: &'s [u8], is_name: bool) {
        self.note_previous_name(word, is_name);
        let state = &mut self.state;
        let (previous, is_top) = (state.recent[0], state.braces == 0 && state.parentheses == 0);
        (state.recent, state.length) = ([word, previous, state.recent[1]], state.length + 1);
        match word {
            b"(" => {
                state.is_in_invocation |= is_top && is_word(previous) && !state.is_declarator;
                state.parentheses += 1;
            }
            b")" => {
                state.parentheses = (state.parentheses - 1).max(0);
                if state.parentheses == 0 && std::mem::take(&mut state.is_in_invocation) {
                    state.has_type = false;
                }
            }
            // The braces of `extern "C" {` hold ordinary declarations.
            b"{" if is_top && previous.starts_with(b"\"") => self.discard(),
            b"}" if state.braces == 0 => self.discard(),
            b"{" => self.open_brace(is_top),
            b"}" => {
                state.enum_depth *= i32::from(state.enum_depth < state.braces);
                (state.braces, state.has_type) = (state.braces - 1, true);
            }
            b";" if is_top => self.cut(),
            b"=" | b"," if is_top => state.is_in_initializer = word == b"=",
            b"struct" | b"union" | b"enum" => state.tag_keyword = word,
            b"typedef" => state.is_typedef = true,
            b"*" | b";" => state.tag_keyword = b"",
            _ if !is_name || !is_top || is_specifier(word) => {}
            _ => {
                state.is_declarator = state.has_type && previous != state.tag_keyword;
                state.has_type = true;
            }
        }
    }

    /// Records the previous token if `next` shows that it is a declared name.
    fn note_previous_name(&mut self, next: &[u8], next_is_name: bool) {
        let state = self.state;
        let [name, before, earlier] = state.recent;
        if !is_word(name) || state.is_in_initializer {
            return;
        }
        let starts_item = matches!(before, b"(" | b"," | b"{");
        let declarator = if state.is_typedef { Role::Typedef } else { Role::Ordinary };
        let role = match (state.braces, state.parentheses) {
            _ if next == b"{" && !state.tag_keyword.is_empty() && name != state.tag_keyword => {
                Role::Tag
            }
            (braces, 0) if braces > 0 && braces == state.enum_depth && starts_item => {
                Role::Ordinary
            }
            (0, 0) if state.is_declarator && next != b"*" && !is_specifier(name) => declarator,
            // Its type may come from a macro, as in `API(int) name(void)`.
            (0, 0) if next == b"(" && before == b")" => declarator,
            (0, 1)
                if next == b")"
                    && (before == b"(" || (before, earlier) == (b"*", b"("))
                    && !state.is_in_invocation =>
            {
                declarator
            }
            (0, 1)
                if state.is_in_invocation && (starts_item || before == b"*") && !next_is_name =>
            {
                Role::Argument
            }
            _ => return,
        };
        if !is_type_keyword(name) {
            self.declared.push(Declared {
                name: Symbol::new(name),
                role,
                chunk: self.chunks.len() as u32,
            });
        }
    }

    fn open_brace(&mut self, is_top: bool) {
        let state = &mut self.state;
        let [_, previous, earlier] = state.recent;
        let keyword = std::mem::take(&mut state.tag_keyword);
        // In `struct __aligned(8) {`, the parentheses are an attribute's.
        let opens_type = !keyword.is_empty()
            && (previous != b")" || earlier.starts_with(b")") || !state.is_declarator);
        state.braces += 1;
        if opens_type && keyword == b"enum" {
            state.enum_depth = state.braces;
        } else if is_top && !opens_type && !state.is_in_initializer {
            state.is_in_function = true;
            if let Some(chunk) = self.current.as_mut().filter(|_| self.binding_groups == 0) {
                chunk.header_end = chunk.bytes.end;
            }
        }
    }

    /// Ends the chunk, unless an `#if` that began inside it is still open.
    fn cut(&mut self) {
        self.state = State::default();
        if self.binding_groups == 0
            && let Some(mut chunk) = self.current.take()
        {
            if chunk.header_end == 0 {
                chunk.header_end = chunk.bytes.end;
            }
            self.chunks.push(chunk);
        }
    }

    fn discard(&mut self) {
        if self.state.length <= 3 && self.binding_groups == 0 {
            self.current = None;
            while self.declared.pop_if(|it| it.chunk as usize == self.chunks.len()).is_some() {}
        }
        self.cut();
    }

    fn is_at_top(&self) -> bool {
        self.state.braces == 0 && self.state.parentheses == 0 && !self.state.is_in_initializer
    }

    /// A run of macro calls without semicolons ends at a `#define` or an `#undef`.
    pub fn macro_changes(&mut self) {
        if self.is_at_top() && self.state.recent[0] == b")" && !self.state.has_type {
            self.cut();
        }
    }

    /// Returns whether the included text is part of a chunk, such as a function's body.
    pub fn include(&mut self) -> bool {
        let is_at_top = self.is_at_top();
        if is_at_top {
            self.cut();
        }
        !is_at_top
    }

    pub fn branch(&mut self, is_first: bool, is_disabled: bool) {
        if is_first {
            self.macro_changes();
            self.binding_groups += usize::from(self.state.length > 0);
            self.groups.push(Group {
                start: self.state,
                end: None,
                is_disabled,
                tokens_before_branch: 0,
                branches: 0,
                is_unbalanced: false,
                ends_mid_statement: false,
            });
        } else {
            self.end_branch();
        }
        if let Some(group) = self.groups.last_mut() {
            (group.is_disabled, group.tokens_before_branch) = (is_disabled, self.tokens);
            self.state = group.start;
        }
    }

    fn end_branch(&mut self) {
        self.macro_changes();
        let (Some(group), state) = (self.groups.last_mut(), self.state) else { return };
        if group.is_disabled {
            if group.start.length == 0 {
                self.cut();
            }
            return;
        }
        group.end.get_or_insert(state);
        group.branches += 1;
        if self.tokens > group.tokens_before_branch {
            let start = &group.start;
            group.is_unbalanced |=
                (state.braces, state.parentheses) != (start.braces, start.parentheses);
            group.ends_mid_statement |= !matches!(state.recent[0], b"" | b";" | b"}" | b"," | b":");
        }
    }

    /// Returns whether the group's branches cannot be parsed one after the other.
    pub fn end_if(&mut self) -> bool {
        self.end_branch();
        let Some(group) = self.groups.pop() else { return false };
        self.binding_groups -= usize::from(group.start.length > 0);
        self.state = group.end.unwrap_or(group.start);
        if self.state.length == 0 {
            self.cut();
        }
        group.is_unbalanced || (group.ends_mid_statement && group.branches > 1)
    }
}

fn is_word(token: &[u8]) -> bool {
    token.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_')
        && !matches!(token.last(), Some(b'"' | b'\''))
}

/// Whether a word can precede a declarator without being its type.
fn is_specifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"static"
            | b"extern"
            | b"inline"
            | b"const"
            | b"volatile"
            | b"__inline"
            | b"__inline__"
            | b"__always_inline"
            | b"__extension__"
            | b"__attribute__"
    )
}

fn is_type_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"void" | b"char" | b"short" | b"int" | b"long" | b"unsigned" | b"signed" | b"struct"
    )
}

/// The parts of a name that a macro may have pasted together, longest first. They start and end
/// where an underscore, a capital or a digit divides words.
pub fn fragments(name: &str) -> Vec<&str> {
    const MAX_BOUNDARIES: usize = 32;
    let bytes = name.as_bytes();
    let divides = |&at: &usize| {
        let (before, after) = (bytes[at - 1], bytes[at]);
        (before == b'_' || after == b'_')
            || (before.is_ascii_lowercase() && after.is_ascii_uppercase())
            || before.is_ascii_digit() != after.is_ascii_digit()
    };
    let inner = (1..bytes.len()).filter(divides).take(MAX_BOUNDARIES);
    let boundaries: Vec<usize> = [0].into_iter().chain(inner).chain([bytes.len()]).collect();
    let pairs = boundaries.iter().enumerate().flat_map(|(index, &start)| {
        boundaries[index + 1..].iter().filter_map(move |&end| name.get(start..end))
    });
    let mut parts: Vec<&str> =
        pairs.filter(|part| part.bytes().any(|it| it.is_ascii_alphabetic())).collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts
}
