//! Log-densities that the caller worked out.

use super::continuous::{self, Continuous};
use super::{Family, Observations, Path, Shape, Source, Update};
use crate::error::{Error, Result, require};
use crate::random::Random;
use crate::simd::*;
use crate::train::estimator::Estimator;

pub struct Precomputed(pub Shape);

impl Family for Precomputed {
    fn shape(&self) -> Shape {
        self.0
    }

    fn statistics_len(&self) -> usize {
        0
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        require(
            self.0.width == self.0.states,
            "each state needs one column of log-densities",
        )?;
        continuous::source(self, observations)
    }

    fn update(&self, _: &[f64], _: &[Vec<bool>], _: &mut Estimator) -> Result<Update> {
        Ok([].into())
    }

    fn simulate(&self, _: Path, _: &mut Random, _: &mut [f64]) -> Result<()> {
        Err(Error::Invalid(
            "precomputed log-densities cannot be simulated".into(),
        ))
    }
}

impl Continuous for Precomputed {
    #[inline(always)]
    fn log_densities<S: Simd>(&self, _: S, values: &[Lanes], out: &mut [Lanes]) {
        out.copy_from_slice(values);
    }

    #[inline(always)]
    fn accumulate<S: Simd>(&self, _: S, _: &[Lanes], _: &[Lanes], _: &mut [f64]) {}
}
