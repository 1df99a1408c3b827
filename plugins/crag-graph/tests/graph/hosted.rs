//! The component's own glue to the host, on the SDK's host in memory.

use mortise_sdk::config::Refusal;
use mortise_sdk::testing::{Host, json};

fn host() -> Host {
    Host::new(crag_graph::plugin())
        .grammar("c", &["*.c", "*.h"], grammar_c::parse)
        .config_parser("header", &["*.h"], config_header::parse)
        .file("a.c", "void f(void) {}\nvoid g(void) { f(); }\n")
}

#[test]
fn the_index_job_follows_the_watcher() {
    let host = host();
    let callers = || host.view("get_callers", json!({"func": "f"})).unwrap();
    assert!(callers().contains("g  a.c:2"), "{}", callers());
    host.write("b.c", "void h(void) { f(); }\n");
    assert!(callers().contains("h  b.c:1"), "{}", callers());
    host.remove("b.c");
    assert!(!callers().contains("b.c"), "{}", callers());
}

#[test]
fn configure_offers_the_files_of_an_added_parser_but_not_every_header() {
    let host = (host().file("a.h", "").file("boards/deep/one.board", "").file("config.h", ""))
        .config_parser("board", &["*.board"], |_, _| Err(Refusal::OtherFormat));
    let configured = host.call("configure", json!({"workspace_path": "."})).unwrap();
    assert_eq!(configured["config_files"], json!(["config.h", "boards/deep/one.board"]));
}
