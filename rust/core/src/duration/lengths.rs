//! The two forms that inference needs a duration in, and what an observed length says of each.
//!
//! Statistics are those of complete data, in which a censored segment has its whole length, and
//! each trial its outcome: the segments of each length, or else the successes and the failures.

use rand::RngExt;
use statrs::function::factorial::ln_binomial;

use super::{log_power, log_sum};
use crate::random::{Random, pick};

pub enum Lengths {
    Bounded(Table),
    Unbounded(Trials),
}

/// Both arrays start at length one. Survival is P(D >= length).
pub struct Table {
    pub log_pmf: Vec<f64>,
    pub log_survival: Vec<f64>,
    pub mean: f64,
}

/// One trial a position, until there are enough successes.
#[derive(Clone, Copy)]
pub struct Trials {
    pub successes: usize,
    pub p: f64,
    pub log_success: f64,
    pub log_failure: f64,
}

impl Table {
    pub fn new(log_pmf: Vec<f64>) -> Self {
        let mut log_survival = log_pmf.clone();
        for index in (1..log_pmf.len()).rev() {
            let terms = [log_pmf[index - 1], log_survival[index]];
            log_survival[index - 1] = log_sum(terms.into_iter());
        }
        Self {
            mean: log_survival.iter().map(|log| log.exp()).sum(),
            log_pmf,
            log_survival,
        }
    }

    /// The least and the greatest length that can occur.
    pub fn support(&self) -> (usize, usize) {
        let impossible = |log: &&f64| log.is_infinite();
        let before = self.log_pmf.iter().take_while(impossible).count();
        let after = self.log_pmf.iter().rev().take_while(impossible).count();
        (before + 1, self.log_pmf.len() - after)
    }
}

impl Trials {
    pub fn new(successes: usize, p: f64) -> Self {
        Self {
            successes,
            p,
            log_success: p.ln(),
            log_failure: (-p).ln_1p(),
        }
    }

    /// ln P(`successes` in `trials`).
    fn log_binomial(&self, trials: usize, successes: usize) -> f64 {
        let Some(failures) = trials.checked_sub(successes) else {
            return f64::NEG_INFINITY;
        };
        log_choose(trials, successes)
            + successes as f64 * self.log_success
            + log_power(self.log_failure, failures as f64)
    }

    pub fn log_pmf(&self, length: usize) -> f64 {
        self.log_binomial(length - 1, self.successes - 1) + self.log_success
    }

    pub fn truncated(&self, longest: usize) -> Table {
        let mut log_pmf: Vec<f64> = (1..=longest).map(|length| self.log_pmf(length)).collect();
        let total = log_sum(log_pmf.iter().copied());
        log_pmf.iter_mut().for_each(|log| *log -= total);
        Table::new(log_pmf)
    }
}

/// A difference of log factorials would lose the digits of few successes in very many trials.
fn log_choose(trials: usize, successes: usize) -> f64 {
    const MOST_FACTORS: usize = 16;
    if successes > MOST_FACTORS {
        return ln_binomial(trials as u64, successes as u64);
    }
    let factors = (0..successes).map(|index| (trials - index) as f64 / (index + 1) as f64);
    factors.product::<f64>().ln()
}

impl Lengths {
    pub fn statistics_len(&self) -> usize {
        match self {
            Self::Bounded(table) => table.log_pmf.len(),
            Self::Unbounded(_) => 2,
        }
    }

    pub fn mean(&self) -> f64 {
        match self {
            Self::Bounded(table) => table.mean,
            Self::Unbounded(trials) => trials.successes as f64 / trials.p,
        }
    }

    pub fn log_pmf(&self, length: usize) -> f64 {
        match self {
            Self::Bounded(table) => *table.log_pmf.get(length - 1).unwrap_or(&f64::NEG_INFINITY),
            Self::Unbounded(trials) => trials.log_pmf(length),
        }
    }

    /// ln P(D >= length).
    pub fn log_survival(&self, length: usize) -> f64 {
        match self {
            Self::Bounded(table) => {
                (table.log_survival.get(length - 1).copied()).unwrap_or(f64::NEG_INFINITY)
            }
            Self::Unbounded(_) => log_sum(self.completions(length, false)),
        }
    }

    /// The logarithm of the sum of P(D >= u) over u >= length.
    pub fn log_spanning(&self, length: usize) -> f64 {
        log_sum(self.completions(length, true))
    }

    /// The log weights of what a censored segment hides: by how much it is longer than it looks,
    /// or how many successes came before its last position.
    fn completions(&self, length: usize, spans: bool) -> impl Iterator<Item = f64> + Clone {
        let count = match self {
            Self::Bounded(table) => (table.log_pmf.len() + 1).saturating_sub(length),
            Self::Unbounded(trials) => trials.successes,
        };
        (0..count).map(move |hidden| {
            let (log, placements) = match self {
                Self::Bounded(table) => (table.log_pmf[length - 1 + hidden], (hidden + 1) as f64),
                Self::Unbounded(trials) => (
                    trials.log_binomial(length - 1, hidden),
                    (trials.successes - hidden) as f64 / trials.p,
                ),
            };
            if spans { log + placements.ln() } else { log }
        })
    }

    /// Adds the statistics of a segment. Where it is `cut` at its start or its end, what that
    /// hides is drawn.
    pub fn count(&self, length: usize, cut: [bool; 2], random: &mut Random, sums: &mut [f64]) {
        let hidden = cut.contains(&true).then(|| {
            let logs = self.completions(length, cut == [true, true]);
            let total = log_sum(logs.clone());
            let shares: Vec<f64> = logs.map(|log| (log - total).exp()).collect();
            pick(&shares, random.random())
        });
        match self {
            Self::Bounded(_) => {
                if let Some(sum) = sums.get_mut(length - 1 + hidden.unwrap_or(0)) {
                    *sum += 1.0;
                }
            }
            Self::Unbounded(trials) => {
                let earlier = hidden.unwrap_or(trials.successes - 1) as f64;
                sums[0] += earlier + f64::from(!cut[1]);
                sums[1] += (length - 1) as f64 - earlier;
            }
        }
    }

    /// The length of a segment or, if it is `under_way`, what is left of it at a random position.
    pub fn draw(&self, under_way: bool, random: &mut Random) -> usize {
        match self {
            Self::Bounded(table) if under_way => {
                let shares = table.log_survival.iter().map(|log| log.exp() / table.mean);
                1 + pick(&shares.collect::<Vec<_>>(), random.random())
            }
            Self::Bounded(table) => {
                let level = (1.0 - random.random::<f64>()).ln() + table.log_survival[0];
                table.log_survival.partition_point(|&log| log >= level)
            }
            Self::Unbounded(trials) => {
                let successes = if under_way {
                    random.random_range(1..=trials.successes)
                } else {
                    trials.successes
                };
                let failures =
                    |_| ((1.0 - random.random::<f64>()).ln() / trials.log_failure).floor();
                successes.saturating_add((0..successes).map(failures).sum::<f64>() as usize)
            }
        }
    }
}
