//! The step of a hidden semi-Markov model: jumps between states, and a clock for each.
//!
//! Each state has its own slots in the carried vector, and a segment begins in the first of them.
//! They are the [`Ages`] of a bounded duration, or the [`Phases`] of an unbounded one.

mod ages;
mod candidates;
mod phases;
mod recursion;
mod trace;
mod viterbi;

use std::ops::Range;
use std::sync::OnceLock;

use rand::RngExt;

use super::chain::Transitions;
use super::{Chain, Decoder, Process, Run, Step, Trellis};
use crate::duration::Lengths;
use crate::error::{Result, require};
use crate::infer::arithmetic::{Log, Mode, Scaled};
use crate::infer::plan::Batch;
use crate::parallel::Cancel;
use crate::random::{Random, pick};
use crate::simd::*;
use ages::Ages;
use phases::Phases;

/// Scaled arithmetic is trusted only while every emission weight, every phase and the weight of
/// every segment end and beginning is zero or at least this. Jumps are raised to `LEAST_JUMP`,
/// which then moves no beginning by 1e-20 of itself, and keeps every product in range.
const LEAST_TRUSTED: f64 = 1e-130;
const LEAST_JUMP: f64 = 1e-150;

/// Its statistics are the expected first states (K), the expected jumps (K × K), and then those
/// of each state's [`Lengths`].
pub struct SemiChain {
    /// The first state, and the jumps.
    chain: Chain,
    states: Vec<State>,
    /// Whether sequences are windows on a longer process, or else begin and end with a segment.
    censored: bool,
    log_start: Vec<f64>,
    /// For scaled arithmetic and for logarithms, each made on first use.
    weights: [OnceLock<Weights>; 2],
}

struct State {
    lengths: Lengths,
    slots: Range<usize>,
    statistics: Range<usize>,
}

/// The model in the numbers of one arithmetic.
struct Weights {
    jumps: Transitions,
    clocks: Vec<Clock>,
}

enum Clock {
    Ages(Ages),
    Phases(Phases),
}

/// One state's part of the trellis.
#[derive(Clone, Default)]
pub struct Track {
    ages: ages::Track,
    phases: phases::Track,
}

impl State {
    /// The log weights of the slots at a random position in this state.
    fn under_way(&self) -> impl Iterator<Item = f64> + use<> {
        let slots = match &self.lengths {
            Lengths::Bounded(table) => table.mean,
            Lengths::Unbounded(trials) => trials.successes as f64,
        };
        std::iter::repeat_n(-slots.ln(), self.slots.len())
    }
}

impl SemiChain {
    pub fn new(chain: Chain, durations: Vec<Lengths>, censored: bool) -> Result<Self> {
        let count = chain.states();
        require(durations.len() == count, "each state needs one duration")?;
        let (mut slots, mut statistics) = (0..0, 0..chain.statistics_len());
        let (mut states, mut log_start) = (Vec::new(), Vec::new());
        for (lengths, first) in durations.into_iter().zip(chain.start()) {
            let width = match &lengths {
                Lengths::Bounded(table) => table.support().1,
                Lengths::Unbounded(trials) => trials.successes,
            };
            slots = slots.end..slots.end + width;
            statistics = statistics.end..statistics.end + lengths.statistics_len();
            let state = State {
                lengths,
                slots: slots.clone(),
                statistics: statistics.clone(),
            };
            if censored {
                log_start.extend(state.under_way().map(|log| log + first));
            } else {
                log_start.push(*first);
                log_start.resize(slots.end, f64::NEG_INFINITY);
            }
            states.push(state);
        }
        Ok(Self {
            chain,
            states,
            censored,
            log_start,
            weights: Default::default(),
        })
    }

