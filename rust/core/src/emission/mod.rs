//! What each state emits. A family is one file here, and one line in [`family`].

mod bernoulli;
mod binomial;
mod categorical;
mod continuous;
mod discrete;
pub mod distinct;
mod gaussian;
mod logistic;
pub mod marks;
mod multivariate;
mod negative_binomial;
mod poisson;
mod precomputed;
mod special;
mod word_codes;

pub use word_codes::markov_codes;

use crate::error::{Error, Result, require};
use crate::infer::codes::RowCodes;
use crate::infer::plan::Batch;
use crate::parallel::Cancel;
use crate::random::Random;
use crate::simd::Lanes;
use crate::train::estimator::Estimator;
use negative_binomial::NegativeBinomial;

/// A family's arrays, in the order of its Python constructor, each with the states on axis 0.
pub type Parameters = Vec<Vec<f64>>;

/// The emission of this `name`, for observations of `width` values.
pub fn family(
    name: &str,
    states: usize,
    width: usize,
    parameters: Parameters,
) -> Result<Box<dyn Family>> {
    require(
        states > 0 && width > 0,
        "an emission needs a state and a column",
    )?;
    let shape = Shape { states, width };
    Ok(match name {
        "Bernoulli" => Box::new(bernoulli::Bernoulli::new(shape, parameters)?),
        "Binomial" => Box::new(binomial::Binomial::new(shape, parameters)?),
        "Categorical" => Box::new(categorical::Categorical::new(shape, parameters)?),
        "Gaussian" => Box::new(gaussian::Gaussian::new(shape, parameters)?),
        "Logistic" => Box::new(logistic::Logistic::new(shape, parameters)?),
        "MultivariateGaussian" => {
            Box::new(multivariate::MultivariateGaussian::new(shape, parameters)?)
        }
        "NegativeBinomial" => Box::new(NegativeBinomial::<1>::new(shape, parameters)?),
        "ExposedCounts" => Box::new(NegativeBinomial::<128>::new(shape, parameters)?),
        "Poisson" => Box::new(poisson::Poisson::new(shape, parameters)?),
        "Precomputed" => Box::new(precomputed::Precomputed(shape)),
        _ => {
            return Err(Error::Invalid(format!(
                "there is no emission called {name}"
            )));
        }
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub states: usize,
    /// The number of values in one observation.
    pub width: usize,
}

impl Shape {
    /// The parameters, if there are as many as `per_state` lists, with those sizes.
    fn unpack<const N: usize>(
        &self,
        parameters: Parameters,
        per_state: [usize; N],
    ) -> Result<[Vec<f64>; N]> {
        let sizes = per_state.map(|size| size * self.states);
        let sized = parameters.iter().map(Vec::len).eq(sizes);
        let finite = parameters.iter().flatten().all(|value| value.is_finite());
        (parameters.try_into().ok().filter(|_| sized && finite))
            .ok_or_else(|| Error::Invalid("the emission's parameters do not fit its shape".into()))
    }

    /// Turns an array over states, then columns, into one over columns, then states.
    fn by_column(&self, columns: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let at = |index| value(index % self.states * columns + index / self.states);
        (0..self.states * columns).map(at).collect()
    }
}

/// Observations in rows, of whichever type their family takes.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Reals(&'a [f64]),
    Counts(&'a [i32]),
    Bytes(&'a [u8]),
}

/// Without codes, each position has its own row.
#[derive(Clone, Copy)]
pub struct Observations<'a> {
    pub rows: Values<'a>,
    pub codes: Option<RowCodes<'a>>,
}

/// New parameters, and the states whose spread had to be raised to a floor.
pub struct Update {
    pub parameters: Parameters,
    pub floored: Vec<usize>,
}

impl<const N: usize> From<[Vec<f64>; N]> for Update {
    fn from(parameters: [Vec<f64>; N]) -> Self {
        Self {
            parameters: parameters.into(),
            floored: Vec::new(),
        }
    }
}

pub trait Family: Send + Sync {
    fn shape(&self) -> Shape;

    fn statistics_len(&self) -> usize;

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>>;

    /// The M step, or a draw from the posterior. `fixed` has the shape of the parameters. What
    /// is fixed, or has no data, keeps its value.
    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update>;

    /// Overwrites each row of `out` with an observation from the state that `path` gives it.
    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()>;
}

/// A family bound to data. Arrays run over the batch's steps, then states; padding may get any value.
pub trait Source: Sync {
    fn states(&self) -> usize;

    fn positions(&self) -> usize;

    fn log_densities(&self, batch: &Batch, out: &mut [Lanes]);

    /// Densities for scaled arithmetic, if they are at hand, with the sum of the logarithms of the
    /// factors that they were divided by.
    fn weights(&self, _: &Batch, _: &mut [Lanes]) -> Option<Lanes> {
        None
    }

    fn tally(&self) -> Box<dyn Tally + '_>;

    /// The statistics under known states, if they can simply be counted. Each position goes to the
    /// state that its own `estimates`.
    fn count(&self, _path: &[i32], _estimates: &[i32], _: &Cancel) -> Option<Result<Vec<f64>>> {
        None
    }
}

/// Adds up a family's statistics over one task.
pub trait Tally: Send {
    /// `weights` is zero in the padding.
    fn add(&mut self, batch: &Batch, weights: &[Lanes]);

    fn finish(self: Box<Self>) -> Vec<f64>;
}

/// The states to simulate from.
pub struct Path<'a> {
    pub states: &'a [i32],
    pub cancel: &'a Cancel,
}

impl Path<'_> {
    /// Calls `draw` with each state and its row of `out`; it gives nothing if it cannot draw.
    fn emit_rows(
        &self,
        width: usize,
        out: &mut [f64],
        mut draw: impl FnMut(usize, &mut [f64]) -> Option<()>,
    ) -> Result<()> {
        for (&state, row) in self.states.iter().zip(out.chunks_exact_mut(width)) {
            self.cancel.check()?;
            draw(state as usize, row).ok_or_else(|| {
                Error::Invalid(format!("state {state} is too extreme to simulate"))
            })?;
        }
        Ok(())
    }

    /// For independent columns: `draw` takes the index of the state and column.
    fn emit_columns(
        &self,
        width: usize,
        out: &mut [f64],
        mut draw: impl FnMut(usize) -> Option<f64>,
    ) -> Result<()> {
        self.emit_rows(width, out, |state, row| {
            for (column, value) in row.iter_mut().enumerate() {
                *value = draw(state * width + column)?;
            }
            Some(())
        })
    }
}
