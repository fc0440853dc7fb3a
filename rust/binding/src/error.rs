//! Rust errors as Python exceptions.

use std::fmt::Display;

use pyo3::prelude::*;

pyo3::import_exception!(genohmm.errors, InputError);

/// Every error of the Rust crates describes bad input; anything else there is a bug.
pub fn input_error(cause: impl Display) -> PyErr {
    InputError::new_err(cause.to_string())
}
