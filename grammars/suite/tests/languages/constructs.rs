//! Small cases that the samples do not have.

use crate::check;

#[test]
fn a_local_holds_what_it_was_last_given() {
    check(&[
        (
            "a.py",
            "def f(a): /   a = A() /   a.x() /   a = a.next() /   a.y() /   a = b[0] /   a.z()",
            "function f; A(); A().x(); A().next(); A().next().y(); b.@index(0).z()",
        ),
        (
            "a.py",
            "def f(a: A): /   a = g() /   a.x() /   run = self_test /   run()",
            "function f; g(); A(new).x(); &self_test; self_test()",
        ),
        (
            "a.py",
            "def f(g): /   def h(): g() / def k(): g()",
            "function f; function h in f; @argument(1,0).@value(); function k; g()",
        ),
        (
            "a.rs",
            "fn f(a: A) { { let a = a.b(); a.x(); } a.y(); }",
            "function f; A(new).b(); A(new).b().x(); A(new).y()",
        ),
        (
            "a.swift",
            "func f() { switch q { case let r as Up: r.x() / case .some(let s): s.y() } / if let a = b(), let c = d { a.x(); c.y() } }",
            "function f; Up(new).x(); ?.s.y(); b(); b().x(); ?.c.y()",
        ),
        (
            "a.go",
            "package p / func f(url string) *url.URL { return nil }",
            "function f -> url.URL(new)",
        ),
        (
            "a.js",
            "function f() { let a; a = new A(); a.x(); for (const a of b) a.y(); }",
            "function f; A(); A().x(); b.@each().y()",
        ),
    ]);
}

#[test]
fn a_module_exports_under_other_names() {
    check(&[
        ("a.js", "module.exports = function () { g() }", "function default; g()"),
        ("a.js", "module.exports = class Store {}", "variable default -> Store; class Store"),
        ("a.js", "module.exports = require('./b')", "import ./b : *"),
        ("a.js", "const c = require('./b').c; require('./d')", "import ./b : c as c; import ./d"),
        (
            "a.ts",
            "export default () => g(); export * as all from './b'",
            "import ./b as all; function default -> {g()}; g()",
        ),
        (
            "a.ts",
            "export { default as B, c } from './b'",
            "import ./b : default as B; import ./b : c as c",
        ),
    ]);
}

#[test]
fn cpp_sees_through_macros_that_annotate() {
    check(&[
        ("a.cc", "API int f() NOEXCEPT { g(); }", "function f -> int(new); g()"),
        (
            "a.cc",
            "class A { / Q_OBJECT / public: / INLINE static B* f() const OVERRIDE {} };",
            "class A; method A.f -> pointer.@of({B(new)})(new)",
        ),
        (
            "a.cc",
            "int WINAPI f(DWORD a) { if (a) LOG(g()); return (int) MAX; }",
            "function f -> int(new); LOG(); g()",
        ),
        ("a.cc", "namespace { / void f() {} / }", "private function f"),
        (
            "a.cc",
            "template <class T> A<T>::A() {} void a::B::g() {}",
            "constructor A.A; method a.B.g",
        ),
    ]);
}

#[test]
fn sql_routines_of_other_dialects() {
    check(&[
        (
            "a.sql",
            "CREATE PROC [dbo].[a] @x int AS / SELECT 1; EXEC dbo.b; / GO / EXEC a 1",
            "a(); function dbo.a; dbo.b()",
        ),
        (
            "a.sql",
            "DELIMITER // / CREATE PROCEDURE `a`() BEGIN SET @x = b(); CALL c; END // / DELIMITER ;",
            "function a; b(); c()",
        ),
    ]);
}
