//! The few places where an M step and a posterior draw differ, so that each family has one update.

use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};

use crate::emission::Family;
use crate::error::Result;
use crate::random::Random;

/// With less expected data than this, a parameter keeps its value.
pub const LEAST_WEIGHT: f64 = 1e-12;

pub enum Estimator<'a> {
    Maximum,
    /// Under a flat prior on probabilities and rates. Other priors arrive as pseudo-observations.
    Draw(Box<Sampler<'a>>),
}

pub struct Sampler<'a> {
    pub random: Random,
    /// The statistics of the same data and path under other parameters.
    pub recount: &'a mut dyn FnMut(&dyn Family) -> Result<Vec<f64>>,
}

impl Estimator<'_> {
    /// The count itself, or a gamma draw with one more as its shape.
    pub fn count(&mut self, count: f64) -> f64 {
        self.gamma(count + 1.0).unwrap_or(count)
    }

    /// `best`, or a chi-squared draw.
    pub fn chi_squared(&mut self, best: f64, degrees: f64) -> f64 {
        self.gamma(degrees / 2.0)
            .map_or(best, |draw| (2.0 * draw).max(1e-12))
    }

    /// Zero, or a standard normal draw.
    pub fn noise(&mut self) -> f64 {
        match self {
            Self::Maximum => 0.0,
            Self::Draw(sampler) => sampler.random.sample(StandardNormal),
        }
    }

    /// Turns counts into shares of one, and returns whether there was anything to go by.
    pub fn shares(&mut self, counts: &mut [f64]) -> bool {
        counts
            .iter_mut()
            .for_each(|count| *count = self.count(*count));
        let total: f64 = counts.iter().sum();
        counts.iter_mut().for_each(|count| *count /= total);
        total > LEAST_WEIGHT
    }

    pub fn proportion(&mut self, successes: f64, trials: f64) -> Option<f64> {
        let mut counts = [successes, (trials - successes).max(0.0)];
        self.shares(&mut counts).then_some(counts[0])
    }

    pub fn gamma(&mut self, shape: f64) -> Option<f64> {
        Some(self.random()?.sample(Gamma::new(shape, 1.0).ok()?))
    }

    pub fn random(&mut self) -> Option<&mut Random> {
        match self {
            Self::Maximum => None,
            Self::Draw(sampler) => Some(&mut sampler.random),
        }
    }
}
