//! Serves one client on stdin and stdout, until stdin closes or a signal asks it to stop.

use std::io;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio_util::sync::CancellationToken;

use super::malformed;
use super::malformed::Parsed;
use super::{Server, signals};
use mortise_gateway::Caller;
use mortise_gateway::reload::Current;

/// How long calls in flight may go on once stdin has closed.
const GRACE: Duration = Duration::from_secs(1);

const MAX_LINE_BYTES: usize = 16 << 20;

/// How much of each end of an oversized line is kept, to find its request id.
const END_BYTES: usize = 8 << 10;

pub async fn serve_stdio(current: Current, caller: Caller, is_structured: bool) -> Result<()> {
    let stop = signals::stop()?;
    tokio::select! {
        ended = serve(current, caller, is_structured) => ended,
        () = stop => Ok(()),
    }
}

async fn serve(current: Current, caller: Caller, is_structured: bool) -> Result<()> {
    let (stdin, stdout) = stdio_pipes();
    let closed = CancellationToken::new();
    let transport = Lines {
        input: BufReader::new(stdin),
        line: Vec::new(),
        is_too_long: false,
        output: AsyncRwTransport::new(tokio::io::empty(), stdout),
        closed: closed.clone(),
    };
    let service = match Server::new(
        current,
        caller.into(),
        Default::default(),
        Default::default(),
        is_structured,
    )
    .serve(transport)
    .await
    {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        started => started?,
    };
    let grace_over = async {
        closed.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        ended = service.waiting() => drop(ended?),
        () = grace_over => {}
    }
    Ok(())
}

/// One message on each line. Unlike rmcp's own reader, it replies to a request that is malformed.
struct Lines {
    input: BufReader<StdioReader>,
    /// The partial line. A cancelled read leaves it here for the next one to continue.
    line: Vec<u8>,
    is_too_long: bool,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    /// Signals the end of input. Without it, rmcp would wait several seconds for a busy call.
    closed: CancellationToken,
}

impl Lines {
    /// None at the end of input.
    async fn read(&mut self) -> Option<Parsed> {
        while !self.line.ends_with(b"\n") {
            if self.line.len() >= MAX_LINE_BYTES {
                self.line.drain(END_BYTES..MAX_LINE_BYTES - END_BYTES);
                self.is_too_long = true;
            }
            let mut input = (&mut self.input).take((MAX_LINE_BYTES - self.line.len()) as u64);
            input.read_until(b'\n', &mut self.line).await.ok().filter(|&bytes| bytes > 0)?;
        }
        let line = std::mem::take(&mut self.line);
        Some(if std::mem::take(&mut self.is_too_long) {
            let message = format!("a message may have at most {} MiB", MAX_LINE_BYTES >> 20);
            malformed::refuse(&line, ErrorData::invalid_request(message, None))
        } else {
            malformed::parse(&malformed::without_lone_surrogates(&line))
        })
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(parsed) = self.read().await {
            match parsed {
                Parsed::Message(message) => return Some(*message),
                // Spawn the write, so that the reply is sent even if this future is dropped.
                Parsed::Refused(id, error) => {
                    _ = tokio::spawn(self.send(ServerJsonRpcMessage::error(error, id))).await;
                }
                Parsed::Ignored => {}
            }
        }
        self.closed.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
