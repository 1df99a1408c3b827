//! OpenCode's three layouts. One database may hold two of them.

mod changes;
mod database;
mod shapes;
mod storage;
mod v1;
mod v2;

use std::rc::Rc;

use mortise_sdk::{Error, Result, sql};

use super::Source;
use database::SourceDatabase;

pub fn sources() -> Result<Vec<Box<dyn Source>>> {
    let databases = sql::sources()?;
    if databases.is_empty() {
        return Ok(vec![Box::new(storage::Storage::new())]);
    }
    let mut sources: Vec<Box<dyn Source>> = Vec::new();
    for sql::Source { path, .. } in databases {
        let (opened, before) = (Rc::new(SourceDatabase::new(path)?), sources.len());
        if opened.has(&v2::TABLES) {
            sources.push(Box::new(v2::Sessions(opened.clone())));
        }
        if opened.has(&v1::TABLES) {
            sources.push(Box::new(v1::Sessions(opened.clone())));
        }
        if sources.len() == before {
            return Err(Error::invalid(format!(
                "{} has none of the layouts that OpenCode 1.2 to 2.x write: it lacks the tables {}, and also {}",
                opened.path,
                v1::TABLES.join(", "),
                v2::TABLES.join(", ")
            )));
        }
    }
    Ok(sources)
}
