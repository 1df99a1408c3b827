//! Resolves a tool's arguments to the functions or the file that they name.

use mortise_text::suggest::similar_symbols;

use super::symbols::{Symbol, SymbolKind};
use super::{CallGraph, Follow, FunctionId, Wanted};
use crate::error::did_you_mean;
use crate::index::postings::{InMacro, Mentioned, Named, Used};
use crate::index::scope::Role;
use crate::index::segment::NameList;
use crate::index::{DefinitionKind, FileId, UsageKind};
use crate::languages::{Conventions, ends_with_parts, joined, last_part};
use crate::preprocessor::Mode;
use crate::{Error, ErrorKind, Result, paths};

/// The definitions that the tool argument `func` names.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    pub name: String,
    /// The functions, live or dead, sorted by path.
    pub functions: Vec<FunctionId>,
    /// The macros, live or dead, sorted by path.
    pub macros: Vec<FunctionId>,
    /// Whether the name was given without a file or an owner, so that any call of it counts.
    pub is_whole_name: bool,
    /// For a function from outside the tree, its module or type.
    pub outside: Option<String>,
}

impl Selection {
    pub fn contains(&self, id: &FunctionId) -> bool {
        self.functions.contains(id) || self.macros.contains(id)
    }

    /// Its macros, and then its functions.
    pub fn definitions(&self) -> Vec<FunctionId> {
        [&self.macros[..], &self.functions].concat()
    }
}

impl CallGraph {
    /// Looks up `name`, `Type.method`, `Type::method`, `module.function`, `file:name` or
    /// `file:line`.
    pub fn select(&self, func: &str, root: &str) -> Result<Selection> {
        if let Some((file, line)) = paths::with_line(func) {
            return self.select_line(self.select_file(file, root)?, line);
        }
        let func = without_symbol_suffixes(func.trim()).trim_end_matches("()").replace("::", ".");
        let (file, qualified) =
            func.rsplit_once(':').map_or((None, func.as_str()), |(file, name)| (Some(file), name));
        // A name in R may have dots of its own.
        let (owner, name) = qualified
            .rsplit_once('.')
            .filter(|_| self.functions_named(qualified).is_empty())
            .map_or((None, qualified), |(owner, name)| (Some(owner), name));
        if name.is_empty() {
            return Err(Error::invalid(
                "the function's name is empty; give a name, Type.method or file:name",
            ));
        }
        let file = file.map(|file| paths::relative_to(root, file).unwrap_or(file.to_owned()));
        let is_exact = file.as_ref().is_some_and(|file| self.index.file_at(file).is_some());
        let is_in_file = |id: &FunctionId| {
            let path = self.index.path(id.file);
            file.as_ref().is_none_or(|file| {
                if is_exact { *path == **file } else { paths::ends_with(&path, file) }
            })
        };
        let mut functions = self.functions_of(owner, name, &is_in_file);
        functions = functions.into_iter().flat_map(|id| self.as_compiled(id)).collect();
        let mut macros = self.macros_named(name);
        if owner.is_none() {
            let made = |mode| {
                self.made_functions(name, mode)
                    .iter()
                    .copied()
                    .filter(is_in_file)
                    .collect::<Vec<_>>()
            };
            functions.extend(made(Mode::Configured));
            if functions.is_empty() && macros.is_empty() && !self.config().is_blank() {
                functions = made(Mode::Symbolic);
            }
        }
        macros.retain(|id| owner.is_none() && is_in_file(id));
        for list in [&mut functions, &mut macros] {
            list.sort_by_cached_key(|&id| {
                (self.index.order_of(id.file), self.definition(id).line, id)
            });
            list.dedup();
        }
        let selection = Selection {
            name: name.to_owned(),
            is_whole_name: file.is_none() && owner.is_none(),
            outside: owner.filter(|_| functions.is_empty()).map(str::to_owned),
            functions,
            macros,
        };
        let is_called = || match owner {
            _ if file.is_some() => false,
            Some(_) => !self.scoped_links_to(&selection, false).is_empty(),
            None => {
                self.is_mentioned(name)
                    || self.preprocessor.is_macro_name(name)
                    || self.is_pasted_call(&selection)
            }
        };
        self.report_unread(name);
        // A field or a variable may be passed as a value, which is no call.
        let is_other = || !self.is_called(name) && self.other_symbol(&func, root).is_some();
        if selection.definitions().is_empty() && (!is_called() || is_other()) {
            return Err(self.no_match(&func, name, root));
        }
        Ok(selection)
    }

