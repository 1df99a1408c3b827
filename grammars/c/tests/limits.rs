//! However large the input, no call is silently lost and time stays linear. The larger sizes here
//! would not finish if it were quadratic.

use mortise_sdk::outline::{Outline, Refusal, Usage, UsageKind};

fn parse(source: &str) -> Outline {
    grammar_c::parse("a.c", source.as_bytes()).unwrap()
}

fn repeat(count: usize, piece: &str) -> String {
    (0..count).map(|n| piece.replace('@', &n.to_string())).collect()
}

/// Each call as `caller>callee`, with a `?` if a limit leaves it in doubt.
fn calls(outline: &Outline) -> Vec<String> {
    let texts = outline.texts();
    let mut is_doubted = vec![false];
    for guard in &outline.guards {
        let is_own = texts[guard.expression as usize].contains("PAST_LIMIT");
        is_doubted.push(is_own || is_doubted[guard.parent as usize]);
    }
    let show = |usage: &Usage| {
        let caller =
            usage.within.checked_sub(1).map_or(0, |it| outline.definitions[it as usize].name);
        let mark = if is_doubted[usage.guard as usize] { "?" } else { "" };
        format!("{}>{}{mark}", texts[caller as usize], texts[usage.name as usize])
    };
    let mut calls: Vec<_> =
        outline.usages.iter().filter(|it| it.kind == UsageKind::Call).map(show).collect();
    calls.sort();
    calls
}

#[track_caller]
fn assert_calls(source: &str, expected: &str) {
    let (found, mut expected) =
        (calls(&parse(source)), Vec::from_iter(expected.split_whitespace()));
    expected.sort_unstable();
    let difference = found.iter().zip(&expected).find(|(found, expected)| found != *expected);
    assert_eq!((difference, found.len()), (None, expected.len()));
}

#[test]
fn every_arm_of_a_long_chain_keeps_its_calls() {
    for count in [5, 300, 50_000] {
        for (arm, after) in [("a@();", ""), ("if (a@()) {", "}"), ("x = a@()", ";")] {
            let arms = repeat(count, &format!("#elif N == @\n{arm}\n"));
            let source = format!(
                "void f(void) {{\n#if 0\n{arms}#endif\n{after} }}\nvoid g(void) {{ z(); }}"
            );
            assert_calls(&source, &(repeat(count, "f>a@ ") + "g>z"));
        }
    }
}

#[test]
fn what_follows_a_long_chain_of_returns_is_in_doubt() {
    let arms = repeat(50_000, "#elif N == @\nreturn a@();\n");
    let source = format!("int f(void) {{\n#if 0\n{arms}#endif\nz(); }}");
    assert_calls(&source, &(repeat(50_000, "f>a@ ") + "f>z?"));
}

#[test]
fn a_name_in_an_unread_arm_that_may_be_a_local_is_in_doubt() {
    let arms = repeat(50_000, "#elif N == @\nif (a@()) {\n");
    let source = format!("void f(fn_t hook) {{\n#if 0\n{arms}#else\nif (hook()) {{\n#endif\n}} }}");
    assert_calls(&source, &(repeat(50_000, "f>a@ ") + "f>hook?"));
}

#[test]
fn a_header_in_each_arm_is_read_or_the_file_is_skipped() {
    let source = |count| {
        format!(
            "#if 0\n{}#endif\nz(); }}",
            repeat(count, "#elif N == @\nint f@(void) {{\n".replace("{{", "{").as_str())
        )
    };
    assert_calls(&source(300), &repeat(300, "f@>z "));
    let reason = "too many #if branches that each start a definition".to_owned();
    assert_eq!(grammar_c::parse("a.c", source(50_000).as_bytes()), Err(Refusal::Skipped(reason)));
}

#[test]
fn one_line_may_hold_many_functions() {
    for piece in ["void f@(void) { a@(); } ", "/* c */ void f@(void) { a@(); }"] {
        assert_calls(&repeat(200_000, piece), &repeat(200_000, "f@>a@ "));
    }
}

#[test]
fn a_local_hides_a_function_however_many_follow_it() {
    let locals = repeat(5000, "int v@;");
    assert_calls(
        &format!("void f(fn_t hook) {{ {{ {locals} hook(); v9(); v4000(); }} v4001(); }}"),
        "f>v4001",
    );
}

#[test]
fn a_long_chain_of_else_if_is_no_nesting() {
    let chain = repeat(20_000, "if (x == @) a@(); else ");
    assert_calls(
        &format!("void f(int x) {{ {chain} b(); c(); }}"),
        &(repeat(20_000, "f>a@ ") + "f>b f>c"),
    );
}

#[test]
fn too_many_conditions_leave_a_call_in_doubt() {
    let returns = repeat(100, "if (IS_ENABLED(A@)) return;");
    assert_calls(&format!("void f(void) {{ a(); {returns} b(); }}"), "f>a f>b?");
    let either = repeat(200, "IS_ENABLED(A@) || ");
    assert_calls(&format!("void f(void) {{ if ({either} 0) a(); b(); }}"), "f>a? f>b");
}

#[test]
fn code_outside_all_functions_keeps_its_calls() {
    assert_calls("HANDLER { a(); }\nif (b()) c();\nvoid g(void) { d(); }", ">a >b >c g>d");
}
