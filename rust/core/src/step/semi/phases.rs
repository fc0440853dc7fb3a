//! The clock of an unbounded duration. A phase is the number of successes so far, so the sums over
//! all lengths take O(r) time a position.

use crate::duration::Trials;
use crate::infer::arithmetic::{Arithmetic, LEAST_POSTERIOR, Mode, Trust};
use crate::simd::*;
use crate::step::at_least;

pub struct Phases {
    pub count: usize,
    pub success: f64,
    pub failure: f64,
}

#[derive(Clone, Default)]
pub struct Track {
    /// Going forward, the weight of each phase at the next step, without a segment that begins
    /// there. Going back, the ratio of its posterior to its whole weight.
    next: Vec<Lanes>,
    /// By step, then phase.
    pub forward: Vec<Lanes>,
    successes: Lanes,
    failures: Lanes,
}

impl Phases {
    pub fn new(mode: Mode, trials: &Trials) -> Self {
        let (success, failure) = match mode {
            Mode::Scaled => (trials.p, 1.0 - trials.p),
            _ => (trials.log_success, trials.log_failure),
        };
        Self {
            count: trials.successes,
            success,
            failure,
        }
    }

    /// Returns the weight of the segments that are under way.
    #[inline(always)]
    pub fn open<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        entry: &[Lanes],
        steps: usize,
    ) -> Vector<S> {
        at_least(&mut track.forward, steps * self.count);
        let next = at_least(&mut track.next, self.count);
        next[0] = Lanes::splat(A::ZERO);
        for (next, entry) in next.iter_mut().zip(entry).skip(1) {
            *next = A::of_log(simd, entry.load(simd)).into();
        }
        A::total(simd, next)
    }

    /// Returns the weights of the segments that end at this step, and of those that go on.
    #[inline(always)]
    pub fn advance<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        step: usize,
        [begin, growth]: [Vector<S>; 2],
        trust: &mut Trust<S>,
    ) -> [Vector<S>; 2] {
        let (success, failure) = (splat(simd, self.success), splat(simd, self.failure));
        let row = &mut track.forward[step * self.count..][..self.count];
        let next = &mut track.next[..self.count];
        let first = A::plus(simd, next[0].load(simd), begin);
        trust.watch(first);
        let mut forward = A::times(first, growth);
        let mut going_on = A::times(forward, failure);
        (row[0], next[0]) = (forward.into(), going_on.into());
        for (stored, next) in row.iter_mut().zip(next).skip(1) {
            let arriving = A::times(forward, success);
            trust.watch(next.load(simd));
            forward = A::times(next.load(simd), growth);
            let weight = A::times_plus(simd, forward, failure, arriving);
            (*stored, *next) = (forward.into(), weight.into());
            going_on = A::plus(simd, going_on, weight);
        }
        [A::times(forward, success), going_on]
    }

    #[inline(always)]
    pub fn close<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        begin: Vector<S>,
        exit: &mut [Lanes],
        trust: &mut Trust<S>,
    ) {
        track.next[0] = A::plus(simd, track.next[0].load(simd), begin).into();
        for (exit, next) in exit.iter_mut().zip(&track.next) {
            trust.watch(next.load(simd));
            *exit = A::log(simd, next.load(simd)).into();
        }
    }

    /// Takes the posterior of the `exit` vector, and returns the ratio for its beginnings.
    #[inline(always)]
    pub fn open_back<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        posterior: &[Lanes],
        exit: &[Lanes],
    ) -> Vector<S> {
        (track.successes, track.failures) = Default::default();
        for ((ratio, posterior), exit) in track.next.iter_mut().zip(posterior).zip(exit) {
            let weight = A::of_log(simd, exit.load(simd));
            *ratio = A::ratio(simd, posterior.load(simd), weight).into();
        }
        track.next[0].load(simd)
    }

    /// From the ratio for the segments that end at this step, gives the state's posterior and the
    /// ratio for those that begin. `cut` is one in the lanes whose sequence is cut off here.
    #[inline(always)]
    pub fn retreat<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        step: usize,
        [ending, growth, cut]: [Vector<S>; 3],
        posteriors: &mut [Lanes],
    ) -> [Vector<S>; 2] {
        let (success, failure) = (splat(simd, self.success), splat(simd, self.failure));
        let (mut successes, mut failures) = (track.successes.load(simd), track.failures.load(simd));
        let row = &track.forward[step * self.count..][..self.count];
        let (mut onward, mut ratio, mut total) = (ending, ending, splat(simd, 0.0));
        let phases = row
            .iter()
            .zip(&mut track.next[..self.count])
            .zip(posteriors);
        for ((forward, next), stored) in phases.rev() {
            let (forward, succeeding) = (forward.load(simd), A::times(onward, success));
            onward = next.load(simd);
            let failing = A::times(onward, failure);
            successes += A::probability(simd, A::times(forward, succeeding));
            failures += A::probability(simd, A::times(forward, failing));
            // Where a sequence is cut off, nothing comes from the right.
            let backward = A::plus(simd, succeeding, failing).max(cut);
            let posterior = A::probability(simd, A::times(forward, backward));
            ratio = (posterior.simd_gt(LEAST_POSTERIOR))
                .select(A::times(growth, backward), splat(simd, A::ZERO));
            (*next, *stored) = (ratio.into(), posterior.into());
            total += posterior;
        }
        (track.successes, track.failures) = (successes.into(), failures.into());
        [total, ratio]
    }

    pub fn count(track: &Track, sums: &mut [f64]) {
        sums[0] += track.successes.0.iter().sum::<f64>();
        sums[1] += track.failures.0.iter().sum::<f64>();
    }
}