    fn weights(&self, mode: Mode) -> &Weights {
        let clock = |state: &State| match &state.lengths {
            Lengths::Bounded(table) => Clock::Ages(Ages::new(mode, table)),
            Lengths::Unbounded(trials) => Clock::Phases(Phases::new(mode, trials)),
        };
        self.weights[mode as usize].get_or_init(|| Weights {
            jumps: Transitions::new(mode, self.states(), self.chain.matrix(), LEAST_JUMP),
            clocks: self.states.iter().map(clock).collect(),
        })
    }

    fn jumps_from(&self, state: usize) -> &[f64] {
        &self.chain.matrix()[state * self.states()..][..self.states()]
    }
}

impl Step for SemiChain {
    fn states(&self) -> usize {
        self.states.len()
    }

    fn width(&self) -> usize {
        self.log_start.len()
    }

    fn statistics_len(&self) -> usize {
        self.states[self.states() - 1].statistics.end
    }

    fn start(&self) -> &[f64] {
        &self.log_start
    }

    fn guess(&self) -> Vec<f64> {
        let shares = self.states.iter().zip(self.chain.possible_states());
        let slots = shares.flat_map(|(state, share)| state.under_way().map(move |log| log + share));
        slots.collect()
    }

    fn forward(&self, batch: &Batch, trellis: &mut Trellis) -> Option<Lanes> {
        trellis.tracks.resize_with(self.states(), Track::default);
        if trellis.mode == Mode::Scaled {
            vectorised!(simd => recursion::forward::<_, Scaled>(simd, self, batch, trellis))
        } else {
            vectorised!(simd => recursion::forward::<_, Log>(simd, self, batch, trellis))
        }
    }

    fn smooth(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        statistics: Option<&mut [f64]>,
    ) {
        let mut unwanted = Vec::new();
        let (counting, sums) = match statistics {
            Some(statistics) => (true, statistics),
            None => {
                unwanted.resize(self.statistics_len(), 0.0);
                (false, &mut unwanted[..])
            }
        };
        if trellis.mode == Mode::Scaled {
            vectorised!(simd => recursion::smooth::<_, Scaled>(simd, self, batch, trellis, carry, counting, sums));
        } else {
            vectorised!(simd => recursion::smooth::<_, Log>(simd, self, batch, trellis, carry, counting, sums));
        }
        if counting {
            let jumps = &self.weights(trellis.mode).jumps;
            (self.chain).count(
                jumps,
                batch,
                trellis,
                &mut sums[..self.chain.statistics_len()],
            );
        }
    }

    fn trace(&self, batch: &Batch, trellis: &mut Trellis, carry: &mut Lanes, path: &mut [Lanes]) {
        trace::sample(self, batch, trellis, carry, path);
    }

    fn decoder(&self) -> Option<Box<dyn Decoder + '_>> {
        Some(Box::new(viterbi::Viterbi::new(self)))
    }

    fn process(&self) -> Option<&dyn Process> {
        Some(self)
    }
}

impl Process for SemiChain {
    fn count_path(&self, path: &[Run], random: &mut Random, statistics: &mut [f64]) {
        let (mut previous, mut left) = (None, path.len());
        for &Run { state: index, len } in path {
            left -= 1;
            let cut = [previous.is_none(), left == 0].map(|at_edge| at_edge && self.censored);
            let row = previous.replace(index).map_or(0, |from| from + 1);
            statistics[row * self.states() + index] += 1.0;
            let state = &self.states[index];
            (state.lengths).count(len, cut, random, &mut statistics[state.statistics.clone()]);
        }
    }

    fn simulate(&self, random: &mut Random, mut path: &mut [i32], cancel: &Cancel) -> Result<()> {
        let start: Vec<f64> = self.chain.start().iter().map(|log| log.exp()).collect();
        let (mut row, mut under_way) = (&start[..], self.censored);
        while !path.is_empty() {
            cancel.check()?;
            let state = pick(row, random.random());
            let length = self.states[state].lengths.draw(under_way, random);
            let segment;
            (segment, path) = path.split_at_mut(length.min(path.len()));
            segment.fill(state as i32);
            (row, under_way) = (self.jumps_from(state), false);
        }
        Ok(())
    }
}
