//! The sums of a semi-Markov chain through one batch. `trellis.forward` holds the weights of the
//! segments that end at each step, so jumps are counted just as a Markov chain's transitions are.

use super::{Clock, LEAST_TRUSTED, Phases, SemiChain};
use crate::infer::arithmetic::{self, Arithmetic, LEAST_POSTERIOR, Mode, Scaled, Trust};
use crate::infer::plan::Batch;
use crate::simd::*;
use crate::step::{Trellis, at_least};

/// Replaces each emission by its growth: itself over the step's normaliser.
#[inline(always)]
pub fn forward<S: Simd, A: Arithmetic>(
    simd: S,
    model: &SemiChain,
    batch: &Batch,
    trellis: &mut Trellis,
) -> Option<Lanes> {
    let (k, steps, weights) = (model.states.len(), batch.steps, model.weights(A::MODE));
    let (clocks, tracks) = (&weights.clocks[..k], &mut trellis.tracks[..k]);
    let (begins, going_on) = at_least(&mut trellis.scratch, 2 * k).split_at_mut(k);
    for state in 0..k {
        let (entry, track) = (
            &trellis.entry[model.states[state].slots.clone()],
            &mut tracks[state],
        );
        begins[state] = A::of_log(simd, entry[0].load(simd)).into();
        going_on[state] = match &clocks[state] {
            Clock::Ages(ages) => ages.open::<S, A>(simd, &mut track.ages, entry, steps),
            Clock::Phases(phases) => phases.open::<S, A>(simd, &mut track.phases, entry, steps),
        }
        .into();
    }
    let (mut trust, mut norm_trust) = (Trust::new(simd), Trust::new(simd));
    let (lengths, final_steps) = (batch.lengths().load(simd), batch.final_steps().load(simd));
    let first_end = batch.first_end();
    let (one, mut ending) = (splat(simd, A::ONE), splat(simd, A::ONE));
    let norms = at_least(&mut trellis.norms, steps);
    let rows = at_least(&mut trellis.forward, steps * k).chunks_exact_mut(k);
    for (step, (ends, emissions)) in rows.zip(trellis.emissions.chunks_exact_mut(k)).enumerate() {
        let norm = A::sum(
            simd,
            k,
            #[inline(always)]
            |state| {
                let predicted = A::plus(simd, begins[state].load(simd), going_on[state].load(simd));
                A::times(predicted, emissions[state].load(simd))
            },
        );
        norm_trust.watch(norm);
        norms[step] = lengths.simd_gt(step as f64).select(norm, one).into();
        // An impossible lane stays zero throughout.
        let inverse = norm.simd_gt(A::ZERO).select(A::inverse(norm), norm);
        for state in 0..k {
            let (emission, track) = (emissions[state].load(simd), &mut tracks[state]);
            let arrivals = [begins[state].load(simd), A::times(emission, inverse)];
            let [end, rest] = match &clocks[state] {
                Clock::Ages(ages) => {
                    ages.advance::<S, A>(simd, &mut track.ages, step, arrivals, &mut trust)
                }
                Clock::Phases(phases) => {
                    phases.advance::<S, A>(simd, &mut track.phases, step, arrivals, &mut trust)
                }
            };
            trust.watch(emission);
            trust.watch(end);
            (ends[state], going_on[state]) = (end.into(), rest.into());
            emissions[state] = arrivals[1].into();
        }
        weights.jumps.forward.weights().apply::<S, A>(
            simd,
            ends,
            #[inline(always)]
            |state, sum| begins[state] = sum.into(),
        );
        if step >= first_end && !model.censored {
            ending = (final_steps.simd_eq(step as f64)).select(A::total(simd, ends), ending);
        }
    }
    for state in 0..k {
        let (slots, track) = (model.states[state].slots.clone(), &mut tracks[state]);
        let (begin, exit) = (begins[state].load(simd), &mut trellis.exit[slots.clone()]);
        match &clocks[state] {
            Clock::Ages(ages) => {
                let vectors = [&mut trellis.entry[slots], exit];
                ages.close::<S, A>(simd, &mut track.ages, begin, vectors, &mut trust);
            }
            Clock::Phases(phases) => {
                phases.close::<S, A>(simd, &mut track.phases, begin, exit, &mut trust);
            }
        }
    }
    let trusted = A::MODE != Mode::Scaled
        || (trust.holds(LEAST_TRUSTED) && norm_trust.holds(arithmetic::LEAST_TRUSTED));
    trusted.then_some((A::log_product(simd, norms) + A::log(simd, ending)).into())
}

