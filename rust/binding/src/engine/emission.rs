//! An emission family with its parameters.

use genohmm_core::emission::{self, Family, Observations, Shape, Update};
use genohmm_core::error::Result;
use genohmm_core::parallel::Cancel;
use genohmm_core::random::generator;
use genohmm_core::train::Statistics;
use genohmm_core::train::estimator::{Estimator, Sampler};
use genohmm_core::train::weighted::{self, Weights};
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1};
use pyo3::prelude::*;

use super::data::{Array, Data, array_types, empty, items};
use super::step::states_of;
use super::{raise, run};
use crate::error::input_error;

#[pyclass(frozen, module = "genohmm._core.engine")]
pub struct Emission {
    pub family: Box<dyn Family>,
    sizes: Vec<usize>,
}

array_types! {
    enum WeightArray<'py> {
        Path(PyReadonlyArray1<'py, i32>),
        Soft(PyReadonlyArray2<'py, f64>),
    }
}

/// Data, their weights, and the state whose emission each state helps to estimate.
#[derive(FromPyObject)]
struct Weighted<'py>(Data<'py>, WeightArray<'py>, Vec<i32>);

type Evidence<'a> = (Observations<'a>, Weights<'a>, &'a [i32]);

fn borrow<'a>(evidence: &'a [Weighted]) -> PyResult<(Vec<Evidence<'a>>, usize)> {
    let (mut borrowed, mut positions) = (Vec::new(), 0usize);
    for Weighted(data, weights, estimates) in evidence {
        let weights = match weights {
            WeightArray::Path(path) => Weights::Path(items(path)?),
            WeightArray::Soft(weights) => Weights::Soft(items(weights)?),
        };
        borrowed.push((data.observations()?, weights, &estimates[..]));
        positions = positions.saturating_add(data.positions()?);
    }
    Ok((borrowed, positions))
}

fn tally(family: &dyn Family, evidence: &[Evidence], cancel: &Cancel) -> Result<Vec<f64>> {
    let mut parts = Vec::new();
    for &(observations, weights, estimates) in evidence {
        let emission = weighted::tally(&*family.source(observations)?, weights, estimates, cancel)?;
        parts.push(Statistics {
            emission,
            ..Statistics::default()
        });
    }
    Ok(Statistics::sum(parts.into_iter()).emission)
}

impl Emission {
    /// Roughly, in multiply-adds, to evaluate so many positions.
    pub fn work(&self, positions: usize) -> usize {
        let Shape { states, width } = self.family.shape();
        positions.saturating_mul(states * (width + 8))
    }
}

#[pymethods]
impl Emission {
    #[new]
    fn new(
        name: &str,
        states: usize,
        width: usize,
        parameters: Vec<PyReadonlyArray1<f64>>,
    ) -> PyResult<Self> {
        let parameters: Vec<_> = parameters
            .iter()
            .map(|array| array.as_array().to_vec())
            .collect();
        let sizes = parameters.iter().map(Vec::len).collect();
        let family = emission::family(name, states, width, parameters).map_err(raise)?;
        Ok(Self { family, sizes })
    }

    fn log_densities<'py>(&self, py: Python<'py>, data: Data<'py>) -> PyResult<Array<'py, f64>> {
        let (observations, positions) = (data.observations()?, data.positions()?);
        let densities = empty(py, positions.saturating_mul(self.family.shape().states))?;
        let mut borrowed = densities.readwrite();
        let out = borrowed.as_slice_mut()?;
        run(py, self.work(positions), |cancel| {
            weighted::log_densities(&*self.family.source(observations)?, out, cancel)
        })?;
        Ok(densities.clone())
    }

    fn tally<'py>(
        &self,
        py: Python<'py>,
        evidence: Vec<Weighted<'py>>,
    ) -> PyResult<Array<'py, f64>> {
        let (evidence, positions) = borrow(&evidence)?;
        Ok(run(py, self.work(positions), |cancel| {
            tally(&*self.family, &evidence, cancel)
        })?
        .into_pyarray(py))
    }

    /// The M step or, with a seed, a posterior draw, for which `evidence` must be what the
    /// statistics came from. Returns the parameters and the states that were raised to a floor.
    #[pyo3(signature = (statistics, fixed, seed=None, evidence=Vec::new()))]
    fn update<'py>(
        &self,
        py: Python<'py>,
        statistics: PyReadonlyArray1<'py, f64>,
        fixed: Vec<PyReadonlyArray1<'py, bool>>,
        seed: Option<u64>,
        evidence: Vec<Weighted<'py>>,
    ) -> PyResult<(Vec<Array<'py, f64>>, Vec<usize>)> {
        let statistics = items(&statistics)?;
        let fixed: Vec<_> = fixed.iter().map(|mask| mask.as_array().to_vec()).collect();
        if statistics.len() != self.family.statistics_len()
            || !fixed.iter().map(Vec::len).eq(self.sizes.iter().copied())
        {
            return Err(input_error(
                "the statistics or the masks do not fit the emission",
            ));
        }
        let (evidence, positions) = borrow(&evidence)?;
        let Update {
            parameters,
            floored,
        } = run(py, self.work(positions), |cancel| {
            let recount = &mut |family: &dyn Family| tally(family, &evidence, cancel);
            let mut estimator = match seed {
                Some(seed) => Estimator::Draw(Box::new(Sampler {
                    random: generator(seed, 0),
                    recount,
                })),
                None => Estimator::Maximum,
            };
            self.family.update(statistics, &fixed, &mut estimator)
        })?;
        Ok((
            parameters
                .into_iter()
                .map(|array| array.into_pyarray(py))
                .collect(),
            floored,
        ))
    }

    fn simulate(
        &self,
        py: Python<'_>,
        path: PyReadonlyArray1<i32>,
        seed: u64,
        mut out: PyReadwriteArray1<f64>,
    ) -> PyResult<()> {
        let Shape { states, width } = self.family.shape();
        let (path, out) = (states_of(&path, states)?, out.as_slice_mut()?);
        if out.len() != path.len() * width {
            return Err(input_error("the observations have the wrong shape"));
        }
        run(py, self.work(path.len()), |cancel| {
            self.family.simulate(
                emission::Path {
                    states: path,
                    cancel,
                },
                &mut generator(seed, 1),
                out,
            )
        })
    }
}
