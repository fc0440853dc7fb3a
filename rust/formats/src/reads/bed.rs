//! Reads or peaks as BED or tagAlign rows.

use super::record::{Read, Span, flag};
use crate::fields::{integer, is_column_titles, is_remark, shown, words};

const BED12_COLUMNS: usize = 12;
const STRAND_COLUMN: usize = 5;

/// Zero-based places of a row's fields.
#[derive(Clone, Copy)]
pub struct Columns {
    pub chromosome: usize,
    pub start: usize,
    pub end: usize,
    pub strand: Option<usize>,
}

/// What to take from each row.
#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    /// `None` for BED's own order.
    pub columns: Option<Columns>,
    /// Where a strand is needed, what to tell the owner of a row that lacks one.
    pub strand_advice: Option<&'a str>,
    pub with_introns: bool,
}

impl Layout<'_> {
    /// The places of the start and the end.
    pub fn coordinates(&self) -> [usize; 2] {
        self.columns.map_or([1, 2], |c| [c.start, c.end])
    }
}

/// The sixth field, or a later one if the name holds spaces; in a shorter row, the last.
fn strand_among<'a>(after_end: impl Iterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
    let mut last = None;
    for (field, column) in after_end.zip(3..) {
        last = Some(field);
        if column >= STRAND_COLUMN && matches!(field, b"+" | b"-") {
            break;
        }
    }
    last
}

/// The gaps between the blocks of a BED12 row.
fn find_introns(line: &[u8], span: &Span, introns: &mut Vec<Span>) -> Result<(), String> {
    let mut lists = words(line).skip(BED12_COLUMNS - 2).map(|list| {
        let items = list.split(|&byte| byte == b',');
        items.filter(|item| !item.is_empty())
    });
    let (Some(sizes), Some(offsets)) = (lists.next(), lists.next()) else {
        return Ok(());
    };
    let mut reached = span.start;
    for (size, offset) in sizes.zip(offsets) {
        let start = span.start + integer(offset, "a block's start")?;
        let end = start + integer(size, "a block's size")?;
        if start < reached || end < start || end > span.end {
            return Err("the blocks overlap, or lie outside the row's interval".into());
        }
        introns.push(reached..start);
        reached = end;
    }
    Ok(())
}

pub fn parse<'a>(
    line: &'a [u8],
    layout: &Layout,
    introns: &'a mut Vec<Span>,
) -> Result<Option<Read<'a>>, String> {
    if is_remark(line) {
        return Ok(None);
    }
    let mut rest = words(line);
    let nth = |column| words(line).nth(column);
    let place = match layout.columns {
        None => [rest.next(), rest.next(), rest.next()],
        Some(columns) => [columns.chromosome, columns.start, columns.end].map(nth),
    };
    let [Some(chromosome), Some(start), Some(end)] = place else {
        return Err(format!(
            "expected a chromosome, a start and an end, but found {}",
            shown(line)
        ));
    };
    let span = match integer(start, "the start") {
        Err(_) if is_column_titles(start, end) => return Ok(None),
        start => start?..integer(end, "the end")?,
    };
    if span.start < 0 {
        return Err(format!("the start {} is negative", span.start));
    }
    if span.end < span.start {
        let Span { start, end } = span;
        return Err(format!("the end {end} is before the start {start}"));
    }
    let strand = || match layout.columns.and_then(|columns| columns.strand) {
        Some(column) => nth(column),
        None => strand_among(rest),
    };
    let flags = match layout.strand_advice.map(|advice| (strand(), advice)) {
        None | Some((Some(b"+"), _)) => 0,
        Some((Some(b"-"), _)) => flag::REVERSE,
        Some((_, advice)) => return Err(format!("the read has no strand (+ or -); {advice}")),
    };
    introns.clear();
    if layout.with_introns {
        find_introns(line, &span, introns)?;
    }
    Ok(Some(Read {
        chromosome,
        span,
        introns,
        flags,
        mapping_quality: None,
        template_length: 0,
    }))
}
