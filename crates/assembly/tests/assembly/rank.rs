use fastrand::Rng;
use linkwork_assembly::math::{Mat3, Twist, Vec3};
use linkwork_assembly::nalgebra::DMatrix;
use linkwork_assembly::{BodyMass, Law, Problem};

use crate::values;

/// Two bodies (or the world, past the last body), the joint's place, and its number of rows.
type Joint = (usize, usize, Vec3, usize);

/// Three rows make a ball joint, five a hinge about z and six a weld.
fn mechanism(centres: &[Vec3], joints: impl IntoIterator<Item = Joint>) -> Problem {
    let mut problem = Problem::new();
    for _ in centres {
        problem.add_body(BodyMass::new(1.0, &Mat3::identity()).unwrap(), Twist::default()).unwrap();
    }
    for (a, b, at, rows) in joints {
        let block = |body: usize, sign: f64| -> [[f64; 6]; 6] {
            std::array::from_fn(|k| {
                let axis = Vec3::ith(k % 3, sign);
                let push = Twist::new(axis, (at - centres[body]).cross(&axis));
                if k < 3 { push } else { Twist::new(Vec3::zeros(), axis) }.into()
            })
        };
        let moving = [(a, 1.0), (b, -1.0)].into_iter().filter(|side| side.0 < centres.len());
        let blocks: Vec<_> = moving.map(|(body, sign)| (body, block(body, sign))).collect();
        let blocks = blocks.iter().map(|(body, block)| (*body, &block[..rows]));
        problem.add_group(Law::Equality, &[0.0; 6][..rows], &[0.0; 6][..rows], blocks).unwrap();
    }
    problem
}

fn rank(problem: &Problem) -> (usize, usize) {
    let rank = problem.equality_rank();
    (rank.independent, rank.redundant)
}

#[test]
fn a_planar_four_bar_has_one_freedom_and_three_redundant_rows() {
    let pins = [[0.0, 0.0], [0.1, 0.4], [0.9, 0.6], [1.0, 0.0]].map(|[x, y]| Vec3::new(x, y, 0.0));
    let centres = [0, 1, 2].map(|k| (pins[k] + pins[k + 1]) / 2.0);
    let problem = mechanism(&centres, (0..4).map(|k| (k, (k + 3) % 4, pins[k], 5)));
    assert_eq!(rank(&problem), (17, 3));
    let mut soft = [0.0; 20];
    soft[15..].fill(0.1);
    assert_eq!(rank(&problem.with_compliance(&soft).unwrap()), (15, 0));
}

#[test]
fn random_loops_match_the_singular_values() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let centres: Vec<_> = (0..8).map(|_| Vec3::from(values::<3>(rng))).collect();
        let joints = (0..4 + seed / 3).map(|_| {
            let a = rng.usize(..9);
            (a, (a + rng.usize(1..9)) % 9, values::<3>(rng).into(), [3, 3, 5, 6][rng.usize(..4)])
        });
        let problem = mechanism(&centres, joints);
        let expected = DMatrix::from(&problem.jacobian().unwrap()).rank(1e-9);
        assert_eq!(rank(&problem), (expected, problem.row_count() - expected), "seed {seed}");
    }
}

#[test]
fn large_trees_have_no_redundant_rows() {
    let centres: Vec<_> = (0..20_000).map(|k| Vec3::x() * f64::from(k)).collect();
    for parent in [|k| k - 1, |_| 0] as [fn(usize) -> usize; 2] {
        let joints = (1..centres.len()).map(|k| (k, parent(k), centres[k] - Vec3::x() / 2.0, 5));
        assert_eq!(rank(&mechanism(&centres, joints)), (5 * 19_999, 0));
    }
}

#[test]
fn a_welded_net_moves_as_one_body() {
    let centres: Vec<_> =
        (0..900).map(|k| Vec3::new(f64::from(k % 30), f64::from(k / 30), 0.0)).collect();
    let across = (0..900).filter(|k| k % 30 != 29).map(|k| (k, k + 1));
    let pairs = across.chain((0..870).map(|k| (k, k + 30)));
    let joints = pairs.map(|(a, b)| (a, b, (centres[a] + centres[b]) / 2.0, 6));
    assert_eq!(rank(&mechanism(&centres, joints)), (6 * 899, 6 * (1740 - 899)));
}
