//! Constructors that keep a condition small enough to read.

use std::rc::Rc;

use crate::{Cond, States};

/// Past this many parts, the rules that compare every pair are not worth their time.
const MAX_COMPARED: usize = 64;

/// The search for an implication is exponential in the nesting, which a long `#elif` chain makes deep.
const MAX_STEPS: u32 = 4096;

/// `All` and `Any` are duals, so each rule is written once.
#[derive(Clone, Copy, PartialEq)]
enum Join {
    All,
    Any,
}

impl Cond {
    pub fn is(name: impl Into<Rc<str>>, states: States) -> Self {
        match states {
            States::NONE => Self::False,
            States::ANY => Self::True,
            _ => Self::Is(name.into(), states),
        }
    }

    pub fn at_run_time(inner: Cond) -> Self {
        match inner {
            Self::True | Self::False => inner,
            _ => Self::AtRunTime(Rc::new(inner)),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Cond>) -> Self {
        Join::All.of(parts)
    }

    pub fn any(parts: impl IntoIterator<Item = Cond>) -> Self {
        Join::Any.of(parts)
    }

    pub fn and(self, other: Cond) -> Self {
        Self::all([self, other])
    }

    pub fn or(self, other: Cond) -> Self {
        Self::any([self, other])
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            Self::Is(name, states) => Self::Is(name.clone(), states.complement()),
            Self::Not(inner) => (**inner).clone(),
            Self::All(parts) => Self::Any(parts.iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::negated).collect()),
            leaf => Self::Not(Rc::new(leaf.clone())),
        }
    }

    /// Rebuilds the condition with each leaf replaced. A leaf keeps its `Not`.
    pub fn map_leaves(&self, replace: &mut impl FnMut(&Cond) -> Cond) -> Self {
        match self {
            Self::True | Self::False => self.clone(),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map_leaves(replace))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map_leaves(replace))),
            leaf => replace(leaf),
        }
    }

    /// A cheap syntactic check that this condition implies `other`. It may miss a true implication.
    pub fn implies(&self, other: &Cond) -> bool {
        self.implies_within(other, &mut { MAX_STEPS })
    }

    fn implies_within(&self, other: &Cond, steps: &mut u32) -> bool {
        let Some(left) = steps.checked_sub(1) else { return false };
        *steps = left;
        match (self, other) {
            (Self::False, _) | (_, Self::True) => true,
            (Self::Is(a, narrow), Self::Is(b, wide)) => wide.contains(*narrow) && a == b,
            (Self::Any(parts), _) => parts.iter().all(|it| it.implies_within(other, steps)),
            (_, Self::All(parts)) => parts.iter().all(|it| self.implies_within(it, steps)),
            (Self::All(parts), _) if parts.iter().any(|it| it.implies_within(other, steps)) => true,
            (_, Self::Any(parts)) => parts.iter().any(|it| self.implies_within(it, steps)),
            _ => self == other,
        }
    }

    /// Whether it has more leaves than `limit`. This stops counting there.
    pub fn is_larger_than(&self, limit: usize) -> bool {
        let leaves = std::cell::Cell::new(0);
        has_leaf(self, &|_| leaves.replace(leaves.get() + 1) >= limit)
    }

    fn is_compound(&self) -> bool {
        matches!(self, Self::All(_) | Self::Any(_))
    }

    fn is_negation_of(&self, other: &Cond) -> bool {
        matches!(self, Self::Not(inner) if **inner == *other)
            || matches!(other, Self::Not(inner) if **inner == *self)
    }
}

impl Join {
    fn dual(self) -> Self {
        if self == Self::All { Self::Any } else { Self::All }
    }

    /// The identity element: `True` for `All`, and `False` for `Any`.
    fn neutral(self) -> Cond {
        (self == Self::All).into()
    }

    fn parts(self, cond: &Cond) -> &[Cond] {
        match (self, cond) {
            (Self::All, Cond::All(parts)) | (Self::Any, Cond::Any(parts)) => parts,
            _ => std::slice::from_ref(cond),
        }
    }

