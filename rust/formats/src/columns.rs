//! Chosen columns of a text table, for commands that cannot wait for polars to load.

use std::path::Path;

use genohmm_core::parallel::Cancel;
use memchr::memchr;
use rustc_hash::FxHashMap;

use crate::batches::Batches;
use crate::dialect::Dialect;
use crate::error::FormatError;
use crate::fields::{integer, is_column_titles, is_remark, number, shown, words};
use crate::lines::parse_lines;

#[derive(Clone, Default)]
pub struct Dictionary {
    /// In order of first appearance.
    pub names: Vec<Vec<u8>>,
    codes: FxHashMap<Vec<u8>, u32>,
}

impl Dictionary {
    fn code(&mut self, name: &[u8]) -> u32 {
        if let Some(&code) = self.codes.get(name) {
            return code;
        }
        let code = self.names.len() as u32;
        self.names.push(name.into());
        self.codes.insert(name.into(), code);
        code
    }
}

#[derive(Clone)]
pub enum Values {
    Integers(Vec<i64>),
    Numbers(Vec<f64>),
    Names(Vec<u32>, Dictionary),
}

impl Values {
    #[inline]
    fn push(&mut self, field: &[u8], meaning: &str) -> Result<(), String> {
        match self {
            Self::Integers(values) => values.push(integer(field, meaning)?),
            Self::Numbers(values) => values.push(number(field, meaning)?),
            Self::Names(..) if field.is_empty() => return Err(format!("{meaning} is empty")),
            Self::Names(codes, dictionary) => codes.push(dictionary.code(field)),
        }
        Ok(())
    }

    fn append(&mut self, later: Self) {
        match (self, later) {
            (Self::Integers(values), Self::Integers(more)) => values.extend(more),
            (Self::Numbers(values), Self::Numbers(more)) => values.extend(more),
            (Self::Names(codes, dictionary), Self::Names(more, theirs)) => {
                let ours: Vec<_> = theirs.names.iter().map(|n| dictionary.code(n)).collect();
                codes.extend(more.iter().map(|&code| ours[code as usize]));
            }
            _ => unreachable!("all pieces start from the same columns"),
        }
    }
}

#[derive(Clone)]
pub struct Column {
    /// Zero-based.
    pub index: usize,
    /// Names the column in messages.
    pub meaning: String,
    pub values: Values,
}

#[derive(Clone)]
pub struct Table {
    pub columns: Vec<Column>,
    /// The line of each row, from 1.
    pub lines: Vec<u64>,
}

/// Lines to pass over, and fields to expect.
pub struct Shape {
    pub skip: u64,
    pub width: Option<usize>,
}

/// Tabs separate fields, so that a name may hold spaces; in a line without a tab, spaces do.
fn split_into<'a>(line: &'a [u8], fields: &mut [&'a [u8]]) -> usize {
    let line = line.trim_ascii();
    let mut found = 0;
    let keep = |field: &'a [u8]| {
        if let Some(slot) = fields.get_mut(found) {
            *slot = field;
        }
        found += 1;
    };
    match memchr(b'\t', line) {
        Some(_) => line
            .split(|&byte| byte == b'\t')
            .map(<[u8]>::trim_ascii)
            .for_each(keep),
        None => words(line).for_each(keep),
    }
    found
}

impl Table {
    fn push(&mut self, line: &[u8], shape: &Shape, needed: usize) -> Result<bool, String> {
        // Most tables are narrow enough for their fields to stay on the stack.
        let (mut narrow, mut wide) = ([&line[..0]; 8], Vec::new());
        let fields = if needed <= narrow.len() {
            &mut narrow[..]
        } else {
            wide.resize(needed.min(line.len() + narrow.len()), &line[..0]);
            &mut wide[..]
        };
        let found = split_into(line, fields);
        if let Some(width) = shape.width.filter(|&width| width != found) {
            return Err(format!("expected {width} values, but found {found}"));
        }
        if self.lines.is_empty() && is_column_titles(fields[1], fields[2]) {
            return Ok(false);
        }
        for Column {
            index,
            meaning,
            values,
        } in &mut self.columns
        {
            if *index >= found {
                let (column, line) = (*index + 1, shown(line));
                return Err(format!(
                    "{meaning} (column {column}) is missing from {line}"
                ));
            }
            values.push(fields[*index], meaning)?;
        }
        Ok(true)
    }
}

/// Fills `columns`, which start empty. Blank, `#`, `track` and `browser` lines hold no row.
pub fn read(
    path: &Path,
    columns: Vec<Column>,
    shape: &Shape,
    cancel: &Cancel,
) -> Result<Table, FormatError> {
    let needed = columns.iter().map(|c| c.index + 1).max().unwrap_or(0);
    let is_numeric = |column: &&Column| !matches!(column.values, Values::Names(..));
    let numeric: Vec<_> = columns.iter().filter(is_numeric).map(|c| c.index).collect();
    let batches = Batches::open(path)?;
    let dialect = Dialect::of(batches.pending(), shape.skip, &numeric);
    let lines = Vec::new();
    let empty = Table { columns, lines };
    let mut table = empty.clone();
    parse_lines(
        batches,
        dialect.preamble,
        cancel,
        || (empty.clone(), Vec::new()),
        |(piece, buffer), line, index| {
            let line = dialect.plain(line, buffer);
            if !is_remark(line) && piece.push(line, shape, needed)? {
                piece.lines.push(index);
            }
            Ok(())
        },
        |(piece, _), first_line| {
            let lines = piece.lines.iter().map(|index| first_line + index);
            table.lines.extend(lines);
            for (column, more) in table.columns.iter_mut().zip(piece.columns) {
                column.values.append(more.values);
            }
        },
    )?;
    Ok(table)
}
