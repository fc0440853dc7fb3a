//! Serves the families whose observations are rows of integers.

use std::sync::OnceLock;

use super::{Family, Observations, Shape, Source, Tally, Values};
use crate::error::{Error, Result, require};
use crate::infer::arithmetic::LOG_LEAST_WEIGHT;
use crate::infer::codes::RowCodes;
use crate::infer::plan::Batch;
use crate::simd::transpose::{Codes, Table};
use crate::simd::*;

/// Tables with more entries than this miss the cache, and are no quicker than the family itself.
const LARGEST_TABLE: usize = 1 << 23;
/// A row whose likeliest state gives less than this logarithm is rescaled.
const LOG_LEAST_UNSCALED: f64 = -46.0;

/// Both methods should be `#[inline(always)]`, so that their loops over states are vectorised.
pub trait Discrete: Family {
    type Value: Value;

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
    let shape = family.shape();
    let values = (F::Value::of(observations.rows))
        .filter(|values| values.len().is_multiple_of(shape.width))
        .ok_or_else(|| Error::Invalid("the observations do not suit the emission".into()))?;
    let (rows, count) = (
        Box::new(FamilyRows { family, values }),
        values.len() / shape.width,
    );
    let states = shape.states;
    Ok(match observations.codes {
        Some(codes) if count * states <= LARGEST_TABLE => {
            require(count > 0, "there are codes but no rows")?;
            let mut logs = Table::zeros(count, states);
            rows.log_densities(&mut (0..count).zip(0..count), &mut logs);
            Box::new(Tabulated {
                rows,
                count,
                states,
                codes,
                logs,
                weights: OnceLock::new(),
            })
        }
        codes => Box::new(Direct {
            rows,
            count,
            states,
            codes,
        }),
    })
}

/// A family with its rows. The iterators pair a row of the data with a row of the table.
trait Rows: Sync {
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
        let width = self.family.shape().width;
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
        let width = self.family.shape().width;
        vectorised!(_ => for (row, slot) in pairs {
            self.family.accumulate(&self.values[row * width..][..width], weights.row(slot), statistics);
        });
    }

    fn statistics_len(&self) -> usize {
        self.family.statistics_len()
    }
}

fn gather(table: &Table, codes: &[Codes], out: &mut [Lanes]) {
    vectorised!(simd => unrolled!(out.len() / codes.len(), k => {
        for (codes, out) in codes.iter().zip(out.chunks_exact_mut(k)) {
            table.gather(simd, codes, out);
        }
    }));
}

fn scatter_add(table: &mut Table, codes: &[Codes], values: &[Lanes]) {
    vectorised!(simd => unrolled!(values.len() / codes.len(), k => {
        for (codes, values) in codes.iter().zip(values.chunks_exact(k)) {
            transpose::scatter_add(simd, table, codes, values);
        }
    }));
}

/// Evaluates each distinct row once.
struct Tabulated<'a> {
    rows: Box<dyn Rows + 'a>,
    count: usize,
    states: usize,
    codes: RowCodes<'a>,
    logs: Table,
    /// With each row's log scale, unless all are zero.
    weights: OnceLock<(Table, Option<Vec<f64>>)>,
}

impl Tabulated<'_> {
    fn make_weights(&self) -> (Table, Option<Vec<f64>>) {
        let mut weights = self.logs.clone();
        let scale_row = |row| {
            let row = weights.row_mut(row);
            let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let scale = if (f64::MIN..LOG_LEAST_UNSCALED).contains(&largest) {
                largest
            } else {
                0.0
            };
            for value in row {
                *value = if value.is_finite() {
                    (*value - scale).max(LOG_LEAST_WEIGHT).exp()
                } else {
                    0.0
                };
            }
            scale
        };
        let scales: Vec<f64> = (0..self.count).map(scale_row).collect();
        (
            weights,
            scales.iter().any(|&scale| scale != 0.0).then_some(scales),
        )
    }
}

