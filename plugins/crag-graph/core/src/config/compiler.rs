//! The macros that a C compiler predefines.

use std::rc::Rc;

use super::features;
use super::toolchain::{Family, Toolchain};
use crate::word_list::has;

/// What is known about one predefined macro.
#[derive(Debug, PartialEq)]
pub enum Predefined {
    Defined(Rc<str>),
    /// It is defined, with a value that is not known.
    SomeValue,
    /// It is defined as one of these numbers.
    OneOf(std::ops::RangeInclusive<u32>),
    Undefined,
    Unknown,
}

struct Architecture {
    /// The prefixes of its target triples.
    triples: &'static str,
    /// The Linux option that selects it, without `CONFIG_`.
    option: &'static str,
    /// The macros that are always defined as 1.
    names: &'static str,
    /// The prefixes of the macros for its variants and features.
    prefixes: &'static str,
    /// The size of a pointer, or 0 if it varies.
    bytes: u8,
    is_little_endian: Option<bool>,
}

impl Architecture {
    fn pointer_bytes(&self, triple: &str, options: &[String]) -> u8 {
        let has_option = |prefixes: &str| options.iter().any(|it| starts(prefixes, it));
        let is_riscv = self.option == "RISCV";
        if has_option("-mx32 -mabi=ilp32 -march=rv32") || triple.ends_with("x32") {
            4
        } else if is_riscv && (has_option("-march=rv64") || triple.starts_with("riscv64")) {
            8
        } else if triple.starts_with("riscv32") {
            4
        } else {
            self.bytes
        }
    }
}

const X86_FEATURES: &str = "__SSE __SSSE __AVX __MMX __FMA __BMI __POPCNT __LZCNT __AES __PCLMUL \
    __SHA __F16C __ADX __RDRND __RDSEED __XOP __XSAVE __FXSR __VAES __GFNI __VPCLMUL __AMX __CET \
    __3dNOW __CRC32 __MOVBE __RTM __k8 __i486 __i586 __i686 __pentium __tune_ __code_model __SEG_";
const ARM_FEATURES: &str = "__ARM __AARCH64 __arm64 __thumb __THUMB __VFP __SOFTFP __APCS __IWMMXT";

#[rustfmt::skip]
const ARCHITECTURES: [Architecture; 12] = [
    Architecture { triples: "x86_64 amd64", option: "X86_64", names: "__x86_64__ __x86_64 __amd64__ __amd64 __MMX__ __SSE__ __SSE2__", prefixes: X86_FEATURES, bytes: 8, is_little_endian: Some(true) },
    Architecture { triples: "i386 i486 i586 i686", option: "X86_32", names: "__i386__ __i386", prefixes: X86_FEATURES, bytes: 4, is_little_endian: Some(true) },
    Architecture { triples: "aarch64 arm64", option: "ARM64", names: "__aarch64__", prefixes: ARM_FEATURES, bytes: 8, is_little_endian: Some(true) },
    Architecture { triples: "arm thumb", option: "ARM", names: "__arm__", prefixes: ARM_FEATURES, bytes: 4, is_little_endian: Some(true) },
    Architecture { triples: "riscv", option: "RISCV", names: "__riscv", prefixes: "__riscv_", bytes: 0, is_little_endian: Some(true) },
    Architecture { triples: "xtensa", option: "XTENSA", names: "__XTENSA__ __xtensa__", prefixes: "__XTENSA_ __XCHAL_", bytes: 4, is_little_endian: None },
    Architecture { triples: "mips", option: "MIPS", names: "__mips__", prefixes: "__mips _mips _MIPS __MIPS _ABI", bytes: 0, is_little_endian: None },
    Architecture { triples: "powerpc ppc", option: "PPC", names: "__powerpc__ __PPC__", prefixes: "__powerpc __PPC __ppc _ARCH_ _CALL_ __ALTIVEC __VSX __VEC __POWER", bytes: 0, is_little_endian: None },
    Architecture { triples: "s390", option: "S390", names: "__s390__", prefixes: "__s390 __zarch __VX__ __VEC", bytes: 0, is_little_endian: Some(false) },
    Architecture { triples: "loongarch", option: "LOONGARCH", names: "__loongarch__", prefixes: "__loongarch", bytes: 0, is_little_endian: Some(true) },
    Architecture { triples: "avr", option: "", names: "__AVR__ __AVR", prefixes: "__AVR_", bytes: 2, is_little_endian: Some(true) },
    Architecture { triples: "wasm", option: "", names: "__wasm__ __wasm", prefixes: "__wasm", bytes: 0, is_little_endian: Some(true) },
];

