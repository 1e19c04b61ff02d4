//! Five published mechanisms, built in 3D with all their redundant rows, and their trajectories.
//!
//! Andrews' squeezer and its solution are from the CWI/Bari test set for initial value problems.
//! The double four-bar, Bricard's linkage and the slider-crank are IFToMM benchmarks, and they and
//! the heavy top have the parameters of Exudyn's test models. Their trajectories come from a
//! separate DOP853 integration.

use std::f64::consts::TAU;
use std::sync::Arc;

use linkwork::constraints::{Ball, Cable, Constraint, Hinge, Slider, Universal};
use linkwork::integration::{
    Body, BodyId, Conserving, Error, Joint, JointId, ModelBuilder, Simulation,
};
use linkwork::math::{MassProperties, Mat3, Pose, Twist, Vec3};

const WORLD: BodyId = BodyId::WORLD;

/// Reads the quantities that a reference gives.
type Probe = Box<dyn Fn(&Simulation) -> Result<Vec<f64>, Error>>;

/// A mechanism at its start, and where it should be later.
pub struct Reference {
    pub name: &'static str,
    /// A step at which it is within 1e-5 of its reference.
    pub step: f64,
    pub start: Simulation,
    probe: Probe,
    /// Times, each with what the probe should read then.
    expected: &'static [(f64, &'static [f64])],
}

impl Reference {
    /// The largest difference from the reference, in metres or radians, with steps of `step`.
    pub fn error(&self, step: f64) -> Result<f64, Error> {
        let (mut simulation, mut worst) = (self.start.clone(), 0.0_f64);
        simulation.set_timestep(step)?;
        for (time, expected) in self.expected {
            while simulation.time() < time - 0.5 * step {
                if !simulation.step()?.converged() {
                    return Ok(f64::INFINITY);
                }
            }
            let read = (self.probe)(&simulation)?;
            worst =
                read.iter().zip(*expected).fold(worst, |worst, (a, b)| worst.max((a - b).abs()));
        }
        Ok(worst)
    }

    /// The error at the stated step, and the order that the error at twice that step implies.
    pub fn error_and_order(&self) -> Result<(f64, f64), Error> {
        let error = self.error(self.step)?;
        Ok((error, (self.error(2.0 * self.step)? / error).log2()))
    }
}

/// Builds mechanisms from world positions. Every body's frame starts as the world's.
struct Workshop(ModelBuilder);

impl Workshop {
    fn new(name: &str, gravity: Vec3) -> Result<Self, Error> {
        let mut builder = ModelBuilder::new(name);
        builder.set_gravity(gravity)?;
        Ok(Self(builder))
    }

    /// `velocity` is that of the centre of mass.
    fn body(
        &mut self,
        mass: f64,
        center: Vec3,
        inertia: Mat3,
        velocity: Twist,
    ) -> Result<BodyId, Error> {
        let body = Body::moving("link", MassProperties::new(mass, center, inertia));
        self.0.add_body(body.with_velocity(velocity.shifted(&-center)))
    }

    fn bar(
        &mut self,
        mass: f64,
        [a, b]: [Vec3; 2],
        [axial, across]: [f64; 2],
        velocity: Twist,
    ) -> Result<BodyId, Error> {
        let along = (b - a).normalize();
        let inertia = Mat3::identity() * across + along * along.transpose() * (axial - across);
        self.body(mass, (a + b) / 2.0, inertia, velocity)
    }

    fn join(&mut self, bodies: [BodyId; 2], constraint: impl Constraint) -> Result<JointId, Error> {
        self.0.add_joint(Joint::new("joint", &bodies, constraint))
    }

    fn hinge(&mut self, bodies: [BodyId; 2], point: Vec3, axis: Vec3) -> Result<JointId, Error> {
        self.join(bodies, Hinge::new(point.into(), point.into(), axis))
    }

    fn start(self) -> Result<Simulation, Error> {
        let mut simulation = Simulation::new(&self.0.build()?);
        simulation.set_integrator(Arc::new(Conserving::new()));
        Ok(simulation)
    }
}

/// Reads where some points of bodies are.
fn points(points: Vec<(BodyId, Vec3)>) -> Probe {
    Box::new(move |simulation| {
        let mut read = Vec::new();
        for &(body, point) in &points {
            read.extend(&(simulation.pose(body)? * Pose::from(point)).translation.vector);
        }
        Ok(read)
    })
}

fn xy(x: f64, y: f64) -> Vec3 {
    Vec3::new(x, y, 0.0)
}

