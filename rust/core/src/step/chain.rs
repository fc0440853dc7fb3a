//! The step of a hidden Markov model: one transition matrix.

use std::sync::OnceLock;

use rand::RngExt;

use super::operator::{Operator, Weights};
use super::recursion::{self, Moves};
use super::{Process, Run, Step, Trellis};
use crate::error::{Result, require};
use crate::infer::arithmetic::{
    Arithmetic, LEAST_TRANSITION, LEAST_TRUSTED, Log, Mode, Scaled, in_arithmetic,
};
use crate::infer::plan::Batch;
use crate::parallel::Cancel;
use crate::random::{Random, pick};
use crate::simd::transpose::{Table, gather};
use crate::simd::*;

/// Its statistics are the expected first states (K), then the expected transitions (K × K).
pub struct Chain {
    first: Vec<f64>,
    log_start: Vec<f64>,
    matrix: Vec<f64>,
    /// By `Mode`, each made on first use.
    transitions: [OnceLock<Transitions>; 3],
}

/// A transition matrix in the numbers of one arithmetic.
pub struct Transitions {
    pub forward: Operator,
    pub backward: Operator,
    /// Row j holds the transitions into state j.
    pub into: Table,
    /// Whether a state can become too unlikely for scaled arithmetic.
    can_starve: bool,
}

impl Transitions {
    pub fn new(mode: Mode, states: usize, matrix: &[f64], floor: f64) -> Self {
        let convert = |probability| in_mode(mode, probability, floor);
        let mut into = Table::zeros(states, states);
        for to in 0..states {
            for (from, weight) in into.row_mut(to).iter_mut().enumerate() {
                *weight = convert(matrix[from * states + to]);
            }
        }
        let edges = matrix
            .iter()
            .filter(|&&probability| probability > 0.0)
            .count();
        let operator = |weight: &dyn Fn(usize, usize) -> f64| {
            if mode == Mode::Log || (edges + 2 * states) * 3 < states * states {
                Operator::sparse(states, convert(0.0), weight)
            } else {
                Operator::dense(states, weight)
            }
        };
        Self {
            forward: operator(&|from, to| into.row(to)[from]),
            backward: operator(&|to, from| into.row(to)[from]),
            can_starve: mode == Mode::Scaled && matrix.iter().any(|&p| p < LEAST_TRUSTED),
            into,
        }
    }
}

/// A transition probability in the numbers of an arithmetic. Scaled, it is zero or at least `floor`.
pub fn in_mode(mode: Mode, probability: f64, floor: f64) -> f64 {
    match mode {
        Mode::Scaled if probability == 0.0 => 0.0,
        Mode::Scaled => probability.max(floor),
        Mode::Log | Mode::Max => probability.ln(),
    }
}

/// Adds the posterior at the start of each sequence that begins in this batch.
pub fn add_first_states(batch: &Batch, trellis: &Trellis, counts: &mut [f64]) {
    for lane in (0..LANES).filter(|&lane| batch.blocks[lane].offset == 0) {
        for (count, posterior) in counts.iter_mut().zip(&trellis.posterior) {
            *count += posterior.0[lane];
        }
    }
}

/// The same transitions after every step.
#[derive(Clone, Copy)]
struct Steady<'a> {
    forward: Weights<'a>,
    backward: Weights<'a>,
    into: &'a [[f64; 4]],
    can_starve: bool,
}

impl Transitions {
    #[inline(always)]
    fn moves(&self) -> Steady<'_> {
        Steady {
            forward: self.forward.weights(),
            backward: self.backward.weights(),
            into: self.into.fours(),
            can_starve: self.can_starve,
        }
    }
}

impl Moves for Steady<'_> {
    #[inline(always)]
    fn can_starve(&self) -> bool {
        self.can_starve
    }

    #[inline(always)]
    fn push<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        _: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        self.forward.apply::<S, A>(simd, inputs, emit);
    }

    #[inline(always)]
    fn pull<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        _: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        self.backward.apply::<S, A>(simd, inputs, emit);
    }

    #[inline(always)]
    fn weights_into<S: Simd>(&self, simd: S, _: usize, next: Vector<S>, out: &mut [Lanes]) {
        let states = out.len();
        if states > 4 {
            return gather(
                simd,
                self.into,
                &next.to_array().map(|state| state as u32),
                out,
            );
        }
        // For so few states, selecting is quicker than gathering.
        for to in 0..states {
            let (chosen, row) = (next.simd_eq(to as f64), &self.into[to]);
            for from in 0..states {
                let weight = splat(simd, row[from]);
                out[from] = if to == 0 {
                    weight
                } else {
                    chosen.select(weight, out[from].load(simd))
                }
                .into();
            }
        }
    }
}

impl Chain {
    pub fn new(start: Vec<f64>, matrix: Vec<f64>) -> Result<Self> {
        let square = !start.is_empty() && matrix.len() == start.len() * start.len();
        require(
            square,
            "the transitions need one row and one column for each state",
        )?;
        let valid = start.iter().chain(&matrix).all(|p| (0.0..=1.0).contains(p));
        require(valid, "probabilities must lie between 0 and 1")?;
        Ok(Self {
            log_start: start.iter().map(|probability| probability.ln()).collect(),
            first: start,
            matrix,
            transitions: Default::default(),
        })
    }

