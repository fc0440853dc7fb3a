//! Calls the positions whose counts are too high for a Poisson background.

use rustc_hash::FxHashMap;
use statrs::function::gamma::gamma_lr;

use crate::parallel::{Cancel, Cancelled, map_tasks};

/// The call of a position whose count is NaN.
pub const MISSING: u8 = 2;
/// Counts below this find their limit without hashing.
const COMMON_COUNTS: usize = 256;
/// Greater counts are judged as this one: near 2^64, the gamma function's series never ends.
const LARGEST_COUNT: u64 = 1 << 31;

pub struct Rule {
    /// A count is called when the chance of a greater one is below this.
    pub tail: f64,
    /// Take the chance of an equal or greater count instead.
    pub strict: bool,
    /// The least count, as a multiple of the expected one.
    pub min_fold: f64,
    pub min_count: f64,
    /// Added to each position of the control.
    pub pseudocount: f64,
    /// Positions on each side over which the control is summed.
    pub flank: usize,
}

impl Rule {
    /// `count` is called where the expected count is at most this.
    fn greatest_mean(&self, count: u64) -> f64 {
        let count = count as f64;
        if count < self.min_count.max(1.0) {
            return f64::NEG_INFINITY;
        }
        // P(X >= n) is the regularised lower incomplete gamma function, and rises with the mean.
        let n = if self.strict { count } else { count + 1.0 };
        let (mut low, mut high) = (0.0, n + 10.0 * n.sqrt() + 40.0);
        for _ in 0..64 {
            let middle = (low + high) / 2.0;
            match gamma_lr(n, middle) < self.tail {
                true => low = middle,
                false => high = middle,
            }
        }
        low.min(count / self.min_fold)
    }

    /// The control's sum around each position, cut at the ends of the sequence.
    fn window_sums(&self, control: &[f32]) -> impl Iterator<Item = f64> {
        let at = |position: usize| {
            let value = control.get(position);
            value.map_or(0.0, |&value| f64::from(value) + self.pseudocount)
        };
        let flank = self.flank.min(control.len());
        let mut sum: f64 = (0..flank).map(at).sum();
        (0..control.len()).map(move |position| {
            sum += at(position + flank) - at(position.wrapping_sub(flank + 1));
            sum
        })
    }
}

/// `Rule::greatest_mean`, worked out once for each count that occurs.
struct Limits<'a> {
    rule: &'a Rule,
    common: [Option<f64>; COMMON_COUNTS],
    rare: FxHashMap<u64, f64>,
}

impl Limits<'_> {
    #[inline]
    fn call(&mut self, count: f32, mean: f64) -> u8 {
        if count.is_nan() {
            return MISSING;
        }
        let whole = (count as u64).min(LARGEST_COUNT);
        let work_out = || self.rule.greatest_mean(whole);
        let limit = match self.common.get_mut(whole as usize) {
            Some(limit) => limit.get_or_insert_with(work_out),
            None => self.rare.entry(whole).or_insert_with(work_out),
        };
        u8::from(mean <= *limit)
    }
}

/// One sequence's counts, and a control of the same length if there is one.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    pub counts: &'a [f32],
    pub control: Option<&'a [f32]>,
}

/// The sum of the counts that are not NaN, and of their weights.
fn totals(counts: &[f32], weights: impl Iterator<Item = f64>) -> (f64, f64) {
    let known = counts.iter().zip(weights).filter(|(c, _)| !c.is_nan());
    known.fold((0.0, 0.0), |(counts, weights), (&count, weight)| {
        (counts + f64::from(count), weights + weight)
    })
}

/// Calls each position 0, 1 or `MISSING`. The expected count is the mean of all sequences or, with
/// a control, its window sum scaled to the same total.
pub fn call(
    sequences: &[Sequence],
    rule: &Rule,
    cancel: &Cancel,
) -> Result<Vec<Vec<u8>>, Cancelled> {
    let sums = map_tasks(sequences.to_vec(), |Sequence { counts, control }| {
        cancel.check().map(|()| match control {
            Some(control) => totals(counts, rule.window_sums(control)),
            None => totals(counts, std::iter::repeat(1.0)),
        })
    })?;
    let total: f64 = sums.iter().map(|sum| sum.0).sum();
    let weight: f64 = sums.iter().map(|sum| sum.1).sum();
    let scale = if weight == 0.0 { 0.0 } else { total / weight };
    map_tasks(sequences.to_vec(), |Sequence { counts, control }| {
        let mut limits = Limits {
            rule,
            common: [None; COMMON_COUNTS],
            rare: FxHashMap::default(),
        };
        let counts = counts.iter();
        cancel.check().map(|()| match control {
            Some(control) => (counts.zip(rule.window_sums(control)))
                .map(|(&count, window)| limits.call(count, window * scale))
                .collect(),
            None => counts.map(|&count| limits.call(count, scale)).collect(),
        })
    })
}
