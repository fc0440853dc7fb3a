//! A normal distribution with a full covariance. Missing values are marginalised.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex, PoisonError};

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use rustc_hash::FxHashMap;

use super::continuous::{self, Continuous};
use super::gaussian::{Moments, variance_floors};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::{Error, Result, require};
use crate::random::Random;
use crate::simd::*;
use crate::train::estimator::{Estimator, LEAST_WEIGHT};

/// The least eigenvalue of a correlation matrix. Below it, the factorisation loses too many digits.
const CORRELATION_FLOOR: f64 = 1e-7;
/// Patterns of missing values are remembered until they hold this many numbers.
const CACHED_NUMBERS: usize = 1 << 24;

pub struct MultivariateGaussian {
    shape: Shape,
    means: Vec<f64>,
    covariances: Vec<DMatrix<f64>>,
    complete: Arc<[Marginal]>,
    /// By pattern: `true` where a column is observed.
    incomplete: Mutex<FxHashMap<Vec<bool>, Arc<[Marginal]>>>,
}

/// One state's distribution of the observed columns. Its matrices have all columns.
struct Marginal {
    /// Upper triangular: its transpose turns deviations into independent standard normals.
    whitening: DMatrix<f64>,
    log_peak: f64,
    /// Its transpose turns the observed deviations into the expected ones of all columns.
    filling: DMatrix<f64>,
    /// The covariance that is left, given the observed columns.
    residual: DMatrix<f64>,
}

impl Marginal {
    fn new(covariance: &DMatrix<f64>, observed: &[bool]) -> Option<Self> {
        let width = observed.len();
        let kept = |row: usize, column: usize, value, otherwise| {
            if observed[row] && observed[column] {
                value
            } else {
                otherwise
            }
        };
        let padded = covariance.map_with_location(|row, column, value| {
            kept(row, column, value, f64::from(row == column))
        });
        let factor = padded.cholesky()?.unpack();
        let inverse = factor.solve_lower_triangular(&DMatrix::identity(width, width))?;
        let whitening = inverse
            .transpose()
            .map_with_location(|row, column, value| kept(row, column, value, 0.0));
        let count = observed.iter().filter(|&&seen| seen).count() as f64;
        let filling = &whitening * whitening.transpose() * covariance;
        Some(Self {
            log_peak: -0.5 * count * TAU.ln() - factor.diagonal().map(f64::ln).sum(),
            residual: covariance - covariance * &filling,
            whitening,
            filling,
        })
    }
}

impl MultivariateGaussian {
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let width = shape.width;
        let [means, entries] = shape.unpack(parameters, [width, width * width])?;
        let covariances: Vec<_> = (entries.chunks_exact(width * width))
            .map(|entries| DMatrix::from_row_slice(width, width, entries))
            .collect();
        let complete = marginals(&covariances, &vec![true; width]).ok_or_else(not_definite)?;
        Ok(Self {
            shape,
            means,
            covariances,
            complete,
            incomplete: Mutex::default(),
        })
    }

    fn marginals(&self, observed: &[bool]) -> Arc<[Marginal]> {
        let mut cache = self
            .incomplete
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.get(observed) {
            return known.clone();
        }
        if cache.len() * 3 * self.means.len() * self.shape.width > CACHED_NUMBERS {
            cache.clear();
        }
        let made = marginals(&self.covariances, observed)
            .expect("parts of a definite matrix are definite");
        cache.entry(observed.to_vec()).or_insert(made).clone()
    }

    /// The patterns of missing values in a row, each with a 1 in its lanes; none if the row is complete.
    #[inline(always)]
    fn patterns<S: Simd>(&self, simd: S, row: &[Lanes]) -> Vec<(Arc<[Marginal]>, Lanes)> {
        let mut sum = splat(simd, 0.0);
        for value in row {
            sum += value.load(simd);
        }
        let mut patterns: Vec<(Vec<bool>, Lanes)> = Vec::new();
        for lane in 0..if sum.is_nan().any_true() { LANES } else { 0 } {
            let observed: Vec<bool> = row.iter().map(|value| !value.0[lane].is_nan()).collect();
            let index = patterns
                .iter()
                .position(|(known, _)| *known == observed)
                .unwrap_or_else(|| {
                    patterns.push((observed, Lanes::default()));
                    patterns.len() - 1
                });
            patterns[index].1.0[lane] = 1.0;
        }
        patterns
            .into_iter()
            .map(|(observed, lanes)| (self.marginals(&observed), lanes))
            .collect()
    }

    /// A row's distances from a state's mean, with zero for missing values.
    #[inline(always)]
    fn deviate<S: Simd>(&self, simd: S, row: &[Lanes], state: usize, out: &mut [Lanes]) {
        for ((out, value), mean) in out
            .iter_mut()
            .zip(row)
            .zip(&self.means[state * row.len()..])
        {
            let deviation = value.load(simd) - *mean;
            *out = deviation
                .is_nan()
                .select(splat(simd, 0.0), deviation)
                .into();
        }
    }

    /// For each state: the weight, the deviations, and the lower triangle of their products.
    fn terms(&self) -> usize {
        (self.shape.width + 1) * (self.shape.width + 2) / 2
    }
}

