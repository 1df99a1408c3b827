//! Macro expansion and rescanning, with gcc's choices where the standard leaves one.

use std::ops::Range;
use std::rc::Rc;

use crate::definition::Macro;
use crate::lexer::Kind;
use crate::symbol::{Symbol, sym};
use crate::token::{Tag, Token};

/// How deeply macro calls may nest in each other's arguments. This protects the stack.
const MAX_ARGUMENT_DEPTH: u32 = 256;
/// The cost of starting an expansion, beside that of its tokens.
const EXPANSION_COST: usize = 4;

/// What the expander needs to know about names.
pub trait Macros {
    fn look_up(&mut self, name: Token) -> Lookup;

    /// The tag of a token that exists only if both of these hold. Neither is 0.
    fn both(&mut self, first: Tag, _second: Tag) -> Tag {
        first
    }
}

pub enum Lookup {
    Undefined,
    Macro(Rc<Macro>),
    /// One of several possible definitions. The tags go on the tokens from its body, and on those
    /// from its arguments, which another definition might drop.
    Choice {
        definition: Rc<Macro>,
        body: Tag,
        arguments: Tag,
    },
    /// A built-in macro such as `__LINE__`, with its value.
    Token(Kind, Symbol),
    /// An operator such as `defined`, whose operand must not be expanded.
    Operator,
}

/// One use of a macro.
pub struct Expansion {
    pub definition: Rc<Macro>,
    /// The token that named the macro. Its `expansion` is the enclosing one.
    pub name: Token,
}

pub struct Expanded {
    pub tokens: Vec<Token>,
    pub expansions: Vec<Expansion>,
}

/// The expansion was stopped, as it must be for macros that double at each level.
#[derive(Debug)]
pub struct TooLarge;

/// Expands `input`. It fails once it has copied about `budget` tokens.
pub fn expand(
    mut input: Vec<Token>,
    macros: &mut dyn Macros,
    budget: usize,
) -> Result<Expanded, TooLarge> {
    let mut tokens = Vec::with_capacity(input.len() * 2);
    input.reverse();
    let (disabled, expansions, spare) = Default::default();
    let mut expander =
        Expander { macros, pending: input, disabled, expansions, spare, budget, depth: 0 };
    expander.run(0, &mut tokens)?;
    Ok(Expanded { tokens, expansions: expander.expansions })
}

pub(crate) struct Expander<'a> {
    macros: &'a mut dyn Macros,
    /// The tokens still to scan, with the next one last.
    pending: Vec<Token>,
    /// The macros being expanded, each with the index in `pending` of its last token.
    disabled: Vec<(Symbol, usize)>,
    expansions: Vec<Expansion>,
    /// Buffers to reuse, since most expansions are too short to pay for an allocation.
    spare: Vec<Invocation>,
    budget: usize,
    depth: u32,
}

/// The working state of one use of a macro.
#[derive(Default)]
pub(crate) struct Invocation {
    /// The arguments as they are written, one after another.
    pub written: Vec<Token>,
    pub arguments: Vec<Argument>,
    pub expanded: Vec<Token>,
    /// Whether even the comma before the variable arguments was left out.
    pub omits_variadic: bool,
    pub argument_tag: Tag,
    pub result: Vec<Token>,
}

pub(crate) struct Argument {
    pub written: Range<usize>,
    /// An argument is expanded only if the body needs it so.
    pub expanded: Option<Range<usize>>,
}

