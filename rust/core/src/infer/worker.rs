//! One thread's buffers, and the forward run through a batch that every pass begins with.

use std::cell::Cell;

use super::Problem;
use super::arithmetic::{Arithmetic, Log, Max, Mode, Scaled};
use super::plan::Batch;
use crate::error::Result;
use crate::simd::*;
use crate::step::Trellis;

pub struct Worker<'a> {
    problem: &'a Problem<'a>,
    pub trellis: Trellis,
    /// How many batches in a row scaled arithmetic has failed or sat out.
    failures: usize,
}

/// The most lanes that a thread keeps in a buffer while it has no work.
const LARGEST_SPARE: usize = 1 << 15;
const RETRY_INTERVAL: usize = 8;

thread_local! {
    /// The last worker's buffers. Fresh pages would cost as much as a short task.
    static SPARE: Cell<[Vec<Lanes>; 3]> = Cell::default();
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let Trellis {
            emissions,
            forward,
            posterior,
            ..
        } = &mut self.trellis;
        let keep = |buffer: &mut Vec<Lanes>| {
            if buffer.len() <= LARGEST_SPARE {
                std::mem::take(buffer)
            } else {
                Vec::new()
            }
        };
        SPARE.set([emissions, forward, posterior].map(keep));
    }
}

impl<'a> Worker<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let [emissions, forward, posterior] = SPARE.take();
        let trellis = Trellis {
            emissions,
            forward,
            posterior,
            ..Trellis::new(problem.step.width())
        };
        Self {
            problem,
            trellis,
            failures: 0,
        }
    }

    /// Fills the trellis from `trellis.entry`, in `mode` if that can be trusted and else in
    /// logarithms. Returns the log score of each lane's block.
    pub fn advance(&mut self, mode: Mode, batch: &Batch) -> Result<Lanes> {
        self.problem.cancel.check()?;
        if let Some(gaps) = self.problem.gaps {
            self.trellis.gaps = gaps.in_lanes(batch, self.problem.step.gaps());
        }
        // A failed try costs a whole pass, so tries grow rarer while they fail.
        let tries = self.failures <= 2 || self.failures.is_multiple_of(RETRY_INTERVAL);
        for used in [if tries { mode } else { Mode::Log }, Mode::Log] {
            let scale = self.load_emissions(used, batch);
            if let Some(score) = self.problem.step.forward(batch, &mut self.trellis) {
                self.failures = if used == mode { 0 } else { self.failures + 1 };
                return Ok(Lanes(std::array::from_fn(|lane| {
                    score.0[lane] + scale.0[lane]
                })));
            }
        }
        unreachable!("logarithms are always trusted")
    }

    /// Returns the logarithm of the factor that the weights were divided by.
    pub fn load_emissions(&mut self, mode: Mode, batch: &Batch) -> Lanes {
        let Problem { source, labels, .. } = self.problem;
        let states = source.states();
        self.trellis.mode = mode;
        let emissions = self.trellis.emissions_for(batch.steps, states);
        let ready_scale = if mode == Mode::Scaled {
            source.weights(batch, emissions)
        } else {
            None
        };
        let (zero, one) = match ready_scale {
            Some(_) => (Scaled::ZERO, Scaled::ONE),
            None => {
                source.log_densities(batch, emissions);
                (Max::ZERO, Max::ONE)
            }
        };
        if !batch.padded_steps().is_empty() {
            vectorised!(simd => pad(simd, batch, states, one, emissions));
        }
        if let Some(labels) = labels {
            vectorised!(simd => mask(simd, batch, labels, zero, emissions));
        }
        if ready_scale.is_some() || mode == Mode::Max {
            return ready_scale.unwrap_or_default();
        }
        vectorised!(simd => match mode {
            Mode::Scaled => unrolled!(states, k => rescale::<_, Scaled>(simd, k, emissions)),
            _ => rescale::<_, Log>(simd, states, emissions),
        })
    }
}

#[inline(always)]
fn pad<S: Simd>(simd: S, batch: &Batch, states: usize, one: f64, emissions: &mut [Lanes]) {
    let lengths = batch.lengths().load(simd);
    for step in batch.padded_steps() {
        let live = lengths.simd_gt(step as f64);
        for emission in &mut emissions[step * states..][..states] {
            *emission = live.select(emission.load(simd), splat(simd, one)).into();
        }
    }
}

/// Rules out the states of other classes at each labelled position.
#[inline(always)]
fn mask<S: Simd>(
    simd: S,
    batch: &Batch,
    labels: &super::Labels,
    zero: f64,
    emissions: &mut [Lanes],
) {
    let known = batch.read(labels.of_positions, 1);
    let classes: Vec<f64> = labels.of_states.iter().map(|&class| class.into()).collect();
    let (zero, any) = (splat(simd, zero), splat(simd, f64::INFINITY));
    for (step, row) in emissions.chunks_exact_mut(classes.len()).enumerate() {
        let label = known[step].load(simd);
        let of_others = label.simd_ge(0.0).select(zero, any);
        for (emission, &class) in row.iter_mut().zip(&classes) {
            // A plain select would become a masked store, which is slow on AMD.
            let most = label.simd_eq(class).select(any, of_others);
            *emission = emission.load(simd).min(most).into();
        }
    }
}

/// Turns log-densities into weights whose largest is one, and returns the logarithm of the divisors.
#[inline(always)]
fn rescale<S: Simd, A: Arithmetic>(simd: S, states: usize, emissions: &mut [Lanes]) -> Lanes {
    let mut scale = splat(simd, 0.0);
    for row in emissions.chunks_exact_mut(states) {
        let largest = Max::sum(
            simd,
            states,
            #[inline(always)]
            |state| row[state].load(simd),
        );
        scale += largest;
        let shift = Max::inverse(largest);
        for emission in row {
            *emission = A::of_log(simd, emission.load(simd) + shift).into();
        }
    }
    scale.into()
}

pub fn write_lane(vectors: &mut [Lanes], lane: usize, values: &[f64]) {
    for (vector, &value) in vectors.iter_mut().zip(values) {
        vector.0[lane] = value;
    }
}

pub fn read_lane(vectors: &[Lanes], lane: usize) -> impl Iterator<Item = f64> + Clone {
    vectors.iter().map(move |vector| vector.0[lane])
}
