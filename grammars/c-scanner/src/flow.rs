//! When a point in a function can be reached, as far as constants decide it.

use mortise_sdk::outline::{GuardId, GuardKind};
use rustc_hash::FxHashMap;

use crate::sink::Sink;

/// A longer expression is given up for one that cannot be evaluated.
const MAX_TEXT: usize = 2000;

/// An expression that no config decides. Answers show `what` to say why code may be compiled.
pub fn past_limit(what: &str) -> String {
    format!("PAST_LIMIT(\"{what}\")")
}

/// When something can happen.
#[derive(Clone, PartialEq)]
pub enum When {
    Always,
    Never,
    /// Boxed, since nearly every expression yields two of these, and few are of this kind.
    If(Box<Test>),
}

#[derive(Clone, PartialEq)]
pub struct Test {
    expression: String,
    line: u32,
}

impl When {
    fn test(expression: String, line: u32) -> Self {
        Self::If(Box::new(Test { expression, line }))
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
                if expression.len() > MAX_TEXT {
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
    pub const OPEN: Self = Self { holds: When::Always, fails: When::Always };
    pub const TRUE: Self = Self { holds: When::Always, fails: When::Never };
    pub const FALSE: Self = Self { holds: When::Never, fails: When::Always };

    pub fn of(expression: &str, line: u32) -> Self {
        let when = |expression| When::test(expression, line);
        Self { holds: when(expression.to_owned()), fails: when(format!("!({expression})")) }
    }

    /// For names that may be macros or variables.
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
pub struct Reach(u32);

impl Reach {
    pub const ALWAYS: Self = Self(0);
    pub const NEVER: Self = Self(u32::MAX);
}

struct Link {
    outer: Reach,
    test: Box<Test>,
    depth: u32,
}

#[derive(Default)]
pub struct Flow {
    links: Vec<Link>,
    guards: FxHashMap<(GuardId, Reach), GuardId>,
}

impl Flow {
    const MAX_DEPTH: u32 = 64;

    fn link(&self, reach: Reach) -> Option<&Link> {
        self.links.get((reach.0 as usize).checked_sub(1)?)
    }

    pub fn narrow(&mut self, outer: Reach, when: &When) -> Reach {
        let depth = self.link(outer).map_or(0, |link| link.depth + 1);
        match when {
            When::Never => Reach::NEVER,
            When::If(test) if outer != Reach::NEVER && depth <= Self::MAX_DEPTH => {
                let mut test = test.clone();
                if depth == Self::MAX_DEPTH {
                    test.expression = past_limit("too many conditions in one function");
                }
                self.links.push(Link { outer, test, depth });
                Reach(self.links.len() as u32)
            }
            _ => outer,
        }
    }

    /// Where two ways meet.
    pub fn join(&mut self, mut a: Reach, mut b: Reach) -> Reach {
        if a == Reach::NEVER || b == Reach::NEVER {
            return a.min(b);
        }
        let (mut only_a, mut only_b) = (When::Always, When::Always);
        // A link is younger than its outer one, so stepping the younger finds the common start.
        while a != b {
            let (reach, only) = if a > b { (&mut a, &mut only_a) } else { (&mut b, &mut only_b) };
            let Some(link) = self.link(*reach) else { break };
            let own = When::If(link.test.clone());
            *only = own.and(std::mem::replace(only, When::Always));
            *reach = link.outer;
        }
        self.narrow(a, &only_a.or(only_b))
    }

    /// The guard of something on `line` that is compiled under `compiled` and reached so.
    pub fn guard(
        &mut self,
        compiled: GuardId,
        reach: Reach,
        line: u32,
        sink: &mut Sink,
    ) -> GuardId {
        if reach == Reach::ALWAYS {
            return compiled;
        }
        if let Some(&known) = self.guards.get(&(compiled, reach)) {
            return known;
        }
        let (outer, expression, line) = match self.link(reach) {
            Some(link) => (link.outer, link.test.expression.clone(), link.test.line),
            None => (Reach::ALWAYS, "0".to_owned(), line),
        };
        let parent = self.guard(compiled, outer, line, sink);
        let guard = sink.guard(GuardKind::Branch, parent, expression, line);
        self.guards.insert((compiled, reach), guard);
        guard
    }
}
