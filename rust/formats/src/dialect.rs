//! Tables that a spreadsheet or R saved: under a title, quoted, or with commas or semicolons.

use crate::fields::{is_remark, value_of};
use crate::lines::split_lines;

/// In order of preference. Between spaces, a colour such as 255,0,0 must stay one field.
const SEPARATORS: &[u8] = b"\t ;,";
/// Rows that are searched for the first of the table.
const FIRST_ROWS: usize = 20;

/// How a table differs from the plain one, between tabs or spaces, that the parsers read.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The lines before its first row.
    pub preamble: u64,
    /// Its separator, if its rows need rewriting.
    separator: Option<u8>,
}

impl Dialect {
    /// From the first row past line `skip` that has numbers at all of the places in `numeric`.
    /// Rows above it that have one at none of them are a title or a header.
    pub fn of(start: &[u8], skip: u64, numeric: &[usize]) -> Self {
        let rows = || {
            let lines = split_lines(start).zip(0..).skip(skip as usize);
            lines.filter(|(line, _)| !is_remark(line)).take(FIRST_ROWS)
        };
        let fitting = rows().find_map(|(line, _)| {
            let fits = |&&mark: &&u8| count_fields(line, mark, numeric, is_number) == numeric.len();
            Some((line, *SEPARATORS.iter().find(fits)?))
        });
        let Some((line, separator)) = fitting else {
            return Self {
                preamble: skip,
                separator: None,
            };
        };
        let first = rows().find(|(line, _)| count_fields(line, separator, numeric, is_data) > 0);
        let is_plain = separator.is_ascii_whitespace() && !line.contains(&b'"');
        Self {
            // Where the caller knows the first row, a title would be a lost one.
            preamble: first.filter(|_| skip == 0).map_or(skip, |first| first.1),
            separator: (!is_plain).then_some(separator),
        }
    }

    /// The line as a plain table would have it.
    #[inline]
    pub fn plain<'a>(&self, line: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        match self.separator {
            None => line,
            Some(separator) => with_tabs(line, separator, buffer),
        }
    }
}

fn is_number(field: &[u8]) -> bool {
    value_of(field).is_some() && !field.ends_with(b",")
}

/// Whether it stands for a number, even a damaged or missing one.
fn is_data(field: &[u8]) -> bool {
    matches!(
        field,
        [b'0'..=b'9' | b'-' | b'.', ..] | b"NA" | b"NaN" | b"nan" | b"#N/A"
    )
}

fn count_fields(line: &[u8], separator: u8, places: &[usize], test: fn(&[u8]) -> bool) -> usize {
    let mut buffer = Vec::new();
    let line = with_tabs(line, separator, &mut buffer);
    let field = |place: &usize| line.split(|&byte| byte == b'\t').nth(*place);
    let fields = places.iter().filter_map(field);
    fields.filter(|field| test(field.trim_ascii())).count()
}

/// The line without the quotes around its fields, and with a tab for each separator outside them.
pub(crate) fn with_tabs<'a>(line: &[u8], separator: u8, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    let (mut bytes, mut is_quoted, mut has_begun) = (line.iter().copied().peekable(), false, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' if is_quoted && bytes.next_if_eq(&b'"').is_some() => buffer.push(byte),
            b'"' if is_quoted || !has_begun => (is_quoted, has_begun) = (!is_quoted, true),
            b' ' if !has_begun => {}
            _ if byte == separator && !is_quoted => {
                buffer.push(b'\t');
                has_begun = false;
            }
            _ => {
                buffer.push(byte);
                has_begun = true;
            }
        }
    }
    buffer
}
