//! Calls from Rust into C.

use super::{Enclosing, Id, Resolver};
use crate::index::Usage;
use crate::languages::last_part;

pub const RUST: &str = "rust";
/// Linux wraps a C macro or inline function for Rust in a function with this prefix.
pub const HELPER_PREFIX: &str = "rust_helper_";

impl Resolver<'_> {
    /// The C functions that `module::name` means, if the module is an `extern` block or holds
    /// generated bindings.
    pub(super) fn foreign(
        self,
        site: Enclosing,
        usage: &Usage,
        module: &str,
        name: &str,
    ) -> Vec<Id> {
        let is_foreign = |part: &str| {
            matches!(part, "extern" | "bindings" | "bindings_raw" | "ffi" | "sys")
                || part.ends_with("_sys")
        };
        let is_standard = ["std.", "core.", "alloc."].iter().any(|it| module.starts_with(it));
        if self.symbols(site.file).scope().language != RUST
            || is_standard
            || !is_foreign(last_part(module))
        {
            return Vec::new();
        }
        let resolve = |name: &str| self.graph.resolve(site.file, usage.guard, name);
        super::or_else(resolve(name), || resolve(&format!("{HELPER_PREFIX}{name}")))
    }
}
