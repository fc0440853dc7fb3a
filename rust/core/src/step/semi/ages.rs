//! The clock of a bounded duration. A slot holds the segments of one age: the weight of their
//! beginning times the growth since, where a step's growth is its emission over its normaliser.
//! The duration's own probabilities enter only in sums, so its tail may be as thin as it likes.
//!
//! All ages are visited once for each `TILE` steps. Between visits, only what is due to end
//! within the tile is kept up to date.
//!
//! Scaled slots may underflow. That loses less than `NEGLIGIBLE`, which cannot grow to matter to a
//! trusted end while no segment grows by more than `MOST_GROWTH`. The vector handed to the next
//! block is made from logarithms, and loses nothing.

use crate::duration::Table;
use crate::infer::arithmetic::{Arithmetic, Mode, Trust};
use crate::simd::math::exp;
use crate::simd::*;
use crate::step::at_least;

const TILE: usize = 4;
const NEGLIGIBLE: f64 = 1e-280;
const MOST_GROWTH: f64 = 1e60;

/// Arrays start at length one, and run a tile past the longest.
pub struct Ages {
    pub pmf: Vec<f64>,
    pub survival: Vec<f64>,
    /// For each age at the start of a tile, the share that ends at each of its steps, and after.
    shares: Vec<[f64; TILE + 1]>,
    /// For each length, the chances that a segment which has reached it ends there, and goes on.
    fates: Vec<[f64; 2]>,
    pub longest: usize,
    /// The number of ages that are too young to end within a tile.
    young: usize,
    least_probability: f64,
}

/// Arrays over segments run back in time, from the one that begins after the last step. The ages
/// at a step are therefore a slice, which starts `steps - step` in.
#[derive(Clone, Default)]
pub struct Track {
    pub steps: usize,
    /// Before the first step, the entry vector and ones.
    pub begins: Vec<Lanes>,
    pub growth: Vec<Lanes>,
    /// The segments' weights at the start of the tile.
    weights: Vec<Lanes>,
    /// The weight due to end at each step of the tile, and after it. Going back, the ratio of
    /// posterior to weight for those ends.
    due: [Lanes; TILE + 1],
    /// By step, what was due when its tile started.
    inherited: Vec<Lanes>,
    bounds: Bounds,
    /// For each segment, the posterior that it lasts until the present step or longer.
    posteriors: Vec<Lanes>,
    /// By length.
    counts: Vec<Lanes>,
    cut_counts: Vec<Lanes>,
}

/// What decides whether scaled weights can be trusted.
#[derive(Clone, Default)]
struct Bounds {
    /// Below every term of an end that is not zero; itself zero once one may have been lost.
    least: Lanes,
    /// Above the growth of all segments that began in this period of the longest length, and in
    /// the one before.
    most: [Lanes; 2],
    period_end: usize,
}

/// Keeps subnormal numbers out.
#[inline(always)]
fn flush<S: Simd, A: Arithmetic>(simd: S, weight: Vector<S>) -> Vector<S> {
    if A::MODE == Mode::Scaled {
        (weight.simd_gt(NEGLIGIBLE)).select(weight, splat(simd, 0.0))
    } else {
        weight
    }
}

impl Ages {
    pub fn new(mode: Mode, table: &Table) -> Self {
        let (shortest, longest) = table.support();
        let convert = |logs: &[f64]| -> Vec<f64> {
            let padded = logs[..longest].iter().chain(&[f64::NEG_INFINITY; TILE + 1]);
            let weight = |&log: &f64| match mode {
                Mode::Scaled if log < NEGLIGIBLE.ln() => 0.0,
                Mode::Scaled => log.exp(),
                _ => log,
            };
            padded.map(weight).collect()
        };
        let fate = |index: usize| {
            let beyond = *table
                .log_survival
                .get(index + 1)
                .unwrap_or(&f64::NEG_INFINITY);
            [table.log_pmf[index], beyond].map(|log| (log - table.log_survival[index]).exp())
        };
        let possible = table.log_pmf.iter().copied().filter(|log| log.is_finite());
        let (pmf, survival) = (convert(&table.log_pmf), convert(&table.log_survival));
        let shares = |age: usize| {
            std::array::from_fn(|ahead| if ahead < TILE { &pmf } else { &survival }[age + ahead])
        };
        Self {
            shares: (0..longest).map(shares).collect(),
            pmf,
            survival,
            fates: (0..longest).map(fate).collect(),
            longest,
            young: shortest.saturating_sub(TILE).max(1),
            least_probability: possible.fold(0.0, f64::min).exp(),
        }
    }

