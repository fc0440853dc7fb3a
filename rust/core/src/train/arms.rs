//! Adaptive rejection Metropolis sampling (Gilks, Best and Tan 1995), for any density on an interval.

use std::ops::Range;

use rand::RngExt;

use crate::random::{Random, pick};

/// The envelope stops growing here, and the chain stays where it is.
const MOST_POINTS: usize = 200;

/// A stretch on which the envelope's logarithm is a straight line.
struct Piece {
    span: Range<f64>,
    line: Line,
}

#[derive(Clone, Copy)]
struct Line {
    through: (f64, f64),
    slope: f64,
}

impl Line {
    fn at(&self, x: f64) -> f64 {
        self.through.1 + self.slope * (x - self.through.0)
    }

    fn crossing(&self, other: &Self) -> f64 {
        self.through.0 + (other.at(self.through.0) - self.through.1) / (self.slope - other.slope)
    }
}

impl Piece {
    /// How far the line falls from one end to the other, but never quite nothing.
    fn fall(&self) -> f64 {
        (self.line.slope.abs() * (self.span.end - self.span.start)).max(1e-100)
    }

    fn log_area(&self) -> f64 {
        let (start, end) = (self.span.start, self.span.end);
        let top = self.line.at(start).max(self.line.at(end));
        top + ((end - start) * -(-self.fall()).exp_m1() / self.fall()).ln()
    }

    fn draw(&self, uniform: f64) -> f64 {
        let share = -(uniform * (-self.fall()).exp_m1()).ln_1p() / self.fall();
        let share = if self.line.slope > 0.0 {
            1.0 - share
        } else {
            share
        };
        self.span.start + share * (self.span.end - self.span.start)
    }
}

/// Between two points, the higher of their chord and the lower of the two neighbouring chords.
fn envelope(points: &[(f64, f64)], bounds: &Range<f64>) -> Vec<Piece> {
    let chord = |pair: &[(f64, f64)]| Line {
        through: pair[0],
        slope: (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0),
    };
    let chords: Vec<Line> = points.windows(2).map(chord).collect();
    let ends = [
        (bounds.start..points[0].0, chords[0]),
        (points[chords.len()].0..bounds.end, chords[chords.len() - 1]),
    ];
    let mut pieces = Vec::from(ends.map(|(span, line)| Piece { span, line }));
    for (index, own) in chords.iter().enumerate() {
        let before = chords[index.checked_sub(1).unwrap_or(1)];
        let after = *chords.get(index + 1).unwrap_or(&before);
        let (start, end) = (points[index].0, points[index + 1].0);
        let middle = before.crossing(&after).max(start).min(end);
        for span in [start..middle, middle..end] {
            let x = span.start.midpoint(span.end);
            let lower = if before.at(x) < after.at(x) {
                before
            } else {
                after
            };
            let line = if lower.at(x) > own.at(x) { lower } else { *own };
            pieces.push(Piece { span, line });
        }
    }
    pieces
}

/// The next value of a chain that is at `current`. The log-density must be finite within the
/// `bounds`, and at least three of the `first_points`, which may not depend on `current`, must be
/// there. If it is concave, each draw is independent.
pub fn draw(
    log_density: impl Fn(f64) -> f64,
    bounds: Range<f64>,
    first_points: &[f64],
    current: f64,
    random: &mut Random,
) -> f64 {
    let inside = first_points.iter().filter(|x| bounds.contains(x));
    let mut points: Vec<_> = inside.map(|&x| (x, log_density(x))).collect();
    for _ in points.len()..MOST_POINTS {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The chord of two points that nearly meet is mostly rounding.
        points.dedup_by(|b, a| b.0 - a.0 < 1e-9 * (bounds.end - bounds.start));
        let pieces = envelope(&points, &bounds);
        let top = pieces.iter().map(Piece::log_area).fold(f64::MIN, f64::max);
        let areas: Vec<f64> = pieces.iter().map(|p| (p.log_area() - top).exp()).collect();
        let piece = &pieces[pick(&areas, random.random::<f64>() * areas.iter().sum::<f64>())];
        let x = piece.draw(random.random());
        let value = log_density(x);
        let excess = value - piece.line.at(x);
        if random.random::<f64>().ln() > excess {
            points.push((x, value));
            continue;
        }
        let here = pieces.iter().find(|piece| piece.span.contains(&current));
        let current_excess = here.map_or(0.0, |here| log_density(current) - here.line.at(current));
        let moves = random.random::<f64>().ln() < excess.max(0.0) - current_excess.max(0.0);
        return if moves { x } else { current };
    }
    current
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::generator;

    /// Compares a chain's share in each tenth of the unit interval with a numerical integral.
    fn assert_follows(density: impl Fn(f64) -> f64) {
        const DRAWS: usize = 100_000;
        let (mut random, mut x, mut counts) = (generator(1, 0), 0.5, [0.0; 10]);
        for _ in 0..DRAWS {
            x = draw(
                |x| density(x).ln(),
                0.0..1.0,
                &[0.1, 0.4, 0.6, 0.9],
                x,
                &mut random,
            );
            counts[(x * 10.0) as usize] += 1.0 / DRAWS as f64;
        }
        let grid: Vec<f64> = (0..10_000)
            .map(|i| density((f64::from(i) + 0.5) / 1e4))
            .collect();
        for (count, tenth) in counts.iter().zip(grid.chunks(1000)) {
            let exact = tenth.iter().sum::<f64>() / grid.iter().sum::<f64>();
            assert!((count - exact).abs() < 0.008, "{count} against {exact}");
        }
    }

    #[test]
    fn draws_from_a_log_concave_density() {
        assert_follows(|x| x.powi(2) * (1.0 - x).powi(6));
    }

    #[test]
    fn draws_from_a_density_with_two_peaks() {
        let peak = |x: f64, centre: f64| (-50.0 * (x - centre).powi(2)).exp();
        assert_follows(|x| peak(x, 0.25) + 2.0 * peak(x, 0.75));
    }
}
