//! The `sql` capability: each refusal beside an allowed twin.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::{Client, Era, Sandbox, assert_contains};

const GRANTS: &str = "grants = { workspaces = ['$TOP/work'], store = true, databases = ['$TOP/app'], tables = ['note', 'leak'] }\n";

/// A full-text table, and those in which FTS5 keeps it.
const FULL_TEXT: [&str; 6] =
    ["found", "found_config", "found_content", "found_data", "found_docsize", "found_idx"];

/// Another program's database, which it still has open, and a probe that asks to read it.
fn with_source(lines: &str) -> (Sandbox, Connection) {
    let sandbox = Sandbox::new();
    sandbox.write("app/old.db", "");
    let owner = Connection::open(sandbox.path("app/main.db")).unwrap();
    owner
        .execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE note (text); CREATE TABLE secret (key); \
             CREATE VIEW leak AS SELECT key FROM secret; INSERT INTO note VALUES ('hello'); \
             INSERT INTO secret VALUES ('canary')",
        )
        .unwrap();
    let mut manifest = probe_manifest("probe");
    manifest["settings"] = json!([{"key": "app_dir", "description": "", "kind": "string"}]);
    manifest["capabilities"]["places"] = json!({"app_dir": ["~/absent", "~/app"]});
    let tables = [&["note", "leak"][..], &FULL_TEXT[..]].concat();
    manifest["capabilities"]["databases"] =
        json!([{"paths": ["{app_dir}/*.db"], "except": ["old.db"], "tables": tables}]);
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), lines);
    (sandbox, owner)
}

async fn on_source(client: &Client, sandbox: &Sandbox, step: Value) -> Value {
    client.steps(json!([{"open_source": sandbox.path("app/main.db")}, step])).await[1].take()
}

#[tokio::test]
async fn a_source_gives_its_granted_tables_and_nothing_else() {
    let (sandbox, _owner) = with_source(GRANTS);
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let query = async |text: &str| on_source(&client, &sandbox, json!({"query": text})).await;
    assert_eq!(query("SELECT upper(text), 1.5, NULL FROM note").await, json!(["HELLO", 1.5, null]));
    assert_eq!(query("SELECT count(*) FROM sqlite_master").await, json!([3]));
    let (copy, other) = (sandbox.path("work/copy.db"), sandbox.path("app/old.db"));
    for (text, refusal) in [
        ("SELECT * FROM secret", "may not read the table secret"),
        ("SELECT count(*) FROM SECRET", "may not read the table secret"),
        ("SELECT * FROM leak", "may not read the table secret"),
        ("SELECT 1 FROM note WHERE EXISTS (SELECT 1 FROM secret)", "may not read the table secret"),
        (
            "SELECT 1 FROM (SELECT 'canary' AS key) NATURAL JOIN secret",
            "may not read the table secret",
        ),
        (
            "SELECT 1 FROM (SELECT 1 AS key) JOIN secret USING (key)",
            "may not read the table secret",
        ),
        ("SELECT file FROM pragma_database_list", "Denied"),
        ("SELECT * FROM dbstat", "Denied"),
        ("SELECT load_extension('x')", "may not call load_extension()"),
        ("SELECT 1; SELECT 2", "Multiple statements"),
        (&"SELECT 1;".repeat(101), "100 semicolons"),
        ("SELECT 1\0", "no NUL"),
        (&format!("SELECT '{}'", "a".repeat(99_992)), "100000 bytes"),
        (
            "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 1100) \
             SELECT 1 FROM (SELECT DISTINCT i, zeroblob(1000000) FROM n) LIMIT 1 OFFSET 2000",
            "TooLarge",
        ),
        ("SELECT 1; PRAGMA query_only = 0", "Denied"),
        ("PRAGMA data_version", "must start with"),
        (&format!("ATTACH '{}' AS other", other.display()), "must start with"),
        (&format!("VACUUM INTO '{}'", copy.display()), "must start with"),
        ("CREATE TEMP TABLE t (a)", "Denied"),
        ("DELETE FROM note", "Denied"),
        ("WITH x AS (SELECT 1) INSERT INTO note SELECT * FROM x", "Denied"),
        ("SELECT zeroblob(900000000)", "TooLarge"),
    ] {
        assert_contains(query(text).await, refusal);
    }
    assert!(!copy.exists());
    assert_contains(
        on_source(&client, &sandbox, json!({"execute": "DELETE FROM note"})).await,
        "can only be read",
    );
    assert_contains(client.step(json!({"open_source": other})).await, "Denied");
    assert_eq!(query("SELECT text FROM note").await, json!(["hello"]));
}

