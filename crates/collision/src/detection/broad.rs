//! The pairs that are worth a closer look.
//!
//! Each piece has a loose box in a tree. The list of pairs whose loose boxes overlap is repaired only
//! around pieces that left theirs. It is a sorted superset of the pairs whose true bounds overlap,
//! whatever happened before, so the caller's exact test makes the result free of history.

use linkwork_math::Vec3;
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};

use super::Scene;
use super::bounds::Bounds;
use crate::Sweep;

/// A loose box lasts for this many steps of steady motion.
const STEPS_AHEAD: f64 = 6.0;
/// A loose box is wider than its piece by this share of the piece's mean half extent.
const PADDING: f64 = 0.15;
/// The tree is rebuilt after each leaf has moved this many times on average.
const MOVES_PER_REBUILD: usize = 4;

#[derive(Default)]
pub struct BroadPhase {
    /// The scene that all the rest describes.
    scene: Option<u64>,
    tree: Bvh,
    workspace: BvhWorkspace,
    /// By leaf, as are `moved` and `has_moved`.
    loose: Vec<Bounds>,
    moved: Vec<u32>,
    has_moved: Vec<bool>,
    moves_since_rebuild: usize,
    /// Sorted pairs of leaves.
    near: Vec<[u32; 2]>,
    found: Vec<[u32; 2]>,
    merged: Vec<[u32; 2]>,
    /// Sorted pairs of pieces: the near ones, and those that the scene always tests.
    pairs: Vec<[u32; 2]>,
}

impl BroadPhase {
    /// Sorted pairs of pieces, among them all that may collide and whose `bounds` overlap.
    pub fn candidates<'a>(
        &'a mut self,
        scene: &'a Scene,
        bounds: &[Bounds],
        sweeps: &[Sweep],
    ) -> &'a [[u32; 2]] {
        if scene.leaves.is_empty() {
            return &scene.listed_pairs;
        }
        let is_new = self.scene != Some(scene.identity);
        if is_new {
            self.reset(scene);
        }
        self.loosen(scene, bounds, sweeps, is_new);
        if !self.moved.is_empty() {
            self.update_tree(is_new);
            self.repair_pairs(scene);
        }
        &self.pairs
    }

    fn reset(&mut self, scene: &Scene) {
        let leaves = scene.leaves.len();
        *self = Self {
            scene: Some(scene.identity),
            loose: vec![Bounds::around(&Vec3::zeros(), &Vec3::zeros()); leaves],
            moved: Vec::with_capacity(leaves),
            has_moved: vec![false; leaves],
            ..Self::default()
        };
    }

    /// Gives a new loose box to each piece that left its own.
    fn loosen(&mut self, scene: &Scene, bounds: &[Bounds], sweeps: &[Sweep], is_new: bool) {
        self.moved.clear();
        for (leaf, &piece) in scene.leaves.iter().enumerate() {
            let tight = &bounds[piece as usize];
            let has_left = !self.loose[leaf].contains(tight) && !tight.min.x.is_nan();
            if has_left {
                let sweep =
                    sweeps.get(scene.pieces[piece as usize].body).copied().unwrap_or_default();
                // A fast piece gets no more than its own size again, or it would pair with everything.
                let size = tight.half_extents().mean();
                let ahead = (sweep.translation * STEPS_AHEAD).cap_magnitude(2.0 * size);
                self.loose[leaf] = tight.swept(&ahead, PADDING * size);
            }
            self.has_moved[leaf] = has_left || is_new;
            if self.has_moved[leaf] {
                self.moved.push(leaf as u32);
            }
        }
    }

    fn update_tree(&mut self, is_new: bool) {
        if is_new {
            let leaves = self.loose.iter().map(|bounds| bounds.to_parry()).enumerate();
            self.tree = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
        }
        for &leaf in &self.moved {
            self.tree.insert_or_update_partially(self.loose[leaf as usize].to_parry(), leaf, 0.0);
        }
        self.moves_since_rebuild += self.moved.len();
        // A first rebuild also sizes the workspace, so that later ones do not allocate.
        if is_new || self.moves_since_rebuild > MOVES_PER_REBUILD * self.loose.len() {
            self.tree.rebuild(&mut self.workspace, BvhBuildStrategy::Binned);
            self.moves_since_rebuild = 0;
        }
        self.tree.refit(&mut self.workspace);
    }

    fn repair_pairs(&mut self, scene: &Scene) {
        let piece = |leaf: u32| scene.leaves[leaf as usize];
        self.found.clear();
        for &leaf in &self.moved {
            for other in self.tree.intersect_aabb(&self.loose[leaf as usize].to_parry()) {
                let is_my_turn = other > leaf || !self.has_moved[other as usize];
                if is_my_turn && scene.allows(piece(leaf), piece(other)) {
                    self.found.push([leaf.min(other), leaf.max(other)]);
                }
            }
        }
        self.found.sort_unstable_by_key(order);
        let kept =
            self.near.iter().filter(|pair| pair.iter().all(|&leaf| !self.has_moved[leaf as usize]));
        merge(kept.copied(), &self.found, &mut self.merged);
        self.near.clone_from(&self.merged);
        merge(self.near.iter().map(|pair| pair.map(piece)), &scene.listed_pairs, &mut self.pairs);
    }
}

#[inline]
fn order(pair: &[u32; 2]) -> u64 {
    u64::from(pair[0]) << 32 | u64::from(pair[1])
}

/// The union of two sorted lists.
fn merge(first: impl Iterator<Item = [u32; 2]>, mut second: &[[u32; 2]], out: &mut Vec<[u32; 2]>) {
    out.clear();
    for pair in first {
        while let Some((next, rest)) =
            second.split_first().filter(|(next, _)| order(next) <= order(&pair))
        {
            if *next != pair {
                out.push(*next);
            }
            second = rest;
        }
        out.push(pair);
    }
    out.extend_from_slice(second);
}
