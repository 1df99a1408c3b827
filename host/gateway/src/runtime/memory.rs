//! The memory budget of one instance.

use std::fmt::Display;

use wasmtime::ResourceLimiter;

pub const TABLE_ELEMENTS: usize = 100_000;

#[derive(Debug)]
pub(super) struct OutOfMemory;

impl Display for OutOfMemory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("out of memory")
    }
}

impl std::error::Error for OutOfMemory {}

/// One budget for all the memories and tables of an instance.
pub(super) struct MemoryBudget {
    pub left: usize,
}

impl MemoryBudget {
    /// Charges `bytes` to the budget. Returning an error, unlike `false`, stops the guest at once
    /// with a reason.
    fn take(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.left = self.left.checked_sub(bytes).ok_or(OutOfMemory)?;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to.saturating_sub(from))
    }

    /// The guest would otherwise abort, and the system's refusal would look like its own crash.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if super::address_space::is_resource_exhaustion(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        wasmtime::ensure!(to <= TABLE_ELEMENTS, "a table grew past {TABLE_ELEMENTS} elements");
        self.take(to.saturating_sub(from) * size_of::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_and_tables_share_one_budget() {
        let mut budget = MemoryBudget { left: 1000 };
        assert!(budget.memory_growing(0, 400, None).unwrap());
        assert!(budget.memory_growing(0, 400, None).unwrap());
        assert!(budget.table_growing(0, 10, None).unwrap());
        assert!(budget.memory_growing(400, 600, None).is_err());
    }
}
