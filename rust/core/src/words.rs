//! Counting words of a fixed length.
