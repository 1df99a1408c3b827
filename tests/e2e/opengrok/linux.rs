//! A live server whose project `linux` is Linux's `net/`, beside ripgrep on the same files.

use std::process::Command;

use serde_json::json;

use super::{Grok, files_of, paths, sample::Place, sorted};
use crate::support::{Run, Sandbox};

const PATTERNS: [&str; 11] = [
    r"kfree_skb\(\w+\);",
    r"^static\s+int\s+__init\s+\w+_init\(",
    r"EXPORT_SYMBOL(_GPL)?\(tcp_\w+\)",
    r"(?i)\bfixme\b",
    r"spin_(un)?lock_bh\(&\w+->lock\)",
    r"0x[0-9a-f]{8}\b",
    r"#\s*if\s+IS_ENABLED\(CONFIG_IPV6\)",
    r"\b(htons|ntohs)\(ETH_P_8021[A-Z]+\)",
    r"return -E(NOMEM|NOBUFS);$",
    r"802\.11[a-z]\b",
    r"sk->sk_state\s*[!=]=\s*TCP_",
];

async fn connect() -> (Grok, String) {
    let [url, tree] = ["MORTISE_TEST_OPENGROK_LINUX", "MORTISE_TEST_LINUX_TREE"]
        .map(|name| std::env::var(name).expect(name));
    let variables = [("OPENGROK_BASE_URL", &*url), ("OPENGROK_MAX_RESPONSE_BYTES", "90000")];
    (Grok::start(Sandbox::new(), &variables).await, tree)
}

fn ripgrep(tree: &str, pattern: &str) -> Vec<Place> {
    let output = Run::of(
        Command::new("rg").args(["--no-ignore", "-n", "-e", pattern, "net"]).current_dir(tree),
    )
    .success();
    sorted(output.lines().map(|line| {
        let mut parts = line.split(':');
        (format!("linux/{}", parts.next().unwrap()), parts.next().unwrap().parse().unwrap())
    }))
}

#[tokio::test]
#[ignore = "needs a live OpenGrok server"]
async fn a_pattern_finds_the_lines_that_ripgrep_finds() {
    let (grok, tree) = connect().await;
    for pattern in PATTERNS {
        let pages =
            grok.pages("search_pattern", json!({"pattern": pattern, "max_results": 100})).await;
        let (found, expected) =
            (sorted(pages.iter().flat_map(super::places)), ripgrep(&tree, pattern));
        eprintln!("{pattern}: {} lines in {} calls", found.len(), pages.len());
        let differences: Vec<_> = expected
            .iter()
            .chain(&found)
            .filter(|it| found.binary_search(it).is_ok() != expected.binary_search(it).is_ok())
            .collect();
        assert!(found == expected, "{pattern}: {differences:?}");
    }
    let wordless = grok.text("search_pattern", json!({"pattern": r"[ \t]+$"})).await;
    assert!(wordless.contains("# Stopped early"), "{wordless}");
}

#[tokio::test]
#[ignore = "needs a live OpenGrok server"]
async fn a_cursor_over_a_thousand_files_gives_each_once() {
    let (grok, tree) = connect().await;
    let pages = grok
        .pages(
            "search_code",
            json!({"query": "return", "max_results": 100, "max_hits_per_file": 1}),
        )
        .await;
    let expected = files_of(ripgrep(&tree, r"(?i)\breturn\b"));
    eprintln!("{} files in {} calls", expected.len(), pages.len());
    assert!(expected.len() > 1000 && sorted(pages.iter().flat_map(paths)) == expected);
}
