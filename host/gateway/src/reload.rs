//! `serve --dev`: a new gateway whenever a component, or the configuration, has changed.
//!
//! Calls in flight end on the gateway that they began on.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use tokio::sync::watch;

use super::{Catalog, Change, Gateway, Mode, Notice, report, stale};
use mortise_config::Config;
use mortise_config::load_errors;
use mortise_config::packages::mounts::{Candidate, Candidates};

const POLL: Duration = Duration::from_millis(150);

/// Receives the gateway to use for the next request.
pub type Current = watch::Receiver<Arc<Gateway>>;

/// Watches for changes. It is created before the first gateway, so that no change is missed in
/// between.
pub struct Reloader {
    config: Config,
    only: Vec<String>,
    loaded: Vec<Stamp>,
}

type Stamp = Option<(SystemTime, u64)>;

impl Reloader {
    pub fn new(config: &Config, only: &[String]) -> Option<Self> {
        let follower =
            || Self { loaded: stamps(config), config: config.clone(), only: only.to_vec() };
        (!config.in_development.is_empty()).then(follower)
    }

    pub async fn run(mut self, current: watch::Sender<Arc<Gateway>>) {
        for (_, first) in
            self.config.in_development.iter().flat_map(|it| Candidate::read(it, &self.config.home))
        {
            if let Err(error) = stale::check(&self.config, &first.package).await {
                tracing::warn!("{error:#}");
            }
        }
        let mut last = self.loaded.clone();
        loop {
            tokio::time::sleep(POLL).await;
            let now = stamps(&self.config);
            // Wait until the file stops changing, since it may still be being written.
            if std::mem::replace(&mut last, now.clone()) != now || now == self.loaded {
                continue;
            }
            self.loaded = now;
            let old = current.borrow().clone();
            match self.load(&old).await {
                Ok(gateway) => {
                    current.send_replace(gateway);
                    tracing::info!("reloaded");
                    for change in [Change::Tools, Change::Prompts, Change::Resources] {
                        let _ = old.changes.send(Notice { change, owner: None });
                    }
                }
                Err(error) => tracing::warn!("the last good version stays: {error:#}"),
            }
        }
    }

    async fn load(&self, old: &Gateway) -> Result<Arc<Gateway>> {
        // Clear the recorded errors, so that a file that is still broken is reported again.
        load_errors::take();
        let config = self.config.reloaded()?;
        let read = config.in_development.iter().map(|path| Candidate::read(path, &config.home));
        let candidates = read.collect::<Result<Candidates>>()?;
        for candidate in candidates.values() {
            stale::check(&config, &candidate.package).await?;
        }
        let catalog = Catalog::load(&config, &old.runtime, &self.only, &candidates)?;
        for (name, problem) in &catalog.problems {
            ensure!(!candidates.contains_key(name), "{name}: {problem}");
        }
        report(&config, &catalog)?;
        Ok(Gateway::with(&config, catalog, old.runtime.clone(), Some(old), Mode::Server))
    }
}

fn stamps(config: &Config) -> Vec<Stamp> {
    let stamp = |path: &Path| path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
    config.in_development.iter().chain([&config.file]).map(|path| stamp(path)).collect()
}
