//! Scenes of joints alone.

use linkwork_collision::Shape;
use linkwork_constraints::{Ball, Hinge};
use linkwork_integration::{BodyId, Error, Keyframe, ModelBuilder};
use linkwork_math::{Pose, Twist, Vec3};

use super::parts::{PALETTE, SLATE, Solid, between, joint};

/// A link's length and a net's mesh, m.
const PITCH: f64 = 0.1;
const LINK_MASS: f64 = 0.1;
const LINK_RADIUS: f64 = 0.01;

pub fn pendulum(model: &mut ModelBuilder) -> Result<(), Error> {
    let rod = Solid {
        shape: Shape::cylinder(0.02, 0.5),
        pose: between(Vec3::zeros(), Vec3::x()),
        mass: 1.0,
    };
    let rod = rod.add(model, "rod", PALETTE[0])?;
    let pivot = joint(model, "pivot", [BodyId::WORLD, rod], Vec3::zeros(), |a, b| {
        Hinge::new(a, b, Vec3::y())
    })?;
    model.add_joint(pivot).map(drop)
}

/// Links along x from the origin. Returns the last.
pub fn chain(model: &mut ModelBuilder, links: usize) -> Result<BodyId, Error> {
    (0..links).try_fold(BodyId::WORLD, |parent, i| {
        let [from, to] = [i, i + 1].map(|k| Vec3::x() * (PITCH * k as f64));
        let link =
            Solid::rod(from, to, LINK_RADIUS, LINK_MASS).add_link(model, i, PALETTE[2 + i % 2])?;
        model.add_joint(joint(model, format!("j{i}"), [parent, link], from, Ball::new)?)?;
        Ok(link)
    })
}

/// A chain that ends in a ball of `ratio` link masses.
pub fn heavy_chain(model: &mut ModelBuilder, ratio: f64) -> Result<(), Error> {
    const LINKS: usize = 30;
    let (last, end) = (chain(model, LINKS)?, Vec3::x() * (PITCH * LINKS as f64));
    let ball = Solid {
        shape: Shape::sphere(0.05),
        pose: (end + Vec3::x() * 0.05).into(),
        mass: ratio * LINK_MASS,
    };
    let ball = ball.add_link(model, LINKS, PALETTE[0])?;
    model.add_joint(joint(model, format!("j{LINKS}"), [last, ball], end, Ball::new)?).map(drop)
}

/// A square of beads, joined midway and hung by the corners. Each edge sags by `sag` / 4 of its span.
pub fn net(model: &mut ModelBuilder, side: usize, sag: f64) -> Result<(), Error> {
    let span = (side - 1) as f64;
    let position = |index: usize| {
        let (x, y) = ((index / side) as f64, (index % side) as f64);
        Vec3::new(x, y, -sag * (x * (span - x) + y * (span - y)) / span) * PITCH
    };
    let mut beads = Vec::new();
    for i in 0..side * side {
        let bead = Solid { shape: Shape::sphere(0.04), pose: position(i).into(), mass: LINK_MASS };
        beads.push(bead.add_link(model, i, PALETTE[2 + (i / side + i % side) % 2])?);
    }
    for i in [0, side - 1, side * (side - 1), side * side - 1] {
        model.add_joint(joint(
            model,
            format!("corner{i}"),
            [BodyId::WORLD, beads[i]],
            position(i),
            Ball::new,
        )?)?;
    }
    for i in 0..side * side {
        let neighbours = [(i + 1, (i + 1) % side != 0), (i + side, i + side < side * side)];
        for (j, _) in neighbours.into_iter().filter(|(_, exists)| *exists) {
            let middle = 0.5 * (position(i) + position(j));
            model.add_joint(joint(
                model,
                format!("j{i}-{j}"),
                [beads[i], beads[j]],
                middle,
                Ball::new,
            )?)?;
        }
    }
    Ok(())
}

/// Bars of 1 kg/m in the xz plane. Three hinges and a ball make 18 rows of rank 17.
pub fn fourbar(model: &mut ModelBuilder) -> Result<(), Error> {
    let (crank, coupler, rocker, ground) = (0.1, 0.35, 0.3, Vec3::x() * 0.4);
    let tip = Vec3::new(0.75_f64.sqrt(), 0.0, 0.5) * crank;
    // The upper crossing of the circles about the crank's tip and the far pivot.
    let (distance, along) = ((ground - tip).norm(), (ground - tip).normalize());
    let ahead: f64 = (coupler * coupler - rocker * rocker + distance * distance) / (2.0 * distance);
    let knee =
        tip + along * ahead + along.cross(&Vec3::y()) * (coupler * coupler - ahead * ahead).sqrt();

    let mut parent = BodyId::WORLD;
    for (i, (from, to, mass)) in
        [(Vec3::zeros(), tip, crank), (tip, knee, coupler), (knee, ground, rocker)]
            .into_iter()
            .enumerate()
    {
        let bar = Solid::rod(from, to, LINK_RADIUS, mass).add_link(model, i, PALETTE[i])?;
        model.add_joint(joint(model, format!("j{i}"), [parent, bar], from, |a, b| {
            Hinge::new(a, b, Vec3::y())
        })?)?;
        parent = bar;
    }
    model.add_joint(joint(model, "closure", [parent, BodyId::WORLD], ground, Ball::new)?).map(drop)
}

pub fn spin(model: &mut ModelBuilder) -> Result<(), Error> {
    model.set_gravity(Vec3::zeros())?;
    let brick = Solid { shape: Shape::cuboid(0.1, 0.2, 0.3), pose: Pose::identity(), mass: 1.0 };
    let mut start = Keyframe::new("start");
    let spinning = Twist::new(Vec3::zeros(), Vec3::new(1.0, 5.0, 1.0));
    start.bodies.push((brick.add_link(model, 0, SLATE)?, Pose::identity(), spinning));
    model.add_keyframe(start)
}
