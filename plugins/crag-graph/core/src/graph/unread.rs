//! Reports files that mention a function but were not parsed, so that their calls are missing.

use super::CallGraph;
use crate::gaps::Gap;
use crate::index::Dialect;
use crate::index::unread::unread_with;
use crate::paths;
use crate::preprocessor::Mode;

impl CallGraph {
    fn is_included_by_c(&self, path: &str) -> bool {
        let file = self
            .unindexed_includes()
            .contains(paths::file_name(path))
            .then(|| self.index.externals.load(path));
        let is_c = |includer| self.index.head(includer).dialect == Some(Dialect::C);
        file.flatten().is_some_and(|file| {
            self.preprocessor.inclusions(file).iter().any(|it| is_c(it.includer))
        })
    }

    /// Reports a gap for the unparsed files in which `name` occurs.
    pub fn report_unread(&self, name: &str) {
        let files = self.unread.get(name).unwrap_or_else(|| {
            let in_tree = self.index.read(|tables| unread_with(tables, &self.index.meta(), name));
            let mut files: Vec<_> = in_tree.into_iter().map(|it| (it.path, it.reason)).collect();
            // Another architecture's assembly is no part of this build.
            files.retain(|(path, _)| {
                !self
                    .preprocessor
                    .resolve_options(&self.preprocessor.directory_condition(path), Mode::Configured)
                    .is_false()
            });
            // The preprocessor reads a file that C includes, whatever its ending.
            files.retain(|(path, _)| !self.is_included_by_c(path));
            for &(file, _) in self.preprocessor.external_sources() {
                let (path, source) = (self.index.path(file), self.index.source(file));
                let has_name =
                    source.is_some_and(|it| it.words().any(|(word, _)| word == name.as_bytes()));
                if has_name && !files.iter().any(|(known, _)| **known == *path) {
                    files.push((path.to_string(), "compiled, but not indexed".to_owned()));
                }
            }
            self.unread.set(name.into(), files)
        });
        if !files.is_empty() {
            self.index.gaps.report(Gap::Unread { name: name.into(), files });
        }
    }
}
