//! Decides which stripes to run again until all borders agree.

use crate::error::Result;
use crate::simd::LANES;

/// Rounds in which every unsettled stripe runs, in the hope that it forgets a wrong start.
const HOPEFUL_ROUNDS: usize = 4;

pub trait Borders {
    /// Whether a stripe started from something other than what its neighbour now delivers.
    fn is_unsettled(&self, stripe: usize) -> bool;
    /// Runs these stripes, in ascending order, from what their neighbours now deliver.
    fn rerun(&mut self, stripes: &[usize]) -> Result<()>;
}

/// `upstream` is the offset, 1 or -1, of the neighbour that each stripe depends on.
pub fn settle(borders: &mut impl Borders, stripes: usize, upstream: isize) -> Result<()> {
    for round in 0.. {
        let unsettled: Vec<usize> = (0..stripes).filter(|&s| borders.is_unsettled(s)).collect();
        if unsettled.is_empty() {
            break;
        }
        let waits = |stripe: &usize| {
            let neighbour = stripe.wrapping_add_signed(upstream);
            round >= HOPEFUL_ROUNDS
                && unsettled.len() > LANES
                && unsettled.binary_search(&neighbour).is_ok()
        };
        let ready: Vec<usize> = unsettled.iter().copied().filter(|s| !waits(s)).collect();
        borders.rerun(&ready)?;
    }
    Ok(())
}
