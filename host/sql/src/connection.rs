//! One SQLite connection, with its authorizer and limits.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tokio_util::sync::CancellationToken;

use super::authorizer;
use super::authorizer::Refusal;
use super::plans::Plans;
use super::statements;
use mortise_bindings::sql::{Rows, Statement};
use mortise_bindings::{Error, ErrorKind, Result};
use mortise_config::private;
use mortise_files::{identity, stamp};
use mortise_permissions::Permissions;

const VALUE_BYTES: i32 = 64 << 20;

/// SQLite's heap limit, shared by all connections.
const HEAP_BYTES: u64 = 1 << 30;
const PAGE_BYTES: u64 = 4096;
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// What a query may take on the caller's own thread.
const BRIEF_TIME: Duration = Duration::from_millis(2);
const BRIEF_BYTES: usize = 1 << 20;
/// A WAL larger than this is checkpointed, since the next process would have to read it again.
const LOG_BYTES: u64 = 4 << 20;
/// The one pragma that a guest may write.
const EMPTY_LOG: &str = "PRAGMA wal_checkpoint(TRUNCATE)";

#[derive(Clone)]
pub struct Target {
    pub plugin: Arc<Permissions>,
    pub path: PathBuf,
    /// The name by which the guest knows the database.
    pub shown: String,
    /// The tables that the guest may read, or `None` for its private database.
    pub tables: Option<Arc<[String]>>,
    /// Whether it is a private database that is never removed.
    pub is_archive: bool,
}

impl Target {
    pub fn private(plugin: &Arc<Permissions>, directory: &Path, name: &str) -> Self {
        let path = directory.join(format!("{}.{name}.sqlite", plugin.name()));
        let shown = path.display().to_string();
        Self { plugin: plugin.clone(), shown, path, tables: None, is_archive: false }
    }

    pub fn is_private(&self) -> bool {
        self.tables.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.plugin, &other.plugin)
            && self.path == other.path
            && self.tables == other.tables
    }

    pub fn read_only(&self) -> Error {
        Error::new(ErrorKind::Denied, format_args!("{} can only be read", self.shown))
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn metadata(&self) -> Option<cap_std::fs::Metadata> {
        // On Unix, avoid opening the file, since closing it would drop SQLite's locks. Elsewhere,
        // only an open file has an identity.
        if cfg!(unix) {
            self.path.metadata().ok().map(cap_std::fs::Metadata::from_just_metadata)
        } else {
            cap_std::fs::Metadata::from_file(&std::fs::File::open(&self.path).ok()?).ok()
        }
    }
}

/// The state shared between the connection and its callbacks.
#[derive(Default)]
struct Control {
    /// Set while the host runs a statement of its own.
    is_trusted: bool,
    cancelled: CancellationToken,
    deadline: Option<Instant>,
    refusal: Option<Refusal>,
}

pub struct GuardedConnection {
    pub target: Target,
    connection: Connection,
    control: Arc<Mutex<Control>>,
    /// The file's device and inode when it was opened, or `None` once it has been removed.
    identity: Cell<Option<(u64, u64)>>,
    /// The file's stamp, if it was opened without locks. The connection is then valid only while
    /// the file is unchanged.
    immutable_stamp: Option<u64>,
    plans: RefCell<Plans>,
}

