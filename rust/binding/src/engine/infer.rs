//! Inference on a model and its data.

use genohmm_core::error::Result;
use genohmm_core::infer::smooth::Posterior;
use genohmm_core::infer::{self, Labels};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;

use super::data::{self, Array, Data, empty, items};
use super::emission::Emission;
use super::run;
use super::step::Step;

#[pyclass(frozen, module = "genohmm._core.engine")]
pub struct Problem {
    step: Py<Step>,
    emission: Py<Emission>,
    data: Py<PyAny>,
    /// The class of each state, for data with labels.
    classes: Vec<i32>,
    log_space: bool,
    positions: usize,
}

/// The log-likelihood, the step's and the emission's statistics, and the posterior.
type Smoothed<'py> = (f64, Array<'py, f64>, Array<'py, f64>, Array<'py, f64>);

impl Problem {
    /// Runs a `job` that costs about as much as `passes` forward passes.
    fn solve<R: Send>(
        &self,
        py: Python<'_>,
        passes: usize,
        job: impl FnOnce(&infer::Problem) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (step, emission) = (&*self.step.get().0, self.emission.get());
        let data: Data = self.data.extract(py)?;
        let (observations, lengths) = (data.observations()?, data::lengths(&data.lengths)?);
        let gaps = data.gaps()?;
        let labels = data.labels.as_ref().map(items).transpose()?;
        let labels = labels.map(|of_positions| Labels {
            of_states: &self.classes,
            of_positions,
        });
        let work = emission
            .work(self.positions)
            .saturating_add(self.positions.saturating_mul(step.states() * step.width()));
        run(py, work.saturating_mul(passes), |cancel| {
            let source = emission.family.source(observations)?;
            job(&infer::Problem::new(
                step,
                &*source,
                &lengths,
                labels,
                gaps,
                self.log_space,
                cancel,
            )?)
        })
    }
}

#[pymethods]
impl Problem {
    #[new]
    fn new(
        step: Py<Step>,
        emission: Py<Emission>,
        data: Bound<'_, PyAny>,
        classes: Vec<i32>,
        log_space: bool,
    ) -> PyResult<Self> {
        let positions = data.extract::<Data>()?.positions()?;
        Ok(Self {
            step,
            emission,
            data: data.unbind(),
            classes,
            log_space,
            positions,
        })
    }

    fn log_likelihood(&self, py: Python<'_>) -> PyResult<f64> {
        self.solve(py, 1, |problem| problem.log_likelihood())
    }

    /// Statistics come with `estimates`, and the posterior with `column_of`; else they are empty.
    #[pyo3(signature = (estimates=None, column_of=None))]
    fn smooth<'py>(
        &self,
        py: Python<'py>,
        estimates: Option<Vec<i32>>,
        column_of: Option<Vec<i32>>,
    ) -> PyResult<Smoothed<'py>> {
        let columns = column_of
            .iter()
            .flatten()
            .fold(0, |columns, &column| columns.max(i64::from(column) + 1))
            as usize;
        let posterior = empty(py, self.positions.saturating_mul(columns))?;
        let mut borrowed = posterior.readwrite();
        let values = borrowed.as_slice_mut()?;
        let array = column_of.as_deref().map(|column_of| Posterior {
            values,
            columns,
            column_of,
        });
        let sums = self.solve(py, 1, |problem| problem.smooth(estimates.as_deref(), array))?;
        Ok((
            sums.log_likelihood,
            sums.step.into_pyarray(py),
            sums.emission.into_pyarray(py),
            posterior.clone(),
        ))
    }

    /// The most probable states, their probabilities, and each sequence's log-likelihood.
    fn decode<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Array<'py, i32>, Array<'py, f32>, Vec<f64>)> {
        let (states, probabilities) = (empty(py, self.positions)?, empty(py, self.positions)?);
        let mut borrowed = (states.readwrite(), probabilities.readwrite());
        let (best, largest) = (borrowed.0.as_slice_mut()?, borrowed.1.as_slice_mut()?);
        let scores = self.solve(py, 1, |problem| problem.decode(best, largest))?;
        Ok((states.clone(), probabilities.clone(), scores))
    }

    /// The best path, and each sequence's log-probability along it.
    fn viterbi<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py, i32>, Vec<f64>)> {
        let path = empty(py, self.positions)?;
        let mut borrowed = path.readwrite();
        let out = borrowed.as_slice_mut()?;
        Ok((
            path.clone(),
            self.solve(py, 1, |problem| problem.viterbi(out))?,
        ))
    }

    /// A class for each position, by N-best decoding.
    fn n_best<'py>(
        &self,
        py: Python<'py>,
        start: Vec<f64>,
        transitions: Vec<f64>,
        votes: usize,
    ) -> PyResult<Array<'py, i32>> {
        let classes = empty(py, self.positions)?;
        let mut borrowed = classes.readwrite();
        let out = borrowed.as_slice_mut()?;
        self.solve(py, votes.saturating_mul(8), |problem| {
            problem.n_best(&start, &transitions, &self.classes, votes, out)
        })?;
        Ok(classes.clone())
    }

    /// Each sequence's log-likelihood.
    fn log_likelihoods(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        self.solve(py, 1, |problem| problem.log_likelihoods())
    }

    /// Paths, one after another, and the log-likelihood.
    fn sample_paths<'py>(
        &self,
        py: Python<'py>,
        draws: usize,
        seed: u64,
    ) -> PyResult<(Array<'py, i32>, f64)> {
        let paths = empty(py, self.positions.saturating_mul(draws))?;
        let mut borrowed = paths.readwrite();
        let out = borrowed.as_slice_mut()?;
        Ok((
            paths.clone(),
            self.solve(py, draws, |problem| problem.sample_paths(out, seed))?,
        ))
    }
}
