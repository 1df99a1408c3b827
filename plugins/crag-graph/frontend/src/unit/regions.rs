//! The parts of a unit that are compiled only under a condition that the config leaves open.

use std::cell::RefCell;

use mortise_conditions::Cond;

use crate::Environment;

/// An index into [`Regions`]. Region 0 is certain, and under a whole config it is often the only one.
pub type RegionId = u32;

const MAX_TERMS: usize = 48;

struct Region {
    parent: RegionId,
    own: Cond,
    /// Whether its branch cannot be parsed together with the others of its group.
    splits_syntax: bool,
    is_certain: bool,
    /// For a header with an include guard, the condition that it is included somewhere else.
    also_included: Option<Cond>,
    /// The regions that are certain once this one is.
    dependents: Vec<RegionId>,
    condition: RefCell<Option<Cond>>,
}

pub struct Regions(Vec<Region>);

impl Default for Regions {
    fn default() -> Self {
        let mut regions = Self(Vec::new());
        regions.push(0, Cond::True, false);
        regions.0[0].is_certain = true;
        regions
    }
}

impl Regions {
    fn push(&mut self, parent: RegionId, own: Cond, splits_syntax: bool) -> RegionId {
        let (also_included, dependents, condition) = Default::default();
        self.0.push(Region {
            parent,
            own,
            splits_syntax,
            is_certain: false,
            also_included,
            dependents,
            condition,
        });
        self.0.len() as RegionId - 1
    }

    /// The part of `parent` in which `own` holds.
    pub fn narrow(&mut self, parent: RegionId, own: Cond, splits_syntax: bool) -> RegionId {
        if own.is_true() { parent } else { self.push(parent, own, splits_syntax) }
    }

    /// A region for a header that is included in `parent`.
    pub fn for_header(&mut self, parent: RegionId) -> RegionId {
        if self.is_certain(parent) {
            return 0;
        }
        let region = self.push(parent, Cond::True, false);
        self.0[parent as usize].dependents.push(region);
        region
    }

    /// Records that a guarded header is included again. It is not read twice: if the first include
    /// was not executed, this one has the same effect.
    pub fn include_again(&mut self, header: RegionId, from: RegionId, leaf: impl FnOnce() -> Cond) {
        if self.is_certain(header) || self.is_within(from, header) {
            return;
        }
        if !self.is_certain(from) {
            self.0[header as usize].also_included.get_or_insert_with(leaf);
            return self.0[from as usize].dependents.push(header);
        }
        let mut pending = vec![header];
        while let Some(region) = pending.pop() {
            self.0[region as usize].is_certain = true;
            pending.append(&mut self.0[region as usize].dependents);
        }
        self.0.iter_mut().for_each(|region| *region.condition.get_mut() = None);
    }

    #[inline]
    pub fn is_certain(&self, region: RegionId) -> bool {
        region == 0 || self.0[region as usize].is_certain
    }

    /// Whether `outer` holds wherever `inner` does, because it is certain or encloses it.
    #[inline]
    pub fn is_implied(&self, outer: RegionId, inner: RegionId) -> bool {
        self.is_certain(outer) || self.is_within(inner, outer)
    }

    fn is_within(&self, mut inner: RegionId, outer: RegionId) -> bool {
        // Each `#elif` lengthens the chain, so the search is bounded.
        for _ in 0..4 * MAX_TERMS {
            if inner <= outer {
                break;
            }
            inner = self.0[inner as usize].parent;
        }
        inner == outer
    }

    pub fn parent(&self, region: RegionId) -> RegionId {
        self.0[region as usize].parent
    }

    pub fn own(&self, region: RegionId) -> &Cond {
        &self.0[region as usize].own
    }

    pub fn splits_syntax(&self, region: RegionId) -> bool {
        self.0[region as usize].splits_syntax
    }

    pub fn condition(&self, mut region: RegionId, environment: &dyn Environment) -> Cond {
        let mut unknown = Vec::new();
        let mut cond = loop {
            let found = &self.0[region as usize];
            match &*found.condition.borrow() {
                _ if found.is_certain => break Cond::True,
                Some(known) => break known.clone(),
                None => unknown.push(region),
            }
            region = found.parent;
        };
        for region in unknown.into_iter().rev() {
            let found = &self.0[region as usize];
            cond = bounded(cond, region, environment).and(found.own.clone());
            cond = Cond::any([cond].into_iter().chain(found.also_included.clone()));
            found.condition.replace(Some(cond.clone()));
        }
        cond
    }
}

/// Replaces a condition that has grown too long by an unknown one.
pub fn bounded(cond: Cond, region: RegionId, environment: &dyn Environment) -> Cond {
    if !cond.is_larger_than(MAX_TERMS) {
        return cond;
    }
    environment.past_limit("a condition has more than 48 open terms", region as usize)
}
