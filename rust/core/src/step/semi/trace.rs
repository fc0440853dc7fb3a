//! Backward sampling of states and lengths. Lanes end their segments at different steps, so each
//! is walked by itself; a position costs O(1), and a segment O(K).

use super::{Ages, Clock, Phases, SemiChain, Weights};
use crate::infer::arithmetic::Mode;
use crate::infer::plan::Batch;
use crate::simd::{LANES, Lanes};
use crate::step::Trellis;

/// A state, and one of its slots.
type Place = (usize, usize);

/// One lane of a trellis, in scaled numbers or in logarithms.
struct Walk<'a, const SCALED: bool> {
    model: &'a SemiChain,
    weights: &'a Weights,
    trellis: &'a Trellis,
    lane: usize,
    /// The weights of the present choice.
    options: Vec<f64>,
    /// Each choice uses a part of it, and stretches that part to the unit interval for the next.
    uniform: f64,
}

pub fn sample(
    model: &SemiChain,
    batch: &Batch,
    trellis: &Trellis,
    carry: &mut Lanes,
    path: &mut [Lanes],
) {
    if trellis.mode == Mode::Scaled {
        Walk::<true>::run(model, batch, trellis, carry, path);
    } else {
        Walk::<false>::run(model, batch, trellis, carry, path);
    }
}

impl<'a, const SCALED: bool> Walk<'a, SCALED> {
    const ZERO: f64 = if SCALED { 0.0 } else { f64::NEG_INFINITY };
    const ONE: f64 = if SCALED { 1.0 } else { 0.0 };

    fn times(a: f64, b: f64) -> f64 {
        if SCALED { a * b } else { a + b }
    }

    /// `weight / total`, as a probability.
    fn share(weight: f64, total: f64) -> f64 {
        if SCALED {
            weight / total
        } else {
            (weight - total).exp()
        }
    }

    fn run(
        model: &'a SemiChain,
        batch: &Batch,
        trellis: &'a Trellis,
        carry: &mut Lanes,
        path: &mut [Lanes],
    ) {
        let mut walk = Self {
            model,
            weights: model.weights(trellis.mode),
            trellis,
            lane: 0,
            options: Vec::new(),
            uniform: 0.0,
        };
        for lane in (0..LANES).filter(|&lane| batch.blocks[lane].len > 0) {
            let block = &batch.blocks[lane];
            let mut place = (!block.is_last).then(|| walk.place_of(carry.0[lane] as usize));
            walk.lane = lane;
            for (step, out) in path[..block.len].iter_mut().enumerate().rev() {
                walk.uniform = out.0[lane];
                let here = match place {
                    Some(next) => walk.before(step, next),
                    None => walk.last(step),
                };
                (place, out.0[lane]) = (Some(here), here.0 as f64);
            }
            if let Some((state, slot)) = place {
                carry.0[lane] = (model.states[state].slots.start + slot) as f64;
            }
        }
    }

    fn place_of(&self, index: usize) -> Place {
        let states = &self.model.states;
        let state = states.partition_point(|state| state.slots.end <= index);
        (state, index - states[state].slots.start)
    }

    /// Draws one of the options, in proportion to its weight.
    fn choose(&mut self) -> usize {
        if !SCALED {
            let largest = self.options.iter().copied().fold(f64::MIN, f64::max);
            (self.options.iter_mut()).for_each(|log| *log = (*log - largest).exp());
        }
        let total: f64 = self.options.iter().sum();
        let shares = self.options.iter().map(|weight| weight / total);
        spend(&mut self.uniform, shares)
    }

