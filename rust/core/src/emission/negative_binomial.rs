//! Independent negative binomial counts, of variance mean + mean²/size; a negative one is missing.
//!
//! With several `LEVELS`, a value is count × `LEVELS` + level, and the level's exposure multiplies
//! the mean. Exposures lie on a grid so that densities stay table look-ups and statistics add.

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
/// first two derivatives. The statistics are their weighted sums, column by column: those of the
/// first two terms for each level, and then the rest.
const TERMS: usize = 5;
const LEVEL_TERMS: usize = 2;
const LEVELS_AN_OCTAVE: f64 = 8.0;
/// Past this size the distribution is Poisson for all purposes, and the likelihood flat.
const LARGEST_SIZE: f64 = 1e6;
const LEAST_SIZE: f64 = 1e-6;

pub struct NegativeBinomial<const LEVELS: usize> {
    shape: Shape,
    means: Vec<f64>,
    sizes: Vec<f64>,
    exposures: [f64; LEVELS],
    /// By column and level: ln P(0), and the logarithm of mean/(mean + size).
    log_zeros: Vec<f64>,
    log_odds: Vec<f64>,
    /// By column, and only once needed: the terms of all small counts.
    small_terms: Vec<OnceLock<Vec<f64>>>,
}

impl<const LEVELS: usize> NegativeBinomial<LEVELS> {
    const COLUMN_TERMS: usize = TERMS + LEVEL_TERMS * (LEVELS - 1);

    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [means, sizes] = shape.unpack(parameters, [shape.width; 2])?;
        require(
            sizes.iter().all(|&size| size >= f64::MIN_POSITIVE),
            "sizes must be positive",
        )?;
        let exposures: [f64; LEVELS] = std::array::from_fn(|level| {
            ((level as f64 - (LEVELS / 2) as f64) / LEVELS_AN_OCTAVE).exp2()
        });
        let by_level = |value: fn(f64, f64) -> f64| {
            shape.by_column(shape.width * LEVELS, |i| {
                value(means[i / LEVELS] * exposures[i % LEVELS], sizes[i / LEVELS])
            })
        };
        Ok(Self {
            shape,
            log_zeros: by_level(|mean, size| -size * (mean / size).ln_1p()),
            log_odds: by_level(|mean, size| -(size / mean).ln_1p()),
            exposures,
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

    /// The statistics of the parameter at `index` in an array of states by columns.
    fn sums(&self, statistics: &[f64], index: usize) -> Sums {
        let Shape { states, width } = self.shape;
        let first = index % width * Self::COLUMN_TERMS;
        let term = |term: usize| statistics[(first + term) * states + index / width];
        let levels = self.exposures.iter().enumerate();
        Sums {
            levels: levels
                .map(|(level, &exposure)| {
                    let at = LEVEL_TERMS * level;
                    [exposure, term(at), term(at + 1)]
                })
                .filter(|&[_, weight, _]| weight > 0.0)
                .collect(),
            gammas: std::array::from_fn(|i| term(LEVEL_TERMS * LEVELS + i)),
        }
    }
}

/// What the data say of one state's mean and size in one column.
struct Sums {
    /// The exposure, weight and total count of each level that occurs.
    levels: Vec<[f64; 3]>,
    gammas: [f64; 3],
}

impl Sums {
    /// Sums a function of each level's mean, weight and total count.
    fn over(&self, mean: f64, value: impl Fn(f64, f64, f64) -> f64) -> f64 {
        let levels = self.levels.iter();
        levels
            .map(|&[exposure, weight, total]| value(exposure * mean, weight, total))
            .sum()
    }

    fn weight(&self) -> f64 {
        self.over(1.0, |_, weight, _| weight)
    }

    /// Iterates the score equation. With one exposure, the first round solves it.
    fn best_mean(&self, size: f64) -> f64 {
        let ratio = |damping: f64| {
            self.over(1.0, |own, _, total| total / (1.0 + own * damping))
                / self.over(1.0, |own, weight, _| weight * own / (1.0 + own * damping))
        };
        let rounds = if self.levels.len() > 1 { 8 } else { 0 };
        (0..rounds).fold(ratio(0.0), |mean, _| ratio(mean / size))
    }

    /// The first two derivatives of the log-likelihood in ln size, at any `mean`.
    fn size_derivatives(&self, size: f64, mean: f64) -> (f64, f64) {
        let [_, mut first, mut bend] = self.gammas;
        for &[exposure, weight, total] in &self.levels {
            let mean = exposure * mean;
            let excess = (weight * mean - total) / (size + mean);
            first = first - weight * (mean / size).ln_1p() + excess;
            bend = bend + weight * mean / (size * (size + mean)) - excess / (size + mean);
        }
        (size * first, size * first + size * size * bend)
    }
}

impl<const LEVELS: usize> Family for NegativeBinomial<LEVELS> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        Self::COLUMN_TERMS * self.means.len()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        discrete::source(self, observations)
    }

