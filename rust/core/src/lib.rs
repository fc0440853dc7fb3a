//! The mathematics of genohmm. Knows nothing of Python, files or biology.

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
