//! Special functions for the count families.

use std::sync::LazyLock;

use statrs::function::gamma::ln_gamma;

/// Counts below this are looked up in tables.
pub const SMALL_COUNTS: usize = 256;

#[inline]
pub fn ln_factorial(count: usize) -> f64 {
    static SMALL: LazyLock<[f64; SMALL_COUNTS]> = LazyLock::new(|| {
        std::array::from_fn(|count| statrs::function::factorial::ln_factorial(count as u64))
    });
    SMALL
        .get(count)
        .copied()
        .unwrap_or_else(|| ln_gamma(count as f64 + 1.0))
}

/// The change in ln Γ and in its first two derivatives from `x` to `x + steps`, for `x` of at least
/// `SMALL_COUNTS`. Stirling's series is rearranged so that nothing cancels when `x` is huge.
pub fn gamma_changes(x: f64, steps: f64) -> [f64; 3] {
    let (y, log_ratio) = (x + steps, (steps / x).ln_1p());
    let change = |power: i32| y.powi(-power) - x.powi(-power);
    let inverse_change = -steps / (x * y);
    [
        (x - 0.5) * log_ratio + steps * (y.ln() - 1.0) + inverse_change / 12.0 - change(3) / 360.0,
        log_ratio - inverse_change / 2.0 - change(2) / 12.0 + change(4) / 120.0,
        inverse_change + change(2) / 2.0 + change(3) / 6.0 - change(5) / 30.0,
    ]
}

/// `sums += count × logs`, where a count of zero cancels a logarithm of -inf.
#[inline(always)]
pub fn add_powers(sums: &mut [f64], count: i32, logs: &[f64]) {
    if count > 0 {
        super::discrete::add_scaled(sums, f64::from(count), logs);
    }
}
