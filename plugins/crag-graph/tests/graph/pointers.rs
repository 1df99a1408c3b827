//! Calls through function pointers, and the paths that use them.

use expect_test::expect;
use serde_json::json;

use crate::support::Tree;

const TABLES: &str = "struct file_ops { int (*open)(void); int (*read)(void); };
    struct bus_ops { int (*read)(void); };
    int file_read(void) {} int bus_read(void) {} int plain_open(void) {} int plain_read(void) {}
    struct file_ops named = { .read = file_read }, plain = { plain_open, plain_read };
    struct bus_ops bus = { .read = bus_read };
    typedef struct file { const struct file_ops *ops; } file_t;
    struct bus_ops *find(void);
    ";

fn targets(tree: &Tree, func: &str) -> String {
    let value = tree.value("get_callees", json!({"func": func, "include_indirect": true}));
    let indirect =
        value["callees"].as_array().unwrap().iter().filter(|it| it["kind"] == "indirect");
    let name = |it: &serde_json::Value| {
        format!("{}{}", it["name"].as_str().unwrap(), if it["guessed"] == true { "?" } else { "" })
    };
    let mut names: Vec<_> = indirect.map(name).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_member_is_matched_by_the_type_of_its_struct() {
    for (function, expected) in [
        ("f(file_t *p) { p->ops->read(); }", "file_read plain_read"),
        ("f(void *p) { ((struct bus_ops *)p)->read(); }", "bus_read"),
        ("f(void) { find()->read(); }", "bus_read"),
        ("f(void) { named.open(); }", "plain_open"),
        ("f(file_t *p) { int (*own)(void) = p[0].ops->open; (*own)(); }", "plain_open"),
        ("f(void) { unknown->read(); }", "bus_read? file_read? plain_read?"),
    ] {
        assert_eq!(
            targets(Tree::new(&format!("{TABLES}void {function}")).load(""), "f"),
            expected,
            "{function}"
        );
    }
}

#[test]
fn a_path_takes_a_guess_last_and_a_plain_search_says_that_pointers_lead_there() {
    let tree = Tree::new(&format!(
        "{TABLES}void typed(file_t *p) {{ p->ops->read(); }} void f(file_t *p) {{ unknown->read(); typed(p); }}"
    ));
    let steps = |to| {
        tree.value("get_call_path", json!({"A": "f", "B": to, "include_indirect": true}))["path"]
            .as_array()
            .unwrap()
            .len()
    };
    tree.load("");
    assert_eq!((steps("file_read"), steps("bus_read")), (2, 1));
    assert_eq!(
        tree.value(
            "get_call_path",
            json!({"A": "typed", "B": "bus_read", "include_indirect": true})
        )["found"],
        false
    );
    expect![[r#"
        No path from typed to file_read.
        Config: .config
        Not linked: 1 reference and 5 indirect calls. include_indirect follows them.
        Note: A path of 1 step exists through pointers or unknown receivers, with 1 indirect step. include_indirect shows it."#]].assert_eq(&tree.text("get_call_path", json!({"A": "typed", "B": "file_read"})));
}

#[test]
fn without_a_start_the_entry_points_are_listed() {
    let tree = Tree::new(
        "void bug(void) {} / void helper(void) { bug(); } / void unused(void) { bug(); }
         SYSCALL_DEFINE0(ping) { helper(); }
         void api(void) { bug(); } / EXPORT_SYMBOL_GPL(api);
         static int setup(void) { api(); } / late_initcall(setup);
         int main(void) { helper(); }",
    );
    expect![[r#"
        Entry points that reach bug, nearest first. ⇢ is a step through a pointer.
        export  a.c:5  api → bug
        syscall  a.c:4  sys_ping → helper → bug
        main  a.c:9  main → helper → bug
        initcall  a.c:7  setup → api → bug
        Config: .config"#]]
    .assert_eq(&tree.load("").text("get_call_path", json!({"B": "bug"})));
}
