//! The lines of a text file, whichever way they end: one by one, or on all threads.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;
use std::path::Path;

use genohmm_core::parallel::{Cancel, map_tasks};
use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use crate::batches::{BYTE_ORDER_MARK, Batches, PIECE_BYTES};
use crate::error::FormatError;

pub(crate) const MAX_LINE_BYTES: usize = 1 << 24;
pub(crate) const TOO_LONG: &str = "the line is longer than 16 MB";
pub(crate) const NOT_UTF8: &str = "it is not UTF-8 text; save the file as UTF-8";

/// The length of the first line, without and with its ending.
#[inline]
fn first_line(text: &[u8]) -> (usize, usize) {
    match memchr2(b'\n', b'\r', text) {
        Some(end) => (end, end + 1 + usize::from(text[end..].starts_with(b"\r\n"))),
        None => (text.len(), text.len()),
    }
}

/// Files that were joined keep their byte-order marks.
#[inline]
fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}

/// The lines of `text`, without their endings.
pub fn split_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (end, next) = (!text.is_empty()).then(|| first_line(text))?;
        let line = &text[..end];
        text = &text[next..];
        Some(unmarked(line))
    })
}

/// How many bytes of an unfinished text are whole lines. Only its first line can be longer than a
/// batch, so only that is measured.
fn whole_lines(text: &[u8]) -> Result<usize, &'static str> {
    if first_line(text).0 > MAX_LINE_BYTES {
        return Err(TOO_LONG);
    }
    // A line feed may yet follow a last carriage return.
    let sure = text.strip_suffix(b"\r").unwrap_or(text);
    Ok(memrchr2(b'\n', b'\r', sure).map_or(0, |at| at + 1))
}

/// A cursor that moves through a file's lines.
pub struct Lines {
    batches: Batches,
    /// Among the pending bytes, with its ending.
    current: Range<usize>,
    /// Where the whole lines among the pending bytes end.
    whole: usize,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let batches = Batches::open(path)?;
        Ok(Self {
            whole: whole_lines(batches.pending()).unwrap_or(0),
            batches,
            current: 0..0,
            number: 0,
        })
    }

    pub fn path(&self) -> &Path {
        self.batches.path()
    }

    /// Of the current line, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The current line, with its ending.
    pub fn line(&self) -> &[u8] {
        unmarked(&self.batches.pending()[self.current.clone()])
    }

    pub fn refuse(&self, cause: impl ToString) -> FormatError {
        FormatError::line(self.path(), self.number, cause)
    }

    /// The whole lines after the current one that are already read.
    fn ahead(&self) -> &[u8] {
        &self.batches.pending()[self.current.end..self.whole]
    }

    /// Reads on until there is a line ahead; false at the end of the file.
    fn fill(&mut self, wanted: usize) -> Result<bool, FormatError> {
        while self.ahead().is_empty() {
            self.batches.discard(self.whole);
            (self.current, self.whole) = (0..0, 0);
            let wanted = wanted.max(self.batches.pending().len());
            if !self.batches.extend_by(wanted)? {
                self.whole = self.batches.pending().len();
                return Ok(self.whole > 0);
            }
            self.whole = whole_lines(self.batches.pending())
                .map_err(|cause| FormatError::line(self.path(), self.number + 1, cause))?;
        }
        Ok(true)
    }

    /// Moves to the next line, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, FormatError> {
        if self.ahead().is_empty() && !self.fill(PIECE_BYTES)? {
            return Ok(false);
        }
        self.current = self.current.end..self.current.end + first_line(self.ahead()).1;
        self.number += 1;
        Ok(true)
    }

    /// Undoes the `advance` that was just made.
    pub fn retreat(&mut self) {
        self.current.end = self.current.start;
        self.number -= 1;
    }

    /// Passes the lines ahead that equal the current one, and counts them.
    #[inline]
    pub fn skip_repeats(&mut self) -> usize {
        let line = &self.batches.pending()[self.current.clone()];
        let lines = self.ahead().chunks_exact(line.len());
        let mut repeats = lines.take_while(|other| *other == line).count();
        // The last match may be only a part of a line that ends in CRLF.
        if line.ends_with(b"\r") {
            repeats = repeats.saturating_sub(1);
        }
        let passed = repeats * line.len();
        self.current = self.current.start + passed..self.current.end + passed;
        self.number += repeats as u64;
        repeats
    }

    /// The next lines, about `wanted` bytes of them, each ended by a line feed, with the number of
    /// the first. There is no current line afterwards.
    pub fn next_block(
        &mut self,
        wanted: usize,
    ) -> Result<Option<(u64, Cow<'_, str>)>, FormatError> {
        if !self.fill(wanted)? {
            return Ok(None);
        }
        let (first, block) = (self.number + 1, self.current.end..self.whole);
        self.current = self.whole..self.whole;
        let bytes = &self.batches.pending()[block];
        let text = str::from_utf8(bytes).map_err(|error| {
            let before = split_lines(&bytes[..=error.valid_up_to()]).count() as u64;
            FormatError::line(self.batches.path(), self.number + before, NOT_UTF8)
        })?;
        let is_plain = memchr2(b'\r', BYTE_ORDER_MARK[0], bytes).is_none() && text.ends_with('\n');
        let text = match is_plain {
            true => Cow::Borrowed(text),
            false => Cow::Owned(with_line_feeds(bytes)),
        };
        self.number += memchr_iter(b'\n', text.as_bytes()).count() as u64;
        Ok(Some((first, text)))
    }
}

fn with_line_feeds(text: &[u8]) -> String {
    let mut ended = Vec::with_capacity(text.len() + 1);
    for line in split_lines(text) {
        ended.extend_from_slice(line);
        ended.push(b'\n');
    }
    String::from_utf8(ended).expect("the lines of valid text are valid")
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
    let mut parse_text = |text: &[u8], is_last: bool| {
        let whole = if is_last {
            Ok(text.len())
        } else {
            whole_lines(text)
        };
        let whole = whole.map_err(|cause| FormatError::line(&path, next_line, cause))?;
        let mut text = &text[..whole];
        while next_line <= skip && !text.is_empty() {
            text = &text[first_line(text).1..];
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
        Ok(whole)
    };
    let last_line = batches.for_each(cancel, |bytes| parse_text(bytes, false))?;
    parse_text(&last_line, true).map(drop)
}
