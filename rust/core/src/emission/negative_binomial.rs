//! Independent negative binomial counts, of variance mean + mean²/size; a negative one is missing.

use std::borrow::Cow;
use std::sync::OnceLock;

use rand::RngExt;
use rand_distr::Gamma;

use super::discrete::{self, Discrete, add_scaled};
use super::poisson::{draw_count, observed};
use super::special::{SMALL_COUNTS, add_powers, gamma_changes, ln_factorial};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::{Result, require};
use crate::random::Random;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};
use crate::train::metropolis::{self, Local, Stepwise};

/// For a count x and each state: 1, x, and the change from the size to size + x in ln Γ and its
/// first two derivatives. The statistics are their weighted sums, column by column.
const TERMS: usize = 5;
/// Past this size the distribution is Poisson for all purposes, and the likelihood flat.
const LARGEST_SIZE: f64 = 1e6;
const LEAST_SIZE: f64 = 1e-6;

pub struct NegativeBinomial {
    shape: Shape,
    means: Vec<f64>,
    sizes: Vec<f64>,
    /// By column: ln P(0), and the logarithm of mean/(mean + size).
    log_zeros: Vec<f64>,
    log_odds: Vec<f64>,
    /// By column, and only once needed: the terms of all small counts.
    small_terms: Vec<OnceLock<Vec<f64>>>,
}

impl NegativeBinomial {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [means, sizes] = shape.unpack(parameters, [shape.width; 2])?;
        require(
            sizes.iter().all(|&size| size >= f64::MIN_POSITIVE),
            "sizes must be positive",
        )?;
        Ok(Self {
            shape,
            log_zeros: shape.by_column(shape.width, |i| -sizes[i] * (means[i] / sizes[i]).ln_1p()),
            log_odds: shape.by_column(shape.width, |i| -(sizes[i] / means[i]).ln_1p()),
            small_terms: vec![OnceLock::new(); shape.width],
            means,
            sizes,
        })
    }

    fn tabulate(&self, column: usize) -> Vec<f64> {
        let Shape { states, width } = self.shape;
        let mut table = vec![0.0; (SMALL_COUNTS + 1) * TERMS * states];
        for state in 0..states {
            let mut terms = [1.0, 0.0, 0.0, 0.0, 0.0];
            for count in 0..=SMALL_COUNTS {
                let next = self.sizes[state * width + column] + count as f64;
                let changes = [0.0, 1.0, next.ln(), next.recip(), -next.powi(-2)];
                for term in 0..TERMS {
                    table[(count * TERMS + term) * states + state] = terms[term];
                    terms[term] += changes[term];
                }
            }
        }
        table
    }

    /// The terms of one count, each for all states.
    #[inline(always)]
    fn terms(&self, column: usize, count: i32) -> Cow<'_, [f64]> {
        let Shape { states, width } = self.shape;
        let small = (count as usize).min(SMALL_COUNTS);
        let table = self.small_terms[column].get_or_init(|| self.tabulate(column));
        let mut terms = Cow::from(&table[small * TERMS * states..][..TERMS * states]);
        let further = f64::from(count) - small as f64;
        for state in 0..if further > 0.0 { states } else { 0 } {
            let [log, first, second] =
                gamma_changes(self.sizes[state * width + column] + small as f64, further);
            for (term, change) in [0.0, further, log, first, second].into_iter().enumerate() {
                terms.to_mut()[term * states + state] += change;
            }
        }
        terms
    }

    /// The first two derivatives of the log-likelihood in ln size, at any `mean`.
    fn size_derivatives(
        size: f64,
        mean: f64,
        [weight, total, _, first, second]: [f64; TERMS],
    ) -> (f64, f64) {
        let excess = (weight * mean - total) / (size + mean);
        let slope = size * (first - weight * (mean / size).ln_1p() + excess);
        let bend = second + weight * mean / (size * (size + mean)) - excess / (size + mean);
        (slope, slope + size * size * bend)
    }
}

impl Family for NegativeBinomial {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        TERMS * self.means.len()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        discrete::source(self, observations)
    }

    /// The mean is exact. The size takes a Newton step in its logarithm, of at most one.
    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        if let Estimator::Draw(sampler) = estimator {
            return metropolis::draw(self, statistics, fixed, sampler);
        }
        let [mut means, mut sizes] = self.parameters();
        for (index, (mean, size)) in means.iter_mut().zip(&mut sizes).enumerate() {
            let terms @ [weight, total, ..] =
                discrete::terms_of::<TERMS>(self.shape, statistics, index);
            if weight > LEAST_WEIGHT && !fixed[0][index] {
                *mean = total / weight;
            }
            if total > LEAST_WEIGHT && !fixed[1][index] {
                let (slope, curvature) = Self::size_derivatives(*size, *mean, terms);
                let step = slope / (-curvature).max(slope.abs()).max(f64::MIN_POSITIVE);
                *size = (*size * step.exp()).clamp(LEAST_SIZE.min(*size), LARGEST_SIZE.max(*size));
            }
        }
        Ok([means, sizes].into())
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            let spread =
                random.sample(Gamma::new(self.sizes[index], self.sizes[index].recip()).ok()?);
            draw_count(self.means[index] * spread, random)
        })
    }
}

impl Stepwise for NegativeBinomial {
    const LOGGED: [bool; 2] = [true, true];

    fn parameters(&self) -> [Vec<f64>; 2] {
        [self.means.clone(), self.sizes.clone()]
    }

    fn with(&self, parameters: [Vec<f64>; 2]) -> Result<Self> {
        Self::new(self.shape, parameters.into())
    }

    fn local(&self, statistics: &[f64], index: usize) -> Local {
        let terms @ [weight, total, log_gammas, ..] =
            discrete::terms_of::<TERMS>(self.shape, statistics, index);
        let (mean, size) = (self.means[index], self.sizes[index]);
        let (slope, curvature) = Self::size_derivatives(size, mean, terms);
        let likelihood = log_gammas
            - weight * size * (mean / size).ln_1p()
            - if total > 0.0 {
                total * (size / mean).ln_1p()
            } else {
                0.0
            };
        // The base priors are flat in ln mean, and in size/(1 + size), which is proper.
        let share = size / (1.0 + size);
        Local {
            weight,
            value: likelihood + size.ln() - 2.0 * size.ln_1p(),
            gradient: [
                (total - weight * mean) * size / (size + mean),
                slope + 1.0 - 2.0 * share,
            ],
            information: [
                weight * mean * size / (size + mean),
                curvature.abs().max(slope.abs()) + 0.5,
            ],
        }
    }
}

impl Discrete for NegativeBinomial {
    type Value = i32;

    #[inline(always)]
    fn log_densities(&self, row: &[i32], out: &mut [f64]) {
        out.fill(
            -observed(row)
                .map(|(_, count)| ln_factorial(count as usize))
                .sum::<f64>(),
        );
        for (column, count) in observed(row) {
            add_scaled(out, 1.0, &self.log_zeros[column * out.len()..]);
            add_scaled(out, 1.0, &self.terms(column, count)[2 * out.len()..]);
            add_powers(out, count, &self.log_odds[column * out.len()..]);
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[i32], weights: &[f64], statistics: &mut [f64]) {
        let states = weights.len();
        for (column, count) in observed(row) {
            let (sums, terms) = (
                &mut statistics[column * TERMS * states..],
                self.terms(column, count),
            );
            for (sums, terms) in sums
                .chunks_exact_mut(states)
                .zip(terms.chunks_exact(states))
            {
                for state in 0..states {
                    sums[state] += weights[state] * terms[state];
                }
            }
        }
    }
}
