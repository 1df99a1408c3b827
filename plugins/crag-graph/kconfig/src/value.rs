//! Kconfig's values, and how sure each one is.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tristate {
    #[default]
    No,
    Module,
    Yes,
}

impl Tristate {
    pub const ALL: [Self; 3] = [Self::No, Self::Module, Self::Yes];

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.as_str() == text)
    }

    pub fn as_str(self) -> &'static str {
        ["n", "m", "y"][self as usize]
    }

    pub fn negated(self) -> Self {
        Self::ALL[2 - self as usize]
    }
}

impl From<bool> for Tristate {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// What a value rests on. A value that comes from several is as sure as the least sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It follows from the Kconfig files and the assignments alone.
    #[default]
    Certain,
    /// It rests on a test of the toolchain, whose result was assumed.
    Assumed,
    /// It rests on something that cannot be guessed, such as a devicetree or `rustc`.
    Unknown,
}

/// The value of a symbol or an expression.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    /// It is `No` for a number or a string.
    pub tristate: Tristate,
    /// The text of a number or a string, without quotes. It is `None` if the option is not set.
    pub text: Option<Rc<str>>,
    pub certainty: Certainty,
}

impl From<Tristate> for Value {
    fn from(tristate: Tristate) -> Self {
        Self { tristate, ..Self::default() }
    }
}

impl Value {
    pub fn of_text(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// Whether it is `y` or `m`.
    pub fn is_on(&self) -> bool {
        self.tristate != Tristate::No
    }

    /// Whether the two are equal, however sure each is.
    pub fn is_same(&self, other: &Self) -> bool {
        self.tristate == other.tristate && self.text == other.text
    }

    pub fn as_str(&self) -> &str {
        self.text.as_deref().unwrap_or(self.tristate.as_str())
    }

    pub(crate) fn resting_on(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }

    pub(crate) fn negated(&self) -> Self {
        Self::from(self.tristate.negated()).resting_on(self.certainty)
    }

    /// The minimum. An `n` decides it alone, so the other's certainty does not count then.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let certainty = match (self.is_on(), other.is_on()) {
            (false, false) => self.certainty.min(other.certainty),
            (false, true) => self.certainty,
            (true, false) => other.certainty,
            (true, true) => self.certainty.max(other.certainty),
        };
        Self::from(self.tristate.min(other.tristate)).resting_on(certainty)
    }

    pub(crate) fn or(&self, other: &Self) -> Self {
        self.negated().and(&other.negated()).negated()
    }

    /// Chooses by a condition. Its certainty counts only if the two results differ.
    pub(crate) fn choose(
        &self,
        then: impl FnOnce() -> Self,
        otherwise: impl FnOnce() -> Self,
    ) -> Self {
        if self.certainty == Certainty::Certain {
            return if self.is_on() { then() } else { otherwise() };
        }
        let (then, otherwise) = (then(), otherwise());
        let (chosen, other) = if self.is_on() { (then, otherwise) } else { (otherwise, then) };
        let doubt = match chosen.is_same(&other) {
            true => other.certainty.min(self.certainty),
            false => self.certainty,
        };
        chosen.resting_on(doubt)
    }
}

/// Parses a number as `strtoll` does, but all of the text. `radix` 0 goes by the prefix.
pub(crate) fn number(text: &str, radix: u32) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let hexadecimal = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    let (digits, radix) = match (hexadecimal, radix) {
        (Some(digits), 0 | 16) => (digits, 16),
        (_, 0) => (digits, 10),
        _ => (digits, radix),
    };
    u64::from_str_radix(digits, radix).ok().map(|it| sign * i128::from(it))
}
