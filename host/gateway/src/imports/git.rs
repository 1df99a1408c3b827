//! The interface `git`.

use mortise_bindings::git::{Change, Host};
use mortise_bindings::{Result, blocking};

use super::Access;

impl Host for Access {
    async fn changes(
        &mut self,
        root: String,
        revision: String,
        candidates: Vec<String>,
    ) -> Result<Vec<Change>> {
        let (root, plugin) = (self.root(&root)?.clone(), self.call.plugin.clone());
        root.directory()?;
        blocking(move |_| {
            mortise_files::revisions::changes(
                &root,
                &plugin.permissions.grants,
                &revision,
                candidates,
            )
        })
        .await
    }
}
