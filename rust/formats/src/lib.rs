//! The large genomic files that polars cannot read or write fast enough.

pub mod batches;
mod bgzf;
pub mod bigwig;
mod bigwig_file;
pub mod bin_table;
pub mod columns;
mod dialect;
pub mod error;
pub mod fasta;
mod fields;
pub mod heading;
pub mod lines;
pub mod marks;
pub mod reads;
pub mod segments;
mod source;
