//! Decides which labels are functions, and gives each the calls up to its end.

use mortise_sdk::outline::{Definition, DefinitionId, DefinitionKind, GuardId, Usage, UsageKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::draft::Draft;
use crate::meaning::{self, Linkage, Meaning, Transfer};
use crate::statements::{Statement, split};

/// An instruction counts for at most this many functions that overlap there.
const MAX_OPEN: usize = 16;

/// What the whole file says of a symbol. A declaration may come after the label.
#[derive(Clone, Copy)]
struct Symbol {
    linkage: Linkage,
    is_function: bool,
    has_end: bool,
    is_label: bool,
}

impl Default for Symbol {
    fn default() -> Self {
        Self { linkage: Linkage::Local, is_function: false, has_end: false, is_label: false }
    }
}

struct Open<'a> {
    name: &'a str,
    id: DefinitionId,
    is_empty: bool,
}

struct Reader<'a> {
    draft: &'a mut Draft,
    symbols: FxHashMap<&'a str, Symbol>,
    /// Two labels in a row, or an entry point in the middle of a function, share what follows.
    open: Vec<Open<'a>>,
    functions: FxHashSet<&'a str>,
}

pub fn add(statements: &[Statement], draft: &mut Draft) {
    add_defined_code(draft);
    let meanings: Vec<Meaning> = statements.iter().map(|it| meaning::of(&it.text)).collect();
    let mut reader = Reader {
        draft,
        symbols: symbols(&meanings),
        open: Vec::new(),
        functions: FxHashSet::default(),
    };
    statements
        .iter()
        .zip(&meanings)
        .for_each(|(statement, meaning)| reader.read(statement, meaning));
    for (statement, meaning) in statements.iter().zip(&meanings) {
        if let Meaning::Alias { name, target, .. } = *meaning
            && reader.functions.contains(target)
        {
            reader.functions.insert(name);
            reader.define(name, Some(target), statement);
        }
    }
}

/// A `#define` is not expanded here, so a call in one counts as a reference from the file.
fn add_defined_code(draft: &mut Draft) {
    let texts = draft.outline.texts();
    let mut found = Vec::new();
    for event in &draft.outline.macros {
        let body = texts[event.body as usize];
        let body =
            if body.starts_with('(') { body.split_once(')').map_or("", |it| it.1) } else { body };
        let transfers = split(body.trim()).into_iter().flat_map(|it| meaning::transfers(it, 1));
        found.extend(transfers.map(|(_, name)| (name.to_owned(), event.line, event.guard)));
    }
    found.iter().for_each(|(name, line, guard)| {
        add_usage(draft, UsageKind::Reference, name, 0, (*line, *guard))
    });
}

fn add_usage(
    draft: &mut Draft,
    kind: UsageKind,
    name: &str,
    within: DefinitionId,
    (line, guard): (u32, GuardId),
) {
    let name = draft.text(name);
    draft.outline.usages.push(Usage { kind, name, qualifier: 0, within, line, guard });
}

fn symbols<'a>(meanings: &[Meaning<'a>]) -> FxHashMap<&'a str, Symbol> {
    let mut symbols = FxHashMap::<&str, Symbol>::default();
    for meaning in meanings {
        let (names, linkage) = match meaning {
            Meaning::Declare(names, linkage) => (&names[..], *linkage),
            Meaning::Entry(name, linkage) | Meaning::Alias { name, linkage, .. } => {
                (std::slice::from_ref(name), *linkage)
            }
            _ => (&[][..], Linkage::Local),
        };
        for name in names {
            let known = &mut symbols.entry(name).or_default().linkage;
            *known = if linkage > *known { linkage } else { *known };
        }
        match meaning {
            Meaning::Label(name) => symbols.entry(name).or_default().is_label = true,
            Meaning::Function(name) => symbols.entry(name).or_default().is_function = true,
            Meaning::End(name) => symbols.entry(name).or_default().has_end = true,
            Meaning::Code(transfers) => {
                let called = transfers.iter().filter(|(transfer, _)| *transfer == Transfer::Call);
                called.for_each(|(_, name)| symbols.entry(name).or_default().is_function = true);
            }
            _ => {}
        }
    }
    symbols
}