#[tokio::test]
async fn a_prefetch_changes_no_answer() {
    let (sandbox, _owner) = with_source(GRANTS);
    let client = sandbox.serve(Era::Modern, &["--structured"]).await;
    let (count, large) = ("SELECT count(*) FROM a", "SELECT zeroblob(11 << 20)");
    let (secret, write) = ("SELECT * FROM secret", "DELETE FROM note");
    let steps = json!([
        {"open_private": "own"}, {"execute": "CREATE TABLE a (b)"},
        {"prefetch": count}, {"prefetch": "SELECT 7"}, {"query": count}, {"query": "SELECT 7"},
        {"prefetch": count}, {"execute": "INSERT INTO a VALUES (1)"}, {"query": count},
        {"prefetch": large}, {"query": large},
        {"open_source": sandbox.path("app/main.db")},
        {"prefetch": secret}, {"query": secret}, {"prefetch": write}, {"query": "SELECT count(*) FROM note"},
    ]);
    let Value::Array(mut answers) = client.steps(steps).await else { panic!("a list") };
    answers.retain(|answer| !answer.is_null());
    assert_contains(answers.remove(4), "may not read the table secret");
    assert_eq!(json!(answers), json!([[0], [7], [1], [{"bytes": 11 << 20}], [1]]));
}

#[tokio::test]
async fn a_denial_names_the_grant() {
    let (sandbox, _owner) = with_source("grants = { workspaces = ['$TOP/work'] }");
    let client = sandbox.serve(Era::Modern, &[]).await;
    assert_contains(client.step(json!("sources")).await, "[plugins.probe.grants]: databases = [");
    assert_contains(client.step(json!({"open_private": "a"})).await, "store = true");

    let (sandbox, _owner) =
        with_source("grants = { workspaces = ['$TOP/work'], databases = ['$TOP/app/main.db'] }");
    let client = sandbox.serve(Era::Modern, &[]).await;
    assert_contains(
        on_source(&client, &sandbox, json!({"query": "SELECT * FROM note"})).await,
        "tables = [\"note\"]",
    );
}

#[tokio::test]
async fn the_token_changes_with_each_commit_and_the_owner_is_never_held_up() {
    let (sandbox, owner) = with_source(GRANTS);
    let client = sandbox.serve(Era::Modern, &[]).await;
    let first = client.step(json!("sources")).await;
    assert_eq!(first[0][0], json!(sandbox.path("app/main.db")));
    assert_eq!(client.step(json!("sources")).await, first);
    owner.execute("INSERT INTO note VALUES ('more')", []).unwrap();
    assert_ne!(client.step(json!("sources")).await, first);
    assert_eq!(
        on_source(&client, &sandbox, json!({"query": "SELECT count(*) FROM note"})).await,
        json!([2])
    );
    let is_busy: bool =
        owner.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap();
    assert!(!is_busy);
}

