//! Prints a condition in the syntax of `#if`.

use std::fmt::{self, Display, Formatter};

use crate::{Cond, States, tokens};

impl Display for Cond {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::True => out.write_str("1"),
            Self::False => out.write_str("0"),
            Self::Is(name, states) => write_states(out, name, *states),
            Self::Test(text) | Self::Unknown(text) => out.write_str(text),
            Self::AtRunTime(inner) => inner.fmt(out),
            Self::Not(inner) if is_one_operand(inner) => write!(out, "!{inner}"),
            Self::Not(inner) => write!(out, "!({inner})"),
            Self::All(parts) => write_joined(out, parts, " && "),
            Self::Any(parts) => write_joined(out, parts, " || "),
        }
    }
}

fn write_states(out: &mut Formatter<'_>, name: &str, states: States) -> fmt::Result {
    let (sign, states) =
        if states.contains(States::OFF) { ("!", states.complement()) } else { ("", states) };
    let operator = match states {
        States::DEFINED => "defined",
        // Make's `ifdef` differs from this only for a number or a string.
        States::ENABLED | States::SET => "IS_ENABLED",
        States::ONE => "IS_BUILTIN",
        States::MODULE => "IS_MODULE",
        States::OTHER => return write!(out, "{sign}(defined({name}) && !IS_BUILTIN({name}))"),
        _ => {
            return write!(
                out,
                "{sign}(IS_MODULE({name}) || defined({name}) && !IS_BUILTIN({name}))"
            );
        }
    };
    [sign, operator, "(", name, ")"].into_iter().try_for_each(|part| out.write_str(part))
}

fn write_joined(out: &mut Formatter<'_>, parts: &[Cond], operator: &str) -> fmt::Result {
    for (index, part) in parts.iter().enumerate() {
        out.write_str(if index == 0 { "" } else { operator })?;
        if binds_weakly(part) { write!(out, "({part})") } else { part.fmt(out) }?;
    }
    Ok(())
}

fn binds_weakly(cond: &Cond) -> bool {
    match cond {
        Cond::All(_) | Cond::Any(_) => true,
        Cond::AtRunTime(inner) => binds_weakly(inner),
        Cond::Test(text) | Cond::Unknown(text) => text.contains('?') || text.contains("||"),
        _ => false,
    }
}

fn is_one_operand(cond: &Cond) -> bool {
    let (Cond::Test(text) | Cond::Unknown(text)) = cond else { return false };
    let tokens = tokens::split(text);
    tokens.len() <= 1 || tokens::closing(&tokens, 1) == Some(tokens.len() - 1)
}