impl<'a> Reader<'a> {
    fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }

    /// Whether it is only a place to jump to, like the top of a loop.
    fn is_plain_label(&self, name: &str) -> bool {
        let symbol = self.symbol(name);
        symbol.is_label && !symbol.is_function && symbol.linkage == Linkage::Local
    }

    fn read(&mut self, statement: &Statement, meaning: &Meaning<'a>) {
        match meaning {
            Meaning::Label(name) if self.is_plain_label(name) => {}
            Meaning::Label(name) | Meaning::Entry(name, _) => {
                // A function that has an explicit end goes on past other entry points.
                let is_kept = |it: &Open| {
                    it.is_empty || self.symbols.get(it.name).is_some_and(|it| it.has_end)
                };
                self.open.retain(is_kept);
                self.open.drain(..self.open.len().saturating_sub(MAX_OPEN - 1));
                let id = self.define(name, None, statement);
                self.open.push(Open { name, id, is_empty: true });
            }
            Meaning::End(name) => {
                let Some(first) = self.open.iter().position(|it| it.name == *name) else { return };
                self.extend(statement.line);
                let inner = self.open.split_off(first).into_iter();
                self.open.extend(inner.filter(|it| {
                    it.name != *name && self.symbols.get(it.name).is_some_and(|it| it.has_end)
                }));
            }
            Meaning::Code(transfers) => self.fill(statement, true, transfers),
            Meaning::Data(names) => self.fill(
                statement,
                false,
                &Vec::from_iter(names.iter().map(|&it| (Transfer::Address, it))),
            ),
            _ => {}
        }
    }

    fn define(
        &mut self,
        name: &str,
        target: Option<&str>,
        &Statement { line, guard, .. }: &Statement,
    ) -> DefinitionId {
        let symbol = self.symbol(name);
        let declaration = match symbol.linkage {
            Linkage::Local => "",
            Linkage::Global => ".globl ",
            Linkage::Weak => ".weak ",
        };
        let signature = format!(
            "{declaration}{name}{}",
            target.map_or(":".to_owned(), |it| format!(" = {it}"))
        );
        let definition = Definition {
            // A label is data, or marks an address, until an instruction follows it.
            kind: if target.is_some() {
                DefinitionKind::Function
            } else {
                DefinitionKind::Variable
            },
            name: self.draft.text(name),
            owner: 0,
            within: 0,
            value: target.map_or(0, |it| self.draft.text(it)),
            signature: self.draft.text(&signature),
            comment: 0,
            is_private: symbol.linkage == Linkage::Local,
            line,
            first_line: line,
            last_line: line,
            guard,
        };
        self.draft.outline.definitions.push(definition);
        self.draft.outline.definitions.len() as DefinitionId
    }

    fn extend(&mut self, line: u32) {
        self.open
            .iter()
            .for_each(|it| self.draft.outline.definitions[it.id as usize - 1].last_line = line);
    }

    fn fill(&mut self, statement: &Statement, is_code: bool, transfers: &[(Transfer, &str)]) {
        self.extend(statement.line);
        for open in self.open.iter_mut().filter(|it| it.is_empty) {
            open.is_empty = false;
            if is_code || self.symbols.get(open.name).is_some_and(|it| it.is_function) {
                self.draft.outline.definitions[open.id as usize - 1].kind =
                    DefinitionKind::Function;
                self.functions.insert(open.name);
            }
        }
        for &(transfer, name) in transfers {
            // A name in capitals is a constant, unless it is called.
            let is_constant =
                transfer == Transfer::Address && !name.bytes().any(|it| it.is_ascii_lowercase());
            let is_loop = transfer == Transfer::Jump && self.open.iter().any(|it| it.name == name);
            if is_constant || is_loop || self.is_plain_label(name) {
                continue;
            }
            let kind =
                if transfer == Transfer::Address { UsageKind::Reference } else { UsageKind::Call };
            for within in self.open.iter().map(|it| it.id).chain(self.open.is_empty().then_some(0))
            {
                add_usage(self.draft, kind, name, within, (statement.line, statement.guard));
            }
        }
    }
}
