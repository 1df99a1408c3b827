//! Recognizes keywords with a perfect hash.

use crate::token::Kind;
use mortise_cpp::runs::window;

const KEYWORDS: &[(Kind, &[&str])] = &[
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
];

const SLOT_BITS: u32 = 9;

/// Each keyword, padded with zeros, in a slot of its own.
struct Table {
    multiplier: u64,
    slots: [(u128, Kind); 1 << SLOT_BITS],
}

const fn slot(word: u128, multiplier: u64) -> usize {
    ((word as u64).wrapping_add((word >> 64) as u64).wrapping_mul(multiplier) >> (64 - SLOT_BITS))
        as usize
}

/// Tries multipliers until no two keywords collide.
static TABLE: Table = {
    let mut multiplier: u64 = 1;
    'search: loop {
        multiplier = multiplier.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slots = [(0, Kind::Name); 1 << SLOT_BITS];
        let mut groups = KEYWORDS;
        while let [(kind, words), later_groups @ ..] = groups {
            let mut words = *words;
            while let [word, later_words @ ..] = words {
                let mut padded = [0; 16];
                padded.split_at_mut(word.len()).0.copy_from_slice(word.as_bytes());
                let word = u128::from_le_bytes(padded);
                if slots[slot(word, multiplier)].0 != 0 {
                    continue 'search;
                }
                slots[slot(word, multiplier)] = (word, *kind);
                words = later_words;
            }
            groups = later_groups;
        }
        break Table { multiplier, slots };
    }
};

/// For each length, the mask that keeps that many bytes of a word.
static MASKS: [u128; 17] = {
    let (mut masks, mut length) = ([u128::MAX; 17], 0);
    while length < 16 {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The kind of the word that takes the first `length` bytes of `text`.
#[inline(always)]
pub fn kind_of_word(text: &[u8], length: usize) -> Kind {
    let word = u128::from_le_bytes(window(text)) & MASKS[length.min(16)];
    let (keyword, kind) = TABLE.slots[slot(word, TABLE.multiplier)];
    if keyword == word { kind } else { Kind::Name }
}
