//! Cuts the data into blocks, stripes and tasks. The cuts depend on the data and the model's size
//! alone, so the number of threads changes no result.

use std::ops::Range;

use crate::simd::transpose::{transpose_pairs, transposed_pair};
use crate::simd::*;

/// Consecutive positions of one sequence. Only a sequence's last block may be short.
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    /// Counted over all sequences.
    pub start: usize,
    pub len: usize,
    pub sequence: usize,
    /// Counted within the sequence.
    pub offset: usize,
    pub is_last: bool,
}

impl Block {
    pub fn positions(&self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

/// The blocks that the lanes work on together. An idle lane has an empty one.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub blocks: [Block; LANES],
    /// The length of the longest block. Shorter ones are padded.
    pub steps: usize,
}

impl Batch {
    pub fn new(blocks: [Block; LANES]) -> Self {
        let steps = blocks.iter().map(|block| block.len).max().unwrap_or(0);
        Self { blocks, steps }
    }

    /// The steps at which at least one lane is padding.
    pub fn padded_steps(&self) -> Range<usize> {
        self.blocks.iter().map(|block| block.len).min().unwrap_or(0)..self.steps
    }

    /// The first step at which a lane may end.
    pub fn first_end(&self) -> usize {
        self.padded_steps().start.saturating_sub(1)
    }

    /// Each lane's part of `values`, `width` of them a position, with zeros as padding.
    pub fn read<T: Copy + Into<f64>>(&self, values: &[T], width: usize) -> Vec<Lanes> {
        let lanes = self
            .blocks
            .map(|block| &values[block.start * width..][..block.len * width]);
        let pairs = self.padded_steps().start * width / 2;
        let mut out = Vec::with_capacity(self.steps * width);
        vectorised!(simd => {
            let mut heads: [&[[T; 2]]; LANES] = [&[]; LANES];
            for lane in 0..LANES {
                heads[lane] = &lanes[lane].as_chunks().0[..pairs];
            }
            for index in 0..pairs {
                let mut read = [[0.0; 2]; LANES];
                for lane in 0..LANES {
                    read[lane] = [heads[lane][index][0].into(), heads[lane][index][1].into()];
                }
                out.extend_from_slice(&transpose_pairs(simd, read));
            }
        });
        let full = out.len();
        out.resize(self.steps * width, Lanes::default());
        for (lane, values) in lanes.iter().enumerate() {
            for (out, &value) in out[full..].iter_mut().zip(&values[full..]) {
                out.0[lane] = value.into();
            }
        }
        out
    }

    pub fn lengths(&self) -> Lanes {
        Lanes(self.blocks.map(|block| block.len as f64))
    }

    /// The step at which each lane's sequence ends, or -1.
    pub fn final_steps(&self) -> Lanes {
        let step = |block: Block| {
            if block.is_last {
                block.len as f64 - 1.0
            } else {
                -1.0
            }
        };
        Lanes(self.blocks.map(step))
    }
}

/// A stripe is a run of blocks, which may pass from one sequence into the next. A task is the
/// `LANES` neighbouring stripes that one thread takes together.
pub struct Plan {
    pub blocks: Vec<Block>,
    pub stripes: usize,
}

impl Plan {
    /// For sequences of these `lengths`, and a trellis of `width` numbers a position.
    pub fn new(lengths: &[usize], width: usize) -> Self {
        Self::with_checkpoints(lengths, width, width)
    }

    /// The same, with blocks so long that `carried` numbers for each take little room.
    pub fn with_checkpoints(lengths: &[usize], width: usize, carried: usize) -> Self {
        let positions: usize = lengths.iter().sum();
        // A batch should stay in the second-level cache, and small data should fill every lane.
        let block_len = (1280 / width)
            .clamp(64, 512)
            .next_multiple_of(LANES)
            .max(2 * carried / width)
            .min(positions.div_ceil(4 * LANES).max(128 / width).max(16));
        let mut blocks = Vec::with_capacity(positions / block_len + lengths.len());
        let mut first = 0;
        for (sequence, &length) in lengths.iter().enumerate() {
            blocks.extend((0..length).step_by(block_len).map(|offset| Block {
                start: first + offset,
                len: block_len.min(length - offset),
                sequence,
                offset,
                is_last: offset + block_len >= length,
            }));
            first += length;
        }
        // Long stripes waste less on their borders; many tasks keep more threads busy.
        let stripe_len = (20 * positions.isqrt()).min(1 << 17);
        let tasks = match positions / (LANES * stripe_len).max(1) {
            0 | 1 if positions * width.max(carried / 8) < 1 << 15 => 1,
            tasks => tasks.max(1).next_multiple_of(2),
        };
        let stripes = (tasks * LANES).min(blocks.len());
        Self { blocks, stripes }
    }

