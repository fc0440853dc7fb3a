//! Random numbers that depend on their keys alone, never on threads or on order of use.

use fearless_simd::u64x8;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::simd::*;

pub type Random = ChaCha8Rng;

/// The SplitMix64 sequence that starts at `key`, read at `index`.
#[inline(always)]
pub fn derive_key(key: u64, index: u64) -> u64 {
    let mut z = key.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Fills each lane with the numbers from 0 up to 1 of its own xoshiro256+ stream, which needs no
/// multiplication and so runs in vectors.
pub fn uniform_lanes(keys: [u64; LANES], out: &mut [Lanes]) {
    let seeds: [_; 4] = std::array::from_fn(|word| keys.map(|key| derive_key(key, word as u64)));
    vectorised!(simd => {
        let load = |word: usize| u64x8::load_array(simd, seeds[word]);
        let (mut a, mut b, mut c, mut d) = (load(0), load(1), load(2), load(3));
        for out in out {
            *out = (Vector::from_bits((a + d) >> 12u32 | 1f64.to_bits()) - 1.0).into();
            let shifted = b << 17u32;
            (c, d) = (c ^ a, d ^ b);
            (a, b) = (a ^ d, b ^ c);
            (c, d) = (c ^ shifted, d << 45u32 | d >> 19u32);
        }
    });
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
