//! A segmentation as BED text. Loading polars would take longer than all of this.

use itoa::Buffer;

/// Six columns a segment, or four without a score. Segment `i` runs from `borders[i]` to `borders[i + 1]`.
pub fn bed_text<'a>(
    chrom: &str,
    borders: &[i64],
    names_and_scores: impl Iterator<Item = (&'a str, Option<u16>)>,
) -> Vec<u8> {
    let mut text = Vec::new();
    let [mut start, mut end, mut digits] = [Buffer::new(); 3];
    for (span, (name, score)) in borders.windows(2).zip(names_and_scores) {
        let (start, end) = (start.format(span[0]), end.format(span[1]));
        text.extend_from_slice(chrom.as_bytes());
        let scored = score.map(|score| [digits.format(score), "."]);
        for field in [start, end, name].iter().chain(scored.iter().flatten()) {
            text.push(b'\t');
            text.extend_from_slice(field.as_bytes());
        }
        text.push(b'\n');
    }
    text
}