    /// Selects the function from which calls are followed. If the workspace has a live one, those of
    /// the roots are dropped and the live ones counted: an SDK's examples define `main` hundreds of times.
    pub fn select_start(&self, func: &str, root: &str) -> Result<(Selection, usize)> {
        let mut selection = self.select(func, root)?;
        let is_own = |id: &FunctionId| self.index.in_root(id.file).is_none();
        let is_live = |id: &FunctionId| self.state_of(*id).is_live();
        if !selection.functions.iter().any(|id| is_own(id) && is_live(id)) {
            return Ok((selection, 0));
        }
        let dropped = selection.functions.extract_if(.., |id| !is_own(id)).filter(is_live).count();
        Ok((selection, dropped))
    }

    /// The innermost function or macro around a line.
    fn select_line(&self, file: FileId, line: u32) -> Result<Selection> {
        let body = self.index.body(file);
        let around = (0..).zip(&body.definitions).filter(|(_, it)| {
            it.kind != DefinitionKind::Data && (it.first_line..=it.last_line).contains(&line)
        });
        let around =
            around.max_by_key(|(_, it)| it.line).map(|(index, _)| FunctionId { file, index });
        let made = || {
            let chunks = self
                .chunks_on(file, line, line)
                .into_iter()
                .map(|id| self.chunk(id, Mode::Configured));
            chunks.flat_map(|it| it.functions.clone()).find(|&id| {
                (self.definition(id).first_line..=self.definition(id).last_line).contains(&line)
            })
        };
        let compiled = |id| if self.is_macro(id) { id } else { self.as_compiled(id)[0] };
        let function = around.map(compiled).or_else(made).ok_or_else(|| {
            Error::invalid(format!(
                "Line {line} of {} is in no function; give a name, or file:name.",
                self.index.path(file)
            ))
        })?;
        let name = self.name_of(function);
        self.report_unread(&name);
        let (macros, functions) = [function].into_iter().partition(|&id| self.is_macro(id));
        Ok(Selection { name, functions, macros, ..Selection::default() })
    }

    fn functions_of(
        &self,
        owner: Option<&str>,
        name: &str,
        is_in_file: &dyn Fn(&FunctionId) -> bool,
    ) -> Vec<FunctionId> {
        let matching = |mut found: Vec<FunctionId>, owner: Option<&str>| {
            found.retain(|id| {
                is_in_file(id) && owner.is_none_or(|owner| self.has_owner(*id, owner))
            });
            found
        };
        let classes =
            |name, owner| matching(self.declared_as(name, |role| role == Role::Class), owner);
        let mut found = matching(self.functions_named(name), owner);
        found.extend(
            classes(name, owner).into_iter().flat_map(|class| self.constructors_or_class(class)),
        );
        if let Some(owner) = owner.filter(|_| found.is_empty()) {
            let outer = owner.rsplit_once('.').map(|(outer, _)| outer);
            found.extend(
                classes(last_part(owner), outer)
                    .into_iter()
                    .flat_map(|class| self.methods_of(class, name)),
            );
        }
        found
    }

    /// Whether the definition's module and owner, taken together, end with these parts.
    pub(super) fn has_owner(&self, id: FunctionId, wanted: &str) -> bool {
        let (body, path) = (self.index.body(id.file), self.index.path(id.file));
        let Some(scope) = &body.scope else { return false };
        let module = Conventions::of(&scope.language).module_of(&path).replace('/', ".");
        let whole = joined(&module, &self.owner_of(id).unwrap_or_default());
        ends_with_parts(&scope.fold(&whole), &scope.fold(wanted.trim_start_matches("crate.")))
    }

    /// Finds the file at this path, or the only one whose path ends with it.
    pub fn select_file(&self, given: &str, root: &str) -> Result<FileId> {
        let path = paths::relative_to(root, given).unwrap_or(given.to_owned());
        if let Some(file) = self.index.file_at(&path) {
            return Ok(file);
        }
        let named: Vec<_> = self
            .index
            .postings::<Named>(paths::file_name(&path))
            .iter()
            .map(|&(file, _)| (file, self.index.path(file)))
            .collect();
        if let [(only, _)] =
            named.iter().filter(|(_, found)| paths::ends_with(found, &path)).collect::<Vec<_>>()[..]
        {
            return Ok(*only);
        }
        let hint =
            did_you_mean(&named.iter().take(8).map(|(_, found)| &**found).collect::<Vec<_>>());
        Err(Error::invalid(format!(
            "{given} names no one source file. Paths are relative to {root}.{hint}"
        )))
    }

