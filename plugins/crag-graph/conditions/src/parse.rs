//! Parses the boolean structure of an `#if`. Arithmetic stays as text until it is resolved.

use crate::arithmetic::{self, Outcome};
use crate::{Cond, States, tokens};

/// Deeper nesting is left unknown, so that no input can exhaust the stack.
pub const MAX_DEPTH: usize = 100;

impl Cond {
    /// Parses an expression in the syntax of `#if`. Invalid input becomes [`Cond::Unknown`].
    pub fn parse(text: &str) -> Self {
        boolean(&tokens::split(text), 0)
    }
}

/// The states that an operator such as `IS_ENABLED` accepts, whatever file it is in.
pub fn states_of(operator: &str) -> Option<States> {
    Some(match operator {
        "defined" => States::DEFINED,
        "IS_ENABLED" | "IS_REACHABLE" => States::ENABLED,
        "IS_BUILTIN" => States::ONE,
        "IS_MODULE" => States::MODULE,
        _ => return None,
    })
}

/// Parses a test of one name at the start of `tokens`. Also returns how many tokens it used.
pub fn name_test<T: AsRef<str>>(tokens: &[T]) -> Option<(Cond, usize)> {
    let token = |at: usize| tokens.get(at).map(AsRef::as_ref);
    let operator = token(0)?;
    let states = states_of(operator)?;
    let (name, length) = match (token(1)?, token(2), token(3)) {
        ("(", Some(name), Some(")")) => (name, 4),
        (name, ..) if operator == "defined" => (name, 2),
        _ => return None,
    };
    let test = if operator == "IS_REACHABLE" {
        let in_module = Cond::is("MODULE", States::DEFINED);
        Cond::is(name, States::ONE).or(Cond::is(name, States::MODULE).and(in_module))
    } else {
        Cond::is(name, states)
    };
    tokens::is_name(name).then_some((test, length))
}

fn boolean(tokens: &[&str], depth: usize) -> Cond {
    if depth > MAX_DEPTH {
        return Cond::Unknown(tokens::join(tokens).into());
    }
    if tokens::split_outside(tokens, "?").len() > 1 {
        return leaf(tokens);
    }
    for operator in ["||", "&&"] {
        let parts = tokens::split_outside(tokens, operator);
        if parts.len() > 1 {
            let parts = parts.into_iter().map(|part| boolean(part, depth + 1));
            return if operator == "||" { Cond::any(parts) } else { Cond::all(parts) };
        }
    }
    let negations = tokens.iter().take_while(|&&token| token == "!").count();
    match operand(&tokens[negations..], depth) {
        Some(cond) if negations % 2 == 1 => cond.negated(),
        Some(cond) => cond,
        None => leaf(tokens),
    }
}

/// Parses the tokens as one operand, if they contain no top-level binary operator.
fn operand(tokens: &[&str], depth: usize) -> Option<Cond> {
    let closes_last = |open| tokens::closing(tokens, open) == tokens.len().checked_sub(1);
    if let Some((test, length)) = name_test(tokens) {
        return (length == tokens.len()).then_some(test);
    }
    match tokens {
        ["(", inner @ .., ")"] if closes_last(0) => Some(boolean(inner, depth + 1)),
        ["AT_RUN_TIME", "(", inner @ .., ")"] if closes_last(1) => {
            Some(Cond::at_run_time(boolean(inner, depth + 1)))
        }
        [_, "(", .., ")"] if closes_last(1) => Some(leaf(tokens)),
        [_] => Some(leaf(tokens)),
        _ => None,
    }
}

fn leaf(tokens: &[&str]) -> Cond {
    if tokens.iter().any(|token| tokens::is_name(token)) {
        Cond::Test(tokens::join(tokens).into())
    } else {
        match arithmetic::evaluate(tokens) {
            Outcome::Holds(holds) => holds.into(),
            Outcome::Open | Outcome::Invalid => Cond::Unknown(tokens::join(tokens).into()),
        }
    }
}
