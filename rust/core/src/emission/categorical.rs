//! A symbol whose distribution depends on the symbols before it: the Markov emission, and with no
//! context the categorical one.

use rand::RngExt;

use super::discrete::{self, Discrete};
use super::{Family, Observations, Parameters, Path, Shape, Source, Update};
use crate::error::{Result, require};
use crate::random::{Random, pick};
use crate::train::estimator::Estimator;
use crate::train::rows::Rows;

/// An observation below `words` is a context with the symbol after it. With `initial`, each of the
/// next `contexts` values is a first word. Any other is missing.
///
/// The statistics count the observations in the layout of the parameters.
pub struct Categorical {
    states: usize,
    symbols: usize,
    words: usize,
    /// States × contexts × symbols, and optionally states × contexts for the first word.
    parameters: Parameters,
}

impl Categorical {
    /// Here `shape.width` is the number of symbols.
    pub fn new(shape: Shape, parameters: Parameters) -> Result<Self> {
        let Shape {
            states,
            width: symbols,
        } = shape;
        let words = parameters.first().map_or(0, Vec::len) / states;
        require(
            words > 0 && words.is_multiple_of(symbols),
            "each context needs a probability for each symbol",
        )?;
        let parameters = match parameters.len() {
            1 => shape.unpack(parameters, [words])?.into(),
            _ => shape.unpack(parameters, [words, words / symbols])?.into(),
        };
        Ok(Self {
            states,
            symbols,
            words,
            parameters,
        })
    }

    /// The parameter that scores an observation, its index there, and the parameter's size a state.
    #[inline(always)]
    fn locate(&self, observation: i32) -> Option<(usize, usize, usize)> {
        let (index, contexts) = (
            usize::try_from(observation).ok()?,
            self.words / self.symbols,
        );
        match index.checked_sub(self.words) {
            None => Some((0, index, self.words)),
            Some(first) => {
                (self.parameters.len() > 1 && first < contexts).then_some((1, first, contexts))
            }
        }
    }
}

impl Family for Categorical {
    fn shape(&self) -> Shape {
        Shape {
            states: self.states,
            width: 1,
        }
    }

    fn statistics_len(&self) -> usize {
        self.parameters.iter().map(Vec::len).sum()
    }

    fn source<'a>(&'a self, observations: Observations<'a>) -> Result<Box<dyn Source + 'a>> {
        discrete::source(self, observations)
    }

    fn update(
        &self,
        statistics: &[f64],
        fixed: &[Vec<bool>],
        estimator: &mut Estimator,
    ) -> Result<Update> {
        let counts: [&[f64]; 2] = statistics.split_at(self.parameters[0].len()).into();
        let widths = [self.symbols, self.words / self.symbols];
        let updated = |(index, old): (usize, &Vec<f64>)| {
            Rows {
                old,
                width: widths[index],
                fixed: &fixed[index],
            }
            .update(counts[index], &[], estimator)
        };
        let parameters = self
            .parameters
            .iter()
            .enumerate()
            .map(updated)
            .collect::<Result<_>>()?;
        Ok(Update {
            parameters,
            floored: Vec::new(),
        })
    }

    /// Without `initial`, the symbols before the first full context are uniform.
    fn simulate(&self, path: Path, random: &mut Random, out: &mut [f64]) -> Result<()> {
        let contexts = self.words / self.symbols;
        let order = if contexts > 1 {
            contexts.ilog(self.symbols) as usize
        } else {
            0
        };
        let mut context = match (
            self.parameters.get(1),
            path.states.get(order.saturating_sub(1)),
        ) {
            (Some(initial), Some(&state)) => pick(
                &initial[state as usize * contexts..][..contexts],
                random.random(),
            ),
            _ => random.random_range(0..contexts),
        };
        let mut first_word = (0..order as u32)
            .rev()
            .map(move |digit| context / self.symbols.pow(digit) % self.symbols);
        path.emit_columns(1, out, |state| {
            let symbol = first_word.next().unwrap_or_else(|| {
                let row = state * self.words + context * self.symbols;
                let symbol = pick(&self.parameters[0][row..][..self.symbols], random.random());
                context = (context * self.symbols + symbol) % contexts;
                symbol
            });
            Some(symbol as f64)
        })
    }
}

impl Discrete for Categorical {
    type Value = i32;

    #[inline(always)]
    fn log_densities(&self, row: &[i32], out: &mut [f64]) {
        let Some((parameter, index, size)) = self.locate(row[0]) else {
            return out.fill(0.0);
        };
        for (state, out) in out.iter_mut().enumerate() {
            *out = self.parameters[parameter][state * size + index].ln();
        }
    }

    #[inline(always)]
    fn accumulate(&self, row: &[i32], weights: &[f64], statistics: &mut [f64]) {
        let Some((parameter, index, size)) = self.locate(row[0]) else {
            return;
        };
        for (state, weight) in weights.iter().enumerate() {
            statistics[parameter * self.parameters[0].len() + state * size + index] += weight;
        }
    }
}
