//! ChromHMM's binary files.

use pyo3::prelude::*;

#[pymodule(submodule)]
pub mod marks {
    use std::path::PathBuf;

    use genohmm_core::parallel::map_tasks;
    use genohmm_formats::error::FormatError;
    use genohmm_formats::marks::{self, Codes, MarkFile};
    use numpy::{IntoPyArray, PyArray1};
    use pyo3::prelude::*;

    use crate::threads::interruptible;

    /// Cell, chromosome, marks, codes, and the distinct rows, packed and end to end.
    type Contents<'py> = (
        String,
        String,
        Vec<String>,
        Bound<'py, PyAny>,
        Bound<'py, PyArray1<u8>>,
    );

    #[pyfunction]
    fn read_binary_files(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Vec<Contents<'_>>> {
        let files = interruptible(py, |cancel| {
            // Every file is read to its end, so that the error does not depend on the threads.
            let files = map_tasks(paths, |path| {
                Ok::<_, FormatError>(marks::read(&path, cancel))
            })?;
            files.into_iter().collect::<Result<Vec<_>, _>>()
        })?;
        let to_python = |file: MarkFile| {
            let codes = match file.codes {
                Codes::Narrow(codes) => codes.into_pyarray(py).into_any(),
                Codes::Medium(codes) => codes.into_pyarray(py).into_any(),
                Codes::Wide(codes) => codes.into_pyarray(py).into_any(),
            };
            let rows = file.rows.into_pyarray(py);
            (file.cell, file.chrom, file.marks, codes, rows)
        };
        Ok(files.into_iter().map(to_python).collect())
    }
}