    pub fn positions(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.positions().end)
    }

    /// The indices of a stripe's blocks.
    pub fn stripe(&self, stripe: usize) -> Range<usize> {
        let first = |stripe| stripe * self.blocks.len() / self.stripes;
        first(stripe)..first(stripe + 1)
    }

    /// The stripes of each task.
    pub fn tasks(&self) -> Vec<Range<usize>> {
        let task = |first: usize| first..self.stripes.min(first + LANES);
        (0..self.stripes).step_by(LANES).map(task).collect()
    }

    pub fn positions_of(&self, stripes: &Range<usize>) -> Range<usize> {
        let first = &self.blocks[self.stripe(stripes.start).start];
        first.start
            ..self.blocks[self.stripe(stripes.end - 1).end - 1]
                .positions()
                .end
    }

    /// Whether a stripe goes on with the sequence that the stripe before it holds.
    pub fn continues(&self, stripe: usize) -> bool {
        stripe < self.stripes && self.blocks[self.stripe(stripe).start].offset > 0
    }

    /// The batch of these blocks, one a lane.
    pub fn batch(&self, blocks: &[Option<usize>; LANES]) -> Batch {
        let mut chosen = [Block::default(); LANES];
        for (chosen, index) in chosen.iter_mut().zip(blocks) {
            if let Some(index) = *index {
                *chosen = self.blocks[index];
            }
        }
        Batch::new(chosen)
    }

    /// Cuts `values`, `width` of them a position, into the parts that belong to each task.
    pub fn split<'a, T>(&self, mut values: &'a mut [T], width: usize) -> Vec<Part<'a, T>> {
        let part = |stripes: Range<usize>| {
            let positions = self.positions_of(&stripes);
            let own;
            (own, values) = std::mem::take(&mut values).split_at_mut(positions.len() * width);
            Part {
                values: own,
                first: positions.start,
                width,
            }
        };
        self.tasks().into_iter().map(part).collect()
    }
}

/// One task's share of an output array.
pub struct Part<'a, T> {
    values: &'a mut [T],
    first: usize,
    pub width: usize,
}

impl<T> Part<'_, T> {
    /// Copies each lane of `values` to the positions of its block.
    pub fn write(&mut self, batch: &Batch, values: &[Lanes], convert: impl Fn(f64) -> T) {
        let squares = &values[..batch.padded_steps().start * self.width]
            .as_chunks()
            .0;
        let mut rests = [0; LANES];
        for (rest, block) in rests.iter_mut().zip(&batch.blocks) {
            *rest = block.start.saturating_sub(self.first) * self.width;
        }
        vectorised!(simd => for square in *squares {
            for pair in 0..LANES / 2 {
                let columns = transposed_pair(simd, square, pair);
                for side in 0..2 {
                    let out = &mut self.values[rests[2 * pair + side]..][..LANES];
                    for index in 0..LANES {
                        out[index] = convert(columns[side].0[index]);
                    }
                    rests[2 * pair + side] += LANES;
                }
            }
        });
        let done = squares.len() * LANES;
        for (lane, block) in batch.blocks.iter().enumerate() {
            let rest = &mut self.values[rests[lane]..][..block.len * self.width - done];
            for (out, value) in rest.iter_mut().zip(&values[done..]) {
                *out = convert(value.0[lane]);
            }
        }
    }
}

/// The next block of each lane's run, taken by `next`, until all runs are spent.
pub fn next_blocks(
    runs: &mut [Range<usize>],
    next: impl Fn(&mut Range<usize>) -> Option<usize>,
) -> Option<[Option<usize>; LANES]> {
    let blocks = std::array::from_fn(|lane| runs.get_mut(lane).and_then(&next));
    blocks.iter().any(Option::is_some).then_some(blocks)
}
