//! Scripts that call tools, and what the gateway lets them call.

use serde_json::json;

use super::{EXECUTE, serve_with, workspace};
use crate::support::fixtures::{component, probe_manifest, with_manifest};
use crate::support::{Era, Sandbox, assert_contains};

#[tokio::test]
async fn every_tool_is_a_function_that_gives_its_whole_value() {
    let sandbox = workspace();
    sandbox.install("echo", &component("echo"), "");
    let client = sandbox.serve(Era::Modern, &[]).await;
    let script = "const {callers} = tools.get_callers({func: 'leaf'});
        const echoed = await tools.echo({text: 'x'.repeat(200000)});
        return [callers.map(it => it.name).sort(), echoed.text.length, tools.graph_stats().files,
                'echo' in tools, 'index_graph' in tools, Object.keys(tools).includes('mortise_execute')]";
    assert_eq!(
        client.evaluate(script).await,
        json!([["helper", "main"], 200_000, 2, true, false, false])
    );

    let values = client
        .evaluate("return tools.parallel([['echo', {text: 'a'}], ['echo'], ['ecko', {}]])")
        .await;
    assert_eq!(values[0], json!({"text": "a"}));
    assert_contains(values[1]["error"].clone(), "\"text\" is a required property");
    assert_contains(values[2]["error"].clone(), "did you mean `echo`?");
    let caught = "try { tools.echo({}) } catch (error) { return error instanceof Error }";
    assert_eq!(client.run(caught).await, "true");
}

#[tokio::test]
async fn parallel_calls_are_in_flight_together() {
    let sandbox = Sandbox::new();
    let client = sandbox.add_warm_probe("").serve(Era::Modern, &[]).await;
    // One at a time, they would share the one warm instance, and count up.
    let script = "return tools.parallel(Array(10).fill(['warm', {steps: ['count', {sleep_ms: 500}]}])).map(it => it.results[0])";
    assert_eq!(client.evaluate(script).await, json!(vec![1; 10]));
}

#[tokio::test]
async fn a_misspelt_name_earns_the_right_signature() {
    let sandbox = workspace();
    let client = sandbox.serve(Era::Modern, &[]).await;
    for (code, cause) in [
        ("\ntools.get_calers({func: 'leaf'})", "line 2: there is no tool `get_calers`"),
        ("tools.get_callers({fun: 'leaf'})", "there is no argument `fun`; did you mean `func`?"),
        ("tools.get_callers('leaf')", "the arguments must be a JSON object"),
        ("getCallers({func: 'leaf'})", "getCallers is not defined"),
    ] {
        let error = client.fail(code).await;
        assert_contains(&*error, cause);
        assert_contains(error, "\ntools.get_callers(a: {func: string; depth?: number;");
    }
    assert_contains(client.fail("tools.parallel('echo')").await, "takes a list of pairs");
}

#[tokio::test]
async fn a_read_only_script_is_held_to_it_by_the_gateway() {
    let sandbox = workspace();
    sandbox.install("echo", &component("echo"), "");
    let read_only = |code: &str| json!({"code": code, "read_only": true});
    let client = sandbox.serve(Era::Modern, &[]).await;
    assert_eq!(
        client.text(EXECUTE, read_only("return tools.get_callers({func: 'leaf'}).total")).await,
        "2"
    );
    let configure = "return tools.configure({workspace_path: '.'}).files";
    assert_contains(
        client.error(EXECUTE, read_only(configure)).await,
        "configure may write, and this call is read-only",
    );
    assert_eq!(client.run(configure).await, "2");

    let echo = read_only("return tools.echo({text: 'a'}).text");
    assert_contains(
        client.error(EXECUTE, echo.clone()).await,
        r#"[plugins.echo.grants]: read_only = ["echo"]"#,
    );
    let client = sandbox.configure("grants.read_only = ['echo']").serve(Era::Modern, &[]).await;
    assert_eq!(client.text(EXECUTE, echo).await, "a");
}

