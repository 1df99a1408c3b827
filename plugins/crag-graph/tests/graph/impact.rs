//! `get_impact`.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::Tree;

fn shop() -> Tree {
    let tree = Tree::new(
        r#"--- tax.py
RATE = 0.19
def rate():
    return RATE
def invoice(n):
    return n * rate()
def greet():
    return "hello"
class Cart:
    def __len__(self):
        return 1
@app.post("/pay")
def pay():
    return invoice(1)
--- conftest.py
from tax import invoice
@pytest.fixture
def bill():
    return invoice(2)
--- test_tax.py
from tax import Cart, greet, rate
def test_rate():
    assert rate()
def test_bill(bill):
    assert bill
def test_greet():
    assert greet()
def test_cart():
    assert len(Cart())
"#,
    );
    tree.commit();
    tree
}

fn names(tree: &Tree, arguments: Value, list: &str) -> String {
    let found = tree.value("get_impact", arguments);
    found[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap_or("-"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn an_edit_reaches_its_users_tests_and_entry_points_nearest_first() {
    let tree = shop();
    assert_eq!(tree.text("get_impact", json!({})), "No source has changed.");
    tree.replace("tax.py", "0.19", "0.21");
    expect![[r#"
        1 changed symbol:
          RATE  tax.py:1
        1 direct user:
          rate  tax.py:3  uses RATE
        2 tests:
          test_rate  test_tax.py:3  2 steps, via rate
          test_bill  test_tax.py:4  4 steps, via bill
        1 entry point:
          [POST /pay] pay  tax.py:13  3 steps, via invoice"#]]
    .assert_eq(&tree.text("get_impact", json!({})));
}

#[test]
fn a_removed_symbol_has_the_users_that_are_left() {
    let tree = shop();
    tree.replace("tax.py", "def greet():\n    return \"hello\"\n", "");
    expect![[r#"
        1 changed symbol:
          greet  tax.py  [removed]
        0 direct users
        2 tests:
          (top level)  test_tax.py:1  uses greet
          test_greet  test_tax.py:7  uses greet
        0 entry points"#]]
    .assert_eq(&tree.text("get_impact", json!({})));
}

#[test]
fn a_method_that_the_language_calls_reaches_the_users_of_its_class() {
    assert_eq!(names(&shop(), json!({"symbol": "Cart.__len__"}), "tests"), "test_cart");
}

#[test]
fn a_patch_counts_the_same_before_and_after_it_is_applied() {
    let (tree, patch) = (
        shop(),
        "--- a/tax.py\n+++ b/tax.py\n@@ -6,2 +6,3 @@\n def greet():\n+    print()\n     return \"hello\"\n",
    );
    for is_applied in [false, true] {
        if is_applied {
            tree.replace("tax.py", "greet():\n", "greet():\n    print()\n");
        }
        for diff in [
            patch.to_owned(),
            patch.replace('\n', "\r\n"),
            format!("diff --git a/tax.py b/tax.py\n{}", patch.trim_end()),
        ] {
            assert_eq!(names(&tree, json!({"diff": diff}), "tests"), "test_greet");
        }
    }
    assert!(tree.error("get_impact", json!({"diff": "hello"})).contains("no unified diff"));
    assert!(
        tree.error("get_impact", json!({"diff": patch.replace("greet", "wave")}))
            .contains("neither")
    );
}

#[test]
fn new_line_ends_are_no_change() {
    let tree = shop();
    tree.replace("tax.py", "\n", "\r\n");
    assert_eq!(names(&tree, json!({}), "changed"), "");
}

#[test]
fn in_c_it_gives_the_options_that_compile_the_changed_lines() {
    let tree = Tree::new(
        "struct s { / int old; / int kept; / };
int get(struct s *it) { return it->old; }
void f(void) { / #ifdef CONFIG_A / step(1); / #endif
#if defined(CONFIG_B) && !defined(CONFIG_A) / step(1); / #endif / #ifdef CONFIG_C / step(1); / #endif / }
int main(void) { f(); }
",
    );
    tree.load("OTHER=y").commit();
    tree.replace("a.c", "step(1)", "step(2)");
    tree.replace("a.c", "int old;\n", "");
    expect![[r#"
        2 changed symbols:
          old  a.c  [removed]
          f  a.c:5
        2 direct users:
          get  a.c:4  uses old
          main  a.c:16  uses f
        0 tests
        1 entry point:
          [main] main  a.c:16  uses f
        Not compiled: a.c:7 (set 1)
        Not compiled: a.c:10 (set 2)
        Not compiled: a.c:13 (set 1)
        Set 1: CONFIG_A=y CONFIG_C=y
        Set 2: CONFIG_B=y
        Config: .config"#]]
    .assert_eq(&tree.text("get_impact", json!({})));
}

#[test]
fn each_of_several_namesakes_leads_to_its_own_users() {
    let tree = Tree::new(
        "--- base.py / def core(): pass
--- a.py / from base import core / class A: /   def run(self): core()
--- b.py / from base import core / class B: /   def run(self): core()
--- c.py / class C: /   def run(self): pass
--- test_a.py / from a import A / def test_a(it: A): it.run()
--- test_b.py / from b import B / def test_b(it: B): it.run()
--- test_c.py / from c import C / def test_c(it: C): it.run()
--- test_d.py / def test_any(it): it.run()",
    );
    assert_eq!(names(&tree, json!({"symbol": "core"}), "tests"), "test_a test_b test_any");
}
