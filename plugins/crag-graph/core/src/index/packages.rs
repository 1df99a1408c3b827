//! What a package's manifest says about imports: which names lead to which directories.

use jsonc_parser::{JsonValue, ParseOptions};
use serde::{Deserialize, Serialize};

use crate::languages::{Tag, tag};
use crate::ports::Tables;
use crate::{Result, paths};

pub const TABLE: &str = "packages";
pub const FILE_PATTERNS: [&str; 5] =
    ["go.mod", "Cargo.toml", "package.json", "tsconfig*.json", "jsconfig.json"];

/// Maps an import prefix to a directory: `name/rest` resolves to `target/rest`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Root {
    pub ecosystem: Tag,
    /// The import prefix. An empty one matches every import.
    pub name: String,
    pub target: String,
    /// The directory whose files may use it.
    pub used_in: String,
}

pub fn is_manifest(path: &str) -> bool {
    paths::matches_any(path, &FILE_PATTERNS)
}

pub fn all(tables: &dyn Tables) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    tables.each_with_prefix(TABLE, b"", |entry| {
        roots.extend(super::decode::<Vec<Root>>(&entry.value)?);
        Ok(())
    })?;
    Ok(roots)
}

/// Reads the import roots from a manifest. An invalid one has none, and is not reported.
pub fn roots(path: &str, content: &[u8]) -> Vec<Root> {
    let content = mortise_text::decode_source(content);
    let (text, here) = (&*content, paths::directory(path));
    let (language, is_private, pairs) = match paths::file_name(path) {
        "go.mod" => ("go", false, go_module(text)),
        "Cargo.toml" => ("rust", false, cargo_library(text)),
        "package.json" => ("javascript", false, npm_package(text)),
        _ => ("javascript", true, compiler_paths(text)),
    };
    let root = |(name, target): Pair| {
        let used_in = if is_private || name.is_empty() { here } else { "" }.to_owned();
        Some(Root {
            ecosystem: tag(language),
            name,
            target: paths::join_in_tree(here, &target)?,
            used_in,
        })
    };
    pairs.into_iter().flatten().filter_map(root).collect()
}

/// A name, and a path from the manifest's directory.
type Pair = (String, String);

fn go_module(text: &str) -> Option<Vec<Pair>> {
    let mut lines = text.lines().map(str::split_whitespace);
    let name = lines
        .find_map(|mut words| words.next().filter(|&word| word == "module").and(words.next()))?;
    // The standard library's imports have no prefix.
    let name = Some(name.trim_matches('"')).filter(|&name| name != "std").unwrap_or_default();
    Some(vec![(name.to_owned(), String::new()), (String::new(), "vendor".to_owned())])
}

fn cargo_library(text: &str) -> Option<Vec<Pair>> {
    #[derive(Default, Deserialize)]
    struct Section {
        name: Option<String>,
        path: Option<String>,
    }
    #[derive(Deserialize)]
    struct Manifest {
        package: Section,
        #[serde(default)]
        lib: Section,
    }
    let Manifest { package, lib } = toml::from_str(text).ok()?;
    let top = lib.path.as_deref().map_or("src", paths::without_extension);
    Some(vec![(lib.name.or(package.name)?.replace('-', "_"), top.to_owned())])
}

fn json(text: &str) -> Option<JsonValue<'_>> {
    jsonc_parser::parse_to_value(text, &ParseOptions::default()).ok()?
}

fn npm_package(text: &str) -> Option<Vec<Pair>> {
    let JsonValue::Object(package) = json(text)? else { return None };
    let name = package.get_string("name").filter(|name| !name.is_empty())?;
    let main = package.get_string("main").map(|main| &**main);
    let targets = ["src"].into_iter().chain(main).chain(["", "lib"]);
    Some(targets.map(|target| (name.to_string(), target.to_owned())).collect())
}

fn compiler_paths(text: &str) -> Option<Vec<Pair>> {
    let JsonValue::Object(mut file) = json(text)? else { return None };
    let mut options = file.take_object("compilerOptions")?;
    let base = options.take_string("baseUrl");
    let plain = |pattern: &str| pattern.trim_end_matches('*').trim_end_matches('/').to_owned();
    let mut pairs = Vec::new();
    for (name, targets) in options.take_object("paths").into_iter().flatten() {
        let JsonValue::Array(targets) = targets else { continue };
        for target in targets {
            let JsonValue::String(target) = target else { continue };
            let base = base.as_deref().unwrap_or_default();
            pairs.push((plain(&name), format!("{base}/{}", plain(&target))));
        }
    }
    pairs.extend(base.map(|base| (String::new(), base.into_owned())));
    Some(pairs)
}
