//! Two replicas behind a real nginx, set up as `docs/deployment.md` says.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::json;

use super::{TOKENS, conformance, wait_until};
use crate::support::web::{WebClient, WebServer};
use crate::support::{Sandbox, assert_contains};

const PAGE: &str = include_str!("../../../docs/deployment.md");

struct Nginx {
    child: Child,
    port: u16,
    _sandbox: Sandbox,
}

impl Nginx {
    fn before(replicas: &[WebServer; 2]) -> Self {
        let sandbox = Sandbox::new();
        // The test's client speaks no TLS, so it gets a plain port beside the documented one.
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, tls_port] = listeners.map(|it| it.local_addr().unwrap().port());
        let documented = PAGE.split_once("```nginx\n").unwrap().1.split_once("```").unwrap().0;
        let site = documented
            .replace("replica-1:8765", &format!("127.0.0.1:{}", replicas[0].port))
            .replace("replica-2:8765", &format!("127.0.0.1:{}", replicas[1].port))
            .replace(
                "listen 443 ssl;",
                &format!(
                    "listen 127.0.0.1:{port}; listen 127.0.0.1:{tls_port} ssl; \
                     add_header X-Replica $upstream_addr;"
                ),
            )
            .replace("/etc/ssl/", sandbox.path("").to_str().unwrap());
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        sandbox.write("certs/mcp.example.pem", issued.cert.pem());
        sandbox.write("private/mcp.example.key", issued.signing_key.serialize_pem());
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path {it};"));
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {} {site} }}",
            scratch.concat()
        );
        let mut command = Command::new("nginx");
        command
            .args(["-e", "errors", "-p"])
            .arg(sandbox.path("work"))
            .arg("-c")
            .arg(sandbox.write("nginx.conf", config));
        let mut child = command.spawn().expect("nginx, which `./dev test` installs");
        wait_until("nginx listens", || {
            assert!(child.try_wait().unwrap().is_none(), "nginx has ended");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { child, port, _sandbox: sandbox }
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn each_replica_takes_the_others_cursor_and_state_and_one_may_die() {
    let tree = Sandbox::new();
    let callers: String =
        (0..30).map(|number| format!("void c{number}(void) {{ f(); }}\n")).collect();
    tree.write("work/a.c", format!("void f(void) {{}}\n{callers}"));
    let workspace = tree.path("work");
    let homes = [(); 2].map(|()| {
        let sandbox = conformance::with_fixture();
        sandbox.write("home/state.key", "0123456789abcdef0123456789abcdef\n");
        sandbox.configure(&format!("[plugins.crag-graph.grants]\nworkspaces = [{workspace:?}]"));
        sandbox.configure(&format!(
            "[http]\nsessions = false\nstate_key_file = 'state.key'\n{TOKENS}"
        ));
        sandbox
    });
    let mut replicas = homes.each_ref().map(Sandbox::web);
    let nginx = Nginx::before(&replicas);

    let mut client = WebClient::new(nginx.port, "dev-dev").in_session();
    let mut arguments = json!({"func": "f", "workspace_path": workspace, "limit": 10});
    let (mut seen, mut servers) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let answer = client.call("get_callers", arguments.clone());
        servers.push(answer.header("x-replica").unwrap().to_owned());
        let page = answer.result()["content"][0]["text"].as_str().unwrap().to_owned();
        seen.extend(page.lines().filter(|it| it.contains("─ c")).map(|it| it[6..].to_owned()));
        arguments["cursor"] = json!(page.rsplit_once("cursor=").map(|(_, cursor)| cursor.trim()));
    }
    assert!(servers[0] != servers[1] && arguments["cursor"].is_null(), "{servers:?} {arguments}");
    assert_eq!(seen.iter().collect::<std::collections::HashSet<_>>().len(), 30);

    let asking = |replica: &WebServer, token: &str, params: &serde_json::Value| {
        let mut client = replica.client(token);
        client.capabilities = json!({"elicitation": {}});
        client.request("tools/call", params.clone()).json()
    };
    let mut params = json!({"name": "test_input_required_result_request_state"});
    params["requestState"] =
        asking(&replicas[0], "dev-dev", &params)["result"]["requestState"].take();
    params["inputResponses"] = json!({"confirm": {"action": "accept", "content": {"ok": true}}});
    assert_eq!(asking(&replicas[1], "bob-bob", &params)["error"]["code"], -32602);
    assert_contains(asking(&replicas[1], "dev-dev", &params), "state-ok");

    // A call that never reached the dead replica goes to the other.
    replicas[0].child.kill().unwrap();
    replicas[0].child.wait().unwrap();
    for _ in 0..6 {
        client.call("get_callers", json!({"func": "f", "workspace_path": workspace})).result();
    }
    assert!(!PAGE.contains("listen 80") && !PAGE.contains("non_idempotent;"));
}
