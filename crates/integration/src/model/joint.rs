//! Constraints placed on bodies, and what acts on their coordinates.

use std::sync::Arc;

use linkwork_constraints::{Constraint, Unit};

use super::softness::{self, Spring};
use crate::error::{Check, finite, not_negative, ordered, require};
use crate::{BodyId, Compliance, CoordinateId, FrameId, Impedance, Softness};

/// The passive mechanics of one coordinate q. Forces are N or N m, as q is a length or an angle.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Coordinate {
    /// For look-up and recordings. Left empty, it becomes the joint's name, with `.0`, `.1`, … if
    /// the joint has several coordinates.
    pub name: String,
    /// What q reads where the constraint's own coordinate is zero.
    pub offset: f64,
    /// The least and greatest q. Either may be infinite, and an angle's may span many turns.
    pub limits: Option<[f64; 2]>,
    /// Inertia of q itself, such as a geared rotor's.
    pub armature: f64,
    /// Force −damping · q̇.
    pub damping: f64,
    /// Force −stiffness · (the distance of q from `rest`).
    pub stiffness: f64,
    /// The range of q in which the spring is slack; usually one value twice.
    pub rest: [f64; 2],
    /// The greatest force of dry friction.
    pub friction: f64,
    /// The share of its rate that q keeps on striking a hard limit, from 0 to 1.
    pub restitution: f64,
    /// The spring and damper that q meets beyond its limits.
    pub limit_compliance: Option<Compliance>,
    /// The limits' softness under [`Softness::File`], if they have no compliance.
    pub limit_impedance: Option<Impedance>,
}

impl Coordinate {
    /// How far the spring is stretched at `q`.
    pub(crate) fn stretch(&self, q: f64) -> f64 {
        q - q.max(self.rest[0]).min(self.rest[1])
    }

    /// What makes its limits soft.
    #[inline]
    pub(crate) fn limit_spring(&self, softness: Softness) -> Option<Spring> {
        Spring::choose(self.limit_compliance, &self.limit_impedance, softness)
    }

    pub(crate) fn is_passive(&self) -> bool {
        self.armature > 0.0 || self.damping > 0.0 || self.stiffness > 0.0
    }

    pub(crate) fn takes_rows(&self) -> bool {
        self.is_passive() || self.limits.is_some() || self.friction > 0.0
    }

    fn check(&self) -> Check {
        finite("the offset", [&self.offset])?;
        self.limits.map_or(Ok(()), |limits| ordered("the limits", limits))?;
        not_negative("armature", self.armature)?;
        not_negative("damping", self.damping)?;
        not_negative("stiffness", self.stiffness)?;
        ordered("the spring's rest range", self.rest)?;
        require((0.0..=1.0).contains(&self.restitution), "the restitution must be from 0 to 1")?;
        softness::check(&self.limit_compliance, &self.limit_impedance)?;
        not_negative("dry friction", self.friction)
    }
}

/// A sum of polynomials of other coordinates, which is itself a coordinate: a tendon over several
/// joints or, locked at zero, a gear or a mimic joint.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Coupling {
    /// Each coordinate q, with the coefficients c of its term c₀ + c₁ q + c₂ q² + ….
    pub terms: Vec<(CoordinateId, Vec<f64>)>,
    /// Whether the sum is held at zero.
    pub locked: bool,
}

impl Coupling {
    /// The free sum Σ cᵢ qᵢ.
    pub fn linear(terms: impl IntoIterator<Item = (CoordinateId, f64)>) -> Self {
        Self { terms: terms.into_iter().map(|(q, c)| (q, vec![0.0, c])).collect(), locked: false }
    }

    /// Holds `follower` at the polynomial c₀ + c₁ q + c₂ q² + … of `leader`.
    pub fn follow(follower: CoordinateId, leader: CoordinateId, coefficients: &[f64]) -> Self {
        let leader = (leader, coefficients.iter().map(|c| -c).collect());
        Self { terms: vec![(follower, vec![0.0, 1.0]), leader], locked: true }
    }
}

/// The value and the slope of c₀ + c₁ q + c₂ q² + ….
pub(crate) fn polynomial(coefficients: &[f64], q: f64) -> (f64, f64) {
    coefficients.iter().rfold((0.0, 0.0), |(value, slope), c| (value * q + c, slope * q + value))
}

