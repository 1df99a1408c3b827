//! The names that the standard headers and Kbuild's generated headers may define.
//!
//! Nearly every translation unit includes some of these headers, and they are seldom in the tree. A
//! missing one makes only its own macros unknown, whereas any other missing header makes all
//! unknown.

use super::compiler::is_reserved;
use crate::paths;

/// Each header of the C standard, with the prefixes of its macros.
const STANDARD: [(&str, &str); 31] = [
    ("assert", "assert static_assert"),
    ("complex", "complex imaginary CMPLX"),
    (
        "ctype",
        "isal isasc isbl iscn isdi isgr islo ispr ispu issp isup isxd toascii tolower toupper",
    ),
    ("errno", "errno"),
    ("fenv", "FE_"),
    ("float", "FLT DBL_ LDBL_ DECIMAL_DIG"),
    ("inttypes", "PRI SCN INT UINT SIZE_ PTRDIFF_ WCHAR_ WINT_ SIG_ATOMIC_"),
    ("iso646", ""),
    (
        "limits",
        "CHAR_ SCHAR_ UCHAR_ SHRT_ USHRT_ INT_ UINT_ LONG_ ULONG_ LLONG_ ULLONG_ MB_LEN_ SSIZE_ PATH_MAX NAME_MAX PIPE_BUF IOV_MAX HOST_NAME_ LINE_MAX ARG_MAX OPEN_MAX PTHREAD_ WORD_BIT NGROUPS_ LOGIN_NAME_ PAGE_SIZE PAGESIZE",
    ),
    ("locale", "LC_ NULL"),
    ("math", "M_ FP_ NAN INFINITY HUGE_VAL MATH_ isnan isinf isfinite isnormal signbit fpclassify"),
    ("setjmp", "setjmp sigsetjmp"),
    ("signal", "SIG SA_ SI_ SS_ NSIG MINSIGSTKSZ BUS_ SEGV_ FPE_ ILL_ CLD_ TRAP_ POLL_ REG_"),
    ("stdalign", "alignas alignof"),
    ("stdarg", "va_"),
    ("stdatomic", "ATOMIC_ atomic_"),
    ("stdbit", "stdc_"),
    ("stdbool", "bool true false"),
    ("stdckdint", "ckd_"),
    ("stddef", "NULL offsetof unreachable"),
    ("stdint", "INT UINT SIZE_ PTRDIFF_ WCHAR_ WINT_ SIG_ATOMIC_"),
    (
        "stdio",
        "NULL EOF BUFSIZ SEEK_ FILENAME_MAX FOPEN_MAX TMP_MAX L_tmpnam P_tmpdir stdin stdout stderr RENAME_",
    ),
    (
        "stdlib",
        "NULL EXIT_ RAND_MAX MB_CUR_MAX WEXIT WIF WNOHANG WTERMSIG FD_ alloca BYTE_ORDER BIG_ENDIAN LITTLE_ENDIAN htobe htole",
    ),
    ("stdnoreturn", "noreturn"),
    ("string", "NULL strdupa"),
    ("tgmath", ""),
    ("threads", "thread_local ONCE_FLAG_ TSS_"),
    ("time", "NULL CLOCK TIME_UTC TIMER_ABSTIME"),
    ("uchar", ""),
    ("wchar", "NULL WCHAR_ WEOF"),
    ("wctype", "WEOF"),
];

/// The C++ standard headers, except wrappers of C headers such as `<cstdio>`.
const CPP_STANDARD: &str = "algorithm any array atomic barrier bit bitset charconv chrono codecvt compare \
    complex concepts condition_variable coroutine deque exception execution expected filesystem format \
    forward_list fstream functional future initializer_list iomanip ios iosfwd iostream istream iterator \
    latch limits list locale map memory memory_resource mutex new numbers numeric optional ostream print \
    queue random ranges ratio regex scoped_allocator semaphore set shared_mutex source_location span \
    sstream stack stdexcept stop_token streambuf string string_view system_error thread tuple \
    type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant vector version";

/// The headers that Kbuild generates, with the prefixes of the macros that conditions test.
const GENERATED: [(&str, &str); 5] = [
    ("version.h", "LINUX_VERSION_ KERNEL_VERSION"),
    ("utsrelease.h", "UTS_RELEASE"),
    (
        "bounds.h",
        "NR_PAGEFLAGS MAX_NR_ZONES NR_CPUS_BITS SPINLOCK_SIZE LRU_GEN_WIDTH __LRU_REFS_WIDTH",
    ),
    ("unistd", "__NR_"),
    ("mach-types.h", "MACH_TYPE_"),
];

fn starts(prefixes: &str, name: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// Whether a standard C or C++ header may define `name`. Returns `None` for any other header.
pub fn standard_header_defines(header: &str, name: &str) -> Option<bool> {
    let is_error_number = || {
        name.len() > 2
            && name.starts_with('E')
            && name.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
    };
    let defines = |&(stem, prefixes): &(&str, &str)| {
        starts(prefixes, name) || (stem == "errno" && is_error_number())
    };
    let stem = header.strip_suffix(".h").or_else(|| header.strip_prefix('c'));
    let is_own = match STANDARD.iter().find(|(known, _)| Some(*known) == stem) {
        Some(standard) => defines(standard),
        // A C++ standard header may include any header of the C library.
        None if crate::word_list::has(CPP_STANDARD, header) => STANDARD.iter().any(defines),
        None => return None,
    };
    // These come with the compiler, and include nothing of the C library.
    let is_freestanding =
        matches!(stem, Some("stdarg" | "stdbool" | "stddef" | "stdalign" | "iso646"));
    Some(
        is_own
            || (!is_freestanding
                && is_reserved(name)
                && starts(
                    "__GLIBC __UCLIBC __NEWLIB _NEWLIB __BIONIC __USE_ __WORDSIZE __BYTE_ORDER __BIG_ENDIAN __LITTLE_ENDIAN _POSIX _XOPEN _DEFAULT_SOURCE _GLIBCXX _LIBCPP __cpp_lib __bool_true _IO",
                    name,
                )),
    )
}

/// Whether a header that comes with an SDK's toolchain, or that its build generates, may define
/// `name`.
pub fn toolchain_header_defines(name: &str) -> bool {
    const POSIX_AND_DEVICETREE: &str =
        "O_ S_I F_ FD_ DT_ PTHREAD_ SCHED_ POLL CLOCK_ TIOC FIO MAXPATH";
    let is_standard = |(stem, _): &(&str, &str)| {
        standard_header_defines(&format!("{stem}.h"), name) == Some(true)
    };
    starts(POSIX_AND_DEVICETREE, name) || STANDARD.iter().any(is_standard)
}

/// Whether a header that Kbuild generates may define `name`.
pub fn generated_header_defines(header: &str, name: &str) -> bool {
    let file_name = paths::file_name(header);
    GENERATED.iter().any(|(start, prefixes)| file_name.starts_with(start) && starts(prefixes, name))
}
