//! An edge of the graph.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Macro, Origin};
use mortise_frontend::Slot;

use super::{CallGraph, Certainty, FunctionId, Resolution};
use crate::gaps::Unlinked;
use crate::index::external::is_external;
use crate::index::postings::Used;
use crate::index::{DefinitionKind, FileId, GuardId, Usage};
use crate::preprocessor::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    Call,
    Macro,
    Indirect,
    Reference,
}

/// Which kinds of link to follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Follow {
    Calls,
    /// Also references, and calls through pointers or on unknown receivers.
    Indirect,
}

impl Follow {
    pub(super) fn includes(self, kind: LinkKind) -> bool {
        self == Self::Indirect || kind <= LinkKind::Macro
    }
}

/// One place where a function calls or refers to a name.
#[derive(Clone)]
pub struct Link {
    pub caller: FunctionId,
    /// False for a table or an initializer, which can hold a reference but has no callers.
    pub caller_is_function: bool,
    pub line: u32,
    /// The guard of the caller's definition, and the guard of the call site.
    pub guards: [GuardId; 2],
    pub kind: LinkKind,
    pub state: State,
    /// The condition for the link to exist, after the config is applied.
    pub residual: Cond,
    pub callee: Rc<str>,
    /// The macros that lead from `line` to `callee`, outermost first.
    pub macros: Rc<[Rc<Macro>]>,
    /// The macro that is written on `line`, if one leads to `callee`.
    pub macro_name: Option<Rc<str>>,
    /// Other code that must be compiled for the link to exist, such as the table that holds `callee`.
    pub through: Option<GuardedCode>,
    /// What is known of the definition that `callee` means.
    pub binding: Binding,
    /// Where the function is stored, or where the pointer that is called comes from.
    pub slot: Option<Slot>,
    /// Whether a call through a pointer was matched by the member's name alone.
    pub is_guess: bool,
    /// The resolved callee, in a language with scopes.
    pub resolution: Option<Rc<Resolution>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    /// The name has yet to be looked up.
    Name,
    /// The unit has no declaration of the name, so it may be a macro of a missing header.
    Undeclared,
    /// The unit itself defines the function there.
    Function(Origin),
    /// The name is a use of the macro that is defined there.
    Macro(Option<Origin>),
    /// The function is the one that was stored in a slot.
    Stored(FunctionId),
}

/// Code in a file, under a guard.
pub type GuardedCode = (FileId, GuardId);

impl Link {
    /// Adds a resolved condition to the link.
    pub(super) fn requiring(self, more: Cond) -> Self {
        let residual = self.residual.and(more);
        Self { state: State::of(&residual), residual, ..self }
    }

    /// Whether it is a call through a pointer whose targets have not been filled in.
    pub(super) fn is_pointer_call(&self) -> bool {
        self.kind == LinkKind::Indirect
            && self.resolution.is_none()
            && !matches!(self.binding, Binding::Stored(_))
    }
}

impl Unlinked {
    pub(super) fn count(&mut self, link: &Link) {
        match link.kind {
            _ if !link.state.is_live() => {}
            LinkKind::Reference => self.references += 1,
            LinkKind::Indirect if link.resolution.is_some() => self.unknown_receivers += 1,
            LinkKind::Indirect => self.indirect_calls += 1,
            LinkKind::Call | LinkKind::Macro => {}
        }
    }
}

impl CallGraph {
    pub(super) fn link(&self, file: FileId, used: &Used, kind: LinkKind, callee: &Rc<str>) -> Link {
        let guards = [used.within_guard, used.guard];
        let residual = self.preprocessor.residual(file, &guards);
        Link {
            caller: FunctionId { file, index: used.within },
            caller_is_function: used.within_kind == DefinitionKind::Function,
            line: used.line,
            guards,
            kind,
            state: State::of(&residual),
            residual,
            callee: callee.clone(),
            macros: Rc::default(),
            macro_name: None,
            through: None,
            binding: Binding::Name,
            slot: None,
            is_guess: false,
            resolution: None,
        }
    }

