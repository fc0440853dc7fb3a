//! Independent marks that are absent (0), present (1) or missing (2).
//!
//! Most marks are absent, so a row starts as all absent and is corrected for the others.

use rand::RngExt;

use super::discrete::{self, Discrete, add_scaled};
use super::marks::{MARKS_A_BYTE, pack, set_bits};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::Result;
use crate::infer::arithmetic::LEAST_POSTERIOR;
use crate::random::Random;
use crate::simd::*;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// Observations are packed rows (see `marks`). The statistics hold each state's weight of all
/// rows, and then of those with each bit set.
pub struct Bernoulli {
    shape: Shape,
    probabilities: Vec<f64>,
    /// Each state's log-probability of the empty row, but for the marks that it is certain of,
    /// whose -inf could not be taken back.
    empty: Vec<f64>,
    /// What each bit adds to that, in vectors of states.
    changes: Vec<Lanes>,
    /// The states that have such marks, each with a packed row of them.
    certain: Vec<(usize, Vec<u8>)>,
}

impl Bernoulli {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let [probabilities] = shape.unpack(parameters, [shape.width])?;
        let vectors = shape.states.div_ceil(LANES);
        let mut empty = vec![0.0; shape.states];
        let mut changes = vec![Lanes::default(); 2 * shape.width * vectors];
        for (mark, changes) in changes.chunks_exact_mut(2 * vectors).enumerate() {
            for state in 0..shape.states {
                let probability = probabilities[state * shape.width + mark];
                let absent = if probability < 1.0 {
                    (1.0 - probability).ln()
                } else {
                    0.0
                };
                empty[state] += absent;
                changes[state / LANES].0[state % LANES] = probability.ln() - absent;
                changes[vectors + state / LANES].0[state % LANES] = -absent;
            }
        }
        let packed = |(state, own): (usize, &[f64])| {
            own.contains(&1.0).then(|| {
                let marks: Vec<u8> = own.iter().map(|&p| u8::from(p == 1.0)).collect();
                let mut row = vec![0; marks.len().div_ceil(MARKS_A_BYTE)];
                pack(&marks, &mut row);
                (state, row)
            })
        };
        let of_states = probabilities.chunks_exact(shape.width).enumerate();
        let certain = of_states.filter_map(packed).collect();
        Ok(Self {
            shape,
            probabilities,
            empty,
            changes,
            certain,
        })
    }

    #[inline(always)]
    fn sum_changes<S: Simd>(&self, simd: S, row: &[u8], out: &mut [f64]) {
        let vectors = out.len().div_ceil(LANES);
        out.copy_from_slice(&self.empty);
        set_bits(
            row,
            self.shape.width,
            #[inline(always)]
            |first, bits| {
                let mut done = 0;
                while done < vectors {
                    let table = &self.changes[first * vectors + done..];
                    let out = &mut out[done * LANES..];
                    done += match vectors - done {
                        1 => sum_rows::<S, 1>(simd, table, vectors, bits, out),
                        2 | 3 => sum_rows::<S, 2>(simd, table, vectors, bits, out),
                        _ => sum_rows::<S, 4>(simd, table, vectors, bits, out),
                    };
                }
            },
        );
        for (state, certain) in &self.certain {
            let mut absent = 0;
            for (bits, certain) in row.iter().zip(certain) {
                absent |= !(bits | bits >> 1) & certain;
            }
            if absent != 0 {
                out[*state] = f64::NEG_INFINITY;
            }
        }
    }
}

/// Adds `N` vectors from each of some `rows` of a table, keeping the sums in registers.
#[inline(always)]
fn sum_rows<S: Simd, const N: usize>(
    simd: S,
    table: &[Lanes],
    stride: usize,
    rows: &[u16],
    out: &mut [f64],
) -> usize {
    let mut sums = [splat(simd, 0.0); N];
    for &row in rows {
        let terms = &table[usize::from(row) * stride..][..N];
        for vector in 0..N {
            sums[vector] += terms[vector].load(simd);
        }
    }
    for (vector, sum) in sums.into_iter().enumerate() {
        add_scaled(&mut out[vector * LANES..], 1.0, &sum.to_array());
    }
    N
}

/// Adds `N` weights to each of some `rows` of a table. With many marks few states are likely, and
/// the others are passed over.
#[inline(always)]
fn add_to_rows<const N: usize>(
    table: &mut [f64],
    stride: usize,
    rows: &[u16],
    weights: &[f64],
) -> usize {
    let weights = weights.as_chunks::<N>().0[0];
    if weights.iter().any(|&weight| weight > LEAST_POSTERIOR) {
        for &row in rows {
            let sums = &mut table[usize::from(row) * stride..][..N];
            for state in 0..N {
                sums[state] += weights[state];
            }
        }
    }
    N
}

impl Family for Bernoulli {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        (1 + 2 * self.shape.width) * self.shape.states
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        discrete::source(self, observations)
    }

    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        let mut probabilities = self.probabilities.clone();
        for (index, probability) in probabilities
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| !fixed[0][*index])
        {
            let (state, mark) = (index / self.shape.width, index % self.shape.width);
            let [all, present, missing] = [0, 1 + 2 * mark, 2 + 2 * mark]
                .map(|term| statistics[term * self.shape.states + state]);
            // What is left of a mark that is always missing is rounding.
            let seen = if all - missing > LEAST_WEIGHT * missing {
                all - missing
            } else {
                0.0
            };
            *probability = estimator
                .proportion(present.min(seen), seen)
                .unwrap_or(*probability);
        }
        Ok([probabilities].into())
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        path.emit_columns(self.shape.width, out, |index| {
            Some(f64::from(
                random.random::<f64>() < self.probabilities[index],
            ))
        })
    }
}

impl Discrete for Bernoulli {
    type Value = u8;

    fn row_len(&self) -> usize {
        self.shape.width.div_ceil(MARKS_A_BYTE)
    }

    fn log_densities(&self, row: &[u8], out: &mut [f64]) {
        vectorised!(simd => self.sum_changes(simd, row, out));
    }

    #[inline(always)]
    fn accumulate(&self, row: &[u8], weights: &[f64], statistics: &mut [f64]) {
        let states = weights.len();
        add_scaled(statistics, 1.0, weights);
        set_bits(
            row,
            self.shape.width,
            #[inline(always)]
            |first, bits| {
                let mut done = 0;
                while done < states {
                    let (table, weights) = (
                        &mut statistics[(1 + first) * states + done..],
                        &weights[done..],
                    );
                    done += match states - done {
                        1 => add_to_rows::<1>(table, states, bits, weights),
                        2 | 3 => add_to_rows::<2>(table, states, bits, weights),
                        4..8 => add_to_rows::<4>(table, states, bits, weights),
                        _ => add_to_rows::<8>(table, states, bits, weights),
                    };
                }
            },
        );
    }
}
