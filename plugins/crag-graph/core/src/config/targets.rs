//! Settings such as `GOOS=linux` or `feature=a,b`, each of which decides a family of names.

/// Rust's `key = "value"` is the name `key_value` in a guard.
const RUST_KEYS: [&str; 11] = [
    "feature",
    "panic",
    "target_abi",
    "target_arch",
    "target_endian",
    "target_env",
    "target_family",
    "target_feature",
    "target_os",
    "target_pointer_width",
    "target_vendor",
];
const UNIX_SYSTEMS: [&str; 14] = [
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "haiku",
    "hurd",
    "illumos",
    "ios",
    "linux",
    "macos",
    "netbsd",
    "openbsd",
    "solaris",
];
const OTHER_SYSTEMS: [&str; 5] = ["js", "plan9", "wasip1", "windows", "zos"];
const GO_ARCHITECTURES: [&str; 14] = [
    "_386", "amd64", "arm", "arm64", "loong64", "mips", "mips64", "mips64le", "mipsle", "ppc64",
    "ppc64le", "riscv64", "s390x", "wasm",
];

pub fn is_key(name: &str) -> bool {
    matches!(name, "GOOS" | "GOARCH" | "default_features") || RUST_KEYS.contains(&name)
}

/// Whether Rust's or Go's compiler sets this name by itself, from the target or the build profile.
pub fn is_predefined(name: &str) -> bool {
    const OTHERS: [&str; 9] = [
        "unix",
        "windows",
        "cgo",
        "gc",
        "gccgo",
        "debug_assertions",
        "overflow_checks",
        "panic_abort",
        "panic_unwind",
    ];
    let lists = [&OTHERS[..], &UNIX_SYSTEMS, &OTHER_SYSTEMS, &GO_ARCHITECTURES];
    lists.iter().any(|list| list.contains(&name))
        || ["target_", "go1_", "goexperiment_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Whether `name` is set by a key such as `GOOS`. Returns `None` if no key with a value decides it.
pub fn implies<'a>(name: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> Option<bool> {
    if name.starts_with(|c: char| c.is_ascii_uppercase()) {
        return None;
    }
    if let Some((key, wanted)) =
        RUST_KEYS.iter().find_map(|key| Some((key, name.strip_prefix(key)?.strip_prefix('_')?)))
    {
        let as_name = |value: &str| value.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let values = value_of(key)
            .or_else(|| value_of("target_os").filter(|_| *key == "target_family").map(family))?;
        return Some(
            values.split([',', ' ']).any(|value| as_name(value.trim_matches('"')) == wanted),
        );
    }
    if GO_ARCHITECTURES.contains(&name) {
        return Some(value_of("GOARCH")? == name.trim_start_matches('_'));
    }
    let system = || value_of("GOOS").or_else(|| value_of("target_os"));
    if matches!(name, "unix" | "windows") {
        return Some(value_of("target_family").or_else(|| system().map(family))? == name);
    }
    if UNIX_SYSTEMS.contains(&name) || OTHER_SYSTEMS.contains(&name) {
        let system = value_of("GOOS")?;
        let derived = [("android", "linux"), ("illumos", "solaris"), ("ios", "darwin")];
        return Some(system == name || derived.contains(&(system, name)));
    }
    None
}

fn family(system: &str) -> &str {
    if UNIX_SYSTEMS.contains(&system) { "unix" } else { system }
}
