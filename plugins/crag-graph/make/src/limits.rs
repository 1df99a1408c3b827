//! Placeholders for values and conditions that exceed a size limit.

use std::sync::atomic::{AtomicUsize, Ordering};

use mortise_conditions::Cond;

/// A condition with more leaves than this becomes unknown, which stops exponential growth.
const MAX_LEAVES: usize = 400;

/// The text of an opaque word that replaces a value.
pub const TOO_BIG: &str = "$(too much to evaluate)";

/// An unknown condition whose text starts with [`TOO_BIG`]. Each is numbered, since two equal
/// ones would be taken for the same condition, and `a && !b` would simplify to false.
pub fn too_big() -> Cond {
    static COUNT: AtomicUsize = AtomicUsize::new(1);
    Cond::Unknown(format!("{TOO_BIG} #{}", COUNT.fetch_add(1, Ordering::Relaxed)).into())
}

/// An unknown condition with this text, which may hold a value that was too big.
pub(crate) fn unknown(text: &str) -> Cond {
    if text.contains(TOO_BIG) { too_big() } else { Cond::Unknown(text.into()) }
}

/// The size of a condition.
pub fn leaves(condition: &Cond) -> usize {
    match condition {
        Cond::All(parts) | Cond::Any(parts) => parts.iter().map(leaves).sum(),
        _ => 1,
    }
}

/// The condition, or an unknown one if it has grown too big to work with.
pub fn bounded(condition: Cond) -> Cond {
    if leaves(&condition) > MAX_LEAVES { too_big() } else { condition }
}
