//! The large genomic files that polars cannot read or write fast enough.

pub mod batches;
mod bgzf;
pub mod bigwig;
pub mod bin_table;
pub mod columns;
pub mod error;
pub mod fasta;
pub mod lines;
pub mod marks;
pub mod open;
pub mod reads;
pub mod segments;
