//! The local names that are in scope.

use rustc_hash::FxHashMap;

use super::Route;

pub enum Binding {
    Unknown,
    /// The value that was last assigned.
    Value(Route),
    /// The declared type, which assignments do not change.
    Declared(Route),
    /// A type parameter, with its bound if it has one.
    Type(Option<Route>),
    /// A local definition, which shadows any outer variable.
    Definition,
    /// A variable of the module, which an assignment does not make local.
    Outer,
}

struct Local<'t> {
    name: &'t str,
    binding: Binding,
    shadowed: Option<usize>,
}

#[derive(Default)]
pub struct Locals<'t> {
    stack: Vec<Local<'t>>,
    visible: FxHashMap<&'t str, usize>,
}

impl<'t> Locals<'t> {
    pub fn len(&self) -> usize {
        self.stack.len()
    }

    pub fn declare(&mut self, name: &'t str, binding: Binding) {
        let shadowed = self.visible.insert(name, self.stack.len());
        self.stack.push(Local { name, binding, shadowed });
    }

    /// Assigns to the local with this name, if its index is at least `first`. Otherwise returns the
    /// binding.
    pub fn assign(&mut self, name: &str, first: usize, binding: Binding) -> Option<Binding> {
        let Some(&index) = self.visible.get(name).filter(|&&index| index >= first) else {
            return Some(binding);
        };
        let local = &mut self.stack[index];
        if !matches!(local.binding, Binding::Declared(_) | Binding::Outer) {
            local.binding = binding;
        }
        None
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        self.visible.get(name).map(|&index| &self.stack[index].binding)
    }

    pub fn truncate(&mut self, count: usize) {
        for local in self.stack.drain(count..).rev() {
            match local.shadowed {
                Some(index) => self.visible.insert(local.name, index),
                None => self.visible.remove(local.name),
            };
        }
    }
}
