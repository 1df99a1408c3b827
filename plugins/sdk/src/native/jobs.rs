//! Jobs, which run to their end on the caller's thread.

use super::{Result, absent, error, require, with};
use crate::ErrorKind;
pub use crate::bindings::tool::mortise::plugin::jobs::*;

pub fn run(
    name: &str,
    _root: Option<&str>,
    arguments: &str,
    _wait_ms: Option<u32>,
) -> Result<Outcome> {
    require("run background jobs", |asked| asked.jobs)?;
    let (plugin, _) = with(|state| state.plugin.clone()).ok_or_else(|| absent("plugin"))?;
    let result = plugin.run_job(name, arguments);
    result.map(Outcome::Finished).map_err(|failure| error(ErrorKind::Failed, failure))
}
