//! Evaluates GNU makefiles for every config at once: variables hold words under conditions.
//!
//! Nothing is run and no file is opened: a [`Context`] supplies what lies outside the makefile.
//! Space between words is not kept, so every value is as if stripped. What cannot be evaluated
//! stays in a value as an opaque word, and becomes [`Cond::Unknown`] where it decides something.
//!
//! [`Cond::Unknown`]: mortise_conditions::Cond::Unknown

mod expand;
mod expression;
mod flags;
mod functions;
mod limits;
mod machine;
mod statement;
mod value;

pub use flags::{ConditionalFlag, compiler_flags};
pub use functions::stem;
pub use limits::{TOO_BIG, bounded, leaves, too_big};
pub use machine::{Budget, Context, Machine, Rule, TargetVariable};
pub use statement::{Makefile, Problem};
pub use value::{Kind, Origin, Value, Word};
