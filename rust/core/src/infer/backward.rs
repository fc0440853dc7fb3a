//! What all backward passes share: warming up, running, and checking the stripes' borders.

use std::ops::Range;

use super::Problem;
use super::forward::Forward;
use super::plan::{Batch, next_blocks};
use super::settle::{Borders, settle};
use super::worker::{Worker, read_lane, write_lane};
use crate::error::Result;
use crate::parallel::map_tasks;
use crate::simd::{LANES, Lanes};
use crate::step::Trellis;

/// What passes leftwards is a posterior or a path. An error in either never grows on the way, so
/// here an absolute test is enough.
const TOLERANCE: f64 = 1e-12;

/// One kind of backward pass.
pub trait Sweep: Sync {
    /// Where one task's results go.
    type Sink: Send;

    /// How many numbers a block hands to the block before it.
    fn carry_width(&self) -> usize;

    /// Goes back through a batch. `carry` comes from the next block, and leaves for the previous.
    fn retreat(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        sink: Option<&mut Self::Sink>,
    );

    /// Called before a task's blocks arrive, and again if they must be replaced.
    fn open(&self, _: &mut Self::Sink) {}

    /// Called after a task's last block.
    fn close(&self, _: &mut Self::Sink) {}
}

/// What a stripe received at its end, and what it delivered at its start.
#[derive(Clone, Default)]
struct Ends {
    received: Vec<f64>,
    delivered: Vec<f64>,
    mended: bool,
}

struct Backward<'a, W> {
    problem: &'a Problem<'a>,
    forward: &'a Forward<'a>,
    sweep: &'a W,
    stripes: Vec<Ends>,
}

impl Problem<'_> {
    /// Sends every block to the sink of its task.
    pub(super) fn backward<W: Sweep>(
        &self,
        forward: &Forward,
        sweep: &W,
        sinks: &mut [W::Sink],
    ) -> Result<()> {
        let mut backward = Backward {
            problem: self,
            forward,
            sweep,
            stripes: Vec::new(),
        };
        let tasks = self
            .plan
            .tasks()
            .into_iter()
            .zip(sinks.iter_mut())
            .collect();
        let ends = map_tasks(tasks, |(task, sink)| {
            let mut worker = Worker::new(self);
            let guesses = backward.warm_up(&mut worker, task.clone())?;
            backward.run_stripes(&mut worker, task, guesses, Some(sink))
        })?;
        backward.stripes = ends.concat();
        settle(&mut backward, self.plan.stripes, 1)?;

        let spoilt = (self.plan.tasks().into_iter().zip(sinks)).filter(|(task, _)| {
            backward.stripes[task.clone()]
                .iter()
                .any(|ends| ends.mended)
        });
        map_tasks(spoilt.collect(), |(task, sink)| {
            let received = backward.stripes[task.clone()]
                .iter()
                .map(|ends| ends.received.clone());
            backward.run_stripes(&mut Worker::new(self), task, received.collect(), Some(sink))
        })?;
        Ok(())
    }
}

impl<W: Sweep> Backward<'_, W> {
    /// Guesses what each stripe will receive, by going back through the start of the next. A
    /// stretch that made the forward pass forget its start does the same for the backward pass.
    fn warm_up(&self, worker: &mut Worker, task: Range<usize>) -> Result<Vec<Vec<f64>>> {
        let plan = &self.problem.plan;
        let neighbours = task.start + 1..task.end + 1;
        let linked = neighbours.clone().filter(|&next| plan.continues(next));
        let memory = linked
            .map(|next| self.forward.memory(next))
            .max()
            .unwrap_or(0);
        // A margin is cheap on long stripes, and running one again is not.
        let blocks = memory + memory / 4 + usize::from(plan.stripe(task.start).len() >= 8);
        let run = |next| {
            let first = plan.stripe(next).start;
            let wanted = if plan.continues(next) {
                blocks.max(1)
            } else {
                0
            };
            first..plan.blocks.len().min(first + wanted)
        };
        self.run(worker, neighbours.map(run).collect(), None, None)
    }

    fn run_stripes(
        &self,
        worker: &mut Worker,
        stripes: impl Iterator<Item = usize>,
        received: Vec<Vec<f64>>,
        sink: Option<&mut W::Sink>,
    ) -> Result<Vec<Ends>> {
        let runs = stripes
            .map(|stripe| self.problem.plan.stripe(stripe))
            .collect();
        let delivered = self.run(worker, runs, Some(&received), sink)?;
        let ends = |(received, delivered)| Ends {
            received,
            delivered,
            mended: false,
        };
        Ok(received.into_iter().zip(delivered).map(ends).collect())
    }

    /// Goes back through runs of blocks, one a lane, and returns what each delivers. With nothing
    /// `received`, a run begins as if its sequence ended there.
    fn run(
        &self,
        worker: &mut Worker,
        mut runs: Vec<Range<usize>>,
        received: Option<&[Vec<f64>]>,
        mut sink: Option<&mut W::Sink>,
    ) -> Result<Vec<Vec<f64>>> {
        let mut carry = vec![Lanes::default(); self.sweep.carry_width()];
        for (lane, values) in received.unwrap_or_default().iter().enumerate() {
            write_lane(&mut carry, lane, values);
        }
        let mut delivered = vec![Vec::new(); runs.len()];
        let mut cut_off = received.is_none();
        sink.iter_mut().for_each(|sink| self.sweep.open(sink));
        while let Some(blocks) = next_blocks(&mut runs, Range::next_back) {
            let mut batch = self.problem.plan.batch(&blocks);
            let busy = || (0..LANES).filter_map(|lane| Some((lane, blocks[lane]?)));
            for (lane, block) in busy() {
                write_lane(
                    &mut worker.trellis.entry,
                    lane,
                    self.forward.checkpoint(block),
                );
                batch.blocks[lane].is_last |= cut_off;
            }
            cut_off = false;
            worker.advance(self.forward.mode, &batch)?;
            self.sweep
                .retreat(&batch, &mut worker.trellis, &mut carry, sink.as_deref_mut());
            for (lane, _) in busy().filter(|&(lane, _)| runs[lane].is_empty()) {
                delivered[lane] = read_lane(&carry, lane).collect();
            }
        }
        sink.iter_mut().for_each(|sink| self.sweep.close(sink));
        Ok(delivered)
    }
}

impl<W: Sweep> Borders for Backward<'_, W> {
    fn is_unsettled(&self, stripe: usize) -> bool {
        self.problem.plan.continues(stripe + 1) && {
            let pairs = self.stripes[stripe]
                .received
                .iter()
                .zip(&self.stripes[stripe + 1].delivered);
            pairs.map(|(a, b)| (a - b).abs()).any(|gap| gap > TOLERANCE)
        }
    }

    fn rerun(&mut self, stripes: &[usize]) -> Result<()> {
        let ends = map_tasks(stripes.chunks(LANES).collect(), |group| {
            let received = group
                .iter()
                .map(|stripe| self.stripes[stripe + 1].delivered.clone());
            let mut worker = Worker::new(self.problem);
            self.run_stripes(&mut worker, group.iter().copied(), received.collect(), None)
        })?;
        for (&stripe, ends) in stripes.iter().zip(ends.concat()) {
            self.stripes[stripe] = Ends {
                mended: true,
                ..ends
            };
        }
        Ok(())
    }
}
