//! The map of a directory, within a budget of tokens.

use std::collections::BTreeMap;
use std::fmt::Write;

use crag_graph_core::graph::CallGraph;
use crag_graph_core::index::FileId;
use crag_graph_core::paths;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::listed_at_most;
use super::shapes::counted;
use super::symbols::{Definition, Endpoint};

/// Paths and signatures take more tokens than prose does.
const BYTES_PER_TOKEN: usize = 3;
const MAX_BYTES: usize = 36_000;

#[derive(Serialize, JsonSchema)]
pub struct Map {
    /// The directory as a whole.
    whole: Part,
    /// The number of files in each language.
    languages: BTreeMap<String, usize>,
    /// Its directories, which end in `/`, and its files. Together they cover it, unless `left_out` says otherwise.
    parts: Vec<Part>,
    most_used: Vec<Popular>,
    /// Each `main`, as `file:line`.
    entry_points: Vec<String>,
    routes: Vec<Endpoint>,
    /// The directories with tests, counting only those files.
    tests: Vec<Part>,
    /// How many items of each list did not fit.
    left_out: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
struct Part {
    path: String,
    files: usize,
    functions: usize,
}

#[derive(Serialize, JsonSchema)]
struct Popular {
    #[serde(flatten)]
    definition: Definition,
    /// How many files have its name.
    files: usize,
}

/// A source file's path, and its number of functions.
type Sized<'a> = (&'a str, usize);

impl Part {
    fn of(path: &str, files: &[Sized]) -> Self {
        Self {
            path: path.to_owned(),
            files: files.len(),
            functions: files.iter().map(|it| it.1).sum(),
        }
    }

    fn row(&self) -> String {
        match self.path.ends_with('/') {
            true => format!("  {}  {}, {}\n", self.path, self.files, self.functions),
            false => format!("  {}  {}\n", self.path, self.functions),
        }
    }
}

impl Popular {
    fn row(&self) -> String {
        let Definition { file, line, .. } = &self.definition;
        format!("  {}  {file}:{line}  {}\n", self.definition.label(), self.files)
    }
}

/// The entries of a directory, whose path is empty or ends in `/`. `files` are sorted.
fn children(directory: &str, files: &[Sized]) -> Vec<Part> {
    let start = files.partition_point(|it| it.0 < directory);
    let inside =
        &files[start..start + files[start..].partition_point(|it| it.0.starts_with(directory))];
    let entry = |path: &str| {
        path[directory.len()..].find('/').map_or(path.len(), |at| directory.len() + at + 1)
    };
    let groups = inside.chunk_by(|a, b| a.0[..entry(a.0)] == b.0[..entry(b.0)]);
    groups.map(|it| Part::of(&it[0].0[..entry(it[0].0)], it)).collect()
}

/// Opens the largest directory that is no test's again and again, while the rows fit.
fn parts(directory: &str, files: &[Sized], bytes: usize) -> Vec<Part> {
    let size = |parts: &[Part]| parts.iter().map(|it| it.row().len()).sum::<usize>();
    let (mut parts, mut closed) = (children(directory, files), FxHashSet::default());
    loop {
        let may_open = |it: &Part| {
            it.path.ends_with('/') && !closed.contains(&it.path) && !paths::is_test(&it.path)
        };
        let Some(at) = (0..parts.len())
            .filter(|&at| may_open(&parts[at]))
            .max_by_key(|&at| parts[at].functions)
        else {
            break;
        };
        let inner = children(&parts[at].path, files);
        // A much smaller part is not worth opening while a large one stays closed.
        let is_minor = parts
            .iter()
            .any(|it| closed.contains(&it.path) && it.functions > 4 * parts[at].functions);
        if !is_minor && size(&parts) + size(&inner) <= bytes {
            parts.splice(at..=at, inner);
        } else {
            closed.insert(parts[at].path.clone());
        }
    }
    parts.sort_by_key(|it| std::cmp::Reverse(it.functions));
    parts
}

