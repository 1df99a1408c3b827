//! The files that have no outline, and the words that are found in them.

use crag_graph::Environment;
use crag_graph_core::index::Need;
use crag_graph_core::index::unread::unread_with;
use crag_graph_core::index::{Meta, build};
use serde_json::json;

use crate::support::Tree;

/// Such as `page.jsp (unknown ending .jsp)`, after one query.
fn unread(tree: &Tree, word: &str) -> String {
    tree.refresh(Need::Graph).unwrap();
    let meta = Meta::read(&*tree.0.graph).unwrap().unwrap();
    let files = unread_with(&*tree.0.graph, &meta, word).unwrap();
    files.iter().map(|it| format!("{} ({})", it.path, it.reason)).collect::<Vec<_>>().join(", ")
}

#[test]
fn code_that_no_grammar_reads_is_found_with_its_reason() {
    for (path, content, reason) in [
        ("page.jsp", "<% Page.title(); %>", "unknown ending .jsp"),
        ("entry.asm", "\u{feff}title:\r\n", "unknown ending .asm"),
        ("wide.vbs", "t\0i\0t\0l\0e\0", "unknown ending .vbs"),
        ("bin/run", "#!/usr/bin/tclsh\ntitle\n", "no ending"),
        ("Eigen/Core", "#ifndef CORE\nint x = title();\n", "no ending"),
        ("Rakefile", "title", "no ending"),
        ("version.h.in", "title();", "unknown ending .in"),
        ("Makefile", "LDFLAGS += -Wl,--wrap=title", "a build file"),
        ("template.m4", "define(`name', `title')", "unknown ending .m4"),
        ("beans.xml", "<bean init-method=\"title\"/>", "unknown ending .xml"),
        ("a.html", "<p onclick=\"() => title()\">", "unknown ending .html"),
        ("b.html", "<script>if (a > b) title()</script>", "unknown ending .html"),
        ("c.html", "<p>{{ page.title }}</p>", "unknown ending .html"),
        ("lib.min.js", "title()", "minified"),
        ("stray.c", "void f(void) { title(); }\0", "failed to parse"),
        ("big.py", &format!("{}title()", "x = 1\n".repeat(800_000)), "too large"),
    ] {
        let tree = Tree::new("void title(void) {}");
        tree.write(path, content);
        assert_eq!(unread(&tree, "title"), format!("{path} ({reason})"));
        assert_eq!(unread(&tree, "titl"), "", "{path}");
    }
}

#[test]
fn prose_and_plain_data_do_not_count() {
    let tree = Tree::new("void title(void) {}");
    let paths = "README README.md.in a.md a.rst A.TXT a.json package.json a.yml a.csv Cargo.lock \
        a.log.1 LICENSES/GPL-2.0 COPYING.LIB Kconfig Kconfig.debug board.dts x_defconfig .env.local \
        .clang-format Documentation/ABI/sysfs-x docs/book.xml Makefile CMakeLists.txt a.c.orig \
        docs/log.inc configure.ac etc/config.guess";
    paths.split_whitespace().for_each(|path| tree.write(path, "the title of it"));
    tree.write("guide.html", "<p>Call title() here.</p>");
    tree.write("a_source.html", "<meta name=\"generator\" content=\"Doxygen 1.9\"/>{ title(); }");
    tree.write("m4/check.m4", "AC_DEFUN([CHECK], [AC_TRY_LINK([], [title();])])");
    tree.write("firmware.xyz", "\x7fELF\x01\0\0 title");
    assert_eq!(unread(&tree, "title"), "");
}

#[test]
fn case_matters_where_the_language_says_so_and_a_name_may_have_parts() {
    let tree = Tree::new("--- a.sh / Title get / --- b.f90 / CALL TITLE / --- c.psd1 / Get-Title");
    assert_eq!(unread(&tree, "title"), "b.f90 (unknown ending .f90)");
    assert_eq!(unread(&tree, "Get-Title"), "c.psd1 (unknown ending .psd1)");
}

#[test]
fn edits_show_in_the_next_answer_through_every_merge() {
    let tree = Tree::new("void f(void) {} / --- kept.asm / call kept");
    for round in 0..20 {
        tree.write("a.asm", &format!("call word{}", round + 1));
        tree.write("a.c", &format!("void f{round}(void) {{}}"));
        assert_eq!(unread(&tree, &format!("word{}", round + 1)), "a.asm (unknown ending .asm)");
        assert_eq!(unread(&tree, &format!("word{round}")), "");
        assert_eq!(unread(&tree, "kept"), "kept.asm (unknown ending .asm)");
    }
    tree.remove("kept.asm");
    assert_eq!(unread(&tree, "kept"), "");
}

