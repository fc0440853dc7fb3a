//! From statistics to parameters.

pub mod arms;
pub mod estimator;
pub mod metropolis;
pub mod rows;
pub mod weighted;

use crate::simd::*;

/// What a pass over data says about a model. Statistics of separate data add.
#[derive(Default)]
pub struct Statistics {
    pub log_likelihood: f64,
    pub step: Vec<f64>,
    pub emission: Vec<f64>,
}

impl Statistics {
    /// Adds in the order given, so that the bits do not depend on which thread finished first.
    pub fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let add = |mut sum: Self, part: Self| {
            sum.log_likelihood += part.log_likelihood;
            for (sums, values) in [
                (&mut sum.step, part.step),
                (&mut sum.emission, part.emission),
            ] {
                sums.iter_mut()
                    .zip(values)
                    .for_each(|(sum, value)| *sum += value);
            }
            sum
        };
        parts.reduce(add).unwrap_or_default()
    }
}

/// Adds each state's weights to its target column; a negative target drops them.
pub fn fold<'a>(
    weights: &'a [Lanes],
    targets: &[i32],
    columns: usize,
    buffer: &'a mut Vec<Lanes>,
) -> &'a [Lanes] {
    if targets.iter().copied().eq(0..columns as i32) {
        return weights;
    }
    buffer.clear();
    buffer.resize(weights.len() / targets.len() * columns, Lanes::default());
    vectorised!(simd => {
        for (row, sums) in weights.chunks_exact(targets.len()).zip(buffer.chunks_exact_mut(columns)) {
            for (weight, &target) in row.iter().zip(targets) {
                if let Some(sum) = sums.get_mut(target as usize) {
                    *sum = (sum.load(simd) + weight.load(simd)).into();
                }
            }
        }
    });
    buffer
}