#[tokio::test]
async fn a_nested_call_has_the_callers_role_the_grants_and_one_budget() {
    let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
    manifest["tools"][1]["role"] = "admin".into();
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), "");
    sandbox.install("echo", &component("echo"), "");
    sandbox
        .configure("[plugins.code-mode.grants]\ntools = ['echo', 'probe_view', 'mortise_execute']");
    let developer = sandbox.serve(Era::Modern, &["--role", "developer"]).await;
    for (code, expected) in [
        ("tools.probe_view()", "needs the role admin"),
        ("tools.probe()", "code-mode may not call probe"),
        ("tools.mortise_execute({code: '1'})", "may not call in a circle"),
        ("for (;;) tools.echo({text: ''})", "at most 1000 others"),
    ] {
        assert_contains(developer.fail(code).await, expected);
    }
    assert_eq!(
        sandbox.serve(Era::Modern, &[]).await.run("return tools.probe_view().results").await,
        "[]"
    );
    assert_contains(
        sandbox.serve(Era::Modern, &["--role", "readonly"]).await.fail("1").await,
        "needs the role developer",
    );
}

#[tokio::test]
async fn each_set_lists_its_tools_and_all_can_be_called() {
    let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
    manifest["tools"][1]["exposure"] = "behind-code-mode".into();
    manifest["tools"][2]["exposure"] = "scripts".into();
    sandbox.install("probe", &with_manifest(component("probe"), &manifest), "");
    let pair = "mortise_api mortise_execute";
    for (only, set, names) in [
        ("probe,code-mode", "auto", &*format!("{pair} probe")),
        ("probe,code-mode", "code", pair),
        ("probe,code-mode", "direct", "probe probe_view"),
        ("probe", "auto", "probe probe_view"),
    ] {
        let client = sandbox.serve(Era::Modern, &["--only", only, "--tools", set]).await;
        assert_eq!(client.names().await, names);
        client.text("probe_view", json!({})).await;
        assert!(client.request("probe_here", json!({})).await.is_err());
    }
    let old_way = serve_with(&sandbox, &[("OPENGROK_CODE_MODE", "FALSE")]).await.names().await;
    assert!(old_way.contains("probe_view") && !old_way.contains(EXECUTE));

    let client = sandbox.configure("[serve]\ntools = 'code'").serve(Era::Modern, &[]).await;
    assert_eq!(client.names().await, pair);
    assert_contains(
        json!(*client.service.peer_info().unwrap()),
        "Scripts can use probe: A fixture.",
    );
    assert_contains(client.fail("tools.probe_here()").await, "probe may not be handed");
}

#[tokio::test]
async fn the_declarations_come_from_the_manifests() {
    let sandbox = Sandbox::new();
    let client = sandbox.install("echo", &component("echo"), "").serve(Era::Modern, &[]).await;
    let all = client.text("mortise_api", json!({})).await;
    assert_contains(
        &*all,
        "  /** Returns its text. */\n  echo(a: {text: string}): {text: string};",
    );
    assert!(all.contains("search_history(") && all.contains("call_line: number"));
    assert!(
        !all.contains("index_graph") && !all.contains("readMemory") && !all.contains("opengrok")
    );

    let narrow = client.text("mortise_api", json!({"query": "echo"})).await;
    assert_contains(&*narrow, "echo(a: {text: string /* Any text. */})");
    assert!(!narrow.contains("get_callers"));
}

#[tokio::test]
async fn a_partial_answer_is_an_exception_in_a_script_and_a_value_for_a_program() {
    let sandbox = workspace();
    // While another process holds the lease, the index stays empty.
    let lease = std::fs::File::open(sandbox.write("work/.crag-mcp/crag-graph.index.job", ""));
    let lease = lease.unwrap();
    lease.lock().unwrap();
    sandbox.configure("[jobs]\npatience_seconds = 0");
    let client = sandbox.serve(Era::Modern, &[]).await;
    for call in ["tools.graph_stats().functions", "tools.parallel([['graph_stats']])"] {
        let error = client.fail(&format!("return {call}")).await;
        assert_contains(&*error, "the answer of graph_stats is partial");
        assert_contains(error, "Indexing is still going on");
    }
    let program = sandbox.serve(Era::Modern, &["--structured"]).await;
    assert_eq!(program.value("graph_stats", json!({})).await["partial"], true);

    drop((client, program, lease));
    let whole = sandbox.run(&["run", "-e", "return tools.graph_stats().functions"]);
    assert_eq!(whole.success().trim(), "3");
}
