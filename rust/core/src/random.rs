//! Random numbers that depend on their keys alone, never on threads or on order of use.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

pub type Random = ChaCha8Rng;

/// The SplitMix64 sequence that starts at `key`, read at `index`.
#[inline(always)]
pub fn derive_key(key: u64, index: u64) -> u64 {
    let mut z = key.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A number from 1 up to, but without, 2.
#[inline(always)]
pub fn one_to_two(key: u64, index: u64) -> f64 {
    f64::from_bits(derive_key(key, index) >> 12 | 1f64.to_bits())
}

pub fn generator(seed: u64, stream: u64) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(stream);
    random
}

/// The index that a `uniform` number picks from probabilities. It never has probability zero.
pub fn pick(probabilities: &[f64], uniform: f64) -> usize {
    let mut left = uniform;
    let found = probabilities.iter().position(|probability| {
        left -= probability;
        left < 0.0
    });
    found.unwrap_or_else(|| probabilities.iter().rposition(|&p| p > 0.0).unwrap_or(0))
}
