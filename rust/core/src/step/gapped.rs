//! The step of a hidden Markov model whose observations lie whole numbers of steps apart.

use std::sync::OnceLock;

use super::chain::{Chain, add_first_states, in_mode};
use super::powers::Powers;
use super::recursion::{self, Moves};
use super::{Step, Trellis};
use crate::error::Result;
use crate::infer::arithmetic::{
    Arithmetic, LEAST_TRANSITION, Log, Max, Mode, Scaled, in_arithmetic,
};
use crate::infer::plan::Batch;
use crate::parallel::Cancel;
use crate::random::Random;
use crate::simd::transpose::{Codes, Table, scatter_add};
use crate::simd::*;

/// Its statistics are the expected first states (K), then for each gap the expected pairs of
/// states across it (K × K, padded as a `Table`). `Powers::bridge` turns those into single steps.
pub struct Gapped {
    chain: Chain,
    powers: Powers,
    /// By `Mode`: one matrix a row.
    tables: [OnceLock<Table>; 3],
}

/// Gives each lane the matrix of its own gap.
struct Lanewise<'a> {
    table: &'a Table,
    gaps: Vec<Codes>,
    matrix: Vec<Lanes>,
}

impl Gapped {
    pub fn new(chain: Chain, gaps: &[u64]) -> Result<Self> {
        let powers = Powers::new(chain.matrix(), chain.states(), gaps)?;
        Ok(Self {
            chain,
            powers,
            tables: Default::default(),
        })
    }

    fn moves(&self, trellis: &Trellis) -> Lanewise<'_> {
        let size = self.states() * self.states();
        let table = self.tables[trellis.mode as usize].get_or_init(|| {
            let mut table = Table::zeros(self.powers.gaps(), size);
            for gap in 0..self.powers.gaps() {
                for (weight, &probability) in
                    table.row_mut(gap).iter_mut().zip(self.powers.matrix(gap))
                {
                    *weight = in_mode(trellis.mode, probability, LEAST_TRANSITION);
                }
            }
            table
        });
        Lanewise {
            table,
            gaps: trellis.gaps.clone(),
            matrix: vec![Lanes::default(); size],
        }
    }
}

impl Lanewise<'_> {
    /// Input i meets output j at `i × strides.0 + j × strides.1` in the matrix.
    #[inline(always)]
    fn apply<S: Simd, A: Arithmetic>(
        &mut self,
        simd: S,
        step: usize,
        strides: (usize, usize),
        inputs: &[Lanes],
        mut emit: impl FnMut(usize, Vector<S>),
    ) {
        let matrix = &mut self.matrix[..inputs.len() * inputs.len()];
        self.table.gather(simd, &self.gaps[step], matrix);
        for output in 0..inputs.len() {
            emit(
                output,
                A::sum(
                    simd,
                    inputs.len(),
                    #[inline(always)]
                    |input| {
                        A::times(
                            inputs[input].load(simd),
                            matrix[input * strides.0 + output * strides.1].load(simd),
                        )
                    },
                ),
            );
        }
    }

    #[inline(always)]
    fn count<S: Simd, A: Arithmetic>(
        &mut self,
        simd: S,
        k: usize,
        steps: usize,
        trellis: &Trellis,
        counts: &mut [f64],
    ) {
        let matrix = &mut self.matrix[..k * k];
        for step in 0..steps {
            self.table.gather(simd, &self.gaps[step], matrix);
            let (before, after) = (
                &trellis.forward[step * k..][..k],
                &trellis.emissions[(step + 1) * k..][..k],
            );
            for from in 0..k {
                for to in 0..k {
                    let arriving = A::times(matrix[from * k + to].load(simd), after[to].load(simd));
                    matrix[from * k + to] =
                        A::probability(simd, A::times(before[from].load(simd), arriving)).into();
                }
            }
            scatter_add(simd, counts.as_chunks_mut().0, &self.gaps[step], matrix);
        }
    }
}

impl Moves for Lanewise<'_> {
    fn can_starve(&self) -> bool {
        true
    }

    #[inline(always)]
    fn push<S: Simd, A: Arithmetic>(
        &mut self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        self.apply::<S, A>(simd, step, (inputs.len(), 1), inputs, emit);
    }

    #[inline(always)]
    fn pull<S: Simd, A: Arithmetic>(
        &mut self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        self.apply::<S, A>(simd, step, (1, inputs.len()), inputs, emit);
    }

    #[inline(always)]
    fn weights_into<S: Simd>(&self, _: S, step: usize, next: Vector<S>, out: &mut [Lanes]) {
        let states = out.len();
        for lane in 0..LANES {
            let column = &self.table.row(self.gaps[step][lane] as usize)[next[lane] as usize..];
            for (from, weight) in out.iter_mut().enumerate() {
                weight.0[lane] = column[from * states];
            }
        }
    }
}

impl Step for Gapped {
    fn states(&self) -> usize {
        self.chain.states()
    }

    fn width(&self) -> usize {
        self.chain.width()
    }

    fn statistics_len(&self) -> usize {
        self.states() + self.powers.gaps() * self.states().pow(2).next_multiple_of(4)
    }

    fn gaps(&self) -> usize {
        self.powers.gaps()
    }

    fn start(&self) -> &[f64] {
        self.chain.start()
    }

    fn guess(&self) -> Vec<f64> {
        self.chain.guess()
    }

    fn forward(&self, batch: &Batch, trellis: &mut Trellis) -> Option<Lanes> {
        let moves = &mut self.moves(trellis);
        match trellis.mode {
            Mode::Scaled => {
                vectorised!(simd => unrolled!(self.states(), k => recursion::forward::<_, Scaled>(simd, k, moves, batch, trellis)))
            }
            Mode::Log => {
                vectorised!(simd => recursion::forward::<_, Log>(simd, self.states(), moves, batch, trellis))
            }
            Mode::Max => {
                vectorised!(simd => recursion::forward::<_, Max>(simd, self.states(), moves, batch, trellis))
            }
        }
    }

    fn smooth(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        statistics: Option<&mut [f64]>,
    ) {
        let (states, moves) = (self.states(), &mut self.moves(trellis));
        let scaled = trellis.mode == Mode::Scaled;
        if scaled {
            vectorised!(simd => unrolled!(states, k => recursion::smooth::<_, Scaled>(simd, k, moves, batch, trellis, carry)));
        } else {
            vectorised!(simd => recursion::smooth::<_, Log>(simd, states, moves, batch, trellis, carry));
        }
        let Some(statistics) = statistics else { return };
        let (first, counts) = statistics.split_at_mut(states);
        add_first_states(batch, trellis, first);
        if scaled {
            vectorised!(simd => unrolled!(states, k => moves.count::<_, Scaled>(simd, k, batch.steps, trellis, counts)));
        } else {
            vectorised!(simd => moves.count::<_, Log>(simd, states, batch.steps, trellis, counts));
        }
    }

    fn trace(&self, batch: &Batch, trellis: &mut Trellis, carry: &mut Lanes, path: &mut [Lanes]) {
        let moves = &self.moves(trellis);
        in_arithmetic!(trellis.mode, A => vectorised!(simd => recursion::trace::<_, A>(simd, self.states(), moves, batch, trellis, carry, path)));
    }

    fn count_path(&self, path: &[i32], random: &mut Random, statistics: &mut [f64]) {
        self.chain.count_path(path, random, statistics);
    }

    fn simulate(&self, random: &mut Random, path: &mut [i32], cancel: &Cancel) -> Result<()> {
        self.chain.simulate(random, path, cancel)
    }
}
