//! Rows of marks, packed four to a byte. Of a mark's two bits, the lower says that it is present
//! and the higher that it is missing.

pub const MARKS_A_BYTE: usize = 4;

/// The words whose bits are listed at a time.
const GROUP: usize = 8;
/// Places are written so many at once, needed or not: a branch for each would be mispredicted.
const BURST: usize = 4;

/// Packs a row of 0, 1 and 2 into `out`, which has a byte for every four or part of four.
#[inline(always)]
pub fn pack(marks: &[u8], out: &mut [u8]) {
    // The product gathers the low two bits of each byte in the top one.
    let byte =
        |four| ((u32::from_le_bytes(four) & 0x0303_0303).wrapping_mul(0x0104_1040) >> 24) as u8;
    let (fours, rest) = marks.as_chunks::<MARKS_A_BYTE>();
    for (out, &four) in out.iter_mut().zip(fours) {
        *out = byte(four);
    }
    if !rest.is_empty() {
        let mut four = [0; MARKS_A_BYTE];
        four[..rest.len()].copy_from_slice(rest);
        out[fours.len()] = byte(four);
    }
}

/// Packs rows of so many `marks`.
pub fn pack_rows(rows: &[u8], marks: usize, out: &mut [u8]) {
    let packed = out.chunks_exact_mut(marks.div_ceil(MARKS_A_BYTE));
    crate::simd::vectorised!(_ => for (row, out) in rows.chunks_exact(marks).zip(packed) {
        pack(row, out);
    });
}

/// The bits of 32 marks, with zeros past the row's end.
#[inline(always)]
fn word(row: &[u8], index: usize) -> u64 {
    let bytes = &row[8 * index..];
    match bytes.first_chunk() {
        Some(&whole) => u64::from_le_bytes(whole),
        None => (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Lists the set bits of a row of so many `marks`, a stretch at a time. `visit` gets the stretch's
/// first bit, and the places after it that are set.
#[inline(always)]
pub fn set_bits(row: &[u8], marks: usize, mut visit: impl FnMut(usize, &[u16])) {
    let (bits, mut places) = (2 * marks, [0; 64 * GROUP + BURST]);
    for first in (0..bits).step_by(64 * GROUP) {
        let mut count = 0;
        for offset in (0..(bits - first).min(64 * GROUP)).step_by(64) {
            let unused = 64usize.saturating_sub(bits - first - offset);
            let mut word = word(row, (first + offset) / 64) & u64::MAX >> unused;
            let end = count + word.count_ones() as usize;
            loop {
                for place in &mut places[count..][..BURST] {
                    *place = offset as u16 + word.trailing_zeros() as u16;
                    word &= word.wrapping_sub(1);
                }
                count = end.min(count + BURST);
                if count == end {
                    break;
                }
            }
        }
        visit(first, &places[..count]);
    }
}
