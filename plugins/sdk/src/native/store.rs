//! Stores as maps in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Result, error, files, require, with};
use crate::ErrorKind;
pub use crate::bindings::tool::mortise::plugin::store::*;

/// The values, by table and key.
type Cells = Rc<BTreeMap<(String, Vec<u8>), Vec<u8>>>;

/// The latest commit of each store, by its scope and name.
#[derive(Default)]
pub(crate) struct Stores(BTreeMap<String, Cells>);

#[derive(Debug)]
pub struct Database {
    id: String,
    snapshot: RefCell<Cells>,
}

/// This host has no git repositories, so a root has no other checkout.
pub fn inherit(root: &str, name: &str) -> Result<Option<String>> {
    Database::open(&Scope::Workspace(root.to_owned()), name).map(|_| None)
}

impl Database {
    pub fn open(scope: &Scope, name: &str) -> Result<Self> {
        require("keep a store", |asked| asked.store)?;
        if let Scope::Workspace(root) = scope {
            files::check_root(root, false)?;
        }
        if name.is_empty() || !name.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '-')) {
            return Err(error(ErrorKind::Invalid, "a store's name is made of a-z, 0-9 and -"));
        }
        let id = format!("{scope:?} {name}");
        let latest = with(|state| state.stores.0.get(&id).cloned()).unwrap_or_default();
        Ok(Self { id, snapshot: latest.into() })
    }

    pub fn get(&self, table: &str, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.snapshot.borrow().get(&(table.to_owned(), key.to_owned())).cloned())
    }

    pub fn scan(
        &self,
        table: &str,
        start: &[u8],
        end: Option<&[u8]>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let cells = self.snapshot.borrow();
        let within = (cells.range((table.to_owned(), start.to_owned())..))
            .take_while(|((owner, key), _)| owner == table && end.is_none_or(|end| **key < *end));
        let entries =
            within.map(|((_, key), value)| Entry { key: key.clone(), value: value.clone() });
        Ok(entries.take(limit as usize).collect())
    }

    pub fn commit(&self, changes: &[Cell], expected: &[Cell]) -> Result<()> {
        let address = |cell: &Cell| (cell.table.clone(), cell.key.clone());
        self.change(|cells| {
            if expected.iter().any(|cell| cells.get(&address(cell)) != cell.value.as_ref()) {
                return Err(error(ErrorKind::Conflict, "the store has changed meanwhile"));
            }
            let cells = Rc::make_mut(cells);
            for cell in changes {
                match &cell.value {
                    Some(value) => cells.insert(address(cell), value.clone()),
                    None => cells.remove(&address(cell)),
                };
            }
            Ok(())
        })
    }

    pub fn clear(&self) -> Result<()> {
        self.change(|cells| {
            *cells = Cells::default();
            Ok(())
        })
    }

    fn change(&self, change: impl FnOnce(&mut Cells) -> Result<()>) -> Result<()> {
        with(|state| {
            let latest = state.stores.0.entry(self.id.clone()).or_default();
            let outcome = change(latest);
            self.snapshot.replace(latest.clone());
            outcome
        })
    }
}
