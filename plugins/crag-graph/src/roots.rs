//! The directories outside a workspace that its code is built against.

use crag_graph_core::index::roots::MAX_ROOTS;
use crag_graph_core::{Error, Result, index, paths};

use crate::environment::Environment;

pub const SETTING: &str = "roots";

/// It is in the config's store, which the host discards if it came with a repository.
const TABLE: &str = "roots";

/// The roots that `configure` was given, and then those of the setting.
pub fn of(workspace: &dyn Environment) -> Result<Vec<String>> {
    let (session, key) = (workspace.session_tables()?, workspace.root().as_bytes());
    // The session's copy spares each call the opening of that store.
    let given: Vec<String> = match index::get(&*session, TABLE, key)? {
        Some(known) => known,
        None => {
            let stored = workspace.config_tables().and_then(|it| index::get(&*it, TABLE, key));
            let stored: Vec<String> = stored.ok().flatten().unwrap_or_default();
            session.commit(vec![index::put(TABLE, key, &stored)], vec![])?;
            stored
        }
    };
    let mut all: Vec<String> = Vec::new();
    for root in given.into_iter().chain(workspace.configured_roots()) {
        // What lies in the workspace is indexed with it.
        if !paths::is_within(&root, workspace.root())
            && !all.contains(&root)
            && all.len() < MAX_ROOTS
        {
            all.push(root);
        }
    }
    Ok(all)
}

/// Replaces the roots that `configure` was given.
pub fn set(workspace: &dyn Environment, roots: &[String]) -> Result<()> {
    if roots.len() > MAX_ROOTS {
        return Err(Error::invalid(format!("A workspace may have at most {MAX_ROOTS} roots.")));
    }
    let entry = || vec![index::put(TABLE, workspace.root().as_bytes(), &roots)];
    workspace.config_tables()?.commit(entry(), vec![])?;
    workspace.session_tables()?.commit(entry(), vec![])
}
