//! Real units, and one small one for each feature.

use std::fs;
use std::path::PathBuf;

use crate::support::Build;

/// Writes files, of which `--- path` starts each but the first, and compares the first.
#[track_caller]
fn compare(fixture: &str) -> usize {
    let directory = tempfile::tempdir().unwrap();
    for file in format!("a.c\n{}", fixture.replace(" / ", "\n")).split("--- ") {
        let (name, text) = file.split_once('\n').unwrap();
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    let [first, second] =
        ["first", "second"].map(|it| format!("-I{}", directory.path().join(it).display()));
    Build::new(&[&first, &second, "-O2"]).compare(&directory.path().join("a.c"))
}

#[test]
fn each_feature_gives_gccs_tokens() {
    for fixture in [
        "#define A B / #define B A + 1 / A B",
        "#define f(x) x * g / #define g(x) f(x) / f(2)(9)",
        "#define S(x) #x / S(  a   \"b\\n\"  '\"' + c) S() S(a/**/b)",
        "#define P(a, b) a ## b / P(x, y) P(, y) P(x, ) P(,) P(1, e) P(<, <=) P(L, \"s\")",
        "#define V(f, ...) g(f, ## __VA_ARGS__) / V(1) V(1, ) V(1, 2, 3)",
        "#define N(f, rest...) g(f , ##rest) / #define E(...) h(0, ##__VA_ARGS__) / N(1) N(1, 2) E() E(1)",
        "#define O(a, ...) g(a __VA_OPT__(, x ## a) __VA_ARGS__) / #define NONE / O(1) O(1, 2) O(1, NONE)",
        "#define NIL(x) x / #define G_0(a) NIL(G_1)(a) / #define G_1(a) NIL(a) / G_0(42)",
        "#define f(x) [x] / f / ( / 1 / ) f + f",
        "#define L __LINE__ / L / L __COUNTER__ __COUNTER__",
        "#define H \"b.def\" / #include H / #define Q(x) <x.h> / #include Q(c) / --- b.def / b / --- first/c.h / c",
        "#include <c.h> / --- first/c.h / one / #include_next <c.h> / --- second/c.h / two",
        "#if __has_include(\"b.h\") && !__has_include(<none.h>) / yes / #endif / --- b.h / b",
        "#define X 1 / #pragma push_macro(\"X\") / #undef X / X / #define X 2 / X / #pragma pop_macro(\"X\") / X",
        "#define X(a) a, / #include \"l.inc\" / #undef X / #define X(a) #a / #include \"l.inc\" / --- l.inc / X(p) X(q)",
        "#include \"o.h\" / #include \"o.h\" / --- o.h / #pragma once / once",
        "#ifndef AGAIN / #define AGAIN / first / #include \"a.c\" / #else / second / #endif",
        "#define D defined(X) || 1 / #if D && -1 > 0u && (2 || 1/0) && 'a' == 97 / yes / #elif 1 / no / #endif",
        "#def\\\nine SPL\\\nIT(x) x\\\n+1 / SPLIT(2) // comment \\\n still a comment / end",
    ] {
        assert!(compare(fixture) > 0, "{fixture}");
    }
}

#[test]
fn the_c_librarys_headers_give_gccs_tokens() {
    let headers = "assert complex ctype errno fcntl inttypes limits netinet/tcp pthread signal stdatomic stdio stdlib string \
        sys/ioctl sys/queue sys/socket sys/stat sys/wait tgmath unistd wchar";
    let includes: String =
        headers.split_whitespace().map(|it| format!("#include <{it}.h>\n")).collect();
    let uses =
        "pow(a, b) FD_SET(1, s) _IOWR('a', 1, int) TAILQ_REMOVE(h, e, f) toupper(c) WIFSIGNALED(s)";
    assert!(
        compare(&format!("#define _GNU_SOURCE\n#define _FORTIFY_SOURCE 2\n{includes}{uses}"))
            > 50_000
    );
}

#[test]
fn sqlite_gives_gccs_tokens() {
    // The host depends on this crate, so cargo has unpacked it.
    let home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let crates = fs::read_dir(home.join("registry/src"))
        .unwrap()
        .flat_map(|it| fs::read_dir(it.unwrap().path()).unwrap());
    let source = crates
        .map(|it| it.unwrap().path().join("sqlite3/sqlite3.c"))
        .find(|it| it.is_file())
        .unwrap();
    assert!(
        Build::new(&["-DSQLITE_ENABLE_FTS5", "-DSQLITE_ENABLE_RTREE"]).compare(&source) > 500_000
    );
}

#[test]
fn a_macro_bomb_is_stopped() {
    let directory = tempfile::tempdir().unwrap();
    let doubling: String = (1..60).map(|it| format!("#define A{it} A{0} A{0}\n", it - 1)).collect();
    let bombs = [
        format!("{doubling}A59"),
        format!("#define A0\n{doubling}A59"),
        format!("#define D(x) x x\n{}1{}", "D(".repeat(60), ")".repeat(60)),
        format!("#define P(x) x ## x\n#define D(x) P(x)\n{}a{}", "D(".repeat(60), ")".repeat(60)),
        format!("#define I(x) x\n{}1{}", "I(".repeat(100_000), ")".repeat(100_000)),
    ];
    let build = Build::new(&[]);
    for (index, bomb) in bombs.iter().enumerate() {
        let path = directory.path().join(format!("{index}.c"));
        fs::write(&path, bomb).unwrap();
        assert!(build.ours(&path).is_none(), "bomb {index}");
    }
}
