//! The M step and the posterior draw of each family.
//!
//! A segment that holds a sequence's first position is more likely to be there the longer it is.
//! Each such *biased* segment divides the likelihood by E[D], which bounded families must allow
//! for. An unbounded one need not: its first phase is uniform, whatever its p.

use rand::RngExt;

use super::{Duration, LEAST_SUCCESS, Trials, log_power, log_sum};
use crate::error::{Result, require};
use crate::train::arms;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// What is known of one state's lengths.
pub struct Evidence<'a> {
    pub statistics: &'a [f64],
    /// The number of segments that were under way where a sequence starts.
    pub biased: f64,
    /// Added to each entry of a table, or to both the successes and the failures.
    pub pseudo_count: f64,
}

impl Duration {
    /// New parameters, the table or p. What is `fixed`, or has no data, keeps its value.
    pub fn update(
        &self,
        evidence: &Evidence,
        fixed: &[bool],
        estimator: &mut Estimator,
    ) -> Result<Vec<f64>> {
        let parameters = match self {
            Self::NegativeBinomial { .. } => 1,
            Self::Tabulated(pmf) => pmf.len(),
        };
        require(
            evidence.statistics.len() == self.statistics_len() && fixed.len() == parameters,
            "the statistics do not fit the duration",
        )?;
        let (trials, longest) = match self {
            Self::Tabulated(pmf) => return Ok(update_table(pmf, evidence, fixed, estimator)),
            Self::NegativeBinomial { trials, longest } => (trials, longest),
        };
        let p = if fixed[0] {
            None
        } else if longest.is_some() {
            Truncated::new(trials.successes, evidence).estimate(trials.p, estimator)
        } else {
            let [successes, failures] =
                [0, 1].map(|i| evidence.statistics[i] + evidence.pseudo_count);
            estimator.proportion(successes, successes + failures)
        };
        Ok(vec![p.unwrap_or(trials.p).max(LEAST_SUCCESS)])
    }
}

/// Where `is_below` turns false, to the last bit, between two numbers that are not negative.
fn bisect(low: f64, high: f64, is_below: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (low.to_bits(), high.to_bits());
    while low + 1 < high {
        let middle = low.midpoint(high);
        if is_below(f64::from_bits(middle)) {
            low = middle;
        } else {
            high = middle;
        }
    }
    f64::from_bits(high)
}

fn update_table(
    old: &[f64],
    evidence: &Evidence,
    fixed: &[bool],
    estimator: &mut Estimator,
) -> Vec<f64> {
    let (held, free): (Vec<usize>, Vec<usize>) = (0..old.len()).partition(|&index| fixed[index]);
    let mass: f64 = free.iter().map(|&index| old[index]).sum();
    let held_mean: f64 = held.iter().map(|&i| (i + 1) as f64 * old[i]).sum();
    let of_free = |value: &dyn Fn(usize) -> f64| free.iter().map(|&index| value(index)).collect();
    let sample = BiasedSample {
        counts: of_free(&|index| evidence.statistics[index] + evidence.pseudo_count),
        means: of_free(&|index| held_mean + mass * (index + 1) as f64),
        biased: evidence.biased,
    };
    let shares = match estimator {
        _ if mass == 0.0 => None,
        Estimator::Maximum => sample.best(),
        Estimator::Draw(_) => sample.draw(of_free(&|index| old[index] / mass), estimator),
    };
    let mut new = old.to_vec();
    for (&index, share) in free.iter().zip(shares.unwrap_or_default()) {
        new[index] = (mass * share).min(1.0);
    }
    new
}

/// The likelihood `Π share^count / (Σ share × mean)^biased` of shares that sum to one.
struct BiasedSample {
    counts: Vec<f64>,
    /// What E[D] would be if this entry had the whole share; ascending.
    means: Vec<f64>,
    biased: f64,
}

impl BiasedSample {
    /// At the maximum, `share = count / (total - biased + biased × mean / E[D])` (Vardi 1982).
    fn best(&self) -> Option<Vec<f64>> {
        let total: f64 = self.counts.iter().sum();
        let shares = |rate: f64| {
            let share = move |(&count, mean): (&f64, &f64)| match count {
                0.0 => 0.0,
                _ => count / (total - self.biased + rate * mean).max(count / 2.0),
            };
            self.counts.iter().zip(&self.means).map(share)
        };
        (total > LEAST_WEIGHT).then(|| {
            let highest = self.biased / self.means[0];
            let rate = bisect(0.0, highest, |rate| shares(rate).sum::<f64>() > 1.0);
            normalised(shares(rate).collect())
        })
    }

