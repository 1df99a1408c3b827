//! A syntax tree as an array in document order.
//!
//! tree-sitter finds a parent, a field or a sibling by searching. Here each is one step, and
//! the whole tree can be read without recursion.

use std::num::NonZeroU16;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Language, ParseOptions, Parser};

use crate::query::{Keep, Query};

/// The parser reports progress every hundred steps. Valid code takes about one step for each byte.
const STEPS_PER_REPORT: usize = 100;
const MAX_STEPS_PER_BYTE: usize = 40;

struct Entry {
    kind: u16,
    field: u16,
    is_named: bool,
    start: u32,
    end: u32,
    parent: u32,
    /// The first node that is not beneath this one.
    after: u32,
}

pub struct Tree<'s> {
    pub source: &'s str,
    grammar: Language,
    entries: Vec<Entry>,
    /// Comments are kept apart, since they may stand anywhere.
    pub comments: Vec<Range<usize>>,
}

impl<'s> Tree<'s> {
    /// Keeps the named nodes, and those tokens that the query mentions.
    pub fn parse(parser: &mut Parser, query: &Query, source: &'s str) -> Result<Self, String> {
        let mut reports_left = 1000 + source.len() * MAX_STEPS_PER_BYTE / STEPS_PER_REPORT;
        let mut report = |_: &_| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let parsed = parser.parse_with_options(
            &mut |offset, _| source.as_bytes().get(offset..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut report)),
        );
        let Some(parsed) = parsed else {
            parser.reset();
            return Err("too tangled to parse".to_owned());
        };
        let mut tree = Self {
            source,
            grammar: query.grammar.clone(),
            entries: Vec::with_capacity(parsed.root_node().descendant_count()),
            comments: Vec::new(),
        };
        tree.copy(&parsed, query);
        Ok(tree)
    }

    fn copy(&mut self, parsed: &tree_sitter::Tree, query: &Query) {
        let mut cursor = parsed.walk();
        let mut parent = 0;
        loop {
            let node = cursor.node();
            let kind = node.kind_id();
            match query.keep(kind) {
                Keep::No => {}
                Keep::Comment => self.comments.push(node.byte_range()),
                keep => {
                    let index = self.entries.len() as u32;
                    self.entries.push(Entry {
                        kind,
                        field: cursor.field_id().map_or(0, NonZeroU16::get),
                        is_named: keep == Keep::Named,
                        start: node.start_byte() as u32,
                        end: node.end_byte() as u32,
                        parent,
                        after: index + 1,
                    });
                    if cursor.goto_first_child() {
                        parent = index;
                        continue;
                    }
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                self.entries[parent as usize].after = self.entries.len() as u32;
                parent = self.entries[parent as usize].parent;
            }
        }
    }

    pub fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    pub(crate) index: u32,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    pub(crate) fn kind_id(self) -> u16 {
        self.entry().kind
    }

    pub(crate) fn field_id(self) -> u16 {
        self.entry().field
    }

    pub(crate) fn is_named(self) -> bool {
        self.entry().is_named
    }

    pub(crate) fn after(self) -> u32 {
        self.entry().after
    }

    /// Whether the parser put text here that it could not make sense of.
    pub(crate) fn is_error(self) -> bool {
        self.kind_id() == u16::MAX
    }

    /// The last of the nodes beneath it, or itself.
    pub(crate) fn last_leaf(self) -> Self {
        self.tree.node(self.after() - 1)
    }

    pub fn kind(self) -> &'t str {
        self.tree.grammar.node_kind_for_id(self.kind_id()).unwrap_or_default()
    }

    pub fn start(self) -> usize {
        self.entry().start as usize
    }

    pub fn end(self) -> usize {
        self.entry().end as usize
    }

    pub fn text(self) -> &'t str {
        self.tree.source.get(self.start()..self.end()).unwrap_or_default()
    }

    /// What stands between this node and a later one, without the blanks around it.
    pub fn gap_to(self, later: Self) -> &'t str {
        self.tree.source.get(self.end()..later.start()).unwrap_or_default().trim()
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.tree.node(self.entry().parent))
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn first_child(self) -> Option<Self> {
        (self.index + 1 < self.after()).then(|| self.tree.node(self.index + 1))
    }

    pub fn next_sibling(self) -> Option<Self> {
        (self.after() < self.parent()?.after()).then(|| self.tree.node(self.after()))
    }

    pub fn previous_sibling(self) -> Option<Self> {
        let before = self.tree.node(self.index.checked_sub(1)?);
        let parent = self.parent()?;
        let mut outward = std::iter::once(before).chain(before.ancestors());
        outward
            .find(|node| *node == parent || node.parent() == Some(parent))
            .filter(|it| *it != parent)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let (tree, end) = (self.tree, self.after());
        let next = move |node: &Self| (node.after() < end).then(|| tree.node(node.after()));
        std::iter::successors(self.first_child(), next)
    }

    /// The first child in this field.
    pub fn child(self, field: &str) -> Option<Self> {
        let field = self.tree.grammar.field_id_for_name(field)?.get();
        self.children().find(|child| child.field_id() == field)
    }
}
