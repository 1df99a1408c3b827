//! tree-sitter-c as an oracle: whatever it reads without an error, the scanner must find too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use mortise_sdk::outline::DefinitionKind;
use tree_sitter::{Node, Parser};

/// The line and the name.
type Facts = BTreeSet<(u32, String)>;

fn sources(directory: &Path, found: &mut Vec<PathBuf>) {
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            sources(&entry.path(), found);
        } else if entry.path().extension().is_some_and(|extension| extension == "c") {
            found.push(entry.path());
        }
    }
}

fn descendants<'t>(node: Node<'t>, enter: &dyn Fn(Node) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut stack) = (Vec::new(), vec![node]);
    while let Some(node) = stack.pop() {
        found.push(node);
        stack.extend(node.named_children(&mut node.walk()).filter(|child| enter(*child)));
    }
    found
}

/// The functions and the direct calls that tree-sitter is sure of.
fn expected(parser: &mut Parser, source: &[u8]) -> (Facts, Facts) {
    let tree = parser.parse(source, None).unwrap();
    let fact = |node: Node| {
        (node.start_position().row as u32 + 1, node.utf8_text(source).unwrap().to_owned())
    };
    let is_plain = |(_, name): &(u32, String)| {
        !name.starts_with("__builtin")
            && !matches!(name.as_str(), "likely" | "unlikely" | "typeof" | "__typeof__")
            && name.contains(char::is_lowercase)
    };
    let (mut functions, mut calls) = (Facts::new(), Facts::new());
    let top = descendants(tree.root_node(), &|node| {
        node.kind().starts_with("preproc_") || node.kind() == "function_definition"
    });
    for function in
        top.into_iter().filter(|node| node.kind() == "function_definition" && !node.has_error())
    {
        let declarators =
            std::iter::successors(Some(function), |node| node.child_by_field_name("declarator"));
        let [.., last_declarator, name] = declarators.collect::<Vec<_>>()[..] else { continue };
        // It takes a leading attribute for the name, and a loop macro for a function.
        if last_declarator.kind() != "function_declarator"
            || function.start_position().column > 0
            || last_declarator.named_child_count() > 2
        {
            continue;
        }
        functions.extend(Some(fact(name)).filter(is_plain));
        let is_run = |node: Node| {
            !matches!(node.kind(), "sizeof_expression" | "preproc_call" | "attribute_specifier")
        };
        let inside = descendants(function, &is_run);
        let variables = inside
            .iter()
            .filter(|node| node.kind().ends_with("declaration"))
            .flat_map(|node| descendants(*node, &|node| node.kind() != "call_expression"));
        let variables: BTreeSet<String> =
            variables.filter(|node| node.kind() == "identifier").map(|node| fact(node).1).collect();
        let body = function.child_by_field_name("body").unwrap();
        let callees = inside.iter().filter(|node| {
            node.kind() == "call_expression" && node.start_byte() > body.start_byte()
        });
        let callees = callees
            .filter(|call| call.parent().is_none_or(|parent| parent.kind() != "case_statement"));
        let callees = callees
            .filter_map(|call| call.child_by_field_name("function"))
            .filter(|callee| callee.kind() == "identifier");
        calls.extend(
            callees.map(fact).filter(is_plain).filter(|(_, name)| !variables.contains(name)),
        );
    }
    (functions, calls)
}

/// What is missed, and how much was compared.
fn compare(directory: &Path) -> (Vec<String>, usize) {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).unwrap();
    let (mut paths, mut missed, mut compared) = (Vec::new(), Vec::new(), 0);
    sources(directory, &mut paths);
    for path in paths {
        let source = std::fs::read(&path).unwrap();
        let outline = grammar_c::parse("a.c", &source).unwrap();
        let texts = outline.texts();
        let fact = |line, name: u32| (line, texts[name as usize].to_owned());
        let functions =
            outline.definitions.iter().filter(|found| found.kind == DefinitionKind::Function);
        let functions: Facts = functions.map(|found| fact(found.line, found.name)).collect();
        let calls: Facts =
            outline.usages.iter().map(|found| fact(found.line, found.name)).collect();
        let expected = expected(&mut parser, &source);
        for (what, expected, found) in
            [("function", expected.0, functions), ("call", expected.1, calls)]
        {
            compared += expected.len();
            missed.extend(
                expected
                    .difference(&found)
                    .map(|(line, name)| format!("{}:{line}: {what} {name}", path.display())),
            );
        }
    }
    (missed, compared)
}

#[test]
fn the_sample_firmware_is_read_alike() {
    assert_eq!(
        compare(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")),
        (Vec::new(), 16)
    );
}

/// `MORTISE_ORACLE_TREE` names another tree to compare.
#[test]
#[ignore = "needs Debian's linux-source-6.1"]
fn real_code_is_read_alike() {
    let unpacked = tempfile::tempdir().unwrap();
    let tree = std::env::var_os("MORTISE_ORACLE_TREE").map(PathBuf::from).unwrap_or_else(|| {
        let parts = ["fs/ext4", "kernel/sched", "lib/zlib_inflate", "drivers/tty"]
            .map(|part| format!("linux-source-6.1/{part}"));
        let mut tar = Command::new("tar");
        tar.args(["-xf", "/usr/src/linux-source-6.1.tar.xz"]).args(parts).current_dir(&unpacked);
        assert!(tar.status().unwrap().success());
        unpacked.path().to_owned()
    });
    let (missed, compared) = compare(&tree);
    // The oracle has faults of its own, such as a call in the operand of `typeof`.
    assert!(
        compared > 0 && missed.len() * 5000 <= compared,
        "{} of {compared} missed:\n{}",
        missed.len(),
        missed.join("\n")
    );
}
