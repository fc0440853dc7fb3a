//! Moves values between rows of a table, one row a lane, and vectors.

use fearless_simd::f64x2;

use super::*;

/// Rows of one number a state, padded to whole pairs so that two states move at once.
#[derive(Clone, Default)]
pub struct Table {
    pairs: Vec<[f64; 2]>,
    states: usize,
}

/// The row that each lane uses at one step.
pub type Codes = [u32; LANES];

impl Table {
    pub fn zeros(rows: usize, states: usize) -> Self {
        let pairs = vec![[0.0; 2]; rows * states.div_ceil(2)];
        Self { pairs, states }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.pairs[row * self.states.div_ceil(2)..].as_flattened()[..self.states]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.pairs[row * self.states.div_ceil(2)..].as_flattened_mut()[..self.states]
    }

    /// Replaces every `group` neighbouring rows by their sum.
    pub fn merge_rows(&mut self, group: usize) {
        let width = self.states.div_ceil(2);
        let merged = self.pairs.len() / group;
        for index in 0..merged {
            let first = index / width * group * width + index % width;
            let members = self.pairs[first..].iter().step_by(width).take(group);
            self.pairs[index] =
                members.fold([0.0; 2], |sum, pair| [sum[0] + pair[0], sum[1] + pair[1]]);
        }
        self.pairs.truncate(merged);
    }

    /// Sets `out[state]` to that state's value in each lane's row.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, codes: &Codes, out: &mut [Lanes]) {
        let width = out.len().div_ceil(2);
        let mut rows = [&self.pairs[..width]; LANES];
        for (row, &code) in rows.iter_mut().zip(codes) {
            *row = &self.pairs[code as usize * width..][..width];
        }
        for pair in 0..width {
            let mut halves = [(f64x2::splat(simd, 0.0), f64x2::splat(simd, 0.0)); LANES / 2];
            for (index, half) in halves.iter_mut().enumerate() {
                let left = f64x2::load_array_ref(simd, &rows[2 * index][pair]);
                *half = left.interleave(f64x2::load_array_ref(simd, &rows[2 * index + 1][pair]));
            }
            let [a, b, c, d] = halves;
            out[2 * pair] = a.0.combine(b.0).combine(c.0.combine(d.0)).into();
            if let Some(second) = out.get_mut(2 * pair + 1) {
                *second = a.1.combine(b.1).combine(c.1.combine(d.1)).into();
            }
        }
    }

    /// Adds `values[state]` to that state's value in each lane's row.
    #[inline(always)]
    pub fn scatter_add<S: Simd>(&mut self, simd: S, codes: &Codes, values: &[Lanes]) {
        let width = values.len().div_ceil(2);
        for (lane, &code) in codes.iter().enumerate() {
            let row = &mut self.pairs[code as usize * width..][..width];
            for (pair, sums) in row.iter_mut().enumerate() {
                let second = values.get(2 * pair + 1).map_or(0.0, |value| value.0[lane]);
                let added = f64x2::load_array(simd, [values[2 * pair].0[lane], second]);
                *sums = (f64x2::load_array_ref(simd, sums) + added).to_array();
            }
        }
    }
}