    fn ends(&self, step: usize) -> impl Iterator<Item = f64> + use<'a, SCALED> {
        let (states, lane) = (self.model.states.len(), self.lane);
        let row = &self.trellis.forward[step * states..][..states];
        row.iter().map(move |end| end.0[lane])
    }

    fn phases(&self, step: usize, state: usize, phases: &Phases) -> &'a [Lanes] {
        &self.trellis.tracks[state].phases.forward[step * phases.count..][..phases.count]
    }

    /// The weight of each age at this step, times its factor.
    fn ages<'b>(
        &self,
        step: usize,
        state: usize,
        (ages, factors): (&Ages, &'b [f64]),
    ) -> impl Iterator<Item = f64> + use<'a, 'b, SCALED> {
        let (track, lane) = (&self.trellis.tracks[state].ages, self.lane);
        let now = track.steps - step;
        let segments =
            (track.begins[now..].iter().zip(&track.growth[now..])).zip(&factors[..ages.longest]);
        segments.scan(Self::ONE, move |product, ((begin, growth), &factor)| {
            *product = Self::times(*product, growth.0[lane]);
            Some(Self::times(Self::times(*product, begin.0[lane]), factor))
        })
    }

    /// The place at a sequence's last step.
    fn last(&mut self, step: usize) -> Place {
        self.options.clear();
        // A warm-up may start where no segment can end. It is then cut off instead.
        if !self.model.censored && self.ends(step).any(|end| end > Self::ZERO) {
            self.options.extend(self.ends(step));
            let state = self.choose();
            return self.ending(step, state);
        }
        for (state, clock) in self.weights.clocks.iter().enumerate() {
            match clock {
                Clock::Ages(ages) => {
                    self.options
                        .extend(self.ages(step, state, (ages, &ages.survival)))
                }
                Clock::Phases(phases) => {
                    let row = self.phases(step, state, phases);
                    self.options
                        .extend(row.iter().map(|phase| phase.0[self.lane]));
                }
            }
        }
        let index = self.choose();
        self.place_of(index)
    }

    /// The place of a segment that ends at this step.
    fn ending(&mut self, step: usize, state: usize) -> Place {
        match &self.weights.clocks[state] {
            Clock::Phases(phases) => (state, phases.count - 1),
            Clock::Ages(ages) => {
                let total =
                    self.trellis.forward[step * self.model.states.len() + state].0[self.lane];
                let weights = self.ages(step, state, (ages, &ages.pmf));
                (
                    state,
                    spend(
                        &mut self.uniform,
                        weights.map(|weight| Self::share(weight, total)),
                    ),
                )
            }
        }
    }

    /// The place at this step, given that at the next.
    #[inline(always)]
    fn before(&mut self, step: usize, (state, slot): Place) -> Place {
        let staying = match &self.weights.clocks[state] {
            Clock::Ages(_) if slot > 0 => return (state, slot - 1),
            Clock::Ages(_) => Self::ZERO,
            Clock::Phases(phases) => {
                let row = self.phases(step, state, phases);
                let failing = Self::times(row[slot].0[self.lane], phases.failure);
                if slot > 0 {
                    let succeeding = Self::times(row[slot - 1].0[self.lane], phases.success);
                    let stays = self.uniform * (1.0 + Self::share(succeeding, failing)) < 1.0;
                    return (state, slot - usize::from(!stays));
                }
                failing
            }
        };
        let into = self.weights.jumps.into.row(state);
        let jumps = self
            .ends(step)
            .zip(into)
            .map(|(end, &jump)| Self::times(end, jump));
        self.options.clear();
        self.options.push(staying);
        self.options.extend(jumps);
        match self.choose() {
            0 => (state, 0),
            option => self.ending(step, option - 1),
        }
    }
}

/// The index of the share in which `uniform` falls, which is then stretched from that share to the
/// unit interval. If rounding takes it past them all, the last that is not zero.
fn spend(uniform: &mut f64, shares: impl Iterator<Item = f64>) -> usize {
    let mut chosen = 0;
    for (index, share) in shares.enumerate().filter(|&(_, share)| share > 0.0) {
        chosen = index;
        if *uniform < share {
            *uniform /= share;
            break;
        }
        *uniform -= share;
    }
    chosen
}
