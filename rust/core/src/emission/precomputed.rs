//! Log-densities that the caller worked out. Where positions pick them from a table by codes, the
//! statistics are each state's weight of each row.

use super::continuous::{self, Continuous};
use super::discrete::{self, Rows, add_scaled};
use super::{Family, Observations, Path, Shape, Source, Update, Values};
use crate::error::{Error, Result, require};
use crate::random::Random;
use crate::simd::transpose::Table;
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
        let states = self.0.states;
        match (observations.rows, observations.codes) {
            (Values::Reals(logs), codes @ Some(_)) => {
                let rows = Box::new(Listed { logs, states });
                discrete::source_of_rows(rows, logs.len() / states, states, codes)
            }
            _ => continuous::source(self, observations),
        }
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

struct Listed<'a> {
    logs: &'a [f64],
    states: usize,
}

impl Rows for Listed<'_> {
    fn log_densities(&self, pairs: &mut dyn Iterator<Item = (usize, usize)>, table: &mut Table) {
        for (row, slot) in pairs {
            let logs = &self.logs[row * self.states..][..self.states];
            table.row_mut(slot).copy_from_slice(logs);
        }
    }

    fn accumulate(
        &self,
        pairs: &mut dyn Iterator<Item = (usize, usize)>,
        weights: &Table,
        statistics: &mut [f64],
    ) {
        for (row, slot) in pairs {
            add_scaled(&mut statistics[row * self.states..], 1.0, weights.row(slot));
        }
    }

    fn statistics_len(&self) -> usize {
        self.logs.len()
    }
}