#[tokio::test]
async fn an_endless_query_ends_and_endless_rows_are_cut() {
    let (sandbox, _owner) = with_source(&format!("{GRANTS}limits = {{ seconds = 10 }}"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    let steps = json!([{"open_source": sandbox.path("app/main.db")}, {"query": format!("{endless} count(*) FROM n")}]);
    assert_contains(client.error("probe", json!({"steps": steps})).await, "seconds");
    let cut = on_source(
        &client,
        &sandbox,
        json!({"query": format!("{endless} zeroblob(1000000) FROM n")}),
    )
    .await;
    assert_eq!(cut, json!({"cut_after": 9}));
}

#[tokio::test]
async fn a_private_database_has_transactions_fts5_a_quota_and_one_owner() {
    let (sandbox, _owner) = with_source(&format!("{GRANTS}limits = {{ store_mb = 1 }}"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    let run = async |steps: Value| {
        let mut all = vec![json!({"open_private": "a"})];
        all.extend(steps.as_array().unwrap().iter().cloned());
        client.steps(all.into()).await.as_array_mut().unwrap().pop().unwrap()
    };
    let found = json!([{"query": "SELECT body FROM t WHERE t MATCH 'fox*' ORDER BY rank"}]);
    let create = json!([{"execute": "CREATE VIRTUAL TABLE t USING fts5(body)"}, {"execute": "INSERT INTO t VALUES ('foxes')"}, "save"]);
    assert_eq!(run(create).await, Value::Null);
    run(json!([{"execute": "INSERT INTO t VALUES ('fox, never saved')"}])).await;
    for (statement, refusal) in [
        ("INSERT INTO t VALUES (hex(zeroblob(1000000)))", "store_mb"),
        ("CREATE TEMP TABLE u (a)", "temporary table"),
        ("CREATE VIRTUAL TABLE u USING dbstat", "Denied"),
        ("UPDATE sqlite_master SET sql = ''", "may not be modified"),
        ("COMMIT", "must start with"),
    ] {
        assert_contains(run(json!([{"execute": "INSERT INTO t VALUES ('fox, undone')"}, {"execute": statement}, "save"])).await, refusal);
    }
    assert_contains(run(json!([{"query": "DELETE FROM t"}])).await, "may only read");
    assert_eq!(run(found.clone()).await, json!(["foxes"]));

    let file = sandbox.path("home/data/databases/probe.a.sqlite");
    for path in
        [file.clone(), file.with_extension("sqlite-wal"), sandbox.path("home/data/databases")]
    {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
    assert_contains(run(json!(["empty", found[0]])).await, "no such table");
}

#[tokio::test]
async fn a_sources_full_text_table_can_be_searched() {
    let (sandbox, owner) = with_source(&format!(
        "grants = {{ workspaces = ['$TOP/work'], databases = ['$TOP/app'], tables = {FULL_TEXT:?} }}"
    ));
    owner
        .execute_batch(
            "CREATE VIRTUAL TABLE found USING fts5(body); INSERT INTO found VALUES ('foxes')",
        )
        .unwrap();
    let client = sandbox.serve(Era::Modern, &[]).await;
    let query = json!({"query": "SELECT body FROM found WHERE found MATCH 'fox*' ORDER BY rank"});
    assert_eq!(on_source(&client, &sandbox, query).await, json!(["foxes"]));
}

#[tokio::test]
async fn a_guest_cannot_name_a_file_or_reach_another_plugins_database() {
    let (sandbox, _owner) = with_source(GRANTS);
    let client = sandbox.add_warm_probe("grants.store = true").serve(Era::Modern, &[]).await;
    let (source, copy) = (sandbox.path("app/main.db"), sandbox.path("work/copy.db"));
    let as_uri = format!("file:{}?mode=rw", source.display());
    assert_contains(client.step(json!({"open_source": as_uri})).await, "Denied");
    assert_contains(client.step(json!({"open_private": "../a"})).await, "Invalid");

    let save = async |statement: String| {
        client.steps(json!([{"open_private": "a"}, {"execute": statement}, "save"])).await[2].take()
    };
    assert_eq!(save("CREATE TABLE t AS SELECT 'mine' AS a".to_owned()).await, Value::Null);
    for statement in [
        format!("ATTACH '{}' AS other", source.display()),
        format!("ATTACH '{}' AS other", copy.display()),
        format!("VACUUM INTO '{}'", copy.display()),
        format!("SELECT 1; VACUUM INTO '{}'", copy.display()),
    ] {
        assert!(save(statement.clone()).await.is_string(), "{statement}");
    }
    assert!(!copy.exists());

    let read = json!({"steps": [{"open_private": "a"}, {"query": "SELECT a FROM t"}]});
    assert_contains(client.value("warm", read.clone()).await["results"][1].take(), "no such table");
    assert_eq!(client.value("probe", read).await["results"][1], json!(["mine"]));
}

#[tokio::test]
async fn the_wait_for_a_locked_source_ends_at_the_deadline() {
    // The limit must be below the 5 s that a statement waits for a lock.
    let (sandbox, owner) = with_source(&format!("{GRANTS}limits.seconds = 4"));
    owner.execute_batch("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE").unwrap();
    let client = sandbox.serve(Era::Modern, &[]).await;
    let read = json!({"steps": [{"open_source": sandbox.path("app/main.db")}, {"query": "SELECT text FROM note"}]});
    assert_contains(client.error("probe", read.clone()).await, "time limit of 4 s");
    owner.execute_batch("ROLLBACK").unwrap();
    assert_eq!(client.value("probe", read).await["results"][1], json!(["hello"]));
}

#[tokio::test]
async fn an_endless_write_ends_with_its_call_and_frees_the_database() {
    let (sandbox, _owner) = with_source(&format!("{GRANTS}limits.seconds = 10"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    let count = |end: &str| {
        let statement = format!(
            "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {end}) \
             SELECT count(*) FROM n"
        );
        json!({"steps": [{"open_private": "a"}, {"execute": statement}, "save", {"query": "SELECT * FROM t"}]})
    };
    assert_contains(client.error("probe", count("")).await, "time limit of 10 s");
    assert_eq!(
        client.value("probe", count("WHERE i < 9")).await["results"],
        json!([null, null, null, [9]])
    );
}
