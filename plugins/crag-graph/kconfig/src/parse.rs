//! Reads a project's Kconfig files into a [`Model`].

use std::rc::Rc;

use mortise_text::path;

use crate::expressions::Arguments;
use crate::lexer::{self, Lines};
use crate::macros::Macros;
use crate::model::{Expr, Model, Origin, Property, Scope, ScopeId, SymbolId, Type};
use crate::project::{Dialect, Project};
use crate::tree::Tree;
use crate::value::{Certainty, Tristate, Value};

const MAX_SOURCE_DEPTH: usize = 64;
const MAX_BLOCK_DEPTH: usize = 128;
/// All files together, counting each as often as it is sourced. Linux has 6 MB.
const MAX_BYTES: usize = 64 << 20;
/// What opening a file counts towards [`MAX_BYTES`].
const BYTES_PER_FILE: usize = 1024;
const MAX_WARNINGS: usize = 50;

/// The menu, `if` or choice that a statement is in.
struct Block {
    keyword: &'static str,
    scope: ScopeId,
    choice: Option<SymbolId>,
}

struct Parser<'a> {
    tree: &'a dyn Tree,
    project: &'a Project,
    macros: Macros<'a>,
    model: Model,
    blocks: Vec<Block>,
    /// The scope of the latest entry, and its symbol unless it is a menu or a comment.
    entry: (ScopeId, Option<SymbolId>),
    /// Each entry inside a choice: the choice, the symbol and the scope.
    in_choices: Vec<(SymbolId, SymbolId, ScopeId)>,
    open_files: Vec<Rc<str>>,
    bytes: usize,
}

impl Project {
    /// Parses the files. What cannot be read is left out, with a warning in the model.
    pub fn parse(&self, tree: &dyn Tree) -> Model {
        let model = Model {
            dialect: self.dialect,
            warnings: Vec::new(),
            lacks_files: false,
            has_main_menu: false,
            has_raw_strings: tree.exists(&path::join(&self.base, "scripts/Makefile.autoconf")),
            symbols: Vec::new(),
            scopes: vec![Scope::default()],
            names: Default::default(),
            modules: None,
            order: Vec::new(),
        };
        let mut parser = Parser {
            tree,
            project: self,
            macros: Macros::new(&self.environment),
            model,
            blocks: vec![Block { keyword: "", scope: 0, choice: None }],
            entry: (0, None),
            in_choices: Vec::new(),
            open_files: Vec::new(),
            bytes: 0,
        };
        parser.macros.at = Origin { file: self.entry.as_str().into(), line: 1 };
        parser.file(&self.entry, false);
        parser.finish()
    }
}

