//! Resolves an import to the files that it names, and to their members.

use super::{Name, Resolver, Subquery, Value, chain, gather, keep_best, or_else, prefer};
use crate::index::FileId;
use crate::index::packages::Root;
use crate::index::postings::Module;
use crate::index::scope::{DEFAULT, Import, Reach};
use crate::languages::{self, Conventions, Lookup, Tag, parent_part};
use crate::paths;

impl<'v> Resolver<'v> {
    /// What the imports of one function, or else of one namespace, bind to a name.
    pub(super) fn imported_as(
        self,
        file: FileId,
        (within, owner): (Option<u32>, &str),
        name: &str,
    ) -> Vec<Value> {
        let symbols = self.symbols(file);
        let mut indexes = symbols.imports_in(owner, symbols.imports_of(name));
        indexes.retain(|&index| symbols.scope().imports[index as usize].within == within);
        gather(self.live_imports(file, &indexes), |index| self.imported(file, index))
    }

    pub(super) fn live_imports(self, file: FileId, indexes: &[u32]) -> Vec<u32> {
        let (symbols, mut indexes) = (self.symbols(file), indexes.to_vec());
        prefer(&mut indexes, |&index| {
            self.graph
                .preprocessor
                .state(file, &[symbols.scope().imports[index as usize].guard])
                .is_live()
        });
        indexes
    }

    pub(super) fn imported(self, file: FileId, index: u32) -> Vec<Value> {
        self.memoized(Subquery::Imported(file, index), || {
            let symbols = self.symbols(file);
            let (scope, body) = (symbols.scope(), &symbols.body);
            let Import { path, name, alias, is_submodule, owner, within, .. } =
                scope.imports[index as usize];
            let (path, name) = (body.text(path), &*scope.fold(body.text(name)));
            if is_submodule {
                let from = self.graph.index.path(file);
                let mut places = path
                    .split('|')
                    .filter_map(|it| paths::join_in_tree(paths::directory(&from), it));
                let found = places.find_map(|place| self.graph.index.file_at(&place));
                return Vec::from_iter(found.map(top_of));
            }
            let namespace = within.map_or(body.text(owner).into(), |index| {
                symbols.namespace(super::Id { file, index })
            });
            let modules = self.for_values().modules_at((file, &namespace), path, name);
            match name {
                // `import a.b` binds `a`.
                "" => gather(modules, |module| {
                    vec![above(module, body.text(alias).matches('.').count())]
                }),
                "*" => modules,
                DEFAULT => gather(modules, |module| {
                    or_else(self.member(&module, DEFAULT), || vec![module])
                }),
                _ => gather(&modules, |module| {
                    or_else(self.own_submodule(file, module, name), || self.step(module, name))
                }),
            }
        })
    }

    /// Resolves an import's path to modules. `name` is the item that is being imported.
    fn modules_at(self, (file, namespace): (FileId, &str), path: &str, name: &str) -> Vec<Value> {
        let (symbols, from) = (self.symbols(file), self.graph.index.path(file));
        let conventions = &symbols.conventions;
        let module = |stem: &str| Value::Module(conventions.ecosystem, stem.into());
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let walk = |start: Vec<Value>| {
            let parts = rest.split('/').filter(|part| !part.is_empty());
            parts.fold(start, |values, part| {
                gather(&values, |it| self.step(it, &symbols.scope().fold(part)))
            })
        };
        if matches!(first, "." | "..") {
            let joined = paths::join_in_tree(paths::directory(&from), path);
            let stem = |it: String| {
                self.existing_module(conventions, &it)
                    .unwrap_or(conventions.module_named(&it).to_owned())
            };
            return vec![joined.map_or(Value::Unknown, |it| module(&stem(it)))];
        }
        let undefined = |name: &str| vec![self.undefined(file, &symbols.scope().fold(name))];
        let stems = match conventions.lookup {
            Lookup::Members => {
                let start = self.in_namespace(file, namespace, first);
                return walk(or_else(start, || undefined(first)));
            }
            Lookup::Manifest => Vec::from_iter(self.by_manifest(&from, conventions, path)),
            Lookup::AnyRoot if symbols.scope().reach >= Reach::Workspace => {
                let named = walk(undefined(first));
                let is_defined = |value: &Value| {
                    !matches!(value, Value::Global(..)) || !self.member(value, name).is_empty()
                };
                if named.iter().any(is_defined) {
                    return named;
                }
                self.by_suffix(&from, conventions, path)
            }
            Lookup::AnyRoot => or_else(self.by_suffix(&from, conventions, path), || {
                // A package need not have a file of its own.
                let inner = self.by_suffix(&from, conventions, &format!("{path}/{name}"));
                inner.iter().map(|stem| paths::directory(stem).to_owned()).collect()
            }),
        };
        or_else(stems.iter().map(|stem| module(stem)).collect(), || {
            undefined(&path.replace('/', "."))
        })
    }