/// For each system: a word of its triples, the names that are always defined, and those that may
/// be.
#[rustfmt::skip]
const SYSTEMS: [[&str; 3]; 9] = [
    ["android", "__ANDROID__ __linux__ __linux __unix__ __unix __ELF__", "linux unix __ANDROID_API__"],
    ["linux", "__linux__ __linux __unix__ __unix __ELF__", "linux unix __gnu_linux__"],
    ["apple", "__APPLE__ __MACH__ __APPLE_CC__", "__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__"],
    ["mingw", "_WIN32 __WIN32__ __WIN32 __MINGW32__ __MSVCRT__", "WIN32 WIN64 WINNT _WIN64 __WIN64__ __MINGW64__ _X86_"],
    ["windows", "_WIN32", "_WIN64 __MINGW32__ __MINGW64__ __CYGWIN__"],
    ["freebsd", "__FreeBSD__ __unix__ __unix __ELF__", "unix"],
    ["wasi", "__wasi__", ""],
    ["-eabi", "__ELF__", ""],
    ["-elf", "__ELF__", ""],
];

/// The prefixes of the macros that gcc and clang may define for any target.
const GNU_PREFIXES: &str = "__GNUC __GNUG __GCC_ __GXX_ __clang __llvm __STDC __SIZEOF_ __has_ __is_ __cpp_ \
    __INT_ __INT8 __INT16 __INT32 __INT64 __INTMAX __INTPTR __UINT __FLT __DBL __LDBL __DEC __BFLT __ATOMIC_ __WCHAR_ __WINT_ __PTRDIFF_ __SIZE_ __SIG_ATOMIC_ \
    __CHAR __SCHAR_ __SHRT_ __LONG_ __BOOL_ __BITINT __POINTER_ __BIGGEST_ __FINITE_ __FLOAT_ __FP_FAST __SSP \
    __PIC__ __pic__ __PIE__ __pie__ __NO_INLINE__ __NO_MATH_ __EXCEPTIONS __DEPRECATED __USER_LABEL_ \
    __REGISTER_ __VERSION__ __LINE__ __FILE __DATE__ __TIME __COUNTER__ __BASE_FILE__ __INCLUDE_LEVEL__ \
    __GLIBCXX_TYPE __BIG_ENDIAN__ __LITTLE_ENDIAN__ __BLOCKS__ _OPENMP";

/// Reserved names that no compiler defines for an ordinary compilation.
const NEVER: [&str; 9] = [
    "__ASSEMBLY__",
    "__ASSEMBLER__",
    "__CHECKER__",
    "__GENKSYMS__",
    "__KERNEL__",
    "__OBJC__",
    "__BINDGEN__",
    "__clang_analyzer__",
    "__DOXYGEN__",
];

fn starts(prefixes: &str, name: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// Whether C reserves the name for the compiler and its library.
pub fn is_reserved(name: &str) -> bool {
    matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..])
}

