//! Discrete rows repeat, so their densities need working out only once.

use rustc_hash::FxHashMap;

use crate::parallel::{Cancel, Cancelled};

/// Each position's code, and for each code the first position that has it.
pub struct Distinct {
    pub codes: Vec<u32>,
    pub firsts: Vec<usize>,
}

/// Numbers the distinct rows in order of appearance, or gives up past `most` of them.
pub fn distinct_rows(
    values: &[u8],
    width: usize,
    most: u32,
    cancel: &Cancel,
) -> Result<Option<Distinct>, Cancelled> {
    let mut known: FxHashMap<&[u8], u32> = FxHashMap::default();
    let mut codes = Vec::with_capacity(values.len() / width);
    let mut firsts = Vec::new();
    for (position, row) in values.chunks_exact(width).enumerate() {
        cancel.check()?;
        codes.push(*known.entry(row).or_insert_with(|| {
            firsts.push(position);
            firsts.len() as u32 - 1
        }));
        if firsts.len() > most as usize {
            return Ok(None);
        }
    }
    Ok(Some(Distinct { codes, firsts }))
}
