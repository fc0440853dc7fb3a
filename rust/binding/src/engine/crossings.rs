//! The matrices that cross gaps between observations.

use std::sync::Arc;

use genohmm_core::random::generator;
use genohmm_core::step::powers::{Bridged, Powers};
use genohmm_core::step::{Chain, Gapped};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use super::data::{Array, items};
use super::raise;
use super::step::Step;

#[pyclass(frozen, module = "genohmm._core.engine")]
pub struct Crossings {
    transitions: Vec<f64>,
    powers: Arc<Powers>,
}

#[pymethods]
impl Crossings {
    /// `within` holds each state's log-density at the positions inside gaps.
    #[new]
    fn new(
        transitions: PyReadonlyArray2<f64>,
        within: PyReadonlyArray1<f64>,
        gaps: PyReadonlyArray1<u64>,
    ) -> PyResult<Self> {
        let transitions = items(&transitions)?.to_vec();
        let powers = Powers::new(&transitions, items(&within)?, items(&gaps)?).map_err(raise)?;
        Ok(Self {
            transitions,
            powers: Arc::new(powers),
        })
    }

    fn is_exact(&self) -> bool {
        self.powers.is_exact()
    }

    fn step(&self, start: Vec<f64>) -> PyResult<Step> {
        let chain = Chain::new(start, self.transitions.clone()).map_err(raise)?;
        Ok(Step(Box::new(
            Gapped::new(chain, self.powers.clone()).map_err(raise)?,
        )))
    }

    /// The single steps within the gaps and the visits to each state there, given the pairs of
    /// states `across` them: expected or, with a seed, drawn.
    #[pyo3(signature = (across, seed=None))]
    fn bridge<'py>(
        &self,
        py: Python<'py>,
        across: PyReadonlyArray3<'py, f64>,
        seed: Option<u64>,
    ) -> PyResult<(Array<'py, f64>, Array<'py, f64>)> {
        let mut random = seed.map(|seed| generator(seed, 0));
        let Bridged {
            transitions,
            visits,
        } = self
            .powers
            .bridge(items(&across)?, random.as_mut())
            .map_err(raise)?;
        Ok((transitions.into_pyarray(py), visits.into_pyarray(py)))
    }
}
