//! The two lines that head ChromHMM's tables: cell type and chromosome, then the columns' names.

use crate::dialect::with_tabs;
use crate::error::FormatError;
use crate::fields::value_of;
use crate::lines::{Lines, NOT_UTF8};

/// A title may have this many lines, less the heading's two.
const MOST_LINES: usize = 12;

pub struct Heading {
    pub cell: String,
    pub chrom: String,
    pub columns: Vec<String>,
}

fn names_in(line: &[u8]) -> Vec<String> {
    let line = line.trim_ascii();
    let separator = b"\t;,".iter().find(|byte| line.contains(byte));
    let mut buffer = Vec::new();
    let fields = with_tabs(line, *separator.unwrap_or(&b' '), &mut buffer).split(|&b| b == b'\t');
    let names = fields.map(<[u8]>::trim_ascii).filter(|n| !n.is_empty());
    names.map(|n| String::from_utf8_lossy(n).into()).collect()
}

/// Reads up to the first row of values. What stands above the last two lines is a title.
pub fn read(lines: &mut Lines) -> Result<Heading, FormatError> {
    let mut found: Vec<(u64, Vec<String>)> = Vec::new();
    while lines.advance()? {
        let text = str::from_utf8(lines.line()).map_err(|_| lines.refuse(NOT_UTF8))?;
        let names = names_in(lines.line());
        let has_values = names.iter().any(|n| value_of(n.as_bytes()).is_some());
        let is_remark = names.is_empty() || text.starts_with('#');
        let is_past_heading = match &found[..] {
            [.., (_, first), _] if is_remark => first.len() == 2,
            [.., _, _] => has_values,
            _ => false,
        };
        if is_past_heading {
            lines.retreat();
            break;
        }
        if !is_remark {
            found.push((lines.number(), names));
        }
        if found.len() > MOST_LINES {
            found.truncate(2);
            break;
        }
    }
    let (Some((second, columns)), Some((first, names))) = (found.pop(), found.pop()) else {
        let cause = "it is empty, or ends within its two header lines";
        return Err(FormatError::file(lines.path(), cause));
    };
    let [cell, chrom] = <[String; 2]>::try_from(names).map_err(|names| {
        let cause = format!(
            "expected a cell type and a chromosome, separated by a tab, but found {} field(s)",
            names.len()
        );
        FormatError::line(lines.path(), first, cause)
    })?;
    if columns.iter().all(|n| value_of(n.as_bytes()).is_some()) {
        let cause = "expected the marks' names; the file must start with a line of cell type and \
                     chromosome, and a line of marks";
        return Err(FormatError::line(lines.path(), second, cause));
    }
    Ok(Heading {
        cell,
        chrom,
        columns,
    })
}
