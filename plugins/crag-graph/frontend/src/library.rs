//! The files that have been scanned, which all units and all configs share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mortise_cpp::{Symbol, SymbolTable};
use rustc_hash::FxHashMap;

use crate::chunks::{Declared, Role};
use crate::{FileId, Source};

#[derive(Default)]
pub struct Library {
    sources: RefCell<FxHashMap<FileId, Rc<Source>>>,
    /// For each name, a 1-based index into `mentions` of the latest one.
    latest: RefCell<SymbolTable<u32>>,
    mentions: RefCell<Vec<Mention>>,
    bytes: Cell<usize>,
}

struct Mention {
    file: FileId,
    chunk: u32,
    role: Role,
    previous: u32,
}

impl Library {
    /// Returns a file, and scans it on first use. `read` gives its text as UTF-8.
    pub fn load(&self, file: FileId, read: impl FnOnce() -> Option<Vec<u8>>) -> Option<Rc<Source>> {
        if let Some(known) = self.sources.borrow().get(&file) {
            return Some(known.clone());
        }
        let (source, declared) = Source::scan(file, read()?);
        let (mut latest, mut mentions) = (self.latest.borrow_mut(), self.mentions.borrow_mut());
        for Declared { name, role, chunk } in declared {
            let previous = latest.set(name, mentions.len() as u32 + 1);
            mentions.push(Mention { file, chunk, role, previous });
        }
        self.bytes.set(self.bytes.get() + source.size());
        Some(self.sources.borrow_mut().entry(file).or_insert(Rc::new(source)).clone())
    }

    /// About how much memory the files take.
    pub fn size(&self) -> usize {
        self.bytes.get()
    }

    /// The chunks that may declare `name`, in the files that `is_wanted` accepts.
    pub(crate) fn declaring(
        &self,
        name: Symbol,
        role: Role,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> Vec<(FileId, u32)> {
        let mentions = self.mentions.borrow();
        let mention = |index: u32| mentions.get(index.checked_sub(1)? as usize);
        let first = mention(self.latest.borrow().get(name));
        let all = std::iter::successors(first, |it| mention(it.previous));
        let mut found: Vec<_> = all
            .filter(|it| it.role == role && is_wanted(it.file))
            .map(|it| (it.file, it.chunk))
            .collect();
        found.dedup();
        found.reverse();
        found
    }
}
