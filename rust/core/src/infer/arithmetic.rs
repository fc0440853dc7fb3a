//! The three arithmetics that one recursion runs in.

use crate::simd::math::{exp, exp_in_range, ln, split_exponent};
use crate::simd::*;

/// Scaled arithmetic never underflows, because it raises emission weights and transitions that
/// are not zero to these floors. It is trusted only while every predicted probability and every
/// normaliser is zero or at least `LEAST_TRUSTED`: a floor then moves none by 1e-20 of itself.
pub const LOG_LEAST_WEIGHT: f64 = -323.0;
pub const LEAST_TRANSITION: f64 = 1e-80;
pub const LEAST_TRUSTED: f64 = 1e-60;

/// Scaled smoothing drops smaller posteriors, which keeps subnormal numbers out. It also keeps out
/// the unbounded backward weights of states that cannot be reached.
pub const LEAST_POSTERIOR: f64 = 1e-100;
pub const LOG_LEAST_POSTERIOR: f64 = -230.0;

/// Thousands of terms this far below the largest do not change a sum's last bit.
const LOG_NEGLIGIBLE: f64 = -45.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Probabilities, rescaled at each position. Fast, but see [`LEAST_TRUSTED`].
    Scaled,
    /// Their logarithms. Always right.
    Log,
    /// Logarithms, with the maximum in place of the sum: Viterbi.
    Max,
}

/// Runs an expression with `$A` as the [`Arithmetic`] of a [`Mode`].
macro_rules! in_arithmetic {
    ($mode:expr, $A:ident => $body:expr) => {
        match $mode {
            Mode::Scaled => {
                type $A = $crate::infer::arithmetic::Scaled;
                $body
            }
            Mode::Log => {
                type $A = $crate::infer::arithmetic::Log;
                $body
            }
            Mode::Max => {
                type $A = $crate::infer::arithmetic::Max;
                $body
            }
        }
    };
}
pub(crate) use in_arithmetic;

/// The default methods are those of logarithms.
pub trait Arithmetic {
    const MODE: Mode;
    const ZERO: f64 = f64::NEG_INFINITY;
    const ONE: f64 = 0.0;

    /// The sum of `term(0)` to `term(terms - 1)`, each of which may be asked for twice.
    fn sum<S: Simd>(simd: S, terms: usize, term: impl FnMut(usize) -> Vector<S>) -> Vector<S>;

    #[inline(always)]
    fn total<S: Simd>(simd: S, terms: &[Lanes]) -> Vector<S> {
        Self::sum(
            simd,
            terms.len(),
            #[inline(always)]
            |index| terms[index].load(simd),
        )
    }

    #[inline(always)]
    fn plus<S: Simd>(simd: S, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        match Self::MODE {
            Mode::Scaled => a + b,
            Mode::Log => a.max(b) + ln(simd, exp(simd, -(a - b).abs()) + 1.0),
            Mode::Max => a.max(b),
        }
    }

    /// `a b + c`.
    #[inline(always)]
    fn times_plus<S: Simd>(simd: S, a: Vector<S>, b: Vector<S>, c: Vector<S>) -> Vector<S> {
        Self::plus(simd, Self::times(a, b), c)
    }

    /// A posterior probability over a weight; zero if either is.
    #[inline(always)]
    fn ratio<S: Simd>(simd: S, posterior: Vector<S>, weight: Vector<S>) -> Vector<S> {
        let ratio = match Self::MODE {
            Mode::Scaled => posterior / weight,
            Mode::Log | Mode::Max => ln(simd, posterior) - weight,
        };
        let defined = posterior.simd_gt(LEAST_POSTERIOR) & weight.simd_gt(Self::ZERO);
        defined.select(ratio, splat(simd, Self::ZERO))
    }

    #[inline(always)]
    fn times<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a + b
    }

    /// `1/a`, but finite for zero, so that an impossible lane stays zero and never turns NaN.
    #[inline(always)]
    fn inverse<S: Simd>(a: Vector<S>) -> Vector<S> {
        -a.max(f64::MIN)
    }

    #[inline(always)]
    fn of_log<S: Simd>(_: S, log: Vector<S>) -> Vector<S> {
        log
    }

    #[inline(always)]
    fn log<S: Simd>(_: S, a: Vector<S>) -> Vector<S> {
        a
    }

    #[inline(always)]
    fn of_probability<S: Simd>(simd: S, probability: Vector<S>) -> Vector<S> {
        ln(simd, probability)
    }

    #[inline(always)]
    fn probability<S: Simd>(simd: S, a: Vector<S>) -> Vector<S> {
        exp(simd, a)
    }

    /// The logarithm of the product of normalisers.
    #[inline(always)]
    fn log_product<S: Simd>(simd: S, factors: &[Lanes]) -> Vector<S> {
        let mut sum = splat(simd, 0.0);
        for factor in factors {
            sum += factor.load(simd);
        }
        sum
    }
}

