//! Eight stripes side by side, in whatever vector registers the processor has.

mod level;
pub mod math;
pub mod transpose;

pub use fearless_simd::prelude::*;
pub use level::{instruction_sets, level, use_instruction_set};

pub const LANES: usize = 8;

/// One value for each stripe, in registers.
pub type Vector<S> = fearless_simd::f64x8<S>;

/// One value for each stripe, in memory.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }
}

impl<S: Simd> From<Vector<S>> for Lanes {
    #[inline(always)]
    fn from(vector: Vector<S>) -> Self {
        Self(vector.to_array())
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector::splat(simd, value)
}

/// Compiles an expression once for each instruction set, and runs the one in use. Whatever it
/// calls must be `#[inline(always)]`, closures too, or it is compiled for the baseline set.
#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
}
/// As above, but without SSE4.2, which adds nothing for doubles but time to compile.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        match $crate::simd::level() {
            fearless_simd::Level::Avx512(token) => $crate::simd::vectorised!(@token, $simd => $body),
            fearless_simd::Level::Avx2(token) => $crate::simd::vectorised!(@token, $simd => $body),
            level => {
                let token = level.as_sse2().expect("x86-64 has SSE2");
                $crate::simd::vectorised!(@token, $simd => $body)
            }
        }
    };
    (@$token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
pub(crate) use vectorised;

/// Compiles an expression apart for 2, 3 and 4 states, where loops cost more than their bodies.
macro_rules! unrolled {
    ($states:expr, $k:ident => $body:expr) => {
        match $states {
            2 => {
                let $k = 2;
                $body
            }
            3 => {
                let $k = 3;
                $body
            }
            4 => {
                let $k = 4;
                $body
            }
            $k => $body,
        }
    };
}
pub(crate) use unrolled;
