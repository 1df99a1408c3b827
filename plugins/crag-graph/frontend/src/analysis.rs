//! What a chunk defines and uses, merged over all of its readings.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_cpp::{Macro, Origin, Symbol, Token};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::parser::{Parsed, ParsedItem, ParsedUse};
use crate::reading::Reading;
use crate::{Compilation, FileId};

#[derive(Default)]
pub struct Analysis {
    pub items: Vec<Item>,
    pub macro_uses: Vec<MacroUse>,
    /// The written names, by line, that are certainly not a function's use: a macro consumed or
    /// dropped them, they are never evaluated, or they name a variable.
    excluded: FxHashSet<(Symbol, u32)>,
    /// The condition that a macro has a definition that is not known, and keeps what was dropped.
    pub doubt: Option<Cond>,
    /// The limit that cut the analysis short, if one did.
    pub limit: Option<&'static str>,
}

impl Analysis {
    pub fn excludes(&self, name: Symbol, line: u32) -> bool {
        self.excluded.contains(&(name, line))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ItemKind {
    Function,
    /// A variable with an initializer, or text that could not be parsed.
    Data,
    /// Another name for a function, made with `__attribute__((alias))`.
    Alias(Symbol),
}

pub struct Item {
    pub kind: ItemKind,
    pub name: Symbol,
    /// The line of the name, or of the use of the macro that made the name.
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    /// The outermost macro that made the name or the body.
    pub made_by: Option<Symbol>,
    pub is_name_written: bool,
    pub is_body_written: bool,
    pub is_static: bool,
    pub is_weak: bool,
    pub signature: String,
    /// The condition for it to be compiled, given that its unit is.
    pub condition: Cond,
    pub uses: Vec<Use>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseKind {
    Call,
    /// A function as a value. It has a slot if it is stored in one.
    Reference,
    /// A call through a pointer. It has a slot if the pointer comes from one.
    PointerCall,
}

/// A place that holds a function pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// A member of the struct or union of this name, which is `None` if its type is not known.
    Member { record: Option<Symbol>, member: Symbol },
    /// A global variable. `file` tells apart static ones of the same name.
    Variable { name: Symbol, file: Option<FileId> },
}

impl Slot {
    pub fn name(self) -> Symbol {
        let (Self::Member { member: name, .. } | Self::Variable { name, .. }) = self;
        name
    }
}

pub struct Use {
    pub kind: UseKind,
    pub name: Symbol,
    pub line: u32,
    /// The macros that led to it, outermost first. It is empty if the use is written out.
    pub macros: Vec<Rc<Macro>>,
    pub slot: Option<Slot>,
    /// Whether a declaration of the function was found.
    pub is_declared: bool,
    /// Where the unit defines the function, if it does.
    pub definition: Option<Origin>,
    /// The condition for it to be reached, given that its item is compiled.
    pub condition: Cond,
}

pub struct MacroUse {
    pub definition: Rc<Macro>,
    pub line: u32,
    /// The macro that is written on that line, if this use is in the body of another.
    pub within: Option<Symbol>,
    pub condition: Cond,
    /// The condition that none of the macro's known definitions applies.
    pub otherwise: Cond,
}

/// What makes two uses the same: their kind, name, line and slot, and the outermost macro and the
/// innermost one.
type UseKey = (UseKind, Symbol, u32, Option<Slot>, [*const Macro; 2]);

#[derive(Default)]
pub(crate) struct Collector {
    analysis: Analysis,
    items: FxHashMap<(ItemKind, Symbol, u32), usize>,
    /// The index of each use in its item.
    uses: FxHashMap<(usize, UseKey), usize>,
    /// For each use and each condition of its tokens, the condition that control gets there.
    reach: Vec<((usize, usize), Cond, Cond)>,
    reach_indexes: FxHashMap<((usize, usize), Cond), usize>,
    macro_uses: FxHashMap<(*const Macro, u32, Option<Symbol>), usize>,
    surviving: FxHashSet<(Symbol, u32)>,
}

impl Collector {
    pub fn add(&mut self, compilation: &Compilation, Parsed { reading, items, is_dead }: Parsed) {
        let outer = compilation.unit.regions.condition(reading.region, compilation.environment);
        let mut reach = Vec::<((usize, usize), Cond, Cond)>::new();
        let mut indexes = FxHashMap::default();
        for parsed in items {
            let item = self.add_item(&reading, &parsed, &outer);
            for used in parsed.uses {
                let tags = used.tokens.map(|it| reading.tags.condition(it.tag).clone());
                let (id, exists) = (self.add_use(&reading, item, &used), Cond::all(tags));
                let index = *indexes.entry((id, exists.clone())).or_insert(reach.len());
                match reach.get_mut(index) {
                    Some((_, _, known)) => *known = known.clone().or(used.reach),
                    None => reach.push((id, exists, used.reach)),
                }
            }
        }
        // Each reading gives a necessary condition for reaching the same code, so all must hold.
        for (id, exists, own) in reach {
            let index = *self.reach_indexes.entry((id, exists.clone())).or_insert(self.reach.len());
            match self.reach.get_mut(index) {
                Some((_, _, known)) => *known = known.clone().and(own),
                None => self.reach.push((id, exists, own)),
            }
        }
        self.add_macro_uses(&reading);
        self.add_excluded(&reading, &is_dead);
        self.analysis.doubt = self.analysis.doubt.take().or(reading.doubt);
    }

    fn add_item(&mut self, reading: &Reading, parsed: &ParsedItem, outer: &Cond) -> usize {
        let line = |token: Token| reading.places[token.place as usize].line;
        let ParsedItem { kind, name, body, first, last, is_static, is_weak, .. } = *parsed;
        let condition = outer.clone().and(reading.tags.condition(name.tag).clone());
        let items = &mut self.analysis.items;
        let index = *self.items.entry((kind, name.symbol, line(name))).or_insert(items.len());
        if let Some(known) = items.get_mut(index) {
            known.condition = known.condition.clone().or(condition);
            return index;
        }
        let made_by =
            [body, name].into_iter().find_map(|it| chain(reading, it).last().map(|it| it.name));
        items.push(Item {
            kind,
            name: name.symbol,
            line: if body.expansion == 0 { line(name) } else { line(body) },
            first_line: line(first).min(line(name)),
            last_line: line(last).max(line(name)),
            made_by,
            is_name_written: name.expansion == 0,
            is_body_written: body.expansion == 0,
            is_static,
            is_weak,
            signature: parsed.signature.clone(),
            condition,
            uses: Vec::new(),
        });
        index
    }

    fn add_use(&mut self, reading: &Reading, item: usize, used: &ParsedUse) -> (usize, usize) {
        // In `CALL(f)`, the name is written and the macro adds the parentheses.
        let made = used.tokens.into_iter().find(|it| it.expansion != 0).unwrap_or(used.tokens[0]);
        let (name, line) = (used.tokens[0].symbol, reading.places[made.place as usize].line);
        let address = |found: Option<&Rc<Macro>>| found.map_or(std::ptr::null(), Rc::as_ptr);
        let ends = [chain(reading, made).last(), chain(reading, made).next()].map(address);
        let uses = &mut self.analysis.items[item].uses;
        let index = *self
            .uses
            .entry((item, (used.kind, name, line, used.slot, ends)))
            .or_insert(uses.len());
        if index == uses.len() {
            let mut macros: Vec<_> = chain(reading, made).cloned().collect();
            macros.reverse();
            let ParsedUse { kind, slot, is_declared, definition, .. } = *used;
            uses.push(Use {
                kind,
                name,
                line,
                macros,
                slot,
                is_declared,
                definition,
                condition: Cond::False,
            });
        }
        (item, index)
    }

    fn add_macro_uses(&mut self, reading: &Reading) {
        for expansion in &reading.expansions {
            let place = reading.places[expansion.name.place as usize];
            let within = (expansion.name.expansion != 0).then_some(place.symbol);
            let (uses, holds) =
                (&mut self.analysis.macro_uses, reading.tags.condition(expansion.name.tag));
            let key = (Rc::as_ptr(&expansion.definition), place.line, within);
            let index = *self.macro_uses.entry(key).or_insert(uses.len());
            match uses.get_mut(index) {
                Some(known) if known.condition == *holds => {}
                Some(known) => known.condition = known.condition.clone().or(holds.clone()),
                None => uses.push(MacroUse {
                    definition: expansion.definition.clone(),
                    line: place.line,
                    within,
                    condition: holds.clone(),
                    otherwise: reading
                        .doubts
                        .get(&expansion.definition.name)
                        .cloned()
                        .unwrap_or(Cond::False),
                }),
            }
        }
    }

    fn add_excluded(&mut self, reading: &Reading, is_dead: &[bool]) {
        let mut survives = vec![false; reading.places.len()];
        for (token, is_dead) in reading.tokens.iter().zip(is_dead) {
            survives[token.place as usize] |= token.expansion == 0 && !is_dead;
        }
        for (place, survives) in reading.places.iter().zip(survives).filter(|(it, _)| it.is_name) {
            let names = if survives { &mut self.surviving } else { &mut self.analysis.excluded };
            names.insert((place.symbol, place.line));
        }
    }

    pub fn finish(mut self, limit: Option<&'static str>) -> Analysis {
        for ((item, index), exists, reach) in self.reach {
            let used = &mut self.analysis.items[item].uses[index];
            used.condition = used.condition.clone().or(exists.and(reach));
        }
        self.analysis
            .items
            .iter_mut()
            .for_each(|it| it.uses.retain(|used| !used.condition.is_false()));
        self.analysis.excluded.retain(|name| limit.is_none() && !self.surviving.contains(name));
        Analysis { limit, ..self.analysis }
    }
}

/// The macros that made a token, innermost first.
fn chain(reading: &Reading, token: Token) -> impl Iterator<Item = &Rc<Macro>> {
    let expansion = |id: u32| reading.expansions.get(id.checked_sub(1)? as usize);
    std::iter::successors(expansion(token.expansion), move |it| expansion(it.name.expansion))
        .map(|it| &it.definition)
}
