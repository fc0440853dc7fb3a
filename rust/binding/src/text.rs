//! The contents of plain and compressed files, for the parsers in Python.

use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod text {
    use std::path::PathBuf;

    use genohmm_formats::batches::Batches;
    use genohmm_formats::lines::Lines;
    use pyo3::prelude::*;
    use pyo3::types::{PyByteArray, PyBytes};

    use crate::error::input_error;
    use crate::threads::interruptible;

    /// A text file that is read once, in blocks of whole lines.
    #[pyclass(module = "genohmm._core.text")]
    struct LineReader(Lines);

    #[pymethods]
    impl LineReader {
        #[new]
        fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
            let lines = py.detach(|| Lines::open(&path));
            lines.map(Self).map_err(input_error)
        }

        /// The number of the next line, and about `wanted` bytes from there; `None` at the end.
        fn read<'py>(
            &mut self,
            py: Python<'py>,
            wanted: usize,
        ) -> PyResult<Option<(u64, Bound<'py, PyBytes>)>> {
            let lines = &mut self.0;
            let block = interruptible(py, move |_| lines.next_block(wanted))?;
            Ok(block.map(|(first, text)| (first, PyBytes::new(py, text.as_bytes()))))
        }
    }

    /// The first `limit` bytes of a file, or all of them.
    #[pyfunction]
    #[pyo3(signature = (path, limit=None))]
    fn read_bytes(
        py: Python<'_>,
        path: PathBuf,
        limit: Option<usize>,
    ) -> PyResult<Bound<'_, PyByteArray>> {
        // Python allocates, because it raises where Rust would abort.
        let (bytes, limit) = (PyByteArray::new(py, &[]), limit.unwrap_or(usize::MAX));
        let mut batches = py.detach(|| Batches::open(&path)).map_err(input_error)?;
        loop {
            let taken = batches.pending().len().min(limit - bytes.len());
            bytes.call_method1("extend", (&batches.pending()[..taken],))?;
            batches.discard(taken);
            if bytes.len() == limit || !py.detach(|| batches.extend()).map_err(input_error)? {
                return Ok(bytes);
            }
            py.check_signals()?;
        }
    }
}
