//! Shows what the parser and the query matcher see, for tests and for authors of queries.

use std::ops::Range;

use crate::Language;
pub use crate::query::Capture;
use crate::query::Query;
use crate::tree::Tree;

/// One pattern's match at one node. Nodes are given by their byte ranges.
pub struct Match {
    /// An index into [`Language::patterns`].
    pub pattern: usize,
    pub root: Range<usize>,
    /// The root's kind, which tells it from a parent or a child with the same range.
    pub root_kind: u16,
    pub captures: Vec<(Capture, Range<usize>)>,
}

impl Language {
    /// The syntax tree of `source`, in the notation of queries.
    pub fn syntax(&self, source: &str) -> String {
        let tree = self.new_parser().parse(source, None);
        tree.map(|tree| tree.root_node().to_sexp()).unwrap_or_default()
    }

    /// The text of each pattern in the language's queries.
    pub fn patterns(&self) -> Result<Vec<&'static str>, String> {
        let query = Query::new(&self.parser.into(), self.queries)?;
        Ok(query.patterns.iter().map(|pattern| pattern.text).collect())
    }

    /// Every match in `source`, including those that lose to an earlier pattern in an outline.
    pub fn matches(&self, source: &str) -> Result<Vec<Match>, String> {
        let query = Query::new(&self.parser.into(), self.queries)?;
        let tree = Tree::parse(&mut self.new_parser(), &query, source)?;
        let range = |index| tree.node(index).start()..tree.node(index).end();
        let mut matches = Vec::new();
        for node in (0..tree.len()).map(|index| tree.node(index)) {
            for pattern in query.starting_with(node.kind_id()).iter().map(|&it| usize::from(it)) {
                let mut found = Vec::new();
                if query.patterns[pattern].matches(node, &mut found) {
                    let captures = found.iter().map(|it| (it.capture, range(it.node))).collect();
                    let (root, root_kind) = (range(node.index), node.kind_id());
                    matches.push(Match { pattern, root, root_kind, captures });
                }
            }
        }
        Ok(matches)
    }
}
