//! Small numbers that pick a row of a table for each position.

use std::ops::Range;

use fearless_simd::u32x8;

use super::plan::Batch;
use crate::simd::transpose::Codes;
use crate::simd::*;

/// The steps of one lane that are widened together.
const TILE: usize = 8;
type Tile = [[u32; TILE]; LANES];

#[derive(Clone, Copy)]
pub enum RowCodes<'a> {
    Small(&'a [u8]),
    Medium(&'a [u16]),
    Large(&'a [u32]),
}

/// Runs an expression with the codes as a slice of their own type.
macro_rules! with_slice {
    ($codes:expr, $slice:ident => $body:expr) => {
        match $codes {
            RowCodes::Small($slice) => $body,
            RowCodes::Medium($slice) => $body,
            RowCodes::Large($slice) => $body,
        }
    };
}

impl RowCodes<'_> {
    pub fn positions(&self) -> usize {
        with_slice!(self, codes => codes.len())
    }

    /// The row of each lane at each step. Padding gets row 0, and no code can pass the last row.
    pub fn in_lanes(&self, batch: &Batch, rows: usize) -> LaneCodes {
        let last = rows.saturating_sub(1) as u32;
        vectorised!(simd => with_slice!(self, codes => LaneCodes::widen(simd, codes, last, batch)))
    }

    /// Calls `visit` with the code of each of these positions, and the item beside it.
    #[inline(always)]
    pub fn zip<T>(&self, positions: Range<usize>, items: &[T], mut visit: impl FnMut(usize, &T)) {
        with_slice!(self, codes => {
            for (&code, item) in codes[positions.clone()].iter().zip(&items[positions]) {
                visit(code as usize, item);
            }
        });
    }
}

/// A batch's codes. They are only ever used one by one, as addresses, so they are not transposed.
#[derive(Clone, Default)]
pub struct LaneCodes(Vec<Tile>);

impl LaneCodes {
    /// Numbers the places of a batch, lane after lane.
    pub fn counting(steps: usize) -> Self {
        let tile = |first: usize| {
            std::array::from_fn(|lane| std::array::from_fn(|i| (lane * steps + first + i) as u32))
        };
        Self((0..steps).step_by(TILE).map(tile).collect())
    }

    #[inline(always)]
    fn widen<S: Simd, T: Copy + Into<u32>>(simd: S, codes: &[T], last: u32, batch: &Batch) -> Self {
        let full = batch.padded_steps().start / TILE;
        let mut tiles = Vec::with_capacity(full + 1);
        let mut lanes: [&[[T; TILE]]; LANES] = [&[]; LANES];
        for lane in 0..LANES {
            lanes[lane] = &codes[batch.blocks[lane].start..].as_chunks().0[..full];
        }
        // All lanes advance together, so that their cache misses overlap.
        for index in 0..full {
            let mut tile = Tile::default();
            for lane in 0..LANES {
                let mut wide = [0; TILE];
                for step in 0..TILE {
                    wide[step] = lanes[lane][index][step].into();
                }
                tile[lane] = u32x8::load_array(simd, wide).min(last).to_array();
            }
            tiles.push(tile);
        }
        tiles.resize(batch.steps.div_ceil(TILE), Tile::default());
        for (lane, block) in batch.blocks.iter().enumerate() {
            for (step, &code) in codes[block.positions()]
                .iter()
                .enumerate()
                .skip(full * TILE)
            {
                tiles[step / TILE][lane][step % TILE] = code.into().min(last);
            }
        }
        Self(tiles)
    }

    /// Calls `visit` with the codes of each step, and the next of the `items`.
    #[inline(always)]
    pub fn each_step<T>(&self, items: impl Iterator<Item = T>, mut visit: impl FnMut(Codes, T)) {
        let tiles = &self.0[..];
        for (step, item) in items.enumerate() {
            visit(at(tiles, step), item);
        }
    }

    #[inline(always)]
    pub fn at(&self, step: usize) -> Codes {
        at(&self.0, step)
    }

    /// For each lane, the sum of the `values` of its first so many codes.
    pub fn sums(&self, values: &[f64], steps: [usize; LANES]) -> Lanes {
        let mut sums = [0.0; LANES];
        // Side by side, since one lane's additions wait for each other.
        let shared = steps.into_iter().min().unwrap_or(0);
        self.each_step(0..shared, |codes, _| {
            for lane in 0..LANES {
                sums[lane] += values[codes[lane] as usize];
            }
        });
        for lane in 0..LANES {
            for step in shared..steps[lane] {
                sums[lane] += values[self.0[step / TILE][lane][step % TILE] as usize];
            }
        }
        Lanes(sums)
    }
}

#[inline(always)]
fn at(tiles: &[Tile], step: usize) -> Codes {
    let (tile, mut codes) = (&tiles[step / TILE], [0; LANES]);
    for lane in 0..LANES {
        codes[lane] = tile[lane][step % TILE];
    }
    codes
}
