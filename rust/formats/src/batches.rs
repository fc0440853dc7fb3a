//! Streams a file's bytes in batches, inflating the next while the caller works on this one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use genohmm_core::parallel::Cancel;

use crate::bgzf::{self, Bgzf};
use crate::error::FormatError;
use crate::open::{BYTE_ORDER_MARK, open_text};

/// One thread's share of a batch, small enough to stay in its cache.
pub const PIECE_BYTES: usize = 1 << 18;
const PIECES_PER_THREAD: usize = 4;
const MAX_BATCH_BYTES: usize = 1 << 24;
const MAX_RECORD_BYTES: usize = 1 << 28;

enum Source {
    Bgzf(Bgzf<BufReader<File>>),
    Other(Box<dyn BufRead + Send>),
}

impl Source {
    fn open(path: &Path) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut file = BufReader::with_capacity(PIECE_BYTES, File::open(path)?);
        Ok(if bgzf::starts_block(file.fill_buf()?) {
            Self::Bgzf(Bgzf::new(file))
        } else {
            Self::Other(open_text(path)?)
        })
    }

    /// Replaces `batch` with the next bytes, which are none only at the end.
    fn next_into(&mut self, batch: &mut Vec<u8>) -> io::Result<()> {
        let wanted = PIECE_BYTES * PIECES_PER_THREAD * rayon::current_num_threads();
        let wanted = wanted.min(MAX_BATCH_BYTES);
        match self {
            Self::Bgzf(blocks) => blocks.inflate_into(batch, wanted),
            Self::Other(text) => {
                batch.clear();
                text.take(wanted as u64).read_to_end(batch).map(drop)
            }
        }
    }
}

/// The contents of a plain, gzip or bgzip file. Use it on the thread pool.
pub struct Batches {
    path: PathBuf,
    source: Source,
    pending: Vec<u8>,
}

impl Batches {
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let mut batches = Self {
            path: path.into(),
            source: Source::open(path).map_err(|cause| FormatError::file(path, cause))?,
            pending: Vec::new(),
        };
        batches.extend()?;
        if batches.pending.starts_with(BYTE_ORDER_MARK) {
            batches.discard(BYTE_ORDER_MARK.len());
        }
        Ok(batches)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes read so far and not yet discarded.
    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    pub fn discard(&mut self, bytes: usize) {
        self.pending.drain(..bytes);
    }

    /// Appends a batch to the pending bytes; false at the end of the file.
    pub fn extend(&mut self) -> Result<bool, FormatError> {
        let mut next = Vec::new();
        let read = self.source.next_into(&mut next);
        self.append(read, &next)
    }

    fn append(&mut self, read: io::Result<()>, next: &[u8]) -> Result<bool, FormatError> {
        let damaged = |cause| FormatError::file(&self.path, format!("damaged or cut off: {cause}"));
        read.map_err(|error| damaged(error.to_string()))?;
        if self.pending.len() > MAX_RECORD_BYTES {
            return Err(damaged(format!(
                "a record is over {MAX_RECORD_BYTES} bytes"
            )));
        }
        self.pending.extend_from_slice(next);
        Ok(!next.is_empty())
    }

    /// Offers every byte to `consume`, which says how many it used; the rest come again with the
    /// next batch. Returns those that it never used.
    pub fn for_each(
        mut self,
        cancel: &Cancel,
        mut consume: impl FnMut(&[u8]) -> Result<usize, FormatError> + Send,
    ) -> Result<Vec<u8>, FormatError> {
        let mut next = Vec::new();
        loop {
            cancel.check()?;
            let (used, read) = rayon::join(
                || consume(&self.pending),
                || self.source.next_into(&mut next),
            );
            self.discard(used?);
            if !self.append(read, &next)? {
                return Ok(self.pending);
            }
        }
    }
}
