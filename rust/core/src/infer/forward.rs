//! The forward pass: a score and a checkpoint for every block.

use std::ops::Range;

use super::Problem;
use super::arithmetic::Mode;
use super::plan::{Batch, Block, next_blocks};
use super::settle::{Borders, settle};
use super::worker::{Worker, read_lane, write_lane};
use crate::error::{Error, Result};
use crate::parallel::map_tasks;
use crate::simd::LANES;

/// How far the log ratios of two vectors may spread. An absolute test would miss rare states.
const TOLERANCE: f64 = 1e-12;

/// What the forward pass keeps of one stripe.
struct Stripe {
    blocks: Range<usize>,
    /// The log predicted vector at the start of each block, and after the last.
    checkpoints: Vec<f64>,
    scores: Vec<f64>,
    /// The most blocks that it took to forget a wrong start.
    memory: usize,
}

pub struct Forward<'a> {
    problem: &'a Problem<'a>,
    pub mode: Mode,
    stripes: Vec<Stripe>,
}

impl Problem<'_> {
    pub(super) fn forward(&self, mode: Mode) -> Result<Forward<'_>> {
        let blank = |stripe| {
            let blocks = self.plan.stripe(stripe);
            Stripe {
                checkpoints: vec![f64::NAN; (blocks.len() + 1) * self.step.width()],
                scores: vec![0.0; blocks.len()],
                blocks,
                memory: 0,
            }
        };
        let stripes = (0..self.plan.stripes).map(blank).collect();
        let mut forward = Forward {
            problem: self,
            mode,
            stripes,
        };
        let guess = self.step.guess();
        let guesses = (0..self.plan.stripes).map(|stripe| (stripe, guess.clone()));
        forward.run(guesses.collect(), false)?;
        settle(&mut forward, self.plan.stripes, -1)?;
        Ok(forward)
    }
}

impl Forward<'_> {
    pub fn total(&self) -> f64 {
        let of_stripe = |stripe: &Stripe| stripe.scores.iter().sum::<f64>();
        self.stripes.iter().map(of_stripe).sum()
    }

    pub fn by_sequence(&self) -> Vec<f64> {
        let mut totals = Vec::new();
        for (block, score) in self.scores() {
            totals.resize(block.sequence + 1, 0.0);
            totals[block.sequence] += score;
        }
        totals
    }

    /// Each block, with its log score.
    fn scores(&self) -> impl Iterator<Item = (&Block, f64)> {
        let scores = self.stripes.iter().flat_map(|stripe| &stripe.scores);
        self.problem.plan.blocks.iter().zip(scores.copied())
    }

    pub fn memory(&self, stripe: usize) -> usize {
        self.stripes[stripe].memory
    }

    pub fn checkpoint(&self, block: usize) -> &[f64] {
        let stripe = &self.stripes[self.stripes.partition_point(|s| s.blocks.end <= block)];
        let width = self.problem.step.width();
        &stripe.checkpoints[(block - stripe.blocks.start) * width..][..width]
    }

    /// Fails, naming the first position that the model cannot produce, if there is one.
    pub fn possible(self) -> Result<Self> {
        let Some(index) = self
            .scores()
            .position(|(_, score)| score == f64::NEG_INFINITY)
        else {
            return Ok(self);
        };
        let block = self.problem.plan.blocks[index];
        let mut worker = Worker::new(self.problem);
        write_lane(&mut worker.trellis.entry, 0, self.checkpoint(index));
        let mut blocks = [Block::default(); LANES];
        let mut len = 1;
        while len < block.len {
            blocks[0] = Block {
                len,
                is_last: false,
                ..block
            };
            if worker.advance(self.mode, &Batch::new(blocks))?.0[0] == f64::NEG_INFINITY {
                break;
            }
            len += 1;
        }
        Err(Error::Impossible {
            sequence: block.sequence,
            position: block.offset + len - 1,
        })
    }

    /// Runs stripes from the given vectors: to their ends or, when `mending`, until they meet
    /// their earlier run.
    fn run(&mut self, starts: Vec<(usize, Vec<f64>)>, mending: bool) -> Result<()> {
        let (problem, mode) = (self.problem, self.mode);
        let mut starts = starts.into_iter().peekable();
        let mut chosen = Vec::new();
        for (index, stripe) in self.stripes.iter_mut().enumerate() {
            if let Some((_, start)) = starts.next_if(|(next, _)| *next == index) {
                stripe.checkpoints[..start.len()].copy_from_slice(&start);
                chosen.push(stripe);
            }
        }
        let groups = chosen.chunks_mut(LANES).collect();
        map_tasks(groups, |group| run_group(problem, mode, group, mending))?;
        Ok(())
    }

    fn delivered_to(&self, stripe: usize) -> &[f64] {
        let checkpoints = &self.stripes[stripe - 1].checkpoints;
        &checkpoints[checkpoints.len() - self.problem.step.width()..]
    }
}

fn run_group(
    problem: &Problem,
    mode: Mode,
    stripes: &mut [&mut Stripe],
    mending: bool,
) -> Result<()> {
    let width = problem.step.width();
    let mut worker = Worker::new(problem);
    let mut runs: Vec<_> = stripes.iter().map(|stripe| stripe.blocks.clone()).collect();
    let mut done = 0;
    while let Some(blocks) = next_blocks(&mut runs, Range::next) {
        let batch = problem.plan.batch(&blocks);
        let busy = || (0..LANES).filter(|&lane| blocks[lane].is_some());
        for lane in busy() {
            let checkpoint = &mut stripes[lane].checkpoints[done * width..][..width];
            if batch.blocks[lane].offset == 0 {
                checkpoint.copy_from_slice(problem.step.start());
            }
            write_lane(&mut worker.trellis.entry, lane, checkpoint);
        }
        let scores = worker.advance(mode, &batch)?;
        done += 1;
        for lane in busy() {
            let stripe = &mut *stripes[lane];
            stripe.scores[done - 1] = scores.0[lane];
            let exit = read_lane(&worker.trellis.exit, lane);
            let checkpoint = &mut stripe.checkpoints[done * width..][..width];
            if mending {
                stripe.memory = stripe.memory.max(done);
                if batch.blocks[lane].is_last || agree(exit.clone(), checkpoint) {
                    runs[lane] = 0..0;
                    continue;
                }
            }
            checkpoint
                .iter_mut()
                .zip(exit)
                .for_each(|(old, new)| *old = new);
        }
    }
    Ok(())
}

impl Borders for Forward<'_> {
    fn is_unsettled(&self, stripe: usize) -> bool {
        self.problem.plan.continues(stripe) && {
            let delivered = self.delivered_to(stripe).iter().copied();
            !agree(delivered, &self.stripes[stripe].checkpoints)
        }
    }

    fn rerun(&mut self, stripes: &[usize]) -> Result<()> {
        let start = |&stripe: &usize| (stripe, self.delivered_to(stripe).to_vec());
        self.run(stripes.iter().map(start).collect(), true)
    }
}

/// Whether two normalised vectors of logarithms are the same, zeros included.
fn agree(new: impl Iterator<Item = f64>, old: &[f64]) -> bool {
    new.zip(old).all(|(new, &old)| {
        let rounding = 4.0 * f64::EPSILON * new.abs().min(old.abs());
        new == old || (new - old).abs() <= TOLERANCE / 2.0 + rounding
    })
}
