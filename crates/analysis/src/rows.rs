//! The rows that a joint tree leaves: loops, couplings, limits, dry friction and contacts.

use linkwork_integration::assembly::Law;
use linkwork_integration::constraints::{Constraint, ContactRows, Context, Jacobian, Stop, Unit};
use linkwork_integration::math::{Pose, Quat, Wrench};
use linkwork_integration::{
    BodyId, Compliance, Contact, CoordinateId, FoundContact, Joint, JointId, Role, Simulation,
};
use nalgebra::{DMatrix, DVector};

use crate::Result;
use crate::mechanism::{Mechanism, body_pose, center_velocity};

/// A contact is closed at a gap below this, as in a step, m. A limit is measured more finely.
const CONTACT_SKIN: f64 = 1e-7;
const STOP_SKIN: f64 = 1e-10;
/// A contact point travels at most this many times as far as its bodies do against each other.
const MOST_TRAVEL: f64 = 1e3;

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Joint(JointId),
    Stop(CoordinateId, Stop),
    Friction(CoordinateId),
    /// With the poses of its bodies.
    Contact(Box<(Contact, ContactRows, [Pose; 2])>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// What a unit force along it puts on each body, about the centre of mass.
    pub wrenches: Vec<(BodyId, Wrench)>,
    /// What it measures where the bodies do not move or accelerate any further.
    pub gap: f64,
    pub force: f64,
    /// For a row of friction that slips already, its entry of the direction of slip.
    pub slip: Option<f64>,
    /// The spring and the damper of a soft row.
    pub spring: Option<Compliance>,
}

/// Rows under one law. A stop's row points inward, so its force is never negative.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub source: Source,
    pub law: Law,
    pub rows: Vec<Row>,
}

/// Runs `work` on a joint's constraint as it is now, unless the joint is a coupling.
pub(crate) fn with_constraint<T>(
    simulation: &Simulation,
    id: JointId,
    work: impl FnOnce(&dyn Constraint, &Context) -> T,
) -> Result<Option<T>> {
    let joint = simulation.model().joint(id)?;
    let Some(constraint) = joint.constraint() else { return Ok(None) };
    let poses = joint.bodies().iter().map(|&body| body_pose(simulation, body));
    let poses = poses.collect::<Result<Vec<_>>>()?;
    let value = |k| Ok(simulation.coordinate(id.coordinate(k))? - joint.coordinates[k].offset);
    let values = (0..joint.coordinates.len()).map(value).collect::<Result<Vec<_>>>()?;
    let slots: Vec<u32> = (0..poses.len() as u32).collect();
    let context = Context::new(&poses, &slots).with_last_coordinates(&values);
    Ok(Some(work(&**constraint, &context.with_time(simulation.time(), 0.0))))
}

impl Row {
    pub fn of_coordinate(simulation: &Simulation, id: CoordinateId, gap: f64) -> Result<Self> {
        Ok(Self { wrenches: simulation.coordinate_jacobian(id)?, gap, ..Self::default() })
    }

    /// The load of its force on each body.
    pub fn loads(&self) -> impl Iterator<Item = (BodyId, Wrench)> {
        self.wrenches.iter().map(|&(body, unit)| (body, unit * self.force))
    }

    /// The row in joint space.
    pub fn gradient(&self, simulation: &Simulation) -> Result<DVector<f64>> {
        Ok(simulation.generalized_forces(self.wrenches.iter().copied())?)
    }

    /// About how much it changes when one of its bodies moves by `length` or turns by a radian.
    pub fn size(&self, length: f64) -> f64 {
        let sizes = self.wrenches.iter().map(|(_, w)| w.force.norm() * length + w.torque.norm());
        sizes.reduce(f64::max).filter(|&size| size > 0.0).unwrap_or(1.0)
    }
}

