//! Counting words over an alphabet of four symbols, on all threads.
//!
//! The cost is one scattered increment a word, so each thread keeps those few and in cache. Its
//! counters are single bytes that carry into the shared totals when they wrap, and it counts short
//! words several at a time, as one wider word. Long words queue up for their part of the table.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::words;
use crate::parallel::{Cancel, Cancelled, map_tasks};

/// The only symbol allowed besides 0 to 3. No word holds it.
pub const MISSING: i8 = -1;
/// The totals of longer words would take more than 2 GB.
pub const MAX_LENGTH: usize = 14;

const BLOCK_SYMBOLS: usize = 1 << 19;
/// More workers only wait for the source, each with a table of its own.
const MAX_WORKERS: usize = 8;
/// Symbols packed into the rolling word at a time.
const GROUP: usize = 8;
/// Counters that are brought into cache together.
const PAGE: usize = 1 << 16;
/// Words that wait for a page. A power of two would put the ends of all queues in one cache set.
const QUEUE: usize = (1 << 14) + 32;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn count_one_by_one(symbols: &[i8], length: usize, totals: &mut [i64]) {
    for word in words(symbols, 4, length).flatten() {
        totals[word] += 1;
    }
}

/// The stretches of `symbols` between missing ones.
fn runs(mut symbols: &[i8]) -> impl Iterator<Item = &[i8]> {
    std::iter::from_fn(move || {
        symbols = &symbols[symbols.iter().position(|&symbol| symbol != MISSING)?..];
        let end = memchr::memchr(MISSING as u8, bytemuck::cast_slice(symbols));
        symbols.split_off(..end.unwrap_or(symbols.len()))
    })
}

/// The symbols as base-4 digits, the first one highest.
fn pack(group: [i8; GROUP]) -> u64 {
    // The product moves each of four bytes' two bits into the top byte; no two terms overlap.
    let four = |bytes: u32| u64::from(bytes.wrapping_mul(0x4010_0401) >> 24);
    let bytes = u64::from_le_bytes(bytemuck::cast(group));
    four(bytes as u32) << 8 | four((bytes >> 32) as u32)
}

/// Calls `count` with every `STRIDE`-th word of `length + STRIDE - 1` symbols, which between them
/// hold each word of `length` symbols once, and appends the words left over to `leftovers`.
#[inline(always)]
fn for_wide_words<const STRIDE: usize>(
    symbols: &[i8],
    length: usize,
    leftovers: &mut Vec<u32>,
    mut count: impl FnMut(usize),
) {
    let mask = (1 << (2 * (length + STRIDE - 1))) - 1;
    for run in runs(symbols).filter(|run| run.len() >= length) {
        let (context, rest) = run.split_at(length - 1);
        let (groups, tail) = rest.as_chunks::<GROUP>();
        let mut recent = context.iter().fold(0, |word, &s| word << 2 | s as u64);
        for &group in groups {
            recent = recent << (2 * GROUP) | pack(group);
            for step in 0..GROUP / STRIDE {
                count((recent >> (2 * STRIDE * step)) as usize & mask);
            }
        }
        let end = &run[run.len() - tail.len() - context.len()..];
        leftovers.extend(words(end, 4, length).flatten().map(|word| word as u32));
    }
}

#[inline(always)]
fn increment(counters: &mut [u8], word: usize, carries: &mut Vec<u32>) {
    counters[word] = counters[word].wrapping_add(1);
    if counters[word] == 0 {
        std::hint::cold_path();
        carries.push(word as u32);
    }
}

/// Counts the words that wait for one page, given their places in it.
#[inline(never)]
fn serve(page: usize, places: &[u16], counters: &mut [u8], carries: &mut Vec<u32>) {
    for &place in places {
        increment(counters, page * PAGE + usize::from(place), carries);
    }
}

/// One thread's counts that are not yet in the totals.
struct Tally {
    length: usize,
    /// How many consecutive words one wide word holds.
    stride: usize,
    /// Each wide word's count, modulo 256.
    wide: Vec<u8>,
    /// The wide words whose counts have wrapped.
    carries: Vec<u32>,
    /// The words at the ends of runs, too few to fill a group.
    leftovers: Vec<u32>,
    /// For each page of a table that no cache holds, the words that wait for it.
    queues: Vec<Vec<u16>>,
}

impl Tally {
    fn new(length: usize) -> Self {
        // Wide words of up to nine symbols have a table that fits in the second-level cache.
        let stride = match length {
            ..=6 => 4,
            7..=8 => 2,
            _ => 1,
        };
        let counters = 1 << (2 * (length + stride - 1));
        let pages = if length > 10 { counters / PAGE } else { 0 };
        Self {
            length,
            stride,
            wide: vec![0; counters],
            carries: Vec::new(),
            leftovers: Vec::new(),
            queues: (0..pages).map(|_| Vec::with_capacity(QUEUE)).collect(),
        }
    }

