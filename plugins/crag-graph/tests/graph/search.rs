//! What `query_graph` finds, and in which order.

use serde_json::{Value, json};

use crate::support::Tree;

fn names(answer: &Value) -> Vec<String> {
    let results = answer["results"].as_array().unwrap();
    results.iter().map(|found| found["name"].as_str().unwrap().to_owned()).collect()
}

fn found(tree: &Tree, query: &str) -> Vec<String> {
    names(&tree.value("query_graph", json!({"query": query})))
}

/// A file of empty functions with these names.
fn functions(names: &str) -> String {
    names.split(' ').map(|name| format!("void {name}(void) {{}}\n")).collect()
}

#[test]
fn a_word_is_found_joined_blended_or_as_it_was_written() {
    let tree = Tree::new(&functions(
        "write_manifest write_lockfile encode_fixed encode_varint check_names check_cycles \
         send_type send_typing put_fixed32 put_varint32 find_port find_connection",
    ));
    for (query, expected) in [
        ("write the lock", "write_lockfile"),
        ("encode an integer of variable length", "encode_varint"),
        ("check for cyclic imports", "check_cycles"),
        ("send that I am typing", "send_typing"),
        ("put a varint", "put_varint32"),
        ("find how to reconnect", "find_connection"),
    ] {
        assert_eq!(found(&tree, query)[0], expected, "{query}");
    }
}

#[test]
fn a_word_is_found_however_code_spells_it() {
    let tree = Tree::new(&functions(
        "cfg_load_all cfg_dump_all recv_pkt send_pkt dns_lookup dns_flush lru_trim fifo_trim \
         onGoAway onPing json_parser json_dump erase_user count_user nego_tls stop_tls \
         temporary_directory temporary_name",
    ));
    for (query, expected) in [
        ("loading the configuration", "cfg_load_all"),
        ("receive a packet", "recv_pkt"),
        ("tmp dir", "temporary_directory"),
        ("look up in DNS", "dns_lookup"),
        ("goaway", "onGoAway"),
        ("trim the least recently used", "lru_trim"),
        ("parse JSON", "json_parser"),
        ("delete a user", "erase_user"),
        ("negotiating TLS", "nego_tls"),
    ] {
        assert_eq!(found(&tree, query)[0], expected, "{query}");
    }
}

#[test]
fn authentication_flow_finds_the_functions_that_authenticate() {
    let tree = Tree::new(
        "void draw_chart(void) {} / void overflow(void) {}
        --- auth/session.c / void renew(void) {}
        --- user.c / void start_auth_flow(void) {} / void login(void) {}
        /* Authenticates the user. */ / void check_password(void) {}",
    );
    let mut found = found(&tree, "authentication flow");
    assert_eq!(found[0], "start_auth_flow");
    found.sort();
    assert_eq!(found, ["check_password", "login", "renew", "start_auth_flow"]);
}

