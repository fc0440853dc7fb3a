//! Emissions apart from any chain: their densities, and their statistics under given weights.

use super::{Statistics, fold};
use crate::emission::Source;
use crate::error::{Result, require};
use crate::infer::plan::{Batch, Plan, next_blocks};
use crate::parallel::{Cancel, map_tasks};
use crate::simd::*;
use crate::step::at_least;

#[derive(Clone, Copy)]
pub enum Weights<'a> {
    /// Positions by states.
    Soft(&'a [f64]),
    /// Each position's state.
    Path(&'a [i32]),
}

fn batches(plan: &Plan, stripes: std::ops::Range<usize>) -> impl Iterator<Item = Batch> {
    let mut runs: Vec<_> = stripes.map(|stripe| plan.stripe(stripe)).collect();
    std::iter::from_fn(move || Some(plan.batch(&next_blocks(&mut runs, Iterator::next)?)))
}

/// Fills `out`, positions by states.
pub fn log_densities(source: &dyn Source, out: &mut [f64], cancel: &Cancel) -> Result<()> {
    let (states, plan) = (
        source.states(),
        Plan::new(&[source.positions()], source.states()),
    );
    require(
        out.len() == plan.positions() * states,
        "the densities have the wrong shape",
    )?;
    let tasks = plan
        .tasks()
        .into_iter()
        .zip(plan.split(out, states))
        .collect();
    map_tasks(tasks, |(stripes, mut part)| {
        let mut buffer = Vec::new();
        for batch in batches(&plan, stripes) {
            cancel.check()?;
            let densities = at_least(&mut buffer, batch.steps * states);
            source.log_densities(&batch, densities);
            part.write(&batch, densities, |density| density);
        }
        Result::Ok(())
    })?;
    Ok(())
}

/// The emission's statistics, with each state's weight given to the state that it `estimates`.
pub fn tally(
    source: &dyn Source,
    weights: Weights,
    estimates: &[i32],
    cancel: &Cancel,
) -> Result<Vec<f64>> {
    let (states, plan) = (
        source.states(),
        Plan::new(&[source.positions()], source.states()),
    );
    let sized = match weights {
        Weights::Soft(weights) => weights.len() == plan.positions() * states,
        Weights::Path(path) => path.len() == plan.positions(),
    };
    require(
        sized && plan.positions() > 0 && estimates.len() == states,
        "the weights have the wrong shape",
    )?;
    if let Weights::Path(path) = weights
        && let Some(counted) = source.count(path, estimates, cancel)
    {
        return counted;
    }
    let parts = map_tasks(plan.tasks(), |stripes| {
        let (mut tally, mut lanes, mut folded) = (source.tally(), Vec::new(), Vec::new());
        for batch in batches(&plan, stripes) {
            cancel.check()?;
            match weights {
                Weights::Soft(weights) => lanes = batch.read(weights, states),
                Weights::Path(path) => indicate(
                    &batch,
                    &batch.read(path, 1),
                    states,
                    at_least(&mut lanes, batch.steps * states),
                ),
            }
            tally.add(
                &batch,
                fold(
                    &lanes[..batch.steps * states],
                    estimates,
                    states,
                    &mut folded,
                ),
            );
        }
        Result::Ok(Statistics {
            emission: tally.finish(),
            ..Statistics::default()
        })
    })?;
    Ok(Statistics::sum(parts.into_iter()).emission)
}

/// Gives each position's state the weight one.
fn indicate(batch: &Batch, path: &[Lanes], states: usize, out: &mut [Lanes]) {
    vectorised!(simd => {
        let lengths = batch.lengths().load(simd);
        for (step, (visited, row)) in path.iter().zip(out.chunks_exact_mut(states)).enumerate() {
            let live = lengths.simd_gt(step as f64).select(splat(simd, 1.0), splat(simd, 0.0));
            for (state, weight) in (0..).zip(row) {
                *weight = visited.load(simd).simd_eq(f64::from(state)).select(live, splat(simd, 0.0)).into();
            }
        }
    });
}
