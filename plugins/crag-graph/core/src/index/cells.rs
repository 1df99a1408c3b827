//! Encodes and decodes stored records.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ports::{Cell, Tables};
use crate::{Error, ErrorKind, Result};

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    serialize(value, &mut bytes);
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| damaged())
}

pub fn damaged() -> Error {
    Error::new(ErrorKind::Damaged, "the index is damaged; run `mortise index --rebuild`")
}

pub fn get<T: DeserializeOwned>(tables: &dyn Tables, table: &str, key: &[u8]) -> Result<Option<T>> {
    tables.get(table, key)?.map(|bytes| decode(&bytes)).transpose()
}

pub fn put(table: &str, key: &[u8], value: &impl Serialize) -> Cell {
    put_bytes(table, key, encode(value))
}

pub fn put_bytes(table: &str, key: &[u8], value: Vec<u8>) -> Cell {
    Cell { table: table.to_owned(), key: key.to_vec(), value: Some(value) }
}

pub fn delete(table: &str, key: &[u8]) -> Cell {
    Cell { table: table.to_owned(), key: key.to_vec(), value: None }
}

/// Lets postcard write into a buffer that it does not own.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most writes are varints of a few bytes, for which calling `memcpy` is slow.
        match *bytes {
            [only] => self.0.push(only),
            [first, second] => self.0.extend([first, second]),
            [first, second, third] => self.0.extend([first, second, third]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[inline]
pub fn serialize(record: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::serialize_with_flavor(record, Append(bytes))
        .expect("records hold nothing that fails to serialize");
}
