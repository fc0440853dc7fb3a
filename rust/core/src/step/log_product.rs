//! A sparse matrix applied to logarithms, with one `exp` for each input and none for each weight.
//!
//! Inputs and weights are split into a whole power of two and a fraction near one. A term's share
//! of the largest is then the product of the fractions and of a power made from bits alone.

use std::cell::Cell;
use std::f64::consts::{LN_2, LOG2_E};

use super::operator::Edge;
use crate::simd::math::{exp_in_range, ln, power_of_two};
use crate::simd::*;

/// Terms further below the largest are raised to this, which changes no sum.
const LEAST_TWOS: f64 = -500.0;

thread_local! {
    static SPLIT_INPUTS: Cell<Vec<[Lanes; 2]>> = Cell::default();
}

/// The power of two and the fraction whose product has this finite logarithm.
pub fn split(log: f64) -> [f64; 2] {
    let twos = (log * LOG2_E).round();
    [twos, twos.mul_add(-LN_2, log).exp()]
}

#[inline(always)]
fn split_lanes<S: Simd>(simd: S, log: Vector<S>) -> [Lanes; 2] {
    let twos = (log * LOG2_E).round_ties_even();
    // Of -inf, and of logarithms too large to have a fraction, nothing sensible is left.
    let rest = twos.mul_add(-LN_2, log);
    let rest = rest.abs().simd_le(1.0).select(rest, splat(simd, 0.0));
    [twos.into(), exp_in_range(simd, rest).into()]
}

#[inline(always)]
pub fn apply<S: Simd>(
    simd: S,
    outputs: &[Vec<Edge>],
    inputs: &[Lanes],
    mut emit: impl FnMut(usize, Vector<S>),
) {
    let mut parts = SPLIT_INPUTS.take();
    parts.clear();
    for input in inputs {
        parts.push(split_lanes(simd, input.load(simd)));
    }
    for (output, edges) in outputs.iter().enumerate() {
        let sum = match &edges[..] {
            [only] => inputs[only.input].load(simd) + only.weight,
            edges => sum(simd, edges, &parts),
        };
        emit(output, sum);
    }
    SPLIT_INPUTS.set(parts);
}

#[inline(always)]
fn sum<S: Simd>(simd: S, edges: &[Edge], inputs: &[[Lanes; 2]]) -> Vector<S> {
    let mut most = splat(simd, f64::NEG_INFINITY);
    for edge in edges {
        most = most.max(inputs[edge.input][0].load(simd) + edge.split[0]);
    }
    let (finite_most, mut sum) = (most.max(f64::MIN), splat(simd, 0.0));
    for edge in edges {
        let [twos, fraction] = &inputs[edge.input];
        let below = (twos.load(simd) + edge.split[0] - finite_most).max(LEAST_TWOS);
        sum = (power_of_two(below) * fraction.load(simd)).mul_add(edge.split[1], sum);
    }
    most.mul_add(LN_2, ln(simd, sum))
}
