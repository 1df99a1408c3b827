//! Functions of one name, operators, and calls between Java and Kotlin.

use serde_json::json;

use crate::support::Tree;

#[test]
fn the_number_and_types_of_arguments_choose_an_overload() {
    for (path, [start, none, number, text, user, end]) in [
        (
            "a.cc",
            [
                "",
                "void put() {}",
                "void put(int n) {}",
                "void put(const char* s) {}",
                "void @() { # ; }",
                "",
            ],
        ),
        (
            "A.java",
            [
                "class A {",
                "void put() {}",
                "void put(int n) {}",
                "void put(String s) {}",
                "void @() { #; }",
                "}",
            ],
        ),
        (
            "A.cs",
            [
                "class A {",
                "void put() {}",
                "void put(int n) {}",
                "void put(string s) {}",
                "void @() { #; }",
                "}",
            ],
        ),
        (
            "a.kt",
            [
                "",
                "fun put() {}",
                "fun put(n: Int) {}",
                "fun put(s: String) {}",
                "fun @() { # }",
                "",
            ],
        ),
        (
            "a.swift",
            [
                "",
                "func put() {}",
                "func put(_ n: Int) {}",
                "func put(_ s: String) {}",
                "func @() { # }",
                "",
            ],
        ),
    ] {
        let calls = [("bare", "put()"), ("count", "put(1)"), ("name", "put(\"x\")")];
        let users = calls.map(|(name, call)| user.replace('@', name).replace('#', call)).join("\n");
        let tree =
            Tree::new(&format!("--- {path}\n{start}\n{none}\n{number}\n{text}\n{users}\n{end}\n"));
        for (line, (name, _)) in (2..).zip(calls) {
            let callers = tree.value("get_callers", json!({"func": format!("{path}:{line}")}));
            let names = callers["callers"].as_array().unwrap().iter().map(|it| &it["name"]);
            assert_eq!(Vec::from_iter(names), [name], "{path}:{line}");
        }
    }
}

#[test]
fn an_operator_is_a_call_only_on_a_class() {
    Tree::new(
        "--- a.cc
struct Money {
  Money operator+(const Money& other) const { return other; }
  int operator[](int) const { return 0; }
};
bool operator==(const Money& a, const Money& b) { return true; }
Money total(Money a, Money b) { return a + b; }
int digit(const Money& a) { return a[0]; }
bool same(Money a, Money b) { return a == b; }
bool plain(int a, int* b) { return a + b[0] == 1; }
",
    )
    .called_by("Money::operator+", "total@a.cc")
    .called_by("Money::operator[]", "digit@a.cc")
    .called_by("operator==", "same@a.cc")
    .calls("plain", "");
}

#[test]
fn java_and_kotlin_call_each_other() {
    let tree = Tree::new(
        "--- java/zoo/Pen.java
package zoo;
public class Pen {
  static void open(String s) {}
  void lunch(Keeper k) { k.feed(); }
  void all(java.util.List<String> names) { names.forEach(Pen::open); }
}
--- kotlin/zoo/Keeper.kt
package zoo
class Keeper { fun feed() { Pen.open(\"a\") } }
",
    );
    tree.called_by("Keeper.feed", "zoo.Pen.lunch@java/zoo/Pen.java");
    let users = tree.edges("get_callers", json!({"func": "open", "include_indirect": true}));
    assert_eq!(users, "zoo.Pen.all@java/zoo/Pen.java zoo.Keeper.feed@kotlin/zoo/Keeper.kt");
}

#[test]
fn a_prototype_says_what_is_virtual_and_what_has_a_default() {
    Tree::new(
        "--- a.h
struct Base { virtual void draw(); void plain(); void put(int n, int m = 0); void put(int n, char* s, int m); };
struct Shape : Base { void draw(); void plain(); };
--- a.cc
#include \"a.h\"
void Base::draw() {}
void Base::plain() {}
void Base::put(int n, int m) {}
void Base::put(int n, char* s, int m) {}
void Shape::draw() {}
void Shape::plain() {}
void run(Base& it) { it.draw(); it.plain(); it.put(1); }
",
    )
    .calls("run", "Base.draw@a.cc|Shape.draw@a.cc Base.plain@a.cc Base.put@a.cc");
}

#[test]
fn a_constant_object_takes_the_constant_method() {
    Tree::new(
        "--- a.cc
struct List {
  int& front() {}
  const int& front() const {}
};
void reads(const List& all) { all.front(); }
void writes(List& all) { all.front(); }
",
    )
    .called_by("a.cc:2", "writes@a.cc")
    .called_by("a.cc:3", "reads@a.cc");
}

#[test]
fn using_namespace_supplies_the_start_of_a_methods_class() {
    Tree::new(
        "--- files.h
namespace Lib {
struct File { void read(); };
namespace Ogg { struct File { void open(); void read(); }; }
namespace Wav { struct File { void read(); }; }
}
--- files.cc
#include \"files.h\"
using namespace Lib;
void File::read() {}
void Wav::File::read() {}
void Ogg::File::read() {}
void Ogg::File::open() { read(); }
",
    )
    .calls("open", "Ogg.File.read@files.cc");
}

#[test]
fn a_name_may_be_a_function_or_a_macro() {
    let tree = Tree::new(
        "--- log.h
#ifdef NDEBUG
#define debug(x) ((void)0)
#endif
--- log.cc
#ifndef NDEBUG
void debug(int n) {}
#endif
--- a.cc
#include \"log.h\"
void run() { debug(1); }
",
    );
    tree.called_by("log.cc:debug", "run@a.cc");
    let release = json!({"func": "run", "define_overrides": {"NDEBUG": true}});
    assert_eq!(tree.edges("get_callees", release), "");
}

#[test]
fn cpp_reads_a_class_that_a_macro_makes_final() {
    Tree::new(
        "--- a.cpp
class base_t { public: base_t(int x, bool y = false); void plug(int) {} void wake() {} };
class LIB_API pair_t LIB_FINAL : public base_t
{
  public:
    pair_t(int x);
    void plug(int, int);
    LIB_NO_COPY (pair_t)
};
base_t::base_t(int x, bool y) {}
pair_t::pair_t(int x) : base_t(x) { wake(); }
void pair_t::plug(int a, int b) { base_t::plug(a); }
",
    )
    .calls("a.cpp:10", "base_t.base_t@a.cpp base_t.wake@a.cpp")
    .calls("pair_t.plug", "base_t.plug@a.cpp");
}

#[test]
fn cpp_passes_over_a_method_for_a_global_name() {
    Tree::new(
        "--- a.cpp
static int size(int a) { return a; }
struct File {
    int size(int a) { return ::size(a); }
    void shut() { ::shut(); }
};
--- b.c
void shut(void) {}
",
    )
    .calls("File.size", "size@a.cpp")
    .calls("File.shut", "shut@b.c");
}
