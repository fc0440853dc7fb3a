//! The fields of a line, and the numbers in them.

/// Coordinates are far below this, so sums of a few cannot overflow.
const MAX_DIGITS: usize = 15;

/// The fields between runs of tabs and spaces.
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b'\t' || byte == b' ')
        .filter(|word| !word.is_empty())
}

/// Whether a line of a BED-like file holds no record.
#[inline]
pub fn is_remark(line: &[u8]) -> bool {
    match line.trim_ascii_start() {
        [] | [b'#', ..] => true,
        text @ [b't' | b'T' | b'b', ..] => matches!(
            words(text).next(),
            Some(b"track" | b"browser" | b"total" | b"Total" | b"TOTAL")
        ),
        _ => false,
    }
}

/// Whether the fields that should be a start and an end are their column titles.
pub fn is_column_titles(start: &[u8], end: &[u8]) -> bool {
    start.to_ascii_lowercase().ends_with(b"start") && end.to_ascii_lowercase().ends_with(b"end")
}

/// A field as it should appear in a message.
pub fn shown(field: &[u8]) -> String {
    format!("`{}`", field[..field.len().min(40)].escape_ascii())
}

/// The finite number in a field, whose decimal mark may be a comma.
pub fn value_of(field: &[u8]) -> Option<f64> {
    let text = str::from_utf8(field).ok()?;
    let value = text.parse().or_else(|_| text.replace(',', ".").parse());
    value.ok().filter(|value: &f64| value.is_finite())
}

/// Refuses a number such as 1,234, in which one of the `marks` may group thousands.
fn check_not_thousands(field: &[u8], marks: &[u8], meaning: &str) -> Result<(), String> {
    match field.strip_prefix(b"-").unwrap_or(field) {
        [b'1'..=b'9', more @ .., mark, _, _, b'0'..=b'9']
            if more.len() < 3
                && marks.contains(mark)
                && !field.iter().any(u8::is_ascii_alphabetic) =>
        {
            let field = shown(field);
            Err(format!(
                "{meaning}, {field}, may be a decimal or thousands; write it without separators"
            ))
        }
        _ => Ok(()),
    }
}

/// Parses a number; `meaning` names it in the error.
#[inline]
pub fn number(field: &[u8], meaning: &str) -> Result<f64, String> {
    if let [digit @ b'0'..=b'9'] = field {
        return Ok(f64::from(digit - b'0'));
    }
    check_not_thousands(field, b",", meaning)?;
    value_of(field).ok_or_else(|| format!("{meaning} is {}, not a number", shown(field)))
}

/// Parses a whole number; `meaning` names it in the error.
#[inline]
pub fn integer(field: &[u8], meaning: &str) -> Result<i64, String> {
    let (sign, digits) = match field {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    let append = |value: i64, byte: &u8| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| 10 * value + i64::from(digit))
    };
    (1..=MAX_DIGITS)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, append))
        .flatten()
        .map_or_else(|| odd_integer(field, meaning), |value| Ok(sign * value))
}

/// R writes 100000 as 1e+05, and pandas may as 100000.0.
#[cold]
fn odd_integer(field: &[u8], meaning: &str) -> Result<i64, String> {
    check_not_thousands(field, b".,", meaning)?;
    let cause = match value_of(field).filter(|value| value.fract() == 0.0) {
        Some(value) if value.abs() < 10f64.powi(MAX_DIGITS as i32) => return Ok(value as i64),
        Some(_) => "past any chromosome",
        None => "not a whole number",
    };
    Err(format!("{meaning} is {}, {cause}", shown(field)))
}