impl Map {
    pub fn new(graph: &CallGraph, directory: &str, max_tokens: usize) -> Self {
        let directory = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let known = graph.index.known_files(&directory);
        let sources: Vec<_> =
            known.iter().filter_map(|(path, it)| Some((&**path, it.outlined.as_ref()?))).collect();
        let files: Vec<Sized> =
            sources.iter().map(|(path, it)| (*path, it.functions as usize)).collect();
        let (mut languages, mut tests) = (BTreeMap::new(), BTreeMap::<&str, Vec<Sized>>::new());
        sources.iter().for_each(|(_, it)| *languages.entry(it.language.clone()).or_default() += 1);
        for file in files.iter().filter(|it| paths::is_test(it.0)) {
            let top = file.0[directory.len()..].find('/').map_or(0, |at| at + 1);
            tests.entry(&file.0[..directory.len() + top]).or_default().push(*file);
        }
        let mut tests: Vec<Part> = tests
            .iter()
            .map(|(path, it)| Part::of(if path.is_empty() { "./" } else { path }, it))
            .collect();
        tests.sort_by_key(|it| std::cmp::Reverse(it.files));
        let code: Vec<FileId> =
            sources.iter().filter(|it| !paths::is_test(it.0)).map(|it| it.1.id).collect();
        let inside = FxHashSet::from_iter(code.iter().copied());

        // Each list takes its share of what is left, so a short one leaves more to those after it.
        let (mut bytes, mut left_out) = (
            max_tokens.saturating_mul(BYTES_PER_TOKEN).min(MAX_BYTES).saturating_sub(260),
            BTreeMap::new(),
        );
        let mut fitting = |name: &'static str,
                           rows: &mut dyn ExactSizeIterator<Item = String>,
                           share: usize,
                           bytes: &mut usize| {
            let (total, mut room) = (rows.len(), *bytes / share);
            let fits = |row: &String| {
                room.checked_sub(row.len())
                    .map(|rest| (room, *bytes) = (rest, *bytes - row.len()))
                    .is_some()
            };
            let kept = listed_at_most(rows.take_while(fits).count()).min(total);
            left_out.extend((kept < total).then_some((name, total - kept)));
            kept
        };
        let starts = graph.program_starts(&|it| inside.contains(&it)).into_iter();
        let mut entry_points: Vec<String> =
            starts.map(|(file, line)| format!("{}:{line}", graph.index.path(file))).collect();
        entry_points.truncate(fitting(
            "entry points",
            &mut entry_points.iter().map(|it| format!("{it}, ")),
            10,
            &mut bytes,
        ));
        tests.truncate(fitting("tests", &mut tests.iter().map(Part::row), 12, &mut bytes));
        let routes: Vec<_> = graph.routes().iter().filter(|it| inside.contains(&it.file)).collect();
        let kept = fitting(
            "routes",
            &mut routes.iter().map(|it| Endpoint::new(graph, it).row() + "  "),
            4,
            &mut bytes,
        );
        let popular = |(symbol, files): (_, usize)| Popular {
            definition: Definition::new(graph, &symbol),
            files,
        };
        let most_used: Vec<Popular> =
            graph.most_used(&code, bytes / 3 / 48).into_iter().map(popular).collect();
        bytes = bytes.saturating_sub(most_used.iter().map(|it| it.row().len()).sum());
        let mut parts = parts(&directory, &files, bytes);
        parts.truncate(fitting("parts", &mut parts.iter().map(Part::row), 1, &mut bytes));
        parts.sort_by(|a, b| a.path.cmp(&b.path));
        let routes = routes[..kept].iter().map(|it| Endpoint::new(graph, it)).collect();
        Self {
            whole: Part::of(&directory, &files),
            languages,
            parts,
            most_used,
            entry_points,
            routes,
            tests,
            left_out,
        }
    }

    pub fn view(&self) -> String {
        let Part { path, files, functions } = &self.whole;
        let mut languages = Vec::from_iter(&self.languages);
        languages.sort_by_key(|it| std::cmp::Reverse(it.1));
        let languages: Vec<String> =
            languages.iter().take(5).map(|(name, count)| format!("{name} {count}")).collect();
        let path = if path.is_empty() { "The workspace" } else { path };
        let mut text = format!(
            "{path}: {} ({}), {}\n",
            counted(*files, "source file"),
            languages.join(", "),
            counted(*functions, "function")
        );
        let starts = (!self.entry_points.is_empty())
            .then(|| format!("  {}\n", self.entry_points.join(", ")));
        for (name, heading, rows) in [
            ("parts", "Parts (files, functions)", self.parts.iter().map(Part::row).collect()),
            (
                "",
                "Most used (files with the name)",
                self.most_used.iter().map(Popular::row).collect(),
            ),
            ("entry points", "Entry points", starts.unwrap_or_default()),
            ("routes", "Routes", self.routes.iter().map(|it| format!("  {}", it.row())).collect()),
            (
                "tests",
                "Tests (files, functions)",
                self.tests.iter().map(Part::row).collect::<String>(),
            ),
        ] {
            let rest =
                self.left_out.get(name).map_or(String::new(), |it| format!("  … and {it} more\n"));
            if !rows.is_empty() || !rest.is_empty() {
                _ = write!(text, "{heading}:\n{rows}{rest}");
            }
        }
        text
    }
}
