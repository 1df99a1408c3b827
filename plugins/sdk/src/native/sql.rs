//! There are no databases here, since SQLite would add a C compiler to every plugin's tests.

use std::convert::Infallible;

use super::{Result, absent};
use crate::sql::{Rows, Source, Statement};

pub fn sources() -> Result<Vec<Source>> {
    Ok(Vec::new())
}

#[derive(Debug)]
pub struct Database(Infallible);

impl Database {
    pub fn open_source(_path: &str) -> Result<Self> {
        Err(absent("SQLite"))
    }

    pub fn open_private(_name: &str) -> Result<Self> {
        Err(absent("SQLite"))
    }

    pub fn open_archive(_name: &str, _create: bool) -> Result<Self> {
        Err(absent("SQLite"))
    }

    pub fn query(&self, _statements: &[Statement]) -> Result<Vec<Rows>> {
        self.never()
    }

    pub fn prefetch(&self, _statements: &[Statement]) -> Result<()> {
        self.never()
    }

    pub fn write(&self, _statements: &[Statement]) -> Result<()> {
        self.never()
    }

    pub fn commit(&self) -> Result<()> {
        self.never()
    }

    pub fn clear(&self) -> Result<()> {
        self.never()
    }

    fn never<T>(&self) -> T {
        match self.0 {}
    }
}