/// What a joint relates.
#[derive(Clone, Debug)]
pub(crate) enum Relation {
    /// The poses of bodies.
    Bodies {
        /// The bodies, in the constraint's order: the parent first.
        bodies: Vec<BodyId>,
        /// Their relation.
        constraint: Arc<dyn Constraint>,
    },
    /// The coordinates of joints added before it.
    Coupling(Coupling),
}

/// A constraint in a model: a joint, a loop closure, a tendon or a coupling.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Joint {
    /// For look-up and messages.
    pub name: String,
    pub(crate) relation: Relation,
    /// One entry for each of its constraint's coordinates, or one for a coupling.
    pub coordinates: Vec<Coordinate>,
    /// Whether its two bodies still touch each other. A body always touches the world.
    pub bodies_collide: bool,
    /// Keeps it out of the tree along which coordinates place bodies. A joint that would make a
    /// cycle of earlier ones is kept out anyway.
    pub closes_loop: bool,
    /// The spring and damper in each locked row that is a length, and in each that is an angle.
    pub compliance: [Option<Compliance>; 2],
    /// Those rows' softness under [`Softness::File`], where they have no compliance.
    pub impedance: [Option<Impedance>; 2],
    /// If its bodies are fused from several links, those whose inverse masses scale that softness.
    #[doc(hidden)]
    pub links: [Option<FrameId>; 2],
    /// Whether MJCF calls its child simple: a last link that only slides along its own axes. While
    /// that link's mass is centred and aligned, impedances take its inverse mass to be 1 / m.
    #[doc(hidden)]
    pub is_simple: bool,
    /// Whether its impedance always acts, since it leads a body to a target that may be out of reach.
    /// That keeps it out of the tree.
    pub is_target: bool,
    /// Whether its rows hold at the start. If not, it is kept out of the tree. See
    /// [`Simulation::set_active`](crate::Simulation::set_active).
    pub is_active: bool,
}

impl Joint {
    /// `constraint` between `bodies`.
    pub fn new(name: impl Into<String>, bodies: &[BodyId], constraint: impl Constraint) -> Self {
        Self::shared(name, bodies, Arc::new(constraint))
    }

    /// The same, for a constraint whose type is not known.
    pub fn shared(
        name: impl Into<String>,
        bodies: &[BodyId],
        constraint: Arc<dyn Constraint>,
    ) -> Self {
        Self::of(name.into(), Relation::Bodies { bodies: bodies.to_vec(), constraint })
    }

    /// A joint whose one coordinate is a [`Coupling`] of others.
    pub fn coupling(name: impl Into<String>, coupling: Coupling) -> Self {
        Self::of(name.into(), Relation::Coupling(coupling))
    }

    fn of(name: String, relation: Relation) -> Self {
        let mut joint = Self {
            name,
            relation,
            coordinates: Vec::new(),
            bodies_collide: true,
            closes_loop: false,
            compliance: [None; 2],
            impedance: [None; 2],
            links: [None; 2],
            is_simple: false,
            is_target: false,
            is_active: true,
        };
        joint.coordinates = vec![Coordinate::default(); joint.coordinate_units().len()];
        joint.bodies_collide = joint.rows().is_empty();
        joint
    }

    /// The same joint with every coordinate limited to `lower..=upper`.
    #[must_use]
    pub fn with_limits(self, lower: f64, upper: f64) -> Self {
        self.with_each(|coordinate| coordinate.limits = Some([lower, upper]))
    }

    /// The same joint with this restitution at every limit.
    #[must_use]
    pub fn with_restitution(self, restitution: f64) -> Self {
        self.with_each(|coordinate| coordinate.restitution = restitution)
    }

    /// The same joint with a spring and a damper beyond every limit.
    #[must_use]
    pub fn with_limit_compliance(self, compliance: Compliance) -> Self {
        self.with_each(|coordinate| coordinate.limit_compliance = Some(compliance))
    }

    /// The same joint with a spring and a damper in each locked row that is a length, as a coupling's is.
    #[must_use]
    pub fn with_compliance(mut self, compliance: Compliance) -> Self {
        self.compliance[0] = Some(compliance);
        self
    }

    /// The same joint with a spring and a damper in each locked row that is an angle.
    #[must_use]
    pub fn with_angular_compliance(mut self, compliance: Compliance) -> Self {
        self.compliance[1] = Some(compliance);
        self
    }

    /// The same joint with this armature on every coordinate.
    #[must_use]
    pub fn with_armature(self, armature: f64) -> Self {
        self.with_each(|coordinate| coordinate.armature = armature)
    }