impl Group {
    /// The rows that a joint locks.
    pub fn joint(simulation: &Simulation, id: JointId) -> Result<Self> {
        let joint = simulation.model().joint(id)?;
        let (units, bodies) = (joint.rows(), joint.bodies());
        let rows = with_constraint(simulation, id, |constraint, context| {
            let mut entries = vec![[0.0; 6]; units.len() * bodies.len()];
            constraint.jacobian(context, &mut Jacobian::new(&mut entries, units.len()));
            let mut errors = vec![0.0; units.len()];
            constraint.error(context, &mut errors);
            let row = |k: usize| {
                let columns = entries[k..].iter().step_by(units.len()).map(|&j| Wrench::from(j));
                let gap = if units[k] == Unit::Velocity { 0.0 } else { errors[k] };
                Row {
                    wrenches: bodies.iter().copied().zip(columns).collect(),
                    gap,
                    ..Row::default()
                }
            };
            (0..units.len()).map(row).collect()
        })?;
        let mut rows = match rows {
            Some(rows) => rows,
            None => {
                let gap = simulation.coordinate(id)? - joint.coordinates[0].offset;
                vec![Row::of_coordinate(simulation, id.into(), gap)?]
            }
        };
        rows.iter_mut().zip(units).for_each(|(row, &unit)| row.spring = joint.compliance_of(unit));
        Ok(Self { source: Source::Joint(id), law: Law::Equality, rows })
    }

    /// The same with the soft rows made zero, since they hold nothing. [`springs`] has their forces.
    fn closure(simulation: &Simulation, id: JointId) -> Result<Self> {
        let mut group = Self::joint(simulation, id)?;
        group
            .rows
            .iter_mut()
            .filter(|row| row.spring.is_some())
            .for_each(|row| *row = Row::default());
        Ok(group)
    }

    fn stop(simulation: &Simulation, id: CoordinateId, side: Stop) -> Result<Self> {
        let (q, own) = (simulation.coordinate(id)?, simulation.model().coordinate(id)?);
        let gap = own.limits.map_or(f64::INFINITY, |limits| side.clearance(q, &limits));
        let mut row =
            Row { spring: own.limit_compliance, ..Row::of_coordinate(simulation, id, gap)? };
        row.wrenches.iter_mut().for_each(|(_, unit)| *unit = *unit * side.inward());
        Ok(Self { source: Source::Stop(id, side), law: Law::UNILATERAL, rows: vec![row] })
    }

    fn friction(simulation: &Simulation, id: CoordinateId) -> Result<Self> {
        let grip = simulation.model().coordinate(id)?.friction;
        let (law, row) =
            (Law::Bounded { lower: -grip, upper: grip }, Row::of_coordinate(simulation, id, 0.0)?);
        Ok(Self { source: Source::Friction(id), law, rows: vec![row] })
    }

    /// A contact whose rows are turned by `turn`.
    fn contact(
        simulation: &Simulation,
        mut contact: Contact,
        (axes, spring): (ContactRows, Option<Compliance>),
        turn: &Quat,
    ) -> Result<Self> {
        let [first, second] = contact.bodies.map(|body| body_pose(simulation, body));
        let poses = [first?, second?];
        contact.arms = poses.map(|pose| contact.point - pose.center());
        let row = |k: usize| {
            let (mut unit, along) =
                (contact, axes.wrench(&std::array::from_fn::<_, 6, _>(|i| f64::from(i == k))));
            unit.wrench = Wrench::new(turn * along.force, turn * along.torque);
            let wrenches = contact.bodies.into_iter().zip(unit.body_wrenches()).collect();
            let (gap, spring) = if k == 0 { (contact.gap, spring) } else { (0.0, None) };
            Row { wrenches, gap, spring, ..Row::default() }
        };
        let rows = (0..axes.count()).map(row).collect();
        let source = Source::Contact(Box::new((contact, axes, poses.map(|pose| pose.pose()))));
        Ok(Self { source, law: axes.law(), rows })
    }

    pub fn role(&self) -> Role {
        match &self.source {
            Source::Joint(id) => Role::Joint(*id),
            Source::Stop(id, _) => Role::Limit(*id),
            Source::Friction(id) => Role::Friction(*id),
            Source::Contact(found) => Role::Contact(found.0.colliders),
        }
    }