/// Replaces `emissions[t]` by the ratio of posterior to weight for the segments that begin there.
#[inline(always)]
pub fn smooth<S: Simd, A: Arithmetic>(
    simd: S,
    model: &SemiChain,
    batch: &Batch,
    trellis: &mut Trellis,
    carry: &mut [Lanes],
    counting: bool,
    sums: &mut [f64],
) {
    let (k, steps, weights) = (model.states.len(), batch.steps, model.weights(A::MODE));
    let (clocks, tracks) = (&weights.clocks[..k], &mut trellis.tracks[..k]);
    let (zero, one) = (splat(simd, A::ZERO), splat(simd, A::ONE));
    let (lengths, final_steps) = (batch.lengths().load(simd), batch.final_steps().load(simd));
    let goes_on = final_steps.simd_lt(0.0) & lengths.simd_gt(0.0);
    for posterior in &mut *carry {
        *posterior = goes_on
            .select(posterior.load(simd), splat(simd, 0.0))
            .into();
    }
    let emissions = &mut trellis.emissions[..(steps + 1) * k];
    for state in 0..k {
        let (slots, track) = (model.states[state].slots.clone(), &mut tracks[state]);
        let (posterior, exit) = (&carry[slots.clone()], &trellis.exit[slots]);
        emissions[steps * k + state] = match &clocks[state] {
            Clock::Ages(ages) => ages.open_back::<S, A>(simd, &mut track.ages, posterior),
            Clock::Phases(phases) => {
                phases.open_back::<S, A>(simd, &mut track.phases, posterior, exit)
            }
        }
        .into();
    }
    let first_end = batch.first_end();
    let posteriors = at_least(&mut trellis.posterior, steps * k);
    let endings = &mut trellis.scratch[..k];
    for step in (0..steps).rev() {
        let (emissions, ratios) = emissions[step * k..][..2 * k].split_at_mut(k);
        let ends = &trellis.forward[step * k..][..k];
        weights.jumps.backward.weights().apply::<S, A>(
            simd,
            ratios,
            #[inline(always)]
            |state, ratio| endings[state] = ratio.into(),
        );
        let is_final = final_steps.simd_eq(step as f64);
        let any_final = step >= first_end && is_final.any_true();
        let mut cut = is_final.select(one, zero);
        if any_final && !model.censored {
            // A warm-up may start where no segment can end. It is then cut off instead.
            let closing = is_final.select(splat(simd, 1.0), splat(simd, 0.0));
            let ratio = A::ratio(simd, closing, A::total(simd, ends));
            cut = ratio.simd_gt(zero).select(zero, cut);
            for ending in &mut *endings {
                *ending = ending.load(simd).max(ratio).into();
            }
        }
        for state in 0..k {
            let (ending, track) = (endings[state].load(simd), &mut tracks[state]);
            emissions[state] = match &clocks[state] {
                Clock::Ages(ages) => {
                    if any_final {
                        ages.cut_off::<S, A>(simd, &mut track.ages, step, cut);
                    }
                    let end = A::probability(simd, A::times(ends[state].load(simd), ending));
                    let ending = end.simd_gt(LEAST_POSTERIOR).select(ending, zero);
                    let own = (&mut posteriors[state..], k);
                    ages.retreat::<S, A>(simd, &mut track.ages, step, ending, own, counting)
                }
                Clock::Phases(phases) => {
                    let factors = [ending, emissions[state].load(simd), cut];
                    let slots = &mut carry[model.states[state].slots.clone()];
                    let [posterior, ratio] =
                        phases.retreat::<S, A>(simd, &mut track.phases, step, factors, slots);
                    posteriors[step * k + state] = posterior.into();
                    ratio
                }
            }
            .into();
        }
    }
    for ((state, clock), track) in model.states.iter().zip(clocks).zip(tracks) {
        let sums = &mut sums[state.statistics.clone()];
        match clock {
            Clock::Ages(ages) => {
                carry[state.slots.clone()].copy_from_slice(ages.entry_posterior(&track.ages));
                ages.count(&track.ages, sums);
            }
            Clock::Phases(_) => Phases::count(&track.phases, sums),
        }
    }
    // Rounding must not add up along a stripe, and large logarithms round coarsely.
    normalise(simd, carry, splat(simd, 1.0));
    let exact = if A::MODE == Mode::Scaled {
        first_end
    } else {
        0
    };
    for (step, row) in posteriors.chunks_exact_mut(k).enumerate().skip(exact) {
        let live = lengths.simd_gt(step as f64);
        normalise(simd, row, live.select(splat(simd, 1.0), splat(simd, 0.0)));
    }
}

#[inline(always)]
fn normalise<S: Simd>(simd: S, values: &mut [Lanes], total: Vector<S>) {
    let factor = total * Scaled::inverse(Scaled::total(simd, values));
    for value in values {
        *value = (value.load(simd) * factor).into();
    }
}
