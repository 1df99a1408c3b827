//! Stores: transactions, privacy, quotas, several processes and damage.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::fixtures::ALL_GRANTS;
use crate::support::{Client, Era, Sandbox, assert_contains};

const FILE: &str = "work/.probe/probe.a.redb";

fn open(scope: &str) -> Value {
    json!({"open": [scope, "a"]})
}

async fn put(client: &Client, scope: &str, value: &str) {
    assert_eq!(
        client.steps(json!([open(scope), {"commit": [[["k", value]], []]}])).await,
        json!([null, null])
    );
}

async fn get(client: &Client, scope: &str) -> Value {
    client.steps(json!([open(scope), {"get": "k"}])).await[1].take()
}

#[tokio::test]
async fn each_scope_has_ordered_tables_and_transactions() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.serve(Era::Modern, &[]).await;
    for scope in ["user", "workspace", "caller"] {
        let steps = json!([
            open(scope),
            {"commit": [[["c", "3"], ["a", "0"], ["b", "2"], ["a", "1"]], [["a", null]]]},
            {"commit": [[["d", "4"]], [["a", "0"]]]},
            {"scan": ["", null, 9]}, {"scan": ["b", "c", 9]}, {"scan": ["", null, 1]}, {"scan": ["c", "a", 9]},
            {"commit": [[["b", null]], [["a", "1"]]]},
            {"scan": ["", null, 9]},
            "clear",
            {"get": "a"},
        ]);
        let conflict = "Conflict: the store has changed meanwhile; read it again";
        let expected = json!([
            null,
            null,
            conflict,
            ["a", "b", "c"],
            ["b"],
            ["a"],
            [],
            null,
            ["a", "c"],
            null,
            null
        ]);
        assert_eq!(client.steps(steps).await, expected, "{scope}");
    }
    assert_contains(client.step(json!({"open": ["user", "../a"]})).await, "Invalid");
}

#[tokio::test]
async fn reads_see_the_snapshot_of_their_open() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.serve(Era::Modern, &[]).await;
    let steps = json!([open("user"), open("user"), {"commit": [[["k", "new"]], []]}, {"get": "k"}, {"use": 0}, {"get": "k"}]);
    assert_eq!(client.steps(steps).await, json!([null, null, null, "new", null, null]));
}

#[tokio::test]
async fn processes_share_all_but_the_callers_store() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let (one, two) = (sandbox.serve(Era::Modern, &[]).await, sandbox.serve(Era::Legacy, &[]).await);
    for scope in ["user", "workspace"] {
        tokio::join!(put(&one, scope, "race"), put(&two, scope, "race"));
        for (writer, reader, value) in [(&one, &two, "1"), (&two, &one, "2")] {
            put(writer, scope, value).await;
            assert_eq!(get(reader, scope).await, value);
        }
    }
    put(&one, "caller", "mine").await;
    assert_eq!(
        (get(&one, "caller").await, get(&two, "caller").await),
        (json!("mine"), json!(null))
    );

    drop((one, two));
    assert_eq!(get(&sandbox.serve(Era::Modern, &[]).await, "workspace").await, "2");
}

#[tokio::test]
async fn one_plugin_cannot_read_anothers_keys() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.add_warm_probe(ALL_GRANTS).serve(Era::Modern, &[]).await;
    for scope in ["user", "workspace", "caller"] {
        put(&client, scope, "mine").await;
        let other = client
            .value("warm", json!({"directory": ".", "steps": [open(scope), {"get": "k"}]}))
            .await;
        assert_eq!(other["results"], json!([null, null]));
        assert_eq!(get(&client, scope).await, "mine");
    }
}

#[tokio::test]
async fn a_quota_refuses_a_commit_and_frees_up_again() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}limits.store_mb = 4"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    for scope in ["user", "caller"] {
        let steps = json!([open(scope), {"fill": ["a", 3000]}, {"fill": ["b", 3000]}, {"scan": ["b", null, 1]},
                           "clear", {"fill": ["b", 3000]}, {"open": [scope, "second"]}, {"fill": ["a", 3000]}]);
        let results = client.steps(steps).await;
        assert_eq!(
            [&results[1], &results[3], &results[5]],
            [&json!(null), &json!([]), &json!(null)]
        );
        assert_contains(results[2].clone(), "raise `store_mb` under [plugins.probe.limits]");
        assert_contains(results[7].clone(), "TooLarge");
    }
}

