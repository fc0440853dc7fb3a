//! `genohmm._core`: checks shapes, releases the GIL, calls, and maps errors.

use pyo3::prelude::*;

mod engine;
mod error;
mod marks;
mod reads;
mod sequences;
mod tables;
mod text;
mod threads;
mod tracks;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        engine::engine, marks::marks, reads::reads, sequences::sequences, tables::tables,
        text::text, threads::threads, tracks::tracks,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
