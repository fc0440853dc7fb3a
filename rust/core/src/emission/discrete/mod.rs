//! Serves the families whose observations are rows of integers.

mod direct;
mod tabulated;

use super::{Family, Observations, Shape, Source, Values};
use crate::error::{Error, Result, require};
use crate::infer::codes::{LaneCodes, RowCodes};
use crate::simd::transpose::Table;
use crate::simd::*;
use direct::Direct;
use tabulated::Tabulated;

/// Tables with more entries than this miss the cache, and are no quicker than the family itself.
const LARGEST_TABLE: usize = 1 << 23;

/// Both methods should be `#[inline(always)]`, so that their loops over states are vectorised.
pub trait Discrete: Family {
    type Value: Value;

    /// The number of values in a row.
    fn row_len(&self) -> usize {
        self.shape().width
    }

    /// Overwrites `out` with each state's log-probability of `row`.
    fn log_densities(&self, row: &[Self::Value], out: &mut [f64]);

    fn accumulate(&self, row: &[Self::Value], weights: &[f64], statistics: &mut [f64]);
}

pub trait Value: Sized + Sync {
    fn of(values: Values<'_>) -> Option<&[Self]>;
}

impl Value for u8 {
    fn of(values: Values<'_>) -> Option<&[u8]> {
        if let Values::Bytes(values) = values {
            Some(values)
        } else {
            None
        }
    }
}

impl Value for i32 {
    fn of(values: Values<'_>) -> Option<&[i32]> {
        if let Values::Counts(values) = values {
            Some(values)
        } else {
            None
        }
    }
}

pub fn source<'a, F: Discrete>(
    family: &'a F,
    observations: Observations<'a>,
) -> Result<Box<dyn Source + 'a>> {
    let (states, width) = (family.shape().states, family.row_len());
    let values = (F::Value::of(observations.rows))
        .filter(|values| values.len().is_multiple_of(width))
        .ok_or_else(|| Error::Invalid("the observations do not suit the emission".into()))?;
    let rows = Box::new(FamilyRows { family, values });
    source_of_rows(rows, values.len() / width, states, observations.codes)
}

/// For `count` rows, of which each position has the one that its code names, or else its own.
pub fn source_of_rows<'a>(
    rows: Box<dyn Rows + 'a>,
    count: usize,
    states: usize,
    codes: Option<RowCodes<'a>>,
) -> Result<Box<dyn Source + 'a>> {
    require(count > 0, "there are no rows")?;
    let repeats = |codes: &RowCodes| count <= 256.max(codes.positions() / 2);
    Ok(match codes {
        Some(codes) if count * states <= LARGEST_TABLE && repeats(&codes) => {
            Box::new(Tabulated::new(rows, count, states, codes))
        }
        codes => Box::new(Direct::new(rows, count, states, codes)),
    })
}

/// A family with its rows. The iterators pair a row of the data with a row of the table.
pub trait Rows: Sync {
    fn log_densities(&self, pairs: &mut dyn Iterator<Item = (usize, usize)>, table: &mut Table);
    fn accumulate(
        &self,
        pairs: &mut dyn Iterator<Item = (usize, usize)>,
        weights: &Table,
        statistics: &mut [f64],
    );
    fn statistics_len(&self) -> usize;
}

struct FamilyRows<'a, F: Discrete> {
    family: &'a F,
    values: &'a [F::Value],
}

impl<F: Discrete> Rows for FamilyRows<'_, F> {
    fn log_densities(&self, pairs: &mut dyn Iterator<Item = (usize, usize)>, table: &mut Table) {
        let width = self.family.row_len();
        vectorised!(_ => for (row, slot) in pairs {
            self.family.log_densities(&self.values[row * width..][..width], table.row_mut(slot));
        });
    }

    fn accumulate(
        &self,
        pairs: &mut dyn Iterator<Item = (usize, usize)>,
        weights: &Table,
        statistics: &mut [f64],
    ) {
        let width = self.family.row_len();
        vectorised!(_ => for (row, slot) in pairs {
            self.family.accumulate(&self.values[row * width..][..width], weights.row(slot), statistics);
        });
    }

    fn statistics_len(&self) -> usize {
        self.family.statistics_len()
    }
}

fn gather(table: &Table, codes: &LaneCodes, out: &mut [Lanes]) {
    vectorised!(simd => unrolled!(table.columns(), k => {
        let fours = table.fours();
        codes.each_step(out.chunks_exact_mut(k), #[inline(always)] |codes, out| {
            transpose::gather(simd, fours, &codes, out);
        });
    }));
}

/// With `APART`, each code has a row for each lane.
fn scatter_add<const APART: bool>(table: &mut Table, codes: &LaneCodes, values: &[Lanes]) {
    vectorised!(simd => unrolled!(table.columns(), k => {
        let fours = table.fours_mut();
        codes.each_step(values.chunks_exact(k), #[inline(always)] |codes, values| {
            let mut rows = [0; LANES];
            for lane in 0..LANES {
                let code = codes[lane] as usize;
                rows[lane] = if APART { code * LANES + lane } else { code };
            }
            transpose::scatter_add(simd, fours, &rows, values);
        });
    }));
}

/// `sums += factor × values`.
#[inline(always)]
pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Adds weighted `terms` to statistics that run over columns, then `N` terms, then states.
#[inline(always)]
pub fn add_terms<const N: usize>(
    statistics: &mut [f64],
    column: usize,
    terms: [f64; N],
    weights: &[f64],
) {
    for (index, term) in terms.into_iter().enumerate() {
        add_scaled(
            &mut statistics[(column * N + index) * weights.len()..],
            term,
            weights,
        );
    }
}

/// The terms, in that layout, of the parameter at `index` in an array of states by columns.
pub fn terms_of<const N: usize>(shape: Shape, statistics: &[f64], index: usize) -> [f64; N] {
    let (state, column) = (index / shape.width, index % shape.width);
    std::array::from_fn(|term| statistics[(column * N + term) * shape.states + state])
}
