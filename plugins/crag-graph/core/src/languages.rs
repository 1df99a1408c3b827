//! How each language's modules map to files. Its grammar says everything else about it.

use crate::paths;

/// A 16-bit hash of a language's or an owner's name, small enough to store in each posting.
pub type Tag = u16;

pub fn tag(text: &str) -> Tag {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as Tag
}

/// Where an import that is not relative is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// In any file whose path ends as the import does.
    AnyRoot,
    /// Only where a package's manifest says. Anything else is a dependency.
    Manifest,
    /// Its first part is a name in scope or a package, and the others are members.
    Members,
}

#[derive(Clone, Copy)]
pub struct Conventions {
    /// Languages of one ecosystem import each other's files, and share manifests.
    pub ecosystem: Tag,
    pub lookup: Lookup,
    /// A file with one of these names stands for its directory.
    pub index_names: &'static [&'static str],
    /// Whether a module is a whole directory.
    pub is_by_directory: bool,
    /// Whether a type implements an interface just by having its methods.
    pub is_structural: bool,
    /// Whether declaring a class again adds to it.
    pub reopens_classes: bool,
    /// Whether the arguments of a call choose among functions of one name.
    pub has_overloads: bool,
    /// Whether a method leaves the overloads of its base classes in sight.
    pub inherits_overloads: bool,
}

const SCRIPT_EXTENSIONS: [&str; 12] =
    ["sh", "bash", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"];

impl Conventions {
    /// The conventions of a language. An unlisted one, such as a user's grammar, gets the defaults.
    pub fn of(language: &str) -> Self {
        let usual = Self {
            ecosystem: tag(language),
            lookup: Lookup::AnyRoot,
            index_names: &[],
            is_by_directory: false,
            is_structural: false,
            reopens_classes: false,
            has_overloads: false,
            inherits_overloads: false,
        };
        match language {
            "go" => Self {
                lookup: Lookup::Manifest,
                is_by_directory: true,
                is_structural: true,
                ..usual
            },
            "javascript" | "typescript" | "tsx" => Self {
                ecosystem: tag("javascript"),
                lookup: Lookup::Manifest,
                index_names: &["index"],
                ..usual
            },
            "java" | "kotlin" => Self {
                ecosystem: tag("java"),
                has_overloads: true,
                inherits_overloads: true,
                ..usual
            },
            "csharp" | "swift" => Self { has_overloads: true, inherits_overloads: true, ..usual },
            "cpp" => Self { has_overloads: true, ..usual },
            "objc" => Self {
                has_overloads: true,
                inherits_overloads: true,
                reopens_classes: true,
                ..usual
            },
            "lua" => Self { index_names: &["init"], ..usual },
            "perl" | "ruby" => Self { reopens_classes: true, ..usual },
            "python" => Self { index_names: &["__init__"], ..usual },
            "rust" => Self {
                lookup: Lookup::Members,
                index_names: &["mod", "lib", "main"],
                has_overloads: true,
                ..usual
            },
            _ => usual,
        }
    }

    /// The module that a file is, or is part of: a path without an extension.
    pub fn module_of<'p>(&self, path: &'p str) -> &'p str {
        if self.is_by_directory {
            return paths::directory(path);
        }
        let stem = paths::without_extension(path);
        self.without_index(stem.strip_suffix(".d").unwrap_or(stem))
    }

    /// The module that an import's path names. `./a.js` may well mean `a.ts`.
    pub fn module_named<'p>(&self, path: &'p str) -> &'p str {
        let script = path.rsplit_once('.').filter(|(_, end)| SCRIPT_EXTENSIONS.contains(end));
        self.without_index(script.map_or(path, |(stem, _)| stem))
    }

    pub fn is_index(&self, path: &str) -> bool {
        self.index_names.contains(&paths::file_name(paths::without_extension(path)))
    }

    fn without_index<'p>(&self, stem: &'p str) -> &'p str {
        if self.index_names.contains(&paths::file_name(stem)) {
            paths::directory(stem)
        } else {
            stem
        }
    }
}

/// Whether a file only declares signatures, as `.pyi` and `.d.ts` files do.
pub fn is_declarations(path: &str) -> bool {
    path.ends_with(".pyi") || paths::without_extension(path).ends_with(".d")
}

/// The part of a dotted name after its last dot.
pub fn last_part(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}

/// Whether a dotted name ends with the whole parts of `tail`.
pub fn ends_with_parts(name: &str, tail: &str) -> bool {
    name.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The part of a dotted name before its last dot.
pub fn parent_part(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(parent, _)| parent)
}

/// Yields `a.b.c`, `a.b` and `a`, given `a.b.c`.
pub fn outward_parts(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |inner| Some(parent_part(inner)))
        .take_while(|it| !it.is_empty())
}

pub fn joined(owner: &str, name: &str) -> String {
    [owner, if owner.is_empty() || name.is_empty() { "" } else { "." }, name].concat()
}

/// Formats a name with the last part of its owner, such as `Pool.get`.
pub fn label(owner: Option<&str>, name: &str) -> String {
    joined(last_part(owner.unwrap_or_default()), name)
}
