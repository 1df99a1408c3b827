//! The keywords of C and the built-in functions that change what is compiled.

use mortise_cpp::{Symbol, SymbolTable};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Keyword {
    #[default]
    None,
    // Declaration specifiers
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Float,
    Double,
    /// A type of which nothing need be known, such as `_Float128`.
    OtherType,
    Signed,
    Unsigned,
    Struct,
    Union,
    Enum,
    Typeof,
    TypeofUnqualified,
    Auto,
    Const,
    Volatile,
    Atomic,
    /// A specifier that changes nothing here, such as `restrict`.
    Ignored,
    Static,
    Extern,
    Typedef,
    Noreturn,
    Attribute,
    // Statements
    If,
    Else,
    While,
    For,
    Do,
    Switch,
    Case,
    Default,
    Goto,
    Return,
    Break,
    Continue,
    Label,
    Asm,
    StaticAssert,
    // Expressions
    Sizeof,
    /// An operator whose operand is not evaluated, and whose value is a constant.
    OtherConstant,
    Generic,
    ChooseExpression,
    TypesCompatible,
    ConstantP,
    Expect,
    Unreachable,
    VaArg,
    /// `IS_ENABLED` and its kin, where they are not expanded.
    OptionTest,
    True,
    False,
    // These are removed before parsing.
    Extension,
    Pragma,
}

impl Keyword {
    pub fn is_specifier(self) -> bool {
        (Self::Void as u8..=Self::Attribute as u8).contains(&(self as u8))
    }
}

const SPELLINGS: [(Keyword, &str); 56] = [
    (Keyword::Void, "void"),
    (Keyword::Bool, "_Bool"),
    (Keyword::Char, "char"),
    (Keyword::Short, "short"),
    (Keyword::Int, "int"),
    (Keyword::Long, "long"),
    (Keyword::Int128, "__int128 __int128_t __uint128_t"),
    (Keyword::Float, "float"),
    (Keyword::Double, "double"),
    (
        Keyword::OtherType,
        "_Complex __complex__ _Float16 _Float32 _Float64 _Float128 _Float32x _Float64x __float128 __fp16 __builtin_va_list",
    ),
    (Keyword::Signed, "signed __signed __signed__"),
    (Keyword::Unsigned, "unsigned"),
    (Keyword::Struct, "struct"),
    (Keyword::Union, "union"),
    (Keyword::Enum, "enum"),
    (Keyword::Typeof, "typeof __typeof __typeof__"),
    (Keyword::TypeofUnqualified, "typeof_unqual __typeof_unqual__"),
    (Keyword::Auto, "__auto_type auto"),
    (Keyword::Const, "const __const __const__"),
    (Keyword::Volatile, "volatile __volatile __volatile__"),
    (Keyword::Atomic, "_Atomic"),
    (
        Keyword::Ignored,
        "inline __inline __inline__ register restrict __restrict __restrict__ _Thread_local __thread __seg_gs __seg_fs _Nullable _Nonnull __cdecl __stdcall",
    ),
    (Keyword::Static, "static"),
    (Keyword::Extern, "extern"),
    (Keyword::Typedef, "typedef"),
    (Keyword::Noreturn, "_Noreturn"),
    (Keyword::Attribute, "__attribute__ __attribute __declspec _Alignas"),
    (Keyword::If, "if"),
    (Keyword::Else, "else"),
    (Keyword::While, "while"),
    (Keyword::For, "for"),
    (Keyword::Do, "do"),
    (Keyword::Switch, "switch"),
    (Keyword::Case, "case"),
    (Keyword::Default, "default"),
    (Keyword::Goto, "goto"),
    (Keyword::Return, "return"),
    (Keyword::Break, "break"),
    (Keyword::Continue, "continue"),
    (Keyword::Label, "__label__"),
    (Keyword::Asm, "asm __asm __asm__"),
    (Keyword::StaticAssert, "_Static_assert static_assert"),
    (Keyword::Sizeof, "sizeof"),
    (
        Keyword::OtherConstant,
        "_Alignof __alignof __alignof__ __builtin_offsetof __builtin_has_attribute __builtin_classify_type __builtin_object_size __builtin_dynamic_object_size",
    ),
    (Keyword::Generic, "_Generic"),
    (Keyword::ChooseExpression, "__builtin_choose_expr"),
    (Keyword::TypesCompatible, "__builtin_types_compatible_p"),
    (Keyword::ConstantP, "__builtin_constant_p"),
    (Keyword::Expect, "__builtin_expect __builtin_expect_with_probability"),
    (Keyword::Unreachable, "__builtin_unreachable __builtin_trap"),
    (Keyword::VaArg, "__builtin_va_arg"),
    (Keyword::OptionTest, "IS_ENABLED IS_BUILTIN IS_MODULE IS_REACHABLE"),
    (Keyword::True, "true"),
    (Keyword::False, "false"),
    (Keyword::Extension, "__extension__"),
    (Keyword::Pragma, "_Pragma"),
];

thread_local! {
    pub static KEYWORDS: SymbolTable<Keyword> = {
        let mut table = SymbolTable::default();
        for (keyword, words) in SPELLINGS {
            words.split(' ').for_each(|word| _ = table.set(Symbol::new(word), keyword));
        }
        table
    };
}

/// Whether the compiler provides a function of this name itself, so that calling it is no call.
pub fn is_builtin(name: &str) -> bool {
    ["__builtin_", "__atomic_", "__sync_", "__c11_atomic_"].iter().any(|it| name.starts_with(it))
}
