//! Posteriors, and the three things made of them: arrays, most probable states and statistics.

use super::Problem;
use super::backward::Sweep;
use super::plan::{Batch, Part};
use crate::emission::Tally;
use crate::error::{Result, require};
use crate::simd::math::to_index;
use crate::simd::*;
use crate::step::{Trellis, largest};
use crate::train::{Statistics, fold};

pub struct Posterior<'a> {
    /// Positions by `columns`.
    pub values: &'a mut [f64],
    pub columns: usize,
    /// The column that each state adds to, or -1 for none.
    pub column_of: &'a [i32],
}

struct Smoother<'a> {
    problem: &'a Problem<'a>,
    column_of: &'a [i32],
    estimates: Option<&'a [i32]>,
}

#[derive(Default)]
struct Sink<'a> {
    posterior: Option<Part<'a, f64>>,
    decoded: Option<(Part<'a, i32>, Part<'a, f32>)>,
    tally: Option<Box<dyn Tally + 'a>>,
    /// The step's statistics, aligned so that it can add whole vectors to them.
    counts: Vec<Lanes>,
    statistics: Statistics,
    folded: Vec<Lanes>,
}

impl Problem<'_> {
    /// Forward-backward, for statistics, a posterior, or both. `estimates` names the state whose
    /// emission each state helps to estimate, or -1; without it only the likelihood is returned.
    pub fn smooth(
        &self,
        estimates: Option<&[i32]>,
        posterior: Option<Posterior>,
    ) -> Result<Statistics> {
        let (plan, states) = (&self.plan, self.step.states());
        require(
            estimates.is_none_or(|e| e.len() == states),
            "each state needs one estimate",
        )?;
        let mut sinks: Vec<Sink> = plan.tasks().iter().map(|_| Sink::default()).collect();
        let mut smoother = Smoother {
            problem: self,
            column_of: &[],
            estimates,
        };
        if let Some(Posterior {
            values,
            columns,
            column_of,
        }) = posterior
        {
            let sized = columns > 0 && values.len() == plan.positions() * columns;
            require(
                sized && column_of.len() == states,
                "the posterior has the wrong shape",
            )?;
            smoother.column_of = column_of;
            for (sink, part) in sinks.iter_mut().zip(plan.split(values, columns)) {
                sink.posterior = Some(part);
            }
        }
        let forward = self.forward(self.summing)?.possible()?;
        self.backward(&forward, &smoother, &mut sinks)?;
        let sum = Statistics::sum(sinks.into_iter().map(|sink| sink.statistics));
        Ok(Statistics {
            log_likelihood: forward.total(),
            ..sum
        })
    }

    /// Writes each position's most probable state, the lowest in a tie, and its probability.
    /// Returns each sequence's log-likelihood.
    pub fn decode(&self, states: &mut [i32], probabilities: &mut [f32]) -> Result<Vec<f64>> {
        let parts = self
            .plan
            .split(states, 1)
            .into_iter()
            .zip(self.plan.split(probabilities, 1));
        let mut sinks: Vec<Sink> = parts
            .map(|parts| Sink {
                decoded: Some(parts),
                ..Sink::default()
            })
            .collect();
        let forward = self.forward(self.summing)?.possible()?;
        self.backward(
            &forward,
            &Smoother {
                problem: self,
                column_of: &[],
                estimates: None,
            },
            &mut sinks,
        )?;
        Ok(forward.by_sequence())
    }
}

impl Smoother<'_> {
    fn counts<'s>(&self, sink: &'s mut Sink) -> &'s mut [f64] {
        &mut bytemuck::cast_slice_mut(&mut sink.counts)[..self.problem.step.statistics_len()]
    }
}

impl<'a> Sweep for Smoother<'a> {
    type Sink = Sink<'a>;

    fn carry_width(&self) -> usize {
        self.problem.step.width()
    }

    fn open(&self, sink: &mut Sink<'a>) {
        if self.estimates.is_some() {
            sink.tally = Some(self.problem.source.tally());
            sink.counts =
                vec![Lanes::default(); self.problem.step.statistics_len().div_ceil(LANES)];
        }
    }

    fn close(&self, sink: &mut Sink<'a>) {
        if let Some(tally) = sink.tally.take() {
            sink.statistics.emission = tally.finish();
            sink.statistics.step = self.counts(sink).to_vec();
            sink.counts = Vec::new();
        }
    }

    fn retreat(
        &self,
        batch: &Batch,
        trellis: &mut Trellis,
        carry: &mut [Lanes],
        sink: Option<&mut Sink<'a>>,
    ) {
        let step = self.problem.step;
        let Some(sink) = sink else {
            return step.smooth(batch, trellis, carry, None);
        };
        let counts = self.estimates.map(|_| self.counts(sink));
        step.smooth(batch, trellis, carry, counts);
        let states = step.states();
        let posterior = &trellis.posterior[..batch.steps * states];
        if let Some(part) = &mut sink.posterior {
            let columns = fold(posterior, self.column_of, part.width, &mut sink.folded);
            part.write(batch, columns, |probability| probability);
        }
        if let Some((best, probabilities)) = &mut sink.decoded {
            sink.folded.resize(2 * batch.steps, Lanes::default());
            let (indices, largest) = sink.folded.split_at_mut(batch.steps);
            vectorised!(simd => decode(simd, states, posterior, indices, largest));
            best.write(batch, indices, to_index);
            probabilities.write(batch, largest, |probability| probability as f32);
        }
        if let (Some(tally), Some(estimates)) = (&mut sink.tally, self.estimates) {
            tally.add(batch, fold(posterior, estimates, states, &mut sink.folded));
        }
    }
}

#[inline(always)]
fn decode<S: Simd>(
    simd: S,
    states: usize,
    posterior: &[Lanes],
    best: &mut [Lanes],
    probabilities: &mut [Lanes],
) {
    for (step, row) in posterior.chunks_exact(states).enumerate() {
        let (state, probability) = largest(simd, row);
        (best[step], probabilities[step]) = (state.into(), probability.into());
    }
}
