//! How long a state lasts.

mod lengths;
mod update;

pub use lengths::{Lengths, Table, Trials};
pub use update::Evidence;

use crate::error::{Result, require};

/// The least probability of success in a trial. It keeps products of trusted numbers in range.
pub const LEAST_SUCCESS: f64 = 1e-15;

/// A family of distributions, with its parameters.
pub enum Duration {
    /// The number of trials up to a given success, if need be conditioned on a `longest` length.
    NegativeBinomial {
        trials: Trials,
        longest: Option<usize>,
    },
    /// The probability of each length, from one.
    Tabulated(Vec<f64>),
}

impl Duration {
    pub fn negative_binomial(successes: usize, p: f64, longest: Option<usize>) -> Result<Self> {
        require(
            (1..=longest.unwrap_or(usize::MAX)).contains(&successes)
                && (LEAST_SUCCESS..=1.0).contains(&p),
            "a negative binomial duration is out of range",
        )?;
        let trials = Trials::new(successes, p);
        Ok(Self::NegativeBinomial { trials, longest })
    }

    pub fn tabulated(pmf: Vec<f64>) -> Result<Self> {
        require(
            pmf.iter().all(|p| (0.0..=1.0).contains(p)) && pmf.iter().any(|&p| p > 0.0),
            "a tabulated duration needs probabilities",
        )?;
        Ok(Self::Tabulated(pmf))
    }

    pub fn statistics_len(&self) -> usize {
        match self {
            Self::NegativeBinomial { longest, .. } => longest.unwrap_or(2),
            Self::Tabulated(pmf) => pmf.len(),
        }
    }

    pub fn lengths(&self) -> Lengths {
        match *self {
            Self::NegativeBinomial { trials, longest } => match longest {
                None => Lengths::Unbounded(trials),
                Some(longest) => Lengths::Bounded(trials.truncated(longest)),
            },
            Self::Tabulated(ref pmf) => {
                Lengths::Bounded(Table::new(pmf.iter().map(|p| p.ln()).collect()))
            }
        }
    }
}

/// The logarithm of a sum, from those of its terms.
fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let shift = terms.clone().fold(f64::MIN, f64::max);
    shift + terms.map(|term| (term - shift).exp()).sum::<f64>().ln()
}

/// `count × log`, which is zero for no count even if the logarithm is infinite.
fn log_power(log: f64, count: f64) -> f64 {
    if count == 0.0 { 0.0 } else { count * log }
}
