//! Runs work on the thread pool while Python stays able to interrupt it.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use genohmm_core::parallel::{self, Cancel};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::error::input_error;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_THREADS: usize = 1024;

/// Zero until the user sets a number.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

fn checked(threads: Option<usize>, name: &str) -> PyResult<usize> {
    threads
        .filter(|n| (1..=MAX_THREADS).contains(n))
        .ok_or_else(|| {
            input_error(format!(
                "{name} must be a whole number from 1 to {MAX_THREADS}"
            ))
        })
}

/// Runs `work` on the pool without the GIL. Ctrl-C cancels it and raises `KeyboardInterrupt`.
pub fn interruptible<R: Send, E: Display + Send>(
    py: Python<'_>,
    work: impl FnOnce(&Cancel) -> Result<R, E> + Send,
) -> PyResult<R> {
    let pool = parallel::pool(threads::get_threads()?)
        .map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?;
    let cancel = &Cancel::default();
    py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(cancel))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return result.map_err(input_error),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals())
                            .inspect_err(|_| cancel.request())?;
                    }
                    // The scope raises the worker's panic when it ends.
                    Err(error) => return Err(input_error(error)),
                }
            }
        })
    })
}

#[pymodule(submodule)]
#[allow(clippy::module_inception)]
pub mod threads {
    use super::*;

    /// Use `threads` threads from now on; `None` restores the default.
    #[pyfunction]
    #[pyo3(signature = (threads))]
    fn set_threads(threads: Option<i64>) -> PyResult<()> {
        let chosen = match threads {
            Some(n) => checked(usize::try_from(n).ok(), "the number of threads")?,
            None => 0,
        };
        CHOSEN.store(chosen, Ordering::Relaxed);
        Ok(())
    }

    /// The number set by `set_threads`, else `GENOHMM_THREADS`, else the cores this process may use.
    #[pyfunction]
    pub fn get_threads() -> PyResult<usize> {
        // Counting cores reads cgroup files, which takes longer than a small call.
        static CORES: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            std::thread::available_parallelism().map_or(1, usize::from)
        });
        match (
            CHOSEN.load(Ordering::Relaxed),
            std::env::var("GENOHMM_THREADS"),
        ) {
            (0, Ok(text)) if !text.is_empty() => {
                checked(text.trim().parse().ok(), "GENOHMM_THREADS")
            }
            (0, _) => Ok(*CORES),
            (chosen, _) => Ok(chosen),
        }
    }
}