    /// The same joint with this damping on every coordinate.
    #[must_use]
    pub fn with_damping(self, damping: f64) -> Self {
        self.with_each(|coordinate| coordinate.damping = damping)
    }

    /// The same joint with a spring that pulls every coordinate to `rest`.
    #[must_use]
    pub fn with_spring(self, stiffness: f64, rest: f64) -> Self {
        self.with_each(|coordinate| {
            (coordinate.stiffness, coordinate.rest) = (stiffness, [rest; 2])
        })
    }

    /// The same joint with this dry friction on every coordinate.
    #[must_use]
    pub fn with_friction(self, friction: f64) -> Self {
        self.with_each(|coordinate| coordinate.friction = friction)
    }

    fn with_each(mut self, change: impl FnMut(&mut Coordinate)) -> Self {
        self.coordinates.iter_mut().for_each(change);
        self
    }

    /// Its bodies; none for a coupling.
    pub fn bodies(&self) -> &[BodyId] {
        match &self.relation {
            Relation::Bodies { bodies, .. } => bodies,
            Relation::Coupling(_) => &[],
        }
    }

    /// Its constraint; none for a coupling.
    pub fn constraint(&self) -> Option<&Arc<dyn Constraint>> {
        match &self.relation {
            Relation::Bodies { constraint, .. } => Some(constraint),
            Relation::Coupling(_) => None,
        }
    }

    /// Its coupling, if it relates coordinates and not bodies.
    pub fn as_coupling(&self) -> Option<&Coupling> {
        match &self.relation {
            Relation::Bodies { .. } => None,
            Relation::Coupling(coupling) => Some(coupling),
        }
    }

    /// The unit of each row that it locks. A coupling counts as a length.
    pub fn rows(&self) -> &[Unit] {
        match &self.relation {
            Relation::Bodies { constraint, .. } => constraint.rows(),
            Relation::Coupling(coupling) if coupling.locked => &[Unit::Length],
            Relation::Coupling(_) => &[],
        }
    }

    /// The unit of each coordinate. A coupling counts as a length.
    pub fn coordinate_units(&self) -> &[Unit] {
        match &self.relation {
            Relation::Bodies { constraint, .. } => constraint.coordinates(),
            Relation::Coupling(_) => &[Unit::Length],
        }
    }

    /// The spring and damper in its locked rows of this unit.
    pub fn compliance_of(&self, unit: Unit) -> Option<Compliance> {
        self.spring(unit, Softness::Hard)?.compliance()
    }

    /// What makes its locked rows of this unit soft. Rows on velocities have no deflection.
    pub(crate) fn spring(&self, unit: Unit, softness: Softness) -> Option<Spring> {
        let kind = [Unit::Length, Unit::Angle].iter().position(|&own| own == unit)?;
        let softness = if self.is_target { Softness::File } else { softness };
        Spring::choose(self.compliance[kind], &self.impedance[kind], softness)
    }

    pub(crate) fn terms(&self) -> &[(CoordinateId, Vec<f64>)] {
        self.as_coupling().map_or(&[], |coupling| &coupling.terms)
    }

    pub(crate) fn name_coordinates(&mut self) {
        let (name, is_alone) = (&self.name, self.coordinates.len() == 1);
        for (k, coordinate) in self.coordinates.iter_mut().enumerate() {
            if coordinate.name.is_empty() {
                coordinate.name = if is_alone { name.clone() } else { format!("{name}.{k}") };
            }
        }
    }

    pub(crate) fn check(&self) -> Check {
        if let Relation::Bodies { bodies, constraint } = &self.relation {
            constraint.validate()?;
            if bodies.len() != constraint.body_count() {
                return Err(format!(
                    "needs {} bodies, not {}",
                    constraint.body_count(),
                    bodies.len()
                ));
            }
            let is_repeated = |k: usize| bodies[..k].contains(&bodies[k]);
            require(!(0..bodies.len()).any(is_repeated), "joins a body to itself")?;
        } else {
            require(!self.terms().is_empty(), "a coupling needs at least one term")?;
            self.terms().iter().try_for_each(|(_, terms)| finite("a coefficient", terms))?;
        }
        let is_complete = self.coordinates.len() == self.coordinate_units().len();
        require(is_complete, "needs one entry for each of its coordinates")?;
        (0..2).try_for_each(|k| softness::check(&self.compliance[k], &self.impedance[k]))?;
        self.coordinates.iter().try_for_each(Coordinate::check)
    }
}
