//! Turns symbols into the observations of a Markov emission.

use crate::error::{Error, Result, require};
use crate::parallel::{Cancel, map_tasks};
use crate::words::words;

const CHUNK: usize = 1 << 18;

/// Writes one more than each position's observation (see `Categorical`), and zero where it is missing.
pub fn markov_codes<S, C>(
    symbols: &[S],
    lengths: &[usize],
    alphabet: u32,
    order: u32,
    mut out: &mut [C],
    cancel: &Cancel,
) -> Result<()>
where
    S: Copy + Into<i64> + Sync,
    C: TryFrom<usize> + Default + Send,
{
    let too_many = || Error::Invalid("there are too many words for the codes".into());
    let all_words = alphabet
        .checked_pow(order.saturating_add(1))
        .ok_or_else(too_many)? as usize;
    let (alphabet, order) = (alphabet as usize, order as usize);
    require(out.len() == symbols.len(), "each symbol needs one code")?;
    let (mut rest, mut chunks) = (symbols, Vec::new());
    for &length in lengths {
        let sequence = rest
            .split_off(..length)
            .ok_or_else(|| Error::Invalid("the lengths pass the symbols' end".into()))?;
        let codes = out
            .split_off_mut(..length)
            .expect("there are as many codes as symbols");
        chunks.extend(
            codes
                .chunks_mut(CHUNK)
                .enumerate()
                .map(|(index, codes)| (sequence, index * CHUNK, codes)),
        );
    }
    map_tasks(chunks, |(sequence, start, codes)| {
        cancel.check()?;
        let context = start.min(order);
        let stretch = &sequence[start - context..start + codes.len()];
        require(
            stretch
                .iter()
                .all(|&symbol| symbol.into() < alphabet as i64),
            "a symbol is not in the alphabet",
        )?;
        for (code, word) in codes
            .iter_mut()
            .zip(words(stretch, alphabet, order + 1).skip(context))
        {
            *code = word
                .and_then(|word| C::try_from(word + 1).ok())
                .unwrap_or_default();
        }
        if start == 0
            && order > 0
            && let Some(Some(first)) = words(stretch, alphabet, order).nth(order - 1)
        {
            codes[order - 1] = C::try_from(all_words + first + 1).map_err(|_| too_many())?;
        }
        Result::Ok(())
    })?;
    Ok(())
}
