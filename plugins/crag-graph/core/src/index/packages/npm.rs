//! `package.json` and `tsconfig.json`.

use jsonc_parser::{JsonObject, JsonValue, ParseOptions};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Packages, Root};
use crate::paths;

pub const LANGUAGE: &str = "javascript";
/// In a `tsconfig.json`, the directory of the last file that extends it.
const CONFIG_DIRECTORY: &str = "${configDir}";
const MAX_EXTENDS: usize = 8;
/// The usual directories of compiled code, whose source is taken to be in `src`.
const OUTPUTS: [&str; 10] = [
    "dist/esm",
    "dist/cjs",
    "dist/types",
    "dist/src",
    "lib/esm",
    "lib/cjs",
    "dist",
    "lib",
    "build",
    "out",
];

/// An import prefix, and a path.
type Pair = (String, String);

#[derive(Serialize, Deserialize)]
pub struct Package {
    directory: String,
    name: String,
    /// Its entry points, by the path after its name.
    exports: Vec<Pair>,
    /// Its own names for modules, which start with `#`.
    imports: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
pub struct Project {
    path: String,
    extends: Vec<String>,
    paths: Option<Vec<Pair>>,
    base_url: Option<String>,
    output: Option<String>,
    source: Option<String>,
}

fn object(text: &str) -> Option<JsonObject<'_>> {
    match jsonc_parser::parse_to_value(text, &ParseOptions::default()).ok()?? {
        JsonValue::Object(object) => Some(object),
        _ => None,
    }
}

/// What stands before a pattern's `*`.
fn prefix(pattern: &str) -> String {
    pattern.split('*').next().unwrap_or_default().trim_end_matches('/').to_owned()
}

/// Every path in a value, under whatever conditions, with the subpath that leads to it.
fn targets(name: &str, value: JsonValue, found: &mut Vec<Pair>) {
    match value {
        JsonValue::String(path) => found.push((prefix(name), prefix(&path).replace(".d.", "."))),
        JsonValue::Array(choices) => choices.into_iter().for_each(|it| targets(name, it, found)),
        JsonValue::Object(entries) => {
            let mut entries: Vec<_> = entries.into_iter().collect();
            entries.sort_by(|a, b| (a.0 != "source", &a.0).cmp(&(b.0 != "source", &b.0)));
            for (key, inner) in entries {
                targets(
                    if key.starts_with(['.', '#']) { key.trim_start_matches('.') } else { name },
                    inner,
                    found,
                );
            }
        }
        _ => {}
    }
}

impl Package {
    pub fn read(directory: &str, text: &str) -> Option<Self> {
        let mut file = object(text)?;
        let name = file.take_string("name").unwrap_or_default().into_owned();
        let (mut exports, mut imports) = (Vec::new(), Vec::new());
        for key in ["source", "exports", "module", "main", "types"] {
            file.take(key).into_iter().for_each(|it| targets("", it, &mut exports));
        }
        file.take("imports").into_iter().for_each(|it| targets("", it, &mut imports));
        Some(Self { directory: directory.to_owned(), name, exports, imports })
    }
}

impl Project {
    pub fn read(path: &str, text: &str) -> Option<Self> {
        let mut file = object(text)?;
        let mut extends = Vec::new();
        file.take("extends").into_iter().for_each(|it| targets("", it, &mut extends));
        let mut options =
            file.take_object("compilerOptions").unwrap_or(JsonObject::new(Default::default()));
        let paths = options.take_object("paths").map(|all| {
            let mut pairs = Vec::new();
            all.into_iter().for_each(|(name, it)| targets(&name, it, &mut pairs));
            pairs
        });
        let [base_url, output, source] = ["baseUrl", "outDir", "rootDir"]
            .map(|it| options.take_string(it).map(|it| it.into_owned()));
        Some(Self {
            path: path.to_owned(),
            extends: extends.into_iter().map(|it| it.1).collect(),
            paths,
            base_url,
            output,
            source,
        })
    }

    /// This project and those that it extends, the strongest first.
    fn lineage<'p>(
        &'p self,
        all: &FxHashMap<&str, &'p Self>,
        packages: &FxHashMap<&str, &Package>,
    ) -> Vec<&'p Self> {
        let (mut found, mut next) = (vec![self], 0);
        while let Some(project) = found.get(next).copied().filter(|_| next < MAX_EXTENDS) {
            for written in project.extends.iter().rev() {
                let mut names = paths::ancestors(written).filter(|it| !it.is_empty());
                let package = names.find_map(|it| packages.get(it));
                let path = match package {
                    Some(package) => paths::join_in_tree(
                        &package.directory,
                        &format!(".{}", &written[package.name.len()..]),
                    ),
                    None => paths::join_in_tree(paths::directory(&project.path), written),
                };
                let named = |end| all.get(&*format!("{}{end}", path.as_ref()?));
                found.extend(["", ".json", "/tsconfig.json"].into_iter().find_map(named));
            }
            next += 1;
        }
        found
    }
}

pub fn add(all: &mut Packages, packages: &[Package], projects: &[Project]) {
    let by_path = projects.iter().map(|it| (&*it.path, it)).collect();
    let by_name = packages.iter().rev().map(|it| (&*it.name, it)).collect();
    for project in projects {
        let (here, lineage) =
            (paths::directory(&project.path), project.lineage(&by_path, &by_name));
        let place = |from: &str, written: &str| match written.strip_prefix(CONFIG_DIRECTORY) {
            Some(rest) => paths::join_in_tree(here, &format!(".{rest}")),
            None => paths::join_in_tree(from, written),
        };
        let option = |of: fn(&Project) -> &Option<String>| {
            lineage.iter().find_map(|it| place(paths::directory(&it.path), of(it).as_ref()?))
        };
        let base = option(|it| &it.base_url);
        if let Some((owner, pairs)) = lineage.iter().find_map(|it| Some((it, it.paths.as_ref()?))) {
            let from = base.as_deref().unwrap_or(paths::directory(&owner.path));
            all.roots.extend(pairs.iter().filter_map(|(name, target)| {
                Root::new(LANGUAGE, name, (&place(from, target)?, ""), here)
            }));
        }
        all.roots.extend(base.and_then(|it| Root::new(LANGUAGE, "", (&it, ""), here)));
        if let Some(output) = option(|it| &it.output) {
            let sources =
                [option(|it| &it.source), paths::join_in_tree(here, "src"), Some(here.to_owned())];
            all.outputs.extend(sources.into_iter().flatten().map(|it| (output.clone(), it)));
        }
    }
    for Package { directory, name, exports, imports } in packages {
        let inside = |path: &str| paths::join_in_tree(directory, path).unwrap_or_default();
        all.outputs.extend(OUTPUTS.map(|it| (inside(it), inside("src"))));
        all.roots.extend(
            imports.iter().filter_map(|(own, target)| {
                Root::new(LANGUAGE, own, (directory, target), directory)
            }),
        );
        let usual = ["src", "", "lib"].map(|it| (String::new(), it.to_owned()));
        let entries = exports.iter().chain(&usual).filter(|_| !name.is_empty());
        all.roots.extend(entries.filter_map(|(subpath, target)| {
            Root::new(LANGUAGE, &format!("{name}{subpath}"), (directory, target), "")
        }));
    }
}
