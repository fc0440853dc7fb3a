//! Independent binomial columns, each observed as successes and trials.

use rand::RngExt;

use super::discrete::{self, Discrete, add_terms};
use super::special::{add_powers, ln_factorial};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::Result;
use crate::random::Random;
use crate::train::estimator::Estimator;

/// Its statistics are, for each column, the states' weighted successes and then their trials.
pub struct Binomial {
    /// Of the parameters: a row of observations is twice as wide.
    shape: Shape,
    probabilities: Vec<f64>,
    log_successes: Vec<f64>,
    log_failures: Vec<f64>,
}

impl Binomial {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [probabilities] = shape.unpack(parameters, [shape.width])?;
        Ok(Self {
            shape,
            log_successes: shape.by_column(shape.width, |index| probabilities[index].ln()),
            log_failures: shape.by_column(shape.width, |index| (-probabilities[index]).ln_1p()),
            probabilities,
        })
    }
}

/// The columns of a row that have trials, with their successes and trials.
#[inline(always)]
fn observed(row: &[i32]) -> impl Iterator<Item = (usize, [i32; 2])> {
    let pairs = row.as_chunks().0.iter().copied().enumerate();
    pairs.filter(|&(_, [successes, trials])| trials > 0 && (0..=trials).contains(&successes))
}

impl Family for Binomial {
    fn shape(&self) -> Shape {
        Shape {
            width: 2 * self.shape.width,
            ..self.shape
        }
    }

    fn statistics_len(&self) -> usize {
        2 * self.probabilities.len()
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
        let mut probabilities = self.probabilities.clone();
        for (index, probability) in probabilities
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| !fixed[0][*index])
        {
            let [successes, trials] = discrete::terms_of(self.shape, statistics, index);
            *probability = estimator
                .proportion(successes, trials)
                .unwrap_or(*probability);
        }
        Ok([probabilities].into())
    }

    /// `out` arrives with the trials filled in.
    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        let width = self.shape.width;
        path.emit_rows(2 * width, out, |state, row| {
            for ([successes, trials], &probability) in row
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&self.probabilities[state * width..])
            {
                *successes = random
                    .sample(rand_distr::Binomial::new(*trials as u64, probability).ok()?)
                    as f64;
            }
            Some(())
        })
    }
}

impl Discrete for Binomial {
    type Value = i32;

    #[inline(always)]
    fn log_densities(&self, row: &[i32], out: &mut [f64]) {
        let ways = |(_, [successes, trials]): (usize, [i32; 2])| {
            let [all, chosen, rest] =
                [trials, successes, trials - successes].map(|n| ln_factorial(n as usize));
            all - chosen - rest
        };
        out.fill(observed(row).map(ways).sum());
        for (column, [successes, trials]) in observed(row) {
            add_powers(out, successes, &self.log_successes[column * out.len()..]);
            add_powers(
                out,
                trials - successes,
                &self.log_failures[column * out.len()..],
            );
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[i32], weights: &[f64], statistics: &mut [f64]) {
        for (column, pair) in observed(row) {
            add_terms(statistics, column, pair.map(f64::from), weights);
        }
    }
}
