//! Finds the entry points from which a function can be reached.

use rustc_hash::FxHashMap;

use super::paths::{MAX_REACHED, MAX_WORK};
use super::{CallGraph, Follow, FunctionId, Hop, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    SystemCall,
    Initcall,
    Exported,
    Main,
}

impl EntryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::SystemCall => "syscall",
            Self::Initcall => "initcall",
            Self::Exported => "export",
            Self::Main => "main",
        }
    }
}

pub struct EntryPoint {
    pub function: FunctionId,
    pub kind: EntryKind,
    /// A shortest path from it. It is empty if the target is itself the entry point.
    pub hops: Vec<Hop>,
}

impl CallGraph {
    /// Lists entry points nearest first, until there are more than `enough`. Also returns whether
    /// a limit stopped the search.
    pub fn entry_points(
        &self,
        to: &Selection,
        follow: Follow,
        enough: usize,
    ) -> (Vec<EntryPoint>, bool) {
        let last_work = self.preprocessor.work() + MAX_WORK;
        let own: Vec<_> =
            to.functions.iter().copied().filter(|&it| self.state_of(it).is_live()).collect();
        let mut reached: FxHashMap<FunctionId, Option<Hop>> =
            own.iter().map(|&it| (it, None)).collect();
        let entry = |function| {
            Some(EntryPoint { function, kind: self.entry_kind(function)?, hops: Vec::new() })
        };
        let mut found: Vec<EntryPoint> = own.into_iter().filter_map(entry).collect();
        // Guesses wait until nothing else leads further.
        let (mut hops, mut guesses) =
            (std::collections::VecDeque::from(self.hops_into(to, follow)), Vec::new());
        while found.len() <= enough {
            let hop = match hops.pop_front() {
                Some(hop) if hop.0.is_guess => {
                    guesses.push(hop);
                    continue;
                }
                Some(hop) => hop,
                None if guesses.is_empty() => break,
                None => guesses.remove(0),
            };
            let caller = hop.0.caller;
            if reached.contains_key(&caller) {
                continue;
            }
            if self.preprocessor.work() > last_work || reached.len() > MAX_REACHED {
                return (found, true);
            }
            reached.insert(caller, Some(hop.clone()));
            let kind = self.entry_kind(caller);
            let next = |(_, target): &Hop| reached.get(&self.without_alias((*target)?))?.clone();
            let path = || std::iter::successors(Some(hop), next).take(reached.len()).collect();
            found.extend(kind.map(|kind| EntryPoint { function: caller, kind, hops: path() }));
            // Above a system call there are only its wrappers.
            if kind != Some(EntryKind::SystemCall) {
                hops.extend(self.hops_into(&self.selection_of(caller), follow));
            }
        }
        (found, false)
    }

    pub(super) fn entry_kind(&self, function: FunctionId) -> Option<EntryKind> {
        let made_by = self.index.made.get(function.index).and_then(|it| it.macro_name.clone());
        if made_by.is_some_and(|it| it.contains("SYSCALL_DEFINE"))
            || self.signature_of(function).contains("SYSCALL_DEFINE")
        {
            return Some(EntryKind::SystemCall);
        }
        let name = self.name_of(function);
        if matches!(name.as_str(), "main" | "Main") {
            return Some(EntryKind::Main);
        }
        // What registers a function is written outside any function, in the same file.
        let sites = self.outer_sites(&name);
        let registers = sites.all.iter().filter(|it| {
            it.file == function.file
                && it.used.within_kind != crate::index::DefinitionKind::Function
                && self.is_site_live(it)
        });
        let holders: Vec<String> = registers
            .map(|it| self.name_of(FunctionId { file: it.file, index: it.used.within }))
            .collect();
        let is_initcall = |name: &str| {
            name.contains("initcall") || matches!(name, "module_init" | "module_exit" | "SYS_INIT")
        };
        let is_driver = |name: &str| {
            (name.starts_with("module_") || name.starts_with("builtin_"))
                && name.ends_with("_driver")
        };
        if holders.iter().any(|it| it.starts_with("EXPORT_") && it.contains("SYMBOL")) {
            return Some(EntryKind::Exported);
        }
        holders.iter().any(|it| is_initcall(it) || is_driver(it)).then_some(EntryKind::Initcall)
    }
}
