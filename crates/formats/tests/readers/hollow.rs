//! A mug, 8 cm wide and 10 cm tall with 4 mm walls, and a ring for a handle.

use std::f64::consts::TAU;
use std::fmt::Write;

use linkwork_formats::{LoadOptions, Loaded, model};
use linkwork_integration::Simulation;
use linkwork_integration::collision::{Mesh, Shape, convex_decomposition};
use linkwork_math::Vec3;

use crate::{position, run, warns_of};

const SIDES: usize = 32;
const RING_CENTER: [f64; 2] = [0.066, 0.05];
const RING_RADIUS: f64 = 0.024;
const RING_THICKNESS: f64 = 0.005;

fn mug() -> String {
    let (mut text, mut first) = (String::new(), 1);
    let mut revolve = |profile: &[[f64; 2]], place: &dyn Fn([f64; 3]) -> [f64; 3]| {
        let count = profile.len();
        for side in 0..SIDES {
            let (sin, cos) = (TAU * side as f64 / SIDES as f64).sin_cos();
            for (k, &[radius, height]) in profile.iter().enumerate() {
                let [x, y, z] = place([radius * cos, radius * sin, height]);
                let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)]
                    .map(|(i, j)| first + (side + i) % SIDES * count + (k + j) % count);
                writeln!(text, "v {x} {y} {z}\nf {a} {b} {c} {d}").unwrap();
            }
        }
        first += SIDES * count;
    };
    revolve(
        &[[0.0, 0.0], [0.04, 0.0], [0.04, 0.1], [0.036, 0.1], [0.036, 0.004], [0.0, 0.004]],
        &|p| p,
    );
    let tube = (0..12).map(|k| (TAU * f64::from(k) / 12.0).sin_cos());
    let tube: Vec<_> =
        tube.map(|(sin, cos)| [RING_RADIUS + RING_THICKNESS * cos, RING_THICKNESS * sin]).collect();
    revolve(&tube, &|[x, y, z]| [RING_CENTER[0] + x, -z, RING_CENTER[1] + y]);
    text
}

fn load(name: &str, text: &str, concave: bool) -> linkwork_formats::Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mug.obj"), mug()).unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let mut options = LoadOptions::default();
    (options.concave, options.warn_of_hollows) = (concave, true);
    linkwork_formats::load(folder.path().join(name), &options)
}

/// A ball falls into a free mug and another into a fixed one. A third mug starts around a peg.
const KITCHEN: &str = "<mujoco><asset><mesh file='mug.obj' inertia='exact'/></asset><worldbody>
    <geom type='plane' size='1 1 1'/>
    <body name='standing'><freejoint/><geom type='mesh' mesh='mug'/></body>
    <body name='ball' pos='0 0 .13'><freejoint/><geom size='.02'/></body>
    <geom type='mesh' mesh='mug' pos='0 1 0'/>
    <body name='other ball' pos='0 1 .13'><freejoint/><geom size='.02'/></body>
    <geom type='capsule' size='.004' fromto='1 -.1 .5 1 .1 .5'/>
    <body name='hanging' pos='1.05 0 .424' euler='0 -90 0'><freejoint/>
        <geom type='mesh' mesh='mug'/></body>
    </worldbody></mujoco>";

#[test]
fn a_mug_holds_a_ball_and_hangs_by_its_handle() {
    let loaded = load("kitchen.xml", KITCHEN, true).unwrap();
    assert_eq!(loaded.warnings, []);
    // The pieces come back from a model file, which does not decompose again.
    let model = model::from_bytes(&model::to_bytes(&loaded.model).unwrap(), &mut ()).unwrap();
    let simulation = run(Simulation::new(&model), 1.0);
    let [ball, other, standing] =
        ["ball", "other ball", "standing"].map(|b| position(&model, &simulation, b));
    assert!((ball.z - 0.024).abs() < 2e-3 && ball.xy().norm() < 0.017, "{ball}");
    assert!((other.z - 0.024).abs() < 1e-5, "{other}");
    assert!(standing.norm() < 1e-3, "{standing}");
    let hanging = simulation.pose(model.body_named("hanging").unwrap()).unwrap();
    let ring = hanging * linkwork_math::nalgebra::Point3::new(RING_CENTER[0], 0.0, RING_CENTER[1]);
    let below_peg = RING_RADIUS - RING_THICKNESS - 0.004;
    assert!(
        ((ring.x - 1.0).hypot(ring.z - 0.5) - below_peg).abs() < 3e-3 && ring.z < 0.49,
        "{ring}"
    );
}

#[test]
fn a_hull_fills_the_mug_and_a_warning_says_so() {
    let loaded = load("kitchen.xml", KITCHEN, false).unwrap();
    assert!(warns_of(&loaded, "--concave") && loaded.warnings.len() == 1);
    let simulation = run(Simulation::new(&loaded.model), 0.2);
    assert!(position(&loaded.model, &simulation, "ball").z > 0.119);
}

