//! `mortise serve --http`, and HTTP by hand, to see each status and header.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

/// Dropping it kills the server.
pub struct WebServer {
    pub child: Child,
    pub port: u16,
    /// Its stderr, unless that is too much to keep.
    pub log: Arc<Mutex<String>>,
}

impl WebServer {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let log = Arc::new(Mutex::new(String::new()));
        let port = lines.find_map(|line| {
            *log.lock() += &format!("{line}\n");
            line.strip_prefix("info: listening on ")?
                .strip_suffix("/mcp")?
                .rsplit(':')
                .next()?
                .parse()
                .ok()
        });
        let port = port.unwrap_or_else(|| panic!("the server ended: {}", log.lock()));
        let kept = log.clone();
        std::thread::spawn(move || {
            lines
                .filter(|_| kept.lock().len() < 1 << 20)
                .for_each(|it| *kept.lock() += &format!("{it}\n"));
        });
        Self { child, port, log }
    }

    pub fn client(&self, token: &str) -> WebClient {
        WebClient::new(self.port, token)
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// It speaks the stateless revision, until it opens a session.
pub struct WebClient {
    port: u16,
    pub headers: Vec<(String, String)>,
    pub capabilities: Value,
    is_legacy: bool,
    connection: Option<BufReader<TcpStream>>,
    last_id: u64,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.head.lines().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The body, or its last event.
    #[track_caller]
    pub fn json(&self) -> Value {
        let event = self.body.lines().rev().find_map(|line| line.strip_prefix("data: "));
        serde_json::from_str(event.unwrap_or(&self.body)).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        let result = self.json()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{self:?}");
        result
    }
}

impl WebClient {
    /// With the empty token, it sends none.
    pub fn new(port: u16, token: &str) -> Self {
        let (headers, capabilities) = (Vec::new(), json!({}));
        let client =
            Self { port, headers, capabilities, is_legacy: false, connection: None, last_id: 0 };
        let client = client.with("host", &format!("127.0.0.1:{port}"));
        if token.is_empty() {
            client
        } else {
            client.with("authorization", &format!("Bearer {token}"))
        }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(key, _)| key != name);
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn initialize(&mut self) -> Answer {
        self.is_legacy = true;
        let about = json!({"name": "tests", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": self.capabilities, "clientInfo": about});
        self.request("initialize", params)
    }

    pub fn in_session(mut self) -> Self {
        let opened = self.initialize();
        opened.result();
        self.headers
            .extend(opened.header("mcp-session-id").map(|id| ("mcp-session-id".into(), id.into())));
        self.send("POST /mcp", "", r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        self
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn request(&mut self, method: &str, params: Value) -> Answer {
        self.begin(method, params).and_then(|()| self.receive()).unwrap()
    }

    /// Sends a request, and leaves its answer for `receive`.
    pub fn begin(&mut self, method: &str, mut params: Value) -> io::Result<()> {
        let mut headers = "mcp-protocol-version: 2025-11-25\r\n".to_owned();
        if !self.is_legacy {
            headers = format!("mcp-protocol-version: 2026-07-28\r\nmcp-method: {method}\r\n");
            headers.extend(params["name"].as_str().map(|name| format!("mcp-name: {name}\r\n")));
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            });
        }
        self.last_id += 1;
        let body =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.write("POST /mcp", &headers, &body.to_string())
    }

    /// Opens the stream on which a session gets its notices.
    pub fn open_stream(&mut self) {
        self.write("GET /mcp", "mcp-protocol-version: 2025-11-25\r\n", "").unwrap();
        self.read_through("text/event-stream");
    }

    /// What a stream sends next, to the end of the line that holds `mark`.
    pub fn read_through(&mut self, mark: &str) -> String {
        let (timeout, start) = (Duration::from_secs(60), Instant::now());
        let (stream, mut text) = (self.connection.as_mut().unwrap(), String::new());
        stream.get_ref().set_read_timeout(Some(timeout)).unwrap();
        while !text.contains(mark) {
            let is_open = stream.read_line(&mut text).is_ok_and(|bytes| bytes > 0);
            assert!(is_open && start.elapsed() < timeout, "expected {mark:?} in:\n{text}");
        }
        text
    }

    pub fn get(&mut self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), "", "")
    }

    pub fn send(&mut self, start: &str, headers: &str, body: &str) -> Answer {
        self.write(start, headers, body).and_then(|()| self.receive()).unwrap()
    }

    pub fn write(&mut self, start: &str, headers: &str, body: &str) -> io::Result<()> {
        if self.connection.is_none() {
            self.connection = Some(BufReader::new(TcpStream::connect(("127.0.0.1", self.port))?));
        }
        let own: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!(
            "{start} HTTP/1.1\r\n{own}{headers}accept: application/json, text/event-stream\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.connection.as_mut().unwrap().get_mut().write_all(request.as_bytes())
    }

    pub fn receive(&mut self) -> io::Result<Answer> {
        let (mut stream, mut head) = (self.connection.take().unwrap(), String::new());
        while stream.read_line(&mut head)? > 2 {}
        let status = head
            .split(' ')
            .nth(1)
            .and_then(|it| it.parse().ok())
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let (mut answer, mut body) = (Answer { status, head, body: String::new() }, Vec::new());
        let length = answer.header("content-length").map_or(0, |it| it.parse().unwrap());
        stream.by_ref().take(length).read_to_end(&mut body)?;
        while answer.header("transfer-encoding").is_some() {
            let mut line = String::new();
            stream.read_line(&mut line)?;
            let length = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
            stream.by_ref().take(length).read_to_end(&mut body)?;
            stream.read_line(&mut line)?;
            if length == 0 {
                break;
            }
        }
        answer.body = String::from_utf8(body).unwrap();
        self.connection =
            (answer.header("connection") != Some("close") && status < 400).then_some(stream);
        Ok(answer)
    }
}
