//! bigWig tracks, written from blocks and read a chromosome at a time.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::File;
use std::iter::Peekable;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use bigtools::{
    BBIDataProcessor, BBIDataSource, BBIProcessError, BigWigWrite, InputSortType, ProcessDataError,
    Value,
};
use tokio::runtime::Runtime;

use crate::bigwig_file;
use crate::error::FormatError;

/// bigtools keeps the names in one tree node, whose count has 16 bits.
const MAX_CHROMOSOMES: usize = u16::MAX as usize;
const BLOCKS_IN_FLIGHT: usize = 2;
/// A zoom record is thrice a value's size, so finer summaries cost more time than they save.
const VALUES_IN_FINEST_ZOOM: u32 = 32;

/// A chromosome's name, and at least one value on it.
type Block = (String, Vec<Value>);

/// Compresses and writes on its own threads, while the caller computes the next block.
pub struct Writer {
    path: PathBuf,
    blocks: SyncSender<Block>,
    worker: JoinHandle<Result<(), String>>,
}

impl Writer {
    pub fn create(
        path: &Path,
        sizes: Vec<(String, u64)>,
        threads: usize,
    ) -> Result<Self, FormatError> {
        silence_bigtools_panics();
        let refuse = |cause: &str| FormatError::file(path, cause);
        if !(1..=MAX_CHROMOSOMES).contains(&sizes.len()) {
            return Err(refuse("a bigWig holds from 1 to 65,535 sequences"));
        }
        let first = sizes[0].0.clone();
        let sizes: HashMap<String, u32> = sizes
            .into_iter()
            .map(|(name, length)| Some((name, u32::try_from(length).ok()?)))
            .collect::<Option<_>>()
            .ok_or_else(|| refuse("a bigWig holds no sequence of 2^32 bases or more"))?;
        let longest = sizes.values().copied().max().unwrap_or(0);
        let file = BigWigWrite::create_file(path, sizes).map_err(|e| FormatError::file(path, e))?;
        let (blocks, received) = mpsc::sync_channel(BLOCKS_IN_FLIGHT);
        Ok(Self {
            path: path.into(),
            blocks,
            worker: thread::spawn(move || write(file, received, first, longest, threads)),
        })
    }

    /// Adds `(start, end, value)`s in order, leaving out NaN and joining equal neighbours.
    /// Any failure is reported by `finish`.
    pub fn add(&self, chrom: &str, intervals: impl Iterator<Item = (u32, u32, f32)>) {
        // bigtools never returns from a file whose intervals all have no length.
        let is_stored = |&(start, end, value): &(u32, u32, f32)| start != end && !value.is_nan();
        let mut values: Vec<Value> = Vec::new();
        for (start, end, value) in intervals.filter(is_stored) {
            match values.last_mut() {
                Some(last) if last.end == start && last.value == value => last.end = end,
                _ => values.push(Value { start, end, value }),
            }
        }
        if !values.is_empty() {
            drop(self.blocks.send((chrom.into(), values)));
        }
    }

    pub fn finish(self) -> Result<(), FormatError> {
        drop(self.blocks);
        // bigtools panics when a write to its temporary files fails.
        let outcome = self.worker.join();
        outcome
            .unwrap_or_else(|_| Err("it could not be written; is a disk full?".into()))
            .map_err(|cause| FormatError::file(&self.path, cause))
    }
}

fn write(
    mut file: BigWigWrite<File>,
    blocks: Receiver<Block>,
    first_chrom: String,
    longest: u32,
    threads: usize,
) -> Result<(), String> {
    // bigtools refuses a track without values, so an empty one gets one base of NaN.
    let (start, end, value) = (0, 1, f32::NAN);
    let first = blocks
        .recv()
        .unwrap_or_else(|_| (first_chrom, vec![Value { start, end, value }]));
    let zooms = zoom_sizes(&first.1, longest);
    let source = Source {
        blocks: std::iter::once(first).chain(blocks).peekable(),
        finest_zoom: zooms[0],
    };
    file.options.manual_zoom_sizes = Some(zooms);
    file.options.input_sort_type = InputSortType::START;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .build()
        .map_err(|error| error.to_string())?;
    file.write(source, runtime).map_err(|e| e.to_string())
}

