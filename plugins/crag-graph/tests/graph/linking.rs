//! Assembly, separately linked images, aliases, and calls between Rust and C.

use crate::support::Tree;

#[test]
fn assembly_calls_and_is_called_under_its_conditions() {
    let tree = Tree::new(
        "void start_kernel(void) { memcpy(); }
         --- Kbuild / obj-y += a.o head.o / obj-$(CONFIG_FAST) += copy.o
         --- head.S / ENTRY(boot) / #ifdef CONFIG_EARLY / bl early / #endif / b start_kernel
         --- copy.S / SYM_FUNC_START(__memcpy) / bl step / SYM_FUNC_END(__memcpy) / SYM_FUNC_ALIAS(memcpy, __memcpy)",
    );
    assert_eq!(tree.load("").callees("boot"), "start_kernel@a.c:1");
    assert_eq!(tree.callees("start_kernel"), "memcpy");
    assert_eq!(tree.load("EARLY=y FAST=y").callees("boot"), "early start_kernel@a.c:1");
    assert_eq!(
        (tree.callees("start_kernel"), tree.callees("memcpy")),
        ("memcpy@copy.S:4".into(), "step".into())
    );
    assert_eq!(
        (tree.callers("start_kernel"), tree.callers("__memcpy")),
        ("boot@head.S:1".into(), "start_kernel@a.c:1".into())
    );
}

#[test]
fn a_separate_image_keeps_to_itself_and_an_archive_member_gives_way() {
    let tree = Tree::new(
        "void f(void) { copy(); }
         --- Kbuild / obj-y += a.o lib/ boot/ stub/ / obj-$(CONFIG_FAST) += fast.o
         --- fast.c / void copy(void) {}
         --- lib/Makefile / lib-y += slow.o
         --- lib/slow.c / void copy(void) {}
         --- boot/Makefile / always-y += image / $(obj)/image: $(obj)/main.o $(obj)/own.o / \tld -o $@ $^
         --- boot/main.c / void early(void) { copy(); }
         --- boot/own.c / void copy(void) {}
         --- stub/Makefile / extra-y := own.o / lib-y := own.stub.o / $(obj)/%.stub.o: $(obj)/%.o / \tobjcopy $< $@
         --- stub/own.c / void copy(void) {}",
    );
    assert_eq!(tree.load("").callees("f"), "copy@lib/slow.c:1");
    assert_eq!(tree.load("FAST=y").callees("f"), "copy@fast.c:1");
    assert_eq!(tree.callees("early"), "copy@boot/own.c:1");
}

#[test]
fn an_alias_attribute_is_followed() {
    let tree = Tree::new(
        "void real(void) { work(); } / void other(void) __attribute__((alias(\"real\")));
         --- b.c / void other(void); / void f(void) { other(); }",
    );
    tree.load("");
    assert_eq!((tree.callees("f"), tree.callees("other")), ("other@a.c:2".into(), "work".into()));
    assert_eq!(tree.callers("real"), "f@b.c:2");
}

#[test]
fn rust_and_c_call_each_other() {
    let tree = Tree::new(
        "void alloc(void) { on_event(); } / void rust_helper_lock(void) {} / void raw(void) {} / void deep(void) {} / void len(void) {}
         --- lib.rs / extern \"C\" { fn raw(); } / mod sys { extern \"C\" { pub fn deep(); } }
         fn f(v: Vec<u8>) { bindings::alloc(); kernel::bindings::lock(); raw(); sys::deep(); v.len(); }
         #[no_mangle] extern \"C\" fn on_event() {}",
    );
    assert_eq!(tree.callees("f"), "alloc@a.c:1 rust_helper_lock@a.c:2 raw@a.c:3 deep@a.c:4 len");
    assert_eq!(
        ["alloc", "rust_helper_lock", "raw", "deep"].map(|it| tree.callers(it)),
        ["f@lib.rs:3"; 4]
    );
    assert_eq!(
        (tree.callees("alloc"), tree.callers("on_event")),
        ("on_event@lib.rs:4".into(), "alloc@a.c:1".into())
    );
}

#[test]
fn a_call_that_may_mean_every_definition_does_not_list_them_again() {
    let definitions: String =
        (1..=4).map(|n| format!(" / --- d{n}.c / void g(void) {{}}")).collect();
    let text = Tree::new(&format!("void f(void) {{ g(); }}{definitions}"))
        .text("get_callers", serde_json::json!({"func": "g"}));
    assert!(text.contains("f  a.c:1  uses any of these"), "{text}");
}
