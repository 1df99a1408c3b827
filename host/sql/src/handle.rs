//! A guest's handle to one connection. Its work runs on another thread while the guest continues.

use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Pool;
use super::connection::{GuardedConnection, Target};
use super::statements::{QUERY_BYTES, are_same};
use mortise_bindings::sql::{Rows, Statement};
use mortise_bindings::{Error, Result};

/// The size limit for prefetched rows, which are held in host memory outside the guest's limit.
const PREFETCH_BYTES: usize = 10 << 20;

type Prefetched = Option<(Vec<Statement>, Vec<Rows>)>;

pub struct Handle {
    pool: Arc<Pool>,
    target: Target,
    /// `None` while a background operation has it, and after a fatal error.
    link: Option<GuardedConnection>,
    /// A write or a prefetch.
    working: Option<JoinHandle<(GuardedConnection, Result<Prefetched>)>>,
    prefetched: Prefetched,
    /// Whether the guest can be relied on to send no statement whose single steps take long.
    is_trusted: bool,
    cancelled: CancellationToken,
    _interrupt_on_drop: DropGuard,
}

impl Handle {
    pub fn new(pool: Arc<Pool>, link: GuardedConnection, is_trusted: bool) -> Self {
        let cancelled = CancellationToken::new();
        Self {
            pool,
            target: link.target.clone(),
            link: Some(link),
            working: None,
            prefetched: None,
            is_trusted,
            _interrupt_on_drop: cancelled.clone().drop_guard(),
            cancelled,
        }
    }

    pub async fn query(&mut self, list: Vec<Statement>) -> Result<Vec<Rows>> {
        let is_wanted = |(fetched, _): &mut (Vec<Statement>, _)| are_same(fetched, &list);
        if !self.prefetched.as_mut().is_some_and(is_wanted) {
            self.settle().await?;
        }
        match self.prefetched.take_if(is_wanted) {
            Some((_, rows)) => Ok(rows),
            None => match self.query_at_once(&list) {
                Some(rows) => Ok(rows),
                None => self.run(move |link| link.query(&list, QUERY_BYTES)).await,
            },
        }
    }

    /// Tries a query on this thread, since handing it to another takes longer than most do.
    fn query_at_once(&mut self, list: &[Statement]) -> Option<Vec<Rows>> {
        self.link.as_mut().filter(|_| self.is_trusted)?.query_briefly(list)
    }

    pub async fn prefetch(&mut self, list: Vec<Statement>) -> Result<()> {
        let fetch = move |link: &mut GuardedConnection| {
            Ok(link.query(&list, PREFETCH_BYTES).ok().map(|rows| (list, rows)))
        };
        self.working = Some(self.start(fetch).await?);
        Ok(())
    }

    pub async fn write(&mut self, list: Vec<Statement>) -> Result<()> {
        self.prepare_to_change().await?;
        self.working = Some(self.start(move |link| link.write(&list).map(|()| None)).await?);
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.prepare_to_change().await?;
        self.run(GuardedConnection::commit).await
    }

    pub async fn clear(&mut self) -> Result<()> {
        self.prepare_to_change().await?;
        let cancelled = self.cancelled.clone();
        self.run(move |link| link.clear(&cancelled)).await
    }

    async fn prepare_to_change(&mut self) -> Result<()> {
        if !self.target.is_private() {
            return Err(self.target.read_only());
        }
        let outcome = self.settle().await;
        self.prefetched = None;
        outcome
    }

    /// Waits for the work that was left running.
    async fn settle(&mut self) -> Result<()> {
        if let Some(working) = self.working.take() {
            let (link, outcome) = working.await.map_err(Error::failed)?;
            self.link = Some(link);
            self.prefetched = outcome?.or(self.prefetched.take());
        }
        Ok(())
    }

    async fn start<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut GuardedConnection) -> Result<T> + Send + 'static,
    ) -> Result<JoinHandle<(GuardedConnection, Result<T>)>> {
        self.settle().await?;
        let failed = || Error::invalid("this connection has failed; open another");
        let mut link = self.link.take().ok_or_else(failed)?;
        link.stop_on(self.cancelled.clone());
        Ok(tokio::task::spawn_blocking(move || {
            let outcome = work(&mut link);
            (link, outcome)
        }))
    }

    async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut GuardedConnection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (link, outcome) = self.start(work).await?.await.map_err(Error::failed)?;
        self.link = Some(link);
        outcome
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.link.take().into_iter().for_each(|link| self.pool.keep(link));
    }
}
