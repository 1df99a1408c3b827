//! The definitions that only macro expansion reveals. They are not stored, but their ids stay the
//! same under every config.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Definition, FileId};
use crate::memo::Memo;

/// No outline has this many definitions.
const FIRST_INDEX: u32 = 1 << 31;

pub struct Made {
    pub name: Rc<str>,
    pub signature: String,
    /// Its texts are empty.
    pub definition: Definition,
    /// The macro that makes it. It is `None` for a plain function in a file that is not indexed.
    pub macro_name: Option<Rc<str>>,
    pub alias_of: Option<Rc<str>>,
    pub is_private: bool,
    pub is_weak: bool,
}

#[derive(Default)]
pub struct MadeDefinitions {
    all: RefCell<Vec<Rc<Made>>>,
    indexes: Memo<(FileId, u32, Rc<str>), u32>,
}

impl MadeDefinitions {
    /// Returns the index that stands for a definition in `file`.
    pub fn add(&self, file: FileId, made: Made) -> u32 {
        self.indexes.get_or((file, made.definition.line, made.name.clone()), || {
            self.all.borrow_mut().push(Rc::new(made));
            FIRST_INDEX + self.all.borrow().len() as u32 - 1
        })
    }

    pub fn get(&self, index: u32) -> Option<Rc<Made>> {
        self.all.borrow().get(index.checked_sub(FIRST_INDEX)? as usize).cloned()
    }
}