/// Seven bodies and ten hinges, driven by a torque against a spring: the seven angles at 0.03 s.
pub fn andrews() -> Result<Reference, Error> {
    const START: [f64; 7] = [
        -0.06171389001427645,
        0.0,
        0.4552798191630704,
        0.22266839016588588,
        0.48736497954384255,
        -0.22266839016588588,
        1.2305474445498212,
    ];
    const END: [f64; 7] = [
        15.81077119629904,
        -15.75637105984298,
        0.04082224013073101,
        -0.5347301163226948,
        0.5244099658805304,
        0.5347301163226948,
        1.048080741042263,
    ];
    let mut shop = Workshop::new("andrews", Vec3::zeros())?;
    let mut bodies = vec![WORLD];
    for (mass, inertia, center) in [
        (0.04325, 2.194e-6, xy(0.000918248598031, -0.000056740745629)),
        (0.00365, 4.410e-7, xy(-0.004491433359933, 0.000277536255794)),
        (0.02373, 5.255e-6, xy(-0.018742186670315, 0.020485106789074)),
        (0.00706, 5.667e-7, xy(-0.030222939830159, 0.012071182356664)),
        (0.07050, 1.169e-5, xy(-0.053236828155704, 0.016631847966616)),
        (0.00706, 5.667e-7, xy(-0.028543268536784, -0.010722254707252)),
        (0.05498, 1.912e-5, xy(-0.059262402801792, -0.010600698332713)),
    ] {
        bodies.push(shop.body(mass, center, Mat3::identity() * inertia, Twist::ZERO)?);
    }
    let (a, e) = (xy(-0.06934, -0.00227), xy(-0.020960022346354, 0.001295169193707));
    let mut hinges = Vec::new();
    for (pair, point) in [
        ([0, 1], xy(0.0, 0.0)),
        ([1, 2], xy(0.006986674115451, -0.000431723064569)),
        ([0, 3], xy(-0.03635, 0.03273)),
        ([5, 4], xy(-0.03399720388584, 0.016461971674998)),
        ([0, 5], a),
        ([7, 6], xy(-0.031633134507409, -0.015618868668305)),
        ([0, 7], a),
        ([2, 3], e),
        ([2, 4], e),
        ([2, 6], e),
    ] {
        hinges.push(shop.hinge(pair.map(|k| bodies[k]), point, Vec3::z())?);
    }
    let spring =
        Cable::new(vec![(0, xy(0.014, 0.072)), (1, xy(-0.010472393888815, 0.025357788530275))]);
    shop.0.add_joint(
        Joint::new("spring", &[WORLD, bodies[3]], spring).with_spring(4530.0, 0.07785),
    )?;
    let mut start = shop.start()?;
    start.set_effort(hinges[0], 0.033)?;
    let probe: Probe = Box::new(move |simulation| {
        hinges
            .iter()
            .zip(START)
            .map(|(&hinge, start)| Ok(start + simulation.coordinate(hinge)?))
            .collect()
    });
    Ok(Reference { name: "Andrews' squeezer", step: 2e-6, start, probe, expected: &[(0.03, &END)] })
}

/// Three cranks and two couplers, singular whenever they lie level: the tip of the first crank.
pub fn double_four_bar() -> Result<Reference, Error> {
    let mut shop = Workshop::new("double four-bar", Vec3::y() * -9.81)?;
    let (slender, mut cranks) = ([1e-4, 1.0 / 12.0], Vec::new());
    for x in [0.0, 1.0, 2.0] {
        let turning = Twist::new(xy(0.5, 0.0), -Vec3::z());
        let crank = shop.bar(1.0, [xy(x, 0.0), xy(x, 1.0)], slender, turning)?;
        shop.hinge([WORLD, crank], xy(x, 0.0), Vec3::z())?;
        if let Some(&previous) = cranks.last() {
            let ends = [xy(x - 1.0, 1.0), xy(x, 1.0)];
            let coupler = shop.bar(1.0, ends, slender, Twist::new(Vec3::x(), Vec3::zeros()))?;
            shop.hinge([previous, coupler], ends[0], Vec3::z())?;
            shop.hinge([crank, coupler], ends[1], Vec3::z())?;
        }
        cranks.push(crank);
    }
    Ok(Reference {
        name: "Double four-bar",
        step: 5e-4,
        start: shop.start()?,
        probe: points(vec![(cranks[0], Vec3::y())]),
        expected: &[
            (1.0, &[-0.19502030195, -0.980799205662, 0.0]),
            (2.0, &[0.057815795768, 0.998327267863, 0.0]),
            (5.0, &[-0.811310461002, -0.584615545353, 0.0]),
            (10.0, &[0.328458111535, 0.944518538181, 0.0]),
        ],
    })
}

