//! Runs the query over a tree, and records each node's roles and flags.

use crate::query::{Capture, CapturedNode, Flag, Part, Query, Role, Slot};
use crate::tree::{Node, Tree};

/// A node's role, with the pattern and the captures of the match that assigned it.
#[derive(Clone, Copy)]
pub struct Fact {
    pub role: Role,
    pattern: u16,
    captures: (u32, u32),
}

impl Fact {
    pub fn without_parts(self) -> Self {
        Self { captures: (0, 0), ..self }
    }
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// For each [`Slot`], an index into `Marks::facts` plus one, or 0 for none.
    facts: [u32; 3],
    flags: u16,
}

pub struct Marks<'t> {
    tree: &'t Tree<'t>,
    query: &'t Query,
    marks: Vec<Mark>,
    facts: Vec<Fact>,
    captures: Vec<(Capture, u32)>,
    /// The nodes captured as `@decorator`, in source order.
    pub decorators: Vec<Node<'t>>,
}

impl<'t> Marks<'t> {
    /// Matches every pattern at every node. Outer nodes come first, so their patterns override
    /// those that see less context.
    pub fn of(tree: &'t Tree, query: &'t Query) -> Self {
        let mut marks = vec![Mark::default(); tree.len() as usize];
        let (mut facts, mut captures, mut decorators) = (Vec::new(), Vec::new(), Vec::new());
        let mut found = Vec::new();
        for node in (0..tree.len()).map(|index| tree.node(index)) {
            for &pattern in query.starting_with(node.kind_id()) {
                found.clear();
                if !query.patterns[usize::from(pattern)].matches(node, &mut found) {
                    continue;
                }
                let start = captures.len() as u32;
                if found.iter().any(|it| matches!(it.capture, Capture::Part(_))) {
                    captures.extend(found.iter().map(|it| (it.capture, it.node)));
                }
                let count = captures.len() as u32 - start;
                for &CapturedNode { capture, node, iteration } in &found {
                    let mark = &mut marks[node as usize];
                    match capture {
                        Capture::Role(role) if mark.facts[role.slot() as usize] == 0 => {
                            let (from, to) = iteration.filter(|_| count > 0).unwrap_or((0, count));
                            let captures = (start + from, start + to);
                            facts.push(Fact { role, pattern, captures });
                            mark.facts[role.slot() as usize] = facts.len() as u32;
                        }
                        Capture::Flag(flag) => mark.flags |= 1 << flag as u8,
                        Capture::Part(Part::Name) => mark.flags |= 1 << Flag::Spent as u8,
                        _ => {}
                    }
                }
            }
            if marks[node.index as usize].flags & (1 << Flag::Decorator as u8) != 0 {
                decorators.push(node);
            }
        }
        Self { tree, query, marks, facts, captures, decorators }
    }

    pub fn fact(&self, node: Node, slot: Slot) -> Option<Fact> {
        let index = self.marks[node.index as usize].facts[slot as usize].checked_sub(1)?;
        Some(self.facts[index as usize])
    }

    pub fn role(&self, node: Node, slot: Slot) -> Option<Role> {
        self.fact(node, slot).map(|fact| fact.role)
    }

    pub fn has(&self, node: Node, flag: Flag) -> bool {
        self.marks[node.index as usize].flags & (1 << flag as u8) != 0
    }

    pub fn set(&mut self, node: Node, flag: Flag) {
        self.marks[node.index as usize].flags |= 1 << flag as u8;
    }

    pub fn parts(&self, fact: Fact, part: Part) -> impl Iterator<Item = Node<'t>> {
        let captures = &self.captures[fact.captures.0 as usize..fact.captures.1 as usize];
        let own = captures.iter().filter(move |(capture, _)| *capture == Capture::Part(part));
        own.map(|&(_, index)| self.tree.node(index))
    }

    pub fn part(&self, fact: Fact, part: Part) -> Option<Node<'t>> {
        self.parts(fact, part).next()
    }

    pub fn setting(&self, fact: Fact, key: &str) -> Option<&'static str> {
        self.query.patterns[usize::from(fact.pattern)].setting(key)
    }
}
