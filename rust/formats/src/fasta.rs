//! DNA in FASTA format, streamed as symbols: a, c, g, t are 0 to 3, and other bases are missing.

use std::path::Path;

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};
use genohmm_core::words::MISSING;

use crate::batches::{BYTE_ORDER_MARK, Batches};
use crate::error::FormatError;
use crate::lines::{MAX_LINE_BYTES, TOO_LONG};

/// A byte that cannot be part of a DNA sequence.
#[derive(Debug, thiserror::Error)]
#[error("'{}' is not a nucleotide code{}", .0.escape_ascii(), match .0 {
    b'A'..=b'Z' | b'a'..=b'z' | b'*' => "; this looks like protein, not DNA",
    _ => "",
})]
pub struct NotDna(u8);

const WINDOW: usize = 64;
/// The frequent letters, which all differ in their low four bits.
const FREQUENT: [(u8, i8); 6] = [
    (b'A', 0),
    (b'C', 1),
    (b'G', 2),
    (b'T', 3),
    (b'U', 3),
    (b'N', MISSING),
];
/// The other IUPAC codes, the mask letter and alignment gaps.
const AMBIGUOUS: &[u8] = b"RYSWKMBDHVX-.";
const UPPER_CASE: u8 = !0x20;

/// Appends the symbols of `text` up to the first byte that is not sequence, and returns how many
/// bytes that was. White space and digits are skipped; `lines` counts the line feeds.
#[inline(always)]
fn encode_prefix<S: Simd>(simd: S, text: &[u8], symbols: &mut Vec<i8>, lines: &mut u64) -> usize {
    // No byte equals 0xff once its case bit is cleared.
    let (mut letters, mut codes) = ([0xff; 16], [0; 16]);
    for (letter, code) in FREQUENT {
        letters[usize::from(letter & 15)] = letter;
        codes[usize::from(letter & 15)] = code as u8;
    }
    let letter_table = u8x64::block_splat(u8x16::simd_from(simd, letters));
    let code_table = u8x64::block_splat(u8x16::simd_from(simd, codes));
    let mut used = 0;
    loop {
        while let Some(window) = text.get(used..used + WINDOW) {
            let bytes = u8x64::from_slice(simd, window);
            let expected = letter_table.swizzle_dyn_within_blocks(bytes & 15);
            let frequent = (bytes & UPPER_CASE).simd_eq(expected).to_bitmask();
            let taken = frequent.trailing_ones() as usize;
            // Copying a whole window and dropping its end is faster than copying a part of one.
            let encoded = code_table.swizzle_dyn_within_blocks(bytes & 15).to_array();
            symbols.extend_from_slice(bytemuck::cast_slice(&encoded));
            symbols.truncate(symbols.len() - (WINDOW - taken));
            used += taken;
            if taken < WINDOW {
                break;
            }
        }
        let Some(&byte) = text.get(used) else {
            return used;
        };
        if byte == b'\n' {
            *lines += 1;
        } else if byte & UPPER_CASE == letters[usize::from(byte & 15)] {
            symbols.push(codes[usize::from(byte & 15)] as i8);
        } else if AMBIGUOUS.contains(&byte.to_ascii_uppercase()) {
            symbols.push(MISSING);
        } else if !byte.is_ascii_whitespace() && !byte.is_ascii_digit() {
            return used;
        }
        used += 1;
    }
}

/// The symbols of a bare sequence.
pub fn encode(text: &[u8]) -> Result<Vec<i8>, NotDna> {
    let mut symbols = Vec::with_capacity(text.len());
    let used = dispatch!(Level::new(), simd => encode_prefix(simd, text, &mut symbols, &mut 0));
    text.get(used)
        .map_or(Ok(symbols), |&byte| Err(NotDna(byte)))
}

/// What a step of reading met.
pub enum Piece {
    Symbols,
    /// A new record starts; this is its header line without the `>`.
    Header(Vec<u8>),
    End,
}

pub struct FastaReader {
    batches: Batches,
    /// How many of the pending bytes are passed.
    passed: usize,
    lines_read: u64,
    at_line_start: bool,
    level: Level,
}

impl FastaReader {
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        Ok(Self {
            batches: Batches::open(path)?,
            passed: 0,
            lines_read: 0,
            at_line_start: true,
            level: Level::new(),
        })
    }

    /// The next bytes of the file, which stay unread; empty at its end.
    pub fn peek(&mut self) -> Result<&[u8], FormatError> {
        if self.batches.pending().len() - self.passed < BYTE_ORDER_MARK.len() {
            self.batches.discard(std::mem::take(&mut self.passed));
            self.batches.extend()?;
        }
        Ok(&self.batches.pending()[self.passed..])
    }

    /// Passes over `bytes` of those that `peek` returned.
    pub fn skip(&mut self, bytes: usize) {
        if let Some(last) = self.batches.pending()[self.passed..][..bytes].last() {
            self.at_line_start = matches!(last, b'\n' | b'\r');
        }
        self.passed += bytes;
    }

    /// Reads a header, or appends at most one buffer of the current record to `symbols`.
    pub fn read_piece(&mut self, symbols: &mut Vec<i8>) -> Result<Piece, FormatError> {
        let (level, at_line_start, mut lines) = (self.level, self.at_line_start, 0);
        let text = self.peek()?;
        let used = dispatch!(level, simd => encode_prefix(simd, text, symbols, &mut lines));
        match (used, text.first().copied()) {
            (_, None) => return Ok(Piece::End),
            (0, Some(b'>')) => return Ok(Piece::Header(self.rest_of_line()?.split_off(1))),
            (0, Some(b';' | b'#')) if at_line_start => drop(self.rest_of_line()?),
            // Files that were joined keep theirs.
            (0, _) if text.starts_with(BYTE_ORDER_MARK) => self.passed += BYTE_ORDER_MARK.len(),
            (0, Some(byte)) => return Err(self.refuse(NotDna(byte))),
            _ => {
                self.skip(used);
                self.lines_read += lines;
            }
        }
        Ok(Piece::Symbols)
    }

    fn refuse(&self, cause: impl ToString) -> FormatError {
        FormatError::line(self.batches.path(), self.lines_read + 1, cause)
    }

    fn rest_of_line(&mut self) -> Result<Vec<u8>, FormatError> {
        let mut line = Vec::new();
        while line.len() <= MAX_LINE_BYTES {
            let text = self.peek()?;
            let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
            if end == 0 {
                return Ok(line);
            }
            line.extend_from_slice(&text[..end]);
            self.skip(end);
        }
        Err(self.refuse(TOO_LONG))
    }
}
