//! A matrix applied to a vector of lanes, and the sums of products that count its transitions.

use super::log_product;
use crate::infer::arithmetic::{Arithmetic, LOG_LEAST_POSTERIOR, Mode, add_exp};
use crate::simd::*;

/// The most outputs whose sums fit in AVX2's registers together.
const WIDEST_PANEL: usize = 6;

pub enum Operator {
    /// Panels of neighbouring outputs, each stored input by input.
    Dense(Vec<f64>),
    /// For each output, its inputs and their weights.
    Sparse(Vec<Vec<Edge>>),
}

pub struct Edge {
    pub input: usize,
    pub weight: f64,
    /// For a logarithm, its parts; see `log_product`.
    pub split: [f64; 2],
}

/// An operator's slices. A loop that holds them need not read them anew after every store.
#[derive(Clone, Copy)]
pub enum Weights<'a> {
    Dense(&'a [f64]),
    Sparse(&'a [Vec<Edge>]),
}

/// The number of outputs in the next panel, chosen so that none is narrow.
#[inline(always)]
fn panel_width(outputs_left: usize) -> usize {
    match outputs_left {
        ..=WIDEST_PANEL => outputs_left,
        7 | 8 => 4,
        9 | 10 => 5,
        _ => WIDEST_PANEL,
    }
}

impl Operator {
    pub fn dense(states: usize, weight: impl Fn(usize, usize) -> f64) -> Self {
        let mut panels = Vec::with_capacity(states * states);
        let mut first = 0;
        while first < states {
            let outputs = first..first + panel_width(states - first);
            for input in 0..states {
                panels.extend(outputs.clone().map(|output| weight(input, output)));
            }
            first = outputs.end;
        }
        Self::Dense(panels)
    }

    /// Leaves out the weights that equal `zero`.
    pub fn sparse(states: usize, zero: f64, weight: impl Fn(usize, usize) -> f64) -> Self {
        let inputs = |output| {
            let all = (0..states).map(|input| (input, weight(input, output)));
            let edge = |(input, weight)| Edge {
                input,
                weight,
                split: log_product::split(weight),
            };
            all.filter(|&(_, weight)| weight != zero)
                .map(edge)
                .collect()
        };
        Self::Sparse((0..states).map(inputs).collect())
    }

    #[inline(always)]
    pub fn weights(&self) -> Weights<'_> {
        match self {
            Self::Dense(panels) => Weights::Dense(panels),
            Self::Sparse(outputs) => Weights::Sparse(outputs),
        }
    }
}

