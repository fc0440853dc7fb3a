//! Writes tables of one row a bin and one column a mark, such as ChromHMM's binary files.

use std::fs::File;
use std::io::{self, Write};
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
}

impl Cells<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Digits(columns) => columns.first().map_or(0, |column| column.len()),
            Self::Integers(columns) => columns.first().map_or(0, |column| column.len()),
        }
    }

    fn format(&self, rows: std::ops::Range<usize>, text: &mut Vec<u8>) -> io::Result<()> {
        text.clear();
        let after = |index, columns| if index + 1 == columns { b'\n' } else { b'\t' };
        match self {
            Self::Digits(columns) => {
                let width = 2 * columns.len();
                text.resize(rows.len() * width, 0);
                for (index, column) in columns.iter().enumerate() {
                    let separator = after(index, columns.len());
                    for (row, digit) in text.chunks_exact_mut(width).zip(&column[rows.clone()]) {
                        row[2 * index..][..2].copy_from_slice(&[b'0' + digit, separator]);
                    }
                }
            }
            Self::Integers(columns) => {
                for row in rows {
                    for (index, column) in columns.iter().enumerate() {
                        match column[row] {
                            digit @ 0..10 => text.push(b'0' + digit as u8),
                            value => write!(text, "{value}")?,
                        }
                        text.push(after(index, columns.len()));
                    }
                }
            }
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
