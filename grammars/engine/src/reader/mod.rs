//! One walk over a marked tree, which writes the outline.

mod assignments;
mod bindings;
mod composites;
mod definitions;
mod endpoints;
mod guards;
mod imports;
mod locals;
mod mentions;
mod patterns;
mod routes;
mod signatures;
mod usages;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub use imports::Import;
use mortise_sdk::outline::{DefinitionId, GuardId, Text};

use rustc_hash::FxHashMap;

use self::assignments::Merge;
use self::bindings::Pending;
use self::definitions::Naming;
use self::locals::Locals;
use self::signatures::Callable;
use crate::Language;
use crate::marks::{Fact, Marks};
use crate::output::OutlineBuilder;
use crate::query::{Flag, Role, Slot};
use crate::route::Route;
use crate::tree::{Node, Tree};

/// The kind of scope, which decides whether a declaration is a global, a field or a local.
#[derive(Clone, Copy, Default, PartialEq)]
enum Level {
    #[default]
    Module,
    Class,
    Local,
}

/// The context that applies inside one node, such as a function or a class.
#[derive(Clone, Default)]
struct Frame {
    /// The index of the first node after the frame.
    end: u32,
    level: Level,
    /// The definition that usages belong to.
    within: DefinitionId,
    /// The innermost function that has a name.
    function: DefinitionId,
    name: Option<Rc<str>>,
    /// Whether a `return` leaves the innermost function or closure.
    can_return: bool,
    /// Whether this is the frame of that function or closure itself.
    is_callable: bool,
    /// The definition whose frame this is, or 0.
    subject: DefinitionId,
    /// The definition whose `self` applies, inside an object literal that has none of its own.
    outer_self: Option<DefinitionId>,
    /// In a `match` or a `switch`, the node of the name that it binds, and the value that it tests.
    matched: (Option<u32>, Option<Route>),
    /// The owner of what is defined here.
    owner: Rc<str>,
    /// The innermost class, if it has a definition.
    class: DefinitionId,
    /// What `@self` is, and the function around that type.
    own_type: Option<(Rc<str>, DefinitionId)>,
    /// How many locals there were before the frame, or `None` if its locals outlive it.
    outer_locals: Option<usize>,
    /// How many locals there were before `function`.
    function_locals: usize,
    /// The fact of the subject, if it is a class or an alias. Its bases or its type are read last,
    /// since they may name its type parameters.
    header: Option<Fact>,
}

pub struct Reader<'t> {
    language: &'static Language,
    pub file_name: &'t str,
    tree: &'t Tree<'t>,
    marks: Marks<'t>,
    output: &'t mut OutlineBuilder,
    frame: Frame,
    outer_frames: Vec<Frame>,
    locals: Locals<'t>,
    /// Bindings that wait for the end of their value, the innermost last.
    pending: Vec<Pending<'t>>,
    /// Closures and classes that take their name from a variable, by node.
    namings: FxHashMap<u32, Naming<'t>>,
    /// For each node, the string that waits for its route, or 0.
    slots: Vec<Cell<Text>>,
    /// The types that are expected of closures and literals, by node.
    expected: FxHashMap<u32, Route>,
    callables: Vec<Callable<'t>>,
    /// What callers pass for the parameters that are being declared, by the node of the name.
    arguments: FxHashMap<u32, Route>,
    merges: Vec<Merge<'t>>,
    /// Type parameters that stand before their definition.
    waiting_generics: Vec<Node<'t>>,
    /// What is assigned to each field and variable that has no declared type.
    values: BTreeMap<DefinitionId, Vec<Route>>,
    /// The definition that was made last.
    latest: DefinitionId,
    /// The declared types of the objects that are outlined as classes, by node.
    declared_bases: FxHashMap<u32, String>,
    /// The fields that are already defined, by owner and name.
    fields: FxHashMap<(Text, Text), DefinitionId>,
    /// The index of the first node after an import, whose names are no mentions.
    silent_until: u32,
    /// The open guards, innermost last, each with the index of the first node after it.
    guards: Vec<(u32, GuardId)>,
    /// The bases of each open class that are not in its header.
    bases: FxHashMap<DefinitionId, Vec<String>>,
    /// Why the file must be skipped.
    refusal: Option<String>,
}

