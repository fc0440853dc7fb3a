//! Small numbers that pick a row of a table for each position.

use super::plan::Batch;
use crate::simd::transpose::Codes;
use crate::simd::*;

#[derive(Clone, Copy)]
pub enum RowCodes<'a> {
    Small(&'a [u8]),
    Medium(&'a [u16]),
    Large(&'a [u32]),
}

impl RowCodes<'_> {
    pub fn positions(&self) -> usize {
        match self {
            Self::Small(codes) => codes.len(),
            Self::Medium(codes) => codes.len(),
            Self::Large(codes) => codes.len(),
        }
    }

    /// The row of each lane at each step. Padding gets row 0, and no code can pass the last row.
    pub fn in_lanes(&self, batch: &Batch, rows: usize) -> Vec<Codes> {
        let last = rows.saturating_sub(1) as u32;
        vectorised!(_ => match self {
            Self::Small(codes) => transposed(codes, last, batch),
            Self::Medium(codes) => transposed(codes, last, batch),
            Self::Large(codes) => transposed(codes, last, batch),
        })
    }
}

#[inline(always)]
fn transposed<T: Copy + Into<u32>>(codes: &[T], last: u32, batch: &Batch) -> Vec<Codes> {
    let mut out = vec![[0; LANES]; batch.steps];
    let full = batch.padded_steps().start;
    let mut lanes = [&codes[..0]; LANES];
    for lane in 0..LANES {
        lanes[lane] = &codes[batch.blocks[lane].start..][..full];
    }
    for (step, row) in out[..full].iter_mut().enumerate() {
        for lane in 0..LANES {
            row[lane] = lanes[lane][step].into().min(last);
        }
    }
    for (lane, block) in batch.blocks.iter().enumerate() {
        for (row, &code) in out[full..]
            .iter_mut()
            .zip(&codes[block.positions()][full..])
        {
            row[lane] = code.into().min(last);
        }
    }
    out
}
