//! Parses the lines of a large text file on all threads.

use std::convert::Infallible;
use std::path::Path;

use genohmm_core::parallel::{Cancel, map_tasks};
use memchr::{memchr, memchr2, memrchr};

use crate::batches::{Batches, PIECE_BYTES};
use crate::error::FormatError;

/// Coordinates are far below this, so sums of a few cannot overflow.
const MAX_DIGITS: usize = 15;

/// The lines of `text`, whichever way they end.
pub fn split_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
        text = match rest {
            [b'\r', b'\n', after @ ..] | [_, after @ ..] => after,
            [] => rest,
        };
        Some(line)
    })
}

/// The fields between runs of tabs and spaces.
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t' || byte == b' ')
        .filter(|word| !word.is_empty())
}

/// Whether a line of a BED-like file holds no record.
pub fn is_remark(line: &[u8]) -> bool {
    match line.trim_ascii_start() {
        [] | [b'#', ..] => true,
        text @ [b't' | b'b', ..] => matches!(words(text).next(), Some(b"track" | b"browser")),
        _ => false,
    }
}

/// Whether the fields that should be a start and an end are their column titles.
pub fn is_column_titles(start: &[u8], end: &[u8]) -> bool {
    start.to_ascii_lowercase().ends_with(b"start") && end.to_ascii_lowercase().ends_with(b"end")
}

/// A field as it should appear in a message.
pub fn shown(field: &[u8]) -> String {
    format!("`{}`", field[..field.len().min(40)].escape_ascii())
}

/// Parses a whole number; `meaning` names it in the error.
#[inline]
pub fn integer(field: &[u8], meaning: &str) -> Result<i64, String> {
    let (sign, digits) = match field {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    let append = |value: i64, byte: &u8| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| 10 * value + i64::from(digit))
    };
    (1..=MAX_DIGITS)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, append))
        .flatten()
        .map(|value| sign * value)
        .ok_or_else(|| format!("{meaning} is {}, not a whole number", shown(field)))
}

/// Up to `count` lines from the start of a file.
pub fn first_lines(path: &Path, count: usize) -> Result<Vec<String>, FormatError> {
    let mut batches = Batches::open(path)?;
    while split_lines(batches.pending()).nth(count).is_none() && batches.extend()? {}
    let lines = split_lines(batches.pending()).take(count);
    Ok(lines
        .map(|line| String::from_utf8_lossy(line).into())
        .collect())
}

fn pieces(mut text: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let newline = text.get(PIECE_BYTES..).and_then(|rest| memchr(b'\n', rest));
        let (piece, rest) = text.split_at(newline.map_or(text.len(), |at| PIECE_BYTES + at + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

/// Parses every line after the first `skip`. Each piece of the file gets its own state from
/// `start`, which `parse` updates with a line and its index in the piece. `merge` receives the
/// states in the file's order, each with the number of its first line.
pub fn parse_lines<S: Send>(
    batches: Batches,
    skip: u64,
    cancel: &Cancel,
    start: impl Fn() -> S + Sync,
    parse: impl Fn(&mut S, &[u8], u64) -> Result<(), String> + Sync,
    mut merge: impl FnMut(S, u64) + Send,
) -> Result<(), FormatError> {
    let path = batches.path().to_owned();
    let mut next_line = 1;
    let mut parse_text = |mut text: &[u8]| {
        while next_line <= skip
            && let Some(line) = split_lines(text).next()
        {
            let ending = 1 + usize::from(text[line.len()..].starts_with(b"\r\n"));
            text = text.get(line.len() + ending..).unwrap_or_default();
            next_line += 1;
        }
        let Ok(parsed) = map_tasks(pieces(text), |piece| {
            let mut state = start();
            let lines = split_lines(piece).try_fold(0, |index, line| {
                let parsed = parse(&mut state, line, index);
                parsed.map(|()| index + 1).map_err(|cause| (index, cause))
            });
            Ok::<_, Infallible>((state, lines))
        });
        for (state, lines) in parsed {
            let lines = lines
                .map_err(|(index, cause)| FormatError::line(&path, next_line + index, cause))?;
            merge(state, next_line);
            next_line += lines;
        }
        Ok(())
    };
    let last_line = batches.for_each(cancel, |bytes| {
        let whole_lines = memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        parse_text(&bytes[..whole_lines]).map(|()| whole_lines)
    })?;
    parse_text(&last_line)
}