impl<'t> Reader<'t> {
    pub(crate) fn new(
        language: &'static Language,
        file_name: &'t str,
        tree: &'t Tree,
        marks: Marks<'t>,
        output: &'t mut OutlineBuilder,
    ) -> Self {
        Self {
            language,
            file_name,
            tree,
            marks,
            output,
            frame: Frame { end: u32::MAX, ..Frame::default() },
            outer_frames: Vec::new(),
            locals: Locals::default(),
            pending: Vec::new(),
            namings: FxHashMap::default(),
            fields: FxHashMap::default(),
            silent_until: 0,
            declared_bases: FxHashMap::default(),
            guards: Vec::new(),
            bases: FxHashMap::default(),
            slots: vec![Cell::new(0); tree.len() as usize],
            expected: FxHashMap::default(),
            callables: Vec::new(),
            arguments: FxHashMap::default(),
            merges: Vec::new(),
            waiting_generics: Vec::new(),
            values: BTreeMap::new(),
            latest: 0,
            refusal: None,
        }
    }

    /// Writes the outline. An error is a reason to skip the file.
    pub(crate) fn read(mut self) -> Result<(), String> {
        let mut index = 0;
        while index < self.tree.len() {
            self.leave_up_to(index);
            let node = self.tree.node(index);
            let structure = self.marks.fact(node, Slot::Structure);
            self.output.is_module |= self.marks.has(node, Flag::Module);
            if structure.is_some_and(|fact| fact.role == Role::Ignore) {
                self.mentions_in_ignored(node);
                index = node.after();
                continue;
            }
            if let Some(hook) = self.language.hook.filter(|_| self.marks.has(node, Flag::Hook)) {
                hook(&mut self, node);
            }
            if self.marks.has(node, Flag::Silent) {
                self.silence(node);
            }
            if let Some(fact) = structure {
                self.enter(node, fact);
            }
            if self.marks.fact(node, Slot::Expression).is_some() {
                self.fill(node, || self.value_of(node));
            }
            if let Some(fact) = self.marks.fact(node, Slot::Statement) {
                self.statement(node, fact);
            }
            self.mention(node);
            if let Some(fact) = self.marks.fact(node, Slot::Expression) {
                self.expression(node, fact);
                self.call_in_error(node, fact);
            }
            index += 1;
        }
        self.leave_up_to(index);
        for (id, values) in std::mem::take(&mut self.values) {
            let route = self.either(values).filter(Route::is_known);
            self.output.definition(id).value = route.map_or(0, |it| self.output.share(&it.0));
        }
        self.refusal.map_or(Ok(()), Err)
    }

    /// The namespaces and types around the current node, with `.` between them.
    pub fn owner(&self) -> &str {
        &self.frame.owner
    }

    fn silence(&mut self, node: Node) {
        self.silent_until = self.silent_until.max(node.after());
    }

    fn leave_up_to(&mut self, index: u32) {
        loop {
            let depth = self.outer_frames.len();
            if let Some(ready) = self.pending.pop_if(|it| it.from <= index && it.depth >= depth) {
                self.declare_pending(ready);
            } else if let Some(merge) = self.merges.pop_if(|it| it.at <= index) {
                self.merge(merge);
            } else if self.frame.end <= index {
                self.close();
            } else {
                break;
            }
        }
        while self.guards.pop_if(|(end, _)| *end <= index).is_some() {}
    }

    /// Starts a frame like the current one.
    fn open(&mut self, end: u32) -> &mut Frame {
        let inner = Frame {
            end: end.min(self.frame.end),
            outer_locals: Some(self.locals.len()),
            header: None,
            subject: 0,
            is_callable: false,
            ..self.frame.clone()
        };
        self.outer_frames.push(std::mem::replace(&mut self.frame, inner));
        &mut self.frame
    }

    fn close(&mut self) {
        if self.frame.is_callable {
            self.close_callable();
        }
        if let Some(fact) = self.frame.header {
            self.close_type(fact);
        }
        if let Some(count) = self.frame.outer_locals {
            self.locals.truncate(count);
        }
        self.frame = self.outer_frames.pop().expect("the file's own frame has no end");
    }
}
