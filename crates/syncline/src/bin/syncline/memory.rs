//! Tunes glibc's allocator for each phase of a command.

/// Left to itself, glibc raises its threshold for mapping a block whenever one is freed. The aligner's
/// growing columns then stay in its heaps, which adds a quarter to the peak.
#[expect(unsafe_code, reason = "glibc's allocator has no other interface")]
#[cfg(target_env = "gnu")]
pub fn return_large_blocks() {
    // SAFETY: these calls only set parameters, and no other thread is at work.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
        // Otherwise each thread's heap grows a few pages at a time, with a system call that stalls the others.
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn return_large_blocks() {}

/// For the time after aligning. Each window of the model needs the same large blocks as the one before it, and
/// mapping them anew takes a fifth of a sweep's time.
#[expect(unsafe_code, reason = "glibc's allocator has no other interface")]
#[cfg(target_env = "gnu")]
pub fn reuse_large_blocks() {
    // SAFETY: these calls only set parameters, and every other thread is idle.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn reuse_large_blocks() {}
