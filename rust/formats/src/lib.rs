//! The large genomic files that polars cannot read or write fast enough.

pub mod error;
pub mod fasta;
pub mod open;
