//! Powers of a transition matrix, and what crossing a gap says about the single steps within it.

use rand::RngExt;
use rand_distr::Binomial;

use crate::error::{Result, require};
use crate::random::Random;

/// The most numbers that all the matrices may hold together.
const MOST_ENTRIES: usize = 1 << 26;
const IDENTITY: usize = 0;
const SINGLE_STEP: usize = 1;

/// Each matrix after the first two is the product of two earlier ones.
pub struct Powers {
    states: usize,
    matrices: Vec<f64>,
    factors: Vec<(usize, usize)>,
    of_gaps: Vec<usize>,
}

impl Powers {
    /// `gaps` must ascend: each power is made from the one before.
    pub fn new(matrix: &[f64], states: usize, gaps: &[u64]) -> Result<Self> {
        require(!gaps.is_empty() && gaps.is_sorted(), "the gaps must ascend")?;
        let identity = (0..matrix.len()).map(|entry| f64::from(entry % (states + 1) == 0));
        let matrices = identity.chain(matrix.iter().copied()).collect();
        let mut powers = Self {
            states,
            matrices,
            factors: Vec::new(),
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
        let mut product = vec![0.0; self.states.pow(2)];
        for (sums, weights) in product
            .chunks_exact_mut(self.states)
            .zip(self.nth(left).chunks_exact(self.states))
        {
            for (weight, row) in weights
                .iter()
                .zip(self.nth(right).chunks_exact(self.states))
            {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, entry)| *sum += weight * entry);
            }
            // Rounding would double with every squaring.
            let total: f64 = sums.iter().sum();
            sums.iter_mut().for_each(|sum| *sum /= total);
        }
        self.matrices.extend(product);
        self.factors.push((left, right));
        Ok(SINGLE_STEP + self.factors.len())
    }

    /// The single steps (K × K) within gaps, from the pairs of states across them (gaps × K × K):
    /// their expected number or, with `random`, a draw.
    pub fn bridge(&self, across: &[f64], mut random: Option<&mut Random>) -> Result<Vec<f64>> {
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
        // A product's crossings divide between its factors, by the state in the middle.
        for (made, &(left, right)) in self.factors.iter().enumerate().rev() {
            for (from, to) in (0..size).map(|entry| (entry / k, entry % k)) {
                let mut crossings = counts[(SINGLE_STEP + 1 + made) * size + from * k + to];
                let weight = |middle: usize| {
                    self.nth(left)[from * k + middle] * self.nth(right)[middle * k + to]
                };
                let mut weight_so_far = 0.0;
                let cumulative: Vec<f64> = (0..k)
                    .map(|middle| {
                        weight_so_far += weight(middle);
                        weight_so_far
                    })
                    .collect();
                for middle in (0..k).rev().filter(|&middle| weight(middle) > 0.0) {
                    let share = weight(middle) / cumulative[middle];
                    let through = match (&mut random, Binomial::new(crossings as u64, share)) {
                        (Some(random), Ok(binomial)) => random.sample(binomial) as f64,
                        _ => crossings * share,
                    };
                    crossings -= through;
                    counts[left * size + from * k + middle] += through;
                    counts[right * size + middle * k + to] += through;
                }
            }
        }
        Ok(counts[SINGLE_STEP * size..][..size].to_vec())
    }
}
