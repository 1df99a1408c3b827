//! What the scanner alone gets right. `crag-graph` tests the answers under a config.

use mortise_conditions::Cond;
use mortise_sdk::outline::{DefinitionKind, Outline, Refusal, UsageKind};

fn condition(outline: &Outline, mut guard: u32) -> Cond {
    let mut parts = Vec::new();
    while guard != 0 {
        let own = &outline.guards[guard as usize - 1];
        parts.insert(0, Cond::parse(outline.texts()[own.expression as usize]));
        guard = own.parent;
    }
    Cond::all(parts)
}

/// Each definition with its usages, such as `f: a, &b[COND]`. ` / ` is a line break.
fn summary(source: &str) -> String {
    let outline = grammar_c::parse("a.c", source.replace(" / ", "\n").as_bytes()).unwrap();
    let texts = outline.texts();
    let named = |sign: &str, name: u32, guard| match condition(&outline, guard) {
        Cond::True => format!("{sign}{}", texts[name as usize]),
        cond => format!("{sign}{}[{cond}]", texts[name as usize]),
    };
    let lines = outline.definitions.iter().zip(1..).filter_map(|(definition, id)| {
        let usages = outline.usages.iter().filter(|usage| usage.within == id).map(|usage| {
            let sign = match usage.kind {
                UsageKind::Call => String::new(),
                UsageKind::MemberCall => "->".to_owned(),
                UsageKind::Macro => "#".to_owned(),
                UsageKind::Reference if usage.qualifier == 0 => "&".to_owned(),
                UsageKind::Reference => format!(".{}=", texts[usage.qualifier as usize]),
            };
            named(&sign, usage.name, usage.guard)
        });
        let usages = usages.collect::<Vec<_>>().join(", ");
        let sign = match definition.kind {
            DefinitionKind::Function => "",
            _ if usages.is_empty() => return None,
            DefinitionKind::Macro => "#",
            _ => "=",
        };
        Some(
            format!("{}: {usages}", named(sign, definition.name, definition.guard))
                .trim()
                .to_owned(),
        )
    });
    lines.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|(source, expected)| summary(source) != *expected);
    let wrong: Vec<_> =
        wrong.map(|(source, _)| format!("{source}\n  gave {}", summary(source))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_name_is_found_among_attributes() {
    let headers = [
        "static int __init f(void)",
        "asmlinkage u32 f(char __user *p)",
        "item_t * __cold f(void)",
        "static void __acquires(l) f(void)",
        "void f(void) __releases(l)",
        "void f() __releases(&p->lock) __acquires(l)",
        "__printf(1, 2) void f(char *s, ...)",
        "struct item f(void)",
        "struct item *f(x_t x)",
        "enum e __attribute__((cold)) f(void)",
        "void (*f(int x))(int)",
        "struct s (*f(int x))(int)",
        "int (f)(int x)",
        "int f(x, y) int x; char *y;",
        "int ZEXPORT f OF((int x))",
        "int (*f(void))[3]",
        "f()",
        "API(int) f(ctx_t *c)",
        "DECLARE(int x) / static int f(void)",
        "extern \"C\" { int f(void)",
    ];
    for header in headers {
        // A macro before the header is listed first, as a use at file scope.
        let found = summary(&format!("{header} {{ return a(); }}"));
        assert_eq!(found.rsplit("; ").next(), Some("f: a"), "{header}");
    }
}

#[test]
fn types_and_prototypes_are_not_functions() {
    check(&[
        ("struct __aligned(8) s { int (*open)(void); }; int g(void);", ""),
        ("typedef struct __attribute__((packed)) { int x; } t; enum { A = B(1) };", ""),
        ("void f(void) { extern int g(void); int h(int); struct s { int x; } v; a(); }", "f: a"),
    ]);
}

#[test]
fn a_macro_can_be_the_header() {
    check(&[
        ("SYSCALL_DEFINE1(ping, int, fd) { return a(fd); }", "sys_ping: #SYSCALL_DEFINE1, a"),
        ("SYSCALL_DEFINE0(ping) { return a(); }", "sys_ping: #SYSCALL_DEFINE0, a"),
        (
            "COMPAT_SYSCALL_DEFINE2(ping, int, x, char __user *, p) { a(p); }",
            "compat_sys_ping: #COMPAT_SYSCALL_DEFINE2, a",
        ),
        ("BPF_CALL_1(lookup, struct map *, m) { a(m); }", "lookup: #BPF_CALL_1, a"),
        ("TEST_F(net, sends) { a(); }", "net_sends: #TEST_F, a"),
        (
            "static int FNAME(walk)(int l) { FNAME(step)(l); }",
            "FNAME(walk): #FNAME, #FNAME, &step, FNAME(step)",
        ),
        (
            "static int FNAME(\r\nwalk)(int l) { FNAME(\r\nstep)(l); }",
            "FNAME(walk): #FNAME, FNAME, &step",
        ),
        ("unsigned xstrtou(_range)(char *s) { a(); }", "xstrtou(_range): #xstrtou, a"),
        ("IF_A(short v[] = ) IF_B(int v[] = ) { 1 };", ""),
        ("static u32 READ_REG(struct dev *d) { a(); }", "READ_REG: a"),
    ]);
}

#[test]
fn what_only_looks_like_a_call_is_told_apart() {
    check(&[
        ("void f(int p) { for_each_item(p, a()) { b(p); } }", "f: #for_each_item, a, b"),
        ("void f(int i) { for_each_slot(i) a(i); }", "f: #for_each_slot, a"),
        ("int f(void) { return container_of(a(), struct item, node); }", "f: #container_of, a"),
        ("void f(s *p) { p->open(); (*p->close)(); }", "f: ->open, ->close"),
        (
            "void f(void (*cb)(int), fn_t go) { int (*l)(void) = a; cb(1); go(); l(); }",
            "f: &a, ->*, ->*, ->*",
        ),
        ("void f(void) { { int a = 0; } a(); struct stat s; stat(&s); }", "f: a, stat"),
        ("int f(void) { return sizeof(a()) + __builtin_expect(b(), 0); }", "f: b"),
        (
            "void f(int p) { (a)(); (free)(p); (*b)(p); p = (size_t)(p + 1) + sizeof c(); }",
            "f: a, free, b",
        ),
        ("void f(s *p) { if (p->x) (*p->go)(); }", "f: ->go"),
        (
            "void (*hook)(void) = a; fn_t *other; void f(void) { hook(); other = b; (*other)(); }",
            "=hook: .hook=a; f: ->hook, .other=b, ->other",
        ),
        ("void f(void) { puts(\"a()\"); /* b() */ c('('); }", "f: puts, c"),
        ("void f(void) { BEGIN / a(); x = ({ int y = b(); y; }); }", "f: a, b"),
    ]);
}

#[test]
fn references_keep_the_member_that_holds_them() {
    check(&[
        (
            "struct ops o = { .open = a, / #ifdef A / .sleep = b, / #endif / };",
            "=o: .open=a, .sleep=b[defined(A)]",
        ),
        ("void f(s *p) { p->open = &a; enqueue(p, (fn)b, FLAG); }", "f: .open=a, enqueue, &b"),
        (
            "module_init(start); static DECLARE_WORK(W, run);",
            "=module_init: #module_init, &start; =DECLARE_WORK: #DECLARE_WORK, &W, &run",
        ),
    ]);
}

#[test]
fn directives_may_cut_through_syntax() {
    check(&[
        (
            "#ifdef A / int f(int x, int y) { / #else / int f(int x) { / #endif / a(); } void g(void) {}",
            "f[defined(A)]: a; g:; f[!defined(A)]: a",
        ),
        ("#if A / int f(int x) / #else / int f(void) / #endif / { a(); }", "f[A]: a; f[!A]: a"),
        ("void f(void) { / #if A / if (a()) { b(); } else / #endif / c(); }", "f: a[A], b[A], c"),
        (
            "void f(void){ / #if A / if (a()) { / #else / if (b()) { / #endif / g(); } }",
            "f: a[A], g, b[!A]",
        ),
        (
            "void f(void) { / #ifdef A / if (a()) { / #endif / #ifndef A / if (b()) { / #endif / c(); } } int g() {}",
            "f: a[defined(A)], c, b[!defined(A)]; g:",
        ),
        (
            "void f(void) { / #if 0 / it's old { a(); / #else / b(); / #endif / } int g() {}",
            "f: b; g:",
        ),
        ("#if 0 / void old(void) { a(); } / #endif", "old[0]: a[0]"),
        (
            "#ifdef __cplusplus / extern \"C\" { / #endif / int f() {} / #ifdef __cplusplus / } / #endif",
            "f:",
        ),
    ]);
}

#[test]
fn include_guards_are_not_conditions() {
    check(&[
        ("#ifndef M_H / #define M_H / int f() {} / #endif / int g() {}", "f:; g:"),
        ("#if !defined(once) / #define once 1 / int f() {} / #endif", "f:"),
        ("#ifndef f / #define f f / int f() {} / #endif / int g() {}", "f[!defined(f)]:; g:"),
    ]);
}

#[test]
fn constants_decide_what_is_reached() {
    let on = |body: &str| format!("void f(int x) {{ {} }}", body.replace('@', "IS_ENABLED(A)"));
    for (body, expected) in [
        ("if (@ && a()) b(); else c();", "a[@], b[@], c"),
        ("if (!@ || x) return; a();", "a[@]"),
        ("if (@ || x) a(); b();", "a, b"),
        ("return @ ? a() : b();", "a[@], b[!@]"),
        ("if (unlikely(!@)) goto out; a(); out: b();", "a[@], b"),
        ("if (@) goto out; return; out: b();", "b[@]"),
        ("TRY(x, out); if (@) goto out; return; out: b();", "TRY, &out, b"),
        ("switch (x) { case 1: if (!@) break; a(); case 2: b(); } c();", "a[@], b, c"),
        ("while (x) { if (@) continue; a(); } b();", "a[!@], b"),
        ("if (@) { if (x) return; } a();", "a"),
        ("if (@) return; else return; a();", "a[0]"),
        ("if (0) a(); else b(); do { c(); } while (0); d();", "a[0], b, c, d"),
        (" / #if B / return; / #endif / a();", "a[!B]"),
        (" / #if B / if (x) / #endif / return; / a();", "a"),
        (" / #if B / if (@) a(); else / #endif / b();", "a[B && @], b"),
        (
            "switch (x) { case 1: break; / #if B / case 2: a(); break; / #endif / default: b(); }",
            "a[B], b",
        ),
        ("goto in; while (a()) { b(); in: c(); } d();", "a, b, c, d"),
        ("if (@) goto in; return; do { a(); in: b(); } while (c());", "a[@], b[@], c[@]"),
        ("goto out; for (;;) { a(); again: b(); } out: if (x) goto again;", "a, b"),
        ("switch (x) { case 0: return; do { a(); case 1: b(); } while (x); }", "a, b"),
        ("if (@) while (x) { again: a(); switch (x) { case 1: b(); } }", "a, b"),
        ("if (LEVEL > 2) a();", "a[LEVEL > 2]"),
    ] {
        let expected = format!("f: {}", expected.replace('@', "IS_ENABLED(A)"));
        assert_eq!(summary(&on(body)), expected, "{body}");
    }
}

#[test]
fn continued_lines_are_joined_first() {
    check(&[
        ("void f(void) { // note \\ / b(); / a(); }", "f: a"),
        ("void f(void) { lo\\ / ng_name(); }", "f: long_name"),
        ("#if A && \\\r / B /* x / */ / int f() {} / #endif", "f[A && B]:"),
    ]);
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let text = "/* caf\u{e9} */\n#if A && \\\n B\nvoid f(void)\n{\n\ta();\n}\n#endif\n";
    let places = |bytes: Vec<u8>| {
        let outline = grammar_c::parse("a.c", &bytes).unwrap();
        let (f, a) = (&outline.definitions[0], &outline.usages[0]);
        (f.line, f.last_line, a.line, condition(&outline, a.guard).to_string())
    };
    for bytes in [
        text.into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        text.chars().map(|c| c as u8).collect(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(places(bytes), (4, 7, 6, "A && B".to_owned()));
    }
    assert_eq!(grammar_c::parse("a.c", b"\x7fELF\0\0"), Err(Refusal::Skipped("binary".into())));
}

#[test]
fn a_broken_function_costs_no_other() {
    check(&[
        ("void f(void) { /  if (a()) { /  b(); / } / void g(void) { c(); }", "f: a, b; g: c"),
        ("void f(void) { a(; } void g(void) { c(); }", "f: a; g: c"),
        (
            "void f(int x) { /  LOCK(x) /  a(); /  } /  b(); / } / void g(void) { c(); }",
            "f: #LOCK, a, b; g: c",
        ),
        ("} ) #endif / #else / void g(void) { c();", "g: c"),
    ]);
}

#[test]
fn deep_nesting_keeps_its_calls() {
    for (open, close) in [("(", ")"), ("{", "}"), ("if (x) ", ""), ("({", ";})"), ("x ? 1 : ", "")]
    {
        let source =
            format!("void f(int x) {{ {}a(){}; }}", open.repeat(20_000), close.repeat(20_000));
        assert_eq!(
            summary(&source),
            r#"f: a[PAST_LIMIT("code that is nested too deeply")]"#,
            "{open}"
        );
    }
}

#[test]
fn token_soup_gives_a_sound_outline() {
    let pieces = "( ) { } [ ] ; , : ? = && || ! * -> # \\\n \" ' /* */ // f A IS_ENABLED IF_X 0 if else \
        for do while switch case goto return struct static int sizeof \n#if\tA\n \n#if\t0\n \n#else\n \
        \n#elif\tB\n \n#endif\n \n#define\t \n#define\tm( \n#ifndef\tA\n \n#include\t< \n f(){";
    let pieces: Vec<_> = pieces.split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..2_000 {
        let source: Vec<_> =
            (0..rng.usize(..40)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let source = source.join(" ");
        let outline =
            std::panic::catch_unwind(|| grammar_c::parse("a.c", source.as_bytes()).unwrap());
        let outline = outline.unwrap_or_else(|_| panic!("{source:?}"));
        let is_sound = |usage: &mortise_sdk::outline::Usage| {
            usage.within as usize <= outline.definitions.len()
                && usage.guard as usize <= outline.guards.len()
                && (usage.name as usize) < outline.texts().len()
        };
        assert!(outline.usages.iter().all(is_sound), "{source:?}");
    }
}
