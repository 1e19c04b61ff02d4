//! How the tree accelerates under a unit load.

use linkwork_math::{MassProperties, Mat3, Vec3, cross_matrix};
use nalgebra::{Matrix6, Vector6};

use super::{Carrier, Configuration};

/// The diagonal of M⁻¹, and each freedom's Ω = J M⁻¹ Jᵀ: the response of what it moves to a wrench.
#[doc(hidden)]
pub struct Responses<'a> {
    configuration: &'a Configuration,
    /// By node, about the configuration's origin. Node 0 is whatever does not move.
    of_nodes: Vec<Matrix6<f64>>,
    /// By place.
    pub diagonal: Vec<f64>,
}

impl Configuration {
    /// An inward pass gives each freedom U = Iᴬ S and D = Sᵀ U + armature. An outward one gives
    /// Ω = L Ω_parent Lᵀ + S Sᵀ / D, with L = E − S Uᵀ / D.
    #[doc(hidden)]
    pub fn responses(&self, armatures: &[f64]) -> Responses<'_> {
        let (tree, size) = (&self.tree, self.places.len());
        let parent = |j: usize| tree.parents[j] as usize;
        let motions: Vec<Vector6<f64>> =
            self.subspaces().map(|(_, twist)| <[f64; 6]>::from(twist).into()).collect();
        let mut inertias = vec![Matrix6::zeros(); size + 1];
        for link in &tree.links {
            inertias[link.node as usize] += spatial(&self.placed(link.body as usize, &link.mass));
        }
        let mut pivots = vec![(Vector6::zeros(), 0.0); size];
        for j in (0..size).rev() {
            let momentum = inertias[j + 1] * motions[j];
            let inertia = (armatures[self.places[j]] + motions[j].dot(&momentum)).max(1e-30);
            let passed = inertias[j + 1] - momentum * momentum.transpose() / inertia;
            inertias[parent(j)] += passed;
            pivots[j] = (momentum, inertia);
        }
        let (mut of_nodes, mut diagonal) = (vec![Matrix6::zeros()], vec![0.0; size]);
        for (j, (motion, (momentum, inertia))) in motions.iter().zip(pivots).enumerate() {
            let above = of_nodes[parent(j)];
            let yielded: Vector6<f64> = above * momentum / inertia;
            let own = (1.0 + momentum.dot(&yielded)) / inertia;
            let cross = motion * yielded.transpose();
            of_nodes.push(above - cross - cross.transpose() + motion * motion.transpose() * own);
            diagonal[self.places[j]] = own;
        }
        Responses { configuration: self, of_nodes, diagonal }
    }
}

impl Responses<'_> {
    /// The means of the diagonal of J M⁻¹ Jᵀ, for a point of the world and for its carrier's rotation.
    pub fn at(&self, carrier: Carrier, point: &Vec3) -> [f64; 2] {
        let response = &self.of_nodes[self.configuration.node(carrier) as usize];
        let arm = point - self.configuration.origin();
        let under_force = |axis: Vec3| {
            let wrench = Vector6::from_iterator(axis.iter().chain(&arm.cross(&axis)).copied());
            wrench.dot(&(response * wrench))
        };
        let linear: f64 = (0..3).map(|k| under_force(Vec3::ith(k, 1.0))).sum();
        [linear / 3.0, response.fixed_view::<3, 3>(3, 3).trace() / 3.0]
    }
}

fn spatial(mass: &MassProperties) -> Matrix6<f64> {
    let moment = cross_matrix(&mass.center) * mass.mass;
    let blocks =
        [[Mat3::identity() * mass.mass, -moment], [moment, mass.inertia_about(&Vec3::zeros())]];
    Matrix6::from_fn(|row, column| blocks[row / 3][column / 3][(row % 3, column % 3)])
}
