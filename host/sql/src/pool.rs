//! Connections that stay open between calls.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::connection::{GuardedConnection, Target};
use mortise_config::Home;

const IDLE_CONNECTIONS: usize = 16;

pub struct Pool {
    /// Where the private databases are.
    pub directory: PathBuf,
    pub archives: PathBuf,
    /// The idle connections, with the most recently used last.
    idle: Mutex<Vec<GuardedConnection>>,
    /// One connection for each source, since `data_version` is comparable only within a connection.
    /// The number distinguishes it from earlier connections.
    watching: Mutex<Vec<(GuardedConnection, u64)>>,
}

impl Pool {
    pub fn new(home: &Home) -> Arc<Self> {
        let (idle, watching) = Default::default();
        Arc::new(Self { directory: home.databases(), archives: home.archives(), idle, watching })
    }

    pub fn take(&self, target: &Target) -> Option<GuardedConnection> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| {
            Some(idle.iter().rposition(|link| link.target.is_same(target))?)
                .map(|at| idle.remove(at))
        })
        .find(GuardedConnection::is_reusable)
    }

    pub fn keep(&self, link: GuardedConnection) {
        if link.is_reusable() {
            let mut idle = self.idle.lock();
            idle.push(link);
            let surplus = idle.len().saturating_sub(IDLE_CONNECTIONS);
            idle.drain(..surplus);
        }
    }

    /// Whether `change_token` would neither open a database nor wait for another caller.
    pub fn is_watching(&self, target: &Target) -> bool {
        let is_open = |(link, _): &(GuardedConnection, u64)| {
            link.target.is_same(target) && link.is_reusable()
        };
        self.watching.try_lock().is_some_and(|all| all.iter().any(is_open))
    }

    /// Returns a token that changes with the database. An unreadable one gets a new token each
    /// time, so that the next read reports the error.
    pub fn change_token(&self, target: Target) -> String {
        let mut watching = self.watching.lock();
        watching.retain(|(link, _)| link.is_reusable());
        let known = watching.iter().position(|(link, _)| link.target.is_same(&target));
        let index = known.or_else(|| {
            watching.push((
                GuardedConnection::open(target, &CancellationToken::new()).ok()?,
                fastrand::u64(..),
            ));
            Some(watching.len() - 1)
        });
        let token = index.and_then(|at| {
            Some(format!("{:x}.{}", watching[at].1, watching[at].0.data_version()?))
        });
        token.unwrap_or_else(|| format!("{:x}", fastrand::u64(..)))
    }
}
