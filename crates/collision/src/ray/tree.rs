//! A binary tree of boxes, split at the median.

use linkwork_math::{Pose, Vec3};

use super::RayHit;

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aabb {
    min: Vec3,
    max: Vec3,
}

impl Aabb {
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let empty = Self { min: Vec3::repeat(f64::MAX), max: Vec3::repeat(f64::MIN) };
        points.into_iter().fold(empty, |b, p| Self { min: b.min.inf(&p), max: b.max.sup(&p) })
    }

    pub fn corners(self) -> [Vec3; 2] {
        [self.min, self.max]
    }

    pub fn moved(&self, pose: &Pose) -> Self {
        let turn = pose.rotation.to_rotation_matrix().into_inner();
        let center = pose.translation.vector + turn * (self.min + self.max) / 2.0;
        let half = turn.abs() * (self.max - self.min) / 2.0;
        Self { min: center - half, max: center + half }
    }

    /// The same box, grown past the round-off of a ray along one of its faces.
    fn padded(&self) -> Self {
        let pad = 1e-10 * self.min.amax().max(self.max.amax());
        Self { min: self.min.add_scalar(-pad), max: self.max.add_scalar(pad) }
    }

    /// Where a ray enters, or infinity. `inverse` holds the reciprocals of its direction.
    fn entry(&self, origin: &Vec3, inverse: &Vec3) -> f64 {
        let (mut enter, mut leave) = (0.0_f64, f64::INFINITY);
        for k in 0..3 {
            let [a, b] = [self.min[k], self.max[k]].map(|side| (side - origin[k]) * inverse[k]);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        if enter <= leave { enter } else { f64::INFINITY }
    }
}

#[derive(Clone, Copy, Debug)]
enum Node {
    Leaf(usize),
    /// The place of its second child. The first is the next node.
    Fork(usize),
}

#[derive(Debug)]
pub(super) struct Tree(Vec<(Aabb, Node)>);

impl Tree {
    pub fn new(mut leaves: Vec<(usize, Aabb)>) -> Self {
        let mut tree = Self(Vec::with_capacity(2 * leaves.len()));
        tree.grow(&mut leaves);
        tree
    }

    fn grow(&mut self, leaves: &mut [(usize, Aabb)]) {
        match *leaves {
            [] => return,
            [(index, bounds)] => return self.0.push((bounds.padded(), Node::Leaf(index))),
            _ => {}
        }
        let bounds = Aabb::around(leaves.iter().flat_map(|leaf| leaf.1.corners()));
        let (axis, place) = ((bounds.max - bounds.min).imax(), self.0.len());
        let (key, half) = (|b: &Aabb| b.min[axis] + b.max[axis], leaves.len() / 2);
        leaves.select_nth_unstable_by(half, |a, b| key(&a.1).total_cmp(&key(&b.1)));
        self.0.push((bounds.padded(), Node::Fork(0)));
        self.grow(&mut leaves[..half]);
        self.0[place].1 = Node::Fork(self.0.len());
        self.grow(&mut leaves[half..]);
    }

    /// The first of `best` and the leaves' hits. Boxes behind the best so far are passed over.
    pub fn first_hit(
        &self,
        origin: &Vec3,
        direction: &Vec3,
        mut best: Option<(usize, RayHit)>,
        hit: impl Fn(usize) -> Option<RayHit>,
    ) -> Option<(usize, RayHit)> {
        let inverse = direction.map(f64::recip);
        let entry = |node: usize| (self.0[node].0.entry(origin, &inverse), node);
        // Each level leaves at most one node waiting, and halving bounds the depth.
        let (mut waiting, mut count) = ([(0.0, 0); usize::BITS as usize], 0);
        if !self.0.is_empty() {
            (waiting[0], count) = (entry(0), 1);
        }
        while count > 0 {
            count -= 1;
            let (enter, node) = waiting[count];
            let limit = best.map_or(f64::INFINITY, |best| best.1.distance);
            match self.0[node].1 {
                _ if enter >= limit => {}
                Node::Leaf(index) => {
                    let nearer = hit(index).filter(|hit| hit.distance < limit);
                    best = nearer.map(|hit| (index, hit)).or(best);
                }
                Node::Fork(second) => {
                    let (a, b) = (entry(node + 1), entry(second));
                    (waiting[count], waiting[count + 1]) = if a.0 < b.0 { (b, a) } else { (a, b) };
                    count += 2;
                }
            }
        }
        best
    }
}
