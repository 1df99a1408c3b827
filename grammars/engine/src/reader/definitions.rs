//! Functions, classes, namespaces and the other nodes that start a frame.

use std::rc::Rc;

use mortise_sdk::outline::{Definition, DefinitionId, DefinitionKind as Kind};

use super::locals::Binding;
use crate::route::unescaped;

use super::{Level, Reader, Route};
use crate::extract::TextExtractor;
use crate::marks::Fact;
use crate::query::{Flag, Part, Role, Slot};
use crate::tree::Node;
use crate::{Language, past_limit};

/// Each definition has a copy of its owner's name, so deep nesting must not make that long.
const MAX_OWNER: usize = 400;
const ANONYMOUS: &str = "<anonymous>";

/// A definition's name, and the node at which it is written.
#[derive(Clone)]
pub struct Naming<'t> {
    pub name: String,
    /// The type that the name itself gives, as in `Type::name`.
    pub owner: Option<Rc<str>>,
    pub at: Node<'t>,
    /// The whole declaration.
    pub extent: Node<'t>,
}

impl<'t> Reader<'t> {
    pub(super) fn enter(&mut self, node: Node<'t>, fact: Fact) {
        if self.frame.owner.len() > MAX_OWNER && matches!(fact.role, Role::Namespace | Role::Class)
        {
            self.add_guard(
                &past_limit("the full name of a type that is nested too deeply"),
                node,
                node,
            );
        }
        match (fact.role, self.naming(node, fact)) {
            (Role::Namespace, naming) => self.namespace(node, fact, naming),
            (Role::Class, naming) => self.class(node, fact, naming),
            (Role::Scope, _) => self.scope(node, fact),
            (_, Some(naming)) => self.function(node, fact, &naming),
            (_, None) => {
                let frame = self.open(node.after());
                frame.level = Level::Local;
                self.open_callable(node, fact, 0);
            }
        }
        let mut values = Vec::from_iter(self.marks.parts(fact, Part::Value)).into_iter();
        for pattern in self.marks.parts(fact, Part::Binds).collect::<Vec<_>>() {
            let route = match fact.role {
                Role::Scope => {
                    values.next().and_then(|it| self.value_of(it)).map(|it| self.stepped(it, fact))
                }
                _ => self.add_parameter(pattern, Some(pattern), None),
            };
            self.declare_pattern(pattern, route);
        }
    }

    fn scope(&mut self, node: Node<'t>, fact: Fact) {
        let subject = self.marks.part(fact, Part::Object);
        let matched = subject
            .map(|it| (self.marks.part(fact, Part::Alias).map(|it| it.index), self.value_of(it)));
        let frame = self.open(node.after());
        frame.level = Level::Local;
        matched.into_iter().for_each(|it| frame.matched = it);
    }