#[tokio::test]
async fn a_workspace_folder_ignores_itself_and_may_be_deleted() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let foreign = sandbox.write("work/.probe/graph.kuzu", "another program's");
    let client = sandbox.serve(Era::Modern, &[]).await;
    put(&client, "workspace", "old").await;
    assert_eq!(fs::read_to_string(sandbox.path("work/.probe/.gitignore")).unwrap(), "*\n");
    assert_eq!(fs::read_to_string(foreign).unwrap(), "another program's");

    fs::remove_dir_all(sandbox.path("work/.probe")).unwrap();
    assert_eq!(get(&client, "workspace").await, json!(null));
    put(&client, "workspace", "new").await;
    assert_eq!(get(&sandbox.serve(Era::Modern, &[]).await, "workspace").await, "new");
}

#[tokio::test]
async fn a_store_that_came_with_the_repository_is_not_trusted() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let client = sandbox.serve(Era::Modern, &[]).await;
    put(&client, "workspace", "planted").await;
    // The same bytes at the same path, as a checkout would leave them.
    fs::copy(sandbox.path(FILE), sandbox.path("copy")).unwrap();
    fs::rename(sandbox.path("copy"), sandbox.path(FILE)).unwrap();
    assert_eq!(client.steps(json!([open("workspace"), {"get": "k"}])).await, json!([null, null]));

    let victim = sandbox.write("victim", "untouched");
    for name in ["probe.a.redb", "probe.a.stamp", "probe.lock", ".gitignore"] {
        let path = sandbox.path("work/.probe").join(name);
        fs::remove_file(&path).unwrap();
        symlink(&victim, path).unwrap();
    }
    put(&client, "workspace", "new").await;
    assert_eq!(fs::read_to_string(victim).unwrap(), "untouched");
}

#[tokio::test]
async fn the_cache_stands_in_for_a_symlinked_folder_or_a_read_only_root() {
    for is_symlinked in [true, false] {
        let sandbox = Sandbox::with_probe(ALL_GRANTS);
        if is_symlinked {
            symlink("../out", sandbox.path("work/.probe")).unwrap();
        } else {
            fs::set_permissions(sandbox.path("work"), fs::Permissions::from_mode(0o555)).unwrap();
        }
        put(&sandbox.serve(Era::Modern, &[]).await, "workspace", "kept").await;
        assert_eq!(get(&sandbox.serve(Era::Modern, &[]).await, "workspace").await, "kept");
        assert!(sandbox.path("home/cache/workspaces").exists() && !sandbox.path(FILE).exists());
    }
}

#[tokio::test]
async fn a_damaged_store_is_reported_once_and_the_others_stay_whole() {
    let damages: [fn(&fs::File, u64); 3] = [
        |file, _| file.write_all_at(b"not a database at all", 0).unwrap(),
        |file, _| file.set_len(5000).unwrap(),
        |file, size| file.write_all_at(&vec![0xa5; size as usize - 4096], 4096).unwrap(),
    ];
    for (damage, is_open) in
        damages.into_iter().flat_map(|damage| [(damage, false), (damage, true)])
    {
        let sandbox = Sandbox::with_probe(ALL_GRANTS);
        let mut client = sandbox.serve(Era::Modern, &[]).await;
        let other = json!({"open": ["workspace", "other"]});
        client.steps(json!([other, {"commit": [[["k", "whole"]], []]}])).await;
        put(&client, "workspace", "old").await;
        if is_open {
            // A commit from elsewhere makes this process read the file again.
            put(&sandbox.serve(Era::Modern, &[]).await, "workspace", "older").await;
        } else {
            client.server.kill().await.unwrap();
            client = sandbox.serve(Era::Modern, &[]).await;
        }
        let file = fs::File::options().write(true).open(sandbox.path(FILE)).unwrap();
        damage(&file, file.metadata().unwrap().len());

        let mut first = client.step(open("workspace")).await;
        if is_open && first.is_null() {
            // Opening it again reads the header alone.
            first = get(&client, "workspace").await;
        }
        assert_contains(first, "Damaged: the store");
        assert_eq!(
            client.steps(json!([open("workspace"), {"get": "k"}])).await,
            json!([null, null])
        );
        put(&client, "workspace", "new").await;
        assert_eq!(client.steps(json!([other, {"get": "k"}])).await[1], "whole");
    }
}

