//! BGZF, the blocked gzip of BAM and bgzip, inflated in parallel.

use std::io::{self, BufRead};

use genohmm_core::parallel::map_tasks;
use libdeflater::Decompressor;

const HEADER_BYTES: usize = 18;
const TRAILER_BYTES: usize = 8;
const MAX_BLOCK_BYTES: usize = 1 << 16;

pub fn starts_block(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b\x08\x04") && bytes.get(10..16) == Some(b"\x06\0BC\x02\0")
}

pub struct Bgzf<R> {
    file: R,
    /// A whole file ends with an empty block.
    after_empty_block: bool,
}

struct Block {
    deflated: Vec<u8>,
    inflated_bytes: usize,
}

impl<R: BufRead> Bgzf<R> {
    pub fn new(file: R) -> Self {
        Self {
            file,
            after_empty_block: false,
        }
    }

    /// Appends the contents of the next blocks, `wanted` bytes or a little more, and says how many.
    pub fn inflate_onto(&mut self, batch: &mut Vec<u8>, wanted: usize) -> io::Result<usize> {
        let mut blocks = Vec::new();
        let mut total = 0;
        while total < wanted
            && let Some(block) = self.next_block()?
        {
            total += block.inflated_bytes;
            blocks.push(block);
        }
        let kept = batch.len();
        batch.resize(kept + total, 0);
        let mut rest = &mut batch[kept..];
        let tasks = blocks.iter().filter_map(|block| {
            Some((&block.deflated, rest.split_off_mut(..block.inflated_bytes)?))
        });
        map_tasks(tasks.collect(), |(deflated, out)| {
            Decompressor::new().gzip_decompress(deflated, out)
        })
        .map(|_| total)
        .map_err(|_| io::Error::other("a compressed block is corrupt"))
    }

    fn next_block(&mut self) -> io::Result<Option<Block>> {
        if self.file.fill_buf()?.is_empty() {
            return match self.after_empty_block {
                true => Ok(None),
                false => Err(io::Error::other("the end-of-file block is missing")),
            };
        }
        let cut = |_| io::Error::other("the file ends inside a compressed block");
        let invalid = || io::Error::other("a compressed block is not BGZF");
        let mut deflated = vec![0; HEADER_BYTES];
        self.file.read_exact(&mut deflated).map_err(cut)?;
        let size = usize::from(u16::from_le_bytes([deflated[16], deflated[17]])) + 1;
        if !starts_block(&deflated) || size < HEADER_BYTES + TRAILER_BYTES {
            return Err(invalid());
        }
        deflated.resize(size, 0);
        let body = &mut deflated[HEADER_BYTES..];
        self.file.read_exact(body).map_err(cut)?;
        let inflated_bytes = body
            .last_chunk()
            .map(|&bytes| u32::from_le_bytes(bytes) as usize)
            .filter(|&bytes| bytes <= MAX_BLOCK_BYTES)
            .ok_or_else(invalid)?;
        self.after_empty_block = inflated_bytes == 0;
        Ok(Some(Block {
            deflated,
            inflated_bytes,
        }))
    }
}
