//! Types and values that the source does not state.

use serde_json::json;

use crate::support::Tree;

/// Checks that in each source, `f` is the one sure caller of `A`'s method, and `B`'s has none.
#[track_caller]
fn only_a(path: &str, declarations: &str, uses: &[&str]) {
    for code in uses {
        let tree = Tree::new(&format!("--- {path}\n{declarations}\n{code}\n"));
        let callers = tree.edges("get_callers", json!({"func": "A.m"}));
        assert_eq!(callers.trim_start_matches("C."), format!("f@{path}"), "{code}");
        assert_eq!(tree.edges("get_callers", json!({"func": "B.m"})), "", "{code}");
    }
}

#[test]
fn go_follows_elements_generics_and_results() {
    only_a(
        "a.go",
        "package a\ntype A struct{}\nfunc (A) m() {}\ntype B struct{}\nfunc (B) m() {}",
        &[
            "func f(all []A) { for _, x := range all { x.m() } }",
            "func f(all map[B]*A, key B) { all[key].m() }",
            "func f(all map[A]B) { for x := range all { x.m() } }",
            "func f(all chan A) { x := <-all; x.m() }",
            "func two() (B, A)\nfunc f() { _, x := two(); x.m() }",
            "type Box[T any] struct{ it T }\nfunc f(box Box[A]) { box.it.m() }",
            "func first[T any](all []T) T { return all[0] }\nfunc f(all []A) { first(all).m() }",
            "func f(x any) { switch y := x.(type) { case A: y.m() } }",
        ],
    );
}

#[test]
fn typescript_follows_callbacks_destructuring_and_literals() {
    only_a(
        "a.ts",
        "export class A { m() {} }\nclass B { m() {} }",
        &[
            "function f(all: A[]) { all.forEach(x => x.m()); }",
            "function f(all: Map<B, A>) { for (const [, x] of all) x.m(); }",
            "function f({ x }: { x: A, y: B }) { x.m(); }",
            "function make() { return new A(); }\nfunction f() { make().m(); }",
            "async function load(): Promise<A> {}\nasync function f() { (await load()).m(); }",
            "function f() { const both = { x: new A(), y: new B() }; both.x.m(); }",
            "function same<T>(it: T): T { return it; }\nfunction f(x: A) { same(x).m(); }",
            "function f(x: unknown) { if (x instanceof A) x.m(); }",
        ],
    );
}

#[test]
fn rust_follows_iterators_patterns_and_closures() {
    only_a(
        "src/lib.rs",
        "struct A; impl A { fn m(&self) {} }\nstruct B; impl B { fn m(&self) {} }",
        &[
            "fn f(all: Vec<A>) { all.iter().for_each(|x| x.m()); }",
            "fn f(all: &[A]) { for (_, x) in all.iter().enumerate() { x.m(); } }",
            "fn f(all: HashMap<B, A>, key: B) { if let Some(x) = all.get(&key) { x.m(); } }",
            "enum E { One(A), Two(B) }\nfn f(e: E) { match e { E::One(x) => x.m(), _ => {} } }",
            "struct S { x: A, y: B }\nfn f(s: S) { let S { x, .. } = s; x.m(); }",
            "fn with(run: impl Fn(A)) {}\nfn f() { with(|x| x.m()); }",
        ],
    );
}

#[test]
fn java_follows_generics_and_streams() {
    only_a(
        "C.java",
        "import java.util.*;\nclass A { void m() {} }\nclass B { void m() {} }",
        &[
            "class C { void f(List<A> all) { all.stream().forEach(x -> x.m()); } }",
            "class C { void f(Map<B, A> all, B key) { all.get(key).m(); } }",
            "class Box<T> { T it() {} }\nclass C extends Box<A> { void f() { it().m(); } }",
            "class C { void f(A[] all) { for (var x : all) x.m(); } }",
        ],
    );
}

#[test]
fn cpp_follows_containers_and_auto() {
    only_a(
        "a.cc",
        "struct A { void m() {} };\nstruct B { void m() {} };",
        &[
            "void f(std::vector<std::unique_ptr<A>> all) { for (auto& x : all) x->m(); }",
            "void f(std::map<B, A> all, B key) { all.find(key)->second.m(); }",
            "template <class T> struct Box { T it; };\nvoid f(Box<A> box) { box.it.m(); }",
        ],
    );
}

