//! BAM (SAM specification, section 4.2). Names, bases and tags are stepped over.

use genohmm_core::parallel::Cancel;

use super::Lengths;
use super::record::{Read, Sink, Span, aligned_span, flag};
use crate::batches::Batches;
use crate::error::FormatError;

pub const MAGIC: &[u8] = b"BAM\x01";
const CIGAR_LETTERS: &[u8; 16] = b"MIDNSHP=X???????";

fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    let (length, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*length) as usize)
}

/// Takes a length and that many bytes, or nothing if they are not all there.
fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut rest = *bytes;
    let length = take_length(&mut rest)?;
    let taken = rest.split_off(..length)?;
    *bytes = rest;
    Some(taken)
}

fn take_header(bytes: &mut &[u8]) -> Option<Lengths> {
    bytes.split_off(..MAGIC.len())?;
    take_sized(bytes)?;
    (0..take_length(bytes)?)
        .map(|_| {
            let name = take_sized(bytes)?.strip_suffix(b"\0")?;
            let length = take_length(bytes)? as i64;
            Some((String::from_utf8_lossy(name).into_owned(), length))
        })
        .collect()
}

/// Reads the header, and leaves `batches` at the first record.
pub fn read_header(batches: &mut Batches) -> Result<Lengths, FormatError> {
    loop {
        let mut rest = batches.pending();
        if let Some(references) = take_header(&mut rest) {
            batches.discard(batches.pending().len() - rest.len());
            return Ok(references);
        }
        if !batches.extend()? {
            let cause = "the BAM header is damaged or cut off";
            return Err(FormatError::file(batches.path(), cause));
        }
    }
}

fn decode<'a>(
    record: &[u8],
    references: &'a Lengths,
    introns: &'a mut Vec<Span>,
) -> Option<Read<'a>> {
    let (fixed, rest) = record.split_first_chunk::<32>()?;
    let short = |at: usize| u16::from_le_bytes([fixed[at], fixed[at + 1]]);
    let long = |at: usize| i32::from_le_bytes(std::array::from_fn(|byte| fixed[at + byte]));
    let (reference, start, template_length) = (long(0), long(4), long(28));
    let (name_bytes, mapping_quality) = (usize::from(fixed[8]), fixed[9]);
    let (operations, flags) = (usize::from(short(12)), short(14));

    let cigar = rest.get(name_bytes..name_bytes + 4 * operations)?;
    let cigar = cigar.as_chunks().0.iter().map(|&bytes| {
        let packed = u32::from_le_bytes(bytes);
        (i64::from(packed >> 4), CIGAR_LETTERS[packed as usize & 15])
    });
    let (chromosome, flags) = match usize::try_from(reference) {
        Ok(index) if start >= 0 => (references.get(index)?.0.as_str(), flags),
        _ => ("*", flags | flag::UNMAPPED),
    };
    Some(Read {
        chromosome: chromosome.as_bytes(),
        span: aligned_span(start.into(), cigar, introns),
        introns,
        flags,
        mapping_quality: Some(mapping_quality),
        template_length: template_length.into(),
    })
}

/// Decoding takes a tenth of the time of inflating, so one thread decodes while the rest inflate.
pub fn scan<S: Sink>(
    mut batches: Batches,
    cancel: &Cancel,
    start: impl Fn() -> S + Sync,
    mut merge: impl FnMut(S) + Send,
) -> Result<(), FormatError> {
    let references = read_header(&mut batches)?;
    let path = batches.path().to_owned();
    let mut records = 0u64;
    let mut introns = Vec::new();
    let unused = batches.for_each(cancel, |bytes| {
        let mut sink = start();
        let mut rest = bytes;
        while let Some(record) = take_sized(&mut rest) {
            records += 1;
            decode(record, &references, &mut introns)
                .ok_or_else(|| "it is damaged".to_owned())
                .and_then(|read| sink.add(&read))
                .map_err(|cause| FormatError::file(&path, format!("record {records}: {cause}")))?;
        }
        merge(sink);
        Ok(bytes.len() - rest.len())
    })?;
    match unused.is_empty() {
        true => Ok(()),
        false => Err(FormatError::file(&path, "the last record is cut off")),
    }
}
