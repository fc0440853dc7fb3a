//! Serves the families whose observations are rows of real numbers, with NaN for missing.

use super::{Family, Observations, Source, Tally, Values};
use crate::error::{Error, Result};
use crate::infer::plan::Batch;
use crate::simd::*;

/// `values` runs over steps, then columns; `out` and `weights` over steps, then states. Both
/// methods must be `#[inline(always)]`.
pub trait Continuous: Family {
    fn log_densities<S: Simd>(&self, simd: S, values: &[Lanes], out: &mut [Lanes]);

    fn accumulate<S: Simd>(
        &self,
        simd: S,
        values: &[Lanes],
        weights: &[Lanes],
        statistics: &mut [f64],
    );
}

struct Reals<'a, F> {
    family: &'a F,
    values: &'a [f64],
}

pub fn source<'a, F: Continuous>(
    family: &'a F,
    observations: Observations<'a>,
) -> Result<Box<dyn Source + 'a>> {
    match observations {
        Observations {
            rows: Values::Reals(values),
            codes: None,
        } if values.len().is_multiple_of(family.shape().width) => {
            Ok(Box::new(Reals { family, values }))
        }
        _ => Err(Error::Invalid(
            "the observations do not suit the emission".into(),
        )),
    }
}

impl<F: Continuous> Reals<'_, F> {
    fn lanes(&self, batch: &Batch) -> Vec<Lanes> {
        batch.read(self.values, self.family.shape().width)
    }
}

impl<F: Continuous> Source for Reals<'_, F> {
    fn states(&self) -> usize {
        self.family.shape().states
    }

    fn positions(&self) -> usize {
        self.values.len() / self.family.shape().width
    }

    fn log_densities(&self, batch: &Batch, out: &mut [Lanes]) {
        let values = self.lanes(batch);
        vectorised!(simd => self.family.log_densities(simd, &values, out));
    }

    fn tally(&self) -> Box<dyn Tally + '_> {
        Box::new((self, vec![0.0; self.family.statistics_len()]))
    }
}

impl<F: Continuous> Tally for (&Reals<'_, F>, Vec<f64>) {
    fn add(&mut self, batch: &Batch, weights: &[Lanes]) {
        let (source, statistics) = self;
        let values = source.lanes(batch);
        vectorised!(simd => source.family.accumulate(simd, &values, weights, statistics));
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.1
    }
}

/// For families of independent columns: sets `out` to the sum over the observed columns of
/// `density(index of the state and column, value)`.
#[inline(always)]
pub fn sum_columns<S: Simd, D: Fn(Vector<S>) -> Vector<S>>(
    simd: S,
    family: &impl Family,
    values: &[Lanes],
    out: &mut [Lanes],
    density: impl Fn(usize) -> D,
) {
    let shape = family.shape();
    for column in 0..shape.width {
        for state in 0..shape.states {
            let density = density(state * shape.width + column);
            for (row, out) in values
                .chunks_exact(shape.width)
                .zip(out.chunks_exact_mut(shape.states))
            {
                let value = row[column].load(simd);
                let term = value.is_nan().select(splat(simd, 0.0), density(value));
                out[state] = if column == 0 {
                    term
                } else {
                    term + out[state].load(simd)
                }
                .into();
            }
        }
    }
}

/// For families of independent columns: adds `terms(index, weight, value - centre)` over the
/// observed values to the `N` statistics of each state and column.
#[inline(always)]
pub fn tally_columns<S: Simd, const N: usize>(
    simd: S,
    family: &impl Family,
    centres: &[f64],
    (values, weights): (&[Lanes], &[Lanes]),
    statistics: &mut [f64],
    terms: impl Fn(usize, Vector<S>, Vector<S>) -> [Vector<S>; N],
) {
    let (shape, zero) = (family.shape(), splat(simd, 0.0));
    for (index, statistics) in statistics.as_chunks_mut::<N>().0.iter_mut().enumerate() {
        let (state, column) = (index / shape.width, index % shape.width);
        let mut sums = [zero; N];
        for (row, weights) in values
            .chunks_exact(shape.width)
            .zip(weights.chunks_exact(shape.states))
        {
            let deviation = row[column].load(simd) - centres[index];
            let missing = deviation.is_nan();
            let terms = terms(
                index,
                missing.select(zero, weights[state].load(simd)),
                missing.select(zero, deviation),
            );
            for term in 0..N {
                sums[term] += terms[term];
            }
        }
        for term in 0..N {
            statistics[term] += sums[term].reduce_sum();
        }
    }
}
