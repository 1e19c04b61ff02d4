//! A pair of convex shapes throughout its sweep: one stands still, and the other is the convex hull
//! of where it starts and where it ends.

use linkwork_math::Vec3;

use super::convex::{Frame, Placed};
use super::gjk::{self, Distance};
use super::margin::Margin;

/// Distances are known to this share of the thinner shape's thickness.
const PRECISION: f64 = 1e-4;

pub struct Swept<'a> {
    shapes: [Placed<'a>; 2],
    follows: usize,
    end: Frame,
}

impl<'a> Swept<'a> {
    pub fn new(a: &Placed<'a>, b: &Placed<'a>, margin: &Margin) -> Self {
        let shapes = [*a, *b];
        Self { shapes, follows: margin.follows, end: margin.end(shapes[margin.follows].frame) }
    }

    /// Whether the shapes come within `slack` of each other. `guess` leads from the first to the second.
    pub fn meet(&self, guess: &Vec3, slack: f64) -> bool {
        let is_settled = |known: &Distance| known.at_least > slack || known.at_most <= slack;
        self.distance(guess, is_settled).at_least <= slack
    }

    /// Bounds on the least distance during the sweep, narrowed until they are `enough`.
    #[inline]
    pub fn distance(&self, guess: &Vec3, enough: impl Fn(&Distance) -> bool) -> Distance {
        let [a, b] = self.shapes.map(|placed| placed.shape);
        let rounding = a.rounding() + b.rounding();
        let precision = PRECISION * a.thickness().min(b.thickness());
        let of_shapes = |cores: &Distance| Distance {
            at_least: cores.at_least - rounding,
            at_most: cores.at_most - rounding,
            ..*cores
        };
        of_shapes(&gjk::distance(
            guess,
            |direction| self.lowest(direction),
            |cores| cores.at_most - cores.at_least < precision || enough(&of_shapes(cores)),
        ))
    }

    /// The point of the cores' difference that is least far along `direction`.
    fn lowest(&self, direction: &Vec3) -> Vec3 {
        let support = |index: usize, direction: &Vec3| {
            let placed = &self.shapes[index];
            let start = placed.core_support(direction, 0.0);
            if index != self.follows {
                return start;
            }
            let end = Placed { frame: &self.end, ..*placed }.core_support(direction, 0.0);
            if direction.dot(&(end - start)) > 0.0 { end } else { start }
        };
        support(1, &-direction) - support(0, direction)
    }
}
