//! Draws the edges of `get_callers` and `get_callees` as a tree.

use std::fmt::Write;

use crag_graph_core::graph::LinkKind;
use mortise_conditions::Cond;

use super::shapes::{Edge, shortened};

/// Under a macro, this many callees get a row. The others are only named.
const MAX_ROWS_PER_MACRO: usize = 3;

pub struct Tree<'a> {
    pub edges: &'a [Edge],
    /// The children of each edge. The last entry holds those of the root.
    pub children: Vec<Vec<usize>>,
    pub stated: Vec<Cond>,
    /// For each edge, the definitions that it binds to. It is empty if that needs no mention.
    pub uses: Vec<String>,
    pub of_callers: bool,
}

enum Row<'a> {
    Edge(usize),
    /// A macro, and the edges that its uses make.
    Macro(&'a str, Vec<usize>),
}

fn branches(is_last: bool) -> (&'static str, &'static str) {
    if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") }
}

impl Tree<'_> {
    pub fn write(&self, parent: usize, indent: &str, text: &mut String) {
        let children = &self.children[parent];
        let files = || children.iter().map(|&index| &self.edges[index].call_file);
        let (is_one_file, rows) = (files().min() == files().max(), self.rows(parent));
        for (place, row) in rows.iter().enumerate() {
            let (branch, stem) = branches(place + 1 == rows.len());
            match row {
                Row::Edge(index) => {
                    _ = writeln!(
                        text,
                        "{indent}{branch}{}",
                        self.describe(*index, parent, is_one_file)
                    );
                    self.write(*index, &format!("{indent}{stem}"), text);
                }
                Row::Macro(name, members) => {
                    _ = writeln!(
                        text,
                        "{indent}{branch}{name}  [macro]  {}",
                        self.places(members, is_one_file)
                    );
                    self.write_expansion(members, &format!("{indent}{stem}"), text);
                }
            }
        }
    }

    /// Among callees, all the calls that one macro makes share a row.
    fn rows(&self, parent: usize) -> Vec<Row<'_>> {
        let mut rows: Vec<Row> = Vec::new();
        for &index in &self.children[parent] {
            let edge = &self.edges[index];
            // An edge whose parent is on an earlier page must say where it comes from.
            let is_folded = !self.of_callers
                && edge.kind == LinkKind::Macro
                && (parent < self.edges.len() || edge.depth == 1);
            let Some(name) = edge.macro_name.as_deref().filter(|_| is_folded) else {
                rows.push(Row::Edge(index));
                continue;
            };
            match rows.iter_mut().rfind(|row| matches!(row, Row::Macro(known, _) if *known == name))
            {
                Some(Row::Macro(_, members)) => members.push(index),
                _ => rows.push(Row::Macro(name, vec![index])),
            }
        }
        rows
    }

    fn describe(&self, index: usize, parent: usize, is_one_file: bool) -> String {
        let edge = &self.edges[index];
        let place = match self.of_callers {
            true => edge.call_place(),
            false => format!("{}  {}", edge.place(), self.places(&[index], is_one_file)),
        };
        let via = if parent == self.edges.len() && edge.depth > 1 {
            format!("  (via {})", edge.via)
        } else {
            String::new()
        };
        let uses = match self.uses[index].as_str() {
            "" => String::new(),
            places => format!("  uses {}", shortened(&places)),
        };
        format!(
            "{}  {place}{via}{uses}{}{}{}",
            edge.label(),
            edge.kind_label(),
            edge.status.suffix(&self.stated),
            edge.source.as_ref().map_or(String::new(), |it| format!("  | {it}"))
        )
    }

    /// Where some calls are, such as `at lines 4, 9`.
    fn places(&self, indexes: &[usize], is_one_file: bool) -> String {
        let place = |&index: &usize| match &self.edges[index] {
            edge if is_one_file => edge.call_line.to_string(),
            edge => format!("{}:{}", edge.call_file, edge.call_line),
        };
        let mut places: Vec<String> = indexes.iter().map(place).collect();
        places.dedup();
        let noun = match places.len() {
            _ if !is_one_file => "",
            1 => "line ",
            _ => "lines ",
        };
        format!("at {noun}{}", places.join(", "))
    }

    /// Lists each function that a macro calls once, with its best state.
    fn write_expansion(&self, members: &[usize], indent: &str, text: &mut String) {
        let mut distinct: Vec<usize> = Vec::new();
        for &index in members {
            let edge = &self.edges[index];
            let is_same = |known: &&mut usize| {
                (&self.edges[**known].name, &self.edges[**known].file) == (&edge.name, &edge.file)
            };
            match distinct.iter_mut().find(is_same) {
                Some(known)
                    if edge.status.state < self.edges[*known].status.state
                        && self.children[*known].is_empty() =>
                {
                    *known = index
                }
                Some(_) => {}
                None => distinct.push(index),
            }
        }
        let needs_row = |place: usize, index: usize| {
            place < MAX_ROWS_PER_MACRO
                || !self.children[index].is_empty()
                || self.edges[index].status.state != self.edges[distinct[0]].status.state
        };
        let (rows, named): (Vec<_>, Vec<_>) = distinct
            .iter()
            .copied()
            .enumerate()
            .partition(|&(place, index)| needs_row(place, index));
        for (count, &(_, index)) in (1..).zip(&rows) {
            let ((branch, stem), edge) =
                (branches(count == rows.len() && named.is_empty()), &self.edges[index]);
            _ = writeln!(
                text,
                "{indent}{branch}{}  {}{}",
                edge.label(),
                edge.place(),
                edge.status.suffix(&self.stated)
            );
            self.write(index, &format!("{indent}{stem}"), text);
        }
        if !named.is_empty() {
            let names: Vec<String> =
                named.iter().map(|&(_, index)| self.edges[index].label()).collect();
            _ = writeln!(text, "{indent}└─ also {}", names.join(", "));
        }
    }
}
