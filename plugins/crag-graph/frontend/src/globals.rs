//! Finds what a name at file scope means, by parsing the chunks that may declare it.

use std::rc::Rc;

use mortise_cpp::{Origin, Symbol};

use crate::choices::Choices;
use crate::chunks::{Role, fragments};
use crate::parser::{self, Value};
use crate::reading::{Reader, Span};
use crate::types::{Record, Type};
use crate::{Compilation, FileId};

/// One declaration may need another, to this depth. This protects the stack.
const MAX_NESTING: u32 = 24;
/// Finding a name that a macro declares expands at most this many chunks.
const MAX_GUESSES: usize = 24;

#[derive(Clone)]
pub(crate) enum Entity {
    Typedef(Type),
    /// A variable. Its value is known only if it is `const`.
    Variable(Type, Value),
    Enumerator(Value),
    Function(Rc<Function>),
}

#[derive(Clone, Default)]
pub(crate) struct Function {
    pub signature: Type,
    pub is_noreturn: bool,
    /// Whether a call that is compiled stops the build, as with `BUILD_BUG`.
    pub is_error: bool,
    pub is_weak: bool,
    pub is_static: bool,
    pub definition: Option<Origin>,
}

impl Compilation<'_> {
    pub(crate) fn declaring(&self, name: Symbol, role: Role) -> Vec<(FileId, u32)> {
        self.library.declaring(name, role, |file| self.unit.contains(file))
    }

    pub(crate) fn global(&self, name: Symbol) -> Option<Entity> {
        let known = || self.declarations.ordinary.borrow().get(&name).cloned();
        if self.declarations.searched.borrow_mut().insert((name, false)) {
            self.search(name, &[Role::Typedef, Role::Ordinary], &|| known().is_some());
        }
        known()
    }

    pub(crate) fn tag(&self, name: Symbol) -> Option<Rc<Record>> {
        let known = || self.declarations.tags.borrow().get(&name).cloned();
        if self.declarations.searched.borrow_mut().insert((name, true)) {
            self.search(name, &[Role::Tag], &|| known().is_some());
        }
        known()
    }

    fn search(&self, name: Symbol, roles: &[Role], is_found: &dyn Fn() -> bool) {
        for &role in roles {
            // All are read, since a prototype and a definition each tell something.
            self.declaring(name, role).into_iter().for_each(|chunk| _ = self.declare(chunk));
            if is_found() {
                return;
            }
        }
        let parts = fragments(name.as_str()).into_iter().filter_map(Symbol::existing);
        let mut guesses = 0;
        for chunk in parts.flat_map(|part| self.declaring(part, Role::Argument)) {
            guesses += usize::from(self.declare(chunk));
            if is_found() || guesses == MAX_GUESSES {
                return;
            }
        }
    }

    /// Parses the declarations of a chunk, without its function bodies. Returns whether it was new.
    fn declare(&self, (file, index): (FileId, u32)) -> bool {
        let declarations = self.declarations;
        if declarations.nesting.get() >= MAX_NESTING
            || !declarations.parsed.borrow_mut().insert((file, index))
        {
            return false;
        }
        declarations.nesting.set(declarations.nesting.get() + 1);
        for &visit in self.unit.visits(file).iter().filter(|&&it| !self.unit.is_embedded(it)) {
            let chunk = &self.unit.visits[visit as usize].source.chunks[index as usize];
            let span = Span { visit, bytes: chunk.bytes.start..chunk.header_end, line: chunk.line };
            if let Ok(reading) = Reader::new(self, &mut Choices::default()).read(&span) {
                parser::declare(self, reading, visit);
            }
        }
        declarations.nesting.set(declarations.nesting.get() - 1);
        true
    }

    /// Records a declaration, merging it with the earlier ones of the same name.
    pub(crate) fn add_global(&self, name: Symbol, mut entity: Entity) {
        let mut ordinary = self.declarations.ordinary.borrow_mut();
        match (ordinary.get(&name), &mut entity) {
            (Some(Entity::Function(old)), Entity::Function(new)) => {
                let new = Rc::make_mut(new);
                new.is_noreturn |= old.is_noreturn;
                new.is_error |= old.is_error;
                new.is_weak |= old.is_weak;
                new.is_static |= old.is_static;
                new.definition = old.definition.or(new.definition);
            }
            (Some(Entity::Variable(_, old)), Entity::Variable(_, new @ Value::Variable)) => {
                *new = *old
            }
            _ => {}
        }
        ordinary.insert(name, entity);
    }
}
