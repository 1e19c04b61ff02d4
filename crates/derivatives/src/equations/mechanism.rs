//! A model's kinematics in joint space, with its coordinates and loops as lines.

use linkwork_integration::constraints::{BodyPose, Context, Jacobian, Unit};
use linkwork_integration::math::{Mat3, Twist, Vec3, Wrench};
use linkwork_integration::math::{quat_from_rotation_vector, rotation_vector};
use linkwork_integration::trace::{Hold, JointOutline, Laws, Posture, Row, Trace};
use linkwork_integration::{
    Body, Coordinate, CoordinateId, Error, Joint, JointKind, Model, Motion,
};
use linkwork_tree::Configuration;

/// A row of the Jacobian, as the wrench that its unit force puts on each body.
pub(crate) type Line = Vec<(usize, Wrench)>;

pub(crate) fn rate_along(line: &Line, twists: &[Twist]) -> f64 {
    line.iter().map(|(body, wrench)| wrench.power(&twists[*body])).sum()
}

/// A coordinate, with its joint's index.
pub(crate) struct Measure {
    pub id: CoordinateId,
    pub joint: usize,
    pub properties: Coordinate,
}

pub(crate) struct Mechanism {
    pub model: Model,
    pub bodies: Vec<Body>,
    pub joints: Vec<(JointOutline, Joint)>,
    pub coordinates: Vec<Measure>,
    /// The unit of each locked row, and the joints outside the tree that lock any.
    pub units: Vec<Unit>,
    pub closures: Vec<usize>,
    /// Each free body with its first freedom, and the first freedom of each ball joint.
    pub free: Vec<(usize, usize)>,
    pub balls: Vec<usize>,
    /// For each freedom, the body that its joint places.
    pub body_of: Vec<usize>,
    /// For each body, the freedoms that move it, from its own to its root's.
    pub paths: Vec<Vec<usize>>,
    /// For each moving body, the first link of its tree.
    roots: Vec<usize>,
    /// Each actuator's coordinate.
    actuated: Vec<usize>,
    pub has_springs: bool,
}

impl Mechanism {
    pub fn new(model: &Model) -> Result<Self, Error> {
        let bodies: Vec<Body> = model.bodies().map(|(_, body)| body.clone()).collect();
        let items = model.joints().map(|(_, joint)| joint.clone());
        let joints: Vec<_> = model.joint_outlines().into_iter().zip(items).collect();
        let (mut coordinates, mut units, mut closures) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (outline, joint)) in joints.iter().enumerate() {
            for (k, properties) in joint.coordinates.iter().cloned().enumerate() {
                let measure = Measure { id: outline.id.coordinate(k), joint: index, properties };
                coordinates.push((outline.coordinates.start + k, measure));
            }
            units.resize(units.len().max(outline.rows.end), Unit::Length);
            units[outline.rows.clone()].copy_from_slice(joint.rows());
            if outline.place.is_none() && !outline.rows.is_empty() {
                closures.push(index);
            }
        }
        coordinates.sort_by_key(|entry| entry.0);
        let coordinates: Vec<Measure> = coordinates.into_iter().map(|entry| entry.1).collect();
        let place = |id| coordinates.iter().position(|own| own.id == id).unwrap_or(0);
        let actuated = model.actuators().map(|(_, own)| place(own.coordinate)).collect();

