//! Words of a fixed length, as numbers whose highest digit is the oldest symbol.

mod count;

pub use count::{MAX_LENGTH, MISSING, count_blocks, count_sequences, count_spans};

/// For each position, the word of `length` symbols that ends there; `None` where that word would
/// start before `symbols` or hold a missing (negative) symbol.
///
/// Other symbols must be below `alphabet`, and `alphabet.pow(length)` must fit in a `usize`.
pub fn words<S: Copy + Into<i64>>(
    symbols: &[S],
    alphabet: usize,
    length: usize,
) -> impl ExactSizeIterator<Item = Option<usize>> {
    assert!(length > 0, "a word has at least one symbol");
    let oldest_weight = alphabet.pow(length as u32 - 1);
    // The number formed by the last `held` symbols, which stays below `length` between positions.
    let (mut context, mut held) = (0, 0);
    symbols.iter().enumerate().map(move |(position, &symbol)| {
        let Ok(digit) = usize::try_from(symbol.into()) else {
            (context, held) = (0, 0);
            return None;
        };
        let word = context * alphabet + digit;
        if held + 1 < length {
            (context, held) = (word, held + 1);
            return None;
        }
        context = word - symbols[position - held].into() as usize * oldest_weight;
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_skip_missing_symbols_and_the_start() {
        let found: Vec<_> = words(&[1, 2, 3, 4, -1, 5, 6, 7], 10, 3).collect();
        let expected = [
            None,
            None,
            Some(123),
            Some(234),
            None,
            None,
            None,
            Some(567),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn words_of_one_symbol_are_the_symbols() {
        let found: Vec<_> = words(&[2i8, -1, 0], 3, 1).collect();
        assert_eq!(found, [Some(2), None, Some(0)]);
    }
}
