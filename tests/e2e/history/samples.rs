//! What each agent really wrote.

use std::fs;

use serde_json::{Map, Value, json};

use super::{DATABASE, OPENCODE, column, serve};
use crate::support::{Client, Sandbox, assert_contains, data};

const FIX: &str = "Fix token refresh";
const CART: &str = "Explain cart totals";
const AUDIT: &str = "Audit payment retries";
const CHINESE: &str = "数据库连接超时 🚀";

const SEARCHES: [(&str, &str); 9] = [
    ("foo-bar|src/auth.ts|what's|v2.10.3|refreshAccessToken()|\"token refresh", FIX),
    ("AccessToken|access token|login changelog|why does login fail?", FIX),
    ("clockskew|--shard=walrus|ECONNRESET", FIX),
    ("C++|line_item_price|item price", CART),
    ("数据库|超时|连接池|接続|데이터베이스|🚀|cafe|ошибка", CHINESE),
    ("quokkaflux", "Reconcile the ledger"),
    ("discount policy", "Discount policy decision"),
    ("ocelot", "Plan warehouse migration"),
    ("zepp*", "Banner experiment"),
];

fn with_sample(name: &str) -> Sandbox {
    let (sandbox, sample) = (Sandbox::new(), data(name));
    match name.rsplit_once('.') {
        Some((_, "sql")) => {
            let database = rusqlite::Connection::open(sandbox.write(DATABASE, "")).unwrap();
            database.execute_batch(&fs::read_to_string(sample).unwrap()).unwrap();
        }
        Some(_) => {
            let files: Map<String, Value> =
                serde_json::from_slice(&fs::read(sample).unwrap()).unwrap();
            for (path, content) in files {
                let text = content.as_str().map_or_else(|| content.to_string(), str::to_owned);
                sandbox.write(
                    &format!("{OPENCODE}/storage/{}", path.trim_start_matches("storage/")),
                    text,
                );
            }
        }
        None => std::os::unix::fs::symlink(
            sample,
            sandbox.path(if name == "codex" { ".codex" } else { ".claude" }),
        )
        .unwrap(),
    }
    sandbox
}

async fn first(client: &Client, tool: &str, arguments: Value) -> Value {
    client.settled(tool, arguments).await["results"][0].take()
}

async fn detail(client: &Client, query: &str) -> Value {
    let id = first(client, "find_related_work", json!({"query": query})).await["session_id"].take();
    client.value("get_session_detail", json!({"session_id": id})).await
}

async fn totals(client: &Client) -> (Value, Value, Value) {
    let mut stats = client.value("get_stats", json!({})).await;
    (stats["total_sessions"].take(), stats["total_sub_agents"].take(), stats["skipped"].take())
}

async fn check_opencode(name: &str, has_patches: bool) {
    let sandbox = with_sample(&format!("opencode/{name}"));
    let client = serve(&sandbox).await;
    for (queries, title) in SEARCHES {
        for query in queries.split('|') {
            let hit = first(&client, "search_history", json!({"query": query})).await;
            assert_eq!(hit["title"], title, "{query}");
            assert_contains(hit["snippet"].clone(), "«");
        }
    }
    assert_eq!(client.search("idempotency").await, AUDIT);
    assert_eq!([client.search("marmalade").await, client.search("").await], ["", ""]);
    let scoped = json!({"query": "regenerated", "directory": "/home/dev/shop"});
    assert_eq!(client.titles("search_history", scoped).await, "Regenerate API client");

    for (directory, count) in
        [("shop", 10), ("shop/", 10), ("shop/src", 10), ("shop/packages/api", 1), ("sho", 0)]
    {
        let listed = client
            .value("list_sessions", json!({"directory": format!("/home/dev/{directory}")}))
            .await;
        assert_eq!(
            (&listed["total_found"], &listed["returned"]),
            (&json!(count), &json!(count)),
            "{directory}"
        );
    }
    assert_contains(client.error("list_sessions", json!({"limit": -1})).await, "limit");

    let mut files =
        vec![("cart.ts", CART, "mentioned"), ("sourdough.md", "Sourdough post", "modified")];
    files.extend(
        ["auth.ts", "./src/auth.ts", "src\\auth.ts", "/home/dev/shop/src/auth.ts"]
            .map(|path| (path, FIX, "modified")),
    );
    files.extend(has_patches.then_some(("client.gen.ts", "Regenerate API client", "modified")));
    for (path, title, how) in files {
        let hit = first(&client, "find_sessions_by_file", json!({"file_path": path})).await;
        assert_eq!((&hit["title"], &hit["how"]), (&json!(title), &json!(how)), "{path}");
    }
    assert_eq!(client.titles("find_sessions_by_file", json!({"file_path": "pay_ts"})).await, "");

    for (query, title) in
        [("refresh token", FIX), ("fix the token refresh bug", FIX), ("payment retry", AUDIT)]
    {
        assert_eq!(detail(&client, query).await["title"], title, "{query}");
    }
    let fix = detail(&client, FIX).await;
    assert_eq!(
        [&fix["stats"]["messages"], &fix["stats"]["tools_used"], &fix["cost"]],
        [&json!(8), &json!(5), &json!(0.04)]
    );
    assert_eq!(
        fix["files_modified"],
        json!(["/home/dev/shop/src/auth.test.ts", "/home/dev/shop/src/auth.ts"])
    );
    let prompt = detail(&client, "Summarise attachment").await["first_user_prompt"].take();
    assert!(prompt.as_str().unwrap().starts_with("\"Summarise the attached file\""), "{prompt}");
    assert_eq!(totals(&client).await, (json!(11), json!(1), json!(0)));
}

