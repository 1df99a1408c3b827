//! Gives a keyword or a punctuator its kind, with a perfect hash and no branch.

use mortise_cpp::runs::{is_word_byte, window};

use crate::token::Kind;

const SPELLINGS: &[(Kind, &[&str])] = &[
    (Kind::If, &["if"]),
    (Kind::Else, &["else"]),
    (Kind::While, &["while"]),
    (Kind::For, &["for"]),
    (Kind::Do, &["do"]),
    (Kind::Switch, &["switch"]),
    (Kind::Case, &["case"]),
    (Kind::Default, &["default"]),
    (Kind::Goto, &["goto"]),
    (Kind::Return, &["return"]),
    (Kind::BreakOrContinue, &["break", "continue"]),
    (Kind::Static, &["static"]),
    (Kind::Extern, &["extern"]),
    (Kind::Typedef, &["typedef"]),
    (Kind::Tag, &["struct", "union", "enum"]),
    (
        Kind::Type,
        &["void", "char", "short", "int", "long", "float", "double", "signed", "unsigned"],
    ),
    (Kind::Type, &["bool", "_Bool"]),
    (Kind::Qualifier, &["const", "volatile", "inline", "register", "auto", "restrict", "_Atomic"]),
    (Kind::Qualifier, &["__inline", "__inline__", "__volatile__", "__restrict"]),
    (Kind::Qualifier, &["_Noreturn", "_Thread_local"]),
    (Kind::Unevaluated, &["sizeof", "typeof", "__typeof", "__typeof__", "_Pragma"]),
    (Kind::Unevaluated, &["alignof", "_Alignof", "__alignof__", "_Alignas", "__declspec"]),
    (Kind::Unevaluated, &["__attribute", "__attribute__", "_Static_assert", "static_assert"]),
    (Kind::Asm, &["asm", "__asm", "__asm__", "_Generic"]),
    (Kind::OpenParen, &["("]),
    (Kind::OpenBrace, &["{"]),
    (Kind::OpenSquare, &["["]),
    (Kind::CloseParen, &[")"]),
    (Kind::CloseBrace, &["}"]),
    (Kind::CloseSquare, &["]"]),
    (Kind::Semicolon, &[";"]),
    (Kind::Comma, &[","]),
    (Kind::Colon, &[":"]),
    (Kind::Question, &["?"]),
    (Kind::Member, &[".", "->"]),
    (Kind::Assign, &["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="]),
    (Kind::AndAnd, &["&&"]),
    (Kind::OrOr, &["||"]),
    (Kind::Not, &["!"]),
    (Kind::Star, &["*"]),
    (Kind::Ampersand, &["&"]),
    (Kind::Hash, &["#", "##"]),
    (Kind::Operator, &["~", "<", ">", "+", "-", "/", "%", "|", "^", "++", "--", "<<", ">>"]),
    (Kind::Operator, &["==", "!=", "<=", ">=", "..."]),
];

const SLOT_BITS: u32 = 11;

/// The multiplier of Fibonacci hashing.
pub const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

struct Table {
    multiplier: u64,
    /// Indexes into `entries`, whose first is for no spelling.
    slots: [u8; 1 << SLOT_BITS],
    entries: [(Head, Kind); 256],
}

/// The first sixteen bytes of a token, padded with zeros.
pub type Head = [u64; 2];

const fn split(bytes: [u8; 16]) -> Head {
    let whole = u128::from_le_bytes(bytes);
    [whole as u64, (whole >> 64) as u64]
}

/// A multiplicative hash of so many bits.
pub const fn slot([low, high]: Head, multiplier: u64, bits: u32) -> usize {
    (low.wrapping_add(high).wrapping_mul(multiplier) >> (64 - bits)) as usize
}

/// Tries multipliers until no two spellings collide.
static TABLE: Table = {
    let mut multiplier: u64 = 1;
    'search: loop {
        multiplier = multiplier.wrapping_mul(GOLDEN_RATIO);
        let (mut slots, mut entries) = ([0; 1 << SLOT_BITS], [([0; 2], Kind::Stray); 256]);
        let (mut groups, mut count) = (SPELLINGS, 0);
        while let [(kind, words), later_groups @ ..] = groups {
            let mut words = *words;
            while let [word, later_words @ ..] = words {
                let mut padded = [0; 16];
                padded.split_at_mut(word.len()).0.copy_from_slice(word.as_bytes());
                let slot = &mut slots[slot(split(padded), multiplier, SLOT_BITS)];
                if *slot != 0 {
                    continue 'search;
                }
                count += 1;
                (*slot, entries[count as usize]) = (count, (split(padded), *kind));
                words = later_words;
            }
            groups = later_groups;
        }
        break Table { multiplier, slots, entries };
    }
};

/// The kind of any other token, by its first byte.
static OTHERS: [Kind; 256] = {
    let (mut table, mut index) = ([Kind::Stray; 256], 0);
    while index < table.len() {
        table[index] = match index as u8 {
            b'0'..=b'9' | b'.' => Kind::Number,
            byte if is_word_byte(byte) => Kind::Name,
            _ => Kind::Stray,
        };
        index += 1;
    }
    table
};

/// For each length, the mask that keeps that many bytes.
static MASKS: [Head; 17] = {
    let (mut masks, mut length) = ([[u64::MAX; 2]; 17], 0);
    while length < 16 {
        masks[length] = split(((1u128 << (8 * length)) - 1).to_le_bytes());
        length += 1;
    }
    masks
};

/// The head of the token that takes the first `length` bytes of `text`.
#[inline(always)]
pub fn head(text: &[u8], length: usize) -> Head {
    let ([low, high], mask) = (split(window(text)), MASKS[length.min(16)]);
    [low & mask[0], high & mask[1]]
}

/// The kind of a token that is no literal.
#[inline(always)]
pub fn kind_of(head: Head) -> Kind {
    let (known, kind) =
        TABLE.entries[usize::from(TABLE.slots[slot(head, TABLE.multiplier, SLOT_BITS)])];
    let differs = (known[0] ^ head[0]) | (known[1] ^ head[1]) != 0;
    std::hint::select_unpredictable(differs, OTHERS[usize::from(head[0] as u8)], kind)
}
