//! The best paths of a step that has its own decoder. Each thread takes whole sequences.

use std::ops::Range;

use super::Problem;
use super::arithmetic::Mode;
use super::worker::{Worker, read_lane};
use crate::error::Result;
use crate::parallel::map_tasks;
use crate::simd::LANES;

/// Short sequences share a task, until it has this many positions.
const LEAST_TASK: usize = 1 << 15;

impl Problem<'_> {
    /// Writes the paths, and returns their scores.
    pub(super) fn decode_in_order(&self, mut path: &mut [i32]) -> Result<Vec<f64>> {
        let blocks = &self.plan.blocks;
        let (mut tasks, mut first) = (Vec::new(), 0);
        for (index, block) in blocks.iter().enumerate().filter(|(_, block)| block.is_last) {
            let positions = block.positions().end - blocks[first].start;
            if positions >= LEAST_TASK || index + 1 == blocks.len() {
                tasks.extend(
                    path.split_off_mut(..positions)
                        .map(|own| (first..index + 1, own)),
                );
                first = index + 1;
            }
        }
        Ok(map_tasks(tasks, |(blocks, path)| self.decode_blocks(blocks, path))?.concat())
    }

    fn decode_blocks(&self, mut blocks: Range<usize>, mut path: &mut [i32]) -> Result<Vec<f64>> {
        let mut decoder = self.step.decoder().expect("the step has a decoder");
        let (states, mut worker) = (self.step.states(), Worker::new(self));
        let (mut scores, mut row, mut length) = (Vec::new(), Vec::new(), 0);
        while !blocks.is_empty() {
            self.cancel.check()?;
            let indices: [_; LANES] = std::array::from_fn(|_| blocks.next());
            let batch = self.plan.batch(&indices);
            worker.load_emissions(Mode::Max, &batch);
            for (lane, index) in indices.into_iter().flatten().enumerate() {
                let block = &batch.blocks[lane];
                if block.offset == 0 {
                    let own = self.plan.blocks[index..].iter();
                    length = own
                        .take_while(|b| b.sequence == block.sequence)
                        .map(|b| b.len)
                        .sum();
                    decoder.open(length);
                }
                for densities in worker
                    .trellis
                    .emissions
                    .chunks_exact(states)
                    .take(block.len)
                {
                    row.clear();
                    row.extend(read_lane(densities, lane));
                    decoder.push(&row);
                }
                if block.is_last {
                    scores.extend(path.split_off_mut(..length).map(|own| decoder.close(own)));
                }
            }
        }
        Ok(scores)
    }
}
