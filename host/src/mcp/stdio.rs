//! Serves one client on stdin and stdout, until stdin closes or a signal asks it to stop.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

use super::{Server, signals};
use crate::gateway::Caller;
use crate::gateway::reload::Current;

/// How long calls in flight may go on once stdin has closed.
const GRACE: Duration = Duration::from_secs(1);

pub async fn serve_stdio(current: Current, caller: Caller, is_structured: bool) -> Result<()> {
    let stop = signals::stop()?;
    tokio::select! {
        ended = serve(current, caller, is_structured) => ended,
        () = stop => Ok(()),
    }
}

async fn serve(current: Current, caller: Caller, is_structured: bool) -> Result<()> {
    let (stdin, stdout) = rmcp::transport::io::stdio_pipes();
    let closed = CancellationToken::new();
    let input = Input { stdin, closed: closed.clone() };
    let service = match Server::new(
        current,
        caller.into(),
        Default::default(),
        Default::default(),
        is_structured,
    )
    .serve((input, stdout))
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

/// Notices the end of input, after which rmcp alone would wait several seconds for a busy call.
struct Input<R> {
    stdin: R,
    closed: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for Input<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let poll = Pin::new(&mut self.stdin).poll_read(context, buffer);
        if poll.is_ready() && room > 0 && buffer.remaining() == room {
            self.closed.cancel();
        }
        poll
    }
}
