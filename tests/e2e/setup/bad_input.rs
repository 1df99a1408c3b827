//! Damaged files and wrong flags. Each gets its cause, and nothing is lost.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use super::{opengrok, with_input};
use crate::support::mock::{Mock, reply};
use crate::support::{Sandbox, assert_contains};

#[test]
fn a_damaged_file_is_named_and_left_while_the_other_clients_are_connected() {
    let deep = "[".repeat(100_000);
    let cases: [(&str, &[u8], &str); 9] = [
        (".claude.json", b"{\n\"a\": 1\n\"b\": 2}", "line 2"),
        (".claude.json", b"{\"mcpServers\": {", "line 1"),
        (".claude.json", b"\xff\xfe{\0}\0", "save it as UTF-8"),
        (".claude.json", b"[]", "must hold keys"),
        (".claude.json", b"{\"mcpServers\": []}", "`mcpServers` is no table"),
        (".claude.json", deep.as_bytes(), "line 1"),
        (".codex/config.toml", b"a = 1\n[mcp_servers\n", "line 2"),
        (".hermes/config.yaml", b"a: 1\n\tb: [\n", "line 2"),
        (".hermes/config.yaml", b"a: 1\n---\nb: 2\n", "more than one document"),
    ];
    for (file, bytes, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(".cursor/mcp.json", "");
        let path = sandbox.write(file, bytes);
        let error = sandbox.setup(&[]).failure();
        assert_contains(&*error, path.to_str().unwrap());
        assert_contains(error, cause);
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert_contains(sandbox.text_of(".cursor/mcp.json"), "\"mortise\"");
    }
}

#[test]
fn a_file_that_is_read_only_huge_or_no_file_is_refused() {
    let sandbox = Sandbox::new();
    let locked = sandbox.write(".cursor/mcp.json", "{}");
    fs::set_permissions(locked, std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
    fs::File::create(sandbox.path(".claude.json")).unwrap().set_len(1 << 30).unwrap();
    fs::create_dir_all(sandbox.path(".codex/config.toml")).unwrap();
    let error = sandbox.setup(&[]).failure();
    for cause in ["mcp.json is read-only", "larger than 64 MiB", "it is not a file"] {
        assert_contains(&*error, cause);
    }
    assert_eq!(sandbox.text_of(".cursor/mcp.json"), "{}");
}

#[test]
fn a_wrong_flag_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/mcp.json", "{}");
    let before = sandbox.snapshot();
    for (flags, cause) in [
        ("--url ftp://a.example", "must start with http:// or https://"),
        ("--url https://ada:c4nary@a.example", "no user name or password"),
        ("--url a.example --plugin opengrak", "did you mean `opengrok`"),
        ("--url a.example --plugin history", "history takes no url"),
        ("--only histry", "did you mean `history`"),
        ("--from missing.json", "missing.json does not exist"),
        ("--from ../.cursor/mcp.json", "has no server that mortise stands in for"),
        ("--password-stdin", "stdin must hold the secret"),
    ] {
        let error = sandbox.setup(&Vec::from_iter(flags.split(' '))).failure();
        assert!(error.contains(cause) && !error.contains("c4nary"), "{flags}: {error}");
    }
    let two_lines = with_input(&mut sandbox.setup_command(&["--token-stdin"]), "a\nb\n");
    assert_contains(two_lines.failure(), "as one line");
    let no_address = with_input(&mut sandbox.setup_command(&["--password-stdin"]), "a\n");
    assert_contains(no_address.failure(), "needs an address; add --url");
    assert_contains(sandbox.setup(&["--client", "claude"]).stderr, "claude-code");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_server_that_fails_its_test_is_saved_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/mcp.json", "{}");
    let before = sandbox.snapshot();
    let (_mock, url) = opengrok();
    let other = Mock::start(|_, out| reply(out, 404, &[], ""));
    for (url, cause) in [(&url, "refused the user name or password"), (&other.origin, "HTTP 404")] {
        let run = sandbox.log_in(url, "wrong", &[]);
        assert_contains(&*run.stdout, cause);
        assert_contains(run.failure(), "--no-test saves it anyway");
        assert_eq!(sandbox.snapshot(), before);
    }
    sandbox.log_in(&url, "wrong", &["--no-test"]).success();
    assert_contains(sandbox.run(&["setup", "--test"]).failure(), "the test of opengrok failed");
}

#[test]
fn a_server_that_speaks_no_tls_earns_a_hint() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            _ = stream.read(&mut [0; 4096]);
            _ = stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
            _ = stream.read_to_end(&mut Vec::new());
        }
    });
    let said = Sandbox::new().setup(&["--url", &address]).stdout;
    assert_contains(said, "in TLS; if it speaks plain HTTP, start its address with http://");
}
