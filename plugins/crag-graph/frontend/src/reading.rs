//! One reading of some active text: its tokens after macro expansion.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{
    Expansion, Kind, Lookup, Macro, Macros, Symbol, Tag, Token, TooLarge, expand, sym,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::choices::{Choice, Choices};
use crate::chunks::Role;
use crate::tags::Tags;
use crate::unit::{Binding, RegionId, Segment, bounded};
use crate::{Compilation, Initial, Position, VisitId};

/// The expander may copy this many tokens, plus a multiple of its input.
const BASE_BUDGET: usize = 6_000_000;
const BUDGET_PER_TOKEN: usize = 64;
/// After this many macro bombs in a unit, the rest get a hundredth of the budget.
const MAX_FULL_BUDGETS: u32 = 3;

/// Some bytes of one visit, with all that they include.
#[derive(Clone)]
pub(crate) struct Span {
    pub visit: VisitId,
    pub bytes: Range<u32>,
    /// The line at the start of `bytes`.
    pub line: u32,
}

/// A token as it is written.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub symbol: Symbol,
    pub is_name: bool,
    /// Its line in the span's file. For included text, that is the line of the `#include`.
    pub line: u32,
    pub segment: u32,
    /// Its line in its own file.
    pub own_line: u32,
}

#[derive(Default)]
pub(crate) struct Reading {
    pub tokens: Vec<Token>,
    pub expansions: Vec<Expansion>,
    pub places: Vec<Place>,
    pub tags: Tags,
    /// The innermost region around all of the text. Tags are relative to it.
    pub region: RegionId,
    /// The condition that a macro which was expanded is defined in some way that is not known.
    pub doubt: Option<Cond>,
    /// The same for each such macro.
    pub doubts: FxHashMap<Symbol, Cond>,
}

/// The definitions that a macro may have, under conditions that exclude each other.
pub(crate) struct Alternatives {
    all: Vec<(Cond, Option<Rc<Macro>>)>,
    /// The condition that none of them applies.
    otherwise: Cond,
}

pub(crate) struct Reader<'a> {
    compilation: &'a Compilation<'a>,
    choices: &'a mut Choices,
    reading: Reading,
    /// For each region, its tag, or `None` if this reading leaves it out.
    regions: FxHashMap<RegionId, Option<Tag>>,
    counter: u32,
    /// The macros to leave as they are.
    pub is_kept: Option<&'a dyn Fn(&Macro) -> bool>,
    /// A definition to use in place of whichever is in effect.
    pub forced: Option<Rc<Macro>>,
}

impl<'a> Reader<'a> {
    pub fn new(compilation: &'a Compilation<'a>, choices: &'a mut Choices) -> Self {
        let (reading, regions, counter, is_kept, forced) = Default::default();
        Self { compilation, choices, reading, regions, counter, is_kept, forced }
    }

    pub fn read(self, span: &Span) -> Result<Reading, TooLarge> {
        self.read_all(std::slice::from_ref(span))
    }

    pub fn read_all(mut self, spans: &[Span]) -> Result<Reading, TooLarge> {
        let mut input = Vec::new();
        spans.iter().for_each(|span| self.gather(span, &mut input));
        self.expand(input)
    }

    fn gather(&mut self, span: &Span, input: &mut Vec<Token>) {
        let unit = self.compilation.unit;
        let visit = &unit.visits[span.visit as usize];
        let directive = |segment: u32| {
            &visit.source.directives[unit.segments[segment as usize].directive as usize]
        };
        let own = |offset: u32| {
            let index = visit.segments.partition_point(|&it| directive(it).start < offset);
            visit.segments[index.min(visit.segments.len() - 1)]
        };
        // The text that a file includes may come before any of its own.
        let first = if span.bytes == (0..u32::MAX) {
            visit.first_segment
        } else {
            own(span.bytes.start + 1)
        };
        let segments = first..=own(span.bytes.end);
        let with_text = segments.filter(|&it| unit.segments[it as usize].has_text);
        self.reading.region = self.common_region(span, with_text.clone());
        for segment in with_text {
            let Segment { visit: owner, directive, region, .. } = unit.segments[segment as usize];
            let (source, is_own) = (&unit.visits[owner as usize].source, owner == span.visit);
            let (bytes, line) =
                if is_own { (span.bytes.clone(), span.line) } else { (0..u32::MAX, 1) };
            let mut lexer = source.lexer_before(directive as usize, bytes, line).peekable();
            let include_line = (!is_own).then(|| self.include_line(span.visit, owner));
            let Some(tag) = lexer.peek().and_then(|_| self.region_tag(region)) else { continue };
            for lexeme in lexer {
                let mut token =
                    Token::of(lexeme, &source.text).spaced(lexeme.is_spaced || lexeme.starts_line);
                (token.place, token.tag) = (self.reading.places.len() as u32, tag);
                let line = include_line.unwrap_or(lexeme.line);
                self.reading.places.push(Place {
                    symbol: token.symbol,
                    is_name: token.kind == Kind::Name,
                    line,
                    segment,
                    own_line: lexeme.line,
                });
                input.push(token);
            }
        }
    }