    fn naming(&mut self, node: Node<'t>, fact: Fact) -> Option<Naming<'t>> {
        if let Some(given) = self.namings.remove(&node.index) {
            return Some(given);
        }
        let at = self.marks.part(fact, Part::Name);
        let written = match self.marks.setting(fact, "name") {
            Some(name) => Route(name.to_owned()),
            None => self.spelling_of(at?)?,
        };
        let (before, name) = written.split().filter(|(_, name)| !name.is_empty())?;
        let owner = self.marks.part(fact, Part::Owner).and_then(|owner| self.spelling_of(owner));
        let owner = owner.as_ref().map_or(before, |owner| &owner.0);
        let owner = (!owner.is_empty()).then(|| self.inner_owner(owner));
        Some(Naming { name: name.to_owned(), owner, at: at.unwrap_or(node), extent: node })
    }

    /// The full name of something that is defined here.
    pub(super) fn inner_owner(&self, name: &str) -> Rc<str> {
        join(&self.frame.owner, name)
    }

    fn full_name(&self, naming: &Naming) -> Rc<str> {
        join(naming.owner.as_ref().unwrap_or(&self.frame.owner), &naming.name)
    }

    /// The end of a node's scope. Without a body, as in `package a;`, the scope covers what
    /// follows.
    fn end_of(&mut self, node: Node<'t>, fact: Fact) -> u32 {
        if self.marks.setting(fact, "reaches") != Some("onward") {
            return node.after();
        }
        let onward = |it: &Node| {
            let fact = self.marks.fact(*it, Slot::Structure);
            fact.is_some_and(|fact| self.marks.setting(fact, "reaches").is_some())
        };
        let next = std::iter::successors(node.next_sibling(), |it| it.next_sibling()).find(onward);
        next.map_or_else(|| node.parent().unwrap_or(node).after(), |next| next.index)
    }

    fn namespace(&mut self, node: Node<'t>, fact: Fact, naming: Option<Naming>) {
        let owner = naming.map_or_else(|| self.frame.owner.clone(), |it| self.full_name(&it));
        let end = self.end_of(node, fact);
        self.open(end).owner = owner;
    }

    fn class(&mut self, node: Node<'t>, fact: Fact, naming: Option<Naming<'t>>) {
        let declared = self.declared_bases.remove(&node.index);
        let is_defined =
            naming.is_some() || declared.is_some() || self.bases(fact).next().is_some();
        let is_literal = self.marks.role(node, Slot::Expression) == Some(Role::Literal);
        let outer_self = self.frame.outer_self.or(Some(self.frame.within)).filter(|_| is_literal);
        let anonymous =
            || Naming { name: ANONYMOUS.to_owned(), owner: None, at: node, extent: node };
        let naming = naming.unwrap_or_else(anonymous);
        let (owner, end) = (self.full_name(&naming), self.end_of(node, fact));
        let mut within = self.frame.within;
        if is_defined {
            let id = self.define(Kind::Class, &naming, Some(fact));
            self.bases.insert(id, Vec::from_iter(declared));
            self.fill(node, || Some(Route::special("@defined", &id.to_string())));
            if end > node.after() {
                self.output.definition(id).last_line = self.last_line_before(end, node);
            }
            // The body of a local class runs as part of its function.
            within = if self.frame.function == 0 { id } else { within };
            self.shadow_local(&naming);
            let frame = self.open(end);
            (frame.class, frame.header) = (id, Some(fact));
            self.own_frame(id);
        } else {
            self.open(end).class = 0;
        }
        let frame = &mut self.frame;
        (frame.level, frame.within, frame.can_return) = (Level::Class, within, false);
        if !is_literal {
            frame.own_type = Some((owner.clone(), frame.function));
        }
        (frame.owner, frame.outer_self) = (owner, outer_self);
    }

    /// Records the bases of a class, or the type of an alias.
    pub(super) fn close_type(&mut self, fact: Fact) {
        let id = self.frame.subject;
        let value = match self.bases.remove(&id) {
            Some(added) => self.bases(fact).chain(added).collect::<Vec<_>>().join(","),
            None => self
                .marks
                .part(fact, Part::Type)
                .and_then(|it| self.type_of(it))
                .map(|it| self.wrapped(it, fact, super::routes::Mode::Type).0)
                .unwrap_or_default(),
        };
        self.output.definition(id).value = self.output.share(&value);
    }

    fn last_line_before(&self, end: u32, first: Node<'t>) -> u32 {
        let siblings = std::iter::successors(Some(first), |it| it.next_sibling());
        self.last_line(siblings.take_while(|it| it.index < end).last().unwrap_or(first))
    }

    pub(super) fn add_bases(&mut self, fact: Fact) {
        self.bases(fact).collect::<Vec<_>>().iter().for_each(|base| self.add_base(base));
    }

    /// Adds a base that is named in the class's body, like Ruby's `include`.
    pub fn add_base(&mut self, name: &str) {
        let frame = &self.frame;
        let is_in_class = frame.level == Level::Class && frame.class != 0;
        if let Some(base) = Route::path(name).filter(|_| is_in_class) {
            self.bases.entry(frame.class).or_default().push(base.0);
        }
    }

    fn bases(&self, fact: Fact) -> impl Iterator<Item = String> {
        self.marks.parts(fact, Part::Base).filter_map(|base| Some(self.type_of(base)?.0))
    }

    fn function(&mut self, node: Node<'t>, fact: Fact, naming: &Naming<'t>) {
        let is_in_class = self.frame.level == Level::Class;
        let own_type = naming.owner.clone().or(is_in_class.then(|| self.frame.owner.clone()));
        let kind = self.kind_of_function(fact, &naming.name, own_type.as_deref());
        let id = self.define(kind, naming, Some(fact));
        if own_type.is_none() {
            self.shadow_local(naming);
        }
        self.fill(node, || Some(Route::special("@defined", &id.to_string())));
        // An arrow function in an object literal has the `this` around that.
        let keeps_self = self.marks.setting(fact, "self") == Some("outer");
        let outer_self = self.frame.outer_self.filter(|_| keeps_self);
        let own_type = own_type.filter(|_| outer_self.is_none());
        let function_locals = self.locals.len();
        let frame = self.open(node.after());
        if let Some(own_type) = own_type {
            frame.own_type = Some((own_type, frame.function));
        }
        (frame.level, frame.owner, frame.function_locals) =
            (Level::Local, Rc::default(), function_locals);
        (frame.within, frame.function) = (id, id);
        (frame.name, frame.outer_self) = (Some(naming.name.as_str().into()), outer_self);
        self.own_frame(id);
        self.open_callable(node, fact, id);
    }

    fn kind_of_function(&self, fact: Fact, name: &str, own_type: Option<&str>) -> Kind {
        let is_constructor = |own_type: &str| {
            self.language.constructors.iter().any(|&known| match known {
                Language::NAME_OF_TYPE => own_type.rsplit('.').next() == Some(name),
                _ => known == name,
            })
        };
        match (fact.role, own_type) {
            (Role::Macro, _) => Kind::Macro,
            (Role::Constructor, _) => Kind::Constructor,
            (_, None) => Kind::Function,
            _ if self.marks.setting(fact, "kind") == Some("function") => Kind::Function,
            (_, Some(own_type)) if is_constructor(own_type) => Kind::Constructor,
            _ => Kind::Method,
        }
    }

    fn shadow_local(&mut self, naming: &Naming<'t>) {
        let written = naming.at.text();
        let is_variable = self.locals.get(written).is_some() || self.bare(written) != written;
        if naming.owner.is_none() && is_variable {
            self.locals.declare(written, Binding::Definition);
        }
    }

    pub(super) fn define(
        &mut self,
        kind: Kind,
        naming: &Naming,
        fact: Option<Fact>,
    ) -> DefinitionId {
        let is_wrapper = |node: &Node| self.marks.has(*node, Flag::Wrapper);
        let wrappers = naming.extent.ancestors().take_while(is_wrapper);
        let (mut extent, mut is_private) = (naming.extent, false);
        for node in std::iter::once(naming.extent).chain(wrappers) {
            (extent, is_private) = (node, is_private || self.marks.has(node, Flag::Private));
        }
        let part = |part| self.marks.part(fact?, part);
        let extractor = TextExtractor { tree: self.tree, decorators: &self.marks.decorators };
        let start = extractor.decorated_start(extent.start());
        let header_end = part(if kind == Kind::Variable { Part::Value } else { Part::Body });
        let header = start..header_end.map_or(extent.end(), Node::start);
        let signature = extractor.signature(header, header_end.is_none());
        let comment = match part(Part::Doc) {
            Some(doc) => extractor.comment(doc.start()..doc.end()),
            None => extractor.comment_above(start),
        };
        let line = self.output.line(naming.at.start());
        let definition = Definition {
            kind,
            name: self.output.share(&unescaped(&naming.name)),
            owner: self.output.share(naming.owner.as_ref().unwrap_or(&self.frame.owner)),
            within: self.frame.function,
            value: 0,
            signature: self.output.push(&signature),
            comment: self.output.push(&comment),
            is_private,
            line,
            first_line: self.output.line(start).min(line),
            last_line: self.last_line(extent).max(line),
            guard: self.guard(line),
        };
        self.latest = self.output.define(naming.at.start(), definition);
        self.latest
    }
}

/// Joins an owner and a name. If the owner is longer than [`MAX_OWNER`], only the name is kept.
fn join(outer: &str, name: &str) -> Rc<str> {
    if outer.is_empty() || outer.len() > MAX_OWNER {
        name.into()
    } else {
        format!("{outer}.{name}").into()
    }
}