/// Whether the name describes gcc or clang itself, so that no choice of target would set it.
pub fn is_built_in(name: &str) -> bool {
    // The C library has many names with the same starts, such as `__SIZE_T` and `__FLOAT_WORD_ORDER`.
    let is_type_guard =
        name.ends_with("_T__") && !name.starts_with("__SIZEOF_") || name.ends_with("_H__");
    let has_any_ending = starts(
        "__GCC_ __GXX_ __GNUC_EXECUTION __GNUC_WIDE __clang __has_ __is_ __cpp_ __ATOMIC_ __FP_FAST __EXCEPTIONS __DEPRECATED __GLIBCXX_ _OPENMP",
        name,
    );
    starts(GNU_PREFIXES, name)
        && (has_any_ending || name.ends_with("_C") || name.ends_with("__") && !is_type_guard)
}

/// Whether gcc and clang define the name for every target, to describe a standard integer type.
fn describes_integer(name: &str) -> bool {
    is_built_in(name)
        && starts(
            "__INT __UINT __WCHAR_ __WINT_ __SIZE_ __PTRDIFF_ __SIG_ATOMIC_ __CHAR16_ __CHAR32_",
            name,
        )
        && (name.ends_with("_TYPE__") || name.ends_with("_MAX__"))
        && !name.contains("128")
}

/// A compiler and its target, as far as they are known.
#[derive(Default)]
pub struct Compiler {
    toolchain: Toolchain,
    architecture: Option<&'static Architecture>,
    system: Option<&'static [&'static str; 3]>,
    bytes: u8,
    is_little_endian: Option<bool>,
    /// Whether the command line is fully known, so that an absent option is off.
    knows_options: bool,
    may_sanitize: bool,
    /// Whether this is gcc or clang with a known target, so that any macro not listed here is
    /// undefined.
    is_complete: bool,
}

impl Compiler {
    pub fn new(toolchain: &Toolchain) -> Self {
        let has_option = |option: &str| toolchain.options.iter().any(|it| it == option);
        let triple = match toolchain.triple.as_str() {
            triple if triple.starts_with("x86_64") && has_option("-m32") => "i686",
            triple => triple,
        };
        let architecture = ARCHITECTURES.iter().find(|it| starts(it.triples, triple));
        let system = SYSTEMS.iter().find(|[word, ..]| toolchain.triple.contains(word));
        let cpu = triple.split('-').next().unwrap_or_default();
        let is_big = has_option("-mbig-endian") || cpu.ends_with("eb") || cpu.ends_with("_be");
        let is_little = cpu.ends_with("el") || cpu.ends_with("le");
        let is_gnu = matches!(toolchain.family, Some(Family::Gcc | Family::Clang));
        Self {
            toolchain: toolchain.clone(),
            architecture,
            system,
            bytes: architecture.map_or(0, |it| it.pointer_bytes(triple, &toolchain.options)),
            is_little_endian: (is_big || is_little)
                .then_some(is_little)
                .or(architecture.and_then(|it| it.is_little_endian)),
            knows_options: is_gnu,
            may_sanitize: true,
            is_complete: is_gnu && architecture.is_some() && system.is_some(),
        }
    }

    /// The compiler of a Linux build. `value` is given an option's name without `CONFIG_`.
    pub fn of_kernel(value: impl Fn(&str) -> Option<Rc<str>>) -> Self {
        let is_set = |option: &str| value(option).is_some();
        let architecture =
            ARCHITECTURES.iter().find(|it| !it.option.is_empty() && is_set(it.option));
        let is_chosen = is_set("CPU_BIG_ENDIAN") || is_set("CPU_LITTLE_ENDIAN");
        let family = if is_set("CC_IS_CLANG") { Family::Clang } else { Family::Gcc };
        let version = value(if family == Family::Gcc { "GCC_VERSION" } else { "CLANG_VERSION" });
        let version = version.and_then(|it| it.parse::<u32>().ok()).filter(|&it| it > 0);
        let version = version.map_or(Vec::new(), |it| vec![it / 10_000, it / 100 % 100, it % 100]);
        // Kbuild always optimizes. Whether it sanitizes a file is known only if it does so for none.
        let options = vec!["-O2".to_owned()];
        Self {
            may_sanitize: is_set("KASAN") || is_set("KCSAN"),
            toolchain: Toolchain { family: Some(family), version, options, ..Toolchain::default() },
            architecture,
            system: SYSTEMS.iter().find(|[word, ..]| *word == "linux"),
            bytes: if is_set("64BIT") { 8 } else { architecture.map_or(0, |it| it.bytes.max(4)) },
            is_little_endian: (is_chosen.then(|| is_set("CPU_LITTLE_ENDIAN")))
                .or(architecture.and_then(|it| it.is_little_endian)),
            knows_options: false,
            is_complete: true,
        }
    }

