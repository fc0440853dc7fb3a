//! Text tables to and from numpy, without polars.

use std::path::PathBuf;

use genohmm_core::parallel::map_tasks;
use genohmm_formats::bin_table::{self, Cells};
use genohmm_formats::columns::{self, Column, Dictionary, Shape, Values};
use genohmm_formats::heading;
use genohmm_formats::lines::Lines;
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::input_error;
use crate::threads::interruptible;

#[derive(FromPyObject)]
enum Arrays<'py> {
    Digits(Vec<PyReadonlyArray1<'py, u8>>),
    Integers(Vec<PyReadonlyArray1<'py, i32>>),
    Numbers(Vec<PyReadonlyArray1<'py, f64>>),
}

fn equal_slices<'a, T: Element>(arrays: &'a [PyReadonlyArray1<T>]) -> PyResult<Vec<&'a [T]>> {
    let slices = arrays.iter().map(|array| array.as_slice());
    let slices = slices.collect::<Result<Vec<_>, _>>()?;
    match slices.iter().all(|slice| slice.len() == slices[0].len()) {
        true => Ok(slices),
        false => Err(input_error("the columns of a table differ in length")),
    }
}

fn empty_column((index, kind, meaning): (usize, String, String)) -> PyResult<Column> {
    let values = match kind.as_str() {
        "integer" => Values::Integers(Vec::new()),
        "number" => Values::Numbers(Vec::new()),
        "name" => Values::Names(Vec::new(), Dictionary::default()),
        other => return Err(input_error(format!("unknown kind of column {other:?}"))),
    };
    Ok(Column {
        index,
        meaning,
        values,
    })
}

fn to_python(py: Python<'_>, values: Values) -> PyResult<Py<PyAny>> {
    match values {
        Values::Integers(values) => values.into_pyarray(py).into_py_any(py),
        Values::Numbers(values) => values.into_pyarray(py).into_py_any(py),
        Values::Names(codes, dictionary) => {
            let names = dictionary.names.iter().map(|n| String::from_utf8_lossy(n));
            (codes.into_pyarray(py), names.collect::<Vec<_>>()).into_py_any(py)
        }
    }
}

type Table<'py> = (Vec<Py<PyAny>>, Bound<'py, PyArray1<u64>>);

#[pymodule(submodule)]
#[allow(clippy::module_inception)]
pub mod tables {
    use super::*;

    /// The values of each (index, kind, meaning), and the line of each row.
    #[pyfunction]
    fn read_columns(
        py: Python<'_>,
        path: PathBuf,
        columns: Vec<(usize, String, String)>,
        skip: u64,
        width: Option<usize>,
    ) -> PyResult<Table<'_>> {
        let columns = columns.into_iter().map(empty_column);
        let columns = columns.collect::<PyResult<_>>()?;
        let shape = Shape { skip, width };
        let table = interruptible(py, |cancel| columns::read(&path, columns, &shape, cancel))?;
        let values = table.columns.into_iter().map(|c| to_python(py, c.values));
        let values = values.collect::<PyResult<_>>()?;
        Ok((values, table.lines.into_pyarray(py)))
    }

    /// A table's cell, chromosome and column names, and the number of the line before its rows.
    #[pyfunction]
    fn read_heading(path: PathBuf) -> PyResult<(String, String, Vec<String>, u64)> {
        let mut lines = Lines::open(&path).map_err(input_error)?;
        let found = heading::read(&mut lines).map_err(input_error)?;
        Ok((found.cell, found.chrom, found.columns, lines.number()))
    }

    /// Writes each (path, header, columns), in parallel.
    #[pyfunction]
    fn write_bin_tables(py: Python<'_>, tables: Vec<(PathBuf, String, Arrays)>) -> PyResult<()> {
        let tasks = tables.iter().map(|(path, header, arrays)| {
            let cells = match arrays {
                Arrays::Digits(arrays) => Cells::Digits(equal_slices(arrays)?),
                Arrays::Integers(arrays) => Cells::Integers(equal_slices(arrays)?),
                Arrays::Numbers(arrays) => Cells::Numbers(equal_slices(arrays)?),
            };
            Ok((path, header, cells))
        });
        let tasks = tasks.collect::<PyResult<Vec<_>>>()?;
        interruptible(py, |cancel| {
            map_tasks(tasks, |(path, header, cells)| {
                bin_table::write(path, header, &cells, cancel)
            })
        })
        .map(drop)
    }
}
