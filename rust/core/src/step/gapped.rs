//! The step of a hidden Markov model whose observations lie whole numbers of steps apart.

use std::sync::{Arc, OnceLock};

use super::chain::{Chain, add_first_states, in_mode, kernel};
use super::gapped_pairs::Pairs;
use super::powers::Powers;
use super::recursion::{self, Moves};
use super::{Step, Trellis};
use crate::error::{Result, require};
use crate::infer::arithmetic::{
    Arithmetic, LEAST_TRANSITION, LEAST_TRUSTED, Log, Mode, Scaled, in_arithmetic,
};
use crate::infer::codes::LaneCodes;
use crate::infer::plan::{Batch, Block};
use crate::simd::transpose::{Codes, transposed_pair};
use crate::simd::*;

/// Its statistics are rows padded to whole vectors: the expected first states, then for each gap
/// the expected pairs of states across it. `Powers::bridge` takes them from there.
pub struct Gapped {
    chain: Chain,
    powers: Arc<Powers>,
    /// What each gap's matrix was divided by.
    log_scales: Vec<f64>,
    /// By `Mode`, each made on first use.
    matrices: [OnceLock<Matrices>; 3],
}

/// Each lane has a matrix of its own, so here a vector holds neighbouring states of one lane.
/// The arrays run over gaps, then input states, then vectors of output states.
struct Matrices {
    forward: Vec<Lanes>,
    backward: Vec<Lanes>,
    can_starve: bool,
}

struct Lanewise<'a> {
    matrices: &'a Matrices,
    gaps: LaneCodes,
}

impl Gapped {
    pub fn new(chain: Chain, powers: Arc<Powers>) -> Result<Self> {
        require(
            powers.matrix(0).len() == chain.states().pow(2),
            "the powers are of another chain",
        )?;
        Ok(Self {
            chain,
            log_scales: (0..powers.gaps())
                .map(|gap| powers.log_scale(gap))
                .collect(),
            powers,
            matrices: Default::default(),
        })
    }

    fn moves(&self, trellis: &Trellis) -> Lanewise<'_> {
        let (k, mode) = (self.states(), trellis.mode);
        let convert = |probability| in_mode(mode, probability, LEAST_TRANSITION);
        let pack = |strides: (usize, usize)| {
            let vectors = k.div_ceil(LANES);
            let mut packed = vec![Lanes::splat(convert(0.0)); self.powers.gaps() * k * vectors];
            for (index, row) in packed.chunks_exact_mut(vectors).enumerate() {
                let entries = &self.powers.matrix(index / k)[index % k * strides.0..];
                for output in 0..k {
                    row[output / LANES].0[output % LANES] = convert(entries[output * strides.1]);
                }
            }
            packed
        };
        let make = || Matrices {
            forward: pack((k, 1)),
            backward: pack((1, k)),
            can_starve: (0..self.powers.gaps())
                .flat_map(|gap| self.powers.matrix(gap))
                .any(|&p| p < LEAST_TRUSTED),
        };
        Lanewise {
            matrices: self.matrices[mode as usize].get_or_init(make),
            gaps: trellis.gaps.clone(),
        }
    }
}

#[inline(always)]
fn apply<S: Simd, A: Arithmetic>(
    simd: S,
    matrices: &[Lanes],
    gaps: &Codes,
    inputs: &[Lanes],
    mut emit: impl FnMut(usize, Vector<S>),
) {
    // As many lanes as keep their sums in registers.
    const GROUP: usize = LANES / 2;
    let (k, vectors) = (inputs.len(), inputs.len().div_ceil(LANES));
    for vector in 0..vectors {
        let mut by_lane = [Lanes::default(); LANES];
        for first in [0, GROUP] {
            let mut own = [&matrices[..0]; GROUP];
            for lane in 0..GROUP {
                own[lane] = &matrices[gaps[first + lane] as usize * k * vectors..][..k * vectors];
            }
            let mut sums = [splat(simd, A::ZERO); GROUP];
            for (input, values) in inputs.iter().enumerate() {
                for lane in 0..GROUP {
                    let weights = own[lane][input * vectors + vector].load(simd);
                    sums[lane] = A::times_plus(
                        simd,
                        splat(simd, values.0[first + lane]),
                        weights,
                        sums[lane],
                    );
                }
            }
            for lane in 0..GROUP {
                by_lane[first + lane] = sums[lane].into();
            }
        }
        let outputs = (k - vector * LANES).min(LANES);
        for pair in 0..outputs.div_ceil(2) {
            let [even, odd] = transposed_pair(simd, &by_lane, pair);
            emit(vector * LANES + 2 * pair, even.load(simd));
            if 2 * pair + 1 < outputs {
                emit(vector * LANES + 2 * pair + 1, odd.load(simd));
            }
        }
    }
}

