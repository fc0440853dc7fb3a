//! Whole paths: the best one, and samples from the posterior.

use super::Problem;
use super::arithmetic::Mode;
use super::backward::Sweep;
use super::forward::Forward;
use super::plan::{Batch, Part};
use crate::error::{Result, require};
use crate::random::{derive_key, uniform_lanes};
use crate::simd::math::to_index;
use crate::simd::*;
use crate::step::Trellis;

struct Tracer<'a> {
    problem: &'a Problem<'a>,
    paths: usize,
    /// Without a seed, the best path is traced.
    seed: Option<u64>,
}

impl Problem<'_> {
    /// Writes the most probable path, and returns ln P(path, data) for each sequence.
    pub fn viterbi(&self, path: &mut [i32]) -> Result<Vec<f64>> {
        if self.step.decoder().is_some() {
            let scores = self.decode_in_order(path)?;
            if scores.contains(&f64::NEG_INFINITY) {
                self.forward(self.summing)?.possible()?;
            }
            return Ok(scores);
        }
        let forward = self.forward(Mode::Max)?.possible()?;
        self.trace(&forward, path, None)?;
        Ok(forward.by_sequence())
    }

    /// Fills `paths`, draws by positions, by backward sampling. Returns the log-likelihood.
    pub fn sample_paths(&self, paths: &mut [i32], seed: u64) -> Result<f64> {
        let forward = self.forward(self.summing)?.possible()?;
        self.trace(&forward, paths, Some(seed))?;
        Ok(forward.total())
    }

    fn trace(&self, forward: &Forward, paths: &mut [i32], seed: Option<u64>) -> Result<()> {
        let positions = self.plan.positions();
        require(
            positions > 0 && paths.len().is_multiple_of(positions),
            "a path has the wrong length",
        )?;
        let tracer = Tracer {
            problem: self,
            paths: paths.len() / positions,
            seed,
        };
        let mut sinks: Vec<Vec<_>> = self.plan.tasks().iter().map(|_| Vec::new()).collect();
        for path in paths.chunks_exact_mut(positions) {
            for (sink, part) in sinks.iter_mut().zip(self.plan.split(path, 1)) {
                sink.push(part);
            }
        }
        self.backward(forward, &tracer, &mut sinks)
    }
}

impl<'a> Sweep for Tracer<'a> {
    type Sink = Vec<Part<'a, i32>>;

    fn carry_width(&self) -> usize {
        self.paths
    }

    fn retreat(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        mut sink: Option<&mut Self::Sink>,
    ) {
        let mut path = vec![Lanes::default(); batch.steps];
        for (draw, next) in carry.iter_mut().enumerate() {
            if self.problem.cancel.check().is_err() {
                return;
            }
            if let Some(seed) = self.seed {
                fill_uniform(
                    batch,
                    derive_key(derive_key(seed, 0), draw as u64),
                    &mut path,
                );
            }
            self.problem.step.trace(batch, trellis, next, &mut path);
            if let Some(parts) = &mut sink {
                parts[draw].write(batch, &path, to_index);
            }
        }
    }
}

/// One number a position, keyed by block so that one which is traced again gets the same ones.
fn fill_uniform(batch: &Batch, key: u64, out: &mut [Lanes]) {
    let mut keys = [0; LANES];
    for (own, block) in keys.iter_mut().zip(&batch.blocks) {
        *own = derive_key(derive_key(key, block.sequence as u64), block.offset as u64);
    }
    uniform_lanes(keys, out);
}
