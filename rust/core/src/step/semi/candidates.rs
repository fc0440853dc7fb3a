//! For one state, the beginnings from which the best segment may yet come.

use std::collections::VecDeque;

use crate::duration::{Table, Trials};
use crate::simd::*;

/// Longer segments have their probabilities computed each time.
const LONGEST_CACHED: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Beginning {
    pub position: usize,
    /// Of the best path up to here.
    pub score: f64,
    /// That path's last segment.
    pub parent: usize,
}

impl Beginning {
    pub const NONE: Self = Self {
        position: 0,
        score: f64::NEG_INFINITY,
        parent: 0,
    };
}

pub trait Candidates {
    /// Takes the beginning at this position, and returns the best of all for a segment that ends
    /// here, with the length's probability in its score. Positions from `horizon` never come.
    fn best_after(&mut self, beginning: Beginning, horizon: usize) -> Beginning;

    /// Visits the score and the parent of each.
    fn revise(&mut self, visit: &mut dyn FnMut(&mut f64, &mut usize));

    fn clear(&mut self);
}

/// All beginnings within the longest length.
pub struct Window {
    /// From the longest length down to the shortest.
    log_pmf: Vec<f64>,
    longest: usize,
    scores: Vec<f64>,
    parents: Vec<usize>,
}

impl Window {
    pub fn new(table: &Table) -> Self {
        let (shortest, longest) = table.support();
        Self {
            log_pmf: table.log_pmf[shortest - 1..longest]
                .iter()
                .rev()
                .copied()
                .collect(),
            longest,
            scores: Vec::new(),
            parents: Vec::new(),
        }
    }

    fn drop_expired(&mut self) {
        let expired = self.scores.len().saturating_sub(self.longest);
        self.scores.drain(..expired);
        self.parents.drain(..expired);
    }
}

impl Candidates for Window {
    fn best_after(&mut self, beginning: Beginning, _: usize) -> Beginning {
        if self.scores.len() > 2 * self.longest + 64 {
            self.drop_expired();
        }
        self.scores.push(beginning.score);
        self.parents.push(beginning.parent);
        let held = self.scores.len();
        let (first, absent) = (
            held.saturating_sub(self.longest),
            self.longest.saturating_sub(held),
        );
        let log_pmf = self.log_pmf.get(absent..).unwrap_or_default();
        let scores = &self.scores[first..][..log_pmf.len()];
        let (index, score) = vectorised!(simd => largest_sum(simd, scores, log_pmf));
        Beginning {
            position: beginning.position + first + index + 1 - held,
            score,
            parent: self.parents[first + index],
        }
    }

    fn revise(&mut self, visit: &mut dyn FnMut(&mut f64, &mut usize)) {
        self.drop_expired();
        (self.scores.iter_mut().zip(&mut self.parents))
            .for_each(|(score, parent)| visit(score, parent));
    }

    fn clear(&mut self) {
        self.scores.clear();
        self.parents.clear();
    }
}

/// The index and the value of the largest `a + b`.
#[inline(always)]
fn largest_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> (usize, f64) {
    let ((a_vectors, a_rest), (b_vectors, b_rest)) =
        (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut best = (0, f64::NEG_INFINITY);
    if !a_vectors.is_empty() {
        let (mut largest, mut place) = (splat(simd, f64::NEG_INFINITY), splat(simd, 0.0));
        let mut index = Lanes(std::array::from_fn(|lane| lane as f64)).load(simd);
        for (a, b) in a_vectors.iter().zip(b_vectors) {
            let sum = Vector::load_array_ref(simd, a) + Vector::load_array_ref(simd, b);
            place = sum.simd_gt(largest).select(index, place);
            largest = largest.max(sum);
            index += LANES as f64;
        }
        let top = largest.reduce_max();
        best = (
            largest.simd_eq(top).select(place, index).reduce_min() as usize,
            top,
        );
    }
    for (index, (a, b)) in (a.len() - a_rest.len()..).zip(a_rest.iter().zip(b_rest)) {
        if a + b > best.1 {
            best = (index, a + b);
        }
    }
    best
}

/// The beginnings that will be the best at some time, each with that time. A negative binomial is
/// log-concave, so one that has overtaken an older one stays ahead of it, at any length.
pub struct Envelope {
    trials: Trials,
    log_pmf: Vec<f64>,
    queue: VecDeque<(Beginning, usize)>,
}

impl Envelope {
    pub fn new(trials: Trials) -> Self {
        Self {
            trials,
            log_pmf: Vec::new(),
            queue: VecDeque::new(),
        }
    }

    #[inline(always)]
    fn score(&mut self, beginning: &Beginning, end: usize) -> f64 {
        let index = end - beginning.position;
        beginning.score
            + self
                .log_pmf
                .get(index)
                .copied()
                .unwrap_or_else(|| self.uncached(index))
    }

    #[cold]
    fn uncached(&mut self, index: usize) -> f64 {
        if self.log_pmf.len() < LONGEST_CACHED {
            self.log_pmf
                .push(self.trials.log_pmf(self.log_pmf.len() + 1));
        }
        self.trials.log_pmf(index + 1)
    }

    /// The first position from `earliest` at which `new` is ahead of `old`, or else `horizon`.
    fn overtaking(
        &mut self,
        old: &Beginning,
        new: &Beginning,
        earliest: usize,
        horizon: usize,
    ) -> usize {
        let lead = new.score - (new.position - old.position) as f64 * self.trials.log_failure;
        if lead <= old.score {
            return horizon;
        }
        // Doubles the stride until it passes that position, and then halves it.
        let (mut low, mut high, mut stride) = (earliest, horizon, 1);
        while low < high {
            let probe = (low + stride - 1).min(low.midpoint(high));
            if self.score(new, probe) > self.score(old, probe) {
                high = probe;
            } else {
                (low, stride) = (probe + 1, (2 * stride).min(horizon));
            }
        }
        low
    }

    fn insert(&mut self, new: Beginning, horizon: usize) {
        let mature = new.position + self.trials.successes - 1;
        let mut from = mature;
        while let Some(&(old, old_from)) = self.queue.back() {
            from = self.overtaking(&old, &new, mature.max(old_from), horizon);
            if from > old_from {
                break;
            }
            self.queue.pop_back();
        }
        if from < horizon {
            self.queue.push_back((new, from));
        }
    }
}

impl Candidates for Envelope {
    fn best_after(&mut self, beginning: Beginning, horizon: usize) -> Beginning {
        let now = beginning.position;
        if beginning.score > f64::NEG_INFINITY {
            self.insert(beginning, horizon);
        }
        while self.queue.get(1).is_some_and(|&(_, from)| from <= now) {
            self.queue.pop_front();
        }
        let Some(&(best, _)) = self.queue.front() else {
            return Beginning::NONE;
        };
        Beginning {
            score: self.score(&best, now),
            ..best
        }
    }

    fn revise(&mut self, visit: &mut dyn FnMut(&mut f64, &mut usize)) {
        for (beginning, _) in &mut self.queue {
            visit(&mut beginning.score, &mut beginning.parent);
        }
    }

    fn clear(&mut self) {
        self.queue.clear();
    }
}