impl Parser<'_> {
    /// A warning quotes nothing, since `source` may name a file that is not Kconfig at all.
    fn warn(&mut self, message: &str) {
        let Origin { file, line } = &self.macros.at;
        if self.model.warnings.len() < MAX_WARNINGS {
            self.model.warnings.push(format!("{file}:{line}: {message}"));
        }
    }

    fn file(&mut self, path: &str, is_optional: bool) {
        self.bytes += BYTES_PER_FILE;
        if self.open_files.iter().any(|it| **it == *path) {
            return self.warn("this sources a file that is already being read");
        }
        if self.bytes > MAX_BYTES || self.open_files.len() == MAX_SOURCE_DEPTH {
            self.model.lacks_files = true;
            return self.warn("this is past the limit of 64 MiB of Kconfig, or of 64 nested files");
        }
        let Some(text) = self.project.text(self.tree, path) else {
            if !is_optional {
                self.model.lacks_files = true;
                self.warn("the file that this sources cannot be read");
            }
            return;
        };
        self.bytes += text.len();
        let outer = std::mem::replace(&mut self.macros.at, Origin { file: path.into(), line: 0 });
        self.open_files.push(self.macros.at.file.clone());
        let mut lines = Lines::new(&text);
        while let Some((number, line)) = lines.next_statement() {
            self.macros.at.line = number;
            let (word, rest) = line.split_at(lexer::word_length(&line));
            let rest = rest.trim_start();
            if matches!(word, "help" | "---help---" | "--help--") || line == "--- help ---" {
                lines.skip_help();
            } else if let Some(operator) =
                [":=", "+=", "="].iter().find(|it| rest.starts_with(**it))
            {
                let name = self.macros.expand(word, &[]).text;
                self.macros.assign(name, operator, rest[operator.len()..].trim_start());
            } else if self.line(&line).is_none() {
                self.warn("this line is not valid Kconfig or nests too deeply, and is left out");
            }
        }
        self.open_files.pop();
        self.macros.at = outer;
    }

    fn line(&mut self, line: &str) -> Option<()> {
        let tokens = lexer::tokens(line, &mut self.macros)?;
        let Some((keyword, tokens)) = tokens.split_first() else { return Some(()) };
        let arguments = &mut Arguments { tokens };
        match &*keyword.text {
            keyword @ ("config" | "menuconfig" | "configdefault") => {
                let id = self.model.intern(&arguments.text()?.text);
                self.start_entry(Some(id));
                // Zephyr's `configdefault` adds defaults, and does not loosen the dependencies.
                if keyword != "configdefault" {
                    self.define(id);
                }
            }
            "choice" => self.start_choice(arguments.text().map(|it| &*it.text))?,
            "menu" => {
                self.start_entry(None);
                self.open("menu", self.entry.0, None)?;
            }
            "if" => {
                // A block whose condition cannot be read must still pair with its `endif`.
                let condition = self.dependency(arguments);
                self.start_entry(None);
                let unknown = || Expr::constant("y", Certainty::Unknown);
                let is_valid = condition.is_some();
                self.model.scopes[self.entry.0].depends.push(condition.unwrap_or_else(unknown));
                self.open("if", self.entry.0, self.block().choice).filter(|()| is_valid)?;
            }
            "comment" => self.start_entry(None),
            "mainmenu" => self.model.has_main_menu = true,
            keyword @ ("endmenu" | "endchoice" | "endif") => {
                self.blocks.pop_if(|it| it.keyword == &keyword["end".len()..])?;
            }
            keyword @ ("source" | "osource" | "rsource" | "orsource" | "gsource" | "grsource") => {
                self.source(keyword, &arguments.text()?.text);
            }
            "depends" | "requires" => {
                arguments.eat("on");
                let mut needed = self.dependency(arguments)?;
                if arguments.eat("if") {
                    needed = Expr::Or(vec![needed, Expr::Not(self.dependency(arguments)?.into())]);
                }
                self.model.scopes[self.entry.0].depends.push(needed);
            }
            "visible" => {
                let condition = arguments.condition(&mut self.model)?;
                self.model.scopes[self.entry.0].visible.push(condition);
            }
            keyword => self.property(self.entry.1?, keyword, arguments)?,
        }
        Some(())
    }

    fn block(&self) -> &Block {
        &self.blocks[self.blocks.len() - 1]
    }

    fn open(
        &mut self,
        keyword: &'static str,
        scope: ScopeId,
        choice: Option<SymbolId>,
    ) -> Option<()> {
        (self.blocks.len() < MAX_BLOCK_DEPTH)
            .then(|| self.blocks.push(Block { keyword, scope, choice }))
    }

    fn start_entry(&mut self, symbol: Option<SymbolId>) {
        self.model.scopes.push(Scope { parent: Some(self.block().scope), ..Scope::default() });
        self.entry = (self.model.scopes.len() - 1, symbol);
    }

    fn here(&self, condition: Expr) -> Property {
        Property { scope: self.entry.0, condition, origin: self.macros.at.clone() }
    }

    fn define(&mut self, id: SymbolId) {
        let definition = self.here(Expr::default());
        self.model.symbol_mut(id).definitions.push(definition);
        self.in_choices.extend(self.block().choice.map(|choice| (choice, id, self.entry.0)));
    }

    fn start_choice(&mut self, name: Option<&str>) -> Option<()> {
        // Choices have names of their own, so that several files can add to one.
        let id = match name {
            Some(name) => self.model.intern(&format!("<choice {name}>")),
            None => self.model.add_symbol("<choice>"),
        };
        self.start_entry(Some(id));
        let definition = self.here(Expr::default());
        let choice = self.model.symbol_mut(id);
        choice.is_choice = true;
        choice.definitions.push(definition);
        let inside = match self.model.dialect.has_choice_modes() {
            true => Scope {
                parent: Some(self.entry.0),
                depends: vec![Expr::Symbol(id)],
                visible: vec![],
            },
            false => Scope { parent: Some(self.entry.0), ..Scope::default() },
        };
        self.model.scopes.push(inside);
        self.open("choice", self.model.scopes.len() - 1, Some(id))
    }

    fn source(&mut self, keyword: &str, pattern: &str) {
        let is_optional = keyword.starts_with(['o', 'g']);
        let directory = match keyword.ends_with("rsource") {
            true => path::directory(&self.macros.at.file).to_owned(),
            false => self.project.base.clone(),
        };
        if pattern.contains(['*', '?', '[']) && self.bytes <= MAX_BYTES {
            self.bytes += 16 * BYTES_PER_FILE;
            self.tree.glob(&directory, pattern).iter().for_each(|it| self.file(it, is_optional));
        } else {
            self.file(&path::join(&directory, pattern), is_optional);
        }
    }

    fn dependency(&mut self, arguments: &mut Arguments) -> Option<Expr> {
        let expression = arguments.expression(&mut self.model)?;
        Some(self.needing_modules(expression))
    }

    /// In a condition, `m` holds only if modules are on.
    fn needing_modules(&mut self, condition: Expr) -> Expr {
        let mut each =
            |parts: Vec<Expr>| parts.into_iter().map(|it| self.needing_modules(it)).collect();
        match condition {
            Expr::And(parts) => Expr::And(each(parts)),
            Expr::Or(parts) => Expr::Or(each(parts)),
            Expr::Constant(Value { tristate: Tristate::Module, .. }) => {
                Expr::And(vec![condition, Expr::Symbol(self.model.intern("MODULES"))])
            }
            other => other,
        }
    }

    fn conditional(&mut self, arguments: &mut Arguments) -> Option<Property> {
        let condition = arguments.condition(&mut self.model)?;
        let condition = self.needing_modules(condition);
        Some(self.here(condition))
    }

    fn property(&mut self, id: SymbolId, keyword: &str, arguments: &mut Arguments) -> Option<()> {
        let kind = match keyword.strip_prefix("def_").unwrap_or(keyword) {
            "bool" | "boolean" => Type::Bool,
            "tristate" => Type::Tristate,
            "int" => Type::Int,
            "hex" => Type::Hex,
            "string" => Type::String,
            _ => Type::Undeclared,
        };
        if self.model.kind(id) == Type::Undeclared {
            self.model.symbol_mut(id).kind = kind;
        }
        let has_type = kind != Type::Undeclared;
        match keyword {
            _ if keyword == "default" || (has_type && keyword.starts_with("def_")) => {
                let default =
                    (arguments.expression(&mut self.model)?, self.conditional(arguments)?);
                self.model.symbol_mut(id).defaults.push(default);
            }
            _ if has_type && arguments.tokens.is_empty() => {}
            _ if has_type || keyword == "prompt" => {
                arguments.text()?;
                let prompt = self.conditional(arguments)?;
                self.model.symbol_mut(id).prompts.push(prompt);
            }
            "select" | "imply" => {
                let target = self.model.intern(&arguments.text()?.text);
                let property = self.conditional(arguments)?;
                let target = self.model.symbol_mut(target);
                let list = if keyword == "select" {
                    &mut target.selected_by
                } else {
                    &mut target.implied_by
                };
                list.push((id, property));
            }
            "range" => {
                let ends =
                    [arguments.operand(&mut self.model)?, arguments.operand(&mut self.model)?];
                let range = (ends, self.conditional(arguments)?);
                self.model.symbol_mut(id).ranges.push(range);
            }
            "set" if self.model.dialect == Dialect::EspIdf => self.set(id, arguments)?,
            "modules" => self.model.modules = Some(id),
            "option" if arguments.eat("modules") => self.model.modules = Some(id),
            "option" if arguments.eat("env") && arguments.eat("=") => {
                let value = self.macros.expand(&format!("$({})", arguments.text()?.text), &[]);
                let default =
                    (Expr::constant(&value.text, value.certainty), self.here(Expr::default()));
                self.model.symbol_mut(id).defaults.push(default);
            }
            "optional" => self.model.symbol_mut(id).is_optional = true,
            "option" | "transitional" | "warning" => {}
            _ => return None,
        }
        Some(())
    }

    /// ESP-IDF's `set NAME=VALUE` gives another option a value, and `set default` a default.
    fn set(&mut self, id: SymbolId, arguments: &mut Arguments) -> Option<()> {
        let is_forced = !arguments.eat("default");
        let target = self.model.intern(&arguments.text()?.text);
        let value = arguments.eat("=").then(|| arguments.operand(&mut self.model))??;
        let mut property = self.conditional(arguments)?;
        property.condition = Expr::And(vec![Expr::Symbol(id), property.condition]);
        let target = self.model.symbol_mut(target);
        if is_forced {
            target.ranges.insert(0, ([value.clone(), value.clone()], property.clone()));
        }
        target.defaults.insert(0, (value, property));
        Some(())
    }

    fn finish(mut self) -> Model {
        if self.macros.is_spent() {
            self.warn("the macros expand to more than 8 MiB, so the later ones are unknown");
        }
        if self.blocks.len() > 1 {
            self.warn(&format!("an end{} is missing", self.block().keyword));
        }
        let mut model = self.model;
        model.add_members(&self.in_choices);
        model.modules = model.modules.or(model.find("MODULES"));
        model.order = crate::order::dependencies_first(&model);
        model
    }
}