#[test]
fn each_signal_decides_between_functions_that_are_otherwise_alike() {
    let long = format!("void scan_b(void) {{{}}}", "\nx++;".repeat(20));
    for (signal, fixture) in [
        ("comment", "void scan_a(void) {} / /* Goes over each channel. */ / void scan_b(void) {}"),
        ("signature", "void scan_a(int n) {} / void scan_b(int channel) {}"),
        ("callees", "void scan_a(void) { nap(); } / void scan_b(void) { next_channel(); }"),
        ("inner comment", "void scan_a(void) {} / void scan_b(void) { /* Each channel. */ }"),
        ("string", r#"void scan_a(void) { say("x"); } / void scan_b(void) { say("channel"); }"#),
        ("option", "void scan_a(void) {} / #ifdef CONFIG_CHANNELS / void scan_b(void) {} / #endif"),
        ("path", "void scan_a(void) {} / --- channel.c / void scan_b(void) {}"),
        ("use", "void scan_a(void) {} / void scan_b(void) {} / void f(void) { scan_b(); }"),
        ("length", &format!("void scan_a(void) {{}} / {long}")),
        ("depth", "--- a/a/a.c / void scan_a(void) {} / --- b.c / void scan_b(void) {}"),
        ("other words", "void scan_all_quietly(void) {} / void scan_b(void) {}"),
    ] {
        assert_eq!(found(&Tree::new(fixture), "scan channels")[0], "scan_b", "{signal}");
    }
}

#[test]
fn tests_and_generated_code_come_last_unless_asked_for() {
    for path in ["a/tests/a.c", "a_test.c", "a.pb.c", "examples/a.c", "third_party/a.c"] {
        let tree = Tree::new(&format!(
            "--- {path} / void scan_a(void) {{}} / --- z/z/z.c / void scan_b(void) {{}}"
        ));
        assert_eq!(found(&tree, "scanning"), ["scan_b", "scan_a"], "{path}");
    }
    let inline = "#ifdef UNIT_TEST / void scan_a(void) {} / #endif / void scan_b(void) {}";
    assert_eq!(found(&Tree::new(inline), "scanning"), ["scan_b", "scan_a"]);
    let tree = Tree::new("void scan(void) {} / --- a_test.c / void test_scan(void) {}");
    assert_eq!(found(&tree, "tests of scanning")[0], "test_scan");
}

#[test]
fn an_exact_name_comes_first_even_if_it_is_no_term() {
    let tree = Tree::new(
        "void scan_it(void) { / / / } / --- tests/a.c / void scan(void) {} / void of(void) {}",
    );
    assert_eq!(found(&tree, "scan")[0], "scan");
    assert_eq!(found(&tree, "scan()")[0], "scan");
    assert_eq!(found(&tree, "of"), ["of"]);
}

#[test]
fn pages_continue_one_order_past_the_matches_that_are_read() {
    let all: Vec<String> = (0..260).map(|n| format!("scan{}_n{n}", "_x".repeat(n % 3))).collect();
    let tree = Tree::new(&functions(&all.join(" ")));
    let whole = names(&tree.value("query_graph", json!({"query": "scan", "max_results": 1000})));
    let (mut paged, mut cursor) = (Vec::new(), Value::Null);
    while paged.is_empty() || !cursor.is_null() {
        let arguments = json!({"query": "scan", "max_results": 70, "cursor": cursor});
        let page = tree.value("query_graph", arguments);
        paged.extend(names(&page));
        cursor = page["next_cursor"].clone();
    }
    assert_eq!((paged.len(), &paged), (all.len(), &whole));
}

#[test]
fn an_edit_changes_what_is_found() {
    let tree = Tree::new("/* Encrypts. */ / void f(void) {}");
    assert_eq!(found(&tree, "encryption"), ["f"]);
    tree.write("a.c", "void f(void) {}\n/* Encrypts. */\nvoid g(void) {}");
    assert_eq!(found(&tree, "encryption"), ["g"]);
}

#[test]
fn odd_questions_get_plain_answers() {
    let tree = Tree::new("/* Prüft die Größe. */ / void check(void) {}");
    assert_eq!(found(&tree, "größe"), ["check"]);
    let long = (0..5000).map(|n| format!("word{n} ")).collect::<String>();
    for query in
        ["the of and", "?!", ".", "::", "日本語の質問です", "eeee", &long, &"x".repeat(100_000)]
    {
        assert!(found(&tree, query).is_empty(), "{query:.20}");
    }
}

#[test]
fn methods_are_found_by_their_owners_and_types_by_their_names() {
    let tree = Tree::new(
        "--- shop.py
class Basket:
    def clear(self): pass
class Invoice:
    '''A bill for a customer.'''
    def clear(self): pass
def total(prices: list[Money]): pass",
    );
    let best = |query: &str| {
        let best = &tree.value("query_graph", json!({"query": query}))["results"][0];
        format!("{}.{}", best["owner"].as_str().unwrap_or_default(), best["name"].as_str().unwrap())
    };
    let queries =
        ["clearing an invoice", "Invoice.clear", "Basket::clear", "Basket", "bill", "money"];
    let expected =
        ["Invoice.clear", "Invoice.clear", "Basket.clear", ".Basket", ".Invoice", ".total"];
    assert_eq!(queries.map(best), expected);
}

#[test]
fn uses_and_inline_tests_count_outside_c() {
    let tree = Tree::new(
        "--- lib.rs / #[test] / fn scan_t() {} / fn scan_a() {} / fn scan_b() {} / fn f() { scan_b(); }",
    );
    assert_eq!(found(&tree, "scanning"), ["scan_b", "scan_a", "scan_t"]);
}
