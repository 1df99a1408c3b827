//! A graph as TSV, JSON, DOT or Mermaid.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use crag_graph_core::graph::{CallGraph, FunctionId, Link, LinkKind};
use mortise_conditions::Cond;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::{Edge, Function};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Tsv,
    Json,
    Dot,
    Mermaid,
}

pub enum Row {
    Function(FunctionId),
    Call(Link),
}

impl Row {
    /// The function of this row. For a call, it is the caller.
    pub fn function(&self) -> FunctionId {
        match self {
            Self::Function(function) => *function,
            Self::Call(link) => link.caller,
        }
    }
}

type Rows<'a> = &'a mut dyn Iterator<Item = Row>;

impl Format {
    pub fn write(self, graph: &CallGraph, rows: Rows) -> String {
        match self {
            Self::Tsv => tsv(graph, rows),
            Self::Json => json(graph, rows),
            Self::Dot => Diagram::new(graph, rows).dot(),
            Self::Mermaid => Diagram::new(graph, rows).mermaid(),
        }
    }
}

fn tsv(graph: &CallGraph, rows: Rows) -> String {
    let field = |text: &str| text.replace(['\t', '\n', '\r'], " ");
    rows.fold(String::new(), |mut text, row| {
        let function = row.function();
        let (file, name) =
            (field(&graph.index.path(function.file)), field(&graph.name_of(function)));
        _ = match row {
            Row::Function(_) => {
                writeln!(text, "function\t{file}\t{}\t{name}", graph.definition(function).line)
            }
            Row::Call(link) => {
                writeln!(text, "call\t{file}\t{}\t{name}\t{}", link.line, field(&link.callee))
            }
        };
        text
    })
}

/// Writes JSON with one item on each line.
fn json(graph: &CallGraph, rows: Rows) -> String {
    let (mut functions, mut calls) = (String::new(), String::new());
    for row in rows {
        let (list, item) = match row {
            Row::Function(function) => {
                (&mut functions, serde_json::to_string(&Function::new(graph, function)))
            }
            Row::Call(link) => {
                (&mut calls, serde_json::to_string(&Edge::to_callee(graph, &link, 1)))
            }
        };
        _ = write!(
            list,
            "{}\n{}",
            if list.is_empty() { "" } else { "," },
            item.unwrap_or_default()
        );
    }
    format!("{{\"functions\":[{functions}\n],\"calls\":[{calls}\n]}}\n")
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Defined(FunctionId),
    Outside(Rc<str>),
}

#[derive(Default)]
struct Diagram {
    numbers: FxHashMap<Node, usize>,
    /// The number and name of each node, by file. Those defined nowhere have none.
    files: BTreeMap<Option<Rc<str>>, Vec<(usize, String)>>,
    /// One arrow stands for all calls between two functions, labelled with the calls' own
    /// condition.
    arrows: BTreeMap<(usize, usize, LinkKind), Cond>,
}

impl Diagram {
    fn new(graph: &CallGraph, rows: Rows) -> Self {
        let mut diagram = Self::default();
        for row in rows {
            let from = diagram.number(graph, Node::Defined(row.function()));
            let Row::Call(link) = row else { continue };
            let callee = graph
                .targets(&link)
                .first()
                .map_or(Node::Outside(link.callee.clone()), |&id| Node::Defined(id));
            let (to, file) = (diagram.number(graph, callee), link.caller.file);
            let (outer, whole) = (
                graph.preprocessor.condition(file, &link.guards[..1]),
                graph.link_condition(&link),
            );
            let own =
                Cond::all(whole.conjuncts().iter().filter(|part| !outer.implies(part)).cloned());
            let label = diagram.arrows.entry((from, to, link.kind)).or_insert(Cond::False);
            *label = label.clone().or(own);
        }
        diagram
    }

    fn number(&mut self, graph: &CallGraph, node: Node) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(node).or_insert_with_key(|node| {
            let (file, name) = match node {
                Node::Defined(id) => (Some(graph.index.path(id.file)), graph.label_of(*id)),
                Node::Outside(name) => (None, name.to_string()),
            };
            self.files.entry(file).or_default().push((next, name));
            next
        })
    }

    fn dot(&self) -> String {
        let quoted = |text: &str| {
            format!(
                "\"{}\"",
                text.replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('&', "&amp;")
                    .replace('\n', " ")
            )
        };
        let mut text = String::from(
            "digraph calls {\n  rankdir=LR; fontname=Helvetica; fontsize=11; color=gray70;\n  \
             node [shape=box, style=rounded, fontname=Helvetica]; edge [fontname=Helvetica, fontsize=9];\n",
        );
        for (index, (file, nodes)) in self.files.iter().enumerate() {
            _ = match file {
                Some(file) => {
                    writeln!(text, "  subgraph cluster_{index} {{ label={};", quoted(file))
                }
                None => writeln!(text, "  {{ node [color=gray60, fontcolor=gray40];"),
            };
            nodes.iter().for_each(|(number, name)| {
                _ = writeln!(text, "    n{number} [label={}];", quoted(name))
            });
            text += "  }\n";
        }
        for ((from, to, kind), cond) in &self.arrows {
            let label = (!cond.is_true()).then(|| format!("label={}", quoted(&cond.to_string())));
            let style = (*kind != LinkKind::Call).then(|| "style=dashed".to_owned());
            let attributes = label.into_iter().chain(style).collect::<Vec<_>>().join(", ");
            _ = writeln!(
                text,
                "  n{from} -> n{to}{};",
                if attributes.is_empty() { attributes } else { format!(" [{attributes}]") }
            );
        }
        text + "}\n"
    }

    fn mermaid(&self) -> String {
        let quoted = |text: &str| {
            let escape = |c: char| {
                if "\"#<>&|`%$".contains(c) || c.is_control() {
                    format!("#{};", u32::from(c))
                } else {
                    c.to_string()
                }
            };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        };
        let mut text = String::from("flowchart LR\n");
        for (index, (file, nodes)) in self.files.iter().enumerate() {
            file.iter()
                .for_each(|file| _ = writeln!(text, "  subgraph f{index}[{}]", quoted(file)));
            nodes
                .iter()
                .for_each(|(number, name)| _ = writeln!(text, "    n{number}[{}]", quoted(name)));
            text += if file.is_some() { "  end\n" } else { "" };
        }
        for ((from, to, kind), cond) in &self.arrows {
            let label = if cond.is_true() {
                String::new()
            } else {
                format!("|{}|", quoted(&cond.to_string()))
            };
            _ = writeln!(
                text,
                "  n{from} {}{label} n{to}",
                if *kind == LinkKind::Call { "-->" } else { "-.->" }
            );
        }
        text
    }
}