    /// Reads tokens that are not in any file, as if they came after the unit's last line.
    pub fn read_at_end(mut self, input: Vec<Token>, line: u32) -> Result<Reading, TooLarge> {
        let segment = self.compilation.unit.segments.len() as u32 - 1;
        self.reading.places.push(Place {
            symbol: sym::EMPTY,
            is_name: false,
            line,
            segment,
            own_line: line,
        });
        self.expand(input)
    }

    fn expand(mut self, input: Vec<Token>) -> Result<Reading, TooLarge> {
        let bombs = &self.compilation.declarations.bombs;
        let base = if bombs.get() < MAX_FULL_BUDGETS { BASE_BUDGET } else { BASE_BUDGET / 100 };
        let budget = base + BUDGET_PER_TOKEN * input.len();
        let expanded =
            expand(input, &mut self, budget).inspect_err(|_| bombs.set(bombs.get() + 1))?;
        Ok(Reading { tokens: expanded.tokens, expansions: expanded.expansions, ..self.reading })
    }

    /// The line in `outer` of the `#include` that leads to `inner`.
    fn include_line(&self, outer: VisitId, mut inner: VisitId) -> u32 {
        let visits = &self.compilation.unit.visits;
        while let Some((includer, line)) = visits[inner as usize].included_at {
            if includer == outer {
                return line;
            }
            inner = includer;
        }
        0
    }

    fn common_region(&self, span: &Span, segments: impl Iterator<Item = u32>) -> RegionId {
        let unit = self.compilation.unit;
        let source = &unit.visits[span.visit as usize].source;
        let own = segments.map(|it| unit.segments[it as usize]).filter(|it| {
            it.visit == span.visit
                && source
                    .lexer_before(it.directive as usize, span.bytes.clone(), span.line)
                    .next()
                    .is_some()
        });
        let common = own.map(|it| it.region).reduce(|mut common, region| {
            while !unit.regions.is_implied(common, region) {
                common = unit.regions.parent(common);
            }
            common
        });
        common.unwrap_or_default()
    }

    fn region_tag(&mut self, mut region: RegionId) -> Option<Tag> {
        let (regions, mut unknown) = (&self.compilation.unit.regions, Vec::new());
        let mut tag = loop {
            match self.regions.get(&region) {
                _ if regions.is_implied(region, self.reading.region) => break Some(0),
                Some(&known) => break known,
                None => unknown.push(region),
            }
            region = regions.parent(region);
        };
        for region in unknown.into_iter().rev() {
            let own = regions.own(region);
            tag = tag.filter(|_| !regions.splits_syntax(region) || self.holds(own)).map(|outer| {
                let outer = self.reading.tags.condition(outer).clone();
                self.reading
                    .tags
                    .of(bounded(outer, region, self.compilation.environment).and(own.clone()))
            });
            self.regions.insert(region, tag);
        }
        tag
    }

    /// Decides a condition for this reading, consistently with its negation.
    fn holds(&mut self, cond: &Cond) -> bool {
        let negated = cond.negated();
        let is_key = FxBuildHasher.hash_one(cond) < FxBuildHasher.hash_one(&negated);
        let choice = Choice::Branch(if is_key { cond.clone() } else { negated });
        let (yes, no) = (usize::from(is_key), usize::from(!is_key));
        self.choices.pick(&choice, &[yes, no]) == yes
    }

    #[cold]
    fn choose(&mut self, name: Token, at: Position) -> Lookup {
        let time = self.compilation.unit.history.latest(name.symbol, at.time);
        // Under a partial config, this is nearly every name.
        if time == 0 && !self.compilation.environment.initial(name.symbol).has_definition() {
            return Lookup::Undefined;
        }
        let alternatives = self.compilation.alternatives(name.symbol, at, time);
        let context = self.reading.tags.condition(name.tag).clone();
        let is_possible =
            |&index: &usize| !context.clone().and(alternatives.all[index].0.clone()).is_false();
        let possible: Vec<usize> = (0..alternatives.all.len()).filter(is_possible).collect();
        if possible.iter().all(|&index| alternatives.all[index].1.is_none()) {
            return Lookup::Undefined;
        }
        let picked = self.choices.pick(&Choice::Macro(name.symbol, time), &possible);
        let (holds, Some(definition)) = alternatives.all[picked].clone() else {
            return Lookup::Undefined;
        };
        if definition.parameters.is_some() && !alternatives.otherwise.is_false() {
            self.reading.doubt.get_or_insert_with(|| alternatives.otherwise.clone());
            self.reading.doubts.insert(name.symbol, alternatives.otherwise.clone());
        }
        // A definition that is not known is taken to treat its arguments as this one does.
        let arguments = self.reading.tags.of(holds.clone().or(alternatives.otherwise.clone()));
        Lookup::Choice { definition, body: self.reading.tags.of(holds), arguments }
    }

