//! A 1.75 m character of 15 bodies. It is laid out standing on the origin, facing x, with y to its left.

use linkwork_collision::Shape;
use linkwork_constraints::{Ball, Fixed, Hinge, SwingTwist, Universal};
use linkwork_integration::{Body, BodyId, Collider, Error, ModelBuilder};
use linkwork_math::{MassProperties, Pose, Twist, Vec3};

use super::parts::{Color, PALETTE, add_floor, between, joint, scatter};

const DENSITY: f64 = 1000.0;
/// N m s/rad in a large joint: enough to keep a limb from swinging for ever.
const DAMPING: f64 = 0.3;
/// Far enough that neighbours never meet, m.
const SPACING: f64 = 4.0;

const SKIN: Color = [0.91, 0.72, 0.56, 1.0];
const TROUSERS: Color = [0.17, 0.24, 0.40, 1.0];
const DARK: Color = [0.16, 0.13, 0.12, 1.0];

/// `count` ragdolls on a square grid, each thrown a little differently.
pub fn crowd(model: &mut ModelBuilder, count: usize) -> Result<(), Error> {
    add_floor(model, Pose::identity())?;
    let side = (count as f64).sqrt().ceil() as usize;
    (0..count).try_for_each(|i| {
        let [a, b, c, d] = scatter(i).map(|x| x - 0.5);
        let center =
            Vec3::new(SPACING * (i % side) as f64, SPACING * (i / side) as f64, 1.5 + 0.2 * a);
        let tilt = Pose::new(center, Vec3::new(0.25 + 0.4 * b, -0.5 + 0.4 * c, 0.3));
        let velocity = Twist::new(Vec3::new(0.6, 0.0, 0.5), Vec3::new(0.4, -1.2 + d, 0.8));
        Figure {
            model: &mut *model,
            prefix: if count == 1 { String::new() } else { format!("r{i}_") },
            placement: tilt * Pose::translation(0.0, 0.0, -1.0),
            velocity: velocity.shifted(&-center),
        }
        .add(PALETTE[i % PALETTE.len()])
    })
}

/// A coloured shape, placed on the standing figure.
type Piece = (Shape, Pose, Color);

fn capsule(from: Vec3, to: Vec3, radius: f64, color: Color) -> Piece {
    (Shape::capsule(radius, 0.5 * (to - from).norm()), between(from, to), color)
}

/// A capsule from side to side.
fn crossbar(half_width: f64, height: f64, radius: f64, color: Color) -> Piece {
    capsule(Vec3::new(0.0, -half_width, height), Vec3::new(0.0, half_width, height), radius, color)
}

fn ball(center: Vec3, radius: f64, color: Color) -> Piece {
    (Shape::sphere(radius), center.into(), color)
}

struct Figure<'a> {
    model: &'a mut ModelBuilder,
    prefix: String,
    /// From the standing figure to the world.
    placement: Pose,
    /// Of the whole figure, at the world's origin.
    velocity: Twist,
}

