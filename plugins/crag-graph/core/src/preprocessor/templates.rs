//! The units in which a file's code is expanded. A template means something else in each.

use std::rc::Rc;

use mortise_conditions::Cond;

use super::presence::Presence;
use super::{Mode, Preprocessor};
use crate::gaps::Gap;
use crate::index::FileId;
use crate::index::postings::Included;
use crate::paths;

/// A template header is expanded in at most this many units.
const MAX_INSTANCES: usize = 256;

impl Preprocessor {
    /// For a header, [`Preprocessor::presence`] has only one unit. If the header has no include
    /// guard, this adds the units of the files that set macros just before they include it.
    pub(crate) fn instances(&self, file: FileId) -> Rc<Presence> {
        let (path, first) = (self.index.path(file), self.presence(file));
        if first.is_empty() || !paths::is_header(&path) {
            return first;
        }
        self.instances.get_or(file, || {
            let mut units = Vec::new();
            let is_template = self.index.source(file).is_some_and(|it| !it.is_guarded());
            let includers = if is_template {
                self.index.postings::<Included>(paths::file_name(&path))
            } else {
                Rc::default()
            };
            for &(includer, Included { index }) in includers.iter().filter(|(it, _)| *it != file) {
                let sets_macros = |guard| {
                    let line = self.index.head(includer).includes[index as usize].line;
                    self.state(includer, &[guard]).is_live()
                        && self
                            .index
                            .source(includer)
                            .is_some_and(|it| it.changes_macro_before(line))
                };
                if self.may_include(includer, index as usize, file).is_some_and(sets_macros) {
                    let new = self
                        .presence(includer)
                        .iter()
                        .filter(|(id, _)| units.iter().all(|(known, _)| known != id))
                        .cloned()
                        .collect::<Vec<(_, Cond)>>();
                    units.extend(new);
                }
                if units.len() >= MAX_INSTANCES {
                    self.index
                        .gaps
                        .report(Gap::Limit("a template header is included by more than 256 files"));
                    break;
                }
            }
            units
                .retain(|(id, _)| !self.visits(&self.unit(*id), file, Mode::Configured).is_empty());
            // Alone, a template would be expanded without its parameters.
            let others = first.iter().filter(|(id, _)| {
                units.iter().all(|(known, _)| known != id) && (units.is_empty() || id.root != file)
            });
            [others.cloned().collect(), units].concat().into()
        })
    }
}
