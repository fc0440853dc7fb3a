//! The best segmentation. The best path through slots would not be it: one length is many paths
//! through phases, and a censored segment has many ages. So this maximises over lengths, in one
//! pass that keeps only the segments that a path which may still win is made of.

use super::SemiChain;
use super::candidates::{Beginning, Candidates, Envelope, Window};
use crate::duration::Lengths;
use crate::simd::*;
use crate::step::{Decoder, Step};

/// Scores that leave out more emissions than this would lose digits to them.
const LARGEST_OFFSET: f64 = 4096.0;
const FEWEST_SEGMENTS_TO_SWEEP: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
struct Segment {
    start: usize,
    state: usize,
    /// The index of the segment before it. The first in the list stands for none.
    parent: usize,
}

/// One state's contest for the best segment. Its scores are short of `offset`, so that an
/// emission costs one addition.
struct Contest<'a> {
    lengths: &'a Lengths,
    candidates: Box<dyn Candidates>,
    offset: f64,
    /// The score of the segment that was under way at the start, but for its length; and a bound
    /// on what that length adds.
    opening: f64,
    opening_bound: f64,
    /// The best beginning for a segment that the end will cut off.
    closing: Beginning,
}

pub struct Viterbi<'a> {
    model: &'a SemiChain,
    /// For each `LANES` states, the jumps into them from each state.
    log_jumps: Vec<Lanes>,
    contests: Vec<Contest<'a>>,
    /// For each state, the best way to begin at the next position, and to end at the last.
    begins: Vec<Beginning>,
    ends: Vec<Beginning>,
    segments: Vec<Segment>,
    /// Where each of the `ends` is among the segments, if it is.
    recorded: Vec<usize>,
    next_sweep: usize,
    position: usize,
    length: usize,
    /// What has been taken out of all scores.
    shift: f64,
}

impl Contest<'_> {
    fn clear(&mut self) {
        self.candidates.clear();
        (self.offset, self.opening_bound) = (0.0, 0.0);
        (self.opening, self.closing) = (f64::NEG_INFINITY, Beginning::NONE);
    }

    /// Returns the best segment that ends here.
    fn advance(&mut self, mut beginning: Beginning, density: f64, length: usize) -> Beginning {
        if density == f64::NEG_INFINITY {
            self.clear();
            return Beginning::NONE;
        }
        beginning.score -= self.offset;
        self.offer_closing(beginning, length);
        let mut best = self.candidates.best_after(beginning, length);
        if self.opening + self.opening_bound > best.score {
            self.opening_bound = self.lengths.log_survival(beginning.position + 1);
            let score = self.opening + self.opening_bound;
            if score > best.score {
                best = Beginning {
                    score,
                    ..Beginning::NONE
                };
            }
        }
        self.offset += density;
        best.score += self.offset;
        if self.offset < -LARGEST_OFFSET {
            let offset = std::mem::take(&mut self.offset);
            self.candidates.revise(&mut |score, _| *score += offset);
            self.opening += offset;
            self.closing.score += offset;
        }
        best
    }

    fn closing_score(&self, beginning: &Beginning, length: usize) -> f64 {
        beginning.score + self.lengths.log_survival(length - beginning.position)
    }

    /// Survival falls with length, but never faster than by one failure a position. Those two
    /// bounds settle nearly every comparison.
    fn offer_closing(&mut self, new: Beginning, length: usize) {
        let old = self.closing;
        let may_win = || match self.lengths {
            Lengths::Bounded(table) => length - new.position <= table.log_pmf.len(),
            Lengths::Unbounded(trials) => {
                new.score - (new.position - old.position) as f64 * trials.log_failure > old.score
            }
        };
        if new.score > old.score
            || (may_win() && self.closing_score(&new, length) > self.closing_score(&old, length))
        {
            self.closing = new;
        }
    }

    /// The best segment that is cut off at the end.
    fn cut_off(&self, length: usize) -> Beginning {
        let closing = self.closing_score(&self.closing, length);
        let spanning = self.opening + self.lengths.log_spanning(length);
        Beginning {
            score: closing.max(spanning) + self.offset,
            ..if spanning > closing {
                Beginning::NONE
            } else {
                self.closing
            }
        }
    }
}

