//! Reading DNA, and counting its words.

use std::ops::Range;
use std::path::PathBuf;

use genohmm_core::words::{self, MISSING};
use genohmm_formats::error::FormatError;
use genohmm_formats::fasta::{self, FastaReader, Piece};
use numpy::{
    IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1,
    PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::input_error;
use crate::threads::interruptible;

/// Short records are read this many bytes at a time, so that a call's cost is shared.
const BATCH_BYTES: usize = 1 << 20;
/// Long records are handed over in pieces of about so many symbols.
const PIECE_SYMBOLS: usize = 1 << 23;

/// The word length that a table of `entries` counts stands for.
fn word_length(entries: usize) -> PyResult<usize> {
    (1..=words::MAX_LENGTH)
        .find(|length| entries == 1 << (2 * length))
        .ok_or_else(|| PyValueError::new_err("a table of counts has 4**k entries"))
}

fn checked<'a>(symbols: &'a PyReadonlyArray1<i8>) -> PyResult<&'a [i8]> {
    let symbols = symbols.as_slice()?;
    let is_valid = |all, symbol: &i8| all & (MISSING..=3).contains(symbol);
    match symbols.iter().fold(true, is_valid) {
        true => Ok(symbols),
        false => Err(input_error("a sequence must be integers from -1 to 3")),
    }
}

/// A record's header line, if it has one, and its symbols.
type Record<S> = (Option<String>, S);

/// A file of sequences, plain or compressed, that is read once from start to end.
#[pyclass(module = "genohmm._core.sequences")]
pub struct SequenceFile {
    reader: FastaReader,
    /// The header of the record whose symbols come next.
    header: Option<String>,
    /// Whether the last record that was handed over has more symbols.
    is_cut: bool,
}

impl SequenceFile {
    /// Symbols up to the next record, the end of the file, or the size of a piece.
    fn read_symbols(&mut self) -> Result<Vec<i8>, FormatError> {
        let mut symbols = Vec::new();
        self.is_cut = true;
        while self.is_cut && symbols.len() < PIECE_SYMBOLS {
            match self.reader.read_piece(&mut symbols)? {
                Piece::Symbols => continue,
                Piece::Header(line) => self.header = Some(String::from_utf8_lossy(&line).into()),
                Piece::End => {}
            }
            self.is_cut = false;
        }
        symbols.shrink_to_fit();
        Ok(symbols)
    }
}

#[pymethods]
impl SequenceFile {
    #[new]
    fn open(path: PathBuf) -> PyResult<Self> {
        Ok(Self {
            reader: FastaReader::open(&path).map_err(input_error)?,
            header: None,
            is_cut: false,
        })
    }

    /// The next bytes, which stay unread.
    fn peek(&mut self) -> PyResult<&[u8]> {
        self.reader.peek().map_err(input_error)
    }

    /// Up to `size` bytes, for a parser of another format.
    fn read(&mut self, size: usize) -> PyResult<Vec<u8>> {
        let text = self.peek()?;
        let bytes = text[..size.min(text.len())].to_vec();
        self.reader.skip(bytes.len());
        Ok(bytes)
    }

    /// The next FASTA records; none at the end of the file. The last may go on in `read_more`.
    fn read_fasta<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Vec<Record<Bound<'py, PyArray1<i8>>>>> {
        let records = interruptible(py, |cancel| {
            let (mut records, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES {
                cancel.check()?;
                let (header, symbols) = (self.header.take(), self.read_symbols()?);
                if header.is_some() || !symbols.is_empty() {
                    bytes += symbols.len() + size_of::<Record<Vec<i8>>>();
                    records.push((header, symbols));
                }
                if self.header.is_none() {
                    break;
                }
            }
            Ok::<_, FormatError>(records)
        })?;
        let to_numpy = |(header, symbols): Record<Vec<i8>>| (header, symbols.into_pyarray(py));
        Ok(records.into_iter().map(to_numpy).collect())
    }

    /// The next piece of the last record, if there is one.
    fn read_more<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray1<i8>>>> {
        let symbols = py.detach(|| self.is_cut.then(|| self.read_symbols()).transpose());
        Ok(symbols.map_err(input_error)?.map(|s| s.into_pyarray(py)))
    }

    /// Adds the words of all FASTA records to `totals`, holding only a block at a time.
    fn count_fasta(&mut self, py: Python<'_>, mut totals: PyReadwriteArray1<i64>) -> PyResult<()> {
        let totals = totals.as_slice_mut()?;
        let length = word_length(totals.len())?;
        let reader = &mut self.reader;
        let extend = |block: &mut Vec<i8>| {
            let piece = reader.read_piece(block)?;
            if let Piece::Header(_) = piece {
                block.push(MISSING);
            }
            Ok::<_, FormatError>(!matches!(piece, Piece::End))
        };
        interruptible(py, |cancel| {
            words::count_blocks(extend, length, totals, cancel)
        })
    }
}

#[pymodule(submodule)]
#[allow(clippy::module_inception)]
pub mod sequences {
    use super::*;

    #[pymodule_export]
    use super::SequenceFile;

    #[pymodule_export]
    const MAX_WORD_LENGTH: usize = words::MAX_LENGTH;

    /// The symbols of a bare sequence.
    #[pyfunction]
    fn encode<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyArray1<i8>>> {
        let symbols = py.detach(|| fasta::encode(text)).map_err(input_error)?;
        Ok(symbols.into_pyarray(py))
    }

    /// Adds the words of each sequence to `totals`.
    #[pyfunction]
    fn count_sequences(
        py: Python<'_>,
        sequences: Vec<PyReadonlyArray1<i8>>,
        mut totals: PyReadwriteArray1<i64>,
    ) -> PyResult<()> {
        let slices = sequences.iter().map(checked);
        let slices = slices.collect::<Result<Vec<_>, _>>()?;
        let totals = totals.as_slice_mut()?;
        let length = word_length(totals.len())?;
        interruptible(py, |cancel| {
            words::count_sequences(&slices, length, totals, cancel)
        })
    }

    /// Adds the words within each span, a row of start and end, to the same row of `rows`.
    #[pyfunction]
    fn count_spans(
        py: Python<'_>,
        symbols: PyReadonlyArray1<i8>,
        spans: PyReadonlyArray2<usize>,
        mut rows: PyReadwriteArray2<i64>,
    ) -> PyResult<()> {
        let symbols = checked(&symbols)?;
        let length = word_length(rows.shape()[1])?;
        if spans.shape() != [rows.shape()[0], 2] || !rows.is_c_contiguous() {
            return Err(PyValueError::new_err("each span needs a row, in C order"));
        }
        let spans = spans.as_array();
        let spans: Vec<Range<usize>> = spans.outer_iter().map(|span| span[0]..span[1]).collect();
        if let Some(span) = spans.iter().find(|&s| symbols.get(s.clone()).is_none()) {
            let bases = symbols.len();
            let cause = format!("the span {span:?} is not within a sequence of {bases} bases");
            return Err(input_error(cause));
        }
        let rows = rows.as_slice_mut()?;
        interruptible(py, |cancel| {
            words::count_spans(symbols, &spans, length, rows, cancel)
        })
    }
}