    /// Returns the weight of the segments that are under way.
    #[inline(always)]
    pub fn open<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        entry: &[Lanes],
        steps: usize,
    ) -> Vector<S> {
        let len = steps + self.longest;
        track.steps = steps;
        at_least(&mut track.inherited, steps + TILE);
        at_least(&mut track.growth, len)[steps..].fill(Lanes::splat(A::ONE));
        let begins = &mut at_least(&mut track.begins, len)[steps..];
        let (mut least, mut most) = (splat(simd, 1.0), splat(simd, 1.0));
        for (begin, entry) in begins.iter_mut().zip(entry) {
            let log = entry.load(simd);
            *begin = *entry;
            if A::MODE == Mode::Scaled {
                let weight = exp(simd, log.min(2.0 * MOST_GROWTH.ln()));
                least = (log.simd_gt(f64::NEG_INFINITY)).select(least.min(weight), least);
                most = most.max(weight);
                *begin = weight.into();
            }
        }
        track.bounds = Bounds {
            least: flush::<S, A>(simd, least * self.least_probability).into(),
            most: [most.into(); 2],
            period_end: self.longest,
        };
        at_least(&mut track.weights, len)[steps..].copy_from_slice(begins);
        self.start_tile::<S, A>(simd, track, 0);
        A::total(simd, &track.due)
    }

    /// Brings the weights of the earlier segments up to this step, and sums what is due of them.
    #[inline(always)]
    fn start_tile<S: Simd, A: Arithmetic>(&self, simd: S, track: &mut Track, step: usize) {
        let now = track.steps - step;
        let weights = &mut track.weights[now..][..self.longest];
        let recent = if step == 0 {
            1
        } else {
            (TILE + 1).min(self.longest)
        };
        let mut growth = splat(simd, A::ONE);
        let mut due = [splat(simd, A::ZERO); TILE + 1];
        for age in 1..recent {
            growth = A::times(growth, track.growth[now + age].load(simd));
            let weight = A::times(growth, track.begins[now + age].load(simd));
            weights[age] = weight.into();
            add_due::<S, A>(simd, &mut due, weight, &self.shares[age]);
        }
        let first_old = self.young.max(recent);
        let (young, old) = weights[recent..].split_at_mut(first_old - recent);
        for weight in &mut *young {
            *weight = flush::<S, A>(simd, A::times(weight.load(simd), growth)).into();
        }
        let whole = splat(simd, self.survival[0]);
        due[TILE] = A::times_plus(simd, A::total(simd, young), whole, due[TILE]);
        let shares = &self.shares[first_old..][..old.len()];
        for (stored, shares) in old.iter_mut().zip(shares) {
            let weight = A::times(stored.load(simd), growth);
            *stored = flush::<S, A>(simd, weight).into();
            if A::MODE == Mode::Scaled {
                add_due::<S, A>(simd, &mut due, weight, shares);
            }
        }
        // Logarithms add far faster all at once.
        if A::MODE != Mode::Scaled {
            for (ahead, due) in due.iter_mut().enumerate() {
                let sum = A::sum(
                    simd,
                    old.len(),
                    #[inline(always)]
                    |age| A::times(old[age].load(simd), splat(simd, shares[age][ahead])),
                );
                *due = A::plus(simd, *due, sum);
            }
        }
        for (stored, due) in track.due.iter_mut().zip(due) {
            *stored = due.into();
        }
        track.inherited[step..][..TILE].copy_from_slice(&track.due[..TILE]);
    }

    /// Returns the weights of the segments that end at this step, and of those that go on.
    #[inline(always)]
    pub fn advance<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        step: usize,
        [begin, growth]: [Vector<S>; 2],
        trust: &mut Trust<S>,
    ) -> [Vector<S>; 2] {
        let (now, place) = (track.steps - step, step % TILE);
        if place == 0 && step > 0 {
            self.start_tile::<S, A>(simd, track, step);
        }
        (track.begins[now], track.growth[now]) = (begin.into(), growth.into());
        for (ahead, due) in track.due[place..].iter_mut().enumerate() {
            let factors = if place + ahead < TILE {
                &self.pmf
            } else {
                &self.survival
            };
            let weight = A::times_plus(simd, begin, splat(simd, factors[ahead]), due.load(simd));
            *due = A::times(weight, growth).into();
        }
        let end = track.due[place].load(simd);
        if A::MODE == Mode::Scaled {
            trust.watch(begin);
            self.watch(simd, &mut track.bounds, step, [begin, growth, end], trust);
        }
        [end, A::total(simd, &track.due[place + 1..])]
    }

    #[inline(always)]
    fn watch<S: Simd>(
        &self,
        simd: S,
        bounds: &mut Bounds,
        step: usize,
        [begin, growth, end]: [Vector<S>; 3],
        trust: &mut Trust<S>,
    ) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        if step == bounds.period_end {
            bounds.most = [Lanes::default(), bounds.most[0]];
            bounds.period_end += self.longest;
        }
        let (recent, earlier) = (
            bounds.most[0].load(simd).max(one),
            bounds.most[1].load(simd),
        );
        let (recent, earlier) = (recent * growth, earlier * growth);
        bounds.most = [
            recent.into(),
            earlier.simd_gt(NEGLIGIBLE).select(earlier, zero).into(),
        ];
        let newest = begin.simd_gt(0.0).select(begin, one) * self.least_probability;
        let least = bounds.least.load(simd).min(newest) * growth;
        let least = least.simd_gt(NEGLIGIBLE).select(least, zero);
        let least = growth.simd_gt(0.0).select(least, one);
        bounds.least = least.into();
        let false_zero = end.max(least).simd_eq(0.0);
        let doubtful = false_zero | recent.max(earlier).simd_gt(MOST_GROWTH);
        trust.watch(doubtful.select(splat(simd, NEGLIGIBLE), zero));
    }

    #[inline(always)]
    pub fn close<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        begin: Vector<S>,
        [entry, exit]: [&mut [Lanes]; 2],
        trust: &mut Trust<S>,
    ) {
        trust.watch(begin);
        (track.begins[0], track.growth[0]) = (begin.into(), Lanes::splat(A::ONE));
        let mut growth = splat(simd, 0.0);
        for (age, exit) in exit.iter_mut().enumerate() {
            if age <= track.steps {
                growth += A::log(simd, track.growth[age].load(simd));
            }
            let begin = match age.checked_sub(track.steps) {
                Some(slot) => entry[slot].load(simd),
                None => A::log(simd, track.begins[age].load(simd)),
            };
            *exit = (begin + growth).into();
        }
    }

    /// Takes the posterior of the exit vector, and returns the ratio for its beginnings.
    #[inline(always)]
    pub fn open_back<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        posterior: &[Lanes],
    ) -> Vector<S> {
        track.posteriors.clear();
        track.posteriors.extend_from_slice(posterior);
        (track.posteriors).resize(track.steps + self.longest, Lanes::default());
        track.counts.clear();
        track.counts.resize(self.longest + TILE, Lanes::default());
        track.cut_counts.clear();
        track.due = [Lanes::splat(A::ZERO); TILE + 1];
        A::ratio(simd, posterior[0].load(simd), track.begins[0].load(simd))
    }

    /// Adds the segments that a sequence's end cuts off at this step, where `cut` is one.
    #[inline(always)]
    pub fn cut_off<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        step: usize,
        cut: Vector<S>,
    ) {
        let now = track.steps - step;
        let mut growth = cut;
        for (age, count) in at_least(&mut track.cut_counts, self.longest)
            .iter_mut()
            .enumerate()
        {
            growth = flush::<S, A>(simd, A::times(growth, track.growth[now + age].load(simd)));
            let weight = A::times(growth, track.begins[now + age].load(simd));
            let posterior = A::probability(simd, A::times(weight, splat(simd, self.survival[age])));
            add(simd, &mut track.posteriors[now + age], posterior);
            add(simd, count, posterior);
        }
    }

    /// From the ratio for the segments that end at this step, gives that for those that begin.
    /// Adds to the state's `posterior`, which has `stride` entries a step, within this tile.
    #[inline(always)]
    pub fn retreat<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        step: usize,
        ending: Vector<S>,
        (posterior, stride): (&mut [Lanes], usize),
        counting: bool,
    ) -> Vector<S> {
        let (now, place) = (track.steps - step, step % TILE);
        let (begin, growth) = (track.begins[now].load(simd), track.growth[now].load(simd));
        track.due[place] = ending.into();
        posterior[step * stride] = Lanes::default();
        let mut lasting = track.posteriors[now].load(simd);
        for ahead in (0..now.min(TILE - place)).rev() {
            let ratio = A::times(track.due[place + ahead].load(simd), growth);
            track.due[place + ahead] = ratio.into();
            let weight = A::times(begin, splat(simd, self.pmf[ahead]));
            let segment = A::probability(simd, A::times(weight, ratio));
            add(simd, &mut track.counts[ahead], segment);
            lasting += segment;
            add(simd, &mut posterior[(step + ahead) * stride], lasting);
        }
        track.posteriors[now] = lasting.into();
        if place == 0 {
            let mut lasting = self.finish_tile::<S, A>(simd, track, now, counting);
            for ahead in (0..now.min(TILE)).rev() {
                let (weight, ratio) = (&track.inherited[step + ahead], &track.due[ahead]);
                lasting += A::probability(simd, A::times(weight.load(simd), ratio.load(simd)));
                add(simd, &mut posterior[(step + ahead) * stride], lasting);
            }
        }
        A::ratio(simd, lasting, begin)
    }

    /// Shares the tile's ends among the segments that began before it. Returns the posterior of
    /// those that outlast it.
    #[inline(always)]
    fn finish_tile<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        track: &mut Track,
        now: usize,
        counting: bool,
    ) -> Vector<S> {
        let (longest, young) = (self.longest, self.young);
        let posteriors = &mut track.posteriors[now..][..longest];
        // Zeros on both sides let every length look a whole tile back.
        let padded = at_least(&mut track.weights, longest + 2 * TILE);
        padded[young..young + TILE].fill(Lanes::splat(A::ZERO));
        padded[TILE + longest..].fill(Lanes::splat(A::ZERO));
        let weights = &mut padded[TILE..][..longest];
        let (begins, factors) = (
            &track.begins[now..][..longest],
            &track.growth[now..][..longest],
        );
        let mut ratios = [splat(simd, A::ZERO); TILE];
        for (ratio, due) in ratios.iter_mut().zip(&track.due) {
            *ratio = due.load(simd);
        }
        let shares = &self.shares[..longest];
        let (mut growth, mut outlasting) = (splat(simd, A::ONE), splat(simd, 0.0));
        for age in 1..longest {
            growth = A::times(growth, factors[age].load(simd));
            if age % 16 == 0 {
                growth = flush::<S, A>(simd, growth);
            }
            let posterior = posteriors[age].load(simd);
            outlasting += posterior;
            if age >= young {
                let weight = A::times(growth, begins[age].load(simd));
                weights[age] = weight.into();
                posteriors[age] = add_convolved::<S, A>(
                    simd,
                    posterior,
                    weight,
                    &ratios,
                    #[inline(always)]
                    |ahead| splat(simd, shares[age][ahead]),
                );
            }
        }
        if counting {
            let lengths = track.counts[young..].iter_mut().zip(&self.pmf[young..]);
            for ((count, &pmf), weights) in lengths.zip(padded[young + 1..].windows(TILE)) {
                *count = add_convolved::<S, A>(
                    simd,
                    count.load(simd),
                    splat(simd, pmf),
                    &ratios,
                    #[inline(always)]
                    |ahead| weights[TILE - 1 - ahead].load(simd),
                );
            }
        }
        outlasting
    }

    /// The posterior of the entry vector.
    pub fn entry_posterior<'a>(&self, track: &'a Track) -> &'a [Lanes] {
        &track.posteriors[track.steps..][..self.longest]
    }

    /// A segment that was cut off is shared among the lengths that it could have reached.
    pub fn count(&self, track: &Track, sums: &mut [f64]) {
        let total = |lanes: &Lanes| lanes.0.iter().sum::<f64>();
        let mut going_on = 0.0;
        for (age, (sum, [ends, goes_on])) in sums.iter_mut().zip(&self.fates).enumerate() {
            going_on += track.cut_counts.get(age).map_or(0.0, total);
            *sum += total(&track.counts[age]) + going_on * ends;
            going_on *= goes_on;
        }
    }
}

