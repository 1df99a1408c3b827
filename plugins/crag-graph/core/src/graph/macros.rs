//! Macros as things to ask about.

use mortise_cpp::Macro;
use rustc_hash::FxHashSet;

use super::{CallGraph, FunctionId, Selection};
use crate::gaps::Gap;
use crate::index::external::is_external;
use crate::index::postings::{MacroChange, MacroEvent};
use crate::index::{DefinitionKind, Dialect, FileId};
use crate::preprocessor::Mode;

impl CallGraph {
    pub fn is_macro(&self, id: FunctionId) -> bool {
        self.definition(id).kind == DefinitionKind::Macro
    }

    pub fn macros_named(&self, name: &str) -> Vec<FunctionId> {
        let defined = self.defined(name, DefinitionKind::Macro).into_iter();
        defined.map(|(file, defined)| FunctionId { file, index: defined.index }).collect()
    }

    /// The selected name's constant `#define`s, such as `#define N 4`. They have no [`FunctionId`].
    pub fn constants(&self, selection: &Selection) -> Vec<(FileId, MacroEvent)> {
        if !selection.is_whole_name {
            return Vec::new();
        }
        let outlined: FxHashSet<_> =
            selection.macros.iter().map(|&id| (id.file, self.definition(id).line)).collect();
        let mut events = self.index.postings::<MacroEvent>(&selection.name).to_vec();
        events.retain(|(file, it)| {
            it.change != MacroChange::Undefine && !outlined.contains(&(*file, it.line))
        });
        events.sort_by_cached_key(|(file, event)| (self.index.path(*file), event.line));
        events
    }

    /// Whether this is an object-like macro, other than a plain alias such as `#define old new`.
    pub(super) fn is_object_macro(&self, id: FunctionId) -> bool {
        let parsed = || self.index.source(id.file)?.macro_at(self.definition(id).line);
        self.signature_of(id).is_empty() && parsed().is_some_and(|it| it.body.len() > 1)
    }

    /// A function's lines after macro expansion, each with its number. The macros of system headers
    /// and of a private config stay as they are, since their text is not the workspace's to show.
    pub fn expanded_lines(&self, id: FunctionId) -> Option<Vec<(u32, String)>> {
        let (preprocessor, definition) = (&self.preprocessor, self.definition(id));
        let is_c = matches!(self.index.head(id.file).dialect, Some(Dialect::C | Dialect::Cpp));
        if !is_c || self.is_macro(id) {
            return None;
        }
        let is_kept = |it: &Macro| match it.origin {
            Some(origin) if is_external(origin.file) => true,
            _ => {
                self.config().is_hidden(it.name.as_str())
                    || (it.origin.is_none()
                        && self.config().database().is_some()
                        && it.text().contains('"'))
            }
        };
        let mode = if self.state_of(id).is_live() { Mode::Configured } else { Mode::Symbolic };
        let units: Vec<_> = preprocessor
            .instances(id.file)
            .iter()
            .map(|(unit, _)| preprocessor.unit(*unit))
            .chain([preprocessor.unit_for(id.file)])
            .collect();
        let (name, lines) = (self.name_of(id), (definition.first_line, definition.last_line));
        let mut first = None;
        for unit in units {
            for &visit in preprocessor.visits(&unit, id.file, mode) {
                let Ok(text) = preprocessor
                    .compile(&unit, mode, |it| it.expanded_lines(visit, lines, &is_kept))
                else {
                    self.index.gaps.report(Gap::Limit("a macro expands to millions of tokens"));
                    return None;
                };
                // A template is expanded once for each name that it makes.
                if text.iter().any(|(_, line)| {
                    line.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == name)
                }) {
                    return Some(text);
                }
                first = first.or((!text.is_empty()).then_some(text));
            }
        }
        first
    }
}
