//! Finds and parses the Kconfig of the workspace or of a root. The results are cached until a
//! build file changes.

use std::rc::Rc;

use mortise_kconfig::{Dialect, Model, Project, Tree};

use super::IndexReader;
use crate::memo::Memo;
use crate::paths::{self, join};
use crate::ports::Files;

type Parsed = (Rc<Project>, Rc<Model>);

/// Where a workspace of `west` or of an ESP-IDF project usually has its SDK.
const SDK_DIRECTORIES: [&str; 4] = ["zephyr", "esp-idf", "deps/zephyr", "external/zephyr"];
const MAX_MODELS: usize = 3;

#[derive(Default)]
pub struct KconfigCache {
    /// By the directory of the config.
    projects: Memo<String, Option<Rc<Project>>>,
    /// By the base, the application and the target.
    models: Memo<(String, String, Option<String>), Option<Parsed>>,
}

impl KconfigCache {
    pub fn clear(&self) {
        self.projects.clear();
        self.models.clear();
    }
}

/// The files of the workspace and of its roots. A `source` can lead to no other.
pub struct Trees {
    directories: Vec<String>,
    files: Rc<dyn Files>,
}

impl Trees {
    fn covers(&self, path: &str) -> bool {
        self.directories.iter().any(|it| paths::is_within(path, it))
    }
}

impl Tree for Trees {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.covers(path).then(|| self.files.read_referenced(path))?
    }

    fn list(&self, directory: &str) -> Vec<String> {
        let entries = self.covers(directory).then(|| self.files.list(directory).ok()).flatten();
        entries.into_iter().flatten().map(|it| it.path).collect()
    }

    fn exists(&self, path: &str) -> bool {
        self.covers(path) && self.files.stat(path).is_ok()
    }
}

impl IndexReader {
    pub fn trees(&self) -> Trees {
        let (root, files) = self.externals.disk();
        let roots = self.roots.iter().map(|it| it.path.clone());
        Trees { directories: roots.chain([root.to_string()]).collect(), files }
    }

    /// Makes an absolute path relative to the workspace, if it is inside.
    pub fn shortened(&self, absolute: &str) -> String {
        paths::relative_to(&self.externals.root(), absolute).unwrap_or_else(|| absolute.to_owned())
    }

    /// Removes the workspace's root from each path in a message.
    pub fn without_root(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.externals.root()), "")
    }

    /// The directory that a config belongs to: the nearest with a `CMakeLists.txt` that starts a
    /// project, or else the workspace. `directory` is the config's.
    pub(crate) fn application_of(&self, directory: &str) -> String {
        let (root, trees): (_, &dyn Tree) = (self.externals.root(), &self.trees());
        let is_project = |it: &String| {
            trees.text(&join(it, "CMakeLists.txt")).is_some_and(|it| it.contains("project("))
        };
        self.ancestors(directory).into_iter().rfind(is_project).unwrap_or(root.to_string())
    }

    /// The directories from the workspace's root down to this one, or just the root.
    fn ancestors(&self, directory: &str) -> Vec<String> {
        let root = self.externals.root();
        let inside = paths::relative_to(&root, directory).unwrap_or_default();
        let ends = inside.match_indices('/').map(|(at, _)| at).chain([inside.len()]);
        [0].into_iter().chain(ends).map(|end| join(&root, &inside[..end])).collect()
    }

    /// The Kconfig that a config in `directory` is for. A root's comes first, and then the
    /// outermost in the workspace. Its target is not set yet.
    pub fn kconfig_project(&self, directory: &str) -> Option<Rc<Project>> {
        self.kconfig.projects.get_or(directory.to_owned(), || {
            let (root, trees) = (self.externals.root(), self.trees());
            let application = self.application_of(directory);
            let at = |base: String| Project::find(&trees, &base, &application);
            let is_sdk = |it: &Project| matches!(it.dialect, Dialect::EspIdf | Dialect::Zephyr);
            let in_roots = || self.roots.iter().find_map(|it| at(it.path.clone()));
            let beside =
                || SDK_DIRECTORIES.iter().filter_map(|it| at(join(&root, it))).find(is_sdk);
            let above = || self.ancestors(directory).into_iter().find_map(at);
            in_roots().or_else(beside).or_else(above).map(Rc::new)
        })
    }

    /// Parses a project for one target, or for all. Returns `None` if it has no such target.
    pub fn kconfig_model(
        &self,
        project: &Project,
        target: Option<&str>,
    ) -> Option<(Rc<Project>, Rc<Model>)> {
        let key = (project.base.clone(), project.application.clone(), target.map(str::to_owned));
        self.kconfig.models.get(&key).unwrap_or_else(|| {
            let trees = self.trees();
            let parsed = project.for_target(&trees, target).map(|mut project| {
                if project.dialect == Dialect::EspIdf {
                    self.choose_components(&mut project);
                }
                (project.parse(&trees), project)
            });
            self.kconfig.models.limit(MAX_MODELS);
            self.kconfig.models.set(key, parsed.map(|(model, it)| (Rc::new(it), Rc::new(model))))
        })
    }
}