#[inline(always)]
fn add_due<S: Simd, A: Arithmetic>(
    simd: S,
    due: &mut [Vector<S>; TILE + 1],
    weight: Vector<S>,
    shares: &[f64; TILE + 1],
) {
    for ahead in 0..=TILE {
        due[ahead] = A::times_plus(simd, weight, splat(simd, shares[ahead]), due[ahead]);
    }
}

#[inline(always)]
fn add<S: Simd>(simd: S, sum: &mut Lanes, term: Vector<S>) {
    *sum = (sum.load(simd) + term).into();
}

/// `total` and the probability `common × Σ ratios[ahead] × factor(ahead)`.
#[inline(always)]
fn add_convolved<S: Simd, A: Arithmetic>(
    simd: S,
    mut total: Vector<S>,
    common: Vector<S>,
    ratios: &[Vector<S>; TILE],
    factor: impl Fn(usize) -> Vector<S>,
) -> Lanes {
    if A::MODE == Mode::Scaled {
        let mut sum = ratios[0] * factor(0);
        for (ahead, ratio) in ratios.iter().enumerate().skip(1) {
            sum = ratio.mul_add(factor(ahead), sum);
        }
        return common.mul_add(sum, total).into();
    }
    for (ahead, &ratio) in ratios.iter().enumerate() {
        total += exp(simd, common + factor(ahead) + ratio);
    }
    total.into()
}
