//! The preprocessor's flags in a value, as a shell would pass them on.

use mortise_compiler_flags::{self as flags, Dialect, Flag};
use mortise_conditions::Cond;

use crate::{Origin, Value, Word};

/// A quote that is still open after this many words is taken to be broken.
const MAX_QUOTED_WORDS: usize = 32;

pub struct ConditionalFlag {
    pub condition: Cond,
    /// The flag, or `None` if it cannot be parsed, as when its name was not evaluated.
    pub flag: Option<Flag>,
    pub text: String,
    /// Whether all of `text` was evaluated.
    pub is_plain: bool,
    pub origin: Option<Origin>,
}

pub fn compiler_flags(value: &Value) -> Vec<ConditionalFlag> {
    let slots: Vec<&[Word]> = value.slots().collect();
    let mut found = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        for word in slot.iter().filter(|word| flags::may_be_flag(&word.text)) {
            let following = &slots[index + 1..];
            read(word, &following[..following.len().min(MAX_QUOTED_WORDS)], &mut found);
        }
    }
    found
}

/// Reads `start` with as many of the following words as it needs.
fn read(start: &Word, following: &[&[Word]], found: &mut Vec<ConditionalFlag>) {
    let mut report = |flag| {
        found.push(ConditionalFlag {
            condition: start.condition.clone(),
            flag,
            text: start.text.to_string(),
            is_plain: start.is_plain(),
            origin: start.origin.clone(),
        });
    };
    let arguments = flags::split_posix(&start.text);
    let lacks_value = flags::wants_value(&start.text);
    match (arguments, following) {
        (Some(mut arguments), _) if !lacks_value => {
            if !start.is_plain() {
                // What was not evaluated may have spaces in it.
                arguments = vec![arguments.join(" ").replacen("-include ", "-include", 1)];
            }
            let read = flags::read(&arguments, Dialect::Gcc);
            if read.is_empty() && !start.is_plain() {
                report(None);
            }
            read.into_iter().for_each(|flag| report(Some(flag)));
        }
        (_, [next, rest @ ..]) if lacks_value || next.len() == 1 => {
            for word in *next {
                let space = if lacks_value && !word.text.starts_with('-') { "" } else { " " };
                let text = [&*start.text, space, &*word.text].concat();
                let joined = if start.is_plain() { word } else { start }.with_text(text);
                let condition = start.condition.clone().and(word.condition.clone());
                read(&Word { condition, origin: start.origin.clone(), ..joined }, rest, found);
            }
        }
        _ => report(None),
    }
}
