//! Matches each call through a function pointer with the functions that are stored where the
//! pointer comes from: the same member of the same struct, or the same global.

use std::rc::Rc;

use mortise_frontend::Slot;
use rustc_hash::FxHashSet;

use super::chunks::ChunkId;
use super::link::Binding;
use super::sites::{Cause, Path, Site};
use super::{CallGraph, Link, LinkKind};
use crate::index::postings::{Positional, Stored, Used};
use crate::index::{FileId, UsageKind};
use crate::preprocessor::Mode;

/// Whether a pointer from one slot can hold what was stored in another. `Some(false)` means that it
/// is a guess, because a struct's type is not known.
fn is_certain_match(a: Slot, b: Slot) -> Option<bool> {
    match (a, b) {
        _ if a.name() != b.name() => None,
        (Slot::Member { record: Some(a), .. }, Slot::Member { record: Some(b), .. }) => {
            (a == b).then_some(true)
        }
        (Slot::Variable { .. }, Slot::Variable { .. }) => (a == b).then_some(true),
        (Slot::Member { record: Some(_), .. }, Slot::Variable { .. })
        | (Slot::Variable { .. }, Slot::Member { record: Some(_), .. }) => None,
        _ => Some(false),
    }
}

impl CallGraph {
    /// The calls through the slots that these references store their function in.
    pub(super) fn callers_through_pointers(&self, references: &[Link]) -> Vec<Link> {
        let (mut links, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stores: Vec<&Link> = references
            .iter()
            .filter(|it| it.kind == LinkKind::Reference && it.state.is_live())
            .collect();
        // One store in each slot is enough, so the active ones come first.
        stores.sort_by_key(|it| it.state);
        for store in stores {
            let Some((slot, target)) =
                store.slot.and_then(|slot| Some((slot, *self.targets(store).first()?)))
            else {
                continue;
            };
            if seen.insert((slot, target)) {
                links.extend(
                    self.pointer_calls(slot)
                        .iter()
                        .filter_map(|call| self.joined(call, store, target)),
                );
            }
        }
        links
    }

    /// Whether few places use the names of the slots that these references store their function in.
    pub(super) fn has_few_pointer_calls(&self, references: &[Link]) -> bool {
        const FEW: usize = 64;
        let stores = references.iter().filter(|it| it.kind == LinkKind::Reference);
        let names: FxHashSet<_> = stores.filter_map(|it| Some(it.slot?.name())).collect();
        names.iter().map(|it| self.member_sites(it.as_str()).all.len()).sum::<usize>() <= FEW
    }

    /// A link to each function that a call through a pointer may reach.
    pub(super) fn pointer_targets(&self, call: &Link) -> Vec<Link> {
        let mut seen = FxHashSet::default();
        let stores = call
            .slot
            .filter(|_| call.state.is_live())
            .map(|slot| self.stores(slot))
            .unwrap_or_default();
        let join = |store: &Link| self.joined(call, store, *self.targets(store).first()?);
        let mut links: Vec<Link> = stores.iter().filter_map(join).collect();
        links.sort_by_key(|it| (it.is_guess, it.state));
        links.retain(|it| seen.insert(it.binding));
        links
    }

    fn joined(&self, call: &Link, store: &Link, target: super::FunctionId) -> Option<Link> {
        let slot = call.slot?;
        let link = Link {
            is_guess: !is_certain_match(slot, store.slot?)?,
            callee: store.callee.clone(),
            binding: Binding::Stored(target),
            through: Some((store.caller.file, store.guards[0].max(store.guards[1]))),
            ..call.clone()
        };
        Some(link.requiring(store.residual.clone()))
    }

    /// About how many chunks must be expanded to follow the pointers in a function.
    pub fn cost_of_pointer_calls(&self, caller: super::FunctionId) -> usize {
        let body = self.index.body(caller.file);
        let members = body
            .usages_in(caller.index)
            .iter()
            .filter(|it| it.kind == UsageKind::MemberCall && body.scope.is_none());
        members.map(|it| self.index.postings::<Stored>(body.text(it.name)).len()).sum()
    }

    /// The live calls through any slot of this one's name.
    fn pointer_calls(&self, slot: Slot) -> Rc<[Link]> {
        self.pointer_calls.get_or(slot.name(), || {
            let sites = self.member_sites(slot.name().as_str());
            let is_call = |site: &&Site| {
                site.cause != Cause::Written || site.used.kind != UsageKind::Reference
            };
            let live = sites
                .all
                .iter()
                .filter(is_call)
                .filter(|it| self.is_site_live(it) && self.path_from(&sites, it) == Path::Open);
            let is_wanted = |link: &Link| {
                link.is_pointer_call() && link.slot.is_some_and(|it| it.name() == slot.name())
            };
            self.links_at(live.map(|it| (it.file, it.used)).collect(), &is_wanted)
        })
    }

    /// The live places that may store a function in this slot.
    pub(super) fn stores(&self, slot: Slot) -> Rc<[Link]> {
        self.stores.get_or(slot, || {
            let (name, sites) = (slot.name().as_str(), self.member_sites(slot.name().as_str()));
            let by_macros = sites.all.iter().filter(|it| {
                it.cause != Cause::Written
                    && self.is_site_live(it)
                    && self.path_from(&sites, it) == Path::Open
            });
            let mut places: Vec<(FileId, Used)> = by_macros.map(|it| (it.file, it.used)).collect();
            places.extend(
                self.index
                    .postings::<Stored>(name)
                    .iter()
                    .map(|(file, Stored(used))| (*file, *used)),
            );
            places.extend(self.positional_tables(slot));
            places.retain(|(file, _)| !self.preprocessor.is_left_out(*file));
            let is_wanted = |link: &Link| {
                link.kind == LinkKind::Reference
                    && link.slot.is_some_and(|it| is_certain_match(it, slot).is_some())
            };
            self.links_at(places, &is_wanted)
        })
    }

    /// The tables without designators, in the files that may know the slot's struct or variable.
    fn positional_tables(&self, slot: Slot) -> Vec<(FileId, Used)> {
        const MAX_UNFILTERED: usize = 200;
        let all = self.index.postings::<Positional>("");
        let mut tables: Vec<_> = all
            .iter()
            .filter(|(file, _)| !self.preprocessor.is_left_out(*file))
            .map(|(file, Positional(used))| (*file, *used))
            .collect();
        let word = match slot {
            Slot::Member { record, .. } => record,
            Slot::Variable { name, .. } => Some(name),
        };
        if let Some(word) = word.filter(|_| tables.len() > MAX_UNFILTERED) {
            tables.retain(|(file, _)| self.table_words(*file).contains(&word));
        }
        tables
    }

    /// The words of a file, among which the type or the name of each of its tables must be.
    fn table_words(&self, file: FileId) -> Rc<FxHashSet<mortise_cpp::Symbol>> {
        self.table_words.get_or(file, || {
            let source = self.index.source(file);
            Rc::new(
                source
                    .iter()
                    .flat_map(|it| it.words())
                    .map(|(word, _)| mortise_cpp::Symbol::new(word))
                    .collect(),
            )
        })
    }

    fn links_at(
        &self,
        mut places: Vec<(FileId, Used)>,
        is_wanted: &dyn Fn(&Link) -> bool,
    ) -> Rc<[Link]> {
        places.sort_by_key(|(file, used)| (*file, used.line));
        let mut ids: Vec<ChunkId> = Vec::new();
        let mut links = Vec::new();
        for (file, used) in
            places.into_iter().filter(|(file, it)| !self.preprocessor.is_ruled_out(*file, it.guard))
        {
            for id in self.chunks_on(file, used.line, used.line) {
                if ids.last() != Some(&id) {
                    ids.push(id);
                    links.extend(
                        self.chunk(id, Mode::Configured)
                            .links
                            .iter()
                            .filter(|it| it.state.is_live() && is_wanted(it))
                            .cloned(),
                    );
                }
            }
        }
        links.into()
    }
}
