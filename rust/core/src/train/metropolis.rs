//! The posterior draw of a family that has no sufficient statistics: a Metropolis-Hastings step,
//! proposed around the Newton step, so that with much data nearly every draw is a fresh one.

use rand::RngExt;
use rand_distr::StudentT;

use super::estimator::{LEAST_WEIGHT, Sampler};
use crate::emission::{Family, Update};
use crate::error::Result;

/// Heavy tails keep a chain from sticking where the Newton step is poor.
const PROPOSAL_DEGREES: f64 = 4.0;
/// The furthest that a logarithm's proposal is centred from its value.
const LONGEST_LOG_STEP: f64 = 1.0;

/// The log posterior of one state and column near its two parameters, in their coordinates.
pub struct Local {
    pub weight: f64,
    pub value: f64,
    pub gradient: [f64; 2],
    pub information: [f64; 2],
}

pub trait Stepwise: Family + Sized {
    /// Which parameters have their logarithm as coordinate.
    const LOGGED: [bool; 2];

    fn parameters(&self) -> [Vec<f64>; 2];
    fn with(&self, parameters: [Vec<f64>; 2]) -> Result<Self>;
    fn local(&self, statistics: &[f64], index: usize) -> Local;
}

impl Local {
    /// The centre and the spread of the move proposed for one coordinate.
    fn proposal(&self, coordinate: usize, logged: bool) -> (f64, f64) {
        let information = self.information[coordinate].max(f64::from(logged));
        let step = self.gradient[coordinate] / information;
        let longest = if logged {
            LONGEST_LOG_STEP
        } else {
            f64::INFINITY
        };
        (step.clamp(-longest, longest), information.sqrt().recip())
    }

    fn log_proposal_density(&self, coordinate: usize, logged: bool, change: f64) -> f64 {
        let (centre, spread) = self.proposal(coordinate, logged);
        let square = ((change - centre) / spread).powi(2);
        -spread.ln() - (PROPOSAL_DEGREES + 1.0) / 2.0 * (square / PROPOSAL_DEGREES).ln_1p()
    }
}

pub fn draw<F: Stepwise>(
    family: &F,
    statistics: &[f64],
    fixed: &[Vec<bool>],
    sampler: &mut Sampler,
) -> Result<Update> {
    let student = StudentT::new(PROPOSAL_DEGREES).expect("the degrees are positive");
    let mut current = family.parameters();
    let mut proposed = current.clone();
    let mut changes = vec![[None; 2]; current[0].len()];
    for (index, changes) in changes.iter_mut().enumerate() {
        let here = family.local(statistics, index);
        for coordinate in (0..2).filter(|&c| !fixed[c][index] && here.weight > LEAST_WEIGHT) {
            let (centre, spread) = here.proposal(coordinate, F::LOGGED[coordinate]);
            let change = centre + spread * sampler.random.sample(student);
            let value = &mut proposed[coordinate][index];
            let moved = if F::LOGGED[coordinate] {
                *value * change.exp()
            } else {
                *value + change
            };
            if moved.is_normal() {
                (*value, changes[coordinate]) = (moved, Some(change));
            }
        }
    }
    let other = family.with(proposed.clone())?;
    let other_statistics = (sampler.recount)(&other)?;
    for (index, changes) in changes.iter().enumerate() {
        let (here, there) = (
            family.local(statistics, index),
            other.local(&other_statistics, index),
        );
        let mut log_ratio = there.value - here.value;
        for (coordinate, change) in (0..2).filter_map(|c| Some((c, changes[c]?))) {
            log_ratio += there.log_proposal_density(coordinate, F::LOGGED[coordinate], -change)
                - here.log_proposal_density(coordinate, F::LOGGED[coordinate], change);
        }
        if sampler.random.random::<f64>().ln() < log_ratio {
            (0..2).for_each(|coordinate| current[coordinate][index] = proposed[coordinate][index]);
        }
    }
    Ok(current.into())
}