impl<'a> Viterbi<'a> {
    pub fn new(model: &'a SemiChain) -> Self {
        let contest = |lengths: &'a Lengths| Contest {
            lengths,
            candidates: match lengths {
                Lengths::Bounded(table) => Box::new(Window::new(table)),
                Lengths::Unbounded(trials) => Box::new(Envelope::new(*trials)),
            },
            offset: 0.0,
            opening: 0.0,
            opening_bound: 0.0,
            closing: Beginning::NONE,
        };
        let states = model.states.len();
        let jumps = |index: usize| {
            let row = &model.jumps_from(index % states)[index / states * LANES..];
            Lanes(std::array::from_fn(|lane| {
                row.get(lane).unwrap_or(&0.0).ln()
            }))
        };
        Self {
            model,
            log_jumps: (0..states.div_ceil(LANES) * states).map(jumps).collect(),
            contests: model
                .states
                .iter()
                .map(|state| contest(&state.lengths))
                .collect(),
            begins: vec![Beginning::NONE; states],
            ends: vec![Beginning::NONE; states],
            segments: Vec::new(),
            recorded: vec![0; states],
            next_sweep: 0,
            position: 0,
            length: 0,
            shift: 0.0,
        }
    }

    /// Finds each state's best beginning after the present ends, and records the ends used.
    fn jump(&mut self) {
        self.recorded.fill(0);
        let columns = self.log_jumps.chunks_exact(self.ends.len());
        for (begins, jumps) in self.begins.chunks_mut(LANES).zip(columns) {
            let [scores, sources] = vectorised!(simd => best_sources(simd, &self.ends, jumps));
            for (begin, (score, source)) in
                begins.iter_mut().zip(scores.0.into_iter().zip(sources.0))
            {
                let source = source as usize;
                if self.recorded[source] == 0 {
                    self.recorded[source] = self.segments.len();
                    self.segments.push(Segment::new(source, &self.ends[source]));
                }
                *begin = Beginning {
                    position: self.position,
                    score,
                    parent: self.recorded[source],
                };
            }
        }
    }

    fn visit_parents(&mut self, mut visit: impl FnMut(&mut usize)) {
        for (contest, begin) in self.contests.iter_mut().zip(&mut self.begins) {
            contest.candidates.revise(&mut |_, parent| visit(parent));
            visit(&mut contest.closing.parent);
            visit(&mut begin.parent);
        }
    }

    /// Drops the segments that no candidate descends from.
    fn sweep(&mut self) {
        let mut needed = vec![false; self.segments.len()];
        self.visit_parents(|parent| needed[*parent] = true);
        for (index, segment) in self.segments.iter().enumerate().rev() {
            needed[segment.parent] |= needed[index];
        }
        let (mut moved_to, mut kept) = (vec![0; needed.len()], 1);
        for index in (1..needed.len()).filter(|&index| needed[index]) {
            let segment = self.segments[index];
            let parent = moved_to[segment.parent];
            (self.segments[kept], moved_to[index]) = (Segment { parent, ..segment }, kept);
            kept += 1;
        }
        self.segments.truncate(kept);
        self.visit_parents(|parent| *parent = moved_to[*parent]);
        self.next_sweep = 2 * kept + FEWEST_SEGMENTS_TO_SWEEP;
    }
}

/// For each lane's state, the best score of an end and a jump, and the state that it comes from.
#[inline(always)]
fn best_sources<S: Simd>(simd: S, ends: &[Beginning], jumps: &[Lanes]) -> [Lanes; 2] {
    let (mut best, mut source) = (splat(simd, f64::NEG_INFINITY), splat(simd, 0.0));
    let mut index = source;
    for (end, jumps) in ends.iter().zip(jumps) {
        let score = jumps.load(simd) + end.score;
        source = score.simd_gt(best).select(index, source);
        best = best.max(score);
        index += 1.0;
    }
    [best.into(), source.into()]
}

impl Segment {
    fn new(state: usize, beginning: &Beginning) -> Self {
        Self {
            start: beginning.position,
            state,
            parent: beginning.parent,
        }
    }
}

impl Decoder for Viterbi<'_> {
    fn open(&mut self, length: usize) {
        (self.position, self.length, self.shift) = (0, length, 0.0);
        self.segments.clear();
        self.segments.push(Segment::default());
        self.next_sweep = FEWEST_SEGMENTS_TO_SWEEP;
        self.begins.fill(Beginning::NONE);
        let firsts = self.begins.iter_mut().zip(self.model.chain.start());
        for (contest, (begin, &first)) in self.contests.iter_mut().zip(firsts) {
            contest.clear();
            if self.model.censored {
                contest.opening = first - contest.lengths.mean().ln();
            } else {
                begin.score = first;
            }
        }
    }

    fn push(&mut self, log_densities: &[f64]) {
        let largest = log_densities.iter().copied().fold(f64::MIN, f64::max);
        self.shift += largest;
        for (state, contest) in self.contests.iter_mut().enumerate() {
            let density = log_densities[state] - largest;
            self.ends[state] = contest.advance(self.begins[state], density, self.length);
        }
        self.position += 1;
        self.jump();
        if self.segments.len() > self.next_sweep {
            self.sweep();
        }
    }

    fn close(&mut self, path: &mut [i32]) -> f64 {
        if self.model.censored {
            self.ends = self
                .contests
                .iter()
                .map(|contest| contest.cut_off(self.length))
                .collect();
        }
        let better = |a: usize, b: usize| {
            if self.ends[b].score > self.ends[a].score {
                b
            } else {
                a
            }
        };
        let state = (0..self.ends.len()).fold(0, better);
        let (mut segment, mut end) = (Segment::new(state, &self.ends[state]), path.len());
        while end > 0 && self.ends[state].score > f64::NEG_INFINITY {
            path[segment.start..end].fill(segment.state as i32);
            (end, segment) = (segment.start, self.segments[segment.parent]);
        }
        self.ends[state].score + self.shift
    }
}