        let (mut free, mut balls, mut body_of) = (Vec::new(), Vec::new(), Vec::new());
        for address in model.joint_addresses() {
            let body = model.index_of_body(address.body)?;
            body_of.resize(address.qvel.end, body);
            match (address.kind, address.coordinate) {
                (JointKind::Free, None) => free.push((body, address.qvel.start)),
                (JointKind::Free | JointKind::Ball, _) => balls.push(address.qvel.end - 3),
                _ => {}
            }
        }
        let configuration = model.configuration();
        let paths: Vec<Vec<_>> =
            (0..bodies.len()).map(|body| configuration.path(body).collect()).collect();
        let root = |path: &Vec<usize>| path.last().map_or(usize::MAX, |&first| body_of[first]);
        let (model, roots) = (model.clone(), paths.iter().map(root).collect());
        Ok(Self {
            has_springs: coordinates.iter().any(|own| own.properties.stiffness > 0.0),
            model,
            bodies,
            joints,
            coordinates,
            units,
            closures,
            free,
            balls,
            body_of,
            paths,
            roots,
            actuated,
        })
    }

    pub fn nv(&self) -> usize {
        self.body_of.len()
    }

    pub fn moving(&self) -> impl Iterator<Item = usize> {
        (0..self.bodies.len()).filter(|&body| self.bodies[body].motion == Motion::Moving)
    }

    /// A moving body that a coordinate acts on.
    pub fn carrier_of(&self, coordinate: usize) -> Option<usize> {
        self.carrier_of_joint(self.coordinates[coordinate].joint)
    }

    fn carrier_of_joint(&self, index: usize) -> Option<usize> {
        let (outline, joint) = &self.joints[index];
        match joint.as_coupling() {
            Some(coupling) => {
                coupling.terms.iter().find_map(|term| self.carrier_of(self.place_of(term.0)?))
            }
            None => self.first_moving(outline.bodies.iter().map(|&body| body as usize)),
        }
    }

    fn first_moving(&self, bodies: impl IntoIterator<Item = usize>) -> Option<usize> {
        bodies.into_iter().find(|&body| self.bodies[body].motion == Motion::Moving)
    }

    /// A moving body that a row acts on.
    pub fn body_under(&self, trace: &Trace, row: Row) -> Option<usize> {
        match row {
            Row::Contact(c) => self.first_moving(trace.contacts[c as usize].bodies),
            Row::Locked(row) => self.carrier_of_joint(self.joint_of_row(row)?),
            _ => self.carrier_of(self.coordinate_of(row)?),
        }
    }

    /// The island of each joint that locks rows.
    pub fn locking_islands(&self, trace: &Trace) -> impl Iterator<Item = usize> {
        let locking = (0..self.joints.len()).filter(|&index| !self.joints[index].0.rows.is_empty());
        locking.filter_map(|index| trace.island_of[self.carrier_of_joint(index)?])
    }

    /// Whether no joint outside the tree is soft or switched off.
    pub fn are_closures_hard(&self, trace: &Trace, laws: &mut Laws) -> bool {
        self.closures.is_empty() || {
            let mut holds = vec![Hold::Hard; self.units.len()];
            laws.holds(
                trace,
                [trace.last_values(), &vec![0.0; self.coordinates.len()]],
                &mut holds,
            );
            holds.iter().all(|hold| *hold == Hold::Hard)
        }
    }

    pub fn joint_of_row(&self, row: u32) -> Option<usize> {
        self.joints.iter().position(|own| own.0.rows.contains(&(row as usize)))
    }

    /// The coordinate that a row acts on.
    #[inline]
    pub fn coordinate_of(&self, row: Row) -> Option<usize> {
        match row {
            Row::Contact(_) | Row::Locked(_) => None,
            Row::Actuator(k) | Row::Activation(k) => Some(self.actuated[k as usize]),
            Row::Passive(k) | Row::Effort(k) | Row::Drive(k) | Row::Friction(k) => Some(k as usize),
            Row::LowerStop(k) | Row::UpperStop(k) => Some(k as usize),
        }
    }

    fn place_of(&self, id: CoordinateId) -> Option<usize> {
        self.coordinates.iter().position(|own| own.id == id)
    }

    /// Whether two bodies are links of one tree.
    pub fn joins(&self, [a, b]: [usize; 2]) -> bool {
        self.roots[a] == self.roots[b] && self.roots[a] != usize::MAX
    }

    /// One end of a step of `original`, with the same `qpos` in this mechanism.
    pub fn adopt(&self, original: &Self, end: &Posture) -> Posture {
        let mut poses = end.poses.clone();
        for ((pose, own), other) in poses.iter_mut().zip(&self.bodies).zip(&original.bodies) {
            let shift = own.pose.translation.vector - other.pose.translation.vector;
            if own.mass.center != other.mass.center || shift != Vec3::zeros() {
                let mut frame = pose.pose();
                if own.motion != Motion::Moving {
                    frame.translation.vector += shift;
                }
                *pose = BodyPose::new(&frame, own.mass.center);
            }
        }
        Posture { poses, values: end.values.clone() }
    }

    /// The posture after the time `h` at constant rates. A free body's centre moves in a straight line.
    pub fn moved(&self, from: &Posture, rates: &[f64], h: f64) -> Posture {
        let mut to = from.clone();
        to.values.iter_mut().zip(rates).for_each(|(value, rate)| *value += h * rate);
        for &first in &self.balls {
            let [start, turn] = [vector(&from.values, first), vector(rates, first) * h]
                .map(|own| quat_from_rotation_vector(&own));
            to.values[first..][..3].copy_from_slice(rotation_vector(&(start * turn)).as_slice());
        }
        for &(body, first) in &self.free {
            to.poses[body] =
                from.poses[body].after(&free_twist(&from.poses[body], rates, first), h);
        }
        to
    }

    /// The rates with which [`moved`](Self::moved) leads from one posture to another.
    pub fn rates_between(&self, from: &Posture, to: &Posture, h: f64) -> Vec<f64> {
        let mut rates: Vec<_> =
            from.values.iter().zip(&to.values).map(|(a, b)| (b - a) / h).collect();
        for &first in &self.balls {
            let [a, b] =
                [from, to].map(|own| quat_from_rotation_vector(&vector(&own.values, first)));
            rates[first..][..3]
                .copy_from_slice((rotation_vector(&(a.inverse() * b)) / h).as_slice());
        }
        for &(body, first) in &self.free {
            let twist = mean_twist(&from.poses[body], &to.poses[body], h);
            rates[first..][..6].copy_from_slice(&free_rates(&from.poses[body], &twist));
        }
        rates
    }

    pub fn place(&self, posture: &Posture) -> Configuration {
        let mut configuration = self.model.configuration();
        configuration.place(&posture.values, &posture.poses);
        configuration
    }

    /// Each body's velocity at these rates. Bases have their entry of `given`, or rest if it is empty.
    pub fn twists(&self, at: &Configuration, rates: &[f64], given: &[Twist]) -> Vec<Twist> {
        let mut twists = given.to_vec();
        twists.resize(self.bodies.len(), Twist::ZERO);
        for &(body, first) in &self.free {
            twists[body] = free_twist(&at.poses()[body], rates, first);
        }
        at.carry(rates, &mut twists);
        twists
    }

    /// The rates of velocities that obey the tree's joints.
    pub fn rates_of(&self, at: &Instant, twists: &[Twist]) -> Vec<f64> {
        let (mut rates, lines) = (vec![0.0; self.nv()], self.lines(at));
        for (outline, _) in &self.joints {
            for (place, k) in outline
                .place
                .into_iter()
                .flat_map(|first| (first..).zip(outline.coordinates.clone()))
            {
                rates[place] = rate_along(&lines[k], twists);
            }
        }
        for &(body, first) in &self.free {
            rates[first..][..6].copy_from_slice(&free_rates(&at.poses()[body], &twists[body]));
        }
        rates
    }

    /// A body's inertia about its centre, in world axes.
    pub fn inertia(&self, body: usize, pose: &BodyPose) -> Mat3 {
        pose.rotation() * self.bodies[body].mass.inertia * pose.rotation().transpose()
    }

    pub fn momentum(&self, body: usize, pose: &BodyPose, twist: &Twist) -> Wrench {
        let (mass, spin) = (&self.bodies[body].mass, pose.rotation().tr_mul(&twist.angular));
        Wrench::new(twist.linear * mass.mass, pose.rotation() * (mass.inertia * spin))
    }

    /// Places the tree at a time, and measures the coordinates. `start` has the poses and the values
    /// with which the step of length `h` began.
    pub fn instant(
        &self,
        posture: &Posture,
        start: (&[BodyPose], &[f64]),
        [time, h]: [f64; 2],
    ) -> Instant {
        let (tree, values) = (self.place(posture), start.1.to_vec());
        let mut at = Instant { tree, values, start: (start.0.to_vec(), start.1.to_vec()), time, h };
        let mut values = std::mem::take(&mut at.values);
        for (index, (outline, joint)) in self.joints.iter().enumerate() {
            let own = outline.coordinates.clone();
            match (outline.place, joint.constraint()) {
                (Some(first), _) => {
                    values[own.clone()].copy_from_slice(&posture.values[first..][..own.len()])
                }
                (None, Some(constraint)) => {
                    constraint.coordinate_values(&at.context(outline), &mut values[own])
                }
                (None, None) => {
                    values[own.start] =
                        self.model.coupling_terms(index, &values).map(|term| term.1).sum()
                }
            }
        }
        Instant { values, ..at }
    }

    /// The line of each coordinate.
    pub fn lines(&self, at: &Instant) -> Vec<Line> {
        let mut lines = vec![Line::new(); self.coordinates.len()];
        for (index, (outline, joint)) in self.joints.iter().enumerate() {
            let own = outline.coordinates.clone();
            if let Some(constraint) = joint.constraint() {
                write_lines(&outline.bodies, &mut lines[own], |rows| {
                    constraint.coordinate_jacobian(&at.context(outline), rows)
                });
            } else {
                let terms = self.model.coupling_terms(index, &at.values);
                let scaled = |(k, _, slope): (usize, f64, f64)| {
                    lines[k].iter().map(move |&(body, wrench)| (body, wrench * slope))
                };
                lines[own.start] = terms.flat_map(scaled).collect();
            }
        }
        lines
    }

    /// The line of each locked row outside the tree, given those of the coordinates.
    pub fn locked_lines(&self, at: &Instant, coordinates: &[Line]) -> Vec<Line> {
        let mut lines = vec![Line::new(); self.units.len()];
        for (outline, joint) in self.closures.iter().map(|&index| &self.joints[index]) {
            match joint.constraint() {
                Some(constraint) => {
                    write_lines(&outline.bodies, &mut lines[outline.rows.clone()], |rows| {
                        constraint.jacobian(&at.context(outline), rows)
                    })
                }
                None => lines[outline.rows.start] = coordinates[outline.coordinates.start].clone(),
            }
        }
        lines
    }

    /// φ of each locked row outside the tree, `later` than the instant.
    pub fn errors(&self, at: &Instant, later: f64) -> Vec<f64> {
        let mut errors = vec![0.0; self.units.len()];
        for (outline, joint) in self.closures.iter().map(|&index| &self.joints[index]) {
            let (own, context) = (&mut errors[outline.rows.clone()], at.context(outline));
            match joint.constraint() {
                Some(constraint) => {
                    constraint.error(&context.with_time(at.time + later, at.h), own)
                }
                None => own[0] = at.values[outline.coordinates.start],
            }
        }
        errors
    }
}