    /// The gcc that an SDK builds firmware with, which is for no operating system. It is `None` if
    /// the options name no architecture.
    pub fn of_firmware(value: impl Fn(&str) -> Option<Rc<str>>) -> Option<Self> {
        let compiler = Self::of_kernel(|option| {
            value(option).or_else(|| value(&format!("IDF_TARGET_ARCH_{option}")))
        });
        let system = SYSTEMS.iter().find(|[word, ..]| *word == "-elf");
        compiler.architecture.is_some().then_some(Self { system, ..compiler })
    }

    /// Answers `__has_attribute(name)` or `__has_builtin(name)`, where that is known.
    pub fn supports(&self, operator: &str, name: &str) -> Option<bool> {
        features::is_supported(
            self.toolchain.family?,
            self.toolchain.version.first().copied(),
            operator,
            name,
        )
    }

    pub fn has_system_headers(&self) -> bool {
        self.toolchain.has_system_headers
    }

    /// Whether a reserved name that [`Compiler::predefined`] does not list is surely not defined.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Looks up a predefined macro. Returns `None` if no known compiler defines the name.
    pub fn predefined(&self, name: &str) -> Option<Predefined> {
        if !is_reserved(name) && !has("linux unix i386 WIN32 WIN64 WINNT", name) {
            return None;
        }
        // Programs, not compilers, define `__STDC_WANT_*` and `*_MACROS`, to request library
        // features.
        if NEVER.contains(&name) || name.starts_with("__STDC_WANT_") || name.ends_with("_MACROS") {
            return Some(Predefined::Undefined);
        }
        (self.of_language(name))
            .or_else(|| self.of_compiler(name))
            .or_else(|| self.of_data_model(name))
            .or_else(|| self.of_system(name))
            .or_else(|| self.of_architecture(name))
            .or_else(|| {
                (self.is_complete && describes_integer(name)).then_some(Predefined::SomeValue)
            })
            .or_else(|| is_built_in(name).then_some(Predefined::Unknown))
    }

    fn last_option(&self, prefix: &str) -> Option<&str> {
        self.toolchain.options.iter().rev().find_map(|option| option.strip_prefix(prefix))
    }

    fn is_strict(&self) -> bool {
        self.last_option("-std=").is_some_and(|it| !it.starts_with("gnu"))
            || self.last_option("-ansi").is_some()
    }