#[test]
fn a_urdf_link_gets_the_same_pieces_every_time() {
    let robot = "<robot><link name='world'/><link name='mug'><collision><geometry>
        <mesh filename='mug.obj'/></geometry></collision></link>
        <joint name='j' type='floating'><parent link='world'/><child link='mug'/></joint></robot>";
    assert!(warns_of(&load("a.urdf", robot, false).unwrap(), "--concave"));
    let shape = |loaded: Loaded| loaded.model.colliders().next().unwrap().1.shape.clone();
    let [first, second] = [(); 2].map(|()| shape(load("a.urdf", robot, true).unwrap()));
    assert!(first == second && matches!(&first, Shape::Compound(pieces) if pieces.len() > 8));
    // The wall, the bottom and the ring.
    let solid =
        TAU / 2.0 * (0.04_f64.powi(2) * 0.1 - 0.036_f64.powi(2) * 0.096 + TAU * 0.024 * 25e-6);
    let ratio = first.mass_properties(1.0).mass / solid;
    assert!((0.97..1.4).contains(&ratio), "{ratio}");
}

#[test]
fn a_mesh_that_cannot_be_decomposed_is_named() {
    let flat = "<mujoco><asset><mesh name='m' vertex='0 0 0 1 0 0 0 1 0' face='0 1 2' inertia='shell'/></asset>
        <worldbody><body><freejoint/><geom name='sheet' type='mesh' mesh='m'/></body></worldbody></mujoco>";
    let error = load("a.xml", flat, true).unwrap_err().to_string();
    assert!(error.contains("sheet") && error.contains("cannot be decomposed"), "{error}");
}

#[test]
fn an_open_box_of_flat_sheets_keeps_every_side_and_its_hollow() {
    let corners =
        (0..8).map(|k| Vec3::from([4, 2, 1].map(|bit| f64::from(k & bit != 0)))).collect();
    let sides = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4]];
    let triangles = sides.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    let Shape::Compound(pieces) =
        convex_decomposition(&Mesh::new(corners, triangles).unwrap()).unwrap()
    else {
        panic!("it is one hull");
    };
    let holds = |point: Vec3| holds(&pieces, point);
    for [u, v] in (0..25).map(|k| [k / 5, k % 5].map(|i| 0.1 + 0.2 * f64::from(i))) {
        let on_sides = [[0.0, u, v], [1.0, u, v], [u, 0.0, v], [u, 1.0, v], [u, v, 0.0]];
        assert!(on_sides.into_iter().all(|point| holds(point.into())), "{u} {v}");
        assert!(!holds(Vec3::new(0.1 + 0.8 * u, 0.1 + 0.8 * v, 0.5)), "{u} {v}");
    }
}

/// Whether a point is in one of the pieces.
fn holds(pieces: &[(linkwork_math::Pose, Shape)], point: Vec3) -> bool {
    pieces.iter().any(|(_, piece)| {
        let Shape::ConvexHull(hull) = piece else { return false };
        let mut faces = hull.triangles().iter().map(|t| t.map(|i| hull.vertices()[i as usize]));
        faces.all(|[a, b, c]| (b - a).cross(&(c - a)).normalize().dot(&(point - a)) < 1e-7)
    })
}

#[test]
fn the_bore_of_a_tube_a_nut_or_a_washer_narrows_by_less_than_two_voxels() {
    for [inner, outer, length] in [[0.013, 0.015, 0.3], [0.01, 0.05, 0.1], [0.01, 0.05, 0.005]] {
        let around = |side: usize, radius: f64, z: f64| {
            let (sin, cos) = (TAU * side as f64 / SIDES as f64).sin_cos();
            Vec3::new(radius * cos, radius * sin, z)
        };
        let profile = [[inner, 0.0], [outer, 0.0], [outer, length], [inner, length]];
        let corners = (0..SIDES).flat_map(|side| profile.map(|[r, z]| around(side, r, z)));
        let triangles = (0..4 * SIDES).flat_map(|k| {
            let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)]
                .map(|(i, j)| ((k / 4 + i) % SIDES * 4 + (k + j) % 4) as u32);
            [[a, b, c], [a, c, d]]
        });
        let mesh = Mesh::new(corners.collect(), triangles.collect()).unwrap();
        let Shape::Compound(pieces) = convex_decomposition(&mesh).unwrap() else {
            panic!("it is one hull");
        };
        let free = inner - 2.0 * outer / 32.0;
        for (side, z) in (0..SIDES).flat_map(|side| [0.03, 0.4, 0.97].map(|z| (side, z * length))) {
            let is_open = [0.0, 0.5, 1.0].map(|k| !holds(&pieces, around(side, k * free, z)));
            assert_eq!(is_open, [true; 3], "{inner} m in {outer} m");
            assert!(holds(&pieces, around(side, inner.midpoint(outer), z)));
        }
    }
}
