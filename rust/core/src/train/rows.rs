//! Updates rows of probabilities, some of whose entries are fixed or tied.

use std::collections::BTreeMap;

use super::estimator::Estimator;
use crate::error::{Result, require};

pub struct Rows<'a> {
    pub old: &'a [f64],
    pub width: usize,
    pub fixed: &'a [bool],
}

/// A row's free entries by the parameter that they share: first those tied to other rows.
#[derive(Default)]
struct Row {
    shared: BTreeMap<usize, Vec<usize>>,
    own: Vec<Vec<usize>>,
    /// The probability that the free entries hold together.
    mass: f64,
}

impl Rows<'_> {
    /// `ties` lists groups of entries, by flat index, that are one parameter. Rows that share a tie
    /// must share all their ties to other rows, and leave equally much to their free entries: the
    /// update then has a closed form.
    pub fn update(
        &self,
        counts: &[f64],
        ties: &[Vec<usize>],
        estimator: &mut Estimator,
    ) -> Result<Vec<f64>> {
        let sized = counts.len() == self.old.len() && self.fixed.len() == self.old.len();
        require(
            sized && self.old.len().is_multiple_of(self.width),
            "the counts do not fit the rows",
        )?;
        let mut new = self.old.to_vec();
        let mut tie_of = BTreeMap::new();
        for (tie, entries) in ties.iter().enumerate() {
            for &entry in entries {
                require(
                    self.fixed.get(entry) == Some(&false),
                    "a tied entry is fixed, zero or out of range",
                )?;
                require(
                    tie_of.insert(entry, tie).is_none(),
                    "an entry is tied twice",
                )?;
            }
        }
        let mut families: BTreeMap<Vec<(usize, usize)>, Vec<Row>> = BTreeMap::new();
        let mut shares = Vec::new();
        for first in (0..new.len()).step_by(self.width) {
            let free = (first..first + self.width).filter(|&entry| !self.fixed[entry]);
            let mass = 1.0
                - (first..first + self.width)
                    .filter(|&entry| self.fixed[entry])
                    .map(|entry| self.old[entry])
                    .sum::<f64>();
            let mass = mass.max(0.0);
            if tie_of.range(first..first + self.width).next().is_none() {
                shares.clear();
                shares.extend(free.clone().map(|entry| counts[entry]));
                if estimator.shares(&mut shares) {
                    free.zip(&shares)
                        .for_each(|(entry, share)| new[entry] = mass * share);
                }
                continue;
            }
            let mut row = Row {
                mass,
                ..Row::default()
            };
            for entry in free {
                match tie_of.get(&entry).map(|&tie| (tie, &ties[tie])) {
                    None => row.own.push(vec![entry]),
                    Some((tie, all))
                        if all
                            .iter()
                            .any(|other| other / self.width != entry / self.width) =>
                    {
                        row.shared.entry(tie).or_default().push(entry);
                    }
                    Some((_, all)) => row.own.extend((all[0] == entry).then(|| all.clone())),
                }
            }
            let pattern = row
                .shared
                .iter()
                .map(|(&tie, entries)| (tie, entries.len()))
                .collect();
            families.entry(pattern).or_default().push(row);
        }
        for (pattern, rows) in &families {
            if pattern.is_empty() {
                rows.iter()
                    .for_each(|row| self.divide(row.mass, &row.own, counts, estimator, &mut new));
                continue;
            }
            let alike = |row: &Row| {
                (row.mass - rows[0].mass).abs() < 1e-9
                    && row.own.is_empty() == rows[0].own.is_empty()
            };
            require(
                rows.iter().all(alike)
                    && pattern
                        .iter()
                        .all(|&(tie, size)| ties[tie].len() == size * rows.len()),
                "rows that share a tie must share all their ties to other rows, and fix equally much",
            )?;
            self.update_family(rows, ties, counts, estimator, &mut new);
        }
        Ok(new)
    }

    /// Pools the rows to divide their mass between each shared tie and the rest.
    fn update_family(
        &self,
        rows: &[Row],
        ties: &[Vec<usize>],
        counts: &[f64],
        estimator: &mut Estimator,
        new: &mut [f64],
    ) {
        let shared = &rows[0].shared;
        let mut shares: Vec<f64> = shared
            .keys()
            .map(|&tie| total(&ties[tie], counts))
            .collect();
        let mut old: Vec<f64> = shared
            .keys()
            .map(|&tie| total(&ties[tie], self.old))
            .collect();
        if !rows[0].own.is_empty() {
            let rest: Vec<usize> = rows.iter().flat_map(|row| row.own.concat()).collect();
            shares.push(total(&rest, counts));
            old.push(total(&rest, self.old));
        }
        if !estimator.shares(&mut shares) {
            Estimator::Maximum.shares(&mut old);
            shares = old;
        }
        for ((&tie, in_row), share) in shared.iter().zip(&shares) {
            ties[tie]
                .iter()
                .for_each(|&entry| new[entry] = rows[0].mass * share / in_row.len() as f64);
        }
        for row in rows {
            self.divide(
                row.mass * shares[shares.len() - 1],
                &row.own,
                counts,
                estimator,
                new,
            );
        }
    }

    /// Divides `mass` between groups of equal entries, by their counts or else as before.
    fn divide(
        &self,
        mass: f64,
        groups: &[Vec<usize>],
        counts: &[f64],
        estimator: &mut Estimator,
        new: &mut [f64],
    ) {
        let totals = |values| {
            groups
                .iter()
                .map(|group| total(group, values))
                .collect::<Vec<_>>()
        };
        let mut shares = totals(counts);
        if !estimator.shares(&mut shares) {
            shares = totals(self.old);
            if !Estimator::Maximum.shares(&mut shares) {
                shares.fill(1.0 / groups.len() as f64);
            }
        }
        for (group, share) in groups.iter().zip(shares) {
            group
                .iter()
                .for_each(|&entry| new[entry] = mass * share / group.len() as f64);
        }
    }
}

fn total(entries: &[usize], values: &[f64]) -> f64 {
    entries.iter().map(|&entry| values[entry]).sum()
}
