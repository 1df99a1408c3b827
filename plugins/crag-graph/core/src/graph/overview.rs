//! What stands out in a part of the tree: the symbols that most files use, and where programs start.

use rustc_hash::{FxHashMap, FxHashSet};

use super::CallGraph;
use super::symbols::{Symbol, SymbolKind};
use crate::index::postings::{Accessed, Used};
use crate::index::scope::Role;
use crate::index::{FileId, UsageKind};
use crate::paths;

/// The names are counted in this many files, evenly spread.
const SAMPLE: usize = 600;
/// A name with more definitions than this says little about any of them.
const MAX_NAMESAKES: usize = 3;

impl CallGraph {
    /// The types and functions in `files` that the most files name, each with that number.
    pub fn most_used(&self, files: &[FileId], count: usize) -> Vec<(Symbol, usize)> {
        let mut tally = FxHashMap::<String, usize>::default();
        for &file in files.iter().step_by(files.len().div_ceil(SAMPLE).max(1)) {
            let (mentions, body) = (self.index.mentions(file), self.index.body(file));
            let is_plain = |(receiver, _): &(&str, &str)| !receiver.contains(['(', '@', '?']);
            let scoped =
                mentions.all.iter().map(|it| mentions.parts(it)).filter(is_plain).map(|it| it.1);
            let calls =
                body.usages.iter().filter(|it| body.scope.is_none() && it.kind == UsageKind::Call);
            let defined = body.definitions.iter().map(|it| body.text(it.name));
            let names: FxHashSet<&str> =
                scoped.chain(calls.map(|it| body.text(it.name))).chain(defined).collect();
            names.into_iter().for_each(|it| *tally.entry(it.to_owned()).or_default() += 1);
        }
        let mut names = Vec::from_iter(tally);
        names.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        let inside: FxHashSet<FileId> = files.iter().copied().collect();
        let ranked = |(name, _): &(String, usize)| {
            let mut ids = self.functions_named(name);
            ids.extend(self.declared_as(name, |it| it == Role::Class));
            let own =
                ids.iter().filter(|it| ids.len() <= MAX_NAMESAKES && inside.contains(&it.file));
            let is_free = |it: &Symbol| {
                it.kind == SymbolKind::Type
                    || it.id().is_some_and(|id| {
                        self.classes_of(id).is_empty() && self.outer_function(id).is_none()
                    })
            };
            let symbol = own.map(|&it| self.symbol(it)).find(|it| {
                is_free(it) && it.is_live() && !paths::is_test(&self.index.path(it.file))
            })?;
            let (accessed, used) =
                (self.index.postings::<Accessed>(name), self.index.postings::<Used>(name));
            let users: FxHashSet<FileId> =
                accessed.iter().map(|it| it.0).chain(used.iter().map(|it| it.0)).collect();
            Some((symbol, users.len()))
                .filter(|_| users.len() > 1 && !self.preprocessor.is_macro_name(name))
        };
        let mut found: Vec<_> =
            names.iter().take(2_000).filter_map(ranked).take(3 * count).collect();
        found.sort_by_key(|it| std::cmp::Reverse(it.1));
        found.truncate(count);
        found
    }

    /// Each `main`, and each test of Python's `__main__`, as a file and a line.
    pub fn program_starts(&self, is_wanted: &dyn Fn(FileId) -> bool) -> Vec<(FileId, u32)> {
        let is_wanted = |file: FileId| {
            is_wanted(file)
                && !paths::is_test(&self.index.path(file))
                && !self.preprocessor.is_left_out(file)
        };
        let mains = ["main", "Main"]
            .into_iter()
            .flat_map(|it| self.functions_named(it))
            .filter(|it| is_wanted(it.file));
        let mut found: Vec<_> = mains.map(|it| (it.file, self.definition(it).line)).collect();
        for &(file, _) in
            self.index.postings::<Accessed>("__name__").iter().filter(|it| is_wanted(it.0))
        {
            let mentions = self.index.mentions(file);
            let mut lines = mentions
                .all
                .iter()
                .filter(|it| mentions.parts(it) == ("", "__name__"))
                .map(|it| it.line);
            found.extend(
                lines
                    .find(|&it| self.source_line(file, it).contains("__main__"))
                    .map(|it| (file, it)),
            );
        }
        found.sort_by_cached_key(|&(file, line)| {
            (self.index.path(file).matches('/').count(), self.index.path(file), line)
        });
        found.dedup_by_key(|it| it.0);
        found
    }
}
