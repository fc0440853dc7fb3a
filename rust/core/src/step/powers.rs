//! The matrices that cross gaps, and what a crossing says about the single steps within it.

use rand::RngExt;
use rand_distr::Binomial;

use crate::error::{Result, require};
use crate::random::Random;

/// The most numbers that all the matrices may hold together.
const MOST_ENTRIES: usize = 1 << 25;
/// No product of three such numbers underflows.
const LEAST_EXACT: f64 = 1e-100;
const IDENTITY: usize = 0;
const SINGLE_STEP: usize = 1;

/// Every position within a gap emits with the same weights, which are ones if nothing was observed
/// there. Each matrix after the first two is an earlier one, those weights, and another earlier one.
pub struct Powers {
    states: usize,
    within: Vec<f64>,
    log_within_scale: f64,
    matrices: Vec<f64>,
    /// The logarithm of what each matrix was divided by, all in all.
    log_scales: Vec<f64>,
    products: Vec<Product>,
    of_gaps: Vec<usize>,
}

struct Product {
    left: usize,
    right: usize,
    divisor: f64,
}

/// What happened within gaps.
pub struct Bridged {
    /// K × K single steps.
    pub transitions: Vec<f64>,
    /// Positions spent in each state.
    pub visits: Vec<f64>,
}

impl Powers {
    /// `gaps` must ascend: each matrix is made from the one before.
    pub fn new(matrix: &[f64], log_within: &[f64], gaps: &[u64]) -> Result<Self> {
        let states = log_within.len();
        require(
            states > 0 && matrix.len() == states * states,
            "the transitions have the wrong shape",
        )?;
        require(!gaps.is_empty() && gaps.is_sorted(), "the gaps must ascend")?;
        let identity = (0..matrix.len()).map(|entry| f64::from(entry % (states + 1) == 0));
        let log_within_scale = log_within.iter().copied().fold(f64::MIN, f64::max);
        // A weight that is not zero must stay so, for `is_exact` to see it.
        let weight = |log: &f64| {
            if log.is_finite() {
                (log - log_within_scale).exp().max(f64::MIN_POSITIVE)
            } else {
                0.0
            }
        };
        let mut powers = Self {
            states,
            within: log_within.iter().map(weight).collect(),
            log_within_scale,
            matrices: identity.chain(matrix.iter().copied()).collect(),
            log_scales: vec![0.0; 2],
            products: Vec::new(),
            of_gaps: Vec::new(),
        };
        let (mut squares, mut power, mut reached) = (vec![SINGLE_STEP], IDENTITY, 0);
        for &gap in gaps {
            let further = gap - std::mem::replace(&mut reached, gap);
            for bit in 0..(u64::BITS - further.leading_zeros()) as usize {
                if bit == squares.len() {
                    squares.push(powers.multiply(squares[bit - 1], squares[bit - 1])?);
                }
                if further >> bit & 1 == 1 {
                    power = powers.multiply(power, squares[bit])?;
                }
            }
            powers.of_gaps.push(power);
        }
        Ok(powers)
    }

    pub fn gaps(&self) -> usize {
        self.of_gaps.len()
    }

    pub fn matrix(&self, gap: usize) -> &[f64] {
        self.nth(self.of_gaps[gap])
    }

    pub fn log_scale(&self, gap: usize) -> f64 {
        self.log_scales[self.of_gaps[gap]]
    }

    /// Whether nothing can have been lost to underflow.
    pub fn is_exact(&self) -> bool {
        let mut entries = self.matrices.iter().chain(&self.within);
        entries.all(|&entry| entry == 0.0 || entry >= LEAST_EXACT)
            && self.log_scales.iter().all(|scale| scale.is_finite())
    }

    fn nth(&self, index: usize) -> &[f64] {
        &self.matrices[index * self.states.pow(2)..][..self.states.pow(2)]
    }