    /// Whether both stand for the same thing.
    pub fn is_same(&self, other: &Self) -> bool {
        self.role() == other.role()
            && match (&self.source, &other.source) {
                (Source::Stop(_, side), Source::Stop(_, other)) => side == other,
                (Source::Contact(own), Source::Contact(other)) => own.0.feature == other.0.feature,
                _ => true,
            }
    }

    /// Whether its first row can only push.
    pub fn is_unilateral(&self) -> bool {
        matches!(self.source, Source::Stop(..) | Source::Contact(_))
    }

    /// Whether it is a limit or a contact that gives way.
    pub fn is_soft(&self) -> bool {
        self.rows[0].spring.is_some()
    }

    /// Gives each soft row the force −k r − c ṙ, even where that pulls.
    pub fn load_springs(&mut self, simulation: &Simulation) -> Result<()> {
        if self.rows.iter().any(|row| row.spring.is_some()) {
            for (rate, row) in self.rates(simulation)?.into_iter().zip(&mut self.rows) {
                if let Some(own) = row.spring {
                    row.force = -own.stiffness * row.gap - own.damping * rate;
                }
            }
        }
        Ok(())
    }

    /// The gap below which it is closed.
    pub fn skin(&self) -> f64 {
        if matches!(self.source, Source::Contact(_)) { CONTACT_SKIN } else { STOP_SKIN }
    }

    pub fn forces(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.force).collect()
    }

    /// The rate of each row, with what time alone adds to it.
    pub fn rates(&self, simulation: &Simulation) -> Result<Vec<f64>> {
        let mut rates = vec![0.0; self.rows.len()];
        if let Source::Joint(id) = self.source {
            with_constraint(simulation, id, |constraint, context| {
                let mut errors = rates.clone();
                constraint.error(context, &mut errors);
                constraint.time_rates(context, &mut rates);
                for k in (0..rates.len()).filter(|&k| constraint.rows()[k] == Unit::Velocity) {
                    rates[k] = errors[k];
                }
            })?;
        }
        for (rate, row) in rates.iter_mut().zip(&self.rows) {
            for (body, unit) in &row.wrenches {
                *rate += unit.power(&center_velocity(simulation, *body)?);
            }
        }
        Ok(rates)
    }
}

/// The hard rows of the joints outside the tree that are switched on.
pub(crate) fn closures(simulation: &Simulation) -> Result<Vec<Group>> {
    let model = simulation.model();
    let mut tree: Vec<JointId> = model.tree_joints().map(|(id, _)| id).collect();
    tree.sort_unstable();
    let others = active_joints(simulation).filter(|(id, joint)| {
        let holds = joint.rows().iter().any(|&unit| joint.compliance_of(unit).is_none());
        holds && tree.binary_search(id).is_err()
    });
    others.map(|(id, _)| Group::closure(simulation, id)).collect()
}

/// The soft joints that are switched on, with the forces of their springs and dampers.
pub(crate) fn springs(simulation: &Simulation) -> Result<Vec<Group>> {
    let soft = active_joints(simulation).filter(|(_, joint)| joint.compliance != [None; 2]);
    let loaded = |(id, _)| {
        let mut group = Group::joint(simulation, id)?;
        group.load_springs(simulation).map(|()| group)
    };
    soft.map(loaded).collect()
}

fn active_joints(simulation: &Simulation) -> impl Iterator<Item = (JointId, &Joint)> {
    simulation.model().joints().filter(|&(id, _)| simulation.is_active(id).unwrap_or(false))
}

