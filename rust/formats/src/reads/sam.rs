//! SAM, the text form of BAM.

use super::Lengths;
use super::record::{Read, Span, aligned_span, flag};
use crate::batches::Batches;
use crate::error::FormatError;
use crate::fields::{integer, shown};
use crate::lines::split_lines;

const REQUIRED_FIELDS: usize = 11;
const CIGAR_FIELD: usize = 5;

fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t')
}

fn operations(cigar: &[u8]) -> impl Iterator<Item = Option<(i64, u8)>> {
    let cigar = if cigar == b"*" { &[] } else { cigar };
    let operations = cigar.split_inclusive(|byte| !byte.is_ascii_digit());
    operations.map(|operation| {
        let (letter, digits) = operation.split_last()?;
        let length = u32::try_from(integer(digits, "a length").ok()?).ok()?;
        b"MIDNSHP=X"
            .contains(letter)
            .then_some((length.into(), *letter))
    })
}

/// Whether `text` starts with a SAM header or, lacking one, with an alignment.
pub fn starts_file(text: &[u8]) -> bool {
    let line = split_lines(text).find(|line| !line.is_empty());
    let line = line.unwrap_or_default();
    let is_cigar = |field: &[u8]| !field.is_empty() && operations(field).all(|op| op.is_some());
    matches!(line, [b'@', _, _, b'\t', ..])
        || fields(line).count() >= REQUIRED_FIELDS
            && fields(line).nth(CIGAR_FIELD).is_some_and(is_cigar)
}

fn holds_no_read(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'@', ..])
}

pub fn read_header(batches: &mut Batches) -> Result<Lengths, FormatError> {
    while split_lines(batches.pending()).all(holds_no_read) && batches.extend()? {}
    let header = split_lines(batches.pending()).take_while(|line| holds_no_read(line));
    header
        .zip(1..)
        .filter(|(line, _)| line.starts_with(b"@SQ\t"))
        .map(|(line, number)| {
            let tag = |name: &[u8]| fields(line).find_map(|field| field.strip_prefix(name));
            let length = integer(tag(b"LN:").unwrap_or_default(), "the length (LN)")
                .map_err(|cause| FormatError::line(batches.path(), number, cause))?;
            let name = String::from_utf8_lossy(tag(b"SN:").unwrap_or_default());
            Ok((name.into_owned(), length))
        })
        .collect()
}

fn bounded<T: TryFrom<i64>>(field: &[u8], meaning: &str) -> Result<T, String> {
    T::try_from(integer(field, meaning)?)
        .map_err(|_| format!("{meaning} {} is out of range", shown(field)))
}

pub fn parse<'a>(line: &'a [u8], introns: &'a mut Vec<Span>) -> Result<Option<Read<'a>>, String> {
    if holds_no_read(line) {
        return Ok(None);
    }
    let mut rest = fields(line);
    let [_, flags, chromosome, position, quality, cigar, _, _, length] =
        std::array::from_fn(|_| rest.next().unwrap_or_default());
    if rest.nth(1).is_none() {
        let found = fields(line).count();
        return Err(format!(
            "a SAM record has {REQUIRED_FIELDS} fields between tabs, but this has {found}"
        ));
    }
    if operations(cigar).any(|operation| operation.is_none()) {
        return Err(format!("{} is not a CIGAR string", shown(cigar)));
    }
    let start = i64::from(bounded::<u32>(position, "the position")?) - 1;
    let unplaced = chromosome == b"*" || start < 0;
    Ok(Some(Read {
        chromosome,
        span: aligned_span(start, operations(cigar).flatten(), introns),
        introns,
        flags: bounded::<u16>(flags, "the flag")? | if unplaced { flag::UNMAPPED } else { 0 },
        mapping_quality: Some(bounded(quality, "the mapping quality")?),
        template_length: integer(length, "the template length")?,
    }))
}
