//! Every kind of joint, coupling, tendon, actuator, load and contact law, under every integrator and
//! solver: they agree as the step shrinks, and what a solver cannot do is an error.

use std::sync::Arc;

use linkwork_integration::constraints::{
    Axis, Ball, Cable, Compound, Constraint, Distance, Drive, Fixed, Hinge, Obstacle, Prescribed,
    Profile, RotationAngle, Slider, SwingTwist, Transmission, Universal, Wrap,
};
use linkwork_integration::math::{Pose, Twist, Vec3, Wrench};
use linkwork_integration::solvers::{Admm, Auto, Cholesky, Lemke, Newton, Pgs, Solver};
use linkwork_integration::*;

use crate::loads::Tether;
use crate::support::*;

const DURATION: f64 = 0.256;
const COARSE: f64 = 0.004;
const SOFT: Compliance = Compliance::new(40.0, 1.0);

/// Two tumbling cubes. The first is hinged to the world, and the case decides what holds the second.
struct Rig {
    builder: ModelBuilder,
    bodies: [BodyId; 2],
    frames: [Pose; 2],
    shoulder: JointId,
    /// It runs before each step.
    inputs: Box<dyn Fn(&mut Simulation)>,
}

impl Rig {
    fn new() -> Self {
        let mut builder = ModelBuilder::new("rig");
        let mut add = |x: f64, spin: Vec3| {
            let body = Body::moving("cube", diagonal(1.0, 0.1, 0.15, 0.2)).at(at(x, 0.0, 1.0));
            builder.add_body(body.with_velocity(Twist::new(Vec3::y(), spin))).unwrap()
        };
        let bodies = [add(0.3, Vec3::y()), add(0.9, Vec3::new(2.0, -1.0, 1.5))];
        let shoulder = hinge(&builder, "shoulder", [BodyId::WORLD, bodies[0]], Vec3::z());
        let shoulder = builder.add_joint(shoulder).unwrap();
        let frames = builder.joint_frames(bodies, &at(0.6, 0.0, 1.0)).unwrap();
        Self { builder, bodies, frames, shoulder, inputs: Box::new(|_| {}) }
    }

    fn join<C: Constraint>(
        &mut self,
        kind: impl Fn(Pose, Pose) -> C,
        adjust: fn(Joint) -> Joint,
    ) -> JointId {
        let joint = Joint::new("elbow", &self.bodies, kind(self.frames[0], self.frames[1]));
        self.builder.add_joint(adjust(joint)).unwrap()
    }

    fn elbow(&mut self, adjust: fn(Joint) -> Joint) -> JointId {
        self.join(|a, b| Hinge::new(a, b, Vec3::y()), adjust)
    }

    fn drive(&mut self, drive: Drive) {
        let elbow = self.elbow(|joint| joint);
        self.inputs = Box::new(move |simulation| simulation.set_drive(elbow, Some(drive)).unwrap());
    }

    fn actuate(&mut self, adjust: fn(&mut Actuator)) {
        let mut actuator = Actuator::motor("actuator", self.elbow(|joint| joint), 2.0);
        adjust(&mut actuator);
        self.builder.add_actuator(actuator).unwrap();
        self.inputs = Box::new(|simulation| simulation.set_controls(&[0.8]).unwrap());
    }

    /// Pushes the free second body through a transmission.
    fn transmit(&mut self, damping: f64, kind: fn([Pose; 2]) -> Transmission) {
        let joint = self.join(|a, b| kind([a, b]), |joint| joint);
        let mut actuator = Actuator::motor("actuator", joint, 2.0);
        actuator.bias[2] = -damping;
        self.builder.add_actuator(actuator).unwrap();
        self.inputs = Box::new(|simulation| simulation.set_controls(&[0.8]).unwrap());
    }

    fn couple(&mut self, locked: bool, adjust: fn(Joint) -> Joint) {
        let elbow = self.elbow(|joint| joint);
        let mut coupling = Coupling::follow(elbow.into(), self.shoulder.into(), &[0.0, 0.7, 0.5]);
        coupling.locked = locked;
        self.builder.add_joint(adjust(Joint::coupling("coupling", coupling))).unwrap();
    }

    fn load(&mut self, force: impl Force) {
        self.builder.add_load(Load::new("load", &self.bodies[1..], force)).unwrap();
    }

