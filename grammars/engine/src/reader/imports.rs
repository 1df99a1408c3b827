//! Records imports, with their paths normalized as `wit/outline.wit` describes.

use mortise_sdk::outline::{Dependency, DependencyKind};

use super::Reader;
use crate::marks::Fact;
use crate::query::{Part, Role, Slot};
use crate::tree::Node;

/// How far above an imported name its statement is, at most, in any grammar.
const MAX_NESTING: usize = 4;
/// The longest path of an import. It is limited because each imported name has a copy.
const MAX_PATH: usize = 4096;
const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub kind: DependencyKind,
    pub path: &'a str,
    pub name: &'a str,
    pub alias: &'a str,
}

impl<'t> Reader<'t> {
    pub fn add_import(&mut self, import: Import, at: Node) {
        let Import { kind, path, name, alias } = import;
        if path.len() > MAX_PATH {
            return self.refuse_long_import();
        }
        if path.is_empty() || !self.output.is_new_import(at.start()) {
            return;
        }
        let line = self.output.line(at.start());
        let [path, name, alias] = [path, name, alias].map(|text| self.output.share(text));
        let guard = self.guard(line);
        self.output.outline.dependencies.push(Dependency { kind, path, name, alias, line, guard });
        // Where only imports bring names, each namespace has its own.
        if self.language.reach == crate::Reach::File
            && !self.frame.owner.is_empty()
            && self.frame.function == 0
        {
            self.note("@imports", &self.frame.owner.clone(), at);
        }
    }

    /// Skips the whole file, since without the import its names would resolve wrongly.
    pub fn refuse_long_import(&mut self) {
        self.refusal = Some("an import's path is too long".to_owned());
    }

    pub(super) fn import(&mut self, node: Node<'t>, fact: Fact) {
        self.output.is_module = true;
        let text = |fact, part| self.marks.part(fact, part).map(Node::text);
        let statement = node.ancestors().take(MAX_NESTING).find_map(|outer| {
            self.marks.fact(outer, Slot::Statement).filter(|it| it.role == Role::From)
        });
        let own = self.marks.part(fact, Part::Path);
        let outer = statement.and_then(|statement| self.marks.part(statement, Part::Path));
        let written = [outer, own.filter(|_| own != outer)].into_iter().flatten().map(Node::text);
        if written.clone().any(|path| path.len() > MAX_PATH) {
            return self.refuse_long_import();
        }
        let (style, prefix) =
            (self.marks.setting(fact, "path"), self.marks.setting(fact, "prefix"));
        let parts: Vec<_> = written.clone().map(|path| slashed(path, style)).collect();
        let mut whole = parts.join("/");
        if let Some(rest) = prefix.and_then(|prefix| whole.strip_prefix(prefix)) {
            whole = format!(".{rest}");
        }
        if fact.role == Role::ImportFile && !whole.starts_with('.') {
            whole = format!("./{}", whole.trim_start_matches('/'));
        }
        let last = whole.rsplit('/').next().unwrap_or_default();
        let (path, name) = match whole.rsplit_once('/') {
            Some(split) if fact.role == Role::ImportLast => split,
            _ => {
                let name = self.marks.setting(fact, "name").or(text(fact, Part::Name));
                (whole.as_str(), name.unwrap_or_default().trim_matches(QUOTES))
            }
        };
        let alias = match (text(fact, Part::Alias), self.marks.setting(fact, "alias")) {
            (Some(alias), _) => alias.trim_matches(QUOTES),
            (None, Some("path")) => written.clone().next_back().unwrap_or_default(),
            (None, Some("package")) => package_name(&whole),
            (None, _) if fact.role == Role::ImportLast => last,
            (None, _) if name == "*" => "",
            (None, _) => name,
        };
        self.add_import(Import { kind: DependencyKind::Import, path, name, alias }, node);
    }
}

/// Converts a module's name to a path. A string literal is already one, unless `style` says
/// otherwise. Leading dots in a name refer to parent packages.
fn slashed(written: &str, style: Option<&str>) -> String {
    let path = written.trim().trim_matches(QUOTES);
    if style.map_or(written.starts_with(QUOTES), |style| style == "literal") || path.contains('/') {
        return path.replace('\\', "/");
    }
    let rest = path.trim_start_matches('.');
    let mut parts = match path.len() - rest.len() {
        0 => Vec::new(),
        1 => vec!["."],
        dots => vec![".."; dots - 1],
    };
    parts.extend(rest.split(['.', ':', '\\']).map(str::trim).filter(|part| !part.is_empty()));
    parts.join("/")
}

/// By Go's convention, `example.com/go-yaml/v3` and `example.com/yaml.v3` are both the package
/// `yaml`.
fn package_name(path: &str) -> &str {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    let name = last.trim_start_matches("go-");
    name.split(['.', '-']).next().unwrap_or(name)
}