impl GuardedConnection {
    pub fn open(target: Target, cancelled: &CancellationToken) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| {
            Error::failed(format_args!("{}: {error}", target.shown))
        };
        if target.is_private() {
            create_owner_only(&target.path).map_err(|error| failed(&error))?;
        }
        let link = Self::connect(target.clone(), cancelled, false)?;
        let Err(error) = link.set_up() else { return Ok(link) };
        // A WAL database cannot be read if its WAL file cannot be created. If there is no WAL file,
        // no process has it open.
        let needs_log =
            matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen));
        if target.is_private() || !needs_log || target.beside("-wal").exists() {
            return Err(link.explain(error));
        }
        let link = Self::connect(target, cancelled, true)?;
        link.set_up().map_err(|error| link.explain(error))?;
        Ok(link)
    }

    fn connect(target: Target, cancelled: &CancellationToken, is_frozen: bool) -> Result<Self> {
        let metadata = target.metadata();
        let access = if target.is_private() {
            OpenFlags::SQLITE_OPEN_READ_WRITE
        } else {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        };
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let opened = match url::Url::from_file_path(&target.path).ok().filter(|_| is_frozen) {
            Some(url) => Connection::open_with_flags(
                format!("{url}?immutable=1"),
                flags | OpenFlags::SQLITE_OPEN_URI,
            ),
            None => Connection::open_with_flags(&target.path, flags),
        };
        let control =
            Arc::new(Mutex::new(Control { cancelled: cancelled.clone(), ..Control::default() }));
        let guarded =
            opened.and_then(|connection| guard(connection, &control, target.tables.clone()));
        Ok(Self {
            connection: guarded
                .map_err(|error| Error::failed(format_args!("{}: {error}", target.shown)))?,
            control,
            identity: Cell::new(metadata.as_ref().map(identity)),
            plans: RefCell::default(),
            immutable_stamp: metadata.as_ref().map(stamp).filter(|_| is_frozen),
            target,
        })
    }

    fn set_up(&self) -> rusqlite::Result<()> {
        // Temporary files count towards no limit, so a large sort must stay in memory.
        self.run_trusted(&format!(
            "PRAGMA hard_heap_limit = {HEAP_BYTES}; PRAGMA temp_store = MEMORY"
        ))?;
        if !self.target.is_private() {
            return self.run_trusted("PRAGMA query_only = 1; PRAGMA schema_version");
        }
        let pages = self.target.plugin.limits.store_bytes / PAGE_BYTES;
        let syncs = if self.target.is_archive { "FULL" } else { "NORMAL" };
        let pragmas = format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = {syncs}; PRAGMA cache_size = -8000; \
             PRAGMA max_page_count = {pages}; PRAGMA secure_delete = ON"
        );
        // Retry, since SQLite does not wait here when two processes create the same database.
        let start = Instant::now();
        loop {
            match self.run_trusted(&pragmas) {
                Err(error) if is_busy(&error) && start.elapsed() < LOCK_WAIT => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                outcome => return outcome,
            }
        }
    }

    pub fn stop_on(&self, cancelled: CancellationToken) {
        self.control.lock().cancelled = cancelled;
    }

    /// Whether it holds no transaction, and its file is still the one at its path.
    pub fn is_reusable(&self) -> bool {
        let is_same_file = |now: cap_std::fs::Metadata| {
            self.identity.get() == Some(identity(&now))
                && self
                    .immutable_stamp
                    .is_none_or(|then| then == stamp(&now) && !self.target.beside("-wal").exists())
        };
        self.connection.is_autocommit() && self.target.metadata().is_some_and(is_same_file)
    }

    fn trusted<T>(&self, work: impl FnOnce(&Connection) -> T) -> T {
        self.control.lock().is_trusted = true;
        let outcome = work(&self.connection);
        self.control.lock().is_trusted = false;
        outcome
    }

    /// Runs one of the host's own statements. It bypasses the statement cache, where a guest could
    /// reuse it already authorized.
    fn run_trusted(&self, sql: &str) -> rusqlite::Result<()> {
        self.trusted(|connection| {
            sql.split(';').try_for_each(|it| connection.prepare(it)?.raw_query().next().map(drop))
        })
    }

    /// Returns SQLite's `data_version`, or `None` if it cannot be read right now.
    pub fn data_version(&self) -> Option<i64> {
        self.connection.busy_timeout(Duration::ZERO).ok()?;
        self.trusted(|it| it.pragma_query_value(None, "data_version", |row| row.get(0))).ok()
    }

    /// Runs the queries, limiting their rows to `remaining_bytes` bytes in total.
    pub fn query(&mut self, list: &[Statement], remaining_bytes: usize) -> Result<Vec<Rows>> {
        let is_outermost = self.connection.is_autocommit();
        if is_outermost {
            self.run_trusted("BEGIN").map_err(|error| self.explain(error))?;
        }
        let rows = self
            .check_plans(list)
            .and_then(|()| statements::query(&self.connection, list, remaining_bytes));
        let rows = rows.map_err(|fault| self.explain_statement_error(fault));
        if is_outermost {
            self.roll_back();
        }
        rows
    }

    /// Runs queries if that takes neither a lock nor much time. After any failure, `query` says
    /// what the cause is.
    pub fn query_briefly(&mut self, list: &[Statement]) -> Option<Vec<Rows>> {
        if !self.connection.is_autocommit() {
            return None;
        }
        self.connection.busy_timeout(Duration::ZERO).ok()?;
        *self.control.lock() =
            Control { deadline: Some(Instant::now() + BRIEF_TIME), ..Control::default() };
        let rows = self.run_trusted("BEGIN").ok().and_then(|()| {
            self.check_plans(list)
                .and_then(|()| statements::query(&self.connection, list, BRIEF_BYTES))
                .ok()
        });
        *self.control.lock() = Control::default();
        self.roll_back();
        self.connection.busy_timeout(LOCK_WAIT).ok().and(rows)
    }

    fn check_plans(&self, list: &[Statement]) -> Result<(), statements::StatementError> {
        let Some(granted) = &self.target.tables else { return Ok(()) };
        let mut plans = self.plans.borrow_mut();
        self.trusted(|connection| plans.refresh(connection, granted))?;
        for Statement { text, .. } in list {
            statements::prepare(&self.connection, text)?;
            if let Some(table) = plans.forbidden_table(&self.connection, text)? {
                return Err(statements::StatementError::Refused(
                    self.target.plugin.grants.deny_table(&table),
                ));
            }
        }
        Ok(())
    }

    pub fn write(&mut self, list: &[Statement]) -> Result<()> {
        if self.connection.is_autocommit() {
            if matches!(list, [only] if only.text == EMPTY_LOG) {
                return self.empty_log();
            }
            self.run_trusted("BEGIN IMMEDIATE").map_err(|error| self.explain(error))?;
        }
        let outcome = statements::execute(&self.connection, list)
            .map_err(|it| self.explain_statement_error(it));
        outcome.inspect_err(|_| self.roll_back())
    }

    pub fn commit(&mut self) -> Result<()> {
        if !self.connection.is_autocommit() {
            let outcome = self.run_trusted("COMMIT").map_err(|error| self.explain(error));
            outcome.inspect_err(|_| self.roll_back())?;
        }
        if self.target.beside("-wal").metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
            // If a reader blocks the checkpoint, the next commit tries again.
            _ = self.empty_log();
        }
        Ok(())
    }

    fn empty_log(&self) -> Result<()> {
        let is_blocked =
            self.trusted(|it| it.query_row(EMPTY_LOG, [], |row| row.get::<_, bool>(0)));
        match is_blocked.map_err(|error| self.explain(error))? {
            true => Err(Error::failed(format_args!("{} is in use; try again", self.target.shown))),
            false => Ok(()),
        }
    }

    fn roll_back(&self) {
        if !self.connection.is_autocommit() {
            // If even this fails, the connection is not used again, and closing it rolls back.
            _ = self.run_trusted("ROLLBACK");
        }
    }

    pub fn clear(&mut self, cancelled: &CancellationToken) -> Result<()> {
        if self.target.is_archive {
            return Err(Error::new(ErrorKind::Denied, "an archive cannot be cleared"));
        }
        self.roll_back();
        self.remove_files().map_err(|error| self.explain_removal(error))?;
        *self = Self::open(self.target.clone(), cancelled)?;
        Ok(())
    }

    /// Removes the database's files, unless another process has already replaced them.
    fn remove_files(&self) -> rusqlite::Result<()> {
        if self.identity.take() != self.target.metadata().as_ref().map(identity) {
            return Ok(());
        }
        if cfg!(windows) {
            self.roll_back();
            return reset(&self.target.path);
        }
        for suffix in ["-wal", "-shm", ""] {
            _ = std::fs::remove_file(self.target.beside(suffix));
        }
        Ok(())
    }

    fn explain_removal(&self, error: rusqlite::Error) -> Error {
        let shown = &self.target.shown;
        Error::failed(format_args!(
            "{shown} cannot be emptied ({error}); stop mortise, and delete it"
        ))
    }

    fn explain_statement_error(&self, fault: statements::StatementError) -> Error {
        match fault {
            statements::StatementError::Sqlite(error) => self.explain(error),
            statements::StatementError::Refused(error) => error,
        }
    }

    fn explain(&self, error: rusqlite::Error) -> Error {
        let (Target { plugin, shown, .. }, name) = (&self.target, self.target.plugin.name());
        let refusal = self.control.lock().refusal.take();
        match (refusal, error.sqlite_error_code()) {
            (Some(Refusal::Table(table)), _) => plugin.grants.deny_table(&table),
            (Some(Refusal::Other(what)), _) => {
                Error::new(ErrorKind::Denied, format_args!("{name} may not {what}"))
            }
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
                if self.target.is_private() && !self.target.is_archive =>
            {
                let damaged = format_args!("{shown} was damaged, and is removed");
                (self.remove_files().err().map(|error| self.explain_removal(error)))
                    .unwrap_or_else(|| Error::new(ErrorKind::Damaged, damaged))
            }
            _ if is_busy(&error) => Error::failed(format_args!(
                "{shown} is locked by another program; try again when that has finished"
            )),
            (_, Some(ErrorCode::DiskFull)) => Error::too_large(format_args!(
                "{shown} cannot grow: free some disk space, or raise `store_mb` under \
                 [plugins.{name}.limits] in mortise.toml"
            )),
            (_, Some(ErrorCode::TooBig | ErrorCode::OutOfMemory)) => {
                Error::too_large(format_args!(
                    "{shown}: {error}; a value may take {} MiB, and all of SQLite {} MiB",
                    VALUE_BYTES >> 20,
                    HEAP_BYTES >> 20
                ))
            }
            (
                _,
                None
                | Some(ErrorCode::Unknown | ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch),
            ) => Error::invalid(format_args!("{shown}: {error}")),
            _ => Error::failed(format_args!("{shown}: {error}")),
        }
    }
}