    /// Makes the second body a ball, `gap` above a floor.
    #[cfg(feature = "collision")]
    fn drop_ball(&mut self, gap: f64, adjust: fn(&mut Material)) {
        let mut material = Material::default();
        adjust(&mut material);
        let floor =
            Collider::new(BodyId::WORLD, collision::Shape::Plane).at(at(0.0, 0.0, 0.7 - gap));
        for collider in [floor, Collider::new(self.bodies[1], collision::Shape::sphere(0.3))] {
            self.builder.add_collider(collider.with_material(material)).unwrap();
        }
    }
}

/// The hardest law that a case needs of a solver.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Needs {
    Equalities,
    Bounds,
    #[cfg(feature = "collision")]
    Cones,
}

type Case = (&'static str, Needs, fn(&mut Rig));

fn cases() -> Vec<Case> {
    use Needs::*;
    const X: Vec3 = Vec3::new(1.0, 0.0, 0.0);
    const Z: Vec3 = Vec3::new(0.0, 0.0, 1.0);
    #[cfg_attr(not(feature = "collision"), allow(unused_mut))]
    let mut cases: Vec<Case> = vec![
        ("hinge", Equalities, |rig| _ = rig.elbow(|j| j)),
        ("ball", Equalities, |rig| _ = rig.join(Ball::new, |j| j)),
        ("fixed", Equalities, |rig| _ = rig.join(Fixed::new, |j| j)),
        ("slider", Equalities, |rig| _ = rig.join(|a, b| Slider::new(a, b, X), |j| j)),
        ("universal", Equalities, |rig| _ = rig.join(|a, b| Universal::new(a, b, X, Z), |j| j)),
        ("distance", Equalities, |rig| {
            _ = rig.join(|_, _| Distance::new(Z * 0.1, Z * 0.1, 0.6), |j| j)
        }),
        ("compound", Equalities, |rig| {
            let axes = || vec![Axis::slide(Z), Axis::hinge(X * 0.1, Vec3::y())];
            rig.join(|a, b| Compound::new(a, b, axes()), |j| j.with_spring(20.0, 0.1));
        }),
        ("armature", Equalities, |rig| _ = rig.elbow(|j| j.with_armature(0.3))),
        ("damper", Equalities, |rig| _ = rig.elbow(|j| j.with_damping(1.0))),
        ("spring", Equalities, |rig| _ = rig.elbow(|j| j.with_spring(5.0, 0.5))),
        ("ball spring", Equalities, |rig| _ = rig.join(Ball::new, |j| j.with_spring(4.0, 0.5))),
        ("swing and twist", Equalities, |rig| {
            rig.join(|a, b| SwingTwist::new(a, b, X), |j| j.with_spring(3.0, 0.0));
        }),
        ("cable", Equalities, |rig| {
            rig.join(
                |_, _| Cable::new(vec![(0, Z * 0.1), (1, Z * 0.1)]),
                |j| j.with_spring(30.0, 0.3),
            );
        }),
        ("pulley", Equalities, |rig| {
            let ends = || vec![(0, Z * 0.1), (1, Z * 0.1)];
            let cable = |_, _| Cable::from_branches([(1.0, ends()), (2.0, ends())]);
            rig.join(cable, |j| j.with_spring(30.0, 0.5));
        }),
        ("wrapped cable", Equalities, |rig| {
            let (ends, post) = ([(0, Z * 0.1), (1, Z * 0.1)], (0, at(0.3, 0.0, 0.0)));
            rig.join(
                |_, _| Wrap::new(ends, post, Obstacle::Sphere, 0.2),
                |j| j.with_spring(10.0, 0.3),
            );
        }),
        ("prescribed motion", Equalities, |rig| {
            rig.elbow(|j| j);
            let hinge = Arc::new(Hinge::new(rig.frames[0], rig.frames[1], Vec3::y()));
            let motion = Prescribed::new(hinge, 0, Profile::harmonic(0.0, 0.3, 1.0, 0.0));
            rig.builder.add_joint(Joint::new("motion", &rig.bodies, motion)).unwrap();
        }),
        ("kinematic body", Equalities, |rig| {
            let crane = Body::kinematic("crane").with_velocity(Twist::new(X, Z));
            let bodies = [rig.builder.add_body(crane).unwrap(), rig.bodies[1]];
            let [a, b] = rig.builder.joint_frames(bodies, &at(0.6, 0.0, 1.0)).unwrap();
            rig.builder.add_joint(Joint::new("hook", &bodies, Ball::new(a, b))).unwrap();
        }),
        ("thruster", Equalities, |rig| {
            rig.transmit(0.0, |frames| Transmission::thrust(frames, Z, X * 0.2, [true; 2]))
        }),
        ("damped thruster", Equalities, |rig| {
            rig.transmit(0.5, |frames| Transmission::thrust(frames, Z, X * 0.2, [true; 2]))
        }),
        ("offset", Equalities, |rig| {
            rig.transmit(0.0, |frames| Transmission::offset(frames, X, Z))
        }),
        ("slider-crank", Equalities, |rig| {
            rig.transmit(0.0, |frames| Transmission::slider_crank(frames, 0.8))
        }),
        ("drag", Equalities, |rig| {
            let water = Fluid::new(100.0, 0.1, X);
            rig.load(Drag::cuboid(water, Pose::identity(), Vec3::new(0.1, 0.15, 0.2)).unwrap())
        }),
        ("lift", Equalities, |rig| rig.load(Lift::new(X * 0.1, Z * 5.0))),
        ("gravity's scale", Equalities, |rig| {
            rig.builder.body_mut(rig.bodies[1]).unwrap().gravity_scale = 0.3
        }),
        ("applied force", Equalities, |rig| {
            let body = rig.bodies[1];
            rig.inputs = Box::new(move |simulation| {
                simulation.apply_wrench(body, Wrench::new(X * 4.0, Z)).unwrap()
            });
        }),
        ("locked coupling", Equalities, |rig| rig.couple(true, |j| j)),
        ("tendon", Equalities, |rig| {
            rig.couple(false, |j| j.with_spring(5.0, 0.3).with_damping(0.2))
        }),
        ("effort", Equalities, |rig| {
            let elbow = rig.elbow(|j| j);
            rig.inputs = Box::new(move |simulation| simulation.set_effort(elbow, 2.0).unwrap());
        }),
        ("drive", Equalities, |rig| rig.drive(Drive::position(0.5, 8.0, 0.5))),
        ("motor", Equalities, |rig| rig.actuate(|_| {})),
        ("servo", Equalities, |rig| {
            rig.actuate(|a| (a.gain[0], a.bias) = (2.0, [0.0, -2.0, -0.1]))
        }),
        ("filter", Equalities, |rig| rig.actuate(|a| a.dynamics = Dynamics::Filter(0.05))),
        ("integrator", Equalities, |rig| {
            rig.actuate(|a| (a.gain[0], a.dynamics) = (10.0, Dynamics::Integrator))
        }),
        ("muscle", Equalities, |rig| {
            rig.actuate(|a| (a.gain[0], a.muscle) = (0.0, Some(Muscle::new(3.0, 4.0, -4.0))))
        }),
        ("muscle's lag", Equalities, |rig| {
            rig.actuate(|a| {
                (a.gain[0], a.muscle) = (0.0, Some(Muscle::new(2.0, 4.0, -4.0)));
                a.dynamics = Dynamics::Muscle { rise: 0.02, fall: 0.04, blend: 0.0 };
            })
        }),
        ("explicit load", Equalities, |rig| rig.load(Tether::new(10.0, 1.0, false))),
        ("implicit load", Equalities, |rig| rig.load(Tether::new(10.0, 1.0, true))),
        ("soft hinge", Equalities, |rig| {
            _ = rig.elbow(|j| j.with_compliance(SOFT).with_angular_compliance(SOFT))
        }),
        ("soft weld", Equalities, |rig| {
            _ = rig.join(Fixed::new, |j| j.with_angular_compliance(Compliance::new(5.0, 0.2)))
        }),
        ("soft coupling", Equalities, |rig| {
            rig.couple(true, |j| j.with_compliance(Compliance::new(4.0, 0.3)))
        }),
        ("target", Equalities, |rig| {
            rig.join(Ball::new, |mut j| {
                let mut impedance = Impedance::default();
                impedance.reference = [0.1, 1.0];
                impedance.curve[..2].fill(0.6);
                (j.impedance[0], j.is_target) = (Some(impedance), true);
                j
            });
        }),
        ("bushing", Equalities, |rig| {
            let matrix = |scale: f64| {
                math::nalgebra::Matrix6::from_fn(|i, j| scale * if i == j { 1.0 } else { 0.3 })
            };
            let bushing =
                Joint::bushing("bushing", rig.bodies, rig.frames, &matrix(10.0), &matrix(0.3));
            rig.builder.add_joint(bushing.unwrap()).unwrap();
        }),
        ("soft limit", Bounds, |rig| {
            _ = rig.elbow(|j| {
                j.with_limits(-0.05, 0.05).with_limit_compliance(Compliance::new(8.0, 0.1))
            })
        }),
        ("limit", Bounds, |rig| _ = rig.elbow(|j| j.with_limits(-0.05, 0.05))),
        ("limit that bounces", Bounds, |rig| {
            _ = rig.elbow(|j| j.with_limits(-0.2, 0.2).with_restitution(0.7))
        }),
        ("cone limit", Bounds, |rig| {
            rig.join(Ball::new, |j| j);
            let cone = RotationAngle::new(rig.frames[0], rig.frames[1]);
            let cone = Joint::new("cone", &rig.bodies, cone).with_limits(-1.0, 0.4);
            rig.builder.add_joint(cone).unwrap();
        }),
        ("tendon limit", Bounds, |rig| rig.couple(false, |j| j.with_limits(-0.1, 0.1))),
        ("dry friction", Bounds, |rig| _ = rig.elbow(|j| j.with_friction(0.3))),
        ("bounded drive", Bounds, |rig| rig.drive(Drive::velocity(3.0, 5.0).with_max_force(1.5))),
        ("bounded servo", Bounds, |rig| {
            rig.actuate(|a| {
                (a.gain[0], a.bias, a.force_range) = (9.0, [0.0, -9.0, -0.1], [-4.0, 4.0])
            })
        }),
    ];
    #[cfg(feature = "collision")]
    cases.extend::<[Case; 11]>([
        ("smooth contact", Bounds, |rig| rig.drop_ball(0.02, |m| m.friction = 0.0)),
        ("bounce", Bounds, |rig| rig.drop_ball(0.1, |m| (m.friction, m.restitution) = (0.0, 0.5))),
        ("sliding", Cones, |rig| rig.drop_ball(0.0, |m| m.friction = 0.2)),
        ("torsional friction", Cones, |rig| rig.drop_ball(0.0, |m| m.torsional_friction = 0.05)),
        ("rolling friction", Cones, |rig| rig.drop_ball(0.0, |m| m.rolling_friction = 0.05)),
        ("soft contact", Cones, |rig| {
            rig.drop_ball(0.01, |m| m.compliance = Some(Compliance::new(600.0, 8.0)))
        }),
        ("anisotropy", Cones, |rig| {
            rig.drop_ball(0.0, |m| {
                (m.friction, m.anisotropy) = (0.02, Some(Anisotropy::new(X, 0.2)))
            })
        }),
        ("adhesion", Cones, |rig| rig.drop_ball(0.05, |m| (m.adhesion, m.reach) = (4.0, 0.1))),
        ("suction", Cones, |rig| {
            rig.drop_ball(0.05, |m| m.reach = 0.1);
            let mut suction = Actuator::motor("suction", rig.shoulder, 0.0);
            (suction.gain[0], suction.adhesion) = (40.0, Some(Adhesion::new(rig.bodies[1])));
            rig.builder.add_actuator(suction).unwrap();
            rig.inputs = Box::new(|simulation| simulation.set_controls(&[0.8]).unwrap());
        }),
        ("static friction", Cones, |rig| {
            rig.drop_ball(0.0, |m| (m.friction, m.static_friction) = (0.05, Some(0.6)));
            rig.builder.set_gravity(Vec3::new(3.0, 0.0, -9.0)).unwrap();
            rig.builder.body_mut(rig.bodies[1]).unwrap().velocity = Twist::ZERO;
        }),
        ("running surface", Cones, |rig| {
            rig.drop_ball(0.0, |_| {});
            let belt = Collider::new(BodyId::WORLD, collision::Shape::Plane).at(at(0.0, 0.0, 0.7));
            let floor = rig.builder.collider_named("").unwrap();
            rig.builder
                .replace_collider(floor, belt.with_surface_velocity(Twist::new(X, Z)))
                .unwrap();
        }),
    ]);
    cases
}

/// Where both bodies end.
fn ends(
    build: fn(&mut Rig),
    integrator: &Arc<dyn Integrator>,
    solver: &Arc<dyn Solver>,
    h: f64,
) -> Result<[Pose; 2], Error> {
    let mut rig = Rig::new();
    build(&mut rig);
    let mut simulation = start(rig.builder, h);
    simulation.assemble()?;
    simulation.set_integrator(integrator.clone());
    simulation.set_solver(solver.clone());
    for _ in 0..(DURATION / h).round() as usize {
        (rig.inputs)(&mut simulation);
        simulation.step()?;
    }
    Ok(rig.bodies.map(|body| simulation.pose(body).unwrap()))
}

fn distance(a: &[Pose; 2], b: &[Pose; 2]) -> f64 {
    let apart = |k: usize| {
        (a[k].translation.vector - b[k].translation.vector).norm()
            + a[k].rotation.angle_to(&b[k].rotation)
    };
    apart(0) + apart(1)
}

#[test]
fn every_law_means_the_same_to_every_integrator_and_solver() {
    let integrators: [Arc<dyn Integrator>; 4] = [
        Arc::new(Conserving::new()),
        Arc::new(GeneralizedAlpha::new(0.3).unwrap()),
        Arc::new(Stable::new()),
        Arc::new(Textbook::default()),
    ];
    let (auto, newton): (Arc<dyn Solver>, Arc<dyn Solver>) =
        (Arc::new(Auto::new()), Arc::new(Newton::new()));
    let solvers: [(Arc<dyn Solver>, Option<Needs>); 5] = [
        (Arc::new(Cholesky::new()), Some(Needs::Equalities)),
        (Arc::new(Lemke::new()), Some(Needs::Bounds)),
        (Arc::new(Pgs::with_sweeps(2000)), None),
        (auto.clone(), None),
        (Arc::new(Admm::new()), None),
    ];
    let mut faults = Vec::new();
    let mut references: Vec<(&str, [Pose; 2])> = Vec::new();
    for (case, needs, build) in cases() {
        let reference = ends(build, &integrators[0], &auto, COARSE / 32.0).unwrap();
        // A law that every integrator ignored would leave the motion of a simpler case.
        let twin = references.iter().find(|other| distance(&other.1, &reference) < 2e-3);
        faults.extend(
            twin.filter(|_| case != "implicit load")
                .map(|twin| format!("{case} moves as {} does", twin.0)),
        );
        references.push((case, reference));

        // Under `stable`, `auto` takes the tree sweep, which is another first-order scheme.
        let schemes = integrators.iter().enumerate().map(|(index, one)| (index, one, &newton));
        for (index, integrator, first) in schemes.chain([(2, &integrators[2], &auto)]) {
            let label = format!("{case}, {}, {}", integrator.name(), first.name());
            let [coarse, fine] =
                [COARSE, COARSE / 8.0].map(|h| ends(build, integrator, first, h).unwrap());
            let errors = [&coarse, &fine].map(|end| distance(end, &reference));
            // A muscle's time constant is held through each step, which is first order.
            // So is the inertia of a target, which is given no memory.
            // A thruster has no value from which generalized-alpha could remember its mean rate.
            let is_second_order = index < 2
                && case != "muscle's lag"
                && case != "target"
                && (case, index) != ("damped thruster", 1);
            // An impact's error depends on when in its step it happens, so only its bound shrinks.
            let (share, floor) = match (needs == Needs::Equalities, is_second_order) {
                (true, true) => (1.0 / 45.0, 1e-9),
                (true, false) => (1.0 / 5.0, 1e-9),
                (false, _) => (1.0 / 6.0, 2.0 * COARSE / 8.0),
            };
            if !(errors[1] <= share * errors[0] + floor && errors[1] < 0.01) {
                faults.push(format!("{label}: errors {errors:?}"));
            }
            let sweeps = |solver: &Arc<dyn Solver>| index == 2 && solver.allows_tree_elimination();
            for (solver, most) in solvers.iter().filter(|other| !sweeps(first) && !sweeps(&other.0))
            {
                let is_supported = most.is_none_or(|most| needs <= most);
                match ends(build, integrator, solver, COARSE).map(|end| distance(&end, &coarse)) {
                    Ok(apart) if is_supported && apart < 1e-4 => {}
                    Err(error) if !is_supported && error.to_string().contains(solver.name()) => {}
                    outcome => faults.push(format!("{label}, {}: {outcome:?}", solver.name())),
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
