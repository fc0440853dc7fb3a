//! Reads ChromHMM's binary files: a cell and chromosome, the marks, then a row of 0, 1 or 2 a bin.

use std::hash::BuildHasher;
use std::path::Path;

use genohmm_core::emission::marks::{MARKS_A_BYTE, pack};
use genohmm_core::parallel::Cancel;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::error::FormatError;
use crate::heading::{self, Heading};
use crate::lines::Lines;

/// Each bin's index into the distinct rows, in the narrowest type that holds it.
pub enum Codes {
    Narrow(Vec<u8>),
    Medium(Vec<u16>),
    Wide(Vec<u32>),
}

pub struct MarkFile {
    pub cell: String,
    pub chrom: String,
    pub marks: Vec<String>,
    /// The distinct rows, packed, one after another, in order of first appearance.
    pub rows: Vec<u8>,
    pub codes: Codes,
}

pub fn read(path: &Path, cancel: &Cancel) -> Result<MarkFile, FormatError> {
    let mut lines = Lines::open(path)?;
    let Heading {
        cell,
        chrom,
        columns: marks,
    } = heading::read(&mut lines)?;
    let (rows, codes) = read_bins(&mut lines, marks.len(), cancel)?;
    let codes = match rows.len() / marks.len().div_ceil(MARKS_A_BYTE) {
        0 => return Err(FormatError::file(path, "it has headers but no bins")),
        1..=0x100 => Codes::Narrow(codes.iter().map(|&code| code as u8).collect()),
        0x101..=0x1_0000 => Codes::Medium(codes.iter().map(|&code| code as u16).collect()),
        _ => Codes::Wide(codes),
    };
    Ok(MarkFile {
        cell,
        chrom,
        marks,
        rows,
        codes,
    })
}

fn read_bins(
    lines: &mut Lines,
    marks: usize,
    cancel: &Cancel,
) -> Result<(Vec<u8>, Vec<u32>), FormatError> {
    let mut distinct = DistinctRows::default();
    let mut packed = vec![0; marks.div_ceil(MARKS_A_BYTE)];
    let (mut codes, mut row, mut blank) = (Vec::new(), Vec::new(), None);
    while lines.advance()? {
        cancel.check()?;
        if is_comment(lines.line()) {
            continue;
        }
        parse_row(lines.line(), &mut row).map_err(|cause| lines.refuse(cause))?;
        if row.is_empty() {
            blank = blank.or(Some(lines.number()));
            continue;
        }
        if let Some(number) = blank {
            let cause = "a blank line among the bins may be a lost bin; remove it or fill it in";
            return Err(FormatError::line(lines.path(), number, cause));
        }
        if row.len() != marks {
            let found = row.len();
            let cause = format!("it has {found} value(s), but the header names {marks} mark(s)");
            return Err(lines.refuse(cause));
        }
        let bins = 1 + lines.skip_repeats();
        pack(&row, &mut packed);
        codes.extend(std::iter::repeat_n(distinct.code(&packed), bins));
    }
    Ok((distinct.rows, codes))
}

/// A spreadsheet's error also starts with `#`, but skipping it would shift every later bin.
fn is_comment(line: &[u8]) -> bool {
    let errors = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
    line.strip_prefix(b"#").is_some_and(|rest| {
        !errors
            .iter()
            .any(|error| rest.starts_with(error.as_bytes()))
    })
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b'\t' | b' ' | b',' | b';' | b'"' | b'\r' | b'\n')
}

fn parse_row(line: &[u8], row: &mut Vec<u8>) -> Result<(), String> {
    row.clear();
    // Nearly every file has one separator after each digit, which vectorises.
    let (pairs, rest) = line.as_chunks::<2>();
    let is_plain = |&[digit, gap]: &[u8; 2]| {
        matches!(digit, b'0'..=b'2') & matches!(gap, b'\t' | b'\r' | b'\n')
    };
    if matches!(rest, b"" | b"\n") && pairs.iter().fold(true, |all, pair| all & is_plain(pair)) {
        row.extend(pairs.iter().map(|pair| pair[0] - b'0'));
        return Ok(());
    }
    for field in line.split(is_separator) {
        match field {
            [] => {}
            [digit @ b'0'..=b'2'] => row.push(digit - b'0'),
            _ => {
                let shown = String::from_utf8_lossy(&field[..field.len().min(40)]);
                return Err(format!("{shown:?} is not 0, 1 or 2 (for missing)"));
            }
        }
    }
    Ok(())
}

/// Holds each row once: with 1,000 marks, the rows are most of the memory.
#[derive(Default)]
struct DistinctRows {
    rows: Vec<u8>,
    codes: HashTable<u32>,
}

impl DistinctRows {
    fn code(&mut self, row: &[u8]) -> u32 {
        let hash = |row: &[u8]| FxBuildHasher.hash_one(row);
        let stored = |&code: &u32| &self.rows[code as usize * row.len()..][..row.len()];
        if let Some(&code) = self.codes.find(hash(row), |code| stored(code) == row) {
            return code;
        }
        let code = self.codes.len() as u32;
        self.codes
            .insert_unique(hash(row), code, |code| hash(stored(code)));
        self.rows.extend_from_slice(row);
        code
    }
}
