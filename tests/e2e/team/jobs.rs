//! Many callers that wait for the same job.

use std::fs::File;

use serde_json::json;

use crate::support::fixtures::{ALL_GRANTS, component, probe_manifest, with_manifest};
use crate::support::{Sandbox, assert_contains};

const CALLERS: usize = 50;

#[test]
fn only_a_job_that_the_manifest_names_is_shared_between_callers() {
    for (shared_jobs, refused) in [(json!([]), CALLERS - 32), (json!(["work"]), 0)] {
        let (sandbox, mut manifest) = (Sandbox::new(), probe_manifest("probe"));
        manifest["shared_jobs"] = shared_jobs;
        sandbox.install("probe", &with_manifest(component("probe"), &manifest), ALL_GRANTS);
        // While the lease is held, every run stays in the queue.
        let lease = File::open(sandbox.write("work/.probe/probe.work.job", "")).unwrap();
        lease.lock().unwrap();
        let server = sandbox.configure("[jobs]\npatience_seconds = 0").open_web();
        let job = json!({"directory": sandbox.path("work"), "steps": [{"job": []}]});
        let replies =
            (0..CALLERS).map(|_| server.client("").in_session().text("probe", job.clone()));
        assert_eq!(replies.filter(|it| it.contains("32 jobs waiting")).count(), refused);
    }
}

#[test]
fn fifty_callers_who_ask_at_once_after_an_edit_all_see_it() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.c", "void leaf(void) {}\n");
    sandbox.run(&["call", "graph_stats"]).success();
    sandbox.configure("[plugins.crag-graph.grants]\nworkspaces = ['$TOP/work']");
    let server = sandbox.configure("[jobs]\npatience_seconds = 600").open_web();
    let mut clients: Vec<_> = (0..CALLERS).map(|_| server.client("").in_session()).collect();

    sandbox.write("work/b.c", "void added(void) { leaf(); }\n");
    let question = json!({"name": "get_callers", "arguments": {"func": "leaf"}});
    for client in &mut clients {
        client.begin("tools/call", question.clone()).unwrap();
    }
    for client in &mut clients {
        assert_contains(client.receive().unwrap().result(), "added");
    }
}