impl Weights<'_> {
    /// Calls `emit(output, sum over inputs of input × weight)` for each output in turn.
    #[inline(always)]
    pub fn apply<S: Simd, A: Arithmetic>(
        self,
        simd: S,
        inputs: &[Lanes],
        mut emit: impl FnMut(usize, Vector<S>),
    ) {
        let states = inputs.len();
        match self {
            Self::Dense(panels) if A::MODE != Mode::Log => {
                let mut first = 0;
                while first < states {
                    let (width, panel) = (panel_width(states - first), &panels[first * states..]);
                    match width {
                        1 => apply_panel::<S, A, 1>(simd, panel, inputs, first, &mut emit),
                        2 => apply_panel::<S, A, 2>(simd, panel, inputs, first, &mut emit),
                        3 => apply_panel::<S, A, 3>(simd, panel, inputs, first, &mut emit),
                        4 => apply_panel::<S, A, 4>(simd, panel, inputs, first, &mut emit),
                        5 => apply_panel::<S, A, 5>(simd, panel, inputs, first, &mut emit),
                        _ => {
                            apply_panel::<S, A, WIDEST_PANEL>(simd, panel, inputs, first, &mut emit)
                        }
                    }
                    first += width;
                }
            }
            Self::Dense(_) => unreachable!("sums of logarithms cost too much not to skip zeros"),
            Self::Sparse(outputs) if A::MODE == Mode::Log => {
                log_product::apply(simd, &outputs[..states], inputs, emit);
            }
            Self::Sparse(_) if states <= WIDEST_PANEL => {
                unreachable!("one panel is always dense")
            }
            Self::Sparse(outputs) => {
                for (output, edges) in outputs[..states].iter().enumerate() {
                    let sum = A::sum(
                        simd,
                        edges.len(),
                        #[inline(always)]
                        |edge| {
                            let Edge { input, weight, .. } = edges[edge];
                            A::times(inputs[input].load(simd), splat(simd, weight))
                        },
                    );
                    emit(output, sum);
                }
            }
        }
    }

    /// Adds the sum over steps and lanes of `before[i] × weight × after[j]` to `counts[i, j]`.
    /// The matrix holds the true probabilities, which scaled weights may exceed.
    #[inline(always)]
    pub fn count<S: Simd, A: Arithmetic>(
        self,
        simd: S,
        states: usize,
        matrix: &[f64],
        before: &[Lanes],
        after: &[Lanes],
        counts: &mut [f64],
    ) {
        match self {
            Self::Dense(_) => count_dense(simd, states, matrix, before, after, counts),
            Self::Sparse(outputs) => {
                let mut arrivals = Vec::new();
                for (to, edges) in outputs.iter().enumerate() {
                    // Labels and sharp emissions rule most states out at most steps.
                    arrivals.clear();
                    for first in (0..before.len()).step_by(states) {
                        if after[first + to].load(simd).simd_gt(A::ZERO).any_true() {
                            arrivals.push(first);
                        }
                    }
                    for &Edge {
                        input: from,
                        weight: log_weight,
                        ..
                    } in edges
                    {
                        let (index, mut sum) = (from * states + to, splat(simd, 0.0));
                        for first in &arrivals {
                            let (a, b) = (
                                before[first + from].load(simd),
                                after[first + to].load(simd),
                            );
                            match A::MODE {
                                Mode::Scaled => sum = a.mul_add(b * matrix[index], sum),
                                _ => add_exp(&mut sum, a + (b + log_weight), LOG_LEAST_POSTERIOR),
                            }
                        }
                        counts[index] += sum.reduce_sum();
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn apply_panel<S: Simd, A: Arithmetic, const N: usize>(
    simd: S,
    panel: &[f64],
    inputs: &[Lanes],
    first: usize,
    emit: &mut impl FnMut(usize, Vector<S>),
) {
    let panel = &panel.as_chunks::<N>().0[..inputs.len()];
    let mut sums = [inputs[0].load(simd); N];
    for output in 0..N {
        sums[output] = A::times(sums[output], splat(simd, panel[0][output]));
    }
    for index in 1..inputs.len() {
        let input = inputs[index].load(simd);
        for output in 0..N {
            sums[output] =
                A::times_plus(simd, input, splat(simd, panel[index][output]), sums[output]);
        }
    }
    for output in 0..N {
        emit(first + output, sums[output]);
    }
}

/// A matrix product over the steps, in tiles whose sums stay in registers.
#[inline(always)]
fn count_dense<S: Simd>(
    simd: S,
    states: usize,
    matrix: &[f64],
    before: &[Lanes],
    after: &[Lanes],
    counts: &mut [f64],
) {
    let side = |left: usize| if left == 4 { 2 } else { left.min(3) };
    let mut tile = Tile {
        states,
        from: 0,
        to: 0,
        matrix,
        before,
        after,
        counts,
    };
    while tile.from < states {
        let rows = side(states - tile.from);
        tile.to = 0;
        while tile.to < states {
            let columns = if (states - tile.to).is_multiple_of(3) {
                3
            } else {
                (states - tile.to).min(4)
            };
            match (rows, columns) {
                (3, 4) => tile.add::<S, 3, 4>(simd),
                (3, 3) => tile.add::<S, 3, 3>(simd),
                (2, 4) => tile.add::<S, 2, 4>(simd),
                (2, 3) => tile.add::<S, 2, 3>(simd),
                (2, 2) => tile.add::<S, 2, 2>(simd),
                (3, _) => tile.add::<S, 3, 1>(simd),
                (2, _) => tile.add::<S, 2, 1>(simd),
                _ => tile.add::<S, 1, 1>(simd),
            }
        }
        tile.from += rows;
    }
}

struct Tile<'a> {
    states: usize,
    from: usize,
    to: usize,
    matrix: &'a [f64],
    before: &'a [Lanes],
    after: &'a [Lanes],
    counts: &'a mut [f64],
}

impl Tile<'_> {
    /// Counts `R` by `C` transitions, and moves right.
    #[inline(always)]
    fn add<S: Simd, const R: usize, const C: usize>(&mut self, simd: S) {
        let register = S::f64s::LEN;
        let mut sums = [[S::f64s::splat(simd, 0.0); C]; R];
        let steps = self
            .before
            .chunks_exact(self.states)
            .zip(self.after.chunks_exact(self.states));
        for (before, after) in steps {
            let (before, after) = (&before[self.from..][..R], &after[self.to..][..C]);
            for part in 0..LANES / register {
                let lanes = part * register..(part + 1) * register;
                for column in 0..C {
                    let b = S::f64s::from_slice(simd, &after[column].0[lanes.clone()]);
                    for row in 0..R {
                        let a = S::f64s::from_slice(simd, &before[row].0[lanes.clone()]);
                        sums[row][column] = a.mul_add(b, sums[row][column]);
                    }
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            for (column, sum) in sums.iter().enumerate() {
                let index = (self.from + row) * self.states + self.to + column;
                self.counts[index] += self.matrix[index] * sum.reduce_sum();
            }
        }
        self.to += C;
    }
}