    /// Whether a macro pastes the name together and calls it.
    fn is_pasted_call(&self, selection: &Selection) -> bool {
        !self
            .links_to(selection, Wanted { enough: 0, ..Wanted::all(Follow::Calls) })
            .links
            .is_empty()
    }

    /// A symbol of this name that is neither a function nor a macro.
    fn other_symbol(&self, func: &str, root: &str) -> Option<Symbol> {
        let symbols = self.exact_symbols(func, root);
        symbols
            .iter()
            .all(|it| !matches!(it.kind, SymbolKind::Function | SymbolKind::Macro))
            .then(|| symbols.first().cloned())?
    }

    fn is_called(&self, name: &str) -> bool {
        let calls = |file: FileId| {
            let body = self.index.body(file);
            body.usages
                .iter()
                .any(|it| it.kind != UsageKind::Reference && body.text(it.name) == name)
        };
        self.index.postings::<Used>(name).iter().any(|(_, it)| it.kind == UsageKind::Call)
            || self.index.postings::<Mentioned>(name).iter().any(|it| calls(it.0))
    }

    pub(super) fn is_mentioned(&self, name: &str) -> bool {
        self.index.postings::<Used>(name).iter().any(|(_, used)| used.kind != UsageKind::Reference)
            || !self.index.postings::<Mentioned>(name).is_empty()
            || self.index.postings::<InMacro>(name).iter().any(|(_, by)| !by.is_member)
    }

    fn no_match(&self, func: &str, name: &str, root: &str) -> Error {
        if let Some(symbol) = self.other_symbol(func, root) {
            let (kind, path) =
                (format!("{:?}", symbol.kind).to_lowercase(), self.index.path(symbol.file));
            return Error::invalid(format!(
                "{func} is no function: it is the {kind} at {path}:{}. find_references symbol={func} lists its uses, and get_function shows it.",
                symbol.line
            ));
        }
        let location =
            |&id: &FunctionId| format!("{}:{}", self.index.path(id.file), self.label_of(id));
        let mut locations: Vec<String> = self
            .functions_named(name)
            .iter()
            .chain(&self.macros_named(name))
            .take(64)
            .map(location)
            .collect();
        if locations.is_empty() {
            return self.unknown_name(name);
        }
        locations.sort_unstable();
        let locations: Vec<&str> = locations.iter().take(8).map(String::as_str).collect();
        Error::new(
            ErrorKind::NotFound,
            format!("No function matches `{func}`.{}", did_you_mean(&locations)),
        )
    }

    /// A sentence that suggests what to ask for instead.
    pub(super) fn similar_functions(&self, name: &str) -> String {
        let lists = self.index.names(NameList::Functions);
        let mut names = similar_symbols(name, lists.iter().flat_map(|list| list.lines()));
        names.retain(|name| !self.functions_named(name).is_empty());
        match did_you_mean(&names) {
            hint if hint.is_empty() => " Try query_graph to search by words.".to_owned(),
            hint => hint,
        }
    }

    fn unknown_name(&self, name: &str) -> Error {
        let hint = self.similar_functions(name);
        Error::new(
            ErrorKind::NotFound,
            format!("No function `{name}` is defined or called in this workspace.{hint}"),
        )
    }
}

/// Turns a symbol from a stack trace, such as `foo.constprop.0+0x1c/0x40 [module]`, into `foo`.
fn without_symbol_suffixes(symbol: &str) -> &str {
    const CLONES: [&str; 8] =
        [".constprop", ".isra", ".part", ".cold", ".llvm", ".lto_priv", ".localalias", ".cfi_jt"];
    let symbol = symbol.split_once("+0x").map_or(symbol, |(name, _)| name.trim_start_matches("? "));
    let is_clone = |at: usize, mark: &str| match &symbol[at + mark.len()..] {
        "" => matches!(mark, ".cold" | ".localalias" | ".cfi_jt"),
        rest => rest.starts_with('.') && rest[1..].starts_with(|it: char| it.is_ascii_digit()),
    };
    let starts =
        CLONES.iter().filter_map(|mark| symbol.find(mark).filter(|&at| is_clone(at, mark)));
    &symbol[..starts.min().unwrap_or(symbol.len())]
}
