//! Reads to bin counts, and counts to calls.

use std::collections::HashMap;
use std::path::PathBuf;

use genohmm_core::parallel::map_tasks;
use genohmm_core::poisson_calls::{Rule, Sequence, call};
use genohmm_formats::reads::{
    self as format, Chromosome, Columns, Counter, Fate, Lengths, Pairs, Placement, Rules, Tally,
};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::input_error;
use crate::threads::interruptible;

/// The attributes of `genohmm.io.reads.Counting`, which has checked their ranges.
#[derive(FromPyObject)]
struct Counting {
    bin_size: i64,
    place: String,
    shift: i64,
    pairs: String,
    excluded_flags: u16,
    deduplicate: bool,
    min_mapq: u8,
    fragment_lengths: (i64, i64),
    by_strand: bool,
    offsets: (i64, i64),
    refuse_overhang: bool,
    columns: Option<(usize, usize, usize, Option<usize>)>,
    strand_advice: String,
}

impl Counting {
    fn rules(&self) -> PyResult<Rules> {
        Ok(Rules {
            bin_size: self.bin_size,
            placement: match self.place.as_str() {
                "shifted" => Placement::Shifted(self.shift),
                "center" => Placement::Center,
                "span" => Placement::Span,
                "bases" => Placement::Bases,
                other => return Err(input_error(format!("unknown placement {other:?}"))),
            },
            pairs: match self.pairs.as_str() {
                "separate" => Pairs::Separate,
                "mixed" => Pairs::Mixed,
                "only" => Pairs::Only,
                other => return Err(input_error(format!("unknown pair rule {other:?}"))),
            },
            excluded_flags: self.excluded_flags,
            deduplicate: self.deduplicate,
            min_mapq: self.min_mapq,
            fragment_lengths: self.fragment_lengths.0..=self.fragment_lengths.1,
            by_strand: self.by_strand,
            offsets: self.offsets,
            refuse_overhang: self.refuse_overhang,
        })
    }

    fn columns(&self) -> Option<Columns> {
        self.columns
            .map(|(chromosome, start, end, strand)| Columns {
                chromosome,
                start,
                end,
                strand,
            })
    }
}

/// The attributes of `genohmm.signal.binarization.Threshold`, which has checked their ranges.
#[derive(FromPyObject)]
struct Threshold {
    tail: f64,
    strict: bool,
    min_fold: f64,
    min_count: f64,
    pseudocount: f64,
    flank: usize,
}

type Signal<'py> = PyReadonlyArray1<'py, f32>;

fn sequence<'a>((counts, control): &'a (Signal, Option<Signal>)) -> PyResult<Sequence<'a>> {
    let counts = counts.as_slice()?;
    let control = control.as_ref().map(Signal::as_slice).transpose()?;
    if control.is_some_and(|control| control.len() != counts.len()) {
        return Err(input_error("a signal and its control differ in length"));
    }
    Ok(Sequence { counts, control })
}

type NamedTally = (Vec<(&'static str, u64)>, HashMap<String, u64>);
type Pool<'py> = (Vec<Bound<'py, PyArray1<i32>>>, Vec<NamedTally>);

fn named(tally: Tally) -> NamedTally {
    let others = tally.other_chromosomes.into_iter();
    let others = others.map(|(name, reads)| (String::from_utf8_lossy(&name).into_owned(), reads));
    let fates = Fate::NAMES.into_iter().zip(tally.fates);
    (fates.collect(), others.collect())
}

#[pymodule(submodule)]
#[allow(clippy::module_inception)]
pub mod reads {
    use super::*;

    #[pyfunction]
    fn declared_lengths(py: Python<'_>, path: PathBuf) -> PyResult<Lengths> {
        interruptible(py, |_| format::declared_lengths(&path))
    }

    #[pyfunction]
    fn extents(py: Python<'_>, path: PathBuf) -> PyResult<Lengths> {
        interruptible(py, |cancel| format::extents(&path, cancel))
    }

    /// For each pool of files: the counts of each (name, length, bins), and each file's tally.
    #[pyfunction]
    fn count(
        py: Python<'_>,
        pools: Vec<Vec<PathBuf>>,
        chromosomes: Vec<(String, i64, usize)>,
        counting: Counting,
    ) -> PyResult<Vec<Pool<'_>>> {
        let chromosomes: Vec<_> = chromosomes
            .into_iter()
            .map(|(name, length, bins)| Chromosome { name, length, bins })
            .collect();
        let (rules, columns) = (counting.rules()?, counting.columns());
        let counter = Counter::new(&chromosomes, &rules, columns, &counting.strand_advice);
        let pools = interruptible(py, |cancel| {
            map_tasks(pools, |paths| counter.pool(&paths, cancel))
        })?;
        let converted = pools.into_iter().map(|pool| {
            let counts = pool.counts.into_iter().map(|bins| bins.into_pyarray(py));
            let tallies = pool.tallies.into_iter().map(named);
            (counts.collect(), tallies.collect())
        });
        Ok(converted.collect())
    }

    /// Calls the bins of each (counts, control) against one background.
    #[pyfunction]
    fn poisson_calls<'py>(
        py: Python<'py>,
        sequences: Vec<(Signal<'py>, Option<Signal<'py>>)>,
        threshold: Threshold,
    ) -> PyResult<Vec<Bound<'py, PyArray1<u8>>>> {
        let sequences = sequences.iter().map(sequence);
        let sequences = sequences.collect::<PyResult<Vec<_>>>()?;
        let rule = Rule {
            tail: threshold.tail,
            strict: threshold.strict,
            min_fold: threshold.min_fold,
            min_count: threshold.min_count,
            pseudocount: threshold.pseudocount,
            flank: threshold.flank,
        };
        let calls = interruptible(py, |cancel| call(&sequences, &rule, cancel))?;
        Ok(calls.into_iter().map(|c| c.into_pyarray(py)).collect())
    }
}
