//! The hidden process of a model, and updates of its probabilities.

use genohmm_core::duration;
use genohmm_core::emission::Family;
use genohmm_core::error::Result;
use genohmm_core::random::generator;
use genohmm_core::step::{self, Chain, Process, SemiChain};
use genohmm_core::train::estimator::{Estimator, Sampler};
use genohmm_core::train::rows::Rows;
use numpy::{
    IntoPyArray, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::data::{self, Array, empty, items};
use super::{raise, run};
use crate::error::input_error;

const NO_SUCH_STATE: &str = "a path holds a state that does not exist";

#[pyclass(frozen, module = "genohmm._core.engine")]
pub struct Step(pub Box<dyn step::Step>);

/// The items of a path, each of which must be one of the `states`.
pub fn states_of<'a>(path: &'a PyReadonlyArray1<i32>, states: usize) -> PyResult<&'a [i32]> {
    let path = items(path)?;
    let exists = |all, &state: &i32| all & (0..states as i32).contains(&state);
    (path.iter().fold(true, exists))
        .then_some(path)
        .ok_or_else(|| input_error(NO_SUCH_STATE))
}

fn chain(start: &PyReadonlyArray1<f64>, transitions: &PyReadonlyArray2<f64>) -> PyResult<Chain> {
    Chain::new(items(start)?.to_vec(), items(transitions)?.to_vec()).map_err(raise)
}

impl Step {
    fn process(&self) -> PyResult<&dyn Process> {
        (self.0.process()).ok_or_else(|| input_error("a step across gaps has no paths of its own"))
    }
}

#[pymethods]
impl Step {
    #[staticmethod]
    fn chain(start: PyReadonlyArray1<f64>, transitions: PyReadonlyArray2<f64>) -> PyResult<Self> {
        Ok(Self(Box::new(chain(&start, &transitions)?)))
    }

    #[staticmethod]
    fn semi_chain(
        start: PyReadonlyArray1<f64>,
        jumps: PyReadonlyArray2<f64>,
        durations: Vec<PyRef<Duration>>,
        censored: bool,
    ) -> PyResult<Self> {
        let lengths = durations.iter().map(|own| own.0.lengths()).collect();
        let step = SemiChain::new(chain(&start, &jumps)?, lengths, censored);
        Ok(Self(Box::new(step.map_err(raise)?)))
    }

    /// The statistics of sequences whose states are known.
    fn count_paths<'py>(
        &self,
        py: Python<'py>,
        paths: PyReadonlyArray1<'py, i32>,
        lengths: PyReadonlyArray1<'py, i64>,
        seed: u64,
    ) -> PyResult<Array<'py, f64>> {
        let (process, mut random) = (self.process()?, generator(seed, 0));
        let mut rest = items(&paths)?;
        let mut statistics = vec![0.0; self.0.statistics_len()];
        for length in data::lengths(&lengths)? {
            let path = rest
                .split_off(..length)
                .ok_or_else(|| input_error("the lengths pass the paths' end"))?;
            let runs: Vec<_> = step::runs(path).collect();
            if runs.iter().any(|run| run.state >= self.0.states()) {
                return Err(input_error(NO_SUCH_STATE));
            }
            process.count_path(&runs, &mut random, &mut statistics);
        }
        Ok(statistics.into_pyarray(py))
    }

    fn simulate<'py>(
        &self,
        py: Python<'py>,
        length: usize,
        seed: u64,
    ) -> PyResult<Array<'py, i32>> {
        let (process, path) = (self.process()?, empty(py, length)?);
        let mut borrowed = path.readwrite();
        let out = borrowed.as_slice_mut()?;
        run(py, length * self.0.states(), |cancel| {
            process.simulate(&mut generator(seed, 0), out, cancel)
        })?;
        Ok(path.clone())
    }
}

#[pyclass(frozen, module = "genohmm._core.engine")]
pub struct Duration(duration::Duration);

#[pymethods]
impl Duration {
    #[staticmethod]
    fn negative_binomial(successes: usize, p: f64, longest: Option<usize>) -> PyResult<Self> {
        let family = duration::Duration::negative_binomial(successes, p, longest);
        Ok(Self(family.map_err(raise)?))
    }

    #[staticmethod]
    fn tabulated(pmf: PyReadonlyArray1<f64>) -> PyResult<Self> {
        let family = duration::Duration::tabulated(items(&pmf)?.to_vec());
        Ok(Self(family.map_err(raise)?))
    }

    fn mean(&self) -> f64 {
        self.0.lengths().mean()
    }

    /// ln P(D = d) for d from one to `longest`.
    fn log_pmf<'py>(&self, py: Python<'py>, longest: usize) -> Array<'py, f64> {
        let lengths = self.0.lengths();
        let logs: Vec<f64> = (1..=longest)
            .map(|length| lengths.log_pmf(length))
            .collect();
        logs.into_pyarray(py)
    }

    fn statistics_len(&self) -> usize {
        self.0.statistics_len()
    }

    /// New parameters: the most likely ones or, with a seed, a posterior draw.
    fn update<'py>(
        &self,
        statistics: PyReadonlyArray1<'py, f64>,
        biased: f64,
        pseudo_count: f64,
        fixed: PyReadonlyArray1<'py, bool>,
        seed: Option<u64>,
    ) -> PyResult<Array<'py, f64>> {
        let evidence = duration::Evidence {
            statistics: items(&statistics)?,
            biased,
            pseudo_count,
        };
        let mask = items(&fixed)?;
        let new = estimate(seed, |estimator| self.0.update(&evidence, mask, estimator))?;
        Ok(new.into_pyarray(fixed.py()))
    }
}

/// Runs an update that needs nothing but its statistics.
fn estimate(
    seed: Option<u64>,
    update: impl FnOnce(&mut Estimator) -> Result<Vec<f64>>,
) -> PyResult<Vec<f64>> {
    let recount = &mut |_: &dyn Family| Ok(Vec::new());
    let mut estimator = match seed {
        Some(seed) => Estimator::Draw(Box::new(Sampler {
            random: generator(seed, 0),
            recount,
        })),
        None => Estimator::Maximum,
    };
    update(&mut estimator).map_err(raise)
}

/// New rows of probabilities from counts: the most likely ones or, with a seed, a posterior draw.
#[pyfunction]
#[pyo3(signature = (old, counts, fixed, ties, seed=None))]
pub fn update_rows<'py>(
    py: Python<'py>,
    old: PyReadonlyArrayDyn<'py, f64>,
    counts: PyReadonlyArrayDyn<'py, f64>,
    fixed: PyReadonlyArrayDyn<'py, bool>,
    ties: Vec<Vec<usize>>,
    seed: Option<u64>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let rows = Rows {
        old: items(&old)?,
        width: old.shape().last().map_or(1, |&width| width.max(1)),
        fixed: items(&fixed)?,
    };
    let counts = items(&counts)?;
    let new = estimate(seed, |estimator| rows.update(counts, &ties, estimator))?;
    new.into_pyarray(py).reshape(old.shape())
}