    /// Two gamma variables, one for each sum in the denominator, make the shares independent
    /// gammas. That needs more counts than biased segments; any excess is left to Metropolis.
    fn draw(&self, old: Vec<f64>, estimator: &mut Estimator) -> Option<Vec<f64>> {
        let mean =
            |shares: &[f64]| -> f64 { shares.iter().zip(&self.means).map(|(s, m)| s * m).sum() };
        let total = self.counts.iter().sum::<f64>() + self.counts.len() as f64;
        let absorbed = self.biased.min(total - 1.0);
        let base = estimator.gamma(total - absorbed)?;
        let rate = estimator.gamma(absorbed).unwrap_or(0.0) / mean(&old);
        let weight = |(&count, mean): (&f64, &f64)| estimator.count(count) / (base + rate * mean);
        let new = normalised(self.counts.iter().zip(&self.means).map(weight).collect());
        let odds = (mean(&old) / mean(&new)).powf(self.biased - absorbed);
        (estimator.random()?.random::<f64>() < odds).then_some(new)
    }
}

fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// The posterior of a truncated negative binomial's p. It is concave in ln(1 - p).
struct Truncated {
    /// By the number of failures, the logarithm of the ways to have them: as they are, and each
    /// counted once for each position. With each goes the number of segments drawn from it.
    ways: [(Vec<f64>, f64); 2],
    failures: f64,
    pseudo_count: f64,
}

impl Truncated {
    fn new(successes: usize, evidence: &Evidence) -> Self {
        let counts = &evidence.statistics[successes - 1..];
        let unweighted = Trials {
            log_success: 0.0,
            log_failure: 0.0,
            ..Trials::new(successes, 1.0)
        };
        let lengths = successes..=evidence.statistics.len();
        let plain = lengths.clone().map(|length| unweighted.log_pmf(length));
        let biased = (plain.clone().zip(lengths)).map(|(log, length)| log + (length as f64).ln());
        let unbiased = (counts.iter().sum::<f64>() - evidence.biased).max(0.0);
        Self {
            ways: [
                (plain.collect(), unbiased),
                (biased.collect(), evidence.biased),
            ],
            failures: (0..)
                .zip(counts)
                .map(|(n, count)| f64::from(n) * count)
                .sum(),
            pseudo_count: evidence.pseudo_count,
        }
    }

    fn estimate(&self, old: f64, estimator: &mut Estimator) -> Option<f64> {
        let best = bisect(LEAST_SUCCESS, 1.0, |p| self.rises(p));
        let Some(random) = estimator.random() else {
            let weight = self.ways[0].1 + self.ways[1].1 + self.pseudo_count;
            return (weight > LEAST_WEIGHT && self.ways[0].0.len() > 1).then_some(best);
        };
        // The envelope starts from points at all distances from the peak, whose width is unknown.
        let (low, high) = (LEAST_SUCCESS, 1.0 - f64::EPSILON);
        let shares = [1e-4, 1e-3, 1e-2, 0.1, 0.5, 0.9];
        let points = [low, high].map(|end| shares.map(|share| best + share * (end - best)));
        let density = |p| self.log_density(p);
        Some(arms::draw(
            density,
            low..high,
            points.as_flattened(),
            old,
            random,
        ))
    }

    fn terms(ways: &[f64], p: f64) -> impl Iterator<Item = f64> + Clone {
        let log_failure = (-p).ln_1p();
        (0..)
            .zip(ways)
            .map(move |(n, log)| log + log_power(log_failure, f64::from(n)))
    }

    fn log_density(&self, p: f64) -> f64 {
        let totals = (self.ways.iter()).map(|(ways, count)| count * log_sum(Self::terms(ways, p)));
        (self.failures + self.pseudo_count) * (-p).ln_1p() + self.pseudo_count * p.ln()
            - totals.sum::<f64>()
    }

    /// Whether the density grows with p: whether more failures are expected than were seen.
    fn rises(&self, p: f64) -> bool {
        let expected = self.ways.iter().map(|(ways, count)| {
            let total = log_sum(Self::terms(ways, p));
            let shares = Self::terms(ways, p).map(|log| (log - total).exp());
            count
                * (0..)
                    .zip(shares)
                    .map(|(n, share)| f64::from(n) * share)
                    .sum::<f64>()
        });
        expected.sum::<f64>() + self.pseudo_count * (1.0 - p) / p
            > self.failures + self.pseudo_count
    }
}