    fn multiply(&mut self, left: usize, right: usize) -> Result<usize> {
        if left == IDENTITY {
            return Ok(right);
        }
        require(
            self.matrices.len() < MOST_ENTRIES,
            "too many different gaps for so many states: give the positions in larger steps",
        )?;
        let k = self.states;
        let mut product = vec![0.0; k * k];
        for (sums, weights) in product
            .chunks_exact_mut(k)
            .zip(self.nth(left).chunks_exact(k))
        {
            for (middle, row) in self.nth(right).chunks_exact(k).enumerate() {
                let weight = weights[middle] * self.within[middle];
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, entry)| *sum += weight * entry);
            }
        }
        let divisor = product
            .chunks_exact(k)
            .map(|row| row.iter().sum())
            .fold(0.0, f64::max);
        self.matrices.extend(
            product
                .iter()
                .map(|entry| entry / divisor.max(f64::MIN_POSITIVE)),
        );
        self.log_scales.push(
            self.log_scales[left] + self.log_scales[right] + self.log_within_scale + divisor.ln(),
        );
        self.products.push(Product {
            left,
            right,
            divisor,
        });
        Ok(self.log_scales.len() - 1)
    }

    /// From the pairs of states `across` gaps (gaps × K × K), what is expected within them or, with
    /// `random`, a draw. A product's crossings divide between its factors by the state in the middle.
    pub fn bridge(&self, across: &[f64], mut random: Option<&mut Random>) -> Result<Bridged> {
        let (k, size) = (self.states, self.states.pow(2));
        require(
            across.len() == self.gaps() * size,
            "each gap needs its own counts",
        )?;
        let mut counts = vec![0.0; self.matrices.len()];
        for (&index, across) in self.of_gaps.iter().zip(across.chunks_exact(size)) {
            counts[index * size..]
                .iter_mut()
                .zip(across)
                .for_each(|(count, more)| *count += more);
        }
        let (mut visits, mut through) = (vec![0.0; k], vec![0.0; size]);
        for (made, product) in (SINGLE_STEP + 1..self.log_scales.len())
            .zip(&self.products)
            .rev()
        {
            for from in 0..k {
                let crossings = &counts[made * size + from * k..][..k];
                self.divide(made, from, crossings, random.as_deref_mut(), &mut through);
                for (middle, through) in through.chunks_exact(k).enumerate() {
                    let arriving: f64 = through.iter().sum();
                    visits[middle] += arriving;
                    counts[product.left * size + from * k + middle] += arriving;
                    let leaving = &mut counts[product.right * size + middle * k..];
                    leaving
                        .iter_mut()
                        .zip(through)
                        .for_each(|(count, more)| *count += more);
                }
            }
        }
        Ok(Bridged {
            transitions: counts[SINGLE_STEP * size..][..size].to_vec(),
            visits,
        })
    }

    /// Fills `through` (middle × to) with the crossings of matrix `made` that leave `from`.
    fn divide(
        &self,
        made: usize,
        from: usize,
        crossings: &[f64],
        random: Option<&mut Random>,
        through: &mut [f64],
    ) {
        let (
            k,
            Product {
                left,
                right,
                divisor,
            },
        ) = (self.states, &self.products[made - SINGLE_STEP - 1]);
        let per_weight =
            |(crossings, weight): (&f64, &f64)| crossings / (weight * divisor).max(1e-290);
        let rates: Vec<f64> = crossings
            .iter()
            .zip(&self.nth(made)[from * k..])
            .map(per_weight)
            .collect();
        for (middle, (through, row)) in through
            .chunks_exact_mut(k)
            .zip(self.nth(*right).chunks_exact(k))
            .enumerate()
        {
            let weight = self.nth(*left)[from * k + middle] * self.within[middle];
            for to in 0..k {
                through[to] = weight * row[to] * rates[to];
            }
        }
        let Some(random) = random else { return };
        for to in (0..k).filter(|&to| crossings[to] > 0.0) {
            let mut undrawn = crossings[to] as u64;
            for middle in 0..k {
                let rest: f64 = (middle..k).map(|later| through[later * k + to]).sum();
                let binomial = Binomial::new(undrawn, through[middle * k + to] / rest);
                let drawn = binomial.map_or(0, |binomial| random.sample(binomial));
                (through[middle * k + to], undrawn) = (drawn as f64, undrawn - drawn);
            }
        }
    }
}
