//! The local names that are in scope.

use mortise_sdk::outline::Text;
use rustc_hash::FxHashMap;

use crate::route::Route;

#[derive(Clone)]
pub enum Binding {
    Unknown,
    /// The values that it may have been assigned.
    Value(Route),
    /// The declared type, which assignments do not change. A parameter also has its argument.
    Declared(Route, Option<Route>),
    /// A type parameter, with the string that holds its bound, and that bound so far.
    Type(Text, Route),
    /// A local definition, which shadows any outer variable.
    Definition,
    /// A variable of the module, which an assignment does not make local.
    Outer,
    /// A variable of the module that was assigned again, with its value if that is certain.
    Current(Option<Route>),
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

    /// The index of the local that a name means.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.visible.get(name).copied()
    }

    /// The local at an index, unless another has taken its place.
    pub fn at(&mut self, index: usize, name: &str) -> Option<&mut Binding> {
        self.stack.get_mut(index).filter(|it| it.name == name).map(|it| &mut it.binding)
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        self.find(name).map(|index| &self.stack[index].binding)
    }

    pub fn set(&mut self, name: &str, binding: Binding) {
        if let Some(index) = self.find(name) {
            self.stack[index].binding = binding;
        }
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