impl Source for Tabulated<'_> {
    fn states(&self) -> usize {
        self.states
    }

    fn positions(&self) -> usize {
        self.codes.positions()
    }

    fn log_densities(&self, batch: &Batch, out: &mut [Lanes]) {
        gather(&self.logs, &self.codes.in_lanes(batch, self.count), out);
    }

    fn weights(&self, batch: &Batch, out: &mut [Lanes]) -> Option<Lanes> {
        let (weights, scales) = self.weights.get_or_init(|| self.make_weights());
        let codes = self.codes.in_lanes(batch, self.count);
        gather(weights, &codes, out);
        let sum = |scales: &Vec<f64>| {
            Lanes(std::array::from_fn(|lane| {
                let own = &codes[..batch.blocks[lane].len];
                own.iter().map(|codes| scales[codes[lane] as usize]).sum()
            }))
        };
        Some(scales.as_ref().map(sum).unwrap_or_default())
    }

    fn tally(&self) -> Box<dyn Tally + '_> {
        // Lanes that add to one row wait for each other, so each gets its own where that is cheap.
        let copies = if self.count * self.states <= 1 << 15 && self.count * 64 < self.positions() {
            LANES
        } else {
            1
        };
        let weights = Table::zeros(self.count * copies, self.states);
        Box::new(RowTally {
            source: self,
            copies,
            weights,
        })
    }
}

struct RowTally<'a> {
    source: &'a Tabulated<'a>,
    copies: usize,
    weights: Table,
}

impl Tally for RowTally<'_> {
    fn add(&mut self, batch: &Batch, weights: &[Lanes]) {
        let mut codes = self.source.codes.in_lanes(batch, self.source.count);
        if self.copies == LANES {
            for codes in &mut codes {
                *codes = std::array::from_fn(|lane| codes[lane] * LANES as u32 + lane as u32);
            }
        }
        scatter_add(&mut self.weights, &codes, weights);
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        let Tabulated { rows, count, .. } = self.source;
        self.weights.merge_rows(self.copies);
        let seen =
            (0..*count).filter(|&row| self.weights.row(row).iter().any(|&weight| weight > 0.0));
        let mut statistics = vec![0.0; rows.statistics_len()];
        rows.accumulate(
            &mut seen.map(|row| (row, row)),
            &self.weights,
            &mut statistics,
        );
        statistics
    }
}

/// Evaluates each position's row when it is needed.
struct Direct<'a> {
    rows: Box<dyn Rows + 'a>,
    count: usize,
    states: usize,
    codes: Option<RowCodes<'a>>,
}

impl Direct<'_> {
    /// A table with a slot for each step and lane, and those slots.
    fn slots(&self, batch: &Batch) -> (Table, Vec<Codes>) {
        let slots = |step| std::array::from_fn(|lane| (lane * batch.steps + step) as u32);
        (
            Table::zeros(batch.steps * LANES, self.states),
            (0..batch.steps).map(slots).collect(),
        )
    }

    fn pairs(&self, batch: &Batch) -> impl Iterator<Item = (usize, usize)> {
        let codes = self.codes.map(|codes| codes.in_lanes(batch, self.count));
        let places =
            (0..LANES).flat_map(|lane| (0..batch.blocks[lane].len).map(move |step| (lane, step)));
        places.map(move |(lane, step)| {
            let row = codes
                .as_ref()
                .map_or(batch.blocks[lane].start + step, |codes| {
                    codes[step][lane] as usize
                });
            (row, lane * batch.steps + step)
        })
    }
}

impl Source for Direct<'_> {
    fn states(&self) -> usize {
        self.states
    }

    fn positions(&self) -> usize {
        self.codes.map_or(self.count, |codes| codes.positions())
    }

    fn log_densities(&self, batch: &Batch, out: &mut [Lanes]) {
        let (mut table, slots) = self.slots(batch);
        self.rows.log_densities(&mut self.pairs(batch), &mut table);
        gather(&table, &slots, out);
    }

    fn tally(&self) -> Box<dyn Tally + '_> {
        Box::new((self, vec![0.0; self.rows.statistics_len()]))
    }
}

impl Tally for (&Direct<'_>, Vec<f64>) {
    fn add(&mut self, batch: &Batch, weights: &[Lanes]) {
        let (source, statistics) = self;
        let (mut table, slots) = source.slots(batch);
        scatter_add(&mut table, &slots, weights);
        source
            .rows
            .accumulate(&mut source.pairs(batch), &table, statistics);
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.1
    }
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
