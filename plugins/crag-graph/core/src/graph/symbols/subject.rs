//! Resolves the tool argument `symbol` to the definitions that it names.

use std::cell::OnceCell;
use std::rc::Rc;

use mortise_frontend::Meaning;

use super::references::InFile;
use super::{Identity, Symbol, SymbolKind};
use crate::gaps::Gap;
use crate::graph::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::index::postings::{Accessed, MacroChange, MacroEvent, MayDeclare};
use crate::index::scope::Role;
use crate::languages::{last_part, parent_part};
use crate::memo::Memo;
use crate::preprocessor::Mode;
use crate::{Error, ErrorKind, Result, paths};

const MAX_SUBJECTS: usize = 256;
/// Each of these costs a translation unit, and a name such as `flags` is declared in thousands.
const MAX_DECLARING_FILES: usize = 100;

#[derive(Default)]
pub struct Subject {
    pub name: String,
    /// The definitions, live or dead, sorted by path.
    pub symbols: Vec<Symbol>,
    /// Whether the name was given without a file or an owner, so that any use of it counts.
    pub is_whole_name: bool,
    /// Whether the definitions must be told from others of the same name and owner.
    pub(super) is_in_one_file: bool,
    /// Whether it stands for a definition that is gone, so that the uses which are left count.
    pub(super) is_removed: bool,
    is_cut_short: bool,
    pub(super) names: OnceCell<Vec<Rc<str>>>,
    pub(super) macros: OnceCell<Vec<Rc<str>>>,
    pub(super) implementations: OnceCell<Vec<FunctionId>>,
    pub(super) files: OnceCell<Vec<FileId>>,
    pub(super) found: Memo<(FileId, bool), Rc<InFile>>,
}

impl Subject {
    pub fn of(symbol: Symbol) -> Self {
        Self {
            name: symbol.name.clone(),
            symbols: vec![symbol],
            is_in_one_file: true,
            ..Self::default()
        }
    }

    pub fn removed(name: &str) -> Self {
        Self { name: name.to_owned(), is_whole_name: true, is_removed: true, ..Self::default() }
    }
}

impl CallGraph {
    /// Looks up `name`, `Type.member`, `struct name`, `file:name`, `file:line` or `file:line:name`.
    pub fn subject(&self, given: &str, root: &str) -> Result<Rc<Subject>> {
        self.symbols.subjects.limit(MAX_SUBJECTS);
        let subject = match self.symbols.subjects.get(given) {
            Some(known) => known,
            None => self
                .symbols
                .subjects
                .set(given.to_owned(), Rc::new(self.look_up(given, root, true)?)),
        };
        self.report_unread(&subject.name);
        if subject.is_cut_short {
            self.index
                .gaps
                .report(Gap::Limit("over 100 files of C declare the name, so not all are shown"));
        }
        Ok(subject)
    }

    /// The definitions that `given` names, if any. No gap is reported.
    pub fn exact_symbols(&self, given: &str, root: &str) -> Vec<Symbol> {
        self.look_up(given, root, false).map_or(Vec::new(), |it| it.symbols)
    }

    /// Only if `explains` does an error say what else may be meant.
    fn look_up(&self, given: &str, root: &str, explains: bool) -> Result<Subject> {
        let given = given
            .trim()
            .trim_end_matches("()")
            .replace("::", ".")
            .replace("->", ".")
            .replace('#', ".");
        let (place, qualified) =
            given.rsplit_once(':').map_or((None, &*given), |(file, name)| (Some(file), name));
        if let Some((file, line)) = paths::with_line(&given).or_else(|| paths::with_line(place?)) {
            let name = Some(qualified).filter(|it| it.parse::<u32>().is_err());
            return self.subject_on(self.select_file(file, root)?, line, name);
        }
        let keyword = ["struct ", "union ", "enum ", "class "]
            .iter()
            .find_map(|it| qualified.strip_prefix(it));
        let qualified = keyword.unwrap_or(qualified).trim();
        // A name in R may have dots of its own.
        let is_one_name = !self.declared_as(qualified, |_| true).is_empty();
        let (owner, name) = qualified
            .rsplit_once('.')
            .filter(|_| !is_one_name)
            .map_or((None, qualified), |(owner, name)| (Some(owner), name));
        if name.is_empty() {
            return Err(Error::invalid("symbol is empty; give a name, Type.member or file:name"));
        }
        let file = place.map(|it| self.select_file(it, root)).transpose()?;
        let mut subject = Subject {
            name: name.to_owned(),
            is_whole_name: file.is_none() && owner.is_none() && keyword.is_none(),
            is_in_one_file: file.is_some(),
            ..Subject::default()
        };
        let mut symbols = match owner {
            Some(owner) => self.members_named(owner, name, file),
            None => self.symbols_named(name, file, &mut subject.is_cut_short),
        };
        symbols.retain(|it| keyword.is_none() || owner.is_some() || it.kind == SymbolKind::Type);
        symbols.sort_by_cached_key(|it| (self.index.order_of(it.file), it.line));
        symbols.dedup_by_key(|it| (it.file, it.line, it.identity));
        let is_used =
            || !self.index.postings::<Accessed>(name).is_empty() || self.is_mentioned(name);
        if explains && symbols.is_empty() && !(subject.is_whole_name && is_used()) {
            self.report_unread(name);
            return Err(self.no_symbol(&given, name));
        }
        Ok(Subject { symbols, ..subject })
    }

    fn subject_on(&self, file: FileId, line: u32, name: Option<&str>) -> Result<Subject> {
        let mut own = self.symbols_on(file, line..=line).into_iter();
        let found = own.find(|it| it.line == line && name.is_none_or(|name| name == it.name));
        let found = found.or_else(|| self.symbol_around(file, line).filter(|_| name.is_none()));
        found.map(Subject::of).ok_or_else(|| {
            let (path, what) = (self.index.path(file), name.unwrap_or("symbol"));
            Error::invalid(format!(
                "Line {line} of {path} defines no {what}; give a name, or file:name."
            ))
        })
    }