impl Figure<'_> {
    fn add(&mut self, shirt: Color) -> Result<(), Error> {
        let up = |z: f64| Vec3::z() * z;
        let pelvis = self.body("pelvis", &[crossbar(0.065, 0.98, 0.1, TROUSERS)], &[])?;
        let torso = [crossbar(0.075, 1.33, 0.11, shirt), crossbar(0.05, 1.17, 0.1, shirt)];
        let chest = self.body(
            "chest",
            &torso,
            &[crossbar(0.06, 1.25, 0.104, shirt), crossbar(0.17, 1.41, 0.055, shirt)],
        )?;
        self.universal("waist", [pelvis, chest], up(1.07), [[-0.4, 0.4], [-0.4, 0.9]], DAMPING)?;

        let eye = |y: f64| ball(Vec3::new(0.1, y, 1.655), 0.012, DARK);
        let hair = ball(Vec3::new(-0.008, 0.0, 1.655), 0.098, [0.35, 0.21, 0.12, 1.0]);
        let face = [
            eye(-0.035),
            eye(0.035),
            hair,
            ball(Vec3::new(0.11, 0.0, 1.625), 0.016, SKIN),
            capsule(up(1.45), up(1.55), 0.042, SKIN),
        ];
        let head = self.body("head", &[ball(Vec3::new(0.012, 0.0, 1.635), 0.1, SKIN)], &face)?;
        self.socket("neck", [chest, head], up(1.49), Vec3::z(), [0.7, 0.9])?;

        for (name, side) in [("left", 1.0), ("right", -1.0)] {
            self.arm(name, side, chest, shirt)?;
            self.leg(name, side, pelvis)?;
        }
        Ok(())
    }

    fn arm(&mut self, name: &str, side: f64, chest: BodyId, shirt: Color) -> Result<(), Error> {
        let (shoulder, out) =
            (Vec3::new(0.0, 0.2 * side, 1.41), Vec3::new(0.3, 0.85 * side, -0.4).normalize());
        let [elbow, wrist, palm] = [0.28, 0.52, 0.57].map(|distance| shoulder + out * distance);
        let upper = self.body(
            &format!("{name}_upper_arm"),
            &[capsule(shoulder, elbow, 0.046, shirt)],
            &[],
        )?;
        let lower =
            self.body(&format!("{name}_forearm"), &[capsule(elbow, wrist, 0.036, SKIN)], &[])?;
        let hand = self.body(&format!("{name}_hand"), &[ball(palm, 0.045, SKIN)], &[])?;
        self.socket(&format!("{name}_shoulder"), [chest, upper], shoulder, out, [1.4, 0.9])?;
        self.hinge(&format!("{name}_elbow"), [upper, lower], elbow, out.cross(&Vec3::x()))?;
        let name = format!("{}{name}_wrist", self.prefix);
        let weld =
            joint(self.model, name, [lower, hand], self.placement * Pose::from(wrist), Fixed::new)?;
        self.model.add_joint(weld).map(drop)
    }

    fn leg(&mut self, name: &str, side: f64, pelvis: BodyId) -> Result<(), Error> {
        let (hip, down) =
            (Vec3::new(0.0, 0.09 * side, 0.92), Vec3::new(0.35, 0.15 * side, -1.0).normalize());
        let [knee, ankle] = [0.42, 0.83].map(|distance| hip + down * distance);
        let thigh =
            self.body(&format!("{name}_thigh"), &[capsule(hip, knee, 0.07, TROUSERS)], &[])?;
        let shin =
            self.body(&format!("{name}_shin"), &[capsule(knee, ankle, 0.05, TROUSERS)], &[])?;
        let sole = Pose::new(ankle, Vec3::y() * -0.33) * Pose::translation(0.055, 0.0, -0.05);
        let foot = self.body(
            &format!("{name}_foot"),
            &[(Shape::cuboid(0.115, 0.048, 0.028), sole, DARK)],
            &[],
        )?;
        self.socket(&format!("{name}_hip"), [pelvis, thigh], hip, down, [0.9, 0.5])?;
        self.hinge(&format!("{name}_knee"), [thigh, shin], knee, Vec3::x().cross(&down))?;
        self.universal(
            &format!("{name}_ankle"),
            [shin, foot],
            ankle,
            [[-0.35, 0.35], [-0.4, 0.7]],
            0.3 * DAMPING,
        )
    }

    /// A body of `solids`, which weigh and touch, and `trim`, which is only drawn.
    fn body(&mut self, name: &str, solids: &[Piece], trim: &[Piece]) -> Result<BodyId, Error> {
        let origin = Pose::from(solids[0].1.translation.vector);
        let weigh = |(shape, pose, _): &Piece| {
            shape.mass_properties(DENSITY).transformed(&origin.inv_mul(pose))
        };
        let (mass, pose): (MassProperties, _) =
            (solids.iter().map(weigh).sum(), self.placement * origin);
        let body = Body::moving(format!("{}{name}", self.prefix), mass).at(pose);
        let body = self
            .model
            .add_body(body.with_velocity(self.velocity.shifted(&pose.translation.vector)))?;
        for (i, (shape, pose, color)) in solids.iter().chain(trim).enumerate() {
            let collider =
                Collider::new(body, shape.clone()).at(origin.inv_mul(pose)).with_color(*color);
            self.model.add_collider(if i < solids.len() {
                collider
            } else {
                collider.visual_only()
            })?;
        }
        Ok(body)
    }

    /// A ball joint whose `axis` stays in a cone and twists only so far.
    fn socket(
        &mut self,
        name: &str,
        bodies: [BodyId; 2],
        at: Vec3,
        axis: Vec3,
        [swing, twist]: [f64; 2],
    ) -> Result<(), Error> {
        let (name, frame) = (format!("{}{name}", self.prefix), self.placement * Pose::from(at));
        self.model
            .add_joint(joint(self.model, &name, bodies, frame, Ball::new)?.with_damping(DAMPING))?;
        let mut range =
            joint(self.model, name + "_range", bodies, frame, |a, b| SwingTwist::new(a, b, axis))?;
        range.coordinates[0].limits = Some([f64::NEG_INFINITY, swing]);
        range.coordinates[1].limits = Some([-twist, twist]);
        self.model.add_joint(range).map(drop)
    }

    /// An elbow or knee, which bends one way.
    fn hinge(
        &mut self,
        name: &str,
        bodies: [BodyId; 2],
        at: Vec3,
        axis: Vec3,
    ) -> Result<(), Error> {
        let (name, frame) = (format!("{}{name}", self.prefix), self.placement * Pose::from(at));
        let hinge = joint(self.model, name, bodies, frame, |a, b| Hinge::new(a, b, axis))?;
        self.model.add_joint(hinge.with_limits(-0.05, 2.3).with_damping(0.5 * DAMPING)).map(drop)
    }

    /// A waist or ankle, which leans about x and bends about y.
    fn universal(
        &mut self,
        name: &str,
        bodies: [BodyId; 2],
        at: Vec3,
        limits: [[f64; 2]; 2],
        damping: f64,
    ) -> Result<(), Error> {
        let (name, frame) = (format!("{}{name}", self.prefix), self.placement * Pose::from(at));
        let mut cross = joint(self.model, name, bodies, frame, |a, b| {
            Universal::new(a, b, Vec3::x(), Vec3::y())
        })?;
        cross
            .coordinates
            .iter_mut()
            .zip(limits)
            .for_each(|(coordinate, range)| coordinate.limits = Some(range));
        self.model.add_joint(cross.with_damping(damping)).map(drop)
    }
}
