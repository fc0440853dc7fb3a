//! Discrete rows repeat, so their densities need working out only once.

use std::hash::Hash;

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
    let starts = (0..values.len() / width).map(|row| row * width);
    if width > size_of::<u128>() {
        return number(starts.map(|start| &values[start..][..width]), most, cancel);
    }
    // An integer is hashed and compared several times faster than a slice.
    let mask = u128::MAX >> (u128::BITS as usize - 8 * width);
    let key = |start: usize| match values[start..].first_chunk() {
        Some(&bytes) => u128::from_le_bytes(bytes) & mask,
        None => (values[start..][..width].iter().rev()).fold(0, |key, &b| key << 8 | u128::from(b)),
    };
    number(starts.map(key), most, cancel)
}

fn number<K: Eq + Hash>(
    keys: impl ExactSizeIterator<Item = K>,
    most: u32,
    cancel: &Cancel,
) -> Result<Option<Distinct>, Cancelled> {
    let mut known: FxHashMap<K, u32> = FxHashMap::default();
    let (mut codes, mut firsts) = (Vec::with_capacity(keys.len()), Vec::new());
    for (position, key) in keys.enumerate() {
        cancel.check()?;
        codes.push(*known.entry(key).or_insert_with(|| {
            firsts.push(position);
            firsts.len() as u32 - 1
        }));
        if firsts.len() > most as usize {
            return Ok(None);
        }
    }
    Ok(Some(Distinct { codes, firsts }))
}