    pub(super) fn used(&self, file: FileId, usage: &Usage) -> Used {
        let Usage { kind, line, guard, within, .. } = *usage;
        let holder = self.definition(FunctionId { file, index: within });
        Used { kind, line, guard, within, within_kind: holder.kind, within_guard: holder.guard }
    }

    /// The code that must all be compiled for the link to exist.
    pub fn locations(&self, link: &Link) -> Vec<GuardedCode> {
        let definition = |it: &Rc<Macro>| {
            let origin = it.origin.filter(|origin| !is_external(origin.file))?;
            Some((origin.file, self.preprocessor.guard_of_directive(it.name.as_str(), origin)))
        };
        let own = link.guards.map(|guard| (link.caller.file, guard));
        own.into_iter()
            .chain(link.macros.iter().filter_map(definition))
            .chain(link.through)
            .collect()
    }

    /// The whole condition of a link, as it is written.
    pub fn link_condition(&self, link: &Link) -> Cond {
        let others = self.locations(link).into_iter().skip(link.guards.len());
        let own = self.preprocessor.condition(link.caller.file, &link.guards);
        own.and(Cond::all(others.map(|(file, guard)| self.preprocessor.condition(file, &[guard]))))
    }

    /// The functions that a link may lead to, likeliest first.
    pub fn targets(&self, link: &Link) -> Vec<FunctionId> {
        if let Some(resolution) = &link.resolution {
            let is_followed =
                resolution.certainty != Certainty::Open || link.kind == LinkKind::Indirect;
            return if is_followed { resolution.functions.clone() } else { Vec::new() };
        }
        let by_name =
            || self.resolve(link.caller.file, link.guards[0].max(link.guards[1]), &link.callee);
        match link.binding {
            Binding::Stored(function) => vec![function],
            Binding::Macro(_) => Vec::new(),
            _ if link.is_pointer_call() => Vec::new(),
            Binding::Function(origin) => {
                let own = self.function_at(origin, &link.callee);
                // Under a partial config, the unit may have other definitions, or none.
                let is_settled = own.is_some_and(|it| {
                    self.config().is_closed()
                        && self.state_of(it) == State::Active
                        && !self.is_weak(it)
                });
                let found = if is_settled { Vec::new() } else { by_name() };
                if found.is_empty() { Vec::from_iter(own) } else { found }
            }
            // Nearly all such names are variables, or macros of a header that was not read. A search
            // for a macro that makes a function of the name would be slow.
            Binding::Undeclared
                if (link.kind == LinkKind::Reference
                    || self.preprocessor.is_macro_name(&link.callee))
                    && self.defined(&link.callee, DefinitionKind::Function).is_empty() =>
            {
                Vec::new()
            }
            Binding::Name | Binding::Undeclared => by_name(),
        }
    }

    /// The macro or the functions that a link's name means where it is written.
    pub fn bound_definitions(&self, link: &Link) -> Vec<FunctionId> {
        let mut macros = self.macros_named(&link.callee);
        match link.binding {
            Binding::Macro(origin) => {
                macros.retain(|&id| {
                    origin == Some(Origin { file: id.file, line: self.definition(id).line })
                });
                return macros;
            }
            // Code that is not compiled has not been expanded, so any macro in sight may be meant.
            Binding::Name if !link.state.is_live() && link.kind <= LinkKind::Macro => {
                macros.retain(|id| self.preprocessor.may_see(link.caller.file, id.file));
            }
            Binding::Undeclared if !self.config().is_closed() => {
                macros.retain(|id| {
                    !self.preprocessor.directory_condition(&self.index.path(id.file)).is_true()
                });
            }
            _ => macros.clear(),
        }
        macros.extend(self.targets(link));
        macros
    }
}