    fn of_language(&self, name: &str) -> Option<Predefined> {
        let by_options = |is_set: bool| flag(self.knows_options.then_some(is_set));
        let (standard, is_cpp) = (self.last_option("-std="), self.toolchain.is_cpp);
        let year = standard.map(|name| name.trim_start_matches(|c: char| !c.is_ascii_digit()));
        let sanitizes = |what| {
            self.toolchain
                .options
                .iter()
                .any(|it| it.starts_with("-fsanitize=") && it.contains(what))
        };
        let is_gcc = self.toolchain.family == Some(Family::Gcc);
        Some(match name {
            "__STDC__" if self.toolchain.family != Some(Family::Msvc) => flag(Some(true)),
            "__cplusplus" if !is_cpp => Predefined::Undefined,
            "__cplusplus" => match year {
                Some("98" | "03") => number(199_711),
                Some("11" | "0x") => number(201_103),
                Some("14" | "1y") => number(201_402),
                Some("17" | "1z") => number(201_703),
                Some("20") => number(202_002),
                None if is_gcc && matches!(self.toolchain.version[..], [11..=15, ..]) => {
                    number(201_703)
                }
                _ => Predefined::SomeValue,
            },
            "__STDC_VERSION__" if self.knows_options => match year {
                _ if is_cpp || self.last_option("-ansi").is_some() => Predefined::Undefined,
                Some("89" | "90") => Predefined::Undefined,
                Some("99" | "9x") => number(199_901),
                Some("11" | "1x") => number(201_112),
                Some("17" | "18") => number(201_710),
                None if is_gcc && matches!(self.toolchain.version[..], [8..=14, ..]) => {
                    number(201_710)
                }
                _ => Predefined::SomeValue,
            },
            "__STDC_HOSTED__" if self.knows_options => {
                number(self.last_option("-ffreestanding").is_none().into())
            }
            "__STRICT_ANSI__" => by_options(self.is_strict()),
            "__OPTIMIZE__" if self.last_option("-O").is_some_and(|level| level != "0") => {
                flag(Some(true))
            }
            "__SANITIZE_ADDRESS__" | "__SANITIZE_THREAD__" | "__SANITIZE_HWADDRESS__"
                if self.is_complete && !self.may_sanitize =>
            {
                Predefined::Undefined
            }
            "__OPTIMIZE__" => by_options(self.last_option("-O").is_some_and(|level| level != "0")),
            "__NO_INLINE__" => by_options(
                self.last_option("-O").is_none_or(|level| level == "0")
                    || self.last_option("-fno-inline") == Some(""),
            ),
            "__GNUC_STDC_INLINE__" | "__GNUC_GNU_INLINE__" => {
                let is_old = matches!(year, Some("89" | "90"))
                    || self.last_option("-fgnu89-inline").or(self.last_option("-ansi")).is_some();
                by_options(is_old == (name == "__GNUC_GNU_INLINE__"))
            }
            "__OPTIMIZE_SIZE__" => by_options(matches!(self.last_option("-O"), Some("s" | "z"))),
            "__FAST_MATH__" => by_options(
                self.last_option("-ffast-math").is_some() || self.last_option("-O") == Some("fast"),
            ),
            "__SANITIZE_ADDRESS__" if is_gcc => by_options(sanitizes("address")),
            "__SANITIZE_THREAD__" if is_gcc => by_options(sanitizes("thread")),
            "__SANITIZE_ADDRESS__" | "__SANITIZE_THREAD__" => Predefined::Unknown,
            "_REENTRANT" if self.last_option("-pthread").is_some() => flag(Some(true)),
            "_GNU_SOURCE" if is_cpp && self.toolchain.triple.contains("linux") => flag(Some(true)),
            _ => return None,
        })
    }

