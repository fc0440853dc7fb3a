//! Inference, with each SIMD lane and each thread on its own stripe of the data.
//!
//! A stripe starts from a guess, because its neighbour has not finished. Chains forget their
//! start, so the guess soon stops mattering; but each border is then checked against what the
//! neighbour really delivered, and run again where the two differ. Results are therefore right to
//! rounding for every model, and one that never forgets only loses the speed.
//!
//! The forward pass keeps one vector a block. Backward passes recompute each block from it.

pub mod arithmetic;
mod backward;
pub mod codes;
mod forward;
mod in_order;
mod n_best;
pub mod paths;
pub mod plan;
mod settle;
pub mod smooth;
mod worker;

use crate::emission::Source;
use crate::error::{Result, require};
use crate::parallel::Cancel;
use crate::step::Step;
use arithmetic::Mode;
use codes::RowCodes;
use plan::Plan;

/// The class of each state, and of each position; a negative one there is unknown.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub of_states: &'a [i32],
    pub of_positions: &'a [i32],
}

/// A model together with the data that it is to explain.
pub struct Problem<'a> {
    step: &'a dyn Step,
    source: &'a dyn Source,
    plan: Plan,
    labels: Option<Labels<'a>>,
    /// The gap after each position, for a step that tells gaps apart.
    gaps: Option<RowCodes<'a>>,
    /// How sums over paths are tried first: scaled or in logarithms.
    summing: Mode,
    cancel: &'a Cancel,
}

impl<'a> Problem<'a> {
    pub fn new(
        step: &'a dyn Step,
        source: &'a dyn Source,
        lengths: &[usize],
        labels: Option<Labels<'a>>,
        gaps: Option<RowCodes<'a>>,
        log_space: bool,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let positions = source.positions();
        let total = lengths
            .iter()
            .try_fold(0usize, |sum, &n| sum.checked_add(n));
        require(
            total == Some(positions),
            "the lengths do not add up to the data's",
        )?;
        require(
            step.states() == source.states(),
            "the emission has another number of states",
        )?;
        require(
            labels.is_none_or(|labels| {
                labels.of_states.len() == step.states() && labels.of_positions.len() == positions
            }),
            "each state and each position needs one label",
        )?;
        let wanted_gaps = (step.gaps() > 0).then_some(positions);
        require(
            gaps.map(|gaps| gaps.positions()) == wanted_gaps,
            "the gaps do not suit the step",
        )?;
        Ok(Self {
            step,
            source,
            plan: Plan::with_checkpoints(lengths, step.states(), step.width()),
            labels,
            gaps,
            summing: if log_space { Mode::Log } else { Mode::Scaled },
            cancel,
        })
    }

    /// ln P(data), in nats; -inf if the model cannot produce them. O(T K²) time.
    pub fn log_likelihood(&self) -> Result<f64> {
        Ok(self.forward(self.summing)?.total())
    }

    pub fn log_likelihoods(&self) -> Result<Vec<f64>> {
        Ok(self.forward(self.summing)?.by_sequence())
    }
}