pub struct Scaled;
pub struct Log;
pub struct Max;

impl Arithmetic for Scaled {
    const MODE: Mode = Mode::Scaled;
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;

    #[inline(always)]
    fn sum<S: Simd>(simd: S, terms: usize, mut term: impl FnMut(usize) -> Vector<S>) -> Vector<S> {
        let mut sum = splat(simd, -0.0);
        for index in 0..terms {
            sum += term(index);
        }
        sum
    }

    #[inline(always)]
    fn times_plus<S: Simd>(_: S, a: Vector<S>, b: Vector<S>, c: Vector<S>) -> Vector<S> {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn times<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a * b
    }

    #[inline(always)]
    fn inverse<S: Simd>(a: Vector<S>) -> Vector<S> {
        a.max(LEAST_TRUSTED).recip()
    }

    /// Raises what is not zero to the least weight.
    #[inline(always)]
    fn of_log<S: Simd>(simd: S, log: Vector<S>) -> Vector<S> {
        let raised = exp_in_range(simd, log.max(LOG_LEAST_WEIGHT));
        (log.simd_gt(f64::NEG_INFINITY)).select(raised, splat(simd, 0.0))
    }

    #[inline(always)]
    fn log<S: Simd>(simd: S, a: Vector<S>) -> Vector<S> {
        ln(simd, a)
    }

    #[inline(always)]
    fn of_probability<S: Simd>(_: S, probability: Vector<S>) -> Vector<S> {
        probability
    }

    #[inline(always)]
    fn probability<S: Simd>(_: S, a: Vector<S>) -> Vector<S> {
        a
    }

    #[inline(always)]
    fn log_product<S: Simd>(simd: S, factors: &[Lanes]) -> Vector<S> {
        let (mut mantissa, mut least) = (splat(simd, 1.0), splat(simd, 1.0));
        let mut twos = splat(simd, 0.0);
        // Four trusted factors cannot underflow.
        for four in factors.chunks(4) {
            let mut product = splat(simd, 1.0);
            for factor in four {
                product *= factor.load(simd);
            }
            least = least.min(product);
            let exponent;
            (mantissa, exponent) = split_exponent(mantissa * product);
            twos += exponent;
        }
        let log = twos.mul_add(std::f64::consts::LN_2, ln(simd, mantissa));
        (least.simd_gt(0.0)).select(log, splat(simd, f64::NEG_INFINITY))
    }
}

impl Arithmetic for Log {
    const MODE: Mode = Mode::Log;

    #[allow(clippy::redundant_closure)] // only a closure can be marked for inlining
    #[inline(always)]
    fn sum<S: Simd>(simd: S, terms: usize, mut term: impl FnMut(usize) -> Vector<S>) -> Vector<S> {
        let largest = Max::sum(
            simd,
            terms,
            #[inline(always)]
            |index| term(index),
        );
        if terms == 1 {
            return largest;
        }
        let mut rest = splat(simd, 0.0);
        for index in 0..terms {
            add_exp(&mut rest, term(index) - largest, LOG_NEGLIGIBLE);
        }
        largest + ln(simd, rest)
    }
}

/// Adds `exp(log)`, unless `log` is below `least` in every lane. Where logarithms are needed at
/// all, most terms are.
#[inline(always)]
pub fn add_exp<S: Simd>(sum: &mut Vector<S>, log: Vector<S>, least: f64) {
    if log.simd_gt(least).any_true() {
        *sum += exp(log.simd, log);
    }
}

impl Arithmetic for Max {
    const MODE: Mode = Mode::Max;

    #[inline(always)]
    fn sum<S: Simd>(simd: S, terms: usize, mut term: impl FnMut(usize) -> Vector<S>) -> Vector<S> {
        if terms == 0 {
            return splat(simd, Self::ZERO);
        }
        let mut largest = term(0);
        for index in 1..terms {
            largest = largest.max(term(index));
        }
        largest
    }
}

/// Watches scaled values for one that is neither zero nor large enough to trust.
pub struct Trust<S: Simd>(Vector<S>);

impl<S: Simd> Trust<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(splat(simd, 1.0))
    }

    #[inline(always)]
    pub fn watch(&mut self, value: Vector<S>) {
        self.0 = self
            .0
            .min(value.simd_gt(0.0).select(value, splat(value.simd, 1.0)));
    }

    /// Watches each value's share of a `total`.
    #[inline(always)]
    pub fn watch_shares(&mut self, values: &[Lanes], total: Vector<S>) {
        let mut least = total;
        for value in values {
            let value = value.load(total.simd);
            least = least.min(value.simd_gt(0.0).select(value, total));
        }
        self.watch(least / total.max(f64::MIN_POSITIVE));
    }

    #[inline(always)]
    pub fn holds(&self, least: f64) -> bool {
        self.0.simd_ge(least).all_true()
    }
}
