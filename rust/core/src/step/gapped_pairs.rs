//! Counts the pairs of states across each gap, for a smoothed batch.

use super::Trellis;
use crate::infer::arithmetic::{Arithmetic, Log, Mode, Scaled};
use crate::infer::codes::LaneCodes;
use crate::simd::transpose::transposed_pair;
use crate::simd::*;

/// A batch's places, each `step × LANES + lane`, grouped by the gap that follows them, so that a
/// gap's sums can stay in registers.
pub struct Pairs<'a> {
    states: usize,
    places: Vec<u32>,
    /// Where each gap's `places` end.
    ends: Vec<u32>,
    before: &'a [Lanes],
    /// For each vector of neighbouring states, its value after each place.
    after: Vec<Lanes>,
}

impl<'a> Pairs<'a> {
    pub fn new(
        states: usize,
        steps: usize,
        codes: &LaneCodes,
        gaps: usize,
        trellis: &'a Trellis,
    ) -> Self {
        let (mut ends, mut places) = (vec![0; gaps], vec![0; steps * LANES]);
        codes.each_step(0..steps, |gaps, _| {
            gaps.iter().for_each(|&gap| ends[gap as usize] += 1);
        });
        let mut total = 0;
        for end in &mut ends {
            (*end, total) = (total, total + *end);
        }
        codes.each_step(0..steps, |gaps, step| {
            for (lane, gap) in gaps.into_iter().enumerate() {
                places[ends[gap as usize] as usize] = (step * LANES + lane) as u32;
                ends[gap as usize] += 1;
            }
        });
        let ratios = &trellis.emissions[states..][..steps * states];
        Self {
            states,
            places,
            ends,
            before: &trellis.forward[..steps * states],
            after: vectorised!(simd => by_place(simd, states, ratios)),
        }
    }

    /// `matrices` and `counts` run over gaps, then input states, then vectors of output states.
    pub fn count(&self, mode: Mode, matrices: &[Lanes], counts: &mut [f64]) {
        let counts = counts.as_chunks_mut().0;
        vectorised!(simd => match (mode, self.states) {
            (Mode::Log | Mode::Max, _) => self.add::<_, Log, 1>(simd, matrices, counts),
            (_, 1) => self.add::<_, Scaled, 1>(simd, matrices, counts),
            (_, 2 | 4) => self.add::<_, Scaled, 2>(simd, matrices, counts),
            (_, 3) => self.add::<_, Scaled, 3>(simd, matrices, counts),
            (_, 5 | 7..=10) => self.add::<_, Scaled, 5>(simd, matrices, counts),
            _ => self.add::<_, Scaled, 6>(simd, matrices, counts),
        });
    }

    /// Takes `N` input states at a time. The last `N` may repeat some.
    #[inline(always)]
    fn add<S: Simd, A: Arithmetic, const N: usize>(
        &self,
        simd: S,
        matrices: &[Lanes],
        counts: &mut [[f64; LANES]],
    ) {
        let (k, vectors, mut start) = (self.states, self.states.div_ceil(LANES), 0);
        for (gap, &end) in self.ends.iter().enumerate() {
            let places = &self.places[std::mem::replace(&mut start, end as usize)..end as usize];
            if places.is_empty() {
                continue;
            }
            for (vector, after) in self.after.chunks_exact(self.places.len()).enumerate() {
                for wanted in (0..k).step_by(N) {
                    let first = wanted.min(k - N);
                    let entry = |row: usize| (gap * k + first + row) * vectors + vector;
                    let mut sums = [splat(simd, 0.0); N];
                    for &place in places {
                        let (step, lane) = (place as usize / LANES, place as usize % LANES);
                        let before = &self.before[step * k + first..][..N];
                        let after = after[place as usize].load(simd);
                        for row in 0..N {
                            let before = splat(simd, before[row].0[lane]);
                            sums[row] = if A::MODE == Mode::Scaled {
                                before.mul_add(after, sums[row])
                            } else {
                                let log = matrices[entry(row)].load(simd) + after + before;
                                sums[row] + A::probability(simd, log)
                            };
                        }
                    }
                    for row in 0..N {
                        if first + row >= wanted {
                            let (sum, count) = (sums[row], &mut counts[entry(row)]);
                            let pairs = match A::MODE {
                                Mode::Scaled => sum * matrices[entry(row)].load(simd),
                                Mode::Log | Mode::Max => sum,
                            };
                            *count = (Vector::load_array_ref(simd, count) + pairs).to_array();
                        }
                    }
                }
            }
        }
    }
}

/// Turns vectors of lanes into vectors of states. The last is filled up with zeros, which meet the
/// matrices' padding.
#[inline(always)]
fn by_place<S: Simd>(simd: S, states: usize, rows: &[Lanes]) -> Vec<Lanes> {
    let mut out = Vec::with_capacity(rows.len() / states * states.next_multiple_of(LANES));
    for first in (0..states).step_by(LANES) {
        let (mut square, width) = ([Lanes::default(); LANES], LANES.min(states - first));
        for row in rows.chunks_exact(states) {
            square[..width].copy_from_slice(&row[first..][..width]);
            for pair in 0..LANES / 2 {
                out.extend_from_slice(&transposed_pair(simd, &square, pair));
            }
        }
    }
    out
}
