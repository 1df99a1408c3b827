//! The tools, on the SDK's host in memory.

use mortise_sdk::testing::{Host, json};

const LOG: &str = "investigation-log.md";

fn note(host: &Host, content: &str) {
    host.view("opengrok_update_memory", json!({"filename": LOG, "content": content})).unwrap();
}

fn directory(host: &Host) -> String {
    host.call("opengrok_memory_status", json!({})).unwrap()["directory"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn each_project_has_a_bank_whose_log_grows() {
    let host = Host::new(memory::plugin()).setting("project", "C:\\src\\shop");
    note(&host, "It is in the ring");
    note(&host, "Or in the pool");
    assert!(directory(&host).starts_with("/home/user/.config/opengrok-mcp/projects/shop-"));
    let log = host.read(&format!("{}/{LOG}", directory(&host))).unwrap();
    assert!(log.contains("ring") && log.ends_with("pool"), "{log}");

    let host = host.setting("project", "/src/web");
    assert!(
        host.view("opengrok_read_memory", json!({"filename": LOG})).unwrap().contains("is empty")
    );
}

#[test]
fn on_a_shared_host_each_caller_has_a_directory() {
    let host = Host::new(memory::plugin()).setting("memory_bank_dir", "/banks").identity("ada");
    note(&host, "Mine");
    assert!(host.read(&format!("/banks/callers/ada/{LOG}")).unwrap().ends_with("Mine"));
}