    fn of_compiler(&self, name: &str) -> Option<Predefined> {
        let version = |part: usize| {
            self.toolchain.version.get(part).map_or(Predefined::SomeValue, |&it| number(it))
        };
        let is_gnu = |name: &str| starts("__GNUC __GNUG __GCC_ __GXX_ __clang __llvm", name);
        let is_msvc = starts("_MSC_ _MSVC_ _M_ _CPP _MT _DLL", name);
        Some(match (self.toolchain.family, name) {
            (None, _) if is_gnu(name) || is_msvc => Predefined::Unknown,
            (Some(Family::Msvc), "_MSC_VER") => Predefined::SomeValue,
            (Some(Family::Msvc), _) if is_msvc => Predefined::Unknown,
            (Some(Family::Msvc), _) if is_gnu(name) => Predefined::Undefined,
            (Some(Family::Msvc), _) if name.starts_with("__has_") => Predefined::Unknown,
            (Some(_), _) if is_msvc && self.toolchain.triple.contains("msvc") => {
                Predefined::Unknown
            }
            (Some(_), "__has_include" | "__has_include_next" | "__has_attribute") => {
                Predefined::SomeValue
            }
            (Some(Family::Clang), _) if name.starts_with("__has_") => Predefined::SomeValue,
            (Some(Family::Gcc), _) if name.starts_with("__has_") => {
                let since = match name {
                    "__has_cpp_attribute" => 5,
                    "__has_builtin" => 10,
                    "__has_c_attribute" => 11,
                    "__has_feature" | "__has_extension" => 14,
                    _ => return Some(Predefined::Undefined),
                };
                match self.toolchain.version.first() {
                    Some(&major) if major < since => Predefined::Undefined,
                    Some(_) => Predefined::SomeValue,
                    None => Predefined::Unknown,
                }
            }
            (Some(_), "__GCC_ASM_FLAG_OUTPUTS__")
                if self.architecture.is_some_and(|it| it.option.starts_with("X86")) =>
            {
                flag(Some(true))
            }
            (Some(Family::Gcc), "__GNUC__") => version(0),
            // Since version 5, a series of gcc has had at most five releases.
            (Some(Family::Gcc), "__GNUC_MINOR__")
                if matches!(self.toolchain.version[..], [5..=u32::MAX]) =>
            {
                Predefined::OneOf(1..=5)
            }
            (Some(Family::Gcc), "__GNUC_PATCHLEVEL__")
                if matches!(self.toolchain.version[..], [5..=u32::MAX]) =>
            {
                Predefined::OneOf(0..=1)
            }
            (Some(Family::Gcc), "__GNUC_MINOR__") => version(1),
            (Some(Family::Gcc), "__GNUC_PATCHLEVEL__") => version(2),
            (Some(Family::Gcc), _) if starts("__clang __llvm", name) => Predefined::Undefined,
            (Some(Family::Clang), "__GNUC__") => number(4),
            (Some(Family::Clang), "__GNUC_MINOR__") => number(2),
            (Some(Family::Clang), "__clang__" | "__llvm__" | "__GNUC_PATCHLEVEL__") => number(1),
            (Some(Family::Clang), "__clang_major__") => version(0),
            (Some(_), "__GNUG__") => flag(Some(self.toolchain.is_cpp)),
            _ => return None,
        })
    }

