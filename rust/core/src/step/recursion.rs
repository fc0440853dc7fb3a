//! The recursions of a Markov chain through one batch, in any arithmetic. Each takes the number of
//! states `k` so that it can be compiled for a fixed one.

use super::{Trellis, at_least, choose};
use crate::infer::arithmetic::{Arithmetic, LEAST_POSTERIOR, LEAST_TRUSTED, Mode, Scaled, Trust};
use crate::infer::plan::Batch;
use crate::simd::*;

/// No product of this and a transition underflows.
const LEAST_FORWARD: f64 = 1e-220;
/// The steps from one normalisation to the next. The division would hold up every step.
const PERIOD: usize = 4;
/// What scaled vectors are normalised to: 2^200, so that one which has shrunk by `LEAST_TRUSTED`
/// since is as far from underflow as one that sums to one.
const HEADROOM: f64 = f64::from_bits((1023 + 200) << 52);

/// The steps after which the vector is normalised: all of them, once a lane may end.
#[inline(always)]
fn normalises(step: usize, first_end: usize) -> bool {
    step % PERIOD == PERIOD - 1 || step >= first_end
}

/// The sum of a normalised vector, and its inverse.
#[inline(always)]
fn normal<S: Simd, A: Arithmetic>(simd: S) -> (Vector<S>, Vector<S>) {
    match A::MODE {
        Mode::Scaled => (splat(simd, HEADROOM), splat(simd, HEADROOM.recip())),
        Mode::Log | Mode::Max => (splat(simd, A::ONE), splat(simd, A::ONE)),
    }
}

/// The transitions after each step of a batch. Methods must be `#[inline(always)]`.
pub trait Moves {
    /// Whether a state can become too unlikely for scaled arithmetic.
    fn can_starve(&self) -> bool;

    /// Emits each state with the sum of `inputs` times the transitions into it.
    fn push<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    );

    /// Emits each state with the sum of `inputs` times the transitions out of it.
    fn pull<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    );

    /// The transition from each state into each lane's `next`.
    fn weights_into<S: Simd>(&self, simd: S, step: usize, next: Vector<S>, out: &mut [Lanes]);
}

/// `forward[t] = predicted × emissions[t]`, and the next `predicted` is its image, now and then
/// normalised.
#[inline(always)]
pub fn forward<S: Simd, A: Arithmetic>(
    simd: S,
    k: usize,
    moves: &impl Moves,
    batch: &Batch,
    trellis: &mut Trellis,
) -> Option<Lanes> {
    let mut registers = [Lanes::default(); 4];
    let predicted = if k <= 4 {
        &mut registers[..k]
    } else {
        &mut trellis.scratch[..k]
    };
    let (mut trust, (normal, per_normal)) = (Trust::new(simd), normal::<S, A>(simd));
    for state in 0..k {
        let entry = A::of_log(simd, trellis.entry[state].load(simd));
        predicted[state] = A::times(entry, normal).into();
        // A tiny start probability is no worse than a tiny emission, if their product is in range.
        trust.watch(entry * trellis.emissions[state].load(simd) * (LEAST_TRUSTED / LEAST_FORWARD));
    }
    let norms = at_least(&mut trellis.norms, batch.steps);
    let inverses = at_least(&mut trellis.inverse_norms, batch.steps);
    let rows = at_least(&mut trellis.forward, batch.steps * k).chunks_exact_mut(k);
    let steps = rows.zip(trellis.emissions.chunks_exact(k));
    let (lengths, first_end) = (batch.lengths().load(simd), batch.first_end());
    let (watches, mut normalised) = (A::MODE == Mode::Scaled && moves.can_starve(), 0);
    for (step, (forward, emissions)) in steps.enumerate() {
        for state in 0..k {
            forward[state] =
                A::times(predicted[state].load(simd), emissions[state].load(simd)).into();
        }
        moves.push::<S, A>(
            simd,
            step,
            forward,
            #[inline(always)]
            |state, sum| predicted[state] = sum.into(),
        );
        if watches {
            trust.watch_shares(predicted, A::total(simd, forward));
        }
        if normalises(step, first_end) {
            let norm = A::times(A::total(simd, forward), per_normal);
            let inverse = A::inverse(norm);
            for predicted in &mut *predicted {
                *predicted = A::times(predicted.load(simd), inverse).into();
            }
            let own = lengths
                .simd_gt(f64::from(step as i32))
                .select(norm, splat(simd, A::ONE));
            (norms[normalised], inverses[step]) = (own.into(), inverse.into());
            normalised += 1;
            // Zero may be an underflow since the last normalisation; logarithms will tell.
            trust.watch(own.max(f64::MIN_POSITIVE));
        }
    }
    if A::MODE == Mode::Scaled && !trust.holds(LEAST_TRUSTED) {
        return None;
    }
    for (exit, predicted) in trellis.exit.iter_mut().zip(predicted) {
        *exit = A::log(simd, A::times(predicted.load(simd), per_normal)).into();
    }
    Some(A::log_product(simd, &norms[..normalised]).into())
}

