//! Reports files that mention a function but were not parsed, so that their calls are missing.

use super::CallGraph;
use crate::gaps::Gap;
use crate::index::unread::unread_with;
use crate::preprocessor::Mode;

impl CallGraph {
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
            for &(file, _) in self.preprocessor.external_sources() {
                let file = self.index.externals.file(file);
                if file.names.contains(name) && !files.iter().any(|(path, _)| **path == *file.path)
                {
                    files.push((file.path.to_string(), "compiled, but not indexed".to_owned()));
                }
            }
            self.unread.set(name.into(), files)
        });
        if !files.is_empty() {
            self.index.gaps.report(Gap::Unread { name: name.into(), files });
        }
    }
}