impl Expander<'_> {
    pub fn spend(&mut self, cost: usize) -> Result<(), TooLarge> {
        self.budget = self.budget.checked_sub(cost).ok_or(TooLarge)?;
        Ok(())
    }

    #[inline]
    pub fn both(&mut self, first: Tag, second: Tag) -> Tag {
        match (first, second) {
            (0, tag) | (tag, 0) => tag,
            _ if first == second => first,
            _ => self.macros.both(first, second),
        }
    }

    /// Takes the next token above `floor`. The name of a macro that is being expanded comes out
    /// final.
    #[inline]
    fn next(&mut self, floor: usize) -> Option<Token> {
        if self.pending.len() <= floor {
            return None;
        }
        let token = self.pending.pop()?;
        if !token.may_expand() {
            return Some(token);
        }
        self.enable_finished();
        let is_disabled = self.disabled.iter().any(|&(name, _)| name == token.symbol);
        Some(if is_disabled { token.finalized() } else { token })
    }

    /// Enables the macros whose tokens all came before the one that was just taken.
    #[inline]
    fn enable_finished(&mut self) {
        let index = self.pending.len();
        while self.disabled.pop_if(|&mut (_, last)| last > index).is_some() {}
    }

    fn is_next(&self, floor: usize, symbol: Symbol) -> bool {
        self.pending[floor..].last().is_some_and(|token| token.symbol == symbol)
    }

    fn run(&mut self, floor: usize, output: &mut Vec<Token>) -> Result<(), TooLarge> {
        while let Some(token) = self.next(floor) {
            if !token.may_expand() {
                output.push(token);
                continue;
            }
            let (definition, tags) = match self.macros.look_up(token) {
                Lookup::Macro(definition) => (definition, [0, 0]),
                Lookup::Choice { definition, body, arguments } => (definition, [body, arguments]),
                Lookup::Undefined => {
                    output.push(token.finalized());
                    continue;
                }
                Lookup::Token(kind, symbol) => {
                    output.push(token.replaced(kind, symbol));
                    continue;
                }
                Lookup::Operator => {
                    self.copy_operator(token, floor, output);
                    continue;
                }
            };
            if definition.parameters.is_none() || self.is_next(floor, sym::LPAREN) {
                self.invoke(token, definition, tags, floor, output)?;
            } else {
                output.push(token);
            }
        }
        Ok(())
    }

    /// Copies `defined X` or `operator(…)`.
    fn copy_operator(&mut self, operator: Token, floor: usize, output: &mut Vec<Token>) {
        output.push(operator.finalized());
        if operator.symbol != sym::DEFINED && !self.is_next(floor, sym::LPAREN) {
            return;
        }
        // The header of `__has_include(NAME)` is computed.
        let is_computed = matches!(operator.symbol, sym::HAS_INCLUDE | sym::HAS_INCLUDE_NEXT)
            && matches!(self.pending[floor..], [.., first, _] if first.kind == Kind::Name);
        let mut depth = 0;
        while !is_computed && let Some(token) = self.next(floor) {
            output.push(token.finalized());
            depth +=
                i32::from(token.symbol == sym::LPAREN) - i32::from(token.symbol == sym::RPAREN);
            if depth <= 0 {
                return;
            }
        }
    }

    /// Replaces a use of a macro by its body. If the arguments never end, the use is copied to
    /// `output` as it is.
    fn invoke(
        &mut self,
        name: Token,
        definition: Rc<Macro>,
        [body_tag, argument_tag]: [Tag; 2],
        floor: usize,
        output: &mut Vec<Token>,
    ) -> Result<(), TooLarge> {
        let mut invocation = self.spare.pop().unwrap_or_default();
        if let Some(parameters) = &definition.parameters
            && !self.read_arguments(
                parameters.len(),
                definition.is_variadic,
                floor,
                &mut invocation,
            )
        {
            output.extend([name.finalized(), name.replaced(Kind::Punctuator, sym::LPAREN)]);
            output.extend(invocation.written);
            return Ok(());
        }
        self.enable_finished();
        self.spend(EXPANSION_COST + invocation.written.len() + self.disabled.len())?;
        self.expansions.push(Expansion { definition: definition.clone(), name });
        let mut site = name;
        (site.expansion, site.tag) = (self.expansions.len() as u32, self.both(name.tag, body_tag));
        invocation.argument_tag = self.both(name.tag, argument_tag);
        self.substitute(&definition, 0..definition.parts.len(), site, &mut invocation)?;

        self.disabled.push((name.symbol, self.pending.len()));
        match invocation.result.first_mut() {
            Some(first) => *first = first.spaced(name.is_spaced()),
            None if name.is_spaced() => {
                self.pending[floor..].last_mut().into_iter().for_each(|it| *it = it.spaced(true));
            }
            None => {}
        }
        self.pending.extend(invocation.result.drain(..).rev());
        invocation.written.clear();
        invocation.arguments.clear();
        invocation.expanded.clear();
        self.spare.push(invocation);
        Ok(())
    }

    /// Reads from `(` to `)`. As a compiler would stop there anyway, missing arguments are taken as
    /// empty and extra ones are ignored.
    fn read_arguments(
        &mut self,
        count: usize,
        is_variadic: bool,
        floor: usize,
        Invocation { written, arguments, omits_variadic, .. }: &mut Invocation,
    ) -> bool {
        self.pending.pop();
        let (mut depth, mut start) = (0, 0);
        loop {
            let Some(token) = self.next(floor) else { return false };
            match token.symbol {
                sym::LPAREN => depth += 1,
                sym::RPAREN if depth == 0 => break,
                sym::RPAREN => depth -= 1,
                sym::COMMA if depth == 0 && !(is_variadic && arguments.len() + 1 >= count) => {
                    arguments.push(Argument { written: start..written.len(), expanded: None });
                    start = written.len() + 1;
                }
                _ => {}
            }
            written.push(token);
        }
        arguments.push(Argument { written: start..written.len(), expanded: None });
        *omits_variadic = arguments.len() < count || (count == 1 && written.is_empty());
        arguments.resize_with(count, || Argument { written: 0..0, expanded: None });
        true
    }

    /// Expands an argument by itself, once. Returns where it is in `invocation.expanded`.
    pub fn expand_argument(
        &mut self,
        index: usize,
        Invocation { written, arguments, expanded, .. }: &mut Invocation,
    ) -> Result<Range<usize>, TooLarge> {
        if let Some(range) = &arguments[index].expanded {
            return Ok(range.clone());
        }
        let (start, tokens) = (expanded.len(), &written[arguments[index].written.clone()]);
        let plain = tokens.iter().position(|token| token.may_expand()).unwrap_or(tokens.len());
        expanded.extend_from_slice(&tokens[..plain]);
        if plain < tokens.len() {
            if self.depth >= MAX_ARGUMENT_DEPTH {
                return Err(TooLarge);
            }
            let (floor, disabled) = (self.pending.len(), self.disabled.len());
            self.pending.extend(tokens[plain..].iter().rev());
            self.depth += 1;
            self.run(floor, expanded)?;
            self.depth -= 1;
            self.disabled.truncate(disabled);
        }
        Ok(arguments[index].expanded.insert(start..expanded.len()).clone())
    }
}