    /// Stops reading `given` as soon as the outcome is decided.
    fn of(self, given: impl IntoIterator<Item = Cond>) -> Cond {
        let (neutral, decisive) = (self.neutral(), self.dual().neutral());
        // The first part is held outside the list, which saves an allocation in the common one-part
        // case.
        let mut only = neutral.clone();
        let mut parts = Vec::new();
        for cond in given {
            if cond == decisive {
                return decisive;
            } else if cond == neutral {
            } else if parts.is_empty() && only == neutral {
                only = cond;
            } else {
                if parts.is_empty() {
                    parts = self.parts(&only).to_vec();
                }
                if !self.parts(&cond).iter().all(|part| self.add(&mut parts, part)) {
                    return decisive;
                }
            }
        }
        if parts.is_empty() { only } else { self.reduce(parts) }
    }

    /// Adds one part. Returns whether the result is still undecided.
    fn add(self, parts: &mut Vec<Cond>, new: &Cond) -> bool {
        for old in parts.iter_mut().rev().take(MAX_COMPARED) {
            if let (Cond::Is(a, states), Cond::Is(b, more)) = (&mut *old, new)
                && a == b
            {
                *states = match self {
                    Self::All => states.intersection(*more),
                    Self::Any => states.union(*more),
                };
                return !matches!(*states, States::NONE | States::ANY);
            }
            if old == new || old.is_negation_of(new) {
                return old == new;
            }
        }
        parts.push(new.clone());
        true
    }

    fn reduce(self, mut parts: Vec<Cond>) -> Cond {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        if parts.len() <= MAX_COMPARED
            && parts.iter().any(Cond::is_compound)
            && (self.absorb(&mut parts) || self.narrow(&mut parts) || self.factor(&mut parts))
        {
            return self.of(parts);
        }
        match self {
            Self::All => Cond::All(parts.into()),
            Self::Any => Cond::Any(parts.into()),
        }
    }

    /// Rewrites `a && (a || b)` to `a`.
    fn absorb(self, parts: &mut Vec<Cond>) -> bool {
        let covers = |kept: &Cond, spare: &Cond| match self {
            Self::All => kept.implies(spare),
            Self::Any => spare.implies(kept),
        };
        let is_spare =
            |at: usize| (0..parts.len()).any(|kept| kept != at && covers(&parts[kept], &parts[at]));
        (0..parts.len()).rfind(|&at| is_spare(at)).map(|at| parts.remove(at)).is_some()
    }

    /// Rewrites `a && (!a || b)` to `a && b`.
    fn narrow(self, parts: &mut [Cond]) -> bool {
        let leaves = parts.iter().filter(|part| !part.is_compound());
        let facts: Vec<Cond> = leaves
            .map(|leaf| if self == Self::All { leaf.clone() } else { leaf.negated() })
            .collect();
        let decide = |leaf: &Cond| {
            let proves = |claim: &Cond| facts.iter().any(|fact| fact.implies(claim));
            if proves(leaf) { Some(true) } else { proves(&leaf.negated()).then_some(false) }
        };
        let mut changed = false;
        for part in parts.iter_mut().filter(|part| !facts.is_empty() && part.is_compound()) {
            if has_leaf(part, &|leaf| decide(leaf).is_some()) {
                *part = part.map_leaves(&mut |leaf| decide(leaf).map_or(leaf.clone(), Cond::from));
                changed = true;
            }
        }
        changed
    }

    /// Rewrites `a && b || a && c` to `a && (b || c)`.
    fn factor(self, parts: &mut Vec<Cond>) -> bool {
        let inner = self.dual();
        for second in 1..parts.len() {
            for first in 0..second {
                let (a, b) = (inner.parts(&parts[first]), inner.parts(&parts[second]));
                if !a.iter().any(|part| b.contains(part)) {
                    continue;
                }
                let (common, only_a): (Vec<_>, Vec<_>) =
                    a.iter().cloned().partition(|p| b.contains(p));
                let only_b = b.iter().filter(|part| !a.contains(part)).cloned();
                let rest = self.of([inner.of(only_a), inner.of(only_b)]);
                parts[first] = inner.of(common.into_iter().chain([rest]));
                parts.remove(second);
                return true;
            }
        }
        false
    }
}

fn has_leaf(cond: &Cond, wanted: &impl Fn(&Cond) -> bool) -> bool {
    match cond {
        Cond::All(parts) | Cond::Any(parts) => parts.iter().any(|part| has_leaf(part, wanted)),
        leaf => wanted(leaf),
    }
}
