//! The coordinate that an actuator drives.

use linkwork_integration::constraints::Transmission;
use linkwork_integration::{BodyId, CoordinateId, Coupling, Joint};
use linkwork_math::{Pose, Vec3};

use super::{Assembly, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Instance};
use crate::tree::JointKind;

const KINDS: [&str; 6] = ["joint", "jointinparent", "tendon", "site", "cranksite", "body"];

/// The actuator's length is `gear` times `coordinate`.
#[derive(Clone, Copy)]
pub(super) struct Drive<'a> {
    pub coordinate: CoordinateId,
    pub gear: f64,
    /// The hinge, slide or tendon that is driven, and its range.
    pub target: Option<(Attributes<'a>, Option<[f64; 2]>)>,
}

impl<'a> Assembly<'a, '_> {
    /// `None` if the actuator can move nothing.
    pub(super) fn transmission(
        &mut self,
        actuator: &Instance<'a>,
        name: &str,
    ) -> Result<Option<Drive<'a>>> {
        let (attributes, element) = (actuator.attributes, actuator.attributes.element);
        let mut given = KINDS.into_iter().filter(|kind| attributes.reference(kind).is_some());
        let (Some(kind), None) = (given.next(), given.next()) else {
            return Err(element.invalid(format!("it needs exactly one of {}", KINDS.join(", "))));
        };
        let index = self.tree.names.require(actuator.scope, element, kind)?;
        let gear = attributes.leading("gear", [1.0, 0.0, 0.0, 0.0, 0.0, 0.0])?;
        let (coordinate, target) = match kind {
            "tendon" => {
                let tendon = self.extras.tendons[index].attributes;
                (self.tendons[index], (tendon, tendon.limits("limited", "range")?))
            }
            "joint" | "jointinparent" if self.joints[index].scalar().is_some() => {
                let joint = &self.joints[index];
                (joint.scalar(), (self.tree.joints[index].attributes, joint.range))
            }
            _ => {
                let Some(joint) = self.spatial_drive(actuator, name, kind, index, gear)? else {
                    return Ok(None);
                };
                let coordinate = self.builder.add_joint(joint).map_err(refused(element))?.into();
                let gear = if kind == "cranksite" { gear[0] } else { 1.0 };
                return Ok(Some(Drive { coordinate, gear, target: None }));
            }
        };
        Ok(coordinate.map(|coordinate| Drive { coordinate, gear: gear[0], target: Some(target) }))
    }

    /// A new coordinate for an actuator on a site, a crank, a ball joint or a free joint.
    fn spatial_drive(
        &self,
        actuator: &Instance,
        name: &str,
        kind: &str,
        index: usize,
        gear: [f64; 6],
    ) -> Result<Option<Joint>> {
        let (element, names) = (actuator.attributes.element, &self.tree.names);
        let (first, second) = (Vec3::from_row_slice(&gear[..3]), Vec3::from_row_slice(&gear[3..]));
        let world = (BodyId::WORLD, Pose::identity());
        Ok(match kind {
            "body" => None,
            "site" => match names.find(actuator.scope, element, "refsite")? {
                Some(reference) => {
                    self.between(name, [self.site(reference)?, self.site(index)?], |frames| {
                        Transmission::offset(frames, first, second)
                    })
                }
                None => self.between(name, [world, self.site(index)?], |frames| {
                    Transmission::thrust(frames, first, second, [true; 2])
                }),
            },
            "cranksite" => {
                let slider = self.site(names.require(actuator.scope, element, "slidersite")?)?;
                let rod = actuator.attributes.number("cranklength", 0.0)?;
                if rod <= 0.0 {
                    return Err(actuator.attributes.invalid("cranklength", "must be above zero"));
                }
                self.between(name, [slider, self.site(index)?], |frames| {
                    Transmission::slider_crank(frames, rod)
                })
            }
            _ if self.joints[index].kind == JointKind::Free => {
                let child = self.place(self.tree.joints[index].body, &Pose::identity());
                self.between(name, [world, child], |frames| {
                    Transmission::thrust(frames, first, second, [false, kind == "joint"])
                })
            }
            "joint" => {
                let terms = self.joints[index].coordinates.iter().copied().zip(gear);
                Some(Joint::coupling(name, Coupling::linear(terms)))
            }
            _ => self.between(name, self.ball_frames(index)?, |frames| {
                Transmission::offset(frames, Vec3::zeros(), first)
            }),
        })
    }

    fn between(
        &self,
        name: &str,
        [(a, first), (b, second)]: [(BodyId, Pose); 2],
        transmission: impl FnOnce([Pose; 2]) -> Transmission,
    ) -> Option<Joint> {
        let can_move = a != b && (self.moves(a) || self.moves(b));
        can_move.then(|| Joint::new(name, &[a, b], transmission([first, second])))
    }

    /// Any coordinate, for an actuator with no gear that only keeps its place among the controls.
    pub(super) fn idle_coordinate(&mut self) -> Option<CoordinateId> {
        if let Some(&coordinate) = self.joints.iter().find_map(|joint| joint.coordinates.first()) {
            return Some(coordinate);
        }
        let body = self.place(self.tree.joints.first()?.body, &Pose::identity());
        let joint = self.between("idle", [(BodyId::WORLD, Pose::identity()), body], |frames| {
            Transmission::thrust(frames, Vec3::zeros(), Vec3::zeros(), [false; 2])
        });
        self.builder.add_joint(joint?).ok().map(CoordinateId::from)
    }
}
