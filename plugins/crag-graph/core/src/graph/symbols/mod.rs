//! Symbols of every kind, and the references to them.

mod declarations;
mod in_c;
mod in_scopes;
mod lines;
mod namesakes;
mod references;
mod registrations;
mod routes;
mod subject;

use std::cell::OnceCell;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_frontend::Meaning;

use super::{CallGraph, FunctionId};
use crate::index::scope::Role;
use crate::index::{DefinitionKind, FileId, GuardId};
use crate::languages::label;
use crate::memo::Memo;
pub(super) use namesakes::Namesakes;
pub use references::{Doubt, Reference, ReferenceKind, References, Sought};
pub use routes::Route;
pub use subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Function,
    Type,
    Field,
    Variable,
    Enumerator,
    Macro,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    /// The index has its definition.
    Indexed(FunctionId),
    /// The C front end found it.
    Parsed(Meaning),
}

/// One definition of anything that has a name.
#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    /// Its type, its namespace or the function that holds it.
    pub owner: Option<String>,
    pub kind: SymbolKind,
    pub file: FileId,
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    pub signature: String,
    pub guard: GuardId,
    /// The condition for it to be compiled, after the config is applied.
    pub residual: Cond,
    pub identity: Identity,
}

impl Symbol {
    pub fn label(&self) -> String {
        label(self.owner.as_deref(), &self.name)
    }

    pub fn id(&self) -> Option<FunctionId> {
        if let Identity::Indexed(id) = self.identity { Some(id) } else { None }
    }

    pub fn is_live(&self) -> bool {
        !self.residual.is_false()
    }

    pub fn spans(&self, line: u32) -> bool {
        (self.first_line..=self.last_line).contains(&line)
    }
}

#[derive(Default)]
pub(super) struct Caches {
    subjects: Memo<String, Rc<Subject>>,
    /// What each chunk of C declares.
    declared: Memo<(FileId, usize), Rc<[Symbol]>>,
    texts: Memo<FileId, Rc<lines::Lines>>,
    routes: OnceCell<Vec<Route>>,
}

impl CallGraph {
    pub fn symbol(&self, id: FunctionId) -> Symbol {
        let (definition, body) = (self.definition(id), self.index.body(id.file));
        let detail = body.scope.as_ref().map(|it| it.detail(id.index)).unwrap_or_default();
        let signature = self.signature_of(id);
        let kind = match definition.kind {
            DefinitionKind::Function => SymbolKind::Function,
            DefinitionKind::Macro => SymbolKind::Macro,
            _ if detail.role.is_type() || is_type_alias(&signature) => SymbolKind::Type,
            _ if detail.is_member => SymbolKind::Field,
            _ => SymbolKind::Variable,
        };
        Symbol {
            name: self.name_of(id),
            owner: self.owner_of(id),
            kind,
            file: id.file,
            line: definition.line,
            first_line: definition.first_line,
            last_line: definition.last_line,
            signature,
            guard: definition.guard,
            residual: self.residual_of(id),
            identity: Identity::Indexed(id),
        }
    }

    pub fn is_constructor(&self, symbol: &Symbol) -> bool {
        self.role_of(symbol) == Role::Constructor
    }

    pub(super) fn role_of(&self, symbol: &Symbol) -> Role {
        let body = self.index.body(symbol.file);
        symbol
            .id()
            .zip(body.scope.as_ref())
            .map_or(Role::Other, |(id, it)| it.detail(id.index).role)
    }
}

fn is_type_alias(signature: &str) -> bool {
    let words = || signature.split(' ').take(4);
    words().skip(1).any(|it| it != ":")
        && words()
            .take(words().count() - 1)
            .any(|it| matches!(it, "type" | "typedef" | "typealias" | "using" | "enum"))
}