    fn by_manifest(self, from: &str, conventions: &Conventions, path: &str) -> Option<String> {
        let packages = self.graph.index.packages();
        let named = |name| packages.roots_named(conventions.ecosystem, name, from);
        let mut roots: Vec<&Root> = paths::ancestors(path).flat_map(named).collect();
        roots.sort_by_key(|root| {
            std::cmp::Reverse((
                root.name.len(),
                root.used_in.len(),
                paths::shared_depth(from, &root.target),
            ))
        });
        let named = roots
            .iter()
            .filter_map(|root| paths::join_in_tree(&root.target, &path[root.name.len()..]));
        // Without a manifest, the import's prefix is unknown, so try each of its suffixes as a
        // directory.
        let has_none = conventions.is_by_directory && !packages.has_roots(conventions.ecosystem);
        let tails = path.match_indices('/').filter(|_| has_none && path.contains('.'));
        (named.chain(tails.map(|(at, _)| path[at + 1..].to_owned())))
            .find_map(|place| self.existing_module(conventions, &place))
    }

    /// The module at a path, or else the source that a compiler makes it from.
    fn existing_module(self, conventions: &Conventions, place: &str) -> Option<String> {
        let packages = self.graph.index.packages();
        let mut stems = [place.to_owned()]
            .into_iter()
            .chain(packages.sources_of(place))
            .map(|it| conventions.module_named(&it).to_owned());
        stems.find(|stem| !self.files_of(conventions.ecosystem, stem).is_empty())
    }

    /// The nearest modules whose paths end as the import does.
    fn by_suffix(self, from: &str, conventions: &Conventions, path: &str) -> Vec<String> {
        let reader = &self.graph.index;
        let is_package = |stem: &str| {
            let files = self.files_of(conventions.ecosystem, stem);
            files.iter().any(|&file| conventions.is_index(&reader.path(file)))
        };
        let fits = |file: FileId| {
            let place = reader.path(file);
            let stem =
                Some(conventions.module_of(&place)).filter(|stem| paths::ends_with(stem, path))?;
            let root = stem[..stem.len() - path.len()].trim_end_matches('/');
            // A stray `json.py` must not capture every `import json` in the tree.
            let is_visible = path.contains('/')
                || conventions.is_index(&place)
                || paths::is_within(from, root)
                || matches!(paths::file_name(root), "src" | "lib" | "lua");
            (is_visible && (root.is_empty() || !is_package(root))).then(|| stem.to_owned())
        };
        let files = self.files_of(conventions.ecosystem, &Module::by_last_part(path));
        let mut stems: Vec<String> = files.into_iter().filter_map(fits).collect();
        keep_best(&mut stems, |stem| {
            (paths::shared_depth(from, stem), std::cmp::Reverse(stem.matches('/').count()))
        });
        stems
    }

    fn files_of(self, ecosystem: Tag, stem: &str) -> Vec<FileId> {
        let postings = self.graph.index.postings::<Module>(stem);
        let own = postings.iter().filter(|(_, module)| module.ecosystem == ecosystem);
        own.map(|&(file, _)| file).collect()
    }

    pub(super) fn module_member(self, ecosystem: Tag, stem: &Name, name: &str) -> Vec<Value> {
        let mut files = self.files_of(ecosystem, stem);
        let first = files.first().map(|&file| self.symbols(file));
        if let Some(symbols) = first.filter(|symbols| symbols.conventions.is_by_directory) {
            let mut found =
                self.declared(symbols.language, name, |it| !it.is_member && !it.is_nested);
            found.retain(|id| files.contains(&id.file));
            return self.values_of(found);
        }
        prefer(&mut files, |&file| !languages::is_declarations(&self.graph.index.path(file)));
        let own = gather(&files, |&file| self.top_level(file, name));
        let found = or_else(own, || self.module_below(ecosystem, stem, name));
        or_else(found, || {
            // What `module.exports = api` or `return M` exports is the module itself.
            let defaults = gather(&files, |&file| self.for_values().top_level(file, DEFAULT));
            gather(defaults.iter().filter(|_| name != DEFAULT), |default| {
                self.member(default, name)
            })
        })
    }