#[test]
fn python_follows_annotations_results_and_arguments() {
    only_a(
        "a.py",
        "class A:\n  def m(self): pass\nclass B:\n  def m(self): pass",
        &[
            "def f(all: list[A]):\n  for x in all: x.m()",
            "def two(): return B(), A()\ndef f():\n  _, x = two()\n  x.m()",
            "def f(x): x.m()\nf(A())",
            "TABLE = {'a': A(), 'b': B()}\ndef f(): TABLE['a'].m()",
        ],
    );
}

#[test]
fn a_variable_that_two_branches_assign_may_be_either() {
    Tree::new(
        "--- a.py
class A:
  def m(self): pass
class B:
  def m(self): pass
def f(flag):
  if flag:
    x = A()
  else:
    x = B()
  x.m()
",
    )
    .called_by("A.m", "f@a.py")
    .called_by("B.m", "f@a.py");
}

#[test]
fn functions_are_followed_as_values() {
    let tree = Tree::new(
        "--- a.py
def passed(): pass
def returned(): pass
def listed(): pass
def give(): return returned
STEPS = [listed]
def take(run): run()
def main():
  take(passed)
  give()()
  for step in STEPS: step()
",
    );
    tree.called_by("passed", "take@a.py").called_by("returned", "main@a.py");
    tree.called_by("listed", "main@a.py");
}

#[test]
fn scopes_keep_what_they_should() {
    Tree::new(
        "--- Cargo.toml
[package]
name = \"a\"
--- src/main.rs
mod order;
fn shadowed(order: u32) { order::total(order) }
--- src/order.rs
pub fn total(n: u32) {}
--- door.ts
export class Door { open() {} wire() { listen({ next: () => this.open() }); } }
--- menu.js
class Menu { show() {} }
--- page.js
function start() { new Menu().show(); }
--- module.js
export function other() { helper(); }
--- hidden.js
export function helper() {}
",
    )
    .called_by("total", "shadowed@src/main.rs")
    .called_by("Door.open", "wire.next@door.ts")
    .called_by("Menu.show", "start@page.js")
    .called_by("helper", "");
}

#[test]
fn nothing_is_guessed_for_a_librarys_value_or_into_an_example() {
    Tree::new(
        "--- go.mod
module a
--- a.go
package a
import \"database/sql\"
type row struct{}
func (row) Scan() {}
func Load(db *sql.DB) { db.QueryRow(\"q\").Scan() }
--- examples/fake.ts
export class Fake { subscribeOnce() {} }
--- lib/wait.ts
export function wait(fake: any) { fake.subscribeOnce(); }
",
    )
    .called_by("row.Scan", "")
    .called_by("Fake.subscribeOnce", "");
}

#[test]
fn rust_finds_an_impl_by_a_path_or_an_alias_and_prefers_a_types_own() {
    Tree::new(
        "--- src/lib.rs
mod more;
pub struct Pool;
pub type Table = HashMap<u32, u32>;
pub trait Find { fn find(&self); }
impl Find for Pool { fn find(&self) {} }
impl Find for Table { fn find(&self) {} }
fn run(pool: Pool, table: Table) { pool.find(); table.find(); }
--- src/more.rs
impl super::Pool { pub fn find(&self) {} }
",
    )
    .calls("run", "Pool.find@src/more.rs Table.find@src/lib.rs");
}

#[test]
fn a_closure_hides_an_earlier_one_of_its_name() {
    Tree::new(
        "--- src/lib.rs
fn first() {}
fn run() {
    { let make = || first(); }
    let make = || 2;
    make();
}
",
    )
    .called_by("src/lib.rs:3", "");
}

#[test]
fn a_builder_of_a_library_stays_one() {
    Tree::new(
        "--- src/lib.rs
struct Config { depth: u32 }
impl Config {
    fn octal(&self) {}
    fn apply(&self, builder: other::Builder) { builder.with(self).octal(); }
    fn depth(&self, builder: other::Builder) { builder.depth(self.depth).octal(); }
}
",
    )
    .called_by("Config.octal", "");
}
