//! What can be wrong with a file.

use std::path::{Path, PathBuf};

use genohmm_core::parallel::Cancelled;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}, line {line}: {cause}", path.display())]
    Line {
        path: PathBuf,
        line: u64,
        cause: String,
    },
    #[error("there is not enough memory for the bins of {0}")]
    NoMemory(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl FormatError {
    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File {
            path: path.into(),
            cause: cause.to_string(),
        }
    }

    /// `line` counts from 1.
    pub fn line(path: &Path, line: u64, cause: impl ToString) -> Self {
        Self::Line {
            path: path.into(),
            line,
            cause: cause.to_string(),
        }
    }
}
