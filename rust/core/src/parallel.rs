//! The thread pool, and the flag that stops work on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Set from outside to make long work return early. Workers read it once a block.
#[derive(Default)]
pub struct Cancel(AtomicBool);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }
}

/// This process's pool of `threads` workers.
pub fn pool(threads: usize) -> Result<Arc<ThreadPool>, ThreadPoolBuildError> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    match slot.take() {
        // A forked child has the pool but not its threads, so it can neither use nor drop it.
        Some((owner, pool)) if owner != process => std::mem::forget(pool),
        Some((_, pool)) if pool.current_num_threads() == threads => {
            return Ok(slot.insert((process, pool)).1.clone());
        }
        _ => {}
    }
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(threads).build()?);
    Ok(slot.insert((process, pool)).1.clone())
}

/// Maps `tasks` in order: in parallel on a pool's thread, else one after another, so that rayon's
/// global pool, which ignores the thread limit and breaks after a fork, never starts.
pub fn map_tasks<T: Send, R: Send, E: Send>(
    tasks: Vec<T>,
    run: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    if rayon::current_thread_index().is_some() {
        tasks.into_par_iter().with_max_len(1).map(&run).collect()
    } else {
        tasks.into_iter().map(run).collect()
    }
}
