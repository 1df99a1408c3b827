//! How such edges read, and that every tool knows them.

use expect_test::expect;
use serde_json::json;

use crate::support::Tree;

const SHOP: &str = "--- shop.py
class Store:
    def get(self): pass
    def restock(self): pass
    def sell(self):
        self.get()
class Outlet(Store):
    def get(self): pass
--- main.py
from shop import Store
def main(thing):
    Store().sell()
    thing.get()
    thing.restock()
    later(main)
main(None)
";

#[test]
fn doubt_is_stated_on_the_edge() {
    let tree = Tree::new(SHOP);
    expect![[r#"
        main  main.py:2
        6 calls from it within 2 steps
        ├─ Store.sell  shop.py:4  at line 3
        │  └─ Store.get  shop.py:2 (or 1 more)  at line 5
        ├─ Store  shop.py:1  at line 3
        ├─ get  (unknown receiver; 2 in the tree)  at line 4
        ├─ Store.restock  shop.py:3  at line 5  [guess]
        └─ later  (not in the tree)  at line 6
        Not linked: 1 reference and 1 call on an unknown receiver. include_indirect follows them."#]]
    .assert_eq(&tree.text("get_callees", json!({"func": "main", "depth": 2})));
    expect![[r#"
        Outlet.get  shop.py:7
        3 calls to it within 3 steps
        └─ Store.sell  shop.py:5 (1 of 2 that it may mean)  | self.get()
           └─ main  main.py:3  | Store().sell()
              └─ main.py  main.py:7  | main(None)
        Not linked: 1 reference and 1 call on an unknown receiver. include_indirect follows them."#]]
        .assert_eq(&tree.text("get_callers", json!({"func": "Outlet.get", "depth": 3})));
    expect![[r#"
        Outlet.get  shop.py:7
        2 calls to it
        ├─ main  main.py:4 (1 of 2 that it may mean)  [indirect]  | thing.get()
        └─ Store.sell  shop.py:5 (1 of 2 that it may mean)  | self.get()"#]]
    .assert_eq(&tree.text("get_callers", json!({"func": "Outlet.get", "include_indirect": true})));
    expect!["error: No function matches `Shelf.get`. Did you mean shop.py:Outlet.get, shop.py:Store.get?"].assert_eq(&tree.text("get_callers", json!({"func": "Shelf.get"})));
}

#[test]
fn paths_sources_and_exports_know_methods() {
    let tree = Tree::new(SHOP);
    expect![[r#"
        2 calls
        main
        → Store.sell  shop.py:4  at main.py:3
        → Outlet.get  shop.py:7 (or 1 more)  at shop.py:5
        Not linked: 1 reference and 2 calls on an unknown receiver. include_indirect follows them."#]]
    .assert_eq(&tree.text("get_call_path", json!({"A": "main", "B": "Outlet.get"})));
    expect!["No path from Store.sell to Store.restock."]
        .assert_eq(&tree.text("get_call_path", json!({"A": "Store.sell", "B": "Store.restock"})));
    expect![[r#"
        Store.sell  shop.py:4
        4	    def sell(self):
        5	        self.get()"#]]
    .assert_eq(&tree.text("get_function", json!({"func": "shop.py:Outlet.sell"})));
    expect![[r#"
        function	main.py	2	main
        call	main.py	3	main	sell
        call	main.py	3	main	Store
        call	main.py	4	main	get
        call	main.py	5	main	restock
        call	main.py	6	main	later
        call	main.py	7	main.py	main"#]]
    .assert_eq(&tree.text("export_graph", json!({"format": "tsv", "path_prefix": ["main.py"]})));
}

#[test]
fn an_edit_to_one_file_changes_what_another_means() {
    let tree = Tree::new(
        "--- a.py\nfrom b import f\ndef main():\n    f()\n--- b.py\nfrom c import f\n--- c.py\ndef f(): pass\n--- d.py\ndef f(): pass\n",
    );
    tree.calls("main", "f@c.py");
    tree.write("b.py", "from d import f\n");
    tree.calls("main", "f@d.py").called_by("c.py:f", "");
}
