//! Scenes of contact and friction. Every surface has the default μ of 0.5.

use linkwork_collision::Shape;
use linkwork_constraints::Slider;
use linkwork_integration::{BodyId, Collider, Error, Material, ModelBuilder};
use linkwork_math::{Pose, Vec3};

use super::parts::{Color, PALETTE, SLATE, Solid, add_floor, joint, scatter};

fn add_cube(
    model: &mut ModelBuilder,
    index: usize,
    pose: Pose,
    mass: f64,
    color: Color,
) -> Result<(), Error> {
    Solid { shape: Shape::cuboid(0.5, 0.5, 0.5), pose, mass }
        .add(model, format!("b{index}"), color)
        .map(drop)
}

/// A tower of 1 kg cubes, of which the top one has `top_mass`.
pub fn stack(model: &mut ModelBuilder, count: usize, top_mass: f64) -> Result<(), Error> {
    add_floor(model, Pose::identity())?;
    (0..count).try_for_each(|i| {
        let mass = if i + 1 == count { top_mass } else { 1.0 };
        let color = if mass > 1.0 { SLATE } else { PALETTE[i % PALETTE.len()] };
        add_cube(model, i, Pose::translation(0.0, 0.0, i as f64 + 0.5), mass, color)
    })
}

pub fn pyramid(model: &mut ModelBuilder, rows: usize) -> Result<(), Error> {
    add_floor(model, Pose::identity())?;
    let places = (0..rows).flat_map(|row| (0..rows - row).map(move |column| (row, column)));
    places.enumerate().try_for_each(|(i, (row, column))| {
        let x = 1.05 * (column as f64 - 0.5 * (rows - row - 1) as f64);
        add_cube(
            model,
            i,
            Pose::translation(x, 0.0, row as f64 + 0.5),
            1.0,
            PALETTE[row % PALETTE.len()],
        )
    })
}

/// A cube on a plane that falls by `slope` degrees, towards `heading` degrees from x.
pub fn incline(model: &mut ModelBuilder, slope: f64, heading: f64) -> Result<(), Error> {
    let plane = Pose::rotation(Vec3::z() * heading.to_radians())
        * Pose::rotation(Vec3::y() * slope.to_radians());
    add_floor(model, plane)?;
    add_cube(model, 0, plane * Pose::translation(0.0, 0.0, 0.5), 1.0, PALETTE[0])
}

/// Spheres, boxes, capsules and cylinders, in a loose column above a bin. Their masses are spread
/// evenly on a log scale, whatever their size and place.
pub fn pile(model: &mut ModelBuilder, count: usize) -> Result<(), Error> {
    const SPACING: f64 = 0.2;
    let side = (count as f64 / 8.0).sqrt().ceil().max(2.0) as usize;
    let half_width = 0.5 * SPACING * side as f64;
    add_floor(model, Pose::identity())?;
    for wall in 0..4 {
        let turn = Pose::rotation(Vec3::z() * f64::from(90 * wall).to_radians());
        let wall = Collider::new(BodyId::WORLD, Shape::cuboid(0.025, half_width + 0.05, 0.5));
        model.add_collider(
            wall.at(turn * Pose::translation(half_width + 0.025, 0.0, 0.5))
                .with_color([0.7, 0.8, 0.9, 0.25]),
        )?;
    }

    let mut by_weight: Vec<usize> = (0..count).collect();
    by_weight.sort_by(|&i, &j| scatter(3 * i)[3].total_cmp(&scatter(3 * j)[3]));
    let mut heaviness = vec![0.0; count];
    by_weight
        .iter()
        .enumerate()
        .for_each(|(rank, &i)| heaviness[i] = rank as f64 / (count - 1) as f64);

    for i in 0..count {
        let [a, b, c, _] = scatter(i);
        // Each fits in a ball of 0.09 m, so none starts in touch.
        let shape = match i % 4 {
            0 => Shape::sphere(0.05 + 0.03 * a),
            1 => Shape::cuboid(0.04 + 0.02 * a, 0.035 + 0.015 * b, 0.03 + 0.014 * c),
            2 => Shape::capsule(0.035 + 0.01 * a, 0.03 + 0.015 * b),
            _ => Shape::cylinder(0.04 + 0.02 * a, 0.035 + 0.03 * b),
        };
        let across = |k: usize, jitter: f64| {
            SPACING * (k as f64 + 0.5) - half_width + 0.016 * (jitter - 0.5)
        };
        let height = 0.3 + SPACING * (i / (side * side)) as f64;
        let position = Vec3::new(across(i % side, b), across(i / side % side, c), height);
        let [x, y, z, _] = scatter(count + 5 * i);
        let pose = Pose::new(position, Vec3::new(x, y, z).add_scalar(-0.5) * 5.0);
        let color = PALETTE[((1.0 - heaviness[i]) * 4.99) as usize];
        Solid { shape, pose, mass: 0.1 * 100.0_f64.powf(heaviness[i]) }.add(
            model,
            format!("b{i}"),
            color,
        )?;
    }
    Ok(())
}

/// Two sliding fingers, each pressed on by a spring with N = m g / μ: friction could hold 2 m g.
pub fn gripper(model: &mut ModelBuilder) -> Result<(), Error> {
    const STIFFNESS: f64 = 1e3;
    const MASS: f64 = 1.0;
    add_floor(model, Pose::identity())?;
    let palm = Collider::new(BodyId::WORLD, Shape::cuboid(0.09, 0.03, 0.01))
        .at(Pose::translation(0.0, 0.0, 0.41));
    model.add_collider(palm.with_color(SLATE).visual_only())?;
    let block = Solid {
        shape: Shape::cuboid(0.03, 0.04, 0.05),
        pose: Pose::translation(0.0, 0.0, 0.28),
        mass: MASS,
    };
    block.add(model, "block", PALETTE[0])?;
    let grip = MASS * 9.81 / Material::default().friction;
    for (name, side) in [("left", -1.0), ("right", 1.0)] {
        let pose = Pose::translation(0.04 * side, 0.0, 0.33);
        let finger = Solid { shape: Shape::cuboid(0.01, 0.02, 0.07), pose, mass: 0.1 }
            .add(model, name, PALETTE[3])?;
        let slide =
            joint(model, format!("{name}_slide"), [BodyId::WORLD, finger], pose, |a, b| {
                Slider::new(a, b, Vec3::x() * -side)
            })?;
        model.add_joint(slide.with_spring(STIFFNESS, grip / STIFFNESS).with_damping(20.0))?;
    }
    Ok(())
}
