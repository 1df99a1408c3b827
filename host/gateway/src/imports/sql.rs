//! The interface `sql`: hands a guest's statements to `mortise_sql`.

use std::path::Path;

use super::Access;
use mortise_bindings as bindings;
use mortise_bindings::Resource;
use mortise_bindings::sql::{Host, HostDatabase, Rows, Source, Statement};
use mortise_bindings::{Error, ErrorKind, Result, blocking};
use mortise_config::text;
use mortise_sql::{GuardedConnection, Handle, Target, sources};

type Reference = Resource<bindings::sql::Database>;

impl Access {
    fn private(&self, directory: &Path, name: &str) -> Result<Target> {
        let plugin = &self.call.plugin.permissions;
        plugin.grants.check_store()?;
        if !text::is_plain_name(name, "-") {
            return Err(Error::invalid("a database's name must be 1 to 48 of a-z, 0-9 and -"));
        }
        Ok(Target::private(plugin, directory, name))
    }

    async fn connect(&mut self, target: Target) -> Result<Reference> {
        let pool = self.call.gateway.services.connections.clone();
        let link = match pool.take(&target) {
            Some(link) => link,
            None => {
                let target = target.clone();
                blocking(move |cancelled| GuardedConnection::open(target, cancelled)).await?
            }
        };
        let is_trusted = self.call.plugin.program.package.is_bundled();
        self.connections.insert(|| Handle::new(pool, link, is_trusted))
    }
}

impl Host for Access {
    async fn sources(&mut self) -> Result<Vec<Source>> {
        let services = &self.call.gateway.services;
        let targets = sources::find(&self.call.plugin.permissions, &services.privacy)?;
        let pool = services.connections.clone();
        let is_quick = targets.iter().all(|target| pool.is_watching(target));
        let list = move || {
            let source = |target: Target| Source {
                path: target.shown.clone(),
                change_token: pool.change_token(target),
            };
            Ok(targets.into_iter().map(source).collect())
        };
        if is_quick { list() } else { blocking(move |_| list()).await }
    }
}

impl HostDatabase for Access {
    async fn open_source(&mut self, path: String) -> Result<Reference> {
        let targets =
            sources::find(&self.call.plugin.permissions, &self.call.gateway.services.privacy)?;
        let target = targets.into_iter().find(|target| target.shown == path);
        self.connect(target.ok_or_else(|| sources::unknown(&self.call.plugin.permissions, &path))?)
            .await
    }

    async fn open_private(&mut self, name: String) -> Result<Reference> {
        let target = self.private(&self.call.gateway.services.connections.directory, &name)?;
        self.connect(target).await
    }

    async fn open_archive(&mut self, name: String, create: bool) -> Result<Reference> {
        let target = self.private(&self.call.gateway.services.connections.archives, &name)?;
        if !create && target.path.try_exists().is_ok_and(|exists| !exists) {
            let message = format_args!("{} does not exist", target.shown);
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        self.connect(Target { is_archive: true, ..target }).await
    }

    async fn query(&mut self, database: Reference, list: Vec<Statement>) -> Result<Vec<Rows>> {
        self.connections.get(&database)?.query(list).await
    }

    async fn prefetch(&mut self, database: Reference, list: Vec<Statement>) -> Result<()> {
        self.connections.get(&database)?.prefetch(list).await
    }

    async fn write(&mut self, database: Reference, list: Vec<Statement>) -> Result<()> {
        self.connections.get(&database)?.write(list).await
    }

    async fn commit(&mut self, database: Reference) -> Result<()> {
        self.connections.get(&database)?.commit().await
    }

    async fn clear(&mut self, database: Reference) -> Result<()> {
        self.connections.get(&database)?.clear().await
    }

    fn drop(&mut self, database: Reference) -> bindings::Trappable<()> {
        self.connections.remove(&database);
        Ok(())
    }
}
