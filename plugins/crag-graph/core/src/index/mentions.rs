//! What the search for references needs: the names that each file uses, and its HTTP routes.
//!
//! A language with scopes stores each mention. C only posts which files have a name, since the
//! front end must read them anyway.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::postings::{Accessed, MayDeclare, Routed};
use super::segment::SegmentBuilder;
use super::{Body, FileId, GuardId, IndexReader, Text};
use crate::ports::outline::{Outline, Usage, UsageKind, split};

pub const TABLE: &str = "mentions";
/// A route has this look-alike for a dot that is part of a name, as in R.
const INNER_DOT: char = '\u{2024}';
/// The arguments of a call that may have any.
const UNKNOWN: &str = "*=";

#[derive(Default, Serialize, Deserialize)]
pub struct Mentions {
    strings: String,
    pub all: Vec<Mention>,
    /// A hash of each mention's name, since a file is often searched for many.
    #[serde(skip)]
    hashes: OnceCell<Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MentionKind {
    Read,
    Write,
    Call,
    /// A member that a literal sets. If its type has none of that name, it is a map's key.
    Key,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mention {
    pub kind: MentionKind,
    /// The route to the name, case-folded if the language does so.
    route: Text,
    /// An index into [`Body::definitions`].
    pub within: u32,
    pub line: u32,
    pub guard: GuardId,
}

impl Mentions {
    /// The route to the receiver, which is empty for a bare name, and the name.
    pub fn parts(&self, mention: &Mention) -> (&str, &str) {
        let mut words = self.words(mention);
        (words.next().unwrap_or_default(), words.next().unwrap_or_default())
    }

    /// The mentions of any of these names, in order.
    pub fn named<'a>(&'a self, names: &'a [Rc<str>]) -> impl Iterator<Item = &'a Mention> {
        let hash = |name: &str| FxBuildHasher.hash_one(name) as u32;
        let hashes =
            self.hashes.get_or_init(|| self.all.iter().map(|it| hash(self.parts(it).1)).collect());
        let wanted: Vec<u32> = names.iter().map(|it| hash(it)).collect();
        let likely = self.all.iter().zip(hashes).filter(move |(_, it)| wanted.contains(it));
        likely.map(|(it, _)| it).filter(|it| names.iter().any(|name| **name == *self.parts(it).1))
    }

    /// The arguments of a call, in a language that has overloads.
    pub fn arguments(&self, mention: &Mention) -> Option<&str> {
        self.words(mention).nth(2)
    }

    fn words(&self, mention: &Mention) -> impl Iterator<Item = &str> {
        let Text { start, length } = mention.route;
        let route = self.strings.get(start as usize..start.saturating_add(length) as usize);
        split(route.unwrap_or_default(), b' ')
    }
}

/// The names that a file of C may declare.
pub fn declared_words<'a>(outline: &Outline, texts: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let lists = outline.mentions.iter().filter_map(|it| texts.get(it.qualifier as usize));
    lists.filter_map(|it| it.strip_prefix("@declares ")).flat_map(|it| split(it, b' '))
}

/// Posts a file's names and routes. The outline must have been validated.
pub(super) fn encode(
    file: FileId,
    (outline, texts): (&Outline, &[&str]),
    body: &Body,
    postings: &mut SegmentBuilder,
) -> Mentions {
    let marked = |it: &Usage| texts[it.qualifier as usize].split_once(' ').unwrap_or_default();
    let Some(scope) = &body.scope else {
        declared_words(outline, texts).for_each(|it| postings.post(it, file, &MayDeclare));
        let lists = outline.mentions.iter().map(marked).filter(|(mark, _)| *mark == "@words");
        lists.flat_map(|(_, it)| split(it, b' ')).for_each(|it| postings.post(it, file, &Accessed));
        return Mentions::default();
    };
    let (mut mentions, mut kept) = (Mentions::default(), vec![None; texts.len()]);
    let within = |it: &Usage| it.within.checked_sub(1).unwrap_or(outline.definitions.len() as u32);
    let keep = |strings: &mut String, receiver: &str, name: &str, arguments: &str| {
        let start = strings.len() as u32;
        strings.extend([&*scope.fold(receiver), " ", &scope.fold(name).replace(INNER_DOT, ".")]);
        strings.extend([" ", arguments].into_iter().filter(|_| arguments != UNKNOWN));
        Text { start, length: strings.len() as u32 - start }
    };
    for given in &outline.mentions {
        let ((mark, text), line, guard) = (marked(given), given.line, given.guard);
        let kind = match mark {
            "@read" => MentionKind::Read,
            "@write" => MentionKind::Write,
            "@call" => MentionKind::Call,
            "@key" => MentionKind::Key,
            "@route" => {
                postings.post("", file, &Routed { route: text.into(), line, guard });
                continue;
            }
            _ => continue,
        };
        let (text, arguments) = text.split_once(' ').unwrap_or((text, UNKNOWN));
        let (receiver, name) = text.rsplit_once('.').unwrap_or(("", text));
        let route = *kept[given.qualifier as usize]
            .get_or_insert_with(|| keep(&mut mentions.strings, receiver, name, arguments));
        mentions.all.push(Mention { kind, route, within: within(given), line, guard });
    }
    for given in outline.usages.iter().filter(|_| outline.mentions.is_empty()) {
        let kind =
            if given.kind == UsageKind::Reference { MentionKind::Read } else { MentionKind::Call };
        let route = keep(
            &mut mentions.strings,
            texts[given.qualifier as usize],
            texts[given.name as usize],
            UNKNOWN,
        );
        mentions.all.push(Mention {
            kind,
            route,
            within: within(given),
            line: given.line,
            guard: given.guard,
        });
    }

    let imported =
        scope.imports.iter().flat_map(|it| [it.name, it.alias]).map(|it| scope.fold(body.text(it)));
    let names: FxHashSet<_> =
        mentions.all.iter().map(|it| mentions.parts(it).1.into()).chain(imported).collect();
    names.iter().filter(|it| !it.is_empty()).for_each(|it| postings.post(it, file, &Accessed));
    mentions
}

impl IndexReader {
    pub fn mentions(&self, file: FileId) -> Rc<Mentions> {
        self.mentions.limit(super::reader::MAX_BODIES);
        let read = || {
            if self.head(file).has_scope { self.record(TABLE, file) } else { Mentions::default() }
        };
        self.mentions.get_or(file, || Rc::new(read()))
    }
}