    fn add(&mut self, symbols: &[i8]) {
        let (length, leftovers, carries) = (self.length, &mut self.leftovers, &mut self.carries);
        let (wide, queues) = (&mut self.wide[..], &mut self.queues[..]);
        if queues.is_empty() {
            let count = |word| increment(wide, word, carries);
            return match self.stride {
                4 => for_wide_words::<4>(symbols, length, leftovers, count),
                2 => for_wide_words::<2>(symbols, length, leftovers, count),
                _ => for_wide_words::<1>(symbols, length, leftovers, count),
            };
        }
        for_wide_words::<1>(symbols, length, leftovers, |word| {
            let queue = &mut queues[word / PAGE];
            if queue.len() == queue.capacity() {
                std::hint::cold_path();
                serve(word / PAGE, queue, wide, carries);
                queue.clear();
            }
            queue.push((word % PAGE) as u16);
        });
    }

    fn spread(&self, wide_word: usize, count: i64, totals: &mut [i64]) {
        for age in 0..self.stride {
            totals[wide_word >> (2 * age) & (totals.len() - 1)] += count;
        }
    }

    fn carry_into(&mut self, totals: &mut [i64]) {
        for &word in &self.carries {
            self.spread(word as usize, 256, totals);
        }
        self.carries.clear();
        for word in self.leftovers.drain(..) {
            totals[word as usize] += 1;
        }
    }

    fn finish_into(mut self, totals: &mut [i64]) {
        for (page, queue) in self.queues.iter().enumerate() {
            serve(page, queue, &mut self.wide, &mut self.carries);
        }
        self.carry_into(totals);
        for (word, &count) in self.wide.iter().enumerate() {
            self.spread(word, count.into(), totals);
        }
    }
}

/// Adds the words of `length` symbols in a stream to `totals`, which has `4^length` entries.
///
/// `extend` appends the stream's next symbols, and returns false when there were none. Threads
/// take turns at it, and count while another one reads.
pub fn count_blocks<E: From<Cancelled> + Send>(
    extend: impl FnMut(&mut Vec<i8>) -> Result<bool, E> + Send,
    length: usize,
    totals: &mut [i64],
    cancel: &Cancel,
) -> Result<(), E> {
    assert!((1..=MAX_LENGTH).contains(&length) && totals.len() == 1 << (2 * length));
    let mut source = Blocks {
        extend,
        overlap: length - 1,
        context: Vec::new(),
        ended: false,
    };
    // A short stream does not repay setting up and adding up the threads' tables.
    let mut block = Vec::new();
    for _ in 0..=totals.len() / 4 / BLOCK_SYMBOLS {
        source.next_into(&mut block)?;
        count_one_by_one(&block, length, totals);
        if source.ended {
            return Ok(());
        }
    }
    let (source, totals) = (Mutex::new(source), Mutex::new(totals));
    let workers = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
    map_tasks(vec![(); workers.min(MAX_WORKERS)], |()| {
        let (mut tally, mut block) = (Tally::new(length), Vec::new());
        while lock(&source).next_into(&mut block)? {
            cancel.check()?;
            tally.add(&block);
            tally.carry_into(&mut lock(&totals));
        }
        tally.finish_into(&mut lock(&totals));
        Ok(())
    })
    .map(drop)
}

/// Cuts a stream into blocks that overlap just enough for each word to lie in exactly one.
struct Blocks<F> {
    extend: F,
    overlap: usize,
    context: Vec<i8>,
    ended: bool,
}

impl<E, F: FnMut(&mut Vec<i8>) -> Result<bool, E>> Blocks<F> {
    fn next_into(&mut self, block: &mut Vec<i8>) -> Result<bool, E> {
        if self.ended {
            return Ok(false);
        }
        block.clone_from(&self.context);
        while !self.ended && block.len() < BLOCK_SYMBOLS {
            // An error ends the stream for the other threads too.
            self.ended = !(self.extend)(block).inspect_err(|_| self.ended = true)?;
        }
        self.context = block[block.len().saturating_sub(self.overlap)..].into();
        Ok(true)
    }
}

/// Adds the words of each sequence to `totals`.
pub fn count_sequences(
    sequences: &[&[i8]],
    length: usize,
    totals: &mut [i64],
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    let mut pieces = sequences
        .iter()
        .flat_map(|symbols| symbols.chunks(BLOCK_SYMBOLS).chain([&[MISSING][..]]));
    let extend = |block: &mut Vec<i8>| {
        let piece = pieces.next();
        block.extend_from_slice(piece.unwrap_or_default());
        Ok(piece.is_some())
    };
    count_blocks(extend, length, totals, cancel)
}

/// Adds the words that lie wholly within each span to that span's row of `4^length` entries.
pub fn count_spans(
    symbols: &[i8],
    spans: &[Range<usize>],
    length: usize,
    rows: &mut [i64],
    cancel: &Cancel,
) -> Result<(), Cancelled> {
    const SPANS_A_TASK: usize = 64;
    let width = 1 << (2 * length);
    assert_eq!(rows.len(), spans.len() * width);
    let tasks = spans
        .chunks(SPANS_A_TASK)
        .zip(rows.chunks_mut(SPANS_A_TASK * width));
    map_tasks(tasks.collect(), |(spans, rows)| {
        for (span, row) in spans.iter().zip(rows.chunks_mut(width)) {
            cancel.check()?;
            count_sequences(&[&symbols[span.clone()]], length, row, cancel)?;
        }
        Ok(())
    })
    .map(drop)
}
