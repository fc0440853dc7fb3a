//! How the hidden process moves from one position to the next.

mod chain;
mod gapped;
mod gapped_pairs;
mod log_product;
pub mod operator;
pub mod powers;
mod recursion;
mod semi;

pub use chain::Chain;
pub use gapped::Gapped;
pub use semi::SemiChain;

use crate::error::Result;
use crate::infer::arithmetic::{Arithmetic, Max, Mode, Scaled};
use crate::infer::codes::LaneCodes;
use crate::infer::plan::Batch;
use crate::parallel::Cancel;
use crate::random::Random;
use crate::simd::*;

/// A step works on one batch at a time. It owns its statistics and the meaning of the vector that
/// it carries between blocks; stripes, threads and checkpoints are not its concern.
pub trait Step: Send + Sync {
    fn states(&self) -> usize;

    /// The length of the carried vector.
    fn width(&self) -> usize;

    fn statistics_len(&self) -> usize;

    /// How many kinds of gap it tells apart in `trellis.gaps`.
    fn gaps(&self) -> usize {
        0
    }

    /// The carried vector at the start of a sequence, in logarithms.
    fn start(&self) -> &[f64];

    /// A carried vector that rules out nothing that could arrive in the middle of a sequence.
    fn guess(&self) -> Vec<f64>;

    /// Runs from `trellis.entry` to `trellis.exit`, and returns each lane's log score; or nothing,
    /// if scaled arithmetic cannot be trusted on this batch.
    fn forward(&self, batch: &Batch, trellis: &mut Trellis) -> Option<Lanes>;

    /// After `forward`: fills `trellis.posterior`, with zeros as padding, and adds to the
    /// statistics. `carry` is the posterior of the carried vector: on entry that of the next
    /// block, which a sequence's last block ignores, and on return this block's own.
    fn smooth(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        statistics: Option<&mut [f64]>,
    );

    /// After `forward`: fills `path` with states, the best ones in `Mode::Max`, and else drawn
    /// with the uniform numbers that `path` holds on entry. `carry` is the index into the carried
    /// vector that the path passes through, and moves as in `smooth`.
    fn trace(&self, batch: &Batch, trellis: &mut Trellis, carry: &mut Lanes, path: &mut [Lanes]);

    /// For a step whose best path is not the best through its carried vector. It then never
    /// meets `Mode::Max`.
    fn decoder(&self) -> Option<Box<dyn Decoder + '_>> {
        None
    }

    /// For a step whose moves do not depend on the data.
    fn process(&self) -> Option<&dyn Process> {
        None
    }
}

/// Whole paths of a hidden process, apart from any observations.
pub trait Process: Sync {
    /// Adds the statistics of one sequence whose states are known. Whatever else they depend on
    /// is drawn from its posterior.
    fn count_path(&self, path: &[Run], random: &mut Random, statistics: &mut [f64]);

    fn simulate(&self, random: &mut Random, path: &mut [i32], cancel: &Cancel) -> Result<()>;
}

/// Finds the best path of one sequence after another.
pub trait Decoder {
    fn open(&mut self, length: usize);

    /// Takes the next position.
    fn push(&mut self, log_densities: &[f64]);

    /// Writes the path, and returns ln P(path, data).
    fn close(&mut self, path: &mut [i32]) -> f64;
}

/// What a batch's forward run leaves for the backward one. Arrays run over steps, then states.
pub struct Trellis {
    pub mode: Mode,
    /// The carried vector before and after the batch, in logarithms.
    pub entry: Vec<Lanes>,
    pub exit: Vec<Lanes>,
    /// Weights in `Mode::Scaled`, else log-densities, with one spare step at the end.
    pub emissions: Vec<Lanes>,
    pub forward: Vec<Lanes>,
    /// What `forward` was divided by, and at the steps where it was, the inverse.
    pub norms: Vec<Lanes>,
    pub inverse_norms: Vec<Lanes>,
    pub posterior: Vec<Lanes>,
    /// The code of the gap after each step, for data that have them.
    pub gaps: LaneCodes,
    /// As long as the carried vector.
    pub scratch: Vec<Lanes>,
    /// What a semi-Markov step keeps of each state.
    pub tracks: Vec<semi::Track>,
}

impl Trellis {
    pub fn new(width: usize) -> Self {
        let vector = vec![Lanes::default(); width];
        Self {
            mode: Mode::Scaled,
            entry: vector.clone(),
            exit: vector.clone(),
            emissions: Vec::new(),
            forward: Vec::new(),
            norms: Vec::new(),
            inverse_norms: Vec::new(),
            posterior: Vec::new(),
            gaps: LaneCodes::default(),
            scratch: vector,
            tracks: Vec::new(),
        }
    }

    pub fn emissions_for(&mut self, steps: usize, states: usize) -> &mut [Lanes] {
        &mut at_least(&mut self.emissions, (steps + 1) * states)[..steps * states]
    }
}

/// A stretch of a path that stays in one state.
#[derive(Clone, Copy)]
pub struct Run {
    pub state: usize,
    pub len: usize,
}

pub fn runs(mut path: &[i32]) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || {
        let state = *path.first()?;
        // Runs are mostly long, and whole chunks are compared at once.
        let is_same =
            |chunk: &&[i32; 16]| chunk.iter().fold(0, |bits, own| bits | own ^ state) == 0;
        let same = 16 * path.as_chunks().0.iter().take_while(is_same).count();
        let rest = path[same..].iter().take_while(|&&own| own == state).count();
        let len = path.split_off(..same + rest)?.len();
        Some(Run {
            state: state as usize,
            len,
        })
    })
}

/// The first `len` items of a buffer that only ever grows.
#[inline(always)]
pub fn at_least(buffer: &mut Vec<Lanes>, len: usize) -> &mut [Lanes] {
    if buffer.len() < len {
        buffer.resize(len, Lanes::default());
    }
    &mut buffer[..len]
}

/// The index of the largest value, the lowest in a tie, and that value.
#[inline(always)]
pub fn largest<S: Simd>(simd: S, values: &[Lanes]) -> (Vector<S>, Vector<S>) {
    let (mut best, mut largest) = (splat(simd, 0.0), values[0].load(simd));
    let mut index = best;
    for value in &values[1..] {
        index += 1.0;
        let value = value.load(simd);
        best = value.simd_gt(largest).select(index, best);
        largest = largest.max(value);
    }
    (best, largest)
}

/// An index into `weights`, which it overwrites: the best in `Mode::Max`, else a draw.
#[inline(always)]
pub fn choose<S: Simd, A: Arithmetic>(
    simd: S,
    weights: &mut [Lanes],
    uniform: Vector<S>,
) -> Vector<S> {
    let shift = match A::MODE {
        Mode::Max => return largest(simd, weights).0,
        Mode::Log => Max::inverse(largest(simd, weights).1),
        Mode::Scaled => splat(simd, Scaled::ONE),
    };
    let mut total = splat(simd, -0.0);
    for weight in weights.iter_mut() {
        total += A::probability(simd, A::times(weight.load(simd), shift));
        *weight = total.into();
    }
    let (target, mut index) = (uniform * total, splat(simd, 0.0));
    for cumulative in &weights[..weights.len() - 1] {
        index += (cumulative.load(simd).simd_le(target)).select(splat(simd, 1.0), splat(simd, 0.0));
    }
    index
}
