//! Writes tables of one row a bin and one column a mark, such as ChromHMM's binary files.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use genohmm_core::parallel::Cancel;

use crate::error::FormatError;

const BLOCK_ROWS: usize = 1 << 13;
/// The default level takes several times as long as making the table.
const GZIP_LEVEL: u32 = 3;

/// Columns of equal length.
pub enum Cells<'a> {
    /// Each below 10.
    Digits(Vec<&'a [u8]>),
    Integers(Vec<&'a [i32]>),
    Numbers(Vec<&'a [f64]>),
}

fn separator(column: usize, columns: usize) -> u8 {
    if column + 1 == columns { b'\n' } else { b'\t' }
}

fn format_digits(columns: &[&[u8]], rows: Range<usize>, text: &mut Vec<u8>) {
    let width = 2 * columns.len();
    text.resize(rows.len() * width, 0);
    for (index, column) in columns.iter().enumerate() {
        let after = separator(index, columns.len());
        for (row, digit) in text.chunks_exact_mut(width).zip(&column[rows.clone()]) {
            row[2 * index..][..2].copy_from_slice(&[b'0' + digit, after]);
        }
    }
}

fn format_numbers<T: Copy + Display + Into<f64>>(
    columns: &[&[T]],
    rows: Range<usize>,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    for row in rows {
        for (index, column) in columns.iter().enumerate() {
            let value: f64 = column[row].into();
            match value as u8 {
                digit @ 0..10 if f64::from(digit) == value => text.push(b'0' + digit),
                _ => write!(text, "{}", column[row])?,
            }
            text.push(separator(index, columns.len()));
        }
    }
    Ok(())
}

impl Cells<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Digits(columns) => columns.first().map_or(0, |column| column.len()),
            Self::Integers(columns) => columns.first().map_or(0, |column| column.len()),
            Self::Numbers(columns) => columns.first().map_or(0, |column| column.len()),
        }
    }

    fn format(&self, rows: Range<usize>, text: &mut Vec<u8>) -> io::Result<()> {
        text.clear();
        match self {
            Self::Digits(columns) => format_digits(columns, rows, text),
            Self::Integers(columns) => format_numbers(columns, rows, text)?,
            Self::Numbers(columns) => format_numbers(columns, rows, text)?,
        }
        Ok(())
    }

    fn write_to(&self, out: &mut impl Write, header: &str, cancel: &Cancel) -> io::Result<()> {
        out.write_all(header.as_bytes())?;
        let mut text = Vec::new();
        for first in (0..self.rows()).step_by(BLOCK_ROWS) {
            cancel.check().map_err(io::Error::other)?;
            self.format(first..self.rows().min(first + BLOCK_ROWS), &mut text)?;
            out.write_all(&text)?;
        }
        Ok(())
    }
}

/// Writes `header` and then the rows, compressed if `path` ends in `.gz`.
pub fn write(path: &Path, header: &str, cells: &Cells, cancel: &Cancel) -> Result<(), FormatError> {
    let write = || {
        let mut file = File::create(path)?;
        if path.extension().is_some_and(|suffix| suffix == "gz") {
            let mut encoder = GzEncoder::new(file, Compression::new(GZIP_LEVEL));
            cells.write_to(&mut encoder, header, cancel)?;
            encoder.try_finish()
        } else {
            cells.write_to(&mut file, header, cancel)
        }
    };
    write().map_err(|cause| FormatError::file(path, cause))
}