impl Moves for Lanewise<'_> {
    fn can_starve(&self) -> bool {
        self.matrices.can_starve
    }

    #[inline(always)]
    fn push<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        apply::<S, A>(
            simd,
            &self.matrices.forward,
            &self.gaps.at(step),
            inputs,
            emit,
        );
    }

    #[inline(always)]
    fn pull<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        step: usize,
        inputs: &[Lanes],
        emit: impl FnMut(usize, Vector<S>),
    ) {
        apply::<S, A>(
            simd,
            &self.matrices.backward,
            &self.gaps.at(step),
            inputs,
            emit,
        );
    }

    #[inline(always)]
    fn weights_into<S: Simd>(&self, _: S, step: usize, next: Vector<S>, out: &mut [Lanes]) {
        let vectors = out.len().div_ceil(LANES);
        for lane in 0..LANES {
            let row = self.gaps.at(step)[lane] as usize * out.len() + next[lane] as usize;
            for (from, weight) in out.iter_mut().enumerate() {
                weight.0[lane] =
                    self.matrices.backward[row * vectors + from / LANES].0[from % LANES];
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
        (1 + self.powers.gaps() * self.states()) * self.states().next_multiple_of(LANES)
    }

    fn gaps(&self) -> usize {
        self.powers.gaps()
    }

    fn start(&self) -> &[f64] {
        self.chain.start()
    }

    fn guess(&self) -> Vec<f64> {
        self.chain.possible_states()
    }

    fn forward(&self, batch: &Batch, trellis: &mut Trellis) -> Option<Lanes> {
        let moves = &self.moves(trellis);
        let score = in_arithmetic!(trellis.mode, A => kernel!(A, self.states(), simd, k => {
            recursion::forward::<_, A>(simd, k, moves, batch, trellis)
        }))?;
        let crossed = |block: Block| block.len - usize::from(block.is_last && block.len > 0);
        let scale = moves.gaps.sums(&self.log_scales, batch.blocks.map(crossed));
        Some(Lanes(std::array::from_fn(|lane| {
            score.0[lane] + scale.0[lane]
        })))
    }

    fn smooth(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        statistics: Option<&mut [f64]>,
    ) {
        let (states, moves) = (self.states(), &self.moves(trellis));
        let scaled = trellis.mode == Mode::Scaled;
        if scaled {
            vectorised!(simd => unrolled!(states, k => recursion::smooth::<_, Scaled>(simd, k, moves, batch, trellis, carry)));
        } else {
            vectorised!(simd => recursion::smooth::<_, Log>(simd, states, moves, batch, trellis, carry));
        }
        let Some(statistics) = statistics else { return };
        let (first, counts) = statistics.split_at_mut(states.next_multiple_of(LANES));
        add_first_states(batch, trellis, &mut first[..states]);
        let pairs = Pairs::new(states, batch.steps, &moves.gaps, self.gaps(), trellis);
        pairs.count(trellis.mode, &moves.matrices.forward, counts);
    }

    fn trace(&self, batch: &Batch, trellis: &mut Trellis, carry: &mut Lanes, path: &mut [Lanes]) {
        let moves = &self.moves(trellis);
        in_arithmetic!(trellis.mode, A => vectorised!(simd => recursion::trace::<_, A>(simd, self.states(), moves, batch, trellis, carry, path)));
    }
}
