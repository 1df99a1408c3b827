//! Resolves an `#include` or an import to files of the project.

use mortise_sdk::Result;
use mortise_sdk::outline::{Dependency, DependencyKind};
use mortise_text::path;

use crate::paths;
use crate::search::{Field, Query, Scope, Search};
use crate::server::File;
use crate::source::Outline;

const MAX_CANDIDATES: usize = 200;
const JS_EXTENSIONS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// A file with one of these stems is imported by the name of its directory.
const INDEX_FILES: [&str; 4] = ["__init__", "index", "init", "mod"];

pub struct Import {
    importer: File,
    is_module_import: bool,
    /// The paths that the import may refer to, most likely first.
    targets: Vec<ImportTarget>,
}

struct ImportTarget {
    path: String,
    /// Whether `path` starts at the project's root. Otherwise it is a suffix.
    is_whole: bool,
}

impl Import {
    pub fn all_in(importer: &File, outline: &Outline) -> Vec<Self> {
        outline.parts.dependencies.iter().map(|it| Self::new(importer, outline, it)).collect()
    }

    fn new(importer: &File, outline: &Outline, dependency: &Dependency) -> Self {
        let written = outline.text(dependency.path);
        let beside = |path: &str| ImportTarget {
            path: path::join(paths::directory(&importer.path), path),
            is_whole: true,
        };
        let anywhere = |path: &str| ImportTarget { path: from_top(path), is_whole: false };
        let targets = match dependency.kind {
            DependencyKind::QuotedInclude => vec![beside(written), anywhere(written)],
            DependencyKind::SystemInclude => vec![anywhere(written)],
            DependencyKind::Submodule => written.split('|').map(beside).collect(),
            DependencyKind::Import => {
                let module = if is_javascript(written) {
                    paths::without_extension(written)
                } else {
                    written
                };
                let member =
                    format!("{module}/{}", outline.text(dependency.name).trim_matches('*'));
                let rooted = |path: &str| {
                    path.split('/')
                        .skip_while(|it| it.starts_with('@'))
                        .collect::<Vec<_>>()
                        .join("/")
                };
                let forms = [&*member, module].into_iter();
                match written.starts_with('.') {
                    true => forms.map(beside).collect(),
                    // In JavaScript a bare name is an external package. In Go, the module's own
                    // name is not part of its files' paths.
                    false if is_javascript(&importer.path) && !written.contains('/') => Vec::new(),
                    false if is_go(&importer.path) => {
                        module.match_indices('/').map(|(at, _)| anywhere(&module[at..])).collect()
                    }
                    false => forms.map(|it| anywhere(&rooted(it))).collect(),
                }
            }
        };
        let targets = targets.into_iter().filter(|it| !it.path.is_empty()).collect();
        Self {
            importer: importer.clone(),
            is_module_import: dependency.kind == DependencyKind::Import,
            targets,
        }
    }

    /// The index of the first target that matches `path`.
    fn fit(&self, path: &str) -> Option<usize> {
        let importer = &self.importer.path;
        let is_same_language = paths::extension(path) == paths::extension(importer)
            || (is_javascript(path) && is_javascript(importer));
        let name =
            if self.is_module_import { is_same_language.then(|| module_of(path))? } else { path };
        self.targets.iter().position(|it| {
            if it.is_whole { name == it.path } else { paths::ends_with(name, &it.path) }
        })
    }

    pub fn may_refer_to(&self, file: &File) -> bool {
        self.fit(&file.path).is_some()
    }

    /// The best matching files that are nearest to the importer. An external library has none.
    pub async fn resolve(&self) -> Result<Vec<File>> {
        let mut ends: Vec<_> =
            self.targets.iter().map(|it| Query::phrase(last_parts(it))).collect();
        ends.dedup();
        if ends.is_empty() {
            return Ok(Vec::new());
        }
        let search = Search::new(
            Query::exact(Field::Path, ends.join(" OR ")),
            &Scope::of(&self.importer.project.label()),
        )?;
        let found = search.first(MAX_CANDIDATES).await?.files.into_iter().map(|found| found.file);
        let rank = |file: &File| {
            let shared =
                file.path.split('/').zip(self.importer.path.split('/')).take_while(|(a, b)| a == b);
            Some((
                self.fit(&file.path)?,
                usize::MAX - shared.count(),
                file.path.matches('/').count(),
            ))
        };
        let ranked: Vec<_> = found.filter_map(|file| Some((rank(&file)?, file))).collect();
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        Ok(ranked
            .into_iter()
            .filter(|(rank, _)| Some(*rank) == best)
            .map(|(_, file)| file)
            .collect())
    }
}

/// The last one or two components of the target. Short queries repeat across importers, so they hit
/// the cache.
fn last_parts(target: &ImportTarget) -> &str {
    match target.path.rmatch_indices('/').nth(usize::from(!target.is_whole)) {
        Some((at, _)) => &target.path[at + 1..],
        None => &target.path,
    }
}

/// The path by which an import names the file.
pub fn module_of(path: &str) -> &str {
    let stem = paths::without_extension(path);
    if is_go(path) || INDEX_FILES.contains(&paths::file_name(stem)) {
        paths::directory(path)
    } else {
        stem
    }
}

fn is_javascript(path: &str) -> bool {
    JS_EXTENSIONS.contains(&paths::extension(path))
}

fn is_go(path: &str) -> bool {
    paths::extension(path) == "go"
}

/// Normalizes a path, and removes a leading slash or `..`.
fn from_top(path: &str) -> String {
    path::join("/", path).trim_start_matches('/').to_owned()
}

#[test]
fn an_import_with_a_drive_has_no_slash_to_drop() {
    assert_eq!(["../a/./b.h", "C:/a.h", "C:/.."].map(from_top), ["a/b.h", "C:/a.h", "C:/"]);
}