/// Replaces `emissions[t + 1]` by the ratio of posterior to predicted probability there, over
/// any norm at t. The posterior of a transition is then `forward[t] × weight × emissions[t + 1]`.
#[inline(always)]
pub fn smooth<S: Simd, A: Arithmetic>(
    simd: S,
    k: usize,
    moves: &impl Moves,
    batch: &Batch,
    trellis: &mut Trellis,
    carry: &mut [Lanes],
) {
    let (zero, one) = (splat(simd, A::ZERO), splat(simd, A::ONE));
    let per_normal = normal::<S, A>(simd).1;
    let (steps, inverses) = (batch.steps, &trellis.inverse_norms[..batch.steps]);
    let final_steps = batch.final_steps().load(simd);
    let goes_on = final_steps.simd_lt(0.0) & batch.lengths().load(simd).simd_gt(0.0);
    let first_end = batch.first_end();
    let emissions = &mut trellis.emissions[..(steps + 1) * k];
    for (state, ratio) in emissions[steps * k..].iter_mut().enumerate() {
        let (posterior, log_predicted) = (carry[state].load(simd), trellis.exit[state].load(simd));
        let reached = goes_on & log_predicted.simd_gt(f64::NEG_INFINITY);
        let over_predicted = A::times(A::of_log(simd, -log_predicted), per_normal);
        let value = A::times(A::of_probability(simd, posterior), over_predicted);
        *ratio = reached
            .select(A::times(value, inverses[steps - 1].load(simd)), zero)
            .into();
    }
    let posteriors = at_least(&mut trellis.posterior, steps * k);
    let forward = &trellis.forward[..steps * k];
    // Each step waits for the one after it, so a few ratios do not go by way of memory.
    let mut registers = [Lanes::default(); 4];
    if k <= 4 {
        registers[..k].copy_from_slice(&emissions[steps * k..][..k]);
    }
    for step in (0..steps).rev() {
        let (emissions, stored) = emissions[step * k..][..2 * k].split_at_mut(k);
        let held = registers;
        let ratios = if k <= 4 { &held[..k] } else { &*stored };
        let forward = &forward[step * k..][..k];
        let posteriors = &mut posteriors[step * k..][..k];
        let inverse_before = if step > 0 && normalises(step - 1, first_end) {
            inverses[step - 1].load(simd)
        } else {
            one
        };
        moves.pull::<S, A>(
            simd,
            step,
            ratios,
            #[inline(always)]
            |state, mut backward| {
                if step >= first_end {
                    backward = final_steps
                        .simd_eq(f64::from(step as i32))
                        .select(A::times(inverses[step].load(simd), per_normal), backward);
                }
                let posterior = A::probability(simd, A::times(forward[state].load(simd), backward));
                let ratio = A::times(
                    A::times(emissions[state].load(simd), inverse_before),
                    backward,
                );
                posteriors[state] = posterior.into();
                emissions[state] = posterior
                    .simd_gt(LEAST_POSTERIOR)
                    .select(ratio, zero)
                    .into();
                if k <= 4 {
                    registers[state] = emissions[state];
                }
            },
        );
    }
    // Rounding must not add up along a stripe, and large logarithms round coarsely.
    let drifting = if A::MODE == Mode::Scaled { 1 } else { steps };
    for row in posteriors.chunks_exact_mut(k).take(drifting) {
        let inverse = Scaled::inverse(Scaled::sum(
            simd,
            k,
            #[inline(always)]
            |state| row[state].load(simd),
        ));
        for posterior in row {
            *posterior = (posterior.load(simd) * inverse).into();
        }
    }
    carry.copy_from_slice(&posteriors[..k]);
}

/// Picks each state by `forward[t] × the transition into the state picked after it`.
#[inline(always)]
pub fn trace<S: Simd, A: Arithmetic>(
    simd: S,
    k: usize,
    moves: &impl Moves,
    batch: &Batch,
    trellis: &mut Trellis,
    carry: &mut Lanes,
    path: &mut [Lanes],
) {
    let mut registers = [Lanes::default(); 4];
    let weights = if k <= 4 {
        &mut registers[..k]
    } else {
        &mut trellis.scratch[..k]
    };
    let final_steps = batch.final_steps().load(simd);
    let first_end = batch.first_end();
    let mut next = carry.load(simd);
    for step in (0..batch.steps).rev() {
        moves.weights_into(simd, step, next, weights);
        for (weight, forward) in weights.iter_mut().zip(&trellis.forward[step * k..][..k]) {
            let mut product = A::times(forward.load(simd), weight.load(simd));
            if step >= first_end {
                product = final_steps
                    .simd_eq(f64::from(step as i32))
                    .select(forward.load(simd), product);
            }
            *weight = product.into();
        }
        next = choose::<S, A>(simd, weights, path[step].load(simd));
        path[step] = next.into();
    }
    *carry = next.into();
}
