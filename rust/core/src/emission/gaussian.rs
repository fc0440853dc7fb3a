//! Independent normal columns.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::continuous::{self, Continuous, sum_columns, tally_columns};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::{Result, require};
use crate::random::Random;
use crate::simd::*;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// The least variance, as a share of the column's variance over all states. It is so low because
/// one far outlier, or far state, makes that variance huge.
const VARIANCE_FLOOR: f64 = 1e-16;
/// The same, of its squared mean: any less, and a mean's rounding errors would pass for spread.
const ROUNDING_FLOOR: f64 = 1e-26;

pub struct Gaussian {
    shape: Shape,
    means: Vec<f64>,
    variances: Vec<f64>,
    log_peaks: Vec<f64>,
}

/// Weighted sums of 1, d and d², where d is the distance from `centre`. Measuring from the
/// current mean keeps the variance's digits when the data lie far from zero.
#[derive(Clone, Copy)]
pub struct Moments {
    pub centre: f64,
    pub sums: [f64; 3],
}

impl Moments {
    pub fn mean(&self) -> f64 {
        self.centre + self.sums[1] / self.sums[0]
    }

    /// The weighted sum of squared distances from `point`.
    pub fn squares_about(&self, point: f64) -> f64 {
        let ([weight, first, second], shift) = (self.sums, point - self.centre);
        (second - shift * (2.0 * first - shift * weight)).max(0.0)
    }
}

/// Each column's least variance, from the `moments(state, column)` of all states together.
pub fn variance_floors(shape: Shape, moments: impl Fn(usize, usize) -> Moments) -> Vec<f64> {
    let floor = |column| {
        let states = || (0..shape.states).map(|state| moments(state, column));
        let weight: f64 = states().map(|m| m.sums[0]).sum();
        let mean = states()
            .map(|m| m.sums[0] * m.centre + m.sums[1])
            .sum::<f64>()
            / weight;
        let variance = states().map(|m| m.squares_about(mean)).sum::<f64>() / weight;
        let floor = (VARIANCE_FLOOR * variance).max(ROUNDING_FLOOR * mean * mean);
        if floor > 1e-290 {
            floor
        } else {
            VARIANCE_FLOOR
        }
    };
    (0..shape.width).map(floor).collect()
}

impl Gaussian {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [means, variances] = shape.unpack(parameters, [shape.width; 2])?;
        require(
            variances.iter().all(|&v| v >= f64::MIN_POSITIVE),
            "variances must be positive",
        )?;
        let log_peaks = variances
            .iter()
            .map(|variance| -0.5 * (TAU * variance).ln())
            .collect();
        Ok(Self {
            shape,
            means,
            variances,
            log_peaks,
        })
    }
}

impl Family for Gaussian {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        3 * self.means.len()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        continuous::source(self, observations)
    }

    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        let width = self.shape.width;
        let moments = |index: usize| Moments {
            centre: self.means[index],
            sums: statistics.as_chunks().0[index],
        };
        let floors = variance_floors(self.shape, |state, column| moments(state * width + column));
        let (mut means, mut variances) = (self.means.clone(), self.variances.clone());
        let mut floored = Vec::new();
        for index in (0..means.len()).filter(|&index| moments(index).sums[0] > LEAST_WEIGHT) {
            let (moments, floor) = (moments(index), floors[index % width]);
            let (weight, mean_is_fixed) = (moments.sums[0], fixed[0][index]);
            let centre = if mean_is_fixed {
                means[index]
            } else {
                moments.mean()
            };
            if !fixed[1][index] {
                let degrees = weight + f64::from(mean_is_fixed);
                let variance =
                    moments.squares_about(centre) / estimator.chi_squared(weight, degrees);
                variances[index] = variance.max(floor);
                floored.extend((variance < floor).then_some(index / width));
            }
            if !mean_is_fixed {
                means[index] = centre + estimator.noise() * (variances[index] / weight).sqrt();
            }
        }
        Ok(Update {
            parameters: vec![means, variances],
            floored,
        })
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            Some(
                self.means[index]
                    + self.variances[index].sqrt() * random.sample::<f64, _>(StandardNormal),
            )
        })
    }
}

impl Continuous for Gaussian {
    #[inline(always)]
    fn log_densities<S: Simd>(&self, simd: S, values: &[Lanes], out: &mut [Lanes]) {
        sum_columns(
            simd,
            self,
            values,
            out,
            #[inline(always)]
            |index| {
                let (mean, curvature, peak) = (
                    self.means[index],
                    -0.5 / self.variances[index],
                    self.log_peaks[index],
                );
                #[inline(always)]
                move |value: Vector<S>| ((value - mean) * curvature).mul_add(value - mean, peak)
            },
        );
    }

    #[inline(always)]
    fn accumulate<S: Simd>(
        &self,
        simd: S,
        values: &[Lanes],
        weights: &[Lanes],
        statistics: &mut [f64],
    ) {
        tally_columns(
            simd,
            self,
            &self.means,
            (values, weights),
            statistics,
            #[inline(always)]
            |_, weight, deviation| [weight, weight * deviation, weight * deviation * deviation],
        );
    }
}
