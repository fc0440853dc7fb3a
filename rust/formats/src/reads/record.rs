//! One read, whatever file it came from.

use std::ops::Range;

/// SAM's flags.
pub mod flag {
    pub const PAIRED: u16 = 0x1;
    pub const PROPER_PAIR: u16 = 0x2;
    pub const UNMAPPED: u16 = 0x4;
    pub const REVERSE: u16 = 0x10;
    pub const FIRST_MATE: u16 = 0x40;
    pub const SECOND_MATE: u16 = 0x80;
    pub const SECONDARY: u16 = 0x100;
    pub const FAILED_QC: u16 = 0x200;
    pub const DUPLICATE: u16 = 0x400;
    pub const SUPPLEMENTARY: u16 = 0x800;
}

/// Bases, zero-based and half-open.
pub type Span = Range<i64>;

pub struct Read<'a> {
    pub chromosome: &'a [u8],
    pub span: Span,
    /// Skipped stretches inside `span`, in ascending order.
    pub introns: &'a [Span],
    pub flags: u16,
    /// Only an alignment has one; a BED row does not.
    pub mapping_quality: Option<u8>,
    /// SAM's TLEN: negative for the rightmost mate.
    pub template_length: i64,
}

impl Read<'_> {
    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }
}

/// Receives the reads of one piece of a file. An error is the cause of a refusal.
pub trait Sink: Send {
    fn add(&mut self, read: &Read) -> Result<(), String>;
}

/// The bases that an alignment spans, from its CIGAR's (length, letter) pairs.
pub fn aligned_span(
    start: i64,
    cigar: impl Iterator<Item = (i64, u8)>,
    introns: &mut Vec<Span>,
) -> Span {
    introns.clear();
    let mut end = start;
    for (length, operation) in cigar {
        if operation == b'N' {
            introns.push(end..end + length);
        }
        if matches!(operation, b'M' | b'D' | b'N' | b'=' | b'X') {
            end += length;
        }
    }
    start..end
}
