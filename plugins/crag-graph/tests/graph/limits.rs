//! A limit changes no answer on real code, and the answer says so where one must.

use serde_json::json;

use crate::asking::branch;
use crate::support::Tree;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn a_program_gets_the_whole_list_and_a_model_a_page_that_fits() {
    let tree = Tree::new(&lines(2500, |n| {
        format!("void a_function_with_a_long_name_{n}(void) {{ leaf(); }}")
    }));
    let all = tree.value("get_callers", json!({"func": "leaf"}));
    assert_eq!(
        (all["callers"].as_array().unwrap().len(), &all["next_cursor"]),
        (2500, &json!(null))
    );
    let (mut arguments, mut rows) = (json!({"func": "leaf", "limit": 5000}), 0);
    loop {
        let page = tree.text("get_callers", arguments.clone());
        assert!(page.len() < 45_000);
        rows += page.matches("─ a_function").count();
        let Some((_, cursor)) = page.split_once("cursor=") else { break };
        arguments["cursor"] = cursor.trim().into();
    }
    assert_eq!(rows, 2500);
}

#[test]
fn a_program_never_takes_a_stopped_walk_for_the_whole() {
    let tree = Tree::new(&lines(3100, |n| format!("void f{n}(void) {{ leaf(); }}")));
    assert!(
        tree.text("get_callers", json!({"func": "leaf", "depth": 2}))
            .contains("Stopped after depth 1")
    );
    assert!(tree.error("get_callers", json!({"func": "leaf", "depth": 2})).contains("too large"));
}

#[test]
fn a_source_is_judged_by_all_of_its_includers() {
    let tree = Tree::new(&format!("--- part.c / {}", branch("N == 39")));
    for n in 0..40 {
        tree.write(&format!("u{n}.c"), &format!("#define N {n}\n#include \"part.c\"\n"));
    }
    assert_eq!(tree.load("").arms(), "on off");
}

#[test]
fn a_long_macro_is_evaluated() {
    let sum = lines(200, |_| "1 +".into()).replace('\n', " ");
    assert_eq!(
        Tree::new(&format!("#define N ({sum} 0) / {}", branch("N == 200"))).load("").arms(),
        "on"
    );
}

#[test]
fn every_subclass_counts() {
    let classes = lines(40, |n| {
        format!(
            "class R{n}:\n    def done(self): pass\nclass C{n}(Base):\n    def make(self) -> R{n}: pass"
        )
    });
    let tree = Tree::new(&format!(
        "--- a.py\nclass Base:\n    def make(self): pass\n{classes}def f(b: Base):\n    b.make().done()\n"
    ));
    assert!(tree.callers("R39.done").starts_with("f@"));
}

#[test]
fn a_name_past_the_depth_of_imports_is_told_of_each_time() {
    let tree = Tree::new(
        "--- m0.py / def leaf(): pass / --- top.py / from m80 import leaf / def f(): leaf()",
    );
    (1..=80)
        .for_each(|n| tree.write(&format!("m{n}.py"), &format!("from m{} import leaf\n", n - 1)));
    for _ in 0..2 {
        assert!(tree.notes("get_callers", "leaf").contains("past a limit"));
    }
}

#[test]
fn ten_thousand_arms_are_decided() {
    let arms = lines(10_000, |n| format!("#elif CONFIG_N == {n}\ng{n}();"));
    let tree = Tree::new(&format!("void f(void) {{\n#if 0\n{arms}#endif\n}}"));
    assert_eq!(tree.value("get_callees", json!({"func": "f"}))["total"], 10_000);
    assert_eq!(tree.load("N=9999").arms(), "g9999");
}

#[test]
fn a_declaration_that_a_stray_brace_ends_hides_no_call() {
    for end in ["type name }", "extern \"C\" { type name }"] {
        let tree = Tree::new(&format!("void f(void) {{ name(); }} / {end}"));
        assert_eq!(tree.callers("name"), "f@a.c:1", "{end}");
    }
}

#[test]
fn a_model_gets_the_calls_of_only_the_definitions_that_it_is_shown() {
    let programs: String =
        (10..35).map(|n| format!("--- p{n}.c / int main(void) {{ step{n}(); }} / ")).collect();
    let tree = Tree::new(&programs);
    let text = tree.text("get_callees", json!({"func": "main"}));
    assert!(text.contains("step29") && !text.contains("step30"), "{text}");
    assert!(
        text.contains("25 functions have this name, and 20 are shown with their calls"),
        "{text}"
    );
    assert_eq!(tree.value("get_callees", json!({"func": "main"}))["total"], 25);
}
