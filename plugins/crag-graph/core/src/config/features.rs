//! Which attributes and built-in functions gcc and clang have, for `__has_attribute` and its kin.

use super::toolchain::Family;

/// A version that no compiler has.
const NEVER: u32 = u32::MAX;

/// Names, with the first major versions of gcc and of clang that have them. 0 means every version.
#[rustfmt::skip]
const ATTRIBUTES: [(u32, u32, &str); 17] = [
    (0, 0, "alias aligned alloc_align alloc_size always_inline assume_aligned cleanup cold const \
        constructor deprecated destructor flatten format format_arg gnu_inline hot malloc may_alias mode \
        no_instrument_function no_sanitize_address no_sanitize_thread noinline nonnull noreturn nothrow \
        packed pure returns_nonnull returns_twice section sentinel unused used visibility \
        warn_unused_result weak"),
    (0, 14, "error warning"),
    (0, NEVER, "designated_init externally_visible no_sanitize_undefined noclone optimize"),
    (7, 10, "fallthrough"),
    (7, 13, "no_profile_instrument_function"),
    (8, 0, "no_sanitize patchable_function_entry"),
    (8, 21, "nonstring"),
    (8, NEVER, "noipa"),
    (9, NEVER, "copy"),
    (10, NEVER, "access symver"),
    (11, 7, "no_stack_protector"),
    (11, 13, "retain"),
    (11, 15, "zero_call_used_regs"),
    (12, NEVER, "no_sanitize_coverage"),
    (12, 8, "uninitialized"),
    (15, 18, "counted_by"),
    (NEVER, 14, "btf_type_tag btf_decl_tag diagnose_as_builtin disable_sanitizer_instrumentation overloadable \
        pass_object_size pass_dynamic_object_size preserve_most preserve_access_index diagnose_if"),
];

#[rustfmt::skip]
const BUILTINS: [(u32, u32, &str); 6] = [
    (0, 0, "add_overflow sub_overflow mul_overflow bswap16 bswap32 bswap64 choose_expr clz clzl clzll \
        constant_p ctz ctzl ctzll expect ffs frame_address memcpy object_size offsetof popcount popcountl \
        popcountll prefetch return_address trap types_compatible_p unreachable assume_aligned"),
    (0, NEVER, "isdigit"),
    (12, 9, "dynamic_object_size"),
    (14, 19, "clzg ctzg popcountg"),
    (15, 20, "counted_by_ref"),
    (NEVER, 0, "assume debugtrap nontemporal_store readcyclecounter"),
];

/// Returns `None` if the name is not listed, or if the answer depends on a version that is unknown.
pub fn is_supported(
    family: Family,
    major: Option<u32>,
    operator: &str,
    name: &str,
) -> Option<bool> {
    let (table, name) = match operator {
        "__has_attribute" => (&ATTRIBUTES[..], name.trim_matches('_')),
        "__has_builtin" => (&BUILTINS[..], name.strip_prefix("__builtin_")?),
        _ => return None,
    };
    let (gcc, clang, _) = table.iter().find(|(.., names)| crate::word_list::has(names, name))?;
    let since = match family {
        Family::Gcc => *gcc,
        Family::Clang => *clang,
        Family::Msvc => return None,
    };
    match since {
        0 | NEVER => Some(since == 0),
        _ => Some(major? >= since),
    }
}