/// Empties a database in place, even a damaged one. Windows cannot remove a file that SQLite has open.
fn reset(path: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_WAIT)?;
    // Reading the schema first keeps the database in WAL mode, which other connections rely on.
    _ = connection.prepare("SELECT 1 FROM sqlite_master");
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    connection.execute_batch("VACUUM")?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
    _ = connection.query_row(EMPTY_LOG, [], |_| Ok(()));
    Ok(())
}

fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}

fn guard(
    mut connection: Connection,
    control: &Arc<Mutex<Control>>,
    tables: Option<Arc<[String]>>,
) -> rusqlite::Result<Connection> {
    // This also blocks `VACUUM INTO`, which attaches a file.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, VALUE_BYTES)?;

    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.busy_timeout(LOCK_WAIT)?;
    connection.set_prepared_statement_cache_capacity(64);
    let shared = control.clone();
    connection.progress_handler(
        2000,
        Some(move || {
            let control = shared.lock();
            control.cancelled.is_cancelled()
                || control.deadline.is_some_and(|it| Instant::now() > it)
        }),
    )?;
    let shared = control.clone();
    connection.authorizer(Some(move |context: AuthContext<'_>| {
        let mut control = shared.lock();
        match authorizer::check(&context, tables.as_deref()) {
            Err(refusal) if !control.is_trusted => {
                control.refusal.get_or_insert(refusal);
                Authorization::Deny
            }
            _ => Authorization::Allow,
        }
    }))?;
    Ok(connection)
}

/// Creates the file with owner-only permissions. SQLite gives the WAL the same mode.
fn create_owner_only(path: &Path) -> std::io::Result<()> {
    path.parent().map(private::create_directory).transpose()?;

    // Closing a file that is already open here would drop this process's locks on it.
    match private::open(std::fs::File::options().write(true).create_new(true), path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
