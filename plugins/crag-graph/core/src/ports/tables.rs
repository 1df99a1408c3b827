//! An ordered key-value store with named tables.

use crate::Result;

pub struct TableEntry {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// The value of one key in one table.
#[derive(Clone)]
pub struct Cell {
    pub table: String,
    pub key: Vec<u8>,
    /// `None` means that the key is absent, or is to be deleted.
    pub value: Option<Vec<u8>>,
}

/// One database, with the semantics of `store.database` in `wit/`.
pub trait Tables {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>>;
    /// Returns up to `limit` entries with keys in `start..end`, in order.
    fn scan(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<TableEntry>>;
    /// Applies `changes` atomically, or fails with a conflict if any `expected` cell differs.
    fn commit(&self, changes: Vec<Cell>, expected: Vec<Cell>) -> Result<()>;
    fn clear(&self) -> Result<()>;
}

impl dyn Tables + '_ {
    /// Visits every entry whose key starts with `prefix`, in order.
    pub fn each_with_prefix(
        &self,
        table: &str,
        prefix: &[u8],
        visit: impl FnMut(TableEntry) -> Result<()>,
    ) -> Result<()> {
        let end = prefix.iter().rposition(|&byte| byte < u8::MAX).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end
        });
        self.each_between(table, prefix, end.as_deref(), visit)
    }

    /// Visits every entry whose key is in `start..end`, in order.
    pub fn each_between(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        mut visit: impl FnMut(TableEntry) -> Result<()>,
    ) -> Result<()> {
        let mut start = start.to_vec();
        loop {
            let entries = self.scan(table, &start, end, 4096)?;
            let Some(last) = entries.last() else { return Ok(()) };
            start = [last.key.as_slice(), &[0]].concat();
            entries.into_iter().try_for_each(&mut visit)?;
        }
    }
}