struct Source<I: Iterator> {
    blocks: Peekable<I>,
    finest_zoom: u32,
}

impl<I: Iterator<Item = Block>> BBIDataSource for Source<I> {
    type Value = Value;
    type Error = Infallible;

    fn process_to_bbi<
        P: BBIDataProcessor<Value = Value> + Send + 'static,
        Start: FnMut(String) -> Result<P, ProcessDataError>,
        Finish: FnMut(P),
    >(
        &mut self,
        runtime: &Runtime,
        start: &mut Start,
        finish: &mut Finish,
    ) -> Result<(), BBIProcessError<Infallible>> {
        runtime.block_on(async {
            while let Some(chrom) = self.blocks.peek().map(|block| block.0.clone()) {
                let mut processor = start(chrom.clone())?;
                let blocks = std::iter::from_fn(|| self.blocks.next_if(|block| block.0 == chrom));
                let mut values = blocks.flat_map(|block| block.1).peekable();
                while let Some(value) = values.next() {
                    // bigtools' zoom levels fill a gap with the value after it, unless they are
                    // told that no value follows.
                    let is_near =
                        |next: &&Value| next.start.saturating_sub(value.end) < self.finest_zoom;
                    processor
                        .do_process(value, values.peek().filter(is_near))
                        .await?;
                }
                finish(processor);
            }
            Ok(())
        })
    }
}

fn zoom_sizes(sample: &[Value], longest: u32) -> Vec<u32> {
    let narrowest = sample.iter().map(|v| v.end.saturating_sub(v.start)).min();
    let finest = narrowest.unwrap_or(1).clamp(8, 1000) * VALUES_IN_FINEST_ZOOM;
    std::iter::successors(Some(finest), |size| size.checked_mul(4))
        .take_while(|&size| size == finest || size < longest / 100)
        .collect()
}

/// One chromosome's values, in columns.
#[derive(Default)]
pub struct Intervals {
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
    pub values: Vec<f32>,
}

/// Each chromosome's name and length.
pub fn read_sizes(path: &Path) -> Result<Vec<(String, u32)>, FormatError> {
    reading(path, || {
        let file = bigwig_file::open(path)?;
        let sizes = file.chroms().iter().map(|c| (c.name.clone(), c.length));
        Ok(sizes.collect())
    })
}

/// The values on each of `chroms`, cut to these `bases`.
pub fn read_values(
    path: &Path,
    chroms: &[String],
    bases: Range<u32>,
) -> Result<Vec<Intervals>, FormatError> {
    reading(path, || {
        let mut file = bigwig_file::open(path)?;
        let mut read = |chrom: &String| {
            let mut columns = Intervals::default();
            for value in file.get_interval(chrom, bases.start, bases.end)? {
                let Value { start, end, value } = value?;
                if start < end && !value.is_nan() {
                    columns.starts.push(start);
                    columns.ends.push(end);
                    columns.values.push(value);
                }
            }
            Ok(columns)
        };
        chroms.iter().map(&mut read).collect()
    })
}

/// bigtools panics on some damaged files.
fn reading<T>(
    path: &Path,
    read: impl FnOnce() -> Result<T, Box<dyn std::error::Error>>,
) -> Result<T, FormatError> {
    silence_bigtools_panics();
    panic::catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err("a block cannot be decoded".into()))
        .map_err(|error| FormatError::file(path, format!("it is damaged or cut off ({error})")))
}

/// They all become errors here, so their own report would only be a second, cryptic message.
fn silence_bigtools_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !info
                .location()
                .is_some_and(|at| at.file().contains("bigtools-"))
            {
                report(info);
            }
        }));
    });
}
