//! The history of each macro in a unit, so that any line can be expanded later.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_conditions::{Cases, Cond, Meaning};
use mortise_cpp::{Macro, Origin, Symbol, SymbolTable};

use super::{Position, RegionId, Unit, VisitId};
use crate::{Environment, Initial};

/// A macro that may have more definitions than this at one line is unknown in conditions.
const MAX_MEANINGS: usize = 32;
/// In the table, this marks a name that has no event and is initially undefined.
const NEVER_DEFINED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// The directive itself says what changes.
    AsWritten,
    /// The config replaces the directive's definition by the one at this index.
    Imposed(u32),
    /// `pop_macro` goes back to the state at this time.
    Restore(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub visit: VisitId,
    pub directive: u32,
    pub region: RegionId,
    pub change: Change,
    /// The time of the previous event for the same name, or 0.
    pub previous: u32,
}

#[derive(Default)]
pub(crate) struct History {
    /// The event at index `n` happens at time `n + 1`.
    events: Vec<Event>,
    /// For each name, the time of its latest event.
    latest: RefCell<SymbolTable<u32>>,
    pub imposed: Vec<Initial>,
}

impl History {
    pub fn time(&self) -> u32 {
        self.events.len() as u32
    }

    #[inline]
    pub fn record(&mut self, name: Symbol, event: Event) {
        let previous = self.latest.get_mut().set(name, self.events.len() as u32 + 1);
        self.events.push(Event {
            previous: if previous == NEVER_DEFINED { 0 } else { previous },
            ..event
        });
    }

    /// The time of the latest event for `name` that is not after `time`, or 0.
    #[inline]
    pub fn latest(&self, name: Symbol, time: u32) -> u32 {
        match self.latest.borrow().get(name) {
            NEVER_DEFINED => 0,
            latest => self.not_after(latest, time),
        }
    }

    #[inline]
    fn not_after(&self, mut latest: u32, time: u32) -> u32 {
        while latest > time {
            latest = self.event(latest).previous;
        }
        latest
    }

    #[inline]
    pub fn event(&self, time: u32) -> &Event {
        &self.events[time as usize - 1]
    }
}

pub(crate) enum Binding {
    Undefined,
    Macro(Rc<Macro>),
    /// [`Unit::meanings`] has the possibilities.
    Open,
}

impl From<&Initial> for Binding {
    fn from(initial: &Initial) -> Self {
        match initial {
            Initial::Undefined => Self::Undefined,
            Initial::Macro(definition) => Self::Macro(definition.clone()),
            Initial::Open(_) => Self::Open,
        }
    }
}

/// A `#define` or an `#undef` that may be in effect at some line.
#[derive(Clone)]
pub struct ActiveMacro {
    pub origin: Origin,
    /// It is `None` for an `#undef`.
    pub definition: Option<Rc<Macro>>,
    /// The condition under which the directive is executed.
    pub holds: Cond,
}

impl Unit {
    #[inline]
    pub(crate) fn binding(
        &self,
        name: Symbol,
        at: Position,
        environment: &dyn Environment,
    ) -> Binding {
        let latest = self.history.latest.borrow().get(name);
        if latest == NEVER_DEFINED {
            return Binding::Undefined;
        }
        let mut time = self.history.not_after(latest, at.time);
        while time != 0 {
            let event = self.history.event(time);
            match event.change {
                _ if !self.regions.is_implied(event.region, at.region) => return Binding::Open,
                Change::Restore(earlier) => time = self.history.not_after(time, earlier),
                _ => return self.definition(event).map_or(Binding::Undefined, Binding::Macro),
            }
        }
        let initial = environment.initial(name);
        if latest == 0 && matches!(initial, Initial::Undefined) {
            self.history.latest.borrow_mut().set(name, NEVER_DEFINED);
        }
        Binding::from(&initial)
    }

    #[inline]
    fn definition(&self, event: &Event) -> Option<Rc<Macro>> {
        match event.change {
            Change::Imposed(index) => match &self.history.imposed[index as usize] {
                Initial::Macro(definition) => Some(definition.clone()),
                _ => None,
            },
            _ => self.visits[event.visit as usize]
                .source
                .definition(event.directive as usize)
                .cloned(),
        }
    }

    /// The directives for `name` that may be in effect. They are listed latest first, back to one
    /// that is certainly executed.
    pub fn active_macros(
        &self,
        name: Symbol,
        at: Position,
        environment: &dyn Environment,
    ) -> Vec<ActiveMacro> {
        let (mut active, mut time) = (Vec::new(), self.history.latest(name, at.time));
        while time != 0 && active.len() <= MAX_MEANINGS {
            let event = self.history.event(time);
            let is_implied = self.regions.is_implied(event.region, at.region);
            if let Change::Restore(earlier) = event.change {
                // A push and its pop are nearly always under the same condition.
                time = self.history.not_after(time, earlier);
                continue;
            }
            let holds = if is_implied {
                Cond::True
            } else {
                self.regions.condition(event.region, environment)
            };
            let source = &self.visits[event.visit as usize].source;
            let origin = Origin {
                file: source.file,
                line: source.directives[event.directive as usize].line,
            };
            time = if holds.is_true() { 0 } else { event.previous };
            active.extend((!holds.is_false()).then(|| ActiveMacro {
                origin,
                definition: self.definition(event),
                holds,
            }));
        }
        active
    }

    /// What `name` may mean in a condition.
    pub fn meanings(&self, name: Symbol, at: Position, environment: &dyn Environment) -> Cases {
        let active = self.active_macros(name, at, environment);
        // Each case excludes all before it, so the work grows much faster than their size.
        if active.len() > MAX_MEANINGS
            || active
                .iter()
                .any(|it| it.holds.is_larger_than(2 * MAX_MEANINGS / active.len().max(2)))
        {
            let limit =
                environment.past_limit("too many conditions decide how a macro is defined", 0);
            return vec![(limit, Meaning::Unknown), (Cond::True, Meaning::Undefined)];
        }
        let mut cases: Cases =
            active.into_iter().map(|it| (it.holds, meaning(it.definition.as_deref()))).collect();
        if !cases.last().is_some_and(|(holds, _)| holds.is_true()) {
            match environment.initial(name) {
                Initial::Open(open) => cases.extend_from_slice(&open),
                Initial::Macro(definition) => cases.push((Cond::True, meaning(Some(&definition)))),
                Initial::Undefined => {
                    cases
                        .extend(environment.doubt(name, at).map(|doubt| (doubt, Meaning::Unknown)));
                    cases.push((Cond::True, Meaning::Undefined));
                }
            }
        }
        cases
    }
}

fn meaning(definition: Option<&Macro>) -> Meaning {
    match definition {
        None => Meaning::Undefined,
        Some(definition) if definition.parameters.is_some() => {
            Meaning::Function(definition.text().into())
        }
        Some(definition) => Meaning::Object(definition.text().into()),
    }
}
