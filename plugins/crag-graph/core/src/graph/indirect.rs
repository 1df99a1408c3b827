//! Links through a struct member that holds a function pointer.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::calls::GuardedCode;
use super::{CallGraph, Link, LinkKind};
use crate::index::postings::{Stored, StoredIn, Used};
use crate::index::{DefinitionKind, UsageKind};

impl CallGraph {
    /// Adds the calls through each member in which `callee` is stored.
    pub(super) fn add_member_callers(&self, callee: &Rc<str>, links: &mut Vec<Link>) {
        let mut stores = self.index.postings::<StoredIn>(callee).to_vec();
        // Only one assignment to each member is used, so try the active ones first.
        stores.sort_by_key(|(file, stored)| self.preprocessor.state(*file, &[stored.guard]));
        let mut seen = FxHashSet::default();
        for (storer, StoredIn { member, guard }) in stores {
            if !seen.insert((member.clone(), self.resolve(storer, guard, callee))) {
                continue;
            }
            for (file, used) in self.index.postings::<Used>(&member).iter() {
                if (used.kind, used.within_kind)
                    == (UsageKind::MemberCall, DefinitionKind::Function)
                {
                    links.push(self.linked_through(
                        self.link(*file, used, LinkKind::Indirect, callee),
                        (storer, guard),
                    ));
                }
            }
        }
    }

    /// The live functions that are stored in a member, each with a place that stores it.
    pub(super) fn stored_in(&self, member: &str) -> Vec<(Rc<str>, GuardedCode)> {
        let mut seen = FxHashSet::default();
        let mut stores = self.index.postings::<Stored>(member).to_vec();
        stores.retain(|(file, Stored { name, guard })| {
            self.preprocessor.state(*file, &[*guard]).is_live()
                && self
                    .resolve(*file, *guard, name)
                    .first()
                    .is_some_and(|&target| seen.insert(target))
        });
        stores.into_iter().map(|(file, Stored { name, guard })| (name, (file, guard))).collect()
    }
}