/// The tree in place at one time of a step, with every coordinate's value.
pub(crate) struct Instant {
    pub tree: Configuration,
    pub values: Vec<f64>,
    start: (Vec<BodyPose>, Vec<f64>),
    time: f64,
    h: f64,
}

impl Instant {
    pub fn poses(&self) -> &[BodyPose] {
        self.tree.poses()
    }

    fn context<'a>(&'a self, joint: &'a JointOutline) -> Context<'a> {
        Context::new(self.poses(), &joint.bodies)
            .with_start_poses(if self.start.0.is_empty() { self.poses() } else { &self.start.0 })
            .with_last_coordinates(&self.start.1[joint.coordinates.clone()])
            .with_time(self.time, self.h)
    }
}

/// Fills some lines from a Jacobian over these bodies.
pub(crate) fn write_lines(bodies: &[u32], lines: &mut [Line], write: impl FnOnce(&mut Jacobian)) {
    let count = lines.len();
    if count > 0 {
        let mut entries = vec![[0.0; 6]; count * bodies.len()];
        write(&mut Jacobian::new(&mut entries, count));
        for (k, line) in lines.iter_mut().enumerate() {
            let wrenches = entries[k..].iter().step_by(count).map(|&row| Wrench::from(row));
            *line = bodies.iter().map(|&body| body as usize).zip(wrenches).collect();
        }
    }
}

pub(crate) fn vector(list: &[f64], first: usize) -> Vec3 {
    Vec3::new(list[first], list[first + 1], list[first + 2])
}

/// The velocity that takes a body from one pose to another in the time `h`.
pub(crate) fn mean_twist(from: &BodyPose, to: &BodyPose, h: f64) -> Twist {
    let turn = rotation_vector(&(to.orientation() * from.orientation().inverse()));
    Twist::new(to.center() - from.center(), turn) * h.recip()
}

/// A free body's rates are its origin's velocity in world axes, and its angular one in its own.
fn free_twist(pose: &BodyPose, rates: &[f64], first: usize) -> Twist {
    let at_origin = Twist::new(vector(rates, first), pose.direction(&vector(rates, first + 3)));
    at_origin.shifted(&-pose.arm(&Vec3::zeros()))
}

fn free_rates(pose: &BodyPose, twist: &Twist) -> [f64; 6] {
    let linear = twist.shifted(&pose.arm(&Vec3::zeros())).linear;
    Twist::new(linear, pose.rotation().tr_mul(&twist.angular)).into()
}