    fn of_data_model(&self, name: &str) -> Option<Predefined> {
        let is_windows = self.system.is_some_and(|[_, names, _]| has(names, "_WIN32"));
        let pointer = Some(self.bytes).filter(|&bytes| bytes >= 4);
        let long = pointer.map(|bytes| if is_windows { 4 } else { bytes });
        let value = |value: Option<&str>| {
            value.map_or(Predefined::Unknown, |it| Predefined::Defined(it.into()))
        };
        let size = |bytes: Option<u8>| bytes.map_or(Predefined::Unknown, |it| number(it.into()));
        let is_on = |wanted: &str, little: bool| {
            let is_own = self.architecture.map(|it| it.option == wanted);
            flag(if is_own == Some(true) {
                self.is_little_endian.map(|it| it == little)
            } else {
                is_own
            })
        };
        Some(match name {
            "__ORDER_LITTLE_ENDIAN__" => number(1234),
            "__ORDER_BIG_ENDIAN__" => number(4321),
            "__ORDER_PDP_ENDIAN__" => number(3412),
            _ if self.toolchain.family == Some(Family::Msvc) => return None,
            "__BYTE_ORDER__" => {
                value(self.is_little_endian.map(|it| if it { "1234" } else { "4321" }))
            }
            "__BIG_ENDIAN__" if self.is_little_endian == Some(true) => Predefined::Undefined,
            "__LITTLE_ENDIAN__" if self.is_little_endian == Some(false) => Predefined::Undefined,
            "__AARCH64EB__" | "__AARCH64EL__" => is_on("ARM64", name.ends_with("L__")),
            "__ARMEB__" | "__ARMEL__" => is_on("ARM", name.ends_with("L__")),
            "__MIPSEB__" | "__MIPSEL__" => is_on("MIPS", name.ends_with("L__")),
            "__LP64__" | "_LP64" => flag(long.map(|bytes| bytes == 8)),
            "__ILP32__" | "_ILP32" => flag(pointer.filter(|&bytes| bytes == 8).map(|_| false)),
            "_WIN64" if is_windows => flag(pointer.map(|bytes| bytes == 8)),
            "__riscv_xlen" if self.architecture.is_some_and(|it| it.option == "RISCV") => {
                size(pointer.map(|bytes| bytes * 8))
            }
            "__CHAR_BIT__" => size(pointer.map(|_| 8)),
            "__SIZEOF_SHORT__" => size(pointer.map(|_| 2)),
            "__SIZEOF_INT__" => size(pointer.map(|_| 4)),
            "__SIZEOF_LONG__" => size(long),
            "__SIZEOF_LONG_LONG__" => size(pointer.map(|_| 8)),
            "__SIZEOF_POINTER__" | "__SIZEOF_SIZE_T__" | "__SIZEOF_PTRDIFF_T__" => size(pointer),
            "__SIZEOF_INT128__" => size(pointer.filter(|&bytes| bytes == 8).map(|_| 16)),
            "__SIZE_TYPE__" | "__UINTPTR_TYPE__" => value(
                long.filter(|_| !is_windows)
                    .map(|it| if it == 8 { "long unsigned int" } else { "unsigned int" }),
            ),
            "__PTRDIFF_TYPE__" | "__INTPTR_TYPE__" => value(
                long.filter(|_| !is_windows).map(|it| if it == 8 { "long int" } else { "int" }),
            ),
            "__SCHAR_MAX__" => value(pointer.map(|_| "0x7f")),
            "__SHRT_MAX__" => value(pointer.map(|_| "0x7fff")),
            "__INT_MAX__" => value(pointer.map(|_| "0x7fffffff")),
            "__LONG_MAX__" => {
                value(long.map(|it| if it == 8 { "0x7fffffffffffffffL" } else { "0x7fffffffL" }))
            }
            "__LONG_LONG_MAX__" => value(pointer.map(|_| "0x7fffffffffffffffLL")),
            _ => return None,
        })
    }

    fn of_system(&self, name: &str) -> Option<Predefined> {
        let names_it = |[_, always, possible]: &[&str; 3]| has(always, name) || has(possible, name);
        SYSTEMS.iter().any(names_it).then(|| match self.system {
            Some([_, always, _]) if has(always, name) => flag(Some(true)),
            Some(system) if !names_it(system) => Predefined::Undefined,
            // These are not reserved, so strict ISO C leaves them out.
            Some(_) if has("linux unix", name) && self.knows_options => {
                flag(Some(!self.is_strict()))
            }
            _ => Predefined::Unknown,
        })
    }

    fn of_architecture(&self, name: &str) -> Option<Predefined> {
        let names_it = |it: &Architecture| has(it.names, name) || starts(it.prefixes, name);
        // `-msse4.2` defines `__SSE4_2__`.
        let feature = name.trim_matches('_').to_ascii_lowercase().replace('_', ".");
        let option = |prefix: &str| self.toolchain.options.contains(&format!("{prefix}{feature}"));
        ARCHITECTURES.iter().any(names_it).then(|| match self.architecture {
            _ if option("-mno-") => Predefined::Undefined,
            _ if option("-m") => flag(Some(true)),
            Some(own) if !names_it(own) => Predefined::Undefined,
            Some(own)
                if has(own.names, name) && (self.knows_options || !starts(own.prefixes, name)) =>
            {
                flag(Some(true))
            }
            _ => Predefined::Unknown,
        })
    }
}

fn number(value: u32) -> Predefined {
    Predefined::Defined(value.to_string().into())
}

fn flag(is_set: Option<bool>) -> Predefined {
    match is_set {
        Some(true) => number(1),
        Some(false) => Predefined::Undefined,
        None => Predefined::Unknown,
    }
}
