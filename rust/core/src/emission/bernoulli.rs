//! Independent marks that are absent (0), present (1) or missing (2).
//!
//! Most marks are absent, so a row starts as all absent and is corrected for the others.

use rand::RngExt;

use super::discrete::{self, Discrete, add_scaled};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::Result;
use crate::random::Random;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// A term of each state for the empty row, and then what each mark changes when it is present or
/// missing. The statistics have the same layout, with the weight of all rows first.
struct Terms(Vec<f64>);

pub struct Bernoulli {
    shape: Shape,
    probabilities: Vec<f64>,
    /// Logarithms, with zero in place of -inf, which could not be taken back.
    logs: Terms,
    /// How many of those zeros a row holds, if a probability is exactly 0 or 1.
    vetoes: Option<Terms>,
}

/// Calls `visit` with the index among the terms of each mark that is not absent.
#[inline(always)]
fn for_each_change(row: &[u8], mut visit: impl FnMut(usize)) {
    let (groups, rest) = row.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    for (group, marks) in groups.iter().chain([&last]).enumerate() {
        let mut bits = u64::from_le_bytes(*marks) & 0x0303_0303_0303_0303;
        while bits != 0 {
            let bit = bits.trailing_zeros() as usize;
            visit(1 + 2 * (8 * group + bit / 8) + bit % 8);
            bits &= bits - 1;
        }
    }
}

impl Terms {
    fn new(shape: Shape, probabilities: &[f64], term: impl Fn(f64) -> f64) -> Self {
        let mut terms = vec![0.0; (1 + 2 * shape.width) * shape.states];
        for (index, &probability) in probabilities.iter().enumerate() {
            let (state, mark) = (index / shape.width, index % shape.width);
            let absent = term(1.0 - probability);
            terms[state] += absent;
            terms[(1 + 2 * mark) * shape.states + state] = term(probability) - absent;
            terms[(2 + 2 * mark) * shape.states + state] = -absent;
        }
        Self(terms)
    }

    #[inline(always)]
    fn sum(&self, row: &[u8], out: &mut [f64]) {
        out.copy_from_slice(&self.0[..out.len()]);
        for_each_change(
            row,
            #[inline(always)]
            |index| add_scaled(out, 1.0, &self.0[index * out.len()..]),
        );
    }
}

impl Bernoulli {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [probabilities] = shape.unpack(parameters, [shape.width])?;
        let logs = Terms::new(
            shape,
            &probabilities,
            |p| if p > 0.0 { p.ln() } else { 0.0 },
        );
        let vetoes = (probabilities.iter().any(|&p| p <= 0.0 || p >= 1.0))
            .then(|| Terms::new(shape, &probabilities, |p| f64::from(p <= 0.0)));
        Ok(Self {
            shape,
            probabilities,
            logs,
            vetoes,
        })
    }
}

impl Family for Bernoulli {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        self.logs.0.len()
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
            let (state, mark) = (index / self.shape.width, index % self.shape.width);
            let [all, present, missing] = [0, 1 + 2 * mark, 2 + 2 * mark]
                .map(|term| statistics[term * self.shape.states + state]);
            // What is left of a mark that is always missing is rounding.
            let seen = if all - missing > LEAST_WEIGHT * missing {
                all - missing
            } else {
                0.0
            };
            *probability = estimator
                .proportion(present.min(seen), seen)
                .unwrap_or(*probability);
        }
        Ok([probabilities].into())
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            Some(f64::from(
                random.random::<f64>() < self.probabilities[index],
            ))
        })
    }
}

impl Discrete for Bernoulli {
    type Value = u8;

    #[inline(always)]
    fn log_densities(&self, row: &[u8], out: &mut [f64]) {
        self.logs.sum(row, out);
        if let Some(vetoes) = &self.vetoes {
            let mut counts = vec![0.0; out.len()];
            vetoes.sum(row, &mut counts);
            for (out, count) in out.iter_mut().zip(counts) {
                *out = if count > 0.0 { f64::NEG_INFINITY } else { *out };
            }
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[u8], weights: &[f64], statistics: &mut [f64]) {
        add_scaled(statistics, 1.0, weights);
        for_each_change(
            row,
            #[inline(always)]
            |index| add_scaled(&mut statistics[index * weights.len()..], 1.0, weights),
        );
    }
}