#[tokio::test]
async fn waiting_for_another_writer_ends_at_the_deadline_and_commits_nothing() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}limits.seconds = 3"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    put(&client, "workspace", "old").await;

    let mode = redb::ConcurrencyMode::MultiWriter;
    let other = redb::Builder::new().set_concurrency_mode(mode).open(sandbox.path(FILE)).unwrap();
    let writing = other.begin_write().unwrap();
    let late =
        json!({"directory": ".", "steps": [open("workspace"), {"commit": [[["k", "late"]], []]}]});
    assert_contains(client.error("probe", late).await, "time limit of 3 s");
    assert_eq!(get(&client, "workspace").await, "old");

    writing.abort().unwrap();
    let results = client.steps(json!([open("workspace"), {"commit": [[], [["k", "old"]]]}])).await;
    assert_eq!(results, json!([null, null]));
}

#[tokio::test]
async fn a_served_call_waits_for_a_held_store_only_as_long_as_its_patience() {
    let sandbox = Sandbox::with_probe(&format!("{ALL_GRANTS}[jobs]\npatience_seconds = 0"));
    let client = sandbox.serve(Era::Modern, &[]).await;
    put(&client, "workspace", "old").await;
    let busy = format!("Failed: the store {} is busy", sandbox.path(FILE).display());

    let lock = fs::File::open(sandbox.path("work/.probe/probe.lock")).unwrap();
    lock.lock().unwrap();
    let newcomer = sandbox.serve(Era::Modern, &[]).await;
    assert_contains(newcomer.step(open("workspace")).await, &busy);
    drop(lock);

    let mode = redb::ConcurrencyMode::MultiWriter;
    let other = redb::Builder::new().set_concurrency_mode(mode).open(sandbox.path(FILE)).unwrap();
    let writing = other.begin_write().unwrap();
    assert_contains(newcomer.step(open("workspace")).await, "resume it or end it");
    let steps = json!([open("workspace"), {"commit": [[["k", "late"]], []]}, "clear"]);
    let results = client.steps(steps).await;
    assert_contains(results[1].clone(), &busy);
    assert_contains(results[2].clone(), &busy);

    writing.abort().unwrap();
    let unchanged = json!([open("workspace"), {"commit": [[], [["k", "old"]]]}]);
    for client in [client, newcomer] {
        assert_eq!(client.steps(unchanged.clone()).await, json!([null, null]));
    }
}

#[test]
fn no_empty_gitignore_is_left_and_one_that_is_there_is_mended() {
    let sandbox = Sandbox::with_probe(ALL_GRANTS);
    let open = ["call", "probe", "directory=.", r#"steps=[{"open": ["workspace", "a"]}]"#];
    for (before, after) in [("", "*\n"), ("*.redb\n", "*.redb\n")] {
        let path = sandbox.write("work/.probe/.gitignore", before);
        sandbox.run(&open).success();
        assert_eq!(std::fs::read_to_string(path).unwrap(), after);
    }

    // With no room for any file's content, as on a full disk, files can still be made.
    std::fs::remove_dir_all(sandbox.path("work/.probe")).unwrap();
    let mut full = std::process::Command::new("sh");
    full.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, "sh"]);
    let mortise = sandbox.command(&open);
    full.arg(mortise.get_program()).args(open).current_dir(sandbox.path("work"));
    full.envs(mortise.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_contains(crate::support::Run::of(&mut full).success(), "File too large");
    assert!(sandbox.path("work/.probe").is_dir());
    assert!(!sandbox.path("work/.probe/.gitignore").exists());
}
