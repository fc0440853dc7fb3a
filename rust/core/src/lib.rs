//! The mathematics of genohmm. Knows nothing of Python, files or biology.

pub mod parallel;
pub mod poisson_calls;
pub mod words;
