//! Working under `ulimit -v`, which counts reserved addresses as if they were memory.

/// The address space that each busy thread and its instances are assumed to need.
const BYTES_PER_THREAD: u64 = 512 << 20;

/// Returns the address space limit in bytes, or `None` if there is none.
pub fn limit() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    None
}

/// How many of `wanted` threads the limit has room for.
pub fn threads_within_limit(wanted: usize) -> usize {
    limit().map_or(wanted, |bytes| wanted.min((bytes / BYTES_PER_THREAD).max(1) as usize))
}

/// glibc reserves 64 MiB for each thread's arena, up to eight for each core. Call this before
/// any thread starts.
pub fn limit_malloc_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if limit().is_some() {
        // SAFETY: it only sets a parameter of the allocator, and no other thread is running.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, threads_within_limit(64) as i32) };
    }
}

/// Whether the error is caused by the OS running out of memory, file descriptors or the like.
pub fn is_resource_exhaustion(error: &wasmtime::Error) -> bool {
    #[cfg(unix)]
    if error.is::<rustix::io::Errno>() {
        return true;
    }
    error.is::<std::io::Error>() || error.is::<wasmtime::OutOfMemory>()
}
