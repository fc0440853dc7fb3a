//! Rows that seldom repeat, each evaluated when it is needed.

use std::sync::OnceLock;

use super::{LARGEST_TABLE, Rows, gather, scatter_add};
use crate::emission::{Source, Tally};
use crate::infer::codes::{LaneCodes, RowCodes};
use crate::infer::plan::Batch;
use crate::simd::transpose::Table;
use crate::simd::*;

/// The rows that are evaluated together, where they are kept.
const PAGE: usize = 32;

pub struct Direct<'a> {
    rows: Box<dyn Rows + 'a>,
    count: usize,
    states: usize,
    codes: Option<RowCodes<'a>>,
    /// The log-densities that the forward pass worked out, for the backward one, if they fit.
    pages: Vec<OnceLock<Table>>,
}

impl<'a> Direct<'a> {
    pub fn new(
        rows: Box<dyn Rows + 'a>,
        count: usize,
        states: usize,
        codes: Option<RowCodes<'a>>,
    ) -> Self {
        let all_used = codes.is_none_or(|codes| count <= codes.positions());
        let keeps = all_used && count * states <= LARGEST_TABLE;
        let pages = vec![OnceLock::new(); if keeps { count.div_ceil(PAGE) } else { 0 }];
        Self {
            rows,
            count,
            states,
            codes,
            pages,
        }
    }

    fn page(&self, page: usize) -> &Table {
        self.pages[page].get_or_init(|| {
            let mut table = Table::zeros(PAGE, self.states);
            let mut pairs = (page * PAGE..self.count).zip(0..PAGE);
            self.rows.log_densities(&mut pairs, &mut table);
            table
        })
    }

    /// A table with a slot for each step and lane, and those slots.
    fn slots(&self, batch: &Batch) -> (Table, LaneCodes) {
        let table = Table::zeros(batch.steps * LANES, self.states);
        (table, LaneCodes::counting(batch.steps))
    }

    fn pairs(&self, batch: &Batch) -> impl Iterator<Item = (usize, usize)> {
        let codes = self.codes.map(|codes| codes.in_lanes(batch, self.count));
        let places =
            (0..LANES).flat_map(|lane| (0..batch.blocks[lane].len).map(move |step| (lane, step)));
        places.map(move |(lane, step)| {
            let row = codes
                .as_ref()
                .map_or(batch.blocks[lane].start + step, |codes| {
                    codes.at(step)[lane] as usize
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
        if self.pages.is_empty() {
            self.rows.log_densities(&mut self.pairs(batch), &mut table);
        } else {
            for (row, slot) in self.pairs(batch) {
                (table.row_mut(slot)).copy_from_slice(self.page(row / PAGE).row(row % PAGE));
            }
        }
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
        scatter_add::<false>(&mut table, &slots, weights);
        source
            .rows
            .accumulate(&mut source.pairs(batch), &table, statistics);
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.1
    }
}
