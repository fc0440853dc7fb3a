//! Streams a file's bytes in batches, inflating the next while the caller works on this one.

use std::io;
use std::path::{Path, PathBuf};

use genohmm_core::parallel::Cancel;

use crate::error::FormatError;
use crate::source::{Source, refusal};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// One thread's share of a batch, small enough to stay in its cache.
pub const PIECE_BYTES: usize = 1 << 18;
const PIECES_PER_THREAD: usize = 4;
const MAX_BATCH_BYTES: usize = 1 << 23;
const MAX_RECORD_BYTES: usize = 1 << 28;

/// The contents of a plain, gzip or bgzip file, without a byte-order mark.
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
        if let Some(cause) = refusal(&batches.pending) {
            return Err(FormatError::file(path, cause));
        }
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

    /// Appends a batch to the pending bytes; false at the end of the file. Batches grow with
    /// those bytes, so that a caller who scans them again each time does so seldom.
    pub fn extend(&mut self) -> Result<bool, FormatError> {
        self.extend_by(self.pending.len())
    }

    pub fn extend_by(&mut self, wanted: usize) -> Result<bool, FormatError> {
        let wanted = wanted.clamp(PIECE_BYTES, MAX_BATCH_BYTES);
        let read = self.source.append_to(&mut self.pending, wanted);
        self.has_more(read)
    }

    fn has_more(&self, read: io::Result<usize>) -> Result<bool, FormatError> {
        let cause = match read {
            Ok(bytes) if self.pending.len() <= MAX_RECORD_BYTES => return Ok(bytes > 0),
            Ok(_) => "a header or record is longer than 256 MB".to_owned(),
            Err(error) => format!("it is damaged or cut off ({error})"),
        };
        Err(FormatError::file(&self.path, cause))
    }

    /// Offers every byte to `consume`, which says how many it used; the rest come again with the
    /// next batch. Returns those that it never used. Call it on the thread pool.
    pub fn for_each(
        mut self,
        cancel: &Cancel,
        mut consume: impl FnMut(&[u8]) -> Result<usize, FormatError> + Send,
    ) -> Result<Vec<u8>, FormatError> {
        let wanted = PIECE_BYTES * PIECES_PER_THREAD * rayon::current_num_threads();
        let wanted = wanted.min(MAX_BATCH_BYTES);
        let mut next = Vec::new();
        loop {
            cancel.check()?;
            next.clear();
            let (used, read) = rayon::join(
                || consume(&self.pending),
                || self.source.append_to(&mut next, wanted),
            );
            self.discard(used?);
            if !self.has_more(read)? {
                return Ok(self.pending);
            }
            self.pending.extend_from_slice(&next);
        }
    }
}