    #[cold]
    fn built_in(&mut self, name: Token) -> Lookup {
        let Place { segment, own_line, .. } = self.reading.places[name.place as usize];
        let number = |number: u32| Lookup::Token(Kind::Number, Symbol::new(number.to_string()));
        match name.symbol {
            sym::LINE => number(own_line),
            sym::COUNTER => {
                self.counter += 1;
                number(self.counter - 1)
            }
            _ => {
                let Compilation { unit, environment, .. } = self.compilation;
                let file = unit.visits[unit.segments[segment as usize].visit as usize].source.file;
                Lookup::Token(Kind::String, Symbol::new(format!("\"{}\"", environment.path(file))))
            }
        }
    }
}

impl Macros for Reader<'_> {
    fn look_up(&mut self, name: Token) -> Lookup {
        let Compilation { unit, environment, .. } = *self.compilation;
        let at = unit.start_of(self.reading.places[name.place as usize].segment);
        let found = match (name.symbol, unit.binding(name.symbol, at, environment)) {
            (sym::LINE | sym::COUNTER | sym::FILE, _) => return self.built_in(name),
            // The macros behind these tests cannot keep an option symbolic.
            (sym::IS_ENABLED | sym::IS_BUILTIN | sym::IS_MODULE | sym::IS_REACHABLE, binding)
                if !matches!(binding, Binding::Macro(_)) || !environment.is_closed() =>
            {
                return Lookup::Operator;
            }
            (symbol, _)
                if let Some(forced) = self.forced.as_ref().filter(|it| it.name == symbol) =>
            {
                return Lookup::Macro(forced.clone());
            }
            (_, Binding::Undefined) => return Lookup::Undefined,
            (_, Binding::Macro(definition)) => Lookup::Macro(definition),
            (_, Binding::Open) => self.choose(name, at),
        };
        match (&found, self.is_kept) {
            (Lookup::Macro(definition) | Lookup::Choice { definition, .. }, Some(is_kept))
                if is_kept(definition) =>
            {
                Lookup::Undefined
            }
            _ => found,
        }
    }

    fn both(&mut self, first: Tag, second: Tag) -> Tag {
        self.reading.tags.both(first, second)
    }
}

impl Compilation<'_> {
    fn alternatives(&self, name: Symbol, at: Position, time: u32) -> Rc<Alternatives> {
        let cache = &self.declarations.alternatives;
        if let Some(known) = cache.borrow().get(&(name, time, at.region)) {
            return known.clone();
        }
        let active = self.unit.active_macros(name, at, self.environment).into_iter();
        let mut cases: Vec<_> = active.map(|it| (it.holds, it.definition)).collect();
        match self.environment.initial(name) {
            Initial::Macro(definition) => cases.push((Cond::True, Some(definition))),
            Initial::Open(open) => cases.extend(open.iter().map_while(|(holds, meaning)| {
                Some((holds.clone(), Initial::definition(name, meaning)?))
            })),
            Initial::Undefined => {}
        }
        // Where it is not a macro, the name must be something else for the code to compile.
        let is_declared =
            self.environment.is_function(name) || !self.declaring(name, Role::Ordinary).is_empty();
        cases.push((Cond::True, None));
        let (mut all, mut remaining, mut otherwise) =
            (Vec::<(Cond, Option<Rc<Macro>>)>::new(), Cond::True, Cond::False);
        for (holds, definition) in cases {
            let applies = remaining.clone().and(holds.clone());
            remaining = remaining.and(holds.negated());
            let is_same = |other: &Option<Rc<Macro>>| match (other, &definition) {
                (Some(a), Some(b)) => a.is_equivalent(b),
                (a, b) => a.is_none() && b.is_none(),
            };
            match all.iter_mut().find(|(_, other)| is_same(other)) {
                _ if applies.is_false() => {}
                _ if definition.is_none() && !is_declared => otherwise = otherwise.or(applies),
                Some((cond, _)) => *cond = cond.clone().or(applies),
                None => all.push((applies, definition)),
            }
        }
        let alternatives = Rc::new(Alternatives { all, otherwise });
        cache.borrow_mut().insert((name, time, at.region), alternatives.clone());
        alternatives
    }
}