#[test]
fn files_behind_a_symlink_are_searched_and_followed_up_to_a_bound() {
    let tree =
        Tree::new("void f(void) {} / --- /sdk/src/b.c / f(); / --- /sdk/a.md / f / --- /c.c / f");
    tree.link("sdk", "/sdk");
    tree.link("c.c", "/c.c");
    tree.link("later.c", "/later.c");
    assert_eq!(unread(&tree, "f"), "c.c (behind a symlink), sdk/src/b.c (behind a symlink)");
    tree.remove("/c.c");
    tree.write("/sdk/src/b.c", "g();");
    tree.write("/later.c", "f();");
    assert_eq!(unread(&tree, "f"), "later.c (behind a symlink)");

    (0..2000).for_each(|number| tree.write(&format!("/sdk/{number}.c"), ""));
    assert_eq!(unread(&tree, "anything"), "sdk (a symlink to too many files to search)");
}

#[test]
fn a_failure_that_may_pass_is_tried_again_by_the_next_query() {
    let tree = Tree::new("void g(void) {} / --- b.c / void old(void) { g(); }");
    for _ in 0..3 {
        assert_eq!(unread(&tree, "anything"), "");
        tree.write("b.c", "void f(void) { g(); }");
        tree.write("c.asm", "call g");
        tree.write("notes.md", "g");
        tree.fail_to_read(&["b.c", "c.asm", "notes.md"]);
        assert_eq!(tree.callers("g"), "");
        assert_eq!(unread(&tree, "anything"), "b.c (cannot be read), c.asm (cannot be read)");
        tree.fail_to_read(&[]);
        assert_eq!(tree.callers("g"), "f@b.c:1");
        assert_eq!(unread(&tree, "g"), "c.asm (unknown ending .asm)");
    }
}

#[test]
fn a_file_that_keeps_failing_costs_few_queries_and_a_new_server_tries_at_once() {
    let tree = Tree::new("void g(void) {} / --- b.c / void f(void) { g(); }");
    tree.fail_to_read(&["b.c"]);
    (0..=100).for_each(|_| assert_eq!(tree.callers("g"), ""));
    assert_eq!(tree.0.parsed.get(), 2 + [1, 2, 4, 8, 16, 32, 64].len());
    tree.fail_to_read(&[]);
    tree.restart();
    assert_eq!(tree.callers("g"), "f@b.c:1");
}

#[test]
fn a_makefile_that_could_not_be_read_is_planned_again() {
    let tree = Tree::new(
        "void a(void) {} / --- b.c / void b(void) {} / --- Kbuild / obj-y += a.o / \
         obj-$(CONFIG_B) += b.o / --- Kconfig / config B /  bool",
    );
    assert_eq!(tree.load("").graph(), "a");
    tree.write("Kconfig", "config B\n bool \"B\"\n");
    tree.fail_to_read(&["Kbuild"]);
    tree.value("graph_stats", json!({}));
    tree.fail_to_read(&[]);
    assert_eq!(tree.graph(), "a");
}

#[test]
fn other_build_systems_are_known_as_they_come_and_go() {
    let tree =
        Tree::new("--- x/CMakeLists.txt / # / --- x/y/meson.build / # / --- x-z/BUILD.gn / #");
    let builds = || {
        tree.refresh(Need::Graph).unwrap();
        format!("{:?}", build::summary(&*tree.0.graph).unwrap().other_builds)
    };
    assert_eq!(builds(), r#"[("x", "CMake"), ("x-z", "GN")]"#);
    tree.remove("x/CMakeLists.txt");
    assert_eq!(builds(), r#"[("x-z", "GN"), ("x/y", "Meson")]"#);
    tree.write("Makefile.am", "#");
    assert_eq!(builds(), r#"[("", "automake")]"#);
}

#[test]
fn an_invalid_manifest_is_named_in_the_answers_of_its_language() {
    let tree = Tree::new(
        r#"void in_c(void) {}
--- lib/package.json / {"name": "lib", "main": "one.ts"}
--- lib/one.ts / export function one() {}
--- app.ts / import { one as other } from "lib" / function f() { other() }
--- tests/broken/package.json / [
--- tool.py / def in_python(): pass"#,
    );
    let callers = |func| tree.text("get_callers", json!({"func": func}));
    assert!(callers("one").contains("1 call to it") && !callers("one").contains("Not read"));
    tree.replace("lib/package.json", "{", "```json\n{");
    assert!(
        callers("one").contains("Not read: lib/package.json is not valid"),
        "{}",
        callers("one")
    );
    assert!(!callers("in_c").contains("Not read") && !callers("in_python").contains("Not read"));
}
