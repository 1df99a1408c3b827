//! The parsed Kconfig files of one project.

use std::fmt;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::project::Dialect;
use crate::value::{Certainty, Tristate, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub(crate) u32);

pub(crate) type ScopeId = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    /// The symbol is mentioned, and never given a type. Its value is its name.
    #[default]
    Undeclared,
    Bool,
    Tristate,
    Int,
    Hex,
    String,
}

impl Type {
    pub fn is_logical(self) -> bool {
        matches!(self, Self::Bool | Self::Tristate)
    }

    pub(crate) fn radix(self) -> u32 {
        match self {
            Self::Int => 10,
            Self::Hex => 16,
            _ => 0,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub file: Rc<str>,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Relation {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone)]
pub(crate) enum Expr {
    Constant(Value),
    Symbol(SymbolId),
    /// Whether a number or a string is set. Kconfig has no syntax for it, and C's `#ifdef` asks it.
    IsSet(SymbolId),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Compare(Relation, Box<[Expr; 2]>),
}

impl Default for Expr {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

impl Expr {
    /// A quoted or computed word. Kconfig takes `"y"` for `y`.
    pub fn constant(text: &str, certainty: Certainty) -> Self {
        let value = Tristate::parse(text).map_or_else(|| Value::of_text(text), Value::from);
        Self::Constant(value.resting_on(certainty))
    }

    pub fn equals(symbol: SymbolId, value: Tristate) -> Self {
        Self::Compare(Relation::Equal, [Self::Symbol(symbol), Self::Constant(value.into())].into())
    }

    pub fn has_test(&self) -> bool {
        match self {
            Self::Constant(value) => value.certainty != Certainty::Certain,
            Self::Symbol(_) | Self::IsSet(_) => false,
            Self::Not(inner) => inner.has_test(),
            Self::And(parts) | Self::Or(parts) => parts.iter().any(Self::has_test),
            Self::Compare(_, sides) => sides.iter().any(Self::has_test),
        }
    }

    pub fn each_symbol(&self, visit: &mut impl FnMut(SymbolId)) {
        match self {
            Self::Constant(_) => {}
            Self::Symbol(id) | Self::IsSet(id) => visit(*id),
            Self::Not(inner) => inner.each_symbol(visit),
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|it| it.each_symbol(visit)),
            Self::Compare(_, sides) => sides.iter().for_each(|it| it.each_symbol(visit)),
        }
    }

    /// Whether it can hold only if `symbol` is on, as seen from its form alone.
    pub fn requires(&self, symbol: SymbolId) -> bool {
        match self {
            Self::Symbol(id) => *id == symbol,
            Self::And(parts) => parts.iter().any(|it| it.requires(symbol)),
            Self::Compare(relation @ (Relation::Equal | Relation::Unequal), sides) => {
                matches!(&**sides, [Self::Symbol(id), Self::Constant(value)]
                    if *id == symbol && value.is_on() == (*relation == Relation::Equal))
            }
            _ => false,
        }
    }
}

/// A menu, an `if`, a choice or one definition of a symbol.
#[derive(Default)]
pub(crate) struct Scope {
    pub parent: Option<ScopeId>,
    pub depends: Vec<Expr>,
    /// A menu's `visible if`, which hides the prompts inside and leaves their defaults in force.
    pub visible: Vec<Expr>,
}

/// Where a property is written, and when it applies: if its scope and its own `if` both hold.
#[derive(Clone)]
pub(crate) struct Property {
    pub scope: ScopeId,
    pub condition: Expr,
    pub origin: Origin,
}

#[derive(Default)]
pub(crate) struct Symbol {
    pub name: Rc<str>,
    pub kind: Type,
    pub definitions: Vec<Property>,
    pub prompts: Vec<Property>,
    pub defaults: Vec<(Expr, Property)>,
    pub ranges: Vec<([Expr; 2], Property)>,
    pub selected_by: Vec<(SymbolId, Property)>,
    pub implied_by: Vec<(SymbolId, Property)>,
    /// The choice that it is a member of.
    pub choice: Option<SymbolId>,
    /// A choice is a symbol too, whose value is its mode.
    pub is_choice: bool,
    pub is_optional: bool,
    pub members: Vec<SymbolId>,
}

pub struct Model {
    pub dialect: Dialect,
    /// Each starts with a file and a line.
    pub warnings: Vec<String>,
    /// Whether a file that it sources could not be read.
    pub lacks_files: bool,
    /// Whether it has a `mainmenu`, as only the top of a whole tree does.
    pub has_main_menu: bool,
    /// Whether a backslash in a string is taken as it is, as in U-Boot.
    pub has_raw_strings: bool,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) names: FxHashMap<Rc<str>, SymbolId>,
    /// The symbol that turns `m` on.
    pub(crate) modules: Option<SymbolId>,
    /// Every symbol, after those that its value comes from.
    pub(crate) order: Vec<SymbolId>,
}

impl Model {
    pub(crate) fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub(crate) fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0 as usize]
    }

    /// Finds a declared option by its name without `CONFIG_`.
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.names.get(name).copied().filter(|&id| self.is_option(id))
    }

    /// Like [`Model::find`], but also finds a name that is used and never declared.
    pub fn find_mentioned(&self, name: &str) -> Option<SymbolId> {
        self.names.get(name).copied()
    }

    fn is_option(&self, id: SymbolId) -> bool {
        self.symbol(id).kind != Type::Undeclared && !self.symbol(id).is_choice
    }

    pub fn options(&self) -> impl Iterator<Item = SymbolId> {
        (0..self.symbols.len() as u32).map(SymbolId).filter(|&id| self.is_option(id))
    }

    pub fn name(&self, id: SymbolId) -> &str {
        &self.symbol(id).name
    }

    pub fn kind(&self, id: SymbolId) -> Type {
        self.symbol(id).kind
    }

    pub fn has_prompt(&self, id: SymbolId) -> bool {
        !self.symbol(id).prompts.is_empty()
    }

    pub fn origins(&self, id: SymbolId) -> impl Iterator<Item = &Origin> {
        self.symbol(id).definitions.iter().map(|it| &it.origin)
    }

    /// A scope and those around it, innermost first.
    pub(crate) fn scopes_around(&self, scope: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[scope]), |it| Some(&self.scopes[it.parent?]))
    }

    /// Everything that must hold for a property to apply, outermost first.
    pub(crate) fn conditions_of<'a>(&'a self, property: &'a Property) -> Vec<&'a Expr> {
        let scopes: Vec<&Scope> = self.scopes_around(property.scope).collect();
        scopes.iter().rev().flat_map(|it| &it.depends).chain([&property.condition]).collect()
    }

    /// The same for a prompt, which a menu may also hide.
    pub(crate) fn conditions_of_prompt<'a>(&'a self, prompt: &'a Property) -> Vec<&'a Expr> {
        let mut conditions = self.conditions_of(prompt);
        conditions.extend(self.scopes_around(prompt.scope).flat_map(|it| &it.visible));
        conditions
    }
}
