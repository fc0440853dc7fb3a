//! Rows that repeat, each evaluated once.

use std::sync::OnceLock;

use super::{Rows, gather, scatter_add};
use crate::emission::{Source, Tally};
use crate::error::Result;
use crate::infer::arithmetic::LOG_LEAST_WEIGHT;
use crate::infer::codes::RowCodes;
use crate::infer::plan::Batch;
use crate::parallel::{Cancel, map_tasks};
use crate::simd::transpose::Table;
use crate::simd::*;

/// A row whose likeliest state gives less than this logarithm, or more than one, is rescaled.
/// Several rows pass between two normalisations.
const LOG_LEAST_UNSCALED: f64 = -23.0;
/// The fewest positions that are worth counting on another thread.
const LEAST_COUNTED: usize = 1 << 17;

pub struct Tabulated<'a> {
    rows: Box<dyn Rows + 'a>,
    count: usize,
    states: usize,
    codes: RowCodes<'a>,
    logs: Table,
    /// With each row's log scale, unless all are zero.
    weights: OnceLock<(Table, Option<Vec<f64>>)>,
}

impl<'a> Tabulated<'a> {
    pub fn new(rows: Box<dyn Rows + 'a>, count: usize, states: usize, codes: RowCodes<'a>) -> Self {
        let mut logs = Table::zeros(count, states);
        rows.log_densities(&mut (0..count).zip(0..count), &mut logs);
        Self {
            rows,
            count,
            states,
            codes,
            logs,
            weights: OnceLock::new(),
        }
    }

    /// The family's statistics, from each state's weight of each row.
    fn statistics(&self, weights: &Table) -> Vec<f64> {
        let seen = (0..self.count).filter(|&row| weights.row(row).iter().any(|&w| w > 0.0));
        let mut statistics = vec![0.0; self.rows.statistics_len()];
        (self.rows).accumulate(&mut seen.map(|row| (row, row)), weights, &mut statistics);
        statistics
    }

    fn count_path(&self, path: &[i32], estimates: &[i32], cancel: &Cancel) -> Result<Vec<f64>> {
        let (states, cells) = (self.states, self.count * self.states);
        let chunk = (8 * cells).max(LEAST_COUNTED);
        let parts = map_tasks((0..path.len()).step_by(chunk).collect(), |first| {
            cancel.check()?;
            let mut counts = vec![0u32; cells];
            let positions = first..path.len().min(first + chunk);
            self.codes.zip(positions, path, |code, &state| {
                if let Some(count) = counts.get_mut(code * states + state as u32 as usize) {
                    *count += 1;
                }
            });
            Result::Ok(counts)
        })?;
        let mut weights = Table::zeros(self.count, states);
        for (row, counts) in parts
            .iter()
            .flat_map(|part| part.chunks_exact(states).enumerate())
        {
            for (&count, &target) in counts.iter().zip(estimates) {
                if let Some(weight) = weights.row_mut(row).get_mut(target as usize) {
                    *weight += f64::from(count);
                }
            }
        }
        Ok(self.statistics(&weights))
    }

    fn make_weights(&self) -> (Table, Option<Vec<f64>>) {
        let mut weights = self.logs.clone();
        let scale_row = |row| {
            let row = weights.row_mut(row);
            let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let is_in_range = (LOG_LEAST_UNSCALED..=0.0).contains(&largest);
            let scale = if is_in_range || largest.is_infinite() {
                0.0
            } else {
                largest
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
        let sum = |scales: &Vec<f64>| codes.sums(scales, batch.blocks.map(|block| block.len));
        Some(scales.as_ref().map(sum).unwrap_or_default())
    }

    fn tally(&self) -> Box<dyn Tally + '_> {
        // Lanes that add to one row wait for each other, so each gets its own where that is cheap.
        let copies = if self.count * self.states <= 1 << 12 && self.count * 64 < self.positions() {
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

    fn count(&self, path: &[i32], estimates: &[i32], cancel: &Cancel) -> Option<Result<Vec<f64>>> {
        Some(self.count_path(path, estimates, cancel))
    }
}

struct RowTally<'a> {
    source: &'a Tabulated<'a>,
    copies: usize,
    weights: Table,
}

impl Tally for RowTally<'_> {
    fn add(&mut self, batch: &Batch, weights: &[Lanes]) {
        let codes = self.source.codes.in_lanes(batch, self.source.count);
        match self.copies {
            LANES => scatter_add::<true>(&mut self.weights, &codes, weights),
            _ => scatter_add::<false>(&mut self.weights, &codes, weights),
        }
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        self.weights.merge_rows(self.copies);
        self.source.statistics(&self.weights)
    }
}
