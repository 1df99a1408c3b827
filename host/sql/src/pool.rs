//! Connections that stay open between calls.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::link::{Link, Target};
use mortise_config::Home;

const IDLE_CONNECTIONS: usize = 16;

pub struct Pool {
    /// Where the private databases are.
    pub directory: PathBuf,
    /// The most recently used is last.
    idle: Mutex<Vec<Link>>,
    /// One connection for each source, since `data_version` is comparable only within a connection.
    /// The number distinguishes it from earlier connections.
    watching: Mutex<Vec<(Link, u64)>>,
}

impl Pool {
    pub fn new(home: &Home) -> Arc<Self> {
        let (idle, watching) = Default::default();
        Arc::new(Self { directory: home.databases(), idle, watching })
    }

    pub fn take(&self, target: &Target) -> Option<Link> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| {
            Some(idle.iter().rposition(|link| link.target.is_same(target))?)
                .map(|at| idle.remove(at))
        })
        .find(Link::is_reusable)
    }

    pub fn keep(&self, link: Link) {
        if link.is_reusable() {
            let mut idle = self.idle.lock();
            idle.push(link);
            let surplus = idle.len().saturating_sub(IDLE_CONNECTIONS);
            idle.drain(..surplus);
        }
    }

    /// Returns a token that changes with the database. An unreadable one gets a new token each
    /// time, so that the next read reports the error.
    pub fn change_token(&self, target: Target) -> String {
        let mut watching = self.watching.lock();
        watching.retain(|(link, _)| link.is_reusable());
        let known = watching.iter().position(|(link, _)| link.target.is_same(&target));
        let place = known.or_else(|| {
            watching.push((Link::open(target, &CancellationToken::new()).ok()?, fastrand::u64(..)));
            Some(watching.len() - 1)
        });
        let token = place.and_then(|at| {
            Some(format!("{:x}.{}", watching[at].1, watching[at].0.data_version()?))
        });
        token.unwrap_or_else(|| format!("{:x}", fastrand::u64(..)))
    }
}