    fn transitions(&self, mode: Mode) -> &Transitions {
        self.transitions[mode as usize]
            .get_or_init(|| Transitions::new(mode, self.states(), &self.matrix, LEAST_TRANSITION))
    }

    /// In logarithms, equal shares for the states that the chain can ever be in. Any other would
    /// keep its share of a guess for good, so that no border could agree.
    pub fn possible_states(&self) -> Vec<f64> {
        let k = self.states();
        let mut reached: Vec<bool> = self.first.iter().map(|&p| p > 0.0).collect();
        let mut sources: Vec<usize> = (0..k).filter(|&state| reached[state]).collect();
        while let Some(from) = sources.pop() {
            for to in (0..k).filter(|to| self.matrix[from * k + to] > 0.0) {
                if !std::mem::replace(&mut reached[to], true) {
                    sources.push(to);
                }
            }
        }
        let count = reached.iter().filter(|&&is| is).count().max(1) as f64;
        reached
            .into_iter()
            .map(|is| (f64::from(is) / count).ln())
            .collect()
    }

    pub fn matrix(&self) -> &[f64] {
        &self.matrix
    }

    /// Adds the first states and the transitions of a smoothed batch.
    pub fn count(
        &self,
        transitions: &Transitions,
        batch: &Batch,
        trellis: &Trellis,
        statistics: &mut [f64],
    ) {
        let (states, scaled) = (self.states(), trellis.mode == Mode::Scaled);
        let (first, counts) = statistics.split_at_mut(states);
        add_first_states(batch, trellis, first);
        let before = &trellis.forward[..batch.steps * states];
        let (after, operator) = (&trellis.emissions[states..], transitions.forward.weights());
        if scaled {
            vectorised!(simd => operator.count::<_, Scaled>(simd, states, &self.matrix, before, after, counts));
        } else {
            vectorised!(simd => operator.count::<_, Log>(simd, states, &self.matrix, before, after, counts));
        }
    }
}

/// Unrolls for few states, except in logarithms, where loops are not what takes the time.
macro_rules! kernel {
    ($A:ident, $states:expr, $simd:ident, $k:ident => $body:expr) => {
        if $A::MODE == Mode::Log {
            let $k = $states;
            vectorised!($simd => $body)
        } else {
            vectorised!($simd => unrolled!($states, $k => $body))
        }
    };
}
pub(super) use kernel;

impl Step for Chain {
    fn states(&self) -> usize {
        self.first.len()
    }

    fn width(&self) -> usize {
        self.states()
    }

    fn statistics_len(&self) -> usize {
        self.first.len() + self.matrix.len()
    }

    fn start(&self) -> &[f64] {
        &self.log_start
    }

    fn guess(&self) -> Vec<f64> {
        self.possible_states()
    }

    fn forward(&self, batch: &Batch, trellis: &mut Trellis) -> Option<Lanes> {
        let transitions = self.transitions(trellis.mode);
        in_arithmetic!(trellis.mode, A => kernel!(A, self.states(), simd, k => {
            recursion::forward::<_, A>(simd, k, &transitions.moves(), batch, trellis)
        }))
    }

    fn smooth(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        statistics: Option<&mut [f64]>,
    ) {
        let (states, transitions) = (self.states(), self.transitions(trellis.mode));
        let scaled = trellis.mode == Mode::Scaled;
        if scaled {
            kernel!(Scaled, states, simd, k => recursion::smooth::<_, Scaled>(simd, k, &transitions.moves(), batch, trellis, carry));
        } else {
            kernel!(Log, states, simd, k => recursion::smooth::<_, Log>(simd, k, &transitions.moves(), batch, trellis, carry));
        }
        if let Some(statistics) = statistics {
            self.count(transitions, batch, trellis, statistics);
        }
    }

    fn trace(&self, batch: &Batch, trellis: &mut Trellis, carry: &mut Lanes, path: &mut [Lanes]) {
        let transitions = self.transitions(trellis.mode);
        in_arithmetic!(trellis.mode, A => kernel!(A, self.states(), simd, k => {
            recursion::trace::<_, A>(simd, k, &transitions.moves(), batch, trellis, carry, path)
        }));
    }

    fn process(&self) -> Option<&dyn Process> {
        Some(self)
    }
}

impl Process for Chain {
    fn count_path(&self, path: &[Run], _: &mut Random, statistics: &mut [f64]) {
        let (first, counts) = statistics.split_at_mut(self.states());
        let mut previous = None;
        for &Run { state, len } in path {
            match previous.replace(state) {
                None => first[state] += 1.0,
                Some(from) => counts[from * first.len() + state] += 1.0,
            }
            counts[state * first.len() + state] += (len - 1) as f64;
        }
    }

    fn simulate(&self, random: &mut Random, path: &mut [i32], cancel: &Cancel) -> Result<()> {
        let mut row = &self.first[..];
        for out in path {
            cancel.check()?;
            let state = pick(row, random.random());
            row = &self.matrix[state * row.len()..][..row.len()];
            *out = state as i32;
        }
        Ok(())
    }
}
