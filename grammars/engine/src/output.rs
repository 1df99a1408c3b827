//! The outline under construction.

use std::cell::RefCell;
use std::cmp::Reverse;

use mortise_sdk::outline::{Definition, DefinitionId, GuardId, Outline, Scoping, Text, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::strings::Strings;

pub struct OutlineBuilder {
    pub outline: Outline,
    pub is_module: bool,
    strings: RefCell<Strings>,
    line_ends: Vec<u32>,
    /// The guard of each line, from the regions that were known before parsing. It is empty if
    /// there were none.
    line_guards: Vec<GuardId>,
    /// It is `Some` if the file is parsed in several views.
    seen: Option<Seen>,
}

/// What earlier views have already added, by the offset of its name.
#[derive(Default)]
struct Seen {
    definitions: FxHashMap<usize, DefinitionId>,
    usages: FxHashSet<(usize, DefinitionId, Text)>,
    mentions: FxHashSet<(usize, String)>,
    imports: FxHashSet<usize>,
}

impl OutlineBuilder {
    pub fn new(outline: Outline, source: &str, has_several_views: bool) -> Self {
        let line_ends: Vec<_> =
            memchr::memchr_iter(b'\n', source.as_bytes()).map(|at| at as u32).collect();
        let (mut strings, texts) = (Strings::default(), outline.texts());
        for text in &texts {
            strings.push(text);
        }
        let names = outline.usages.iter().map(|usage| usage.name);
        names.for_each(|name| strings.intern(texts[name as usize], name));
        let line_guards = line_guards(&outline, line_ends.len() as u32 + 1);
        let seen = has_several_views.then(Seen::default);
        Self { outline, is_module: false, strings: strings.into(), line_ends, line_guards, seen }
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.line_ends.partition_point(|&end| (end as usize) < offset) as u32 + 1
    }

    pub fn guard_of_line(&self, line: u32) -> GuardId {
        self.line_guards.get(line as usize).copied().unwrap_or(0)
    }

    /// Adds a string without interning it.
    pub fn push(&self, text: &str) -> Text {
        self.strings.borrow_mut().push(text)
    }

    pub fn replace(&self, index: Text, text: &str) {
        self.strings.borrow_mut().replace(index, text);
    }

    pub fn share(&self, text: &str) -> Text {
        self.strings.borrow_mut().share(text)
    }

    pub fn define(&mut self, offset: usize, definition: Definition) -> DefinitionId {
        let next = self.outline.definitions.len() as DefinitionId + 1;
        let seen = self.seen.as_mut();
        let id = seen.map_or(next, |seen| *seen.definitions.entry(offset).or_insert(next));
        if id == next {
            self.outline.definitions.push(definition);
        }
        id
    }

    pub fn definition(&mut self, id: DefinitionId) -> &mut Definition {
        &mut self.outline.definitions[id as usize - 1]
    }

    pub fn mention(&mut self, offset: usize, mark: &str, usage: Usage) {
        if self.seen.as_mut().is_none_or(|seen| seen.mentions.insert((offset, mark.to_owned()))) {
            self.outline.usages.push(usage);
        }
    }

    pub fn usage(&mut self, offset: usize, usage: Usage) {
        if self
            .seen
            .as_mut()
            .is_none_or(|seen| seen.usages.insert((offset, usage.within, usage.name)))
        {
            self.outline.usages.push(usage);
        }
    }

    pub fn is_new_import(&mut self, offset: usize) -> bool {
        self.seen.as_mut().is_none_or(|seen| seen.imports.insert(offset))
    }

    pub fn finish(self, scoping: Scoping) -> Outline {
        Outline {
            scoping: Some(scoping),
            strings: self.strings.into_inner().finish(),
            ..self.outline
        }
    }
}

/// The innermost region's guard for each line.
fn line_guards(outline: &Outline, lines: u32) -> Vec<GuardId> {
    if outline.regions.is_empty() {
        return Vec::new();
    }
    let mut waiting: Vec<_> = outline.regions.iter().collect();
    waiting.sort_by_key(|it| Reverse((it.first_line, Reverse(it.last_line), it.guard)));
    let mut open = Vec::new();
    let guard_of = |line| {
        while let Some(region) = waiting.pop_if(|region| region.first_line <= line) {
            open.push(region);
        }
        while open.pop_if(|region| region.last_line < line).is_some() {}
        open.last().map_or(0, |region| region.guard)
    };
    (0..=lines).map(guard_of).collect()
}
