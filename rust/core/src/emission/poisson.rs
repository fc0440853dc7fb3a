//! Independent Poisson counts; a negative one is missing.

use rand::RngExt;

use super::discrete::{self, Discrete, add_scaled, add_terms};
use super::special::{add_powers, ln_factorial};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::Result;
use crate::random::Random;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// Its statistics are, for each column, the states' weights and then their weighted counts.
pub struct Poisson {
    shape: Shape,
    rates: Vec<f64>,
    rates_by_column: Vec<f64>,
    logs_by_column: Vec<f64>,
}

impl Poisson {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [rates] = shape.unpack(parameters, [shape.width])?;
        Ok(Self {
            shape,
            rates_by_column: shape.by_column(shape.width, |index| rates[index]),
            logs_by_column: shape.by_column(shape.width, |index| rates[index].ln()),
            rates,
        })
    }
}

/// The columns of a row that are not missing, with their counts.
#[inline(always)]
pub fn observed(row: &[i32]) -> impl Iterator<Item = (usize, i32)> {
    row.iter()
        .copied()
        .enumerate()
        .filter(|&(_, count)| count >= 0)
}

pub fn draw_count(rate: f64, random: &mut Random) -> Option<f64> {
    if rate == 0.0 {
        Some(0.0)
    } else {
        Some(random.sample(rand_distr::Poisson::new(rate).ok()?))
    }
}

impl Family for Poisson {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        2 * self.rates.len()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        discrete::source(self, observations)
    }

    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        let mut rates = self.rates.clone();
        for (index, rate) in rates.iter_mut().enumerate() {
            let [weight, total] = discrete::terms_of(self.shape, statistics, index);
            if weight > LEAST_WEIGHT && !fixed[0][index] {
                *rate = estimator.count(total) / weight;
            }
        }
        Ok([rates].into())
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            draw_count(self.rates[index], random)
        })
    }
}

impl Discrete for Poisson {
    type Value = i32;

    #[inline(always)]
    fn log_densities(&self, row: &[i32], out: &mut [f64]) {
        out.fill(
            -observed(row)
                .map(|(_, count)| ln_factorial(count as usize))
                .sum::<f64>(),
        );
        for (column, count) in observed(row) {
            add_scaled(out, -1.0, &self.rates_by_column[column * out.len()..]);
            add_powers(out, count, &self.logs_by_column[column * out.len()..]);
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[i32], weights: &[f64], statistics: &mut [f64]) {
        for (column, count) in observed(row) {
            add_terms(statistics, column, [1.0, f64::from(count)], weights);
        }
    }
}
