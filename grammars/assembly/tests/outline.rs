//! What the grammar finds in small files. ` / ` is a line break.

use std::collections::BTreeSet;
use std::process::Command;

use mortise_sdk::outline::{DefinitionKind, Outline, Refusal, UsageKind};

fn parse(name: &str, source: &str) -> Outline {
    grammar_assembly::parse(name, source.replace(" / ", "\n").as_bytes()).unwrap()
}

/// Each function, such as `.globl f: g [defined(A)] &h`.
fn describe(outline: &Outline) -> String {
    let texts = outline.texts();
    let guard = |id: u32| match id {
        0 => String::new(),
        _ => format!(" [{}]", texts[outline.guards[id as usize - 1].expression as usize]),
    };
    let functions =
        outline.definitions.iter().zip(1..).filter(|(it, _)| it.kind == DefinitionKind::Function);
    let lines = functions.map(|(function, id)| {
        let uses = outline.usages.iter().filter(|it| it.within == id).map(|it| {
            let mark = if it.kind == UsageKind::Reference { "&" } else { "" };
            format!(" {mark}{}{}", texts[it.name as usize], guard(it.guard))
        });
        format!(
            "{}{}{}",
            texts[function.signature as usize],
            guard(function.guard),
            uses.collect::<String>()
        )
    });
    lines.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(describe(&parse("a.S", source)), *expected, "{source}");
    }
}

#[test]
fn a_symbol_may_be_named_like_a_register() {
    check(&[
        (".globl s1 / s1: / call a20 / call r11 / jmp x25519 / jr t0", ".globl s1: a20 x25519"),
        ("ENTRY(x1) / bl w2 / blx r3 / tail t1", ".globl x1: w2 t1"),
    ]);
}

#[test]
fn calls_and_tail_jumps_are_found_on_each_architecture() {
    check(&[
        (
            "ENTRY(f) / call a / callq b@PLT / call *%rax / jne c; jmp d / btsl $1, e / leaq g(%rip), %rax",
            ".globl f: a b c d &g",
        ),
        (
            "ENTRY(f) / bl a / blne b / bls c @ bl no / blx r3 / bx lr / bic r0, r0, no / W(b) d / ldr r0, =e",
            ".globl f: a b c d &e",
        ),
        (
            "ENTRY(f) / BL a / b.eq b / tbz x0, #1, c / blr x1 / adr_l x0, d // bl no",
            ".globl f: a b c &d",
        ),
        (
            "ENTRY(f) / call a / jal ra, b / tail c / j d / beqz a0, e / jalr t0 / la a0, g # call no",
            ".globl f: a b c d e &g",
        ),
        ("ENTRY(f) / call8 a / call0 b / callx8 a8 / j.l c, a2 / movi a4, d", ".globl f: a b c &d"),
        (
            "ENTRY(f) / ALTERNATIVE \"call a\", \"nop; jmp b\", X86_FEATURE / ARM( bl c )",
            ".globl f: a b c",
        ),
    ]);
}

#[test]
fn a_label_is_a_function_if_it_is_declared_or_called() {
    check(&[
        (
            ".global f / f: nop / loop: jmp loop / 1: jmp 1b / jmp f / call own / own: call g",
            ".globl f: own; own: g",
        ),
        ("f: call a / .type f, @function / .size f, .-f / call no", "f: a"),
        (".globl table, f / table: .long f / f: ret", ".globl f:"),
        (
            "SYM_FUNC_START_LOCAL(f) / ret / SYM_FUNC_END(f) / SYM_FUNC_START_WEAK(g) / b f / SYM_FUNC_END(g)",
            "f:; .weak g: f",
        ),
        ("GTEXT(f) / SECTION_FUNC(TEXT, f) / bl a", ".globl f: a"),
        ("ENTRY(f) / ENTRY(g) / bl a / ENDPROC(g) / ENDPROC(f)", ".globl f: a; .globl g: a"),
        (
            "SYM_CODE_START(f) / call a / SYM_INNER_LABEL(g, SYM_L_GLOBAL) / call b / SYM_CODE_END(f) / call no",
            ".globl f: a b; .globl g: b",
        ),
        (
            "ENTRY(f) / ret / SYM_FUNC_ALIAS_WEAK(g, f) / .globl h / .set h, g / .set N, 4",
            ".globl f:; .weak g = f; .globl h = g",
        ),
    ]);
}

#[test]
fn conditions_and_macros_are_followed() {
    check(&[
        (
            "#ifdef A / ENTRY(f) / #else / ENTRY(g) / #endif / #if B / bl a / #endif",
            ".globl f: [defined(A)] a [B]; .globl g: [!(defined(A))] a [B]",
        ),
        (
            ".macro stub name, to=other / ENTRY(on_\\name) / bl \\to\\()_x / .endm / stub a, b / stub c",
            ".globl on_a: b_x; .globl on_c: other_x",
        ),
        (
            ".macro m n / .if \\n == 1 / bl a / .else / bl b / .endif / .endm / ENTRY(f) / m 1 / ENTRY(g) / m n=0",
            ".globl f: a; .globl g: b",
        ),
        (
            ".macro m / #ifdef A / bl a / #endif / .endm / ENTRY(f) / m / .ifdef X / bl b / .endif",
            ".globl f: a [defined(A)] b [?]",
        ),
    ]);
    assert_eq!(describe(&parse("a.s", "# if it's set / .globl f / f: call a")), ".globl f: a");
}

#[test]
fn macros_nest_as_deeply_as_in_the_assembler() {
    let nested = |depth: usize| {
        let macros = (1..depth).map(|n| format!(".macro m{n} / m{} / .endm / ", n - 1));
        format!(
            ".macro m0 / call g / .endm / {}ENTRY(f) / m{}",
            String::from_iter(macros),
            depth - 1
        )
    };
    check(&[(&nested(100), ".globl f: g")]);
    let refusal = grammar_assembly::parse("a.S", nested(101).replace(" / ", "\n").as_bytes());
    assert!(matches!(refusal, Err(Refusal::Skipped(reason)) if reason.contains("100 deep")));
}

#[test]
fn a_macro_bomb_is_refused() {
    let refusal =
        grammar_assembly::parse("a.S", format!(".macro m\n{}.endm\nm", "m\n".repeat(9)).as_bytes());
    assert!(matches!(refusal, Err(Refusal::Skipped(reason)) if reason.contains("8 MB")));
}

#[test]
fn gccs_own_output_has_the_calls_of_its_source() {
    let directory = tempfile::tempdir().unwrap();
    let source = "int a(int), b(int); int data = 1;
        __attribute__((noipa)) static int own(int x) { return a(x) + b(x); }
        int first(int x) { own(x); return b(data); }
        int second(int x) __attribute__((weak, alias(\"first\")));";
    std::fs::write(directory.path().join("a.c"), source).unwrap();
    for compiler in ["gcc", "aarch64-linux-gnu-gcc"] {
        let output = Command::new(compiler)
            .args(["-O2", "-S", "-o-", "a.c"])
            .current_dir(&directory)
            .output()
            .unwrap();
        let found = describe(&grammar_assembly::parse("a.s", &output.stdout).unwrap());
        let words = |line: &str| {
            line.split(' ').filter(|it| !it.starts_with('&')).collect::<Vec<_>>().join(" ")
        };
        let expected =
            ["own: a b", ".globl first: own b", ".weak second = first"].map(String::from);
        assert_eq!(
            found.split("; ").map(words).collect::<BTreeSet<_>>(),
            expected.into(),
            "{compiler}"
        );
    }
}