/// Five bars and six hinges that move although a count of rows says they cannot: two of the hinges.
pub fn bricard() -> Result<Reference, Error> {
    let mut shop = Workshop::new("bricard", Vec3::y() * -9.81)?;
    let corners = [[0, 0, 0], [1, 0, 0], [1, -1, 0], [1, -1, 1], [0, -1, 1], [0, 0, 1]];
    let corners = corners.map(|corner| Vec3::from(corner.map(f64::from)));
    let mut bodies = [WORLD; 7];
    for k in 0..5 {
        let moments = [0.02 / 12.0, 1.01 / 12.0];
        bodies[k + 1] = shop.bar(1.0, [corners[k], corners[k + 1]], moments, Twist::ZERO)?;
    }
    for k in 0..6 {
        shop.hinge([bodies[k], bodies[k + 1]], corners[k], Vec3::ith((k + 1) % 3, 1.0))?;
    }
    Ok(Reference {
        name: "Bricard's linkage",
        step: 2e-3,
        start: shop.start()?,
        probe: points(vec![(bodies[3], corners[2]), (bodies[3], corners[3])]),
        expected: &[
            (
                0.5,
                &[0.774717808, -0.979815048, -0.199906159, 0.968283679, -1.224625159, 0.750146609],
            ),
            (
                1.0,
                &[0.274481319, -0.886707939, -0.462330003, 0.510501461, -1.649167599, 0.140123115],
            ),
            (
                2.0,
                &[
                    -0.778135373,
                    -0.980352683,
                    -0.197252671,
                    -0.969340345,
                    -1.221246895,
                    0.754278011,
                ],
            ),
            (
                5.0,
                &[0.999932742, -0.999999998, -0.000067255, 0.999999998, -1.000067258, 0.99993274],
            ),
            (10.0, &[0.99973099, -0.99999996, -0.00026898, 0.99999996, -1.00026901, 0.99973095]),
        ],
    })
}

/// A hinge, a ball, a universal joint and a slider: the slider's position and the crank's angle.
pub fn slider_crank() -> Result<Reference, Error> {
    let mut shop = Workshop::new("slider-crank", Vec3::z() * -9.81)?;
    let (a, b, c) = (Vec3::new(0.0, 0.1, 0.12), Vec3::new(0.0, 0.1, 0.2), xy(0.2, 0.0));
    let crank = shop.bar(0.12, [a, b], [1e-5, 1e-4], Twist::new(xy(0.0, -0.24), xy(6.0, 0.0)))?;
    let tumbling = Twist::new(xy(0.12, -0.24), Vec3::new(1.92, -0.96, 0.48));
    let rod = shop.bar(0.5, [b, c], [4e-4, 4e-3], tumbling)?;
    let block =
        shop.body(2.0, c, Mat3::identity() * 1e-4, Twist::new(xy(0.24, 0.0), Vec3::zeros()))?;
    let hinge = shop.hinge([WORLD, crank], a, Vec3::x())?;
    shop.join([crank, rod], Ball::new(b.into(), b.into()))?;
    shop.join(
        [block, rod],
        Universal::new(c.into(), c.into(), Vec3::x(), Vec3::new(0.0, 2.0, -1.0)),
    )?;
    let slider = shop.join([WORLD, block], Slider::new(c.into(), c.into(), Vec3::x()))?;
    Ok(Reference {
        name: "Spatial slider-crank",
        // At longer steps, a term of third order cancels a part of generalized-alpha's error.
        step: 4e-5,
        start: shop.start()?,
        probe: Box::new(move |simulation| {
            Ok(vec![
                c.x + simulation.coordinate(slider)?,
                simulation.coordinate(hinge)?.rem_euclid(TAU),
            ])
        }),
        expected: &[
            (0.5, &[0.18495263, 5.583762553]),
            (1.0, &[0.211721661, 4.630405423]),
            (2.0, &[0.289085197, 2.2231886]),
            (3.0, &[0.228484814, 0.592401219]),
            (4.0, &[0.188230475, 5.90264206]),
            (5.0, &[0.240719574, 4.067849702]),
        ],
    })
}

/// A top on a ball joint, spinning at 150 rad/s: its centre of mass.
pub fn heavy_top() -> Result<Reference, Error> {
    let mut shop = Workshop::new("heavy top", Vec3::z() * -9.81)?;
    let (center, spin) = (Vec3::y(), Vec3::new(0.0, 150.0, -4.61538));
    let inertia = Mat3::from_diagonal(&Vec3::new(0.234375, 0.46875, 0.234375));
    let top = shop.body(15.0, center, inertia, Twist::new(spin.cross(&center), spin))?;
    shop.join([WORLD, top], Ball::new(Pose::identity(), Pose::identity()))?;
    Ok(Reference {
        name: "Heavy top",
        step: 1e-4,
        start: shop.start()?,
        probe: points(vec![(top, center)]),
        expected: &[
            (0.2, &[0.605550561377, 0.598957681795, -0.52398302743]),
            (0.5, &[-0.702468297056, -0.021165184702, -0.711400257652]),
            (1.0, &[0.173343964098, 0.640088592071, -0.748490791133]),
        ],
    })
}
