//! Adds reads to bins.

use std::path::{Path, PathBuf};

use genohmm_core::parallel::Cancel;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bed::{Columns, Layout};
use super::record::{Read, Sink, Span};
use super::rules::{Fate, Placement, Rules};
use crate::error::FormatError;

pub struct Chromosome {
    pub name: String,
    pub length: i64,
    pub bins: usize,
}

/// What became of one file's records.
#[derive(Default)]
pub struct Tally {
    /// Records by `Fate`.
    pub fates: [u64; Fate::NAMES.len()],
    /// Usable reads on each chromosome that was not asked for.
    pub other_chromosomes: FxHashMap<Vec<u8>, u64>,
}

/// The reads of several files, pooled.
pub struct Pool {
    /// For each chromosome: its bins, and then those of the minus strand if strands are apart.
    pub counts: Vec<Vec<i32>>,
    /// One for each file.
    pub tallies: Vec<Tally>,
}

pub struct Counter<'a> {
    chromosomes: &'a [Chromosome],
    index: FxHashMap<&'a [u8], usize>,
    rules: &'a Rules,
    layout: Layout<'a>,
}

struct Hit {
    chromosome: u32,
    strand: u32,
    bases: Span,
}

/// What the copies of a read share: its chromosome, and what `Rules::origin` gives.
type Origin = (u32, (u32, bool, i32));

/// Threads only list their hits. One then adds them, so bins need neither locks nor copies.
struct Piece<'a> {
    counter: &'a Counter<'a>,
    hits: Vec<Hit>,
    /// One for each hit, if copies are to be left out.
    origins: Vec<Origin>,
    tally: Tally,
}

impl Piece<'_> {
    #[inline]
    fn admit(&mut self, read: &Read) -> Result<Fate, String> {
        let Counter { rules, .. } = self.counter;
        if let Some(fate) = rules.rejection(read) {
            return Ok(fate);
        }
        let Some(&index) = self.counter.index.get(read.chromosome) else {
            let others = &mut self.tally.other_chromosomes;
            match others.get_mut(read.chromosome) {
                Some(reads) => *reads += 1,
                None => drop(others.insert(read.chromosome.into(), 1)),
            }
            return Ok(Fate::OtherChromosome);
        };
        let Chromosome { name, length, bins } = &self.counter.chromosomes[index];
        // An alignment's file has a header, whose lengths are the better evidence.
        if rules.refuse_overhang && read.mapping_quality.is_none() && read.span.end > *length {
            return Err(format!(
                "the interval ends at {}, but {name} has only {length} bases; \
                 are the reads and the sizes from different assemblies?",
                read.span.end
            ));
        }
        let binned = *bins as i64 * rules.bin_size;
        let hits_before = self.hits.len();
        rules.place(read, |Span { start, end }| {
            // As in ChromHMM, what is shifted to less than a bin before the start stays in bin 0.
            if start < end && end > 1 - rules.bin_size && start.max(0) < binned {
                self.hits.push(Hit {
                    chromosome: index as u32,
                    strand: rules.strand(read) as u32,
                    bases: start.max(0)..end.clamp(1, binned),
                });
                if rules.deduplicate {
                    self.origins.push((index as u32, rules.origin(read)));
                }
            }
        });
        Ok(match self.hits.len() > hits_before {
            true => Fate::Counted,
            false => Fate::OutsideBins,
        })
    }
}

impl Sink for Piece<'_> {
    #[inline]
    fn add(&mut self, read: &Read) -> Result<(), String> {
        let fate = self.admit(read)?;
        self.tally.fates[fate as usize] += 1;
        Ok(())
    }
}

impl<'a> Counter<'a> {
    /// `strand_advice` ends the message about a BED row that lacks a needed strand.
    pub fn new(
        chromosomes: &'a [Chromosome],
        rules: &'a Rules,
        columns: Option<Columns>,
        strand_advice: &'a str,
    ) -> Self {
        let names = chromosomes.iter().map(|c| c.name.as_bytes());
        Self {
            chromosomes,
            index: names.zip(0..).collect(),
            rules,
            layout: Layout {
                columns,
                strand_advice: rules.needs_strand().then_some(strand_advice),
                with_introns: rules.placement == Placement::Bases,
            },
        }
    }

    /// Memory is that of the bins and a few batches, however many reads there are, unless
    /// copies are to be left out.
    pub fn pool(&self, paths: &[PathBuf], cancel: &Cancel) -> Result<Pool, FormatError> {
        let strands = 1 + usize::from(self.rules.by_strand);
        let zeros = |chromosome: &Chromosome| {
            // `vec!` would abort without room, but only it gets pages that need no zeroing.
            let bins = strands * chromosome.bins;
            let mut trial = Vec::<i32>::new();
            let room = trial.try_reserve_exact(bins);
            drop(std::hint::black_box(trial));
            room.map(|()| vec![0; bins])
                .map_err(|_| FormatError::NoMemory(chromosome.name.clone()))
        };
        let counts = self.chromosomes.iter().map(zeros);
        let mut counts = counts.collect::<Result<Vec<_>, _>>()?;
        let tallies = paths
            .iter()
            .map(|path| self.add_file(path, &mut counts, cancel))
            .collect::<Result<_, _>>()?;
        Ok(Pool { counts, tallies })
    }

    fn add_file(
        &self,
        path: &Path,
        counts: &mut [Vec<i32>],
        cancel: &Cancel,
    ) -> Result<Tally, FormatError> {
        let mut total = Tally::default();
        let start = || Piece {
            counter: self,
            hits: Vec::new(),
            origins: Vec::new(),
            tally: Tally::default(),
        };
        let mut seen = FxHashSet::default();
        super::scan(path, &self.layout, cancel, start, |mut piece| {
            for (index, hit) in piece.hits.iter().enumerate() {
                if piece.origins.get(index).is_none_or(|&o| seen.insert(o)) {
                    self.add_hit(hit, counts);
                } else {
                    piece.tally.fates[Fate::Counted as usize] -= 1;
                    piece.tally.fates[Fate::Duplicate as usize] += 1;
                }
            }
            for (total, records) in total.fates.iter_mut().zip(piece.tally.fates) {
                *total += records;
            }
            for (name, reads) in piece.tally.other_chromosomes {
                *total.other_chromosomes.entry(name).or_default() += reads;
            }
        })?;
        Ok(total)
    }

    #[inline]
    fn add_hit(&self, hit: &Hit, counts: &mut [Vec<i32>]) {
        let (size, Span { start, end }) = (self.rules.bin_size, &hit.bases);
        let chromosome = hit.chromosome as usize;
        let first_bin = hit.strand as usize * self.chromosomes[chromosome].bins;
        let counts = &mut counts[chromosome][first_bin..];
        let mut bin = start / size;
        while bin * size < *end {
            let amount = match self.rules.placement {
                Placement::Bases => ((bin + 1) * size).min(*end) - (bin * size).max(*start),
                _ => 1,
            };
            let count = &mut counts[bin as usize];
            *count = count.saturating_add(amount as i32);
            bin += 1;
        }
    }
}
