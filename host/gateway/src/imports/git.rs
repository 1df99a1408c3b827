//! The interface `git`.

use std::path::Path;

use mortise_bindings::git::{Change, Host};
use mortise_bindings::{Error, ErrorKind, Result, blocking};
use mortise_config::home::{expand_tilde, real};
use mortise_files::checkouts;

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

    async fn counterparts(&mut self, directory: String) -> Result<Vec<String>> {
        let call = &self.call;
        if call.plugin.manifest().project_setting.is_none() {
            return Err(Error::new(ErrorKind::Denied, "this needs a `project_setting`"));
        }
        let mut given = expand_tilde(Path::new(&directory));
        if !given.has_root() {
            let missing = || Error::invalid("there is no current directory; give an absolute path");
            given = call.current_directory().ok_or_else(missing)?.join(given);
        }
        let (mut all, resolved) = (vec![given.clone()], real(&given));
        if call.plugin.permissions.grants.covers_workspace(&resolved)
            || call.project().is_some_and(|project| resolved.starts_with(project))
        {
            let others = checkouts::counterparts(&resolved);
            all.extend((resolved != given).then_some(resolved).into_iter().chain(others));
        }
        Ok(all.into_iter().filter_map(|it| it.into_os_string().into_string().ok()).collect())
    }
}
