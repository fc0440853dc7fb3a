//! Models, inference and updates.

mod crossings;
mod data;
mod emission;
mod infer;
mod step;

use std::convert::Infallible;

use genohmm_core::error::Error;
use genohmm_core::parallel::Cancel;
use pyo3::prelude::*;

use crate::error::input_error;
use crate::threads::interruptible;

pyo3::import_exception!(genohmm.errors, ImpossibleDataError);

/// Less work than this, in multiply-adds, is done before another thread could wake up.
const SMALL_WORK: usize = 1 << 20;

fn raise(error: Error) -> PyErr {
    match error {
        Error::Impossible { sequence, position } => {
            ImpossibleDataError::new_err((sequence, position))
        }
        other => input_error(other),
    }
}

fn run<R: Send>(
    py: Python<'_>,
    work: usize,
    job: impl FnOnce(&Cancel) -> Result<R, Error> + Send,
) -> PyResult<R> {
    if work < SMALL_WORK {
        py.detach(|| job(&Cancel::default()))
    } else {
        interruptible(py, |cancel| Ok::<_, Infallible>(job(cancel)))?
    }
    .map_err(raise)
}

#[pymodule(submodule)]
pub mod engine {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        crossings::Crossings,
        data::{distinct_rows, pack_marks, word_codes},
        emission::Emission,
        infer::Problem,
        step::{Duration, Step, update_rows},
    };

    /// The instruction sets of this processor, best first. The best is used by default.
    #[pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        genohmm_core::simd::instruction_sets()
    }

    #[pyfunction]
    fn use_instruction_set(name: &str) -> PyResult<()> {
        genohmm_core::simd::use_instruction_set(name).map_err(super::raise)
    }
}
