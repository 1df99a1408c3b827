//! The names that are declared inside a function.

use mortise_cpp::Symbol;
use rustc_hash::FxHashMap;

use super::Parser;
use crate::globals::Entity;
use crate::types::Derivation;

/// A name, and whether it is a struct's tag.
type Key = (Symbol, bool);

pub struct Local {
    key: Key,
    /// The index of the declaration that this one hides.
    hidden: Option<usize>,
    /// A tag is stored as a typedef of its struct.
    pub entity: Entity,
    /// The struct members whose values have been assigned to it.
    pub sources: Vec<std::rc::Rc<Derivation>>,
}

#[derive(Default)]
pub struct Scopes {
    locals: Vec<Local>,
    innermost: FxHashMap<Key, usize>,
    /// How many blocks and parameter lists are open.
    depth: u32,
}

impl Scopes {
    pub fn is_file_scope(&self) -> bool {
        self.depth == 0
    }

    pub fn add(&mut self, key: Key, entity: Entity) -> usize {
        let hidden = self.innermost.insert(key, self.locals.len());
        self.locals.push(Local { key, hidden, entity, sources: Vec::new() });
        self.locals.len() - 1
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<usize> {
        self.innermost.get(&key).copied()
    }

    pub fn get(&mut self, index: usize) -> Option<&mut Local> {
        self.locals.get_mut(index)
    }
}

impl Parser<'_> {
    pub fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.scopes.locals.len();
        self.scopes.depth += 1;
        let result = parse(self);
        let Scopes { locals, innermost, depth } = &mut self.scopes;
        *depth -= 1;
        for Local { key, hidden, .. } in locals.drain(count..).rev() {
            match hidden {
                Some(index) => innermost.insert(key, index),
                None => innermost.remove(&key),
            };
        }
        result
    }

    pub fn declare(&mut self, name: Symbol, entity: Entity) {
        match self.scopes.is_file_scope() {
            true => self.compilation.add_global(name, entity),
            false => _ = self.scopes.add((name, false), entity),
        }
    }

    pub fn look_up(&self, name: Symbol) -> Option<Entity> {
        match self.scopes.find((name, false)) {
            Some(index) => Some(self.scopes.locals[index].entity.clone()),
            None => self.compilation.global(name),
        }
    }
}
