//! Keeps Kbuild's host programs and the kernel from being linked with each other.

use mortise_kbuild::{Effect, Flag, SEPARATE_PROGRAM};

use super::CallGraph;
use crate::index::FileId;

impl CallGraph {
    /// Whether both files can be part of the same program.
    pub(super) fn may_be_linked(&self, a: FileId, b: FileId) -> bool {
        if !self.index.build().flag_names.contains(SEPARATE_PROGRAM) {
            return true;
        }
        let (of_a, of_b) = (self.programs(a), self.programs(b));
        of_a.iter().any(|program| of_b.contains(program))
    }

    /// The directories of the programs that contain a file. `None` stands for the kernel.
    fn programs(&self, file: FileId) -> Vec<Option<String>> {
        let directory = |flag: &Flag| match &flag.effect {
            Effect::Define { name, body } if name == SEPARATE_PROGRAM => {
                flag.condition.is_true().then(|| body.clone())
            }
            _ => None,
        };
        let program_of = |root: FileId| {
            let set = *self.index.listed(root)?.flag_sets.last()?;
            self.index.flag_set(set).iter().find_map(directory)
        };
        match &*self.preprocessor.presence(file) {
            [] => vec![program_of(file)],
            units => units.iter().map(|(unit, _)| program_of(unit.root)).collect(),
        }
    }
}