fn marginals(covariances: &[DMatrix<f64>], observed: &[bool]) -> Option<Arc<[Marginal]>> {
    covariances
        .iter()
        .map(|covariance| Marginal::new(covariance, observed))
        .collect()
}

fn not_definite() -> Error {
    Error::Invalid("covariances must be positive definite".into())
}

/// The index of an entry in a lower triangle that is stored row by row.
fn triangular(row: usize, column: usize) -> usize {
    row.max(column) * (row.max(column) + 1) / 2 + row.min(column)
}

#[inline(always)]
fn dot<S: Simd>(simd: S, vectors: &[Lanes], weights: &[f64]) -> Vector<S> {
    let mut sum = splat(simd, 0.0);
    for (vector, &weight) in vectors.iter().zip(weights) {
        sum = vector.load(simd).mul_add(weight, sum);
    }
    sum
}

/// Keeps a covariance above `floors` in every direction, and its correlations above theirs. Returns
/// whether it had to be raised.
fn raise_to_floor(covariance: &mut DMatrix<f64>, floors: &[f64]) -> bool {
    let floors = DVector::from_row_slice(floors);
    let is_narrow = (&*covariance - DMatrix::from_diagonal(&floors))
        .cholesky()
        .is_none();
    if is_narrow {
        covariance
            .set_diagonal(&(covariance.diagonal().map(|variance| variance.max(0.0)) + floors));
    }
    let spreads = covariance.diagonal().map(f64::sqrt);
    let scales = &spreads * spreads.transpose();
    let mut eigen = covariance.component_div(&scales).symmetric_eigen();
    let is_collinear = eigen.eigenvalues.min() < CORRELATION_FLOOR;
    if is_collinear {
        eigen
            .eigenvalues
            .apply(|value| *value = value.max(CORRELATION_FLOOR));
        *covariance = eigen.recompose().component_mul(&scales);
    }
    covariance.fill_upper_triangle_with_lower_triangle();
    is_narrow || is_collinear
}

impl Family for MultivariateGaussian {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn statistics_len(&self) -> usize {
        self.shape.states * self.terms()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        continuous::source(self, observations)
    }

    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        let width = self.shape.width;
        let whole = |mask: &[bool], size| {
            mask.chunks(size)
                .all(|own| own.iter().all(|&f| f == own[0]))
        };
        require(
            whole(&fixed[0], width) && whole(&fixed[1], width * width),
            "a state's mean, and its covariance, can only be fixed as a whole",
        )?;
        let sum =
            |state: usize, row, column| statistics[state * self.terms() + triangular(row, column)];
        let floors = variance_floors(self.shape, |state, column| Moments {
            centre: self.means[state * width + column],
            sums: [
                sum(state, 0, 0),
                sum(state, column + 1, 0),
                sum(state, column + 1, column + 1),
            ],
        });
        let (mut means, mut covariances) = (self.means.clone(), self.covariances.clone());
        let mut floored = Vec::new();
        for state in (0..self.shape.states).filter(|&state| sum(state, 0, 0) > LEAST_WEIGHT) {
            let (weight, mean_is_fixed) = (sum(state, 0, 0), fixed[0][state * width]);
            let shift = DVector::from_fn(width, |row, _| {
                if mean_is_fixed {
                    0.0
                } else {
                    sum(state, row + 1, 0) / weight
                }
            });
            let covariance = &mut covariances[state];
            if !fixed[1][state * width * width] {
                *covariance = DMatrix::from_fn(width, width, |row, column| {
                    sum(state, row + 1, column + 1) / weight - shift[row] * shift[column]
                });
                let mut low = raise_to_floor(covariance, &floors);
                if let Estimator::Draw(_) = estimator {
                    let degrees = weight + f64::from(mean_is_fixed);
                    *covariance = inverse_wishart(&*covariance * weight, degrees, estimator)?;
                    low |= raise_to_floor(covariance, &floors);
                }
                floored.extend(low.then_some(state));
            }
            if !mean_is_fixed {
                let factor = covariance
                    .clone()
                    .cholesky()
                    .ok_or_else(not_definite)?
                    .unpack();
                let step = shift
                    + factor * DVector::from_fn(width, |_, _| estimator.noise()) / weight.sqrt();
                (means[state * width..].iter_mut().zip(&step))
                    .for_each(|(mean, step)| *mean += step);
            }
        }
        let entries = covariances
            .iter()
            .flat_map(|covariance| covariance.transpose().data.as_vec().clone());
        Ok(Update {
            parameters: vec![means, entries.collect()],
            floored,
        })
    }

    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        let width = self.shape.width;
        let factors: Option<Vec<_>> = self
            .covariances
            .iter()
            .map(|c| Some(c.clone().cholesky()?.unpack()))
            .collect();
        let factors = factors.ok_or_else(not_definite)?;
        path.emit_rows(width, out, |state, row| {
            row.copy_from_slice(&self.means[state * width..][..width]);
            for column in factors[state].column_iter() {
                let noise: f64 = random.sample(StandardNormal);
                row.iter_mut()
                    .zip(column)
                    .for_each(|(value, loading)| *value += loading * noise);
            }
            Some(())
        })
    }
}

