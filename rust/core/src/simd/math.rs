//! `exp` and `ln` on vectors, good to 13 digits or more.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::*;

/// Below this, `exp` would be subnormal, and gives zero.
const LEAST_EXPONENT: f64 = -708.0;
const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: f64 = 1023.0;
/// Adding this to a small number rounds it, and leaves the integer in the low bits.
const INTEGER_SHIFT: f64 = (1u64 << MANTISSA_BITS) as f64;

/// exp's Taylor series, economised with Chebyshev polynomials for arguments within ln(2)/2 of zero.
const EXP_TERMS: [f64; 10] = [
    1.0,
    1.0000000000000013,
    0.49999999999797773,
    0.1666666666661561,
    0.04166666689108346,
    0.008333333367329769,
    0.0013888821653155903,
    0.0001984119061989555,
    2.4876177291495877e-05,
    2.763265362092558e-06,
];

/// A small whole number as an integer, without the range checks of `as`.
#[inline(always)]
pub fn to_index(whole: f64) -> i32 {
    (whole + INTEGER_SHIFT).to_bits() as i32
}

/// The polynomial with these coefficients, lowest first, as two interleaved Horner chains.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: Vector<S>, terms: [f64; N]) -> Vector<S> {
    let square = x * x;
    let (mut even, mut odd) = (splat(simd, terms[N - 2]), splat(simd, terms[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, terms[2 * pair]);
        odd = odd.mul_add(square, terms[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

/// 2 to the power of a whole number from -1022 to 1023.
#[inline(always)]
pub fn power_of_two<S: Simd>(whole: Vector<S>) -> Vector<S> {
    Vector::from_bits((whole + (INTEGER_SHIFT + EXPONENT_BIAS)).to_bits() << MANTISSA_BITS)
}

/// `exp` for `x` from -708 to 709.
#[inline(always)]
pub fn exp_in_range<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    let shifted = x.mul_add(LOG2_E, INTEGER_SHIFT + EXPONENT_BIAS);
    let twos = shifted - (INTEGER_SHIFT + EXPONENT_BIAS);
    let rest = twos.mul_add(-LN_2, x);
    let power = Vector::from_bits(shifted.to_bits() << MANTISSA_BITS);
    polynomial(simd, rest, EXP_TERMS) * power
}

/// `exp` for `x` up to 709. NaN gives zero, so `exp(-inf - -inf)` needs no special case.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    let in_range = x.simd_gt(LEAST_EXPONENT);
    let zero = splat(simd, 0.0);
    in_range.select(exp_in_range(simd, in_range.select(x, zero)), zero)
}

/// Splits a positive, normal `x` into m and n, with x = m 2^n and m within √2 of one.
#[inline(always)]
pub fn split_exponent<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let bits = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let mantissa = (bits & ((1u64 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits();
    let exponent = Vector::from_bits((bits >> MANTISSA_BITS) | INTEGER_SHIFT.to_bits());
    (
        Vector::from_bits(mantissa),
        exponent - (INTEGER_SHIFT + EXPONENT_BIAS),
    )
}

/// `ln` for finite `x`; zero and subnormal numbers give -inf.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    // ln m = 2 atanh(z), with z = (m - 1)/(m + 1).
    let (mantissa, twos) = split_exponent(x);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let terms: [f64; 10] = std::array::from_fn(|n| 2.0 / (2 * n + 1) as f64);
    let log = twos.mul_add(LN_2, z * polynomial(simd, z * z, terms));
    (x.simd_ge(f64::MIN_POSITIVE)).select(log, splat(simd, f64::NEG_INFINITY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for step in 0..20_000 {
            let x = -707.0 + f64::from(step) * 0.0707;
            let (power, log) = vectorised!(simd => (
                exp(simd, splat(simd, x))[0],
                ln(simd, splat(simd, x.exp()))[0],
            ));
            assert!((power / x.exp() - 1.0).abs() < 1e-13, "exp({x})");
            assert!((log - x).abs() < 1e-15 * x.abs().max(1.0), "ln(exp({x}))");
        }
    }

    #[test]
    fn zero_and_its_logarithm_are_exact() {
        let results = vectorised!(simd => [
            exp(simd, splat(simd, f64::NEG_INFINITY))[0],
            exp(simd, splat(simd, f64::NAN))[0],
            exp(simd, splat(simd, 0.0))[0],
            ln(simd, splat(simd, 0.0))[0],
            ln(simd, splat(simd, 1.0))[0],
        ]);
        assert_eq!(results, [0.0, 0.0, 1.0, f64::NEG_INFINITY, 0.0]);
    }
}