#[tokio::test]
async fn opencode_1_1() {
    check_opencode("1.1.65-storage.json", false).await;
}

#[tokio::test]
async fn opencode_1_2() {
    check_opencode("1.2.15.sql", false).await;
}

#[tokio::test]
async fn opencode_1_14() {
    check_opencode("1.14.48.sql", false).await;
}

#[tokio::test]
async fn opencode_1_19() {
    check_opencode("1.19.5.sql", true).await;
}

#[tokio::test]
async fn opencode_2() {
    check_opencode("2.2.5.sql", true).await;
}

#[tokio::test]
async fn an_upgraded_database_has_each_live_session_once() {
    let sandbox = with_sample("opencode/1.19.5-to-2.2.5.sql");
    let client = serve(&sandbox).await;
    for (query, title) in [
        ("flamingo", CART),
        ("ribbon", "Gift wrap"),
        ("Basque", "Footer translation"),
        ("sourdough", ""),
    ] {
        assert_eq!(client.search(query).await, title, "{query}");
    }
    assert_eq!(totals(&client).await, (json!(12), json!(1), json!(0)));
}

#[tokio::test]
async fn claude_code_and_codex() {
    for (agent, subagents, input_tokens) in [("claude-code", 1, Some(17_400)), ("codex", 0, None)] {
        let sandbox = with_sample(agent);
        let client = serve(&sandbox).await;
        let found = client.settled("search_history", json!({"query": "ECONNRESET"})).await;
        assert_eq!(column(&found, "results", "agent"), [agent]);
        let hit = &found["results"][0];
        assert_contains(hit["snippet"].clone(), "«ECONNRESET» from the stub");
        let page = client
            .value(
                "get_session_messages",
                json!({"session_id": hit["session_id"], "offset": hit["offset"], "limit": 1}),
            )
            .await;
        assert_eq!(
            (&page["messages"][0]["msg_id"], &page["messages"][0]["parts"][0]["status"]),
            (&hit["msg_id"], &json!("completed"))
        );

        let changed =
            client.value("find_sessions_by_file", json!({"file_path": "auth.test.ts"})).await;
        assert_eq!(column(&changed, "results", "how"), ["modified"]);
        let detail =
            client.value("get_session_detail", json!({"session_id": hit["session_id"]})).await;
        assert_contains(detail["first_user_prompt"].clone(), "Login fails after an hour");
        assert_eq!(
            (&detail["sub_agent_count"], &detail["directory"]),
            (&json!(subagents), &json!("/home/dev/shop"))
        );
        assert!(input_tokens.is_none_or(|tokens| detail["tokens"]["input"] == tokens), "{detail}");
        assert_eq!(totals(&client).await, (json!(1), json!(subagents), json!(0)));
    }
}
