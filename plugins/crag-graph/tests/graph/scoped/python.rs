use crate::support::Tree;

#[test]
fn each_form_of_import_leads_to_its_module() {
    Tree::new("--- src/app/__init__.py
from .core import start as begin
--- src/app/core.py
def start(): pass
def stop(): pass
--- src/app/util/text.py
def clean(): pass
--- other/core.py
def start(): pass
--- src/app/main.py
import os.path
import app.core
import app.core as engine
from app import begin
from . import core
from .core import *
from app.util import text
def main():
    app.core.start()
    engine.start()
    begin()
    core.start()
    stop()
    text.clean()
    os.path.join()
    start_over()
")
    .calls("main", "start@src/app/core.py start@src/app/core.py start@src/app/core.py start@src/app/core.py stop@src/app/core.py clean@src/app/util/text.py os.path.join start_over")
    .called_by("other/core.py:start", "")
    .called_by("core.stop", "main@src/app/main.py")
    .called_by("os.path.join", "main@src/app/main.py");
}

#[test]
fn a_name_that_is_not_imported_is_not_linked() {
    Tree::new("--- a.py\ndef f():\n    helper()\n--- b.py\ndef helper(): pass\n")
        .calls("f", "helper")
        .called_by("helper", "");
}

#[test]
fn a_module_inside_a_package_does_not_hide_the_standard_one() {
    Tree::new("--- pkg/__init__.py\nX = 1\n--- pkg/json.py\ndef loads(): pass\n--- pkg/a.py\nimport json\ndef f():\n    json.loads()\n").calls("f", "json.loads");
}

#[test]
fn a_package_that_imports_from_itself_means_its_submodule() {
    for import in ["from pkg import parts", "from . import parts"] {
        Tree::new(&format!(
            "--- pkg/__init__.py\n{import}\n--- pkg/parts.py\ndef cut(): pass\n\
             --- a.py\nfrom pkg import parts\ndef f():\n    parts.cut()\n"
        ))
        .calls("f", "cut@pkg/parts.py");
    }
}

#[test]
fn the_innermost_scope_wins() {
    Tree::new(
        "--- a.py
def step(): pass
def outer():
    def step(): pass
    step()
def lazy():
    from b import step
    step()
def given(step):
    step()
--- b.py
def step(): pass
",
    )
    .calls("lazy", "step@b.py")
    .calls("given", "");
    let tree =
        Tree::new("--- a.py\ndef step(): pass\ndef outer():\n    def step(): pass\n    step()\n");
    assert_eq!(tree.callees("outer"), "step@a.py:3");
}

#[test]
fn self_and_super_follow_the_order_of_bases() {
    Tree::new(
        "--- base.py
class A:
    def __init__(self): pass
    def run(self): pass
    def hook(self): pass
    def go(self):
        self.hook()
class B(A): pass
class C(A):
    def run(self): pass
--- leaf.py
import base
class D(base.B, base.C):
    def hook(self):
        super().hook()
        self.run()
def make():
    made = D()
    made.go()
",
    )
    .calls("D.hook", "A.hook@base.py C.run@base.py")
    .calls("A.go", "A.hook@base.py|D.hook@leaf.py")
    .calls("make", "A.__init__@base.py A.go@base.py")
    .called_by("D.go", "make@leaf.py")
    .called_by("D", "make@leaf.py")
    .called_by("B", "");
}

#[test]
fn types_come_from_annotations_fields_and_results() {
    Tree::new(
        "--- a.py
class Pool:
    def get(self) -> 'Link': pass
    @property
    def size(self): pass
class Link:
    def get(self): pass
class Service:
    def __init__(self):
        self.pool = Pool()
    def work(self, link: Link):
        link.get()
        self.pool.get(
        ).get()
        return self.pool.size
",
    )
    .calls("work", "Link.get@a.py Pool.get@a.py Link.get@a.py Pool.size@a.py");
}

#[test]
fn an_unknown_receiver_is_guessed_only_where_few_could_be_meant() {
    Tree::new(
        "--- a.py
class Cache:
    def get(self): pass
    def evict(self): pass
class Session:
    def get(self): pass
--- b.py
def f(thing, session):
    thing.get()
    thing.evict()
    session.get()
--- tests/test_a.py
class Fake:
    def evict(self): pass
",
    )
    .calls("f", "get*2 Cache.evict@a.py? Session.get@a.py?")
    .called_by("Cache.get", "");
}

#[test]
fn circles_of_imports_and_bases_end() {
    Tree::new(
        "--- a.py
from b import *
from b import g, B
class A(B):
    def m(self):
        self.nothing()
x = y
y = x
def f():
    g()
    h()
    missing()
    x.run()
--- b.py
from a import *
from c import *
from a import g, A
class B(A): pass
--- c.py
from b import *
def h(): pass
",
    )
    .calls("f", "g h@c.py missing x.run")
    .calls("m", "nothing");
}
