//! Arrays of observations, borrowed from Python.

use genohmm_core::emission::{Observations, Values, distinct, markov_codes, marks};
use genohmm_core::error::Error;
use genohmm_core::infer::codes::RowCodes;
use numpy::ndarray::Dimension;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray, PyReadonlyArray1,
    PyReadonlyArray2, PyReadwriteArray1, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::run;
use crate::error::input_error;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// An enum of arrays that is extracted by their type. The derived one would format an error for
/// each type that it tries, which costs more than a small call.
macro_rules! array_types {
    ($visibility:vis enum $name:ident<$py:lifetime> { $($variant:ident($array:ty),)+ }) => {
        $visibility enum $name<$py> { $($variant($array),)+ }

        impl<$py> FromPyObject<'_, $py> for $name<$py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, $py, PyAny>) -> PyResult<Self> {
                $(if let Ok(array) = object.extract() {
                    return Ok(Self::$variant(array));
                })+
                Err(input_error("an array has the wrong type or number of axes"))
            }
        }
    };
}
pub(super) use array_types;

/// The items in C order. `as_slice` alone would also take Fortran order.
pub fn items<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    (array.as_slice().ok().filter(|_| array.is_c_contiguous()))
        .ok_or_else(|| input_error("an array is not in C order"))
}

pub fn lengths(array: &PyReadonlyArray1<i64>) -> PyResult<Vec<usize>> {
    items(array)?
        .iter()
        .map(|&length| usize::try_from(length).map_err(input_error))
        .collect()
}

/// Numpy allocates, because it raises where Rust would abort, and asks for huge pages.
pub fn empty<'py, T: Element>(py: Python<'py>, len: usize) -> PyResult<Array<'py, T>> {
    let array = py
        .import("numpy")?
        .call_method1("empty", (len, numpy::dtype::<T>(py)))?;
    Ok(array.cast_into()?)
}

array_types! {
    pub enum Rows<'py> {
        Counts(PyReadonlyArray2<'py, i32>),
        Reals(PyReadonlyArray2<'py, f64>),
        Bytes(PyReadonlyArray2<'py, u8>),
    }
}

array_types! {
    enum Codes<'py> {
        Small(PyReadonlyArray1<'py, u8>),
        Medium(PyReadonlyArray1<'py, u16>),
        Large(PyReadonlyArray1<'py, u32>),
    }
}

#[derive(FromPyObject)]
struct Gaps<'py> {
    codes: Codes<'py>,
}

/// A `genohmm.model.data.Data`.
#[derive(FromPyObject)]
pub struct Data<'py> {
    rows: Rows<'py>,
    codes: Option<Codes<'py>>,
    gaps: Option<Gaps<'py>>,
    pub lengths: PyReadonlyArray1<'py, i64>,
    pub labels: Option<PyReadonlyArray1<'py, i32>>,
}

impl Codes<'_> {
    fn borrow(&self) -> PyResult<RowCodes<'_>> {
        Ok(match self {
            Self::Small(codes) => RowCodes::Small(items(codes)?),
            Self::Medium(codes) => RowCodes::Medium(items(codes)?),
            Self::Large(codes) => RowCodes::Large(items(codes)?),
        })
    }
}

impl Data<'_> {
    pub fn gaps(&self) -> PyResult<Option<RowCodes<'_>>> {
        self.gaps
            .as_ref()
            .map(|gaps| gaps.codes.borrow())
            .transpose()
    }

    pub fn observations(&self) -> PyResult<Observations<'_>> {
        let rows = match &self.rows {
            Rows::Counts(rows) => Values::Counts(items(rows)?),
            Rows::Reals(rows) => Values::Reals(items(rows)?),
            Rows::Bytes(rows) => Values::Bytes(items(rows)?),
        };
        let codes = self.codes.as_ref().map(Codes::borrow).transpose()?;
        Ok(Observations { rows, codes })
    }

    pub fn positions(&self) -> PyResult<usize> {
        Ok(lengths(&self.lengths)?
            .into_iter()
            .fold(0, usize::saturating_add))
    }
}

/// Each row's code and each code's first row, or `None` if more than `most` rows differ.
#[pyfunction]
pub fn distinct_rows<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<'py, u8>,
    most: u32,
) -> PyResult<Option<(Array<'py, u32>, Array<'py, usize>)>> {
    let (bytes, width) = (items(&rows)?, rows.shape()[1].max(1));
    let found = run(py, bytes.len(), |cancel| {
        Ok::<_, Error>(distinct::distinct_rows(bytes, width, most, cancel)?)
    })?;
    Ok(found.map(|found| (found.codes.into_pyarray(py), found.firsts.into_pyarray(py))))
}

/// Rows of marks, four to a byte and end to end.
#[pyfunction]
pub fn pack_marks<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<'py, u8>,
) -> PyResult<Array<'py, u8>> {
    let (values, width) = (items(&rows)?, rows.shape()[1].max(1));
    let packed = empty(
        py,
        values.len() / width * width.div_ceil(marks::MARKS_A_BYTE),
    )?;
    marks::pack_rows(values, width, packed.readwrite().as_slice_mut()?);
    Ok(packed)
}

array_types! {
    pub enum Symbols<'py> {
        Small(PyReadonlyArray1<'py, i8>),
        Large(PyReadonlyArray1<'py, i32>),
    }
}

array_types! {
    pub enum CodesOut<'py> {
        Small(PyReadwriteArray1<'py, u8>),
        Medium(PyReadwriteArray1<'py, u16>),
        Large(PyReadwriteArray1<'py, u32>),
    }
}

/// Fills `out` with the observations of a Markov emission, plus one so that zero is missing.
#[pyfunction]
pub fn word_codes(
    py: Python<'_>,
    symbols: Symbols,
    lengths: PyReadonlyArray1<i64>,
    alphabet: u32,
    order: u32,
    out: CodesOut,
) -> PyResult<()> {
    let lengths = self::lengths(&lengths)?;
    macro_rules! fill {
        ($out:ident) => {{
            let out = $out.as_slice_mut()?;
            match &symbols {
                Symbols::Small(symbols) => {
                    let symbols = items(symbols)?;
                    run(py, 8 * out.len(), |cancel| {
                        markov_codes(symbols, &lengths, alphabet, order, out, cancel)
                    })
                }
                Symbols::Large(symbols) => {
                    let symbols = items(symbols)?;
                    run(py, 8 * out.len(), |cancel| {
                        markov_codes(symbols, &lengths, alphabet, order, out, cancel)
                    })
                }
            }
        }};
    }
    match out {
        CodesOut::Small(mut out) => fill!(out),
        CodesOut::Medium(mut out) => fill!(out),
        CodesOut::Large(mut out) => fill!(out),
    }
}
