//! However large the input, no call or definition is silently lost, and time stays linear.

use mortise_sdk::outline::{Outline, Refusal, UsageKind};

use crate::{check, parse, summary};

fn repeat(count: usize, piece: &str) -> String {
    (0..count).map(|n| piece.replace('@', &n.to_string())).collect()
}

/// How many calls the functions whose names start with `f` make of those that start with `a`.
fn calls_from_f_to_a(outline: &Outline) -> usize {
    let texts = outline.texts();
    let calls = outline.usages.iter().filter(|usage| usage.kind != UsageKind::Reference);
    let names = calls.filter_map(|usage| {
        Some([outline.definitions[usage.within.checked_sub(1)? as usize].name, usage.name])
    });
    names
        .filter(|&[caller, callee]| {
            texts[caller as usize].starts_with('f') && texts[callee as usize].starts_with('a')
        })
        .count()
}

#[test]
fn every_arm_of_a_long_chain_keeps_its_calls() {
    for (name, start, end) in [("a.cc", "void f() {", "}"), ("a.cs", "class C { void f() {", "} }")]
    {
        for count in [5, 40, 10_000] {
            for (arm, after) in [("a@();", ""), ("if (x.a@()) {", "}")] {
                let arms = repeat(count, &format!("#elif N@\n{arm}\n"));
                let outline =
                    parse(name, format!("{start}\n#if A\n{arms}#endif\n{after} {end}\n")).unwrap();
                assert_eq!(calls_from_f_to_a(&outline), count, "{name}: {arm}");
            }
        }
    }
}

#[test]
fn a_header_in_each_arm_is_read_or_the_file_is_skipped() {
    let others = repeat(200, "int g@(int x) { if (x) { return h(x, x + 1); } return h(0, 1); }\n");
    let source = |count| {
        format!("{others}#if A\n{}#endif\na(); }}\n", repeat(count, "#elif N@\nint f@() {\n"))
    };
    assert_eq!(calls_from_f_to_a(&parse("a.cc", source(40)).unwrap()), 40);
    let reason = "too many #if branches that each start a definition".to_owned();
    assert_eq!(parse("a.cc", source(10_000)), Err(Refusal::Skipped(reason)));
}

#[test]
fn one_line_may_hold_many_functions() {
    const COUNT: usize = 4000;
    for (name, start, function, end) in [
        ("a.R", "", "f@ <- function() { a() }; ", ""),
        ("a.cc", "", "void f@() { a(); } ", ""),
        ("a.cs", "class C { ", "void f@() { a(); } ", "}"),
        ("a.go", "package p; ", "func f@() { a() }; ", ""),
        ("a.java", "class C { ", "void f@() { a(); } ", "}"),
        ("a.js", "", "function f@() { a() } ", ""),
        ("a.kt", "", "fun f@() { a() }; ", ""),
        ("a.lua", "", "function f@() a() end ", ""),
        ("a.m", "#import <a.h>\n", "void f@() { a(); } ", ""),
        ("a.php", "<?php ", "function f@() { a(); } ", ""),
        ("a.pl", "", "sub f@ { a(); } ", ""),
        ("a.ps1", "", "function f@ { a }; ", ""),
        ("a.py", "", "f@ = lambda: a(); ", ""),
        ("a.rb", "", "def f@; a(); end; ", ""),
        ("a.rs", "", "fn f@() { a() } ", ""),
        ("a.sh", "", "f@() { a; }; ", ""),
        ("a.sql", "", "CREATE FUNCTION f@() RETURNS int RETURN a(); ", ""),
        ("a.swift", "", "func f@() { a() }; ", ""),
        ("a.ts", "", "function f@() { a() } ", ""),
    ] {
        let line = repeat(COUNT, function);
        // A file that is mostly one line counts as minified.
        let source = format!("{start}{line}{end}{}", "\n".repeat(line.len() + 100));
        assert_eq!(calls_from_f_to_a(&parse(name, source).unwrap()), COUNT, "{name}");
    }
}

#[test]
fn long_lists_are_read_to_their_end() {
    let ends_with = |name, source: String, expected: &str| {
        let found = summary(name, &source);
        assert!(found.ends_with(expected), "{name}: {}", &found[found.len().saturating_sub(200)..]);
    };
    ends_with(
        "a.py",
        format!("def f(x):\n  ({}g) = x\n  g()\n  h()\n", repeat(1000, "v@,\n")),
        ".@item(1000).@value(); h()",
    );
    ends_with("a.java", format!("class C implements {}Z {{}}", repeat(100, "I@,\n")), "I99,Z");
    ends_with(
        "a.rb",
        format!("class C\n{}end", repeat(300, "include Module@\n")),
        &format!("Module299{}", "; include(); &Module@".repeat(0)),
    );
    ends_with(
        "a.rs",
        format!("#[cfg(a)]\n{}fn f() {{}}", repeat(500, "#[doc = \"@\"]\n")),
        "function f [defined(a)]",
    );
    ends_with(
        "lib.rs",
        format!("#[path = \"p.rs\"]\n{}mod m;", repeat(500, "#[doc = \"@\"]\n")),
        "submodule p.rs as m",
    );
    let chain = ".b()\n".repeat(60);
    ends_with("a.js", format!("x = 1; a{chain}"), "a.b()");
    assert!(!summary("a.js", &format!("a{chain}")).contains('?'));
}

#[test]
fn long_names_are_kept() {
    let name = "n".repeat(3000);
    assert_eq!(
        summary("a.py", &format!("def {name}():\n  {name}()\n")),
        format!("function {name}; {name}()")
    );
    check(&[(
        "a.kt",
        "fun `a name that is a whole sentence, as the name of a test often is`() { g() }",
        "function anamethatisawholesentenceasthenameofatestoftenis; g()",
    )]);
}

#[test]
fn what_is_past_a_limit_says_so() {
    let cfgs = summary("a.rs", &format!("{}fn f() {{}}", repeat(100, "#[cfg(a@)]\n")));
    assert!(cfgs.contains("PAST_LIMIT"), "{cfgs}");
    let nested = format!("{}void f() {{}}{}", "namespace abcdefgh {\n".repeat(60), "}".repeat(60));
    assert!(summary("a.cc", &nested).contains("PAST_LIMIT"));
    let wrapped = format!("{}g{}()", "(\n".repeat(300), ")\n".repeat(300));
    assert_eq!(summary("a.js", &wrapped), "?.g()");
    let import = format!("import {{ g }} from './{}'\n", "p".repeat(5000));
    assert_eq!(parse("a.js", import), Err(Refusal::Skipped("an import's path is too long".into())));
}
