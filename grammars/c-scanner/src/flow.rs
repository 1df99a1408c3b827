//! Tracks when a point in a function is reachable, as far as compile-time constants decide that.

use mortise_sdk::outline::{GuardId, GuardKind};
use rustc_hash::FxHashMap;

use crate::builder::OutlineBuilder;

/// A longer expression is replaced by [`past_limit`].
const MAX_EXPRESSION_BYTES: usize = 2000;

/// A condition that is unknown under every config. Answers show `what` as the limit that was
/// reached.
pub fn past_limit(what: &str) -> String {
    format!("PAST_LIMIT(\"{what}\")")
}

/// The compile-time condition under which something can happen.
#[derive(Clone, PartialEq)]
pub enum When {
    Always,
    Never,
    /// The condition is boxed to keep the common variants small.
    If(Box<BranchCondition>),
}

#[derive(Clone, PartialEq)]
pub struct BranchCondition {
    expression: String,
    line: u32,
}

impl When {
    fn test(expression: String, line: u32) -> Self {
        Self::If(Box::new(BranchCondition { expression, line }))
    }

    pub fn past_limit(what: &str, line: u32) -> Self {
        Self::test(past_limit(what), line)
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, _) | (_, Self::Never) => Self::Never,
            (first, second) => first.join("&&", second),
        }
    }

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Always, _) | (_, Self::Always) => Self::Always,
            (Self::Never, only) | (only, Self::Never) => only,
            (first, second) => first.join("||", second),
        }
    }

    fn join(self, operator: &str, other: Self) -> Self {
        match (self, other) {
            (Self::If(a), Self::If(b)) => {
                let expression = format!("({}) {operator} ({})", a.expression, b.expression);
                if expression.len() > MAX_EXPRESSION_BYTES {
                    Self::past_limit("a condition that is too long", a.line)
                } else {
                    Self::test(expression, a.line)
                }
            }
            (Self::Always, only) | (only, _) => only,
        }
    }
}

/// When an expression can be true, and when it can be false. At run time it can be both.
#[derive(Clone)]
pub struct Truth {
    pub holds: When,
    pub fails: When,
}

impl Truth {
    pub const UNKNOWN: Self = Self { holds: When::Always, fails: When::Always };
    pub const TRUE: Self = Self { holds: When::Always, fails: When::Never };
    pub const FALSE: Self = Self { holds: When::Never, fails: When::Always };

    pub fn of(expression: &str, line: u32) -> Self {
        let when = |expression| When::test(expression, line);
        Self { holds: when(expression.to_owned()), fails: when(format!("!({expression})")) }
    }

    /// The truth of an expression whose names may be either macros or variables.
    pub fn at_run_time(expression: &str, line: u32) -> Self {
        let when = |text: String| When::test(format!("AT_RUN_TIME({text})"), line);
        Self { holds: when(expression.to_owned()), fails: when(format!("!({expression})")) }
    }

    pub fn negated(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }

    pub fn and(self, other: Self) -> Self {
        Self { holds: self.holds.and(other.holds), fails: self.fails.or(other.fails) }
    }
}

/// A chain of conditions that must all hold, as an index into a [`Flow`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reachability(u32);

impl Reachability {
    pub const ALWAYS: Self = Self(0);
    pub const NEVER: Self = Self(u32::MAX);
}

struct Link {
    outer: Reachability,
    test: Box<BranchCondition>,
    depth: u32,
}

#[derive(Default)]
pub struct Flow {
    links: Vec<Link>,
    guards: FxHashMap<(GuardId, Reachability), GuardId>,
}

impl Flow {
    const MAX_DEPTH: u32 = 64;

    fn link(&self, reach: Reachability) -> Option<&Link> {
        self.links.get((reach.0 as usize).checked_sub(1)?)
    }

    pub fn narrow(&mut self, outer: Reachability, when: &When) -> Reachability {
        let depth = self.link(outer).map_or(0, |link| link.depth + 1);
        match when {
            When::Never => Reachability::NEVER,
            When::If(test) if outer != Reachability::NEVER && depth <= Self::MAX_DEPTH => {
                let mut test = test.clone();
                if depth == Self::MAX_DEPTH {
                    test.expression = past_limit("too many conditions in one function");
                }
                self.links.push(Link { outer, test, depth });
                Reachability(self.links.len() as u32)
            }
            _ => outer,
        }
    }

    /// The reachability at a point where two paths of control flow merge.
    pub fn join(&mut self, mut a: Reachability, mut b: Reachability) -> Reachability {
        if a == Reachability::NEVER || b == Reachability::NEVER {
            return a.min(b);
        }
        let (mut only_a, mut only_b) = (When::Always, When::Always);
        // A link has a higher index than its parent, so stepping from the higher one finds the
        // common ancestor.
        while a != b {
            let (reach, only) = if a > b { (&mut a, &mut only_a) } else { (&mut b, &mut only_b) };
            let Some(link) = self.link(*reach) else { break };
            let own = When::If(link.test.clone());
            *only = own.and(std::mem::replace(only, When::Always));
            *reach = link.outer;
        }
        self.narrow(a, &only_a.or(only_b))
    }

    /// The guard for code on `line` that is compiled under `compiled` and has the reachability
    /// `reach`.
    pub fn guard(
        &mut self,
        compiled: GuardId,
        reach: Reachability,
        line: u32,
        builder: &mut OutlineBuilder,
    ) -> GuardId {
        if reach == Reachability::ALWAYS {
            return compiled;
        }
        if let Some(&known) = self.guards.get(&(compiled, reach)) {
            return known;
        }
        let (outer, expression, line) = match self.link(reach) {
            Some(link) => (link.outer, link.test.expression.clone(), link.test.line),
            None => (Reachability::ALWAYS, "0".to_owned(), line),
        };
        let parent = self.guard(compiled, outer, line, builder);
        let guard = builder.guard(GuardKind::Branch, parent, expression, line);
        self.guards.insert((compiled, reach), guard);
        guard
    }
}