/// Every limit and dry friction, and the contacts that `swept` finds. That is the same simulation,
/// perhaps at other velocities.
pub(crate) fn supports(swept: &Simulation) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for (id, coordinate) in swept.model().coordinates() {
        for (side, bound) in
            [Stop::Lower, Stop::Upper].into_iter().zip(coordinate.limits.iter().flatten())
        {
            if bound.is_finite() {
                groups.push(Group::stop(swept, id, side)?);
            }
        }
        if coordinate.friction > 0.0 {
            groups.push(Group::friction(swept, id)?);
        }
    }
    for FoundContact { contact, rows, compliance, .. } in swept.find_contacts()? {
        groups.push(Group::contact(swept, contact, (rows, compliance), &Quat::identity())?);
    }
    Ok(groups)
}

/// The same groups with the same forces, at a state near the one where they were made.
pub(crate) fn follow<'a>(
    groups: impl IntoIterator<Item = &'a Group>,
    nearby: &Simulation,
    length: f64,
) -> Result<Vec<Group>> {
    let mut found = None;
    let follow_one = |old: &Group| {
        let mut new = match &old.source {
            Source::Joint(id) => Group::closure(nearby, *id)?,
            Source::Stop(id, side) => Group::stop(nearby, *id, *side)?,
            Source::Friction(id) => Group::friction(nearby, *id)?,
            Source::Contact(own) => {
                let found = match &mut found {
                    Some(found) => found,
                    None => found.insert(nearby.find_contacts()?),
                };
                let (contact, axes, poses) = &**own;
                let moved = follow_contact(contact, poses, nearby, found, length)?;
                let turn = Quat::rotation_between(&contact.normal, &moved.normal);
                Group::contact(
                    nearby,
                    moved,
                    (*axes, old.rows[0].spring),
                    &turn.unwrap_or_default(),
                )?
            }
        };
        new.rows.iter_mut().zip(&old.rows).for_each(|(new, old)| new.force = old.force);
        Ok(new)
    };
    groups.into_iter().map(follow_one).collect()
}

/// Where a contact has rolled or slid to. Faces that rest on each other may be given other points
/// from one pose to the next, so a point that has no successor nearby stays with its body.
fn follow_contact(
    contact: &Contact,
    poses: &[Pose; 2],
    nearby: &Simulation,
    found: &[FoundContact],
    length: f64,
) -> Result<Contact> {
    let [first, second] =
        [0, 1].map(|k| nearby.pose(contact.bodies[k]).map(|now| now * poses[k].inverse()));
    let (first, second, mut carried) = (first?, second?, *contact);
    carried.point = second.transform_point(&contact.point.into()).coords;
    carried.normal = first.rotation * contact.normal;
    let slide = carried.point - first.transform_point(&contact.point.into()).coords;
    carried.gap += slide.dot(&carried.normal);
    let turn = 2.0 * (first.rotation.inverse() * second.rotation).imag().norm();
    let reach = MOST_TRAVEL * (slide.norm() + length * turn);
    let distance = |new: &Contact| {
        (new.point - carried.point).norm() + length * (new.normal - carried.normal).norm()
    };
    let successors =
        found.iter().map(|new| new.contact).filter(|new| new.colliders == contact.colliders);
    let nearest = successors.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    Ok(nearest.filter(|new| distance(new) < reach).unwrap_or(carried))
}

/// The rows of some groups, one after another.
pub(crate) fn all_rows(groups: &[Group]) -> impl Iterator<Item = &Row> + Clone {
    groups.iter().flat_map(|group| &group.rows)
}

/// The rate of every row of some groups.
pub(crate) fn all_rates(groups: &[Group], simulation: &Simulation) -> Result<Vec<f64>> {
    Ok(groups.iter().map(|group| group.rates(simulation)).collect::<Result<Vec<_>>>()?.concat())
}

/// Some rows in joint space, and the [size](Row::size) of each.
pub(crate) fn stack<'a>(
    mechanism: &Mechanism,
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<(DMatrix<f64>, DVector<f64>)> {
    let (mut entries, mut sizes) = (Vec::new(), Vec::new());
    for row in rows {
        entries.extend(&row.gradient(&mechanism.simulation)?);
        sizes.push(row.size(mechanism.size));
    }
    Ok((DMatrix::from_row_slice(sizes.len(), mechanism.units.len(), &entries), sizes.into()))
}