    /// The definitions of a name, in one file or in all. `is_cut_short` is set if some were left out.
    pub fn symbols_named(
        &self,
        name: &str,
        file: Option<FileId>,
        is_cut_short: &mut bool,
    ) -> Vec<Symbol> {
        let is_wanted = |it: FileId| file.is_none_or(|file| file == it);
        let mut ids = self.declared_as(name, |role| role != Role::Extension);
        ids.extend(self.functions_named(name).into_iter().flat_map(|it| self.as_compiled(it)));
        // A constructor may have the name of its class, and the name means the class.
        let mut found: Vec<Symbol> =
            ids.into_iter().filter(|it| is_wanted(it.file)).map(|it| self.symbol(it)).collect();
        found.retain(|it| {
            self.role_of(it) != Role::Constructor
                || it.owner.as_deref().is_none_or(|it| last_part(it) != name)
        });
        let macros = self.index.postings::<MacroEvent>(name);
        for (file, event) in macros
            .iter()
            .filter(|(file, it)| it.change != MacroChange::Undefine && is_wanted(*file))
        {
            let last =
                self.index.source(*file).and_then(|it| it.macros_on(event.line, event.line).next());
            found.push(self.macro_symbol(
                name,
                *file,
                event.line,
                last.map_or(event.line, |it| it.2),
            ));
        }

        let mut files: Vec<FileId> = self
            .index
            .postings::<MayDeclare>(name)
            .iter()
            .map(|it| it.0)
            .filter(|&it| is_wanted(it))
            .collect();
        files.sort_by_cached_key(|&it| {
            (self.preprocessor.is_left_out(it), !self.index.path(it).starts_with("include/"))
        });
        let (compiled, others) =
            files.split_at(files.partition_point(|&it| !self.preprocessor.is_left_out(it)));
        *is_cut_short = compiled.len() > MAX_DECLARING_FILES;
        for files in [compiled, others] {
            let declared = files
                .iter()
                .take(MAX_DECLARING_FILES)
                .flat_map(|&it| self.declared_as_in(it, name));
            found.extend(declared.filter(|it| it.kind != SymbolKind::Function));
            if !found.is_empty() {
                return found;
            }
        }
        self.made_functions(name, Mode::Configured)
            .iter()
            .filter(|it| is_wanted(it.file))
            .map(|&it| self.symbol(it))
            .collect()
    }

    fn declared_as_in(&self, file: FileId, name: &str) -> Vec<Symbol> {
        let mut lines = self.lines_with_words(file, &[name]);
        lines.dedup_by_key(|line| self.chunks_on(file, *line, *line));
        let is_in_function = |line: u32| {
            self.index
                .definitions_on(file, line, line)
                .iter()
                .any(|(_, it)| it.line < line && it.kind == crate::index::DefinitionKind::Function)
        };
        let chunks = lines
            .into_iter()
            .filter(|&it| !is_in_function(it))
            .flat_map(|it| self.chunks_on(file, it, it));
        let mut found: Vec<Symbol> =
            chunks.flat_map(|it| self.declared_in_chunk(file, it.index).to_vec()).collect();
        found.retain(|it| it.name == name);
        found
    }

    fn members_named(&self, owner: &str, name: &str, file: Option<FileId>) -> Vec<Symbol> {
        let is_wanted = |id: &FunctionId| file.is_none_or(|file| file == id.file);
        let mut ids = self.declared_as(name, |role| role != Role::Extension);
        ids.retain(|id| is_wanted(id) && self.has_owner(*id, owner));
        if ids.is_empty() {
            let classes =
                self.declared_as(last_part(owner), |role| role == Role::Class).into_iter();
            let is_meant = |id: &FunctionId| {
                is_wanted(id) && (!owner.contains('.') || self.has_owner(*id, parent_part(owner)))
            };
            ids.extend(classes.filter(is_meant).flat_map(|it| self.members_of(it, name)));
        }
        let mut found: Vec<Symbol> = ids.into_iter().map(|it| self.symbol(it)).collect();
        if self.index.postings::<MayDeclare>(owner).is_empty() {
            return found;
        }
        for holder in self.symbols_named(owner, file, &mut false) {
            let record = match holder.identity {
                Identity::Parsed(Meaning::Tag) => Some(mortise_cpp::Symbol::new(owner)),
                Identity::Parsed(Meaning::Typedef { record: record @ Some(_) }) => record,
                _ => continue,
            };
            let is_own = |it: &Symbol| it.identity == Identity::Parsed(Meaning::Member { record });
            let tags = record
                .filter(|it| it.as_str() != owner)
                .map(|it| self.symbols_named(it.as_str(), None, &mut false));
            let files = tags.iter().flatten().map(|it| it.file).chain([holder.file]);
            found.extend(files.flat_map(|it| self.declared_as_in(it, name)).filter(is_own));
        }
        found
    }

    fn no_symbol(&self, given: &str, name: &str) -> Error {
        let namesakes = self.symbols_named(name, None, &mut false);
        let places: Vec<String> = namesakes
            .iter()
            .take(8)
            .map(|it| format!("{}:{}", self.index.path(it.file), it.label()))
            .collect();
        let hint =
            match crate::error::did_you_mean(&Vec::from_iter(places.iter().map(String::as_str))) {
                hint if hint.is_empty() => self.similar_functions(name),
                hint => hint,
            };
        Error::new(ErrorKind::NotFound, format!("No symbol matches `{given}`.{hint}"))
    }
}
