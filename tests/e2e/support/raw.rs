//! JSON-RPC lines by hand, to see exactly what a server writes and when.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use serde_json::{Value, json};

/// Dropping it kills the server.
pub struct RawServer {
    pub child: Child,
    /// The result of `initialize`.
    pub greeting: Value,
    stdout: BufReader<ChildStdout>,
    last_id: u64,
}

impl RawServer {
    /// Starts it, and opens a legacy session.
    pub fn start(command: &mut Command) -> Self {
        Self::with(command, json!({}))
    }

    pub fn with(command: &mut Command, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self { child, greeting: Value::Null, stdout, last_id: 0 };
        let client = json!({"name": "tests", "version": "1"});
        server.greeting = server.request("initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client}),
        );
        server.notify("notifications/initialized", json!({}));
        server
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// The next line, which must be JSON.
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the server wrote {line:?}"))
    }

    /// The result of a request, which must be the very next line.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut reply = self.receive();
        assert!(reply["id"] == id && reply["result"].is_object(), "{method} got {reply}");
        reply["result"].take()
    }

    /// Calls a tool that must succeed. The value is null unless the server has `--structured`.
    #[allow(dead_code, reason = "only the benchmarks use it")]
    pub fn value(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    pub fn close_stdin_and_wait(&mut self) -> ExitStatus {
        drop(self.child.stdin.take());
        self.child.wait().unwrap()
    }

    /// Writes one line.
    pub fn write(&mut self, message: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for RawServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
