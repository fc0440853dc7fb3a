//! The mathematics of genohmm. Knows nothing of Python, files or biology.

// An iterator adapter that is not inlined leaves the instruction set that its kernel was built for.
#![allow(clippy::needless_range_loop)]

pub mod duration;
pub mod emission;
pub mod error;
pub mod infer;
pub mod parallel;
pub mod poisson_calls;
pub mod random;
pub mod simd;
pub mod step;
pub mod train;
pub mod words;