    /// The mean is solved for. The size takes a Newton step in its logarithm, of at most one.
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
            let sums = self.sums(statistics, index);
            if sums.weight() > LEAST_WEIGHT && !fixed[0][index] {
                *mean = sums.best_mean(*size);
            }
            if sums.over(1.0, |_, _, total| total) > LEAST_WEIGHT && !fixed[1][index] {
                let (slope, curvature) = sums.size_derivatives(*size, *mean);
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
            let count = draw_count(self.means[index] * spread, random)?;
            Some(count * LEVELS as f64 + (LEVELS / 2) as f64)
        })
    }
}

impl<const LEVELS: usize> Stepwise for NegativeBinomial<LEVELS> {
    const LOGGED: [bool; 2] = [true, true];

    fn parameters(&self) -> [Vec<f64>; 2] {
        [self.means.clone(), self.sizes.clone()]
    }

    fn with(&self, parameters: [Vec<f64>; 2]) -> Result<Self> {
        Self::new(self.shape, parameters.into())
    }

    fn local(&self, statistics: &[f64], index: usize) -> Local {
        let sums = self.sums(statistics, index);
        let (mean, size) = (self.means[index], self.sizes[index]);
        let (slope, curvature) = sums.size_derivatives(size, mean);
        let likelihood = sums.gammas[0]
            - sums.over(mean, |mean, weight, total| {
                let of_counts = if total > 0.0 {
                    total * (size / mean).ln_1p()
                } else {
                    0.0
                };
                weight * size * (mean / size).ln_1p() + of_counts
            });
        // The base priors are flat in ln mean, and in size/(1 + size), which is proper.
        let share = size / (1.0 + size);
        Local {
            weight: sums.weight(),
            value: likelihood + size.ln() - 2.0 * size.ln_1p(),
            gradient: [
                sums.over(mean, |mean, weight, total| {
                    (total - weight * mean) * size / (size + mean)
                }),
                slope + 1.0 - 2.0 * share,
            ],
            information: [
                sums.over(mean, |mean, weight, _| weight * mean * size / (size + mean)),
                curvature.abs().max(slope.abs()) + 0.5,
            ],
        }
    }
}

impl<const LEVELS: usize> Discrete for NegativeBinomial<LEVELS> {
    type Value = i32;

    #[inline(always)]
    fn log_densities(&self, row: &[i32], out: &mut [f64]) {
        out.fill(
            -observed(row)
                .map(|(_, value)| ln_factorial(value as usize / LEVELS))
                .sum::<f64>(),
        );
        for (column, value) in observed(row) {
            let (count, level) = (value / LEVELS as i32, value as usize % LEVELS);
            let at = (column * LEVELS + level) * out.len();
            add_scaled(out, 1.0, &self.log_zeros[at..]);
            if count > 0 {
                add_scaled(out, 1.0, &self.terms(column, count)[2 * out.len()..]);
                add_powers(out, count, &self.log_odds[at..]);
            }
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[i32], weights: &[f64], statistics: &mut [f64]) {
        let states = weights.len();
        for (column, value) in observed(row) {
            let (count, level) = (value / LEVELS as i32, value as usize % LEVELS);
            let terms = self.terms(column, count);
            // Of a zero count, all terms but the first are zero.
            let used = if count > 0 { TERMS } else { 1 };
            for (term, terms) in terms.chunks_exact(states).take(used).enumerate() {
                let slot = if term < LEVEL_TERMS {
                    level
                } else {
                    LEVELS - 1
                };
                let at = column * Self::COLUMN_TERMS + LEVEL_TERMS * slot + term;
                let sums = &mut statistics[at * states..][..states];
                for state in 0..states {
                    sums[state] += weights[state] * terms[state];
                }
            }
        }
    }
}
