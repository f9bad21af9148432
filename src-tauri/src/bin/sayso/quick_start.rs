//! Spares a hook, which starts once for every tool call, the parts of a process's start that it has no use for.
//! `build.rs` holds the linker's side of this.

#![expect(unsafe_code, reason = "these functions stand in for the C runtime's")]

use std::ffi::{c_char, c_int};
use std::process::ExitCode;

unsafe extern "C" {
    fn __real_main(count: c_int, arguments: *const *const c_char) -> c_int;
}

/// Runs before Rust's own start, which reads `/proc/self/maps` only to word a stack overflow nicely.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_main(count: c_int, arguments: *const *const c_char) -> c_int {
    let Some(hook) = sayso_cli::hook_to_run() else {
        // SAFETY: these are the arguments that the C runtime gave.
        return unsafe { __real_main(count, arguments) };
    };
    // SAFETY: there is no other thread yet. As in any Rust program, a closed pipe is then an error and not the end.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    map_heap_at_once();
    let code = if hook() == ExitCode::SUCCESS { 0 } else { sayso_cli::REFUSED };
    // SAFETY: the answer is written and the store closed. What is left is the C libraries' tidying of their memory.
    unsafe { libc::_exit(code.into()) }
}

/// One system call in place of a fault for each page. Where it fails, the pages come as they are touched.
fn map_heap_at_once() {
    const USUAL_HEAP: usize = 320 * 1024;
    const PAGE: usize = 4096;
    // SAFETY: none of these changes any byte that is in use.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 2 * USUAL_HEAP as c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, c_int::MAX);
        // The second block makes the heap grow. A single large one would get a mapping of its own.
        let blocks = std::hint::black_box([libc::malloc(USUAL_HEAP / 3), libc::malloc(USUAL_HEAP / 3)]);
        libc::madvise(blocks[0].map_addr(|at| at / PAGE * PAGE), USUAL_HEAP, libc::MADV_POPULATE_WRITE);
        blocks.into_iter().for_each(|block| libc::free(block));
    }
}

// Nothing else is needed from libm.so, so with these two it is not loaded.

#[unsafe(no_mangle)]
extern "C" fn log(number: f64) -> f64 {
    libm::log(number)
}

#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
