//! Moves values between rows of a table, one row a lane, and vectors.

use fearless_simd::{f64x2, f64x4};

use super::*;

/// Rows of numbers, padded to whole fours so that several move at once.
#[derive(Clone, Default)]
pub struct Table {
    fours: Vec<[f64; 4]>,
    columns: usize,
}

/// The row that each lane uses at one step.
pub type Codes = [u32; LANES];

impl Table {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let fours = vec![[0.0; 4]; rows * columns.div_ceil(4)];
        Self { fours, columns }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.fours[row * self.columns.div_ceil(4)..].as_flattened()[..self.columns]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.fours[row * self.columns.div_ceil(4)..].as_flattened_mut()[..self.columns]
    }

    /// Replaces every `group` neighbouring rows by their sum.
    pub fn merge_rows(&mut self, group: usize) {
        if group == 1 {
            return;
        }
        let width = self.columns.div_ceil(4);
        let merged = self.fours.len() / group;
        for index in 0..merged {
            let first = index / width * group * width + index % width;
            let members = self.fours[first..].iter().step_by(width).take(group);
            self.fours[index] = members.fold([0.0; 4], |sum, four| {
                std::array::from_fn(|i| sum[i] + four[i])
            });
        }
        self.fours.truncate(merged);
    }

    /// For `gather` and `scatter_add`. A loop that holds the slice need not read it anew after
    /// every store, as it would the table's own fields.
    pub fn fours(&self) -> &[[f64; 4]] {
        &self.fours
    }

    pub fn fours_mut(&mut self) -> &mut [[f64; 4]] {
        &mut self.fours
    }
}

/// Sets `out[column]` to that column's value in each lane's row.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, table: &[[f64; 4]], codes: &Codes, out: &mut [Lanes]) {
    let (width, pairs) = (out.len().div_ceil(4), out.len().div_ceil(2));
    let mut rows: [&[[f64; 2]]; LANES] = [&[]; LANES];
    for lane in 0..LANES {
        let first = codes[lane] as usize * width;
        rows[lane] = &table[first..first + width].as_flattened().as_chunks().0[..pairs];
    }
    for pair in 0..pairs {
        let mut read = [[0.0; 2]; LANES];
        for lane in 0..LANES {
            read[lane] = rows[lane][pair];
        }
        let [first, second] = transpose_pairs(simd, read);
        out[2 * pair] = first;
        if let Some(out) = out.get_mut(2 * pair + 1) {
            *out = second;
        }
    }
}

/// Adds `values[column]` to that column in each lane's row.
#[inline(always)]
pub fn scatter_add<S: Simd>(
    simd: S,
    table: &mut [[f64; 4]],
    rows: &[usize; LANES],
    values: &[Lanes],
) {
    let width = values.len().div_ceil(4);
    for four in 0..width {
        let mut columns = [&Lanes([0.0; LANES]); 4];
        for column in 0..4 {
            columns[column] = values.get(4 * four + column).unwrap_or(columns[column]);
        }
        for pair in 0..LANES / 2 {
            let mut pairs = [[0.0; 2]; 4];
            for column in 0..4 {
                pairs[column] = columns[column].0.as_chunks().0[pair];
            }
            let added = transpose_four(simd, pairs);
            for side in 0..2 {
                let sums = &mut table[rows[2 * pair + side] * width + four];
                *sums = (f64x4::load_array_ref(simd, sums) + added[side]).to_array();
            }
        }
    }
}

/// Two neighbouring columns of a square.
#[inline(always)]
pub fn transposed_pair<S: Simd>(simd: S, square: &[Lanes; LANES], pair: usize) -> [Lanes; 2] {
    let mut pairs = [[0.0; 2]; LANES];
    for row in 0..LANES {
        pairs[row] = square[row].0.as_chunks().0[pair];
    }
    transpose_pairs(simd, pairs)
}

/// The first values of the lanes' pairs, and their second values.
#[inline(always)]
pub fn transpose_pairs<S: Simd>(simd: S, pairs: [[f64; 2]; LANES]) -> [Lanes; 2] {
    let [a, b] = transpose_four(simd, [pairs[0], pairs[1], pairs[2], pairs[3]]);
    let [c, d] = transpose_four(simd, [pairs[4], pairs[5], pairs[6], pairs[7]]);
    [a.combine(c).into(), b.combine(d).into()]
}

#[inline(always)]
fn transpose_four<S: Simd>(simd: S, pairs: [[f64; 2]; 4]) -> [f64x4<S>; 2] {
    let even = f64x2::load_array(simd, pairs[0]).combine(f64x2::load_array(simd, pairs[2]));
    let odd = f64x2::load_array(simd, pairs[1]).combine(f64x2::load_array(simd, pairs[3]));
    let (low, high) = (even.split(), odd.split());
    let (first, second) = (low.0.interleave(high.0), low.1.interleave(high.1));
    [first.0.combine(second.0), first.1.combine(second.1)]
}
