//! Interned token text, so that comparing and hashing a token is an integer operation.

use std::cell::RefCell;
use std::fmt;

use rustc_hash::FxHashMap;

/// The text of a token. It is valid only on the thread that made it, and is never freed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

macro_rules! symbols {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }

        /// The symbols that the preprocessor itself looks for.
        pub mod sym {
            $(pub const $name: super::Symbol = super::Symbol(super::Index::$name as u32);)*
        }

        const PREDEFINED: &[&str] = &[$($text),*];
    };
}

symbols! {
    EMPTY "" LPAREN "(" RPAREN ")" LBRACE "{" RBRACE "}"
    LBRACKET "[" RBRACKET "]" COMMA "," SEMICOLON ";" COLON ":"
    QUESTION "?" DOT "." ARROW "->" ELLIPSIS "..." HASH "#"
    PASTE "##" ASSIGN "=" PLUS "+" MINUS "-" STAR "*"
    SLASH "/" PERCENT "%" AMPERSAND "&" PIPE "|" CARET "^"
    TILDE "~" NOT "!" AND "&&" OR "||" LESS "<"
    GREATER ">" LESS_EQUAL "<=" GREATER_EQUAL ">=" EQUAL "==" NOT_EQUAL "!="
    SHIFT_LEFT "<<" SHIFT_RIGHT ">>" INCREMENT "++" DECREMENT "--" ADD_ASSIGN "+="
    SUB_ASSIGN "-=" MUL_ASSIGN "*=" DIV_ASSIGN "/=" REM_ASSIGN "%=" AND_ASSIGN "&="
    OR_ASSIGN "|=" XOR_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>=" ZERO "0"
    ONE "1"
    DEFINED "defined" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" LINE "__LINE__" FILE "__FILE__"
    COUNTER "__COUNTER__" PRAGMA "_Pragma" HAS_INCLUDE "__has_include" HAS_INCLUDE_NEXT "__has_include_next" IS_ENABLED "IS_ENABLED"
    IS_BUILTIN "IS_BUILTIN" IS_MODULE "IS_MODULE" IS_REACHABLE "IS_REACHABLE"
}

const ARENA_BYTES: usize = 1 << 16;

struct Interner {
    symbols: FxHashMap<&'static [u8], Symbol>,
    texts: Vec<&'static str>,
    /// The unused end of the latest block of text.
    arena: &'static mut [u8],
}

thread_local! {
    static INTERNER: RefCell<Interner> = RefCell::new(Interner {
        symbols: PREDEFINED.iter().map(|text| text.as_bytes()).zip((0..).map(Symbol)).collect(),
        texts: PREDEFINED.to_vec(),
        arena: &mut [],
    });
}

impl Interner {
    #[cold]
    fn add(&mut self, text: &[u8]) -> Symbol {
        if self.arena.len() < text.len() {
            self.arena = vec![0; text.len().max(ARENA_BYTES)].leak();
        }
        let (kept, rest) = std::mem::take(&mut self.arena).split_at_mut(text.len());
        kept.copy_from_slice(text);
        let symbol = Symbol(self.texts.len() as u32);
        self.arena = rest;
        self.texts.push(str::from_utf8(kept).unwrap_or("\u{fffd}"));
        self.symbols.insert(kept, symbol);
        symbol
    }
}

impl Symbol {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref();
        INTERNER.with_borrow_mut(|it| it.symbols.get(text).copied().unwrap_or_else(|| it.add(text)))
    }

    /// The symbol for `text`, if any token has had that text.
    pub fn existing(text: &str) -> Option<Self> {
        INTERNER.with_borrow(|it| it.symbols.get(text.as_bytes()).copied())
    }

    pub fn as_str(self) -> &'static str {
        INTERNER.with_borrow(|it| it.texts[self.0 as usize])
    }
}

impl AsRef<str> for Symbol {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

const PAGE: usize = 128;

/// A map from symbols to small values, without hashing. The names of one header are interned
/// together, so they share pages.
#[derive(Default)]
pub struct SymbolTable<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
}

impl<T: Copy + Default> SymbolTable<T> {
    /// The value for `symbol`, or the default if none was set.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> T {
        match self.pages.get(symbol.0 as usize / PAGE) {
            Some(Some(page)) => page[symbol.0 as usize % PAGE],
            _ => T::default(),
        }
    }

    /// Sets the value for `symbol`, and returns the previous one.
    #[inline]
    pub fn set(&mut self, symbol: Symbol, value: T) -> T {
        let (page, index) = (symbol.0 as usize / PAGE, symbol.0 as usize % PAGE);
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        let page = self.pages[page].get_or_insert_with(|| Box::new([T::default(); PAGE]));
        std::mem::replace(&mut page[index], value)
    }
}
