//! Reads in BAM, SAM, BED and tagAlign files, told apart by their content, counted in bins.

mod bam;
mod bed;
mod count;
mod record;
mod rules;
mod sam;

use std::collections::BTreeMap;
use std::path::Path;

use genohmm_core::parallel::Cancel;

pub use self::bed::Columns;
use self::bed::Layout;
pub use self::count::{Chromosome, Counter, Pool, Tally};
use self::record::{Read, Sink};
pub use self::rules::{Fate, Pairs, Placement, Rules};
use crate::batches::Batches;
use crate::dialect::Dialect;
use crate::error::FormatError;
use crate::lines::parse_lines;

/// Chromosome names with their lengths.
pub type Lengths = Vec<(String, i64)>;

#[derive(Clone, Copy)]
enum Format {
    Bam,
    Sam,
    Bed,
}

fn open(path: &Path) -> Result<(Batches, Format), FormatError> {
    // Its header and its records are read apart, which a pipe does not allow.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return Err(FormatError::file(path, "not a regular file"));
    }
    let batches = Batches::open(path)?;
    let format = match batches.pending() {
        bytes if bytes.starts_with(bam::MAGIC) => Format::Bam,
        bytes if sam::starts_file(bytes) => Format::Sam,
        [b'C', b'R', b'A', b'M', ..] => {
            let cause = "this is CRAM; convert it to BAM with `samtools view -b`";
            return Err(FormatError::file(path, cause));
        }
        _ => Format::Bed,
    };
    Ok((batches, format))
}

/// Gives each piece of the file to a sink from `start`, and those in order to `merge`.
fn scan<S: Sink>(
    path: &Path,
    layout: &Layout,
    cancel: &Cancel,
    start: impl Fn() -> S + Sync,
    mut merge: impl FnMut(S) + Send,
) -> Result<(), FormatError> {
    let (batches, format) = open(path)?;
    let dialect = match format {
        Format::Bam => return bam::scan(batches, cancel, start, merge),
        Format::Sam => None,
        Format::Bed => Some(Dialect::of(batches.pending(), 0, &layout.coordinates())),
    };
    parse_lines(
        batches,
        dialect.map_or(0, |dialect| dialect.preamble),
        cancel,
        || (start(), Vec::new(), Vec::new()),
        |(sink, introns, buffer), line, _| {
            let read = match dialect {
                None => sam::parse(line, introns)?,
                Some(dialect) => bed::parse(dialect.plain(line, buffer), layout, introns)?,
            };
            read.map_or(Ok(()), |read| sink.add(&read))
        },
        |(sink, ..), _| merge(sink),
    )
}

/// The chromosomes that the file's header declares; BED has none.
pub fn declared_lengths(path: &Path) -> Result<Lengths, FormatError> {
    match open(path)? {
        (mut batches, Format::Bam) => bam::read_header(&mut batches),
        (mut batches, Format::Sam) => sam::read_header(&mut batches),
        (_, Format::Bed) => Ok(Vec::new()),
    }
}

#[derive(Default)]
struct Extents(BTreeMap<Vec<u8>, i64>);

impl Extents {
    fn reach(&mut self, chromosome: &[u8], end: i64) {
        match self.0.get_mut(chromosome) {
            Some(extent) => *extent = end.max(*extent),
            None => drop(self.0.insert(chromosome.into(), end)),
        }
    }
}

impl Sink for Extents {
    fn add(&mut self, read: &Read) -> Result<(), String> {
        if !read.has(record::flag::UNMAPPED) {
            self.reach(read.chromosome, read.span.end);
        }
        Ok(())
    }
}

/// The end of the last read on each chromosome, from a pass over the whole file.
pub fn extents(path: &Path, cancel: &Cancel) -> Result<Lengths, FormatError> {
    let mut all = Extents::default();
    scan(
        path,
        &Layout::default(),
        cancel,
        Extents::default,
        |piece| {
            for (name, end) in piece.0 {
                all.reach(&name, end);
            }
        },
    )?;
    let named = |(name, end): (Vec<u8>, _)| (String::from_utf8_lossy(&name).into_owned(), end);
    Ok(all.0.into_iter().map(named).collect())
}
