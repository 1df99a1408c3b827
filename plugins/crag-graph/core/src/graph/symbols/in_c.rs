//! The references in a file of C to anything but a function. The front end reads the chunks that
//! have the name, or a macro that may lead to it.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_frontend::{Access, Meaning, Mention, Slot};
use rustc_hash::FxHashSet;

use super::references::InFile;
use super::{Doubt, Identity, Reference, ReferenceKind, Subject, Symbol, SymbolKind};
use crate::gaps::Gap;
use crate::graph::{CallGraph, Link};
use crate::index::postings::{InMacro, MacroEvent};
use crate::index::{Dialect, FileId, names_in};
use crate::preprocessor::Mode;

/// A name such as `size_t` is in the bodies of more macros than this.
const MAX_MACROS: usize = 2_000;

impl CallGraph {
    pub(super) fn may_be_c_data(&self, subject: &Subject) -> bool {
        subject.symbols.is_empty() || subject.symbols.iter().any(|it| it.id().is_none())
    }

    /// The macros whose bodies have a word.
    pub(super) fn macro_bodies_with(&self, word: &str) -> Vec<(FileId, InMacro)> {
        self.index.postings::<InMacro>(word).to_vec()
    }

    /// The macros that have the subject's name in their bodies, or use a macro that has.
    pub(super) fn macros_leading_to<'s>(&self, subject: &'s Subject) -> &'s [Rc<str>] {
        subject.macros.get_or_init(|| {
            let (mut names, mut seen) =
                (vec![Rc::<str>::from(&*subject.name)], FxHashSet::default());
            let mut next = 0;
            while let Some(word) = names.get(next).filter(|_| self.may_be_c_data(subject)).cloned()
            {
                let is_wanted = |(file, by): &(FileId, InMacro)| {
                    (if next == 0 { self.may_be_in_body(subject, by) } else { !by.is_member })
                        && !self.preprocessor.is_left_out(*file)
                };
                let outer = self.macro_bodies_with(&word).into_iter().filter(is_wanted);
                names.extend(outer.map(|(_, it)| it.name).filter(|it| seen.insert(it.clone())));
                next += 1;
                if names.len() > MAX_MACROS {
                    self.index.gaps.report(Gap::Limit("over 2,000 macros lead to the name"));
                    break;
                }
            }
            names.split_off(1)
        })
    }

    fn may_be_in_body(&self, subject: &Subject, by: &InMacro) -> bool {
        !by.is_member
            || subject.symbols.is_empty()
            || subject.symbols.iter().any(|it| it.kind == SymbolKind::Field)
    }

    /// The lines of code that have one of these words.
    pub(super) fn lines_with_words(&self, file: FileId, words: &[&str]) -> Vec<u32> {
        let (Some(source), words) =
            (self.index.source(file), FxHashSet::from_iter(words.iter().map(|it| it.as_bytes())))
        else {
            return Vec::new();
        };
        let mut lines: Vec<u32> =
            source.words().filter(|(word, _)| words.contains(word)).map(|it| it.1).collect();
        lines.dedup();
        lines
    }

    /// The mentions of a name in a chunk, or else all declarations, in each unit that compiles it.
    pub(super) fn c_mentions(
        &self,
        file: FileId,
        chunk: usize,
        name: Option<&str>,
        mode: Mode,
    ) -> Vec<Mention> {
        let (preprocessor, mut found) = (&self.preprocessor, Vec::new());
        let units = match mode {
            Mode::Configured => preprocessor
                .instances(file)
                .iter()
                .map(|(unit, holds)| (preprocessor.unit(*unit), holds.clone()))
                .collect(),
            Mode::Symbolic => vec![(preprocessor.unit_for(file), Cond::False)],
        };
        preprocessor.add_work(1);
        for (unit, holds) in units {
            preprocessor.compile(&unit, mode, |it| {
                for &visit in
                    it.unit.visits(file).iter().filter(|&&visit| !it.unit.is_embedded(visit))
                {
                    let (mentions, is_whole) =
                        it.mentions(visit, chunk, name.map(mortise_cpp::Symbol::new));
                    found.extend(
                        mentions
                            .into_iter()
                            .map(|it| Mention { condition: holds.clone().and(it.condition), ..it }),
                    );
                    if !is_whole {
                        self.index.gaps.report(Gap::Limit(
                            "a macro is too large, or can be defined in too many ways",
                        ));
                    }
                }
            });
        }
        found
    }

    pub(super) fn c_references(
        &self,
        subject: &Subject,
        file: FileId,
        lists_inactive: bool,
    ) -> InFile {
        let mut found = InFile::default();
        if !self.may_be_c_data(subject) {
            return found;
        }
        let name = &*subject.name;
        let macros = self.macros_leading_to(subject).iter().map(|it| &**it);
        let is_c = self.index.head(file).dialect == Some(Dialect::C);
        let is_live = |line: u32| {
            self.preprocessor.state(file, &[self.index.guard_of_line(file, line)]).is_live()
        };
        let lines = if is_c {
            self.lines_with_words(file, &Vec::from_iter(macros.chain([name])))
        } else {
            Vec::new()
        };
        let (live, dead): (Vec<u32>, Vec<u32>) = lines.into_iter().partition(|&it| is_live(it));
        found.has_hidden = !dead.is_empty()
            && self.lines_with_words(file, &[name]).iter().any(|it| dead.contains(it));
        for (mode, lines) in [(Mode::Configured, live), (Mode::Symbolic, dead)]
            .into_iter()
            .take(1 + usize::from(lists_inactive))
        {
            let mut chunks: Vec<usize> = lines
                .into_iter()
                .flat_map(|it| self.chunks_on(file, it, it))
                .map(|it| it.index)
                .collect();
            chunks.dedup();
            let mentions =
                chunks.into_iter().flat_map(|it| self.c_mentions(file, it, Some(name), mode));
            found.references.extend(mentions.filter_map(|it| self.c_reference(subject, file, &it)));
        }
        found.references.extend(self.in_directives(subject, file));
        found
    }

    fn c_reference(&self, subject: &Subject, file: FileId, mention: &Mention) -> Option<Reference> {
        let kind = match (mention.access, mention.meaning) {
            (Access::Define | Access::Declare, _) => return None,
            (_, Meaning::Tag | Meaning::Typedef { .. }) => ReferenceKind::Type,
            (Access::Write, _) => ReferenceKind::Write,
            (Access::Call, _) => ReferenceKind::Call,
            (Access::Address, _) | (_, Meaning::Function) => ReferenceKind::Reference,
            (Access::Read, _) => ReferenceKind::Read,
        };
        let doubt = match mention.meaning {
            Meaning::Member { record: None } => Some(Doubt::UnknownReceiver),
            Meaning::Undeclared if !subject.symbols.is_empty() => Some(Doubt::Unresolved),
            _ => None,
        };
        let is_meant = match mention.meaning {
            Meaning::Undeclared | Meaning::Member { .. } | Meaning::Tag | Meaning::Function
                if subject.is_removed =>
            {
                true
            }
            _ if subject.is_removed => false,
            Meaning::Function => subject.symbols.is_empty(),
            _ => {
                subject.is_whole_name
                    || subject
                        .symbols
                        .iter()
                        .any(|it| self.is_meaning_of(subject, it, file, mention.meaning))
            }
        };
        let reference = self.reference(
            file,
            mention.line,
            kind,
            [0, self.index.guard_of_line(file, mention.line)],
        );
        let (through, residual) = (
            mention.through.map(|it| it.as_str().into()),
            reference.residual.clone().and(mention.condition.clone()),
        );
        is_meant.then_some(Reference { doubt, through, residual, ..reference })
    }

    fn is_meaning_of(
        &self,
        subject: &Subject,
        symbol: &Symbol,
        file: FileId,
        used: Meaning,
    ) -> bool {
        let Identity::Parsed(own) = symbol.identity else { return false };
        let is_visible = || {
            !subject.is_in_one_file
                || self.preprocessor.contains(&self.preprocessor.unit_for(file), symbol.file)
        };
        match (own, used) {
            (Meaning::Variable { .. } | Meaning::Macro(_), _) if own == used => true,
            (Meaning::Member { .. }, Meaning::Member { record: None }) => {
                self.preprocessor.may_see(file, symbol.file)
            }
            (Meaning::Member { .. }, Meaning::Undeclared) => false,
            (_, Meaning::Undeclared) => true,
            (Meaning::Typedef { .. }, Meaning::Typedef { .. }) => is_visible(),
            // A pointer to a struct needs no definition in sight.
            (Meaning::Tag, Meaning::Tag) => {
                is_visible()
                    || self.index.postings::<crate::index::postings::MayDeclare>(&symbol.name).len()
                        == 1
            }
            _ => own == used && is_visible(),
        }
    }

    /// The `#if` lines that test a macro, and the `#define` lines whose bodies have the name.
    fn in_directives(&self, subject: &Subject, file: FileId) -> Vec<Reference> {
        let (head, name, mut found) = (self.index.head(file), &*subject.name, Vec::new());
        let is_visible =
            |it: &Symbol| it.kind == SymbolKind::Macro && self.preprocessor.may_see(file, it.file);
        if subject.is_whole_name || subject.symbols.iter().any(is_visible) {
            let tests = head
                .guards
                .iter()
                .filter(|it| !it.is_branch && names_in(&it.expression).any(|it| it == name));
            let written = tests.filter(|it| self.source_line(file, it.line).contains(name));
            found.extend(
                written
                    .map(|it| self.reference(file, it.line, ReferenceKind::Read, [0, it.parent])),
            );
        }
        let is_member = subject.symbols.iter().all(|it| it.kind == SymbolKind::Field)
            && !subject.symbols.is_empty();
        let bodies = self.index.postings::<InMacro>(name);
        for (_, by) in bodies.iter().filter(|(own, by)| {
            *own == file && self.may_be_in_body(subject, by) && (by.is_member || !is_member)
        }) {
            let events = self.index.postings::<MacroEvent>(&by.name);
            let starts = events
                .iter()
                .filter(|(own, it)| *own == file && it.guard == by.guard)
                .map(|(_, it)| it.line);
            let source = self.index.source(file);
            for (_, first, last) in
                starts.filter_map(|line| source.as_ref()?.macros_on(line, line).next())
            {
                let has_name = |&line: &u32| {
                    source.as_ref().is_some_and(|it| {
                        it.words_on(line, line)
                            .iter()
                            .skip(if line == first { 2 } else { 0 })
                            .any(|it| *it == name.as_bytes())
                    })
                };
                let doubt =
                    Some(if by.is_member { Doubt::UnknownReceiver } else { Doubt::Unresolved });
                found.extend((first..=last).filter(has_name).map(|line| Reference {
                    doubt,
                    ..self.reference(file, line, ReferenceKind::Reference, [0, by.guard])
                }));
            }
        }
        found
    }

    /// The places that store a function in a member of a struct.
    pub(super) fn stored_functions(&self, subject: &Subject) -> Vec<Reference> {
        let slot = |it: &Symbol| match it.identity {
            Identity::Parsed(Meaning::Member { record })
                if it.is_live() && may_hold_function(&it.signature) =>
            {
                Some(Slot::Member { record, member: mortise_cpp::Symbol::new(&it.name) })
            }
            _ => None,
        };
        let reference = |link: &Link| {
            let doubt = matches!(link.slot, Some(Slot::Member { record: None, .. }))
                .then_some(Doubt::UnknownReceiver);
            let implementation = Some(*self.targets(link).first()?);
            Some(Reference {
                kind: ReferenceKind::Implementation,
                doubt,
                implementation,
                ..Reference::of(link)
            })
        };
        subject
            .symbols
            .iter()
            .filter_map(slot)
            .flat_map(|it| self.stores(it).to_vec())
            .filter_map(|it| reference(&it))
            .collect()
    }
}

fn may_hold_function(declaration: &str) -> bool {
    let plain = [
        "struct ",
        "union ",
        "enum ",
        "unsigned ",
        "int ",
        "long ",
        "char ",
        "bool ",
        "const char ",
    ];
    declaration.contains('(') || !plain.iter().any(|it| declaration.starts_with(it))
}
