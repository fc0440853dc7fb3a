//! N-best decoding (Krogh 1997): a search for the labelling whose paths are most probable together.

use std::rc::Rc;

use super::Problem;
use super::arithmetic::Mode;
use super::plan::{Batch, Block};
use super::worker::Worker;
use crate::error::{Result, require};
use crate::parallel::map_tasks;
use crate::simd::LANES;

/// Weights are raised to this share of the largest, so that no labelling is lost to underflow.
const LEAST_WEIGHT: f64 = 1e-100;

/// A stretch of one class. Labellings share the stretches that they begin with.
struct Stretch {
    class: i32,
    start: usize,
    before: Option<Rc<Stretch>>,
}

impl Drop for Stretch {
    /// Dropping a long labelling by recursion would overflow the stack.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut stretch) = before.and_then(Rc::into_inner) {
            before = stretch.before.take();
        }
    }
}

struct Graph<'a> {
    start: &'a [f64],
    classes: &'a [i32],
    /// Each state's successors, with their probabilities.
    arrows: Vec<Vec<(usize, f64)>>,
    /// How many labellings each state keeps alive.
    votes: usize,
}

/// The labellings still alive, each with the weight that it predicts for every state.
#[derive(Default)]
struct Beam {
    labellings: Vec<Option<Rc<Stretch>>>,
    predicted: Vec<f64>,
    /// The probability of each labelling so far, on a common scale.
    totals: Vec<f64>,
}

impl Problem<'_> {
    /// Writes a class for each position. Being a search, it can miss the best labelling.
    pub fn n_best(
        &self,
        start: &[f64],
        transitions: &[f64],
        classes: &[i32],
        votes: usize,
        mut out: &mut [i32],
    ) -> Result<()> {
        let states = self.step.states();
        let sized = start.len() == states
            && classes.len() == states
            && transitions.len() == states * states;
        require(
            sized && votes > 0 && out.len() == self.plan.positions(),
            "the search has the wrong shape",
        )?;
        let successors = |row: &[f64]| {
            row.iter()
                .copied()
                .enumerate()
                .filter(|&(_, p)| p > 0.0)
                .collect()
        };
        let graph = Graph {
            start,
            classes,
            arrows: transitions.chunks_exact(states).map(successors).collect(),
            votes,
        };
        let sequences = self
            .plan
            .blocks
            .split_inclusive(|block| block.is_last)
            .map(|blocks| {
                let length = blocks.iter().map(|block| block.len).sum();
                (
                    blocks,
                    out.split_off_mut(..length)
                        .expect("the plan covers the output"),
                )
            });
        map_tasks(sequences.collect(), |(blocks, out)| {
            self.search(&graph, blocks, out)
        })?;
        Ok(())
    }

    fn search(&self, graph: &Graph, blocks: &[Block], out: &mut [i32]) -> Result<()> {
        let states = graph.start.len();
        let mut worker = Worker::new(self);
        let mut beam = Beam {
            labellings: vec![None],
            predicted: graph.start.to_vec(),
            totals: vec![1.0],
        };
        let (mut spare, mut emissions, mut chosen) =
            (Beam::default(), vec![0.0; states], Vec::new());
        for neighbours in blocks.chunks(LANES) {
            let batch = Batch::new(std::array::from_fn(|lane| {
                neighbours.get(lane).copied().unwrap_or_default()
            }));
            worker.load_emissions(Mode::Scaled, &batch);
            for (lane, block) in neighbours.iter().enumerate() {
                for (step, row) in worker
                    .trellis
                    .emissions
                    .chunks_exact(states)
                    .take(block.len)
                    .enumerate()
                {
                    self.cancel.check()?;
                    emissions
                        .iter_mut()
                        .zip(row)
                        .for_each(|(out, weight)| *out = weight.0[lane]);
                    beam.elect(graph, &emissions, &mut chosen);
                    beam.extend(graph, &emissions, &chosen, block.offset + step, &mut spare);
                    std::mem::swap(&mut beam, &mut spare);
                }
            }
        }
        let best = (0..beam.totals.len())
            .rev()
            .max_by(|&a, &b| beam.totals[a].total_cmp(&beam.totals[b]));
        let (mut stretch, mut end) = (
            best.and_then(|best| beam.labellings[best].as_deref()),
            out.len(),
        );
        require(stretch.is_some(), "the model cannot produce the data")?;
        while let Some(Stretch {
            class,
            start,
            before,
        }) = stretch
        {
            out[*start..end].fill(*class);
            (stretch, end) = (before.as_deref(), *start);
        }
        Ok(())
    }
}

impl Beam {
    /// Each state votes for the labellings that reach it best. `chosen` gets those, each with the
    /// class that it goes on in.
    fn elect(&self, graph: &Graph, emissions: &[f64], chosen: &mut Vec<(usize, i32)>) {
        let states = emissions.len();
        chosen.clear();
        for state in (0..states).filter(|&state| emissions[state] > 0.0) {
            let mut ceiling = (f64::INFINITY, 0);
            for _ in 0..graph.votes {
                let mut best = (0.0, usize::MAX);
                for (index, predicted) in self.predicted.chunks_exact(states).enumerate() {
                    if predicted[state] > best.0
                        && (predicted[state], ceiling.1) < (ceiling.0, index)
                    {
                        best = (predicted[state], index);
                    }
                }
                if best.1 == usize::MAX {
                    break;
                }
                chosen.push((best.1, graph.classes[state]));
                ceiling = best;
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
    }

    /// Makes `next` the beam of the `chosen` labellings, one position longer.
    fn extend(
        &self,
        graph: &Graph,
        emissions: &[f64],
        chosen: &[(usize, i32)],
        position: usize,
        next: &mut Self,
    ) {
        let states = emissions.len();
        let weights = |(index, class): (usize, i32)| {
            let own = (0..states).filter(move |&state| graph.classes[state] == class);
            own.map(move |state| {
                (
                    state,
                    self.predicted[index * states + state] * emissions[state],
                )
            })
        };
        next.totals.clear();
        next.totals.extend(
            chosen
                .iter()
                .map(|&choice| weights(choice).map(|(_, weight)| weight).sum::<f64>()),
        );
        let scale = next
            .totals
            .iter()
            .copied()
            .fold(f64::MIN_POSITIVE, f64::max)
            .recip();
        next.labellings.clear();
        next.predicted.clear();
        next.predicted.resize(chosen.len() * states, 0.0);
        for (&(index, class), predicted) in
            chosen.iter().zip(next.predicted.chunks_exact_mut(states))
        {
            for (state, weight) in weights((index, class)).filter(|&(_, weight)| weight > 0.0) {
                for &(to, probability) in &graph.arrows[state] {
                    predicted[to] += (weight * scale * probability).max(LEAST_WEIGHT);
                }
            }
            let before = self.labellings[index].clone();
            next.labellings.push(match &before {
                Some(last) if last.class == class => before,
                _ => Some(Rc::new(Stretch {
                    class,
                    start: position,
                    before,
                })),
            });
        }
    }
}
