//! What a change reaches: the users of the changed symbols, their users, and so on.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::symbols::{Namesakes, Reference, ReferenceKind, Subject, Symbol, SymbolKind};
use super::{CallGraph, EntryKind};
use crate::index::FileId;
use crate::word_list;

const MAX_REACHED: usize = 20_000;
/// The search goes on until it has expanded about this many chunks of C.
const MAX_WORK: usize = 40_000;
/// The standard libraries call these through interfaces that the tree does not have.
const PROTOCOL_METHODS: &str = "Close Error Format Get GoString Is Len Less Pop Push Read ServeHTTP Set String Swap Unwrap Write \
    call close compareTo drop equals fmt from hashCode next run toString";

/// Code that uses a changed symbol, directly or not.
pub struct Reached {
    /// It is `None` for code at the top of a file.
    pub symbol: Option<Symbol>,
    pub reference: Reference,
    pub depth: u32,
    /// The symbol that it uses.
    pub via: String,
    /// Whether a step on the way may lead elsewhere.
    pub is_doubtful: bool,
}

#[derive(Default)]
pub struct Impact {
    /// Nearest first. What is certain comes before what is doubtful.
    pub reached: Vec<Reached>,
    /// The depth at which a limit stopped the search.
    pub stopped_at: Option<u32>,
}

struct Step {
    subject: Subject,
    depth: u32,
    is_doubtful: bool,
}

impl CallGraph {
    pub fn impact(&self, changed: Vec<Subject>) -> Impact {
        self.keeping_resolutions(|| self.follow_users(changed))
    }

    fn follow_users(&self, changed: Vec<Subject>) -> Impact {
        let key = |it: &Symbol| (it.file, it.line, it.name.clone());
        let mut seen: FxHashSet<(FileId, u32, String)> =
            changed.iter().flat_map(|it| &it.symbols).map(key).collect();
        let mut steps: VecDeque<Step> = changed
            .into_iter()
            .map(|subject| Step { subject, depth: 1, is_doubtful: false })
            .collect();
        let (mut impact, last_work) = (Impact::default(), self.preprocessor.work() + MAX_WORK);
        let (mut doubtful, mut namesakes) = (VecDeque::<Reached>::new(), Namesakes::default());
        loop {
            let mut arrivals = Vec::new();
            if let Some(Step { subject, depth, is_doubtful }) = steps.pop_front() {
                if depth > 1
                    && (impact.reached.len() > MAX_REACHED || self.preprocessor.work() > last_work)
                {
                    impact.stopped_at = Some(depth - 1);
                    break;
                }
                let via = subject.symbols.first().map_or(subject.name.clone(), Symbol::label);
                for reference in self.users(&subject, &mut namesakes) {
                    let (symbol, is_new_doubt) = (
                        self.symbol_around(reference.file, reference.line),
                        reference.doubt.is_some() && !is_doubtful,
                    );
                    let is_doubtful = is_doubtful || is_new_doubt;
                    let reached =
                        Reached { symbol, reference, depth, via: via.clone(), is_doubtful };
                    if is_new_doubt { doubtful.push_back(reached) } else { arrivals.push(reached) }
                }
            } else if doubtful.is_empty() {
                break;
            } else {
                arrivals.extend(doubtful.drain(..));
            }
            for reached in arrivals {
                if seen.insert(
                    reached.symbol.as_ref().map_or((reached.reference.file, 0, String::new()), key),
                ) {
                    let step = |it: &Symbol| Step {
                        subject: Subject::of(it.clone()),
                        depth: reached.depth + 1,
                        is_doubtful: reached.is_doubtful,
                    };
                    steps.extend(reached.symbol.as_ref().map(step));
                    impact.reached.push(reached);
                }
            }
        }
        impact.reached.sort_by_key(|it| (it.is_doubtful, it.depth));
        impact
    }

    /// The references that may run or depend on the subject.
    fn users(&self, subject: &Subject, namesakes: &mut Namesakes) -> Vec<Reference> {
        let is_use =
            |it: &Reference| it.kind != ReferenceKind::Import || subject.symbols.is_empty();
        let (mut found, has_more) = self.new_references(subject, namesakes);
        found.retain(|it| {
            is_use(it)
                && (it.kind != ReferenceKind::Implementation
                    || subject.symbols.iter().any(|it| it.kind == SymbolKind::Type))
        });
        for symbol in subject.symbols.iter().filter(|it| it.kind == SymbolKind::Function) {
            let is_constructor = self.is_constructor(symbol);
            let is_unused = found.is_empty() && !has_more;
            let is_implicit = is_unused
                || symbol.name.starts_with("__") && symbol.name.ends_with("__")
                || symbol.name.contains("arshal")
                || word_list::has(PROTOCOL_METHODS, &symbol.name);
            let Some(id) =
                symbol.id().filter(|_| (is_constructor || is_implicit) && !self.is_test(symbol))
            else {
                continue;
            };
            // What is called without its name runs wherever its class, or the function around it, is used.
            let outer = self.outer_function(id).filter(|_| is_unused);
            for holder in self.classes_of(id).into_iter().chain(outer).map(|it| self.symbol(it)) {
                let doubt =
                    (!is_constructor && outer.is_none()).then_some(super::symbols::Doubt::Dispatch);
                let own = self.reference(
                    holder.file,
                    holder.line,
                    ReferenceKind::Reference,
                    [holder.guard, 0],
                );
                found.push(Reference { doubt, ..own });
                // A test's fixture, such as `setUp`, runs for each test of its class.
                let methods =
                    self.symbols_on(holder.file, holder.line..=holder.last_line).into_iter();
                found.extend(methods.filter(|it| self.is_test(it)).map(|it| {
                    self.reference(it.file, it.line, ReferenceKind::Reference, [it.guard, 0])
                }));
            }
        }
        found
    }

    /// Why a program may start at a line or at the symbol around it, such as `main` or `GET /ping`.
    pub fn entry_role(&self, symbol: Option<&Symbol>, file: FileId, line: u32) -> Option<String> {
        let decorates =
            |line: u32| symbol.is_some_and(|it| (it.first_line..=it.line).contains(&line));
        let is_own = |it: &&super::symbols::Route| {
            it.file == file && (it.line == line || decorates(it.line))
        };
        if let Some(route) = self.routes().iter().find(is_own) {
            return Some(format!("{} {}", route.method, route.path));
        }
        let Some(symbol) = symbol else {
            return self
                .program_starts(&|it| it == file)
                .first()
                .map(|_| EntryKind::Main.name().to_owned());
        };
        let id = symbol.id().filter(|_| symbol.kind == SymbolKind::Function)?;
        let kind = match self.index.head(id.file).has_scope {
            true => matches!(&*symbol.name, "main" | "Main").then_some(EntryKind::Main),
            false => self.entry_kind(id),
        };
        kind.map(|it| it.name().to_owned())
    }
}
