//! The values that a user has given.

use rustc_hash::FxHashMap;

use crate::model::SymbolId;
use crate::value::Value;

#[derive(Clone, Default)]
pub struct Assignments {
    /// The lines of the config files, each with its position. Kconfig may overrule them.
    written: FxHashMap<SymbolId, (usize, Value)>,
    count: usize,
    /// Values that hold whatever Kconfig says.
    pub forced: FxHashMap<SymbolId, Value>,
    /// What an earlier run of Kconfig found. Each is used only in place of an assumption.
    pub recorded: FxHashMap<SymbolId, Value>,
    /// Whether the model lacks some Kconfig files. A symbol that it does not declare then has the
    /// value that is written, or else an unknown one.
    pub has_other_options: bool,
}

impl Assignments {
    /// Adds a line after all others.
    pub fn write(&mut self, id: SymbolId, value: Value) {
        self.count += 1;
        self.written.insert(id, (self.count, value));
    }

    pub fn written(&self, id: SymbolId) -> Option<&Value> {
        self.written.get(&id).map(|(_, value)| value)
    }

    /// A later line has a higher position.
    pub(crate) fn position(&self, id: SymbolId) -> Option<usize> {
        self.written.get(&id).map(|(position, _)| *position)
    }

    /// The options that were written, in order.
    pub fn written_options(&self) -> Vec<SymbolId> {
        let mut ids: Vec<SymbolId> = self.written.keys().copied().collect();
        ids.sort_unstable_by_key(|&id| self.position(id));
        ids
    }
}
