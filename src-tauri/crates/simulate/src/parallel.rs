//! Work on every core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// As much as a main thread has, on which the engine's limits on nesting rely.
const STACK_BYTES: usize = 8 * 1024 * 1024;
const MAX_THREADS: usize = 16;

/// Runs `work` once on each core.
pub fn on_each_core<T: Send>(work: impl Fn() -> T + Sync) -> Vec<T> {
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..cores).filter_map(spawn).collect();
        let own = work();
        let others = others.into_iter().map(|other| other.join());
        others
            .map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .chain([own])
            .collect()
    })
}

/// Maps the items in order. Each thread has a state of its own.
pub fn map<I: Sync, S: Default, T: Send>(items: &[I], each: impl Fn(&mut S, &I) -> T + Sync) -> Vec<T> {
    const BLOCK: usize = 256;
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut state, mut done) = (S::default(), Vec::new());
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(block) = items.chunks(BLOCK).nth(at) else { return done };
            done.push((at, block.iter().map(|item| each(&mut state, item)).collect::<Vec<_>>()));
        }
    };
    let mut blocks: Vec<_> = on_each_core(work).into_iter().flatten().collect();
    blocks.sort_unstable_by_key(|(at, _)| *at);
    blocks.into_iter().flat_map(|(_, block)| block).collect()
}
