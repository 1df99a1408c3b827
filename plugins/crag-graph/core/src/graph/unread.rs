//! Reports files that mention a function but were not parsed, so that their calls are missing.

use super::CallGraph;
use crate::gaps::Gap;
use crate::index::postings::{Declared, Mentioned};
use crate::index::unread::unread_with;
use crate::index::{Dialect, FileId};
use crate::languages::Conventions;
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

    /// Reports the invalid manifests of the languages that have `name`.
    fn report_manifests(&self, name: &str) {
        let (declared, mentioned) =
            (self.index.postings::<Declared>(name), self.index.postings::<Mentioned>(name));
        // A C query should not pay for loading the packages.
        if declared.is_empty() && mentioned.is_empty() {
            return;
        }
        for (ecosystem, path) in &self.index.packages().invalid {
            let declares = |(file, _): &(FileId, Declared)| {
                let body = self.index.body(*file);
                body.scope
                    .as_ref()
                    .is_some_and(|it| Conventions::of(&it.language).ecosystem == *ecosystem)
            };
            if mentioned.iter().any(|it| it.1.ecosystem == *ecosystem)
                || declared.iter().any(declares)
            {
                self.index.gaps.report(Gap::InvalidManifest(path.as_str().into()));
            }
        }
    }

    /// Reports a gap for the unparsed files in which `name` occurs, and for invalid manifests.
    pub fn report_unread(&self, name: &str) {
        self.report_manifests(name);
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
