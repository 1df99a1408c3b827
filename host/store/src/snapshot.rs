//! Reads from one held transaction. A query makes thousands, so tables are opened once.

use std::ops::Bound;

use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, TableDefinition, TableError};

use super::Entry;

const SCAN_BYTES: usize = 4 << 20;

type Bytes = &'static [u8];

pub struct Snapshot {
    transaction: ReadTransaction,
    /// The open tables. A plugin has few, so a linear search is fastest.
    tables: Vec<(String, ReadOnlyTable<Bytes, Bytes>)>,
}

impl Snapshot {
    pub fn new(transaction: ReadTransaction) -> Self {
        Self { transaction, tables: Vec::new() }
    }

    pub fn get(&mut self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>, redb::Error> {
        let Some(table) = self.table(table)? else { return Ok(None) };
        Ok(table.get(key)?.map(|found| found.value().to_vec()))
    }

    pub fn scan(
        &mut self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<Entry>, redb::Error> {
        let mut entries = Vec::new();
        let Some(table) = self.table(table)?.filter(|_| end.is_none_or(|end| start < end)) else {
            return Ok(entries);
        };
        let mut bytes = 0;
        let range = (Bound::Included(start), end.map_or(Bound::Unbounded, Bound::Excluded));
        for found in table.range(range)?.take(limit as usize) {
            let (key, value) = found?;
            let entry = Entry { key: key.value().to_vec(), value: value.value().to_vec() };
            bytes += size_of::<Entry>() + entry.key.len() + entry.value.len();
            entries.push(entry);
            if bytes >= SCAN_BYTES {
                break;
            }
        }
        Ok(entries)
    }

    pub fn is_empty(&self) -> Result<bool, redb::Error> {
        Ok(self.transaction.list_tables()?.next().is_none())
    }

    fn table(&mut self, name: &str) -> Result<Option<&ReadOnlyTable<Bytes, Bytes>>, redb::Error> {
        if let Some(index) = self.tables.iter().position(|(known, _)| known == name) {
            return Ok(Some(&self.tables[index].1));
        }
        if name.is_empty() {
            return Ok(None);
        }
        match self.transaction.open_table(definition(name)) {
            Ok(table) => self.tables.push((name.to_owned(), table)),
            Err(TableError::TableDoesNotExist(_)) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
        Ok(self.tables.last().map(|(_, table)| table))
    }
}

pub fn definition(name: &str) -> TableDefinition<'_, Bytes, Bytes> {
    TableDefinition::new(name)
}
