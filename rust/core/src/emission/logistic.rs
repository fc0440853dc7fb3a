//! Independent logistic columns.
//!
//! The logistic distribution is a normal one of random precision. So its M step is a weighted
//! mean and variance, with weights tanh(z/2)/z, and never lowers the likelihood.

use std::f64::consts::PI;

use rand::RngExt;
use rand::distr::Open01;

use super::continuous::{self, Continuous, sum_columns, tally_columns};
use super::gaussian::{Moments, variance_floors};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::{Result, require};
use crate::random::Random;
use crate::simd::math::{exp, ln};
use crate::simd::*;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};
use crate::train::metropolis::{self, Local, Stepwise};

/// For each state and column: the weight, the log-likelihood, and three precision-weighted moments.
const TERMS: usize = 5;

pub struct Logistic {
    shape: Shape,
    locations: Vec<f64>,
    scales: Vec<f64>,
}

impl Logistic {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [locations, scales] = shape.unpack(parameters, [shape.width; 2])?;
        require(
            scales.iter().all(|&scale| scale >= f64::MIN_POSITIVE),
            "scales must be positive",
        )?;
        Ok(Self {
            shape,
            locations,
            scales,
        })
    }

    fn moments(&self, statistics: &[f64], index: usize) -> Moments {
        let [_, _, sums @ ..] = statistics.as_chunks::<TERMS>().0[index];
        Moments {
            centre: self.locations[index],
            sums,
        }
    }
}

/// The standard log-density at a distance `z` from the centre, and exp(-z).
#[inline(always)]
fn standard<S: Simd>(simd: S, z: Vector<S>) -> (Vector<S>, Vector<S>) {
    let tail = exp(simd, -z);
    (-z - ln(simd, tail + 1.0) * 2.0, tail)
}

impl Family for Logistic {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        TERMS * self.scales.len()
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
        if let Estimator::Draw(sampler) = estimator {
            return metropolis::draw(self, statistics, fixed, sampler);
        }
        let width = self.shape.width;
        let floors = variance_floors(self.shape, |state, column| {
            let moments = self.moments(statistics, state * width + column);
            // The precisions hardly change a state's mean, but only true weights pool the states.
            let to_weight = statistics[(state * width + column) * TERMS]
                / moments.sums[0].max(f64::MIN_POSITIVE);
            Moments {
                sums: moments.sums.map(|sum| sum * to_weight),
                ..moments
            }
        });
        let (mut locations, mut scales) = (self.locations.clone(), self.scales.clone());
        let mut floored = Vec::new();
        for index in (0..scales.len()).filter(|index| statistics[index * TERMS] > LEAST_WEIGHT) {
            let (moments, floor) = (self.moments(statistics, index), floors[index % width]);
            if !fixed[0][index] {
                locations[index] = moments.mean();
            }
            if !fixed[1][index] {
                let square = moments.squares_about(locations[index]) / statistics[index * TERMS];
                scales[index] = square.max(floor).sqrt();
                floored.extend((square < floor).then_some(index / width));
            }
        }
        Ok(Update {
            parameters: vec![locations, scales],
            floored,
        })
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            let uniform: f64 = random.sample(Open01);
            Some(self.locations[index] + self.scales[index] * (uniform / (1.0 - uniform)).ln())
        })
    }
}

impl Stepwise for Logistic {
    const LOGGED: [bool; 2] = [false, true];

    fn parameters(&self) -> [Vec<f64>; 2] {
        [self.locations.clone(), self.scales.clone()]
    }

    fn with(&self, parameters: [Vec<f64>; 2]) -> Result<Self> {
        Self::new(self.shape, parameters.into())
    }

    fn local(&self, statistics: &[f64], index: usize) -> Local {
        let [weight, value, _, first, second] = statistics.as_chunks::<TERMS>().0[index];
        let square = self.scales[index].powi(2);
        Local {
            weight,
            // The base prior is 1/scale², as for the Gaussian: 1/scale in these coordinates.
            value: value - (weight + 1.0) * self.scales[index].ln(),
            gradient: [first / square, second / square - weight - 1.0],
            information: [weight / (3.0 * square), weight * (3.0 + PI * PI) / 9.0],
        }
    }
}

impl Continuous for Logistic {
    #[inline(always)]
    fn log_densities<S: Simd>(&self, simd: S, values: &[Lanes], out: &mut [Lanes]) {
        sum_columns(
            simd,
            self,
            values,
            out,
            #[inline(always)]
            |index| {
                let (location, scale) = (self.locations[index], self.scales[index]);
                let (inverse, log_scale) = (scale.recip(), scale.ln());
                #[inline(always)]
                move |value: Vector<S>| {
                    standard(simd, ((value - location) * inverse).abs()).0 - log_scale
                }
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
            &self.locations,
            (values, weights),
            statistics,
            #[inline(always)]
            |index, weight, deviation| {
                // Nearer the centre, the quotient would lose more digits than the limit changes.
                let z = (deviation * self.scales[index].recip()).abs();
                let (log_density, tail) = standard(simd, z);
                let quotient = (-tail + 1.0) / ((tail + 1.0) * z);
                let precision = weight * z.simd_gt(1e-5).select(quotient, splat(simd, 0.5));
                [
                    weight,
                    weight * log_density,
                    precision,
                    precision * deviation,
                    precision * deviation * deviation,
                ]
            },
        );
    }
}