    /// A package that imports a name from itself means its submodule.
    fn own_submodule(self, file: FileId, module: &Value, name: &str) -> Vec<Value> {
        match module {
            Value::Module(ecosystem, stem) if self.files_of(*ecosystem, stem).contains(&file) => {
                self.module_below(*ecosystem, stem, name)
            }
            _ => Vec::new(),
        }
    }

    fn module_below(self, ecosystem: Tag, stem: &str, name: &str) -> Vec<Value> {
        let below = paths::join_in_tree(stem, name).unwrap_or_default();
        let exists =
            !self.files_of(ecosystem, &below).is_empty() || self.graph.index.has_directory(&below);
        Vec::from_iter(exists.then(|| Value::Module(ecosystem, below.into())))
    }

    /// Finds a submodule at its conventional path, in case a macro declares it.
    pub(super) fn submodule(self, file: FileId, name: &str) -> Vec<Value> {
        let conventions = self.symbols(file).conventions;
        let below = paths::join_in_tree(conventions.module_of(&self.graph.index.path(file)), name);
        let files = self.files_of(conventions.ecosystem, &below.unwrap_or_default());
        files.into_iter().map(top_of).collect()
    }

    /// Resolves Rust's `self`, `super` and `crate`. Returns `None` for any other name.
    pub(super) fn relative_module(
        self,
        file: FileId,
        namespace: &str,
        name: &str,
    ) -> Option<Vec<Value>> {
        let outward = chain(Some(file), |inner| self.parent_module(inner));
        let inline =
            languages::outward_parts(namespace).find(|it| !super::routes::is_type_name(it));
        Some(match (name.trim_start_matches('@'), inline) {
            ("self", _) => vec![Value::Local(file, inline.unwrap_or_default().into())],
            ("root", _) if !name.starts_with('@') => return None,
            ("root" | "crate", _) => Vec::from_iter(outward.last().map(top_of)),
            ("super", Some(inline)) => vec![Value::Local(file, parent_part(inline).into())],
            ("super", None) => Vec::from_iter(
                self.parent_module(file)
                    .map(|it| Value::Local(it, self.declaring_namespace(file, it))),
            ),
            _ => return None,
        })
    }

    /// Finds the root module of one of the tree's packages, as in Rust's `my_crate::f`.
    pub(super) fn package_named(self, file: FileId, name: &str) -> Vec<Value> {
        let (conventions, from) = (self.symbols(file).conventions, self.graph.index.path(file));
        or_else(self.submodule(file, name), || {
            let packages = self.graph.index.packages();
            let mut roots = packages.roots_named(conventions.ecosystem, name, &from);
            keep_best(&mut roots, |root| {
                (root.used_in.len(), paths::shared_depth(&from, &root.target))
            });
            let files = |root: &Root| {
                self.files_of(conventions.ecosystem, conventions.module_named(&root.target))
            };
            let mut tops: Vec<FileId> = roots.into_iter().flat_map(files).collect();
            prefer(&mut tops, |&top| !self.graph.index.path(top).ends_with("main.rs"));
            tops.into_iter().map(top_of).collect()
        })
    }

    /// The inline module of `parent` that declares a file as its submodule.
    fn declaring_namespace(self, file: FileId, parent: FileId) -> Name {
        let (symbols, line) = (
            self.symbols(parent),
            self.graph.preprocessor.inclusions(file).first().map(|it| it.line),
        );
        let declaration =
            symbols.scope().imports.iter().find(|it| it.is_submodule && Some(it.line) == line);
        declaration.map_or("", |it| symbols.body.text(it.owner)).into()
    }

    fn parent_module(self, file: FileId) -> Option<FileId> {
        let declared =
            self.graph.preprocessor.inclusions(file).first().map(|inclusion| inclusion.includer);
        declared.or_else(|| {
            let (conventions, path) = (self.symbols(file).conventions, self.graph.index.path(file));
            let is_root = matches!(paths::file_name(&path), "lib.rs" | "main.rs");
            let files = self
                .files_of(conventions.ecosystem, paths::directory(conventions.module_of(&path)));
            files.into_iter().find(|&parent| !is_root && parent != file)
        })
    }
}

fn top_of(file: FileId) -> Value {
    Value::Local(file, "".into())
}

/// The package that is `levels` above a module.
fn above(module: Value, levels: usize) -> Value {
    (0..levels).fold(module, |inner, _| match inner {
        Value::Module(ecosystem, stem) => Value::Module(ecosystem, paths::directory(&stem).into()),
        Value::Outside(language, path) => Value::Outside(language, parent_part(&path).into()),
        other => other,
    })
}