/// Bartlett's draw, with `degrees` + width - 1 degrees of freedom: proper for any positive `degrees`.
fn inverse_wishart(
    scatter: DMatrix<f64>,
    degrees: f64,
    estimator: &mut Estimator,
) -> Result<DMatrix<f64>> {
    let width = scatter.nrows();
    let bartlett = DMatrix::from_fn(width, width, |row, column| match row.cmp(&column) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => estimator
            .chi_squared(degrees, degrees + (width - 1 - row) as f64)
            .sqrt(),
        std::cmp::Ordering::Greater => estimator.noise(),
    });
    let factor = scatter.cholesky().ok_or_else(not_definite)?.unpack();
    let root = bartlett
        .solve_lower_triangular(&factor.transpose())
        .ok_or_else(not_definite)?;
    Ok(root.transpose() * root)
}

impl Continuous for MultivariateGaussian {
    #[inline(always)]
    fn log_densities<S: Simd>(&self, simd: S, values: &[Lanes], out: &mut [Lanes]) {
        let Shape { states, width } = self.shape;
        let mut deviations = vec![Lanes::default(); width];
        for (row, out) in values.chunks_exact(width).zip(out.chunks_exact_mut(states)) {
            let patterns = self.patterns(simd, row);
            for (state, out) in out.iter_mut().enumerate() {
                self.deviate(simd, row, state, &mut deviations);
                if patterns.is_empty() {
                    *out = log_density(simd, &self.complete[state], &deviations).into();
                }
                for (marginals, lanes) in &patterns {
                    let density = log_density(simd, &marginals[state], &deviations);
                    *out = lanes
                        .load(simd)
                        .simd_gt(0.0)
                        .select(density, out.load(simd))
                        .into();
                }
            }
        }
    }

    #[inline(always)]
    fn accumulate<S: Simd>(
        &self,
        simd: S,
        values: &[Lanes],
        weights: &[Lanes],
        statistics: &mut [f64],
    ) {
        let Shape { states, width } = self.shape;
        let mut sums = vec![Lanes::default(); statistics.len()];
        let (mut deviations, mut filled) = (
            vec![Lanes::splat(1.0); width + 1],
            vec![Lanes::splat(1.0); width + 1],
        );
        for (row, weights) in values.chunks_exact(width).zip(weights.chunks_exact(states)) {
            let patterns = self.patterns(simd, row);
            for (state, sums) in sums.chunks_exact_mut(self.terms()).enumerate() {
                self.deviate(simd, row, state, &mut deviations[1..]);
                if patterns.is_empty() {
                    add_products(simd, weights[state].load(simd), &deviations, sums);
                }
                // A row with nothing observed says nothing; filling it in would only slow EM down.
                for (marginals, lanes) in patterns
                    .iter()
                    .filter(|(marginals, _)| marginals[0].whitening.amax() > 0.0)
                {
                    let (marginal, weight) = (
                        &marginals[state],
                        weights[state].load(simd) * lanes.load(simd),
                    );
                    for (filled, loadings) in filled[1..]
                        .iter_mut()
                        .zip(marginal.filling.as_slice().chunks_exact(width))
                    {
                        *filled = dot(simd, &deviations[1..], loadings).into();
                    }
                    add_products(simd, weight, &filled, sums);
                    for row in 0..width {
                        for column in 0..=row {
                            let sum = &mut sums[triangular(row + 1, column + 1)];
                            *sum = weight
                                .mul_add(marginal.residual[(row, column)], sum.load(simd))
                                .into();
                        }
                    }
                }
            }
        }
        for (statistic, sum) in statistics.iter_mut().zip(sums) {
            *statistic += sum.load(simd).reduce_sum();
        }
    }
}

#[inline(always)]
fn log_density<S: Simd>(simd: S, marginal: &Marginal, deviations: &[Lanes]) -> Vector<S> {
    let mut distance = splat(simd, 0.0);
    for (column, loadings) in marginal
        .whitening
        .as_slice()
        .chunks_exact(deviations.len())
        .enumerate()
    {
        let standard = dot(simd, deviations, &loadings[..=column]);
        distance = standard.mul_add(standard, distance);
    }
    distance.mul_add(-0.5, marginal.log_peak)
}

/// Adds the weighted products of all pairs of `values` to a lower triangle.
#[inline(always)]
fn add_products<S: Simd>(simd: S, weight: Vector<S>, values: &[Lanes], sums: &mut [Lanes]) {
    for (row, value) in values.iter().enumerate() {
        let weighted = weight * value.load(simd);
        for (sum, other) in sums[triangular(row, 0)..].iter_mut().zip(&values[..=row]) {
            *sum = weighted.mul_add(other.load(simd), sum.load(simd)).into();
        }
    }
}
