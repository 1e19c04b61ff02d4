//! Turns a resolved file into a model.

mod actuators;
mod colliders;
mod custom;
mod equalities;
mod fluid;
mod hollows;
mod joints;
mod keyframes;
mod law;
mod links;
mod mobility;
mod muscles;
mod probe;
mod sensors;
mod settings;
mod sites;
mod softness;
mod tendons;
mod transmissions;

use linkwork_integration::{BodyId, ColliderId, CoordinateId, JointId, ModelBuilder, Motion};
use linkwork_math::Pose;

use super::Options;
use super::read::{Extras, Instance, Part, Tree};
use super::solids::{Geom, Inertia, read_geoms, read_inertias, segment};
use super::warnings::Warnings;
use crate::tree::Placement;
use crate::xml::Element;
use crate::{Error, Loaded, Result};
use joints::Joint;
use settings::Settings;

/// The model so far, and where each thing of the file went in it.
struct Assembly<'a, 't> {
    tree: &'t Tree<'a>,
    extras: &'t Extras<'a>,
    settings: Settings,
    geoms: Vec<Geom>,
    hollows: hollows::Hollows,
    inertias: Vec<Inertia>,
    /// One entry for each of `tree.joints`.
    joints: Vec<Joint>,
    /// One entry for each of `tree.bodies`.
    placements: Vec<Placement>,
    /// One entry for each of `geoms`.
    colliders: Vec<Option<ColliderId>>,
    /// Each tendon's length, unless nothing can change it.
    tendons: Vec<Option<CoordinateId>>,
    /// One entry for each of the file's equalities.
    equalities: Vec<Option<JointId>>,
    mobility: Option<mobility::Mobility>,
    /// The work spent on muscles' length ranges.
    poses_tried: usize,
    builder: ModelBuilder,
    warnings: Warnings<'a>,
}

pub(super) fn model<'a>(
    tree: &Tree<'a>,
    extras: &Extras<'a>,
    options: &Options,
    mut warnings: Warnings<'a>,
) -> Result<Loaded> {
    let root = tree.bodies[0].element;
    let stem = root.file().file_stem().unwrap_or_default().to_string_lossy();
    let mut builder = ModelBuilder::new(root.attribute("model").unwrap_or(&stem));
    let settings = Settings::read(tree, options, &mut builder, &mut warnings)?;
    let geoms = read_geoms(tree, settings.contacts, &mut warnings)?;
    if warnings.has_concave_faces {
        builder.mark_corrected();
    }
    let mut assembly = Assembly {
        inertias: read_inertias(tree, &geoms, &mut warnings)?,
        joints: tree.joints.iter().map(Joint::read).collect::<Result<_>>()?,
        hollows: hollows::Hollows::new(options),
        placements: Vec::new(),
        colliders: Vec::new(),
        tendons: Vec::new(),
        equalities: vec![None; extras.equalities.len()],
        mobility: None,
        poses_tried: 0,
        tree,
        extras,
        settings,
        geoms,
        builder,
        warnings,
    };
    let repairs = assembly.add_links()?;
    assembly.add_joint_mechanics()?;
    assembly.add_colliders()?;
    assembly.add_tendons()?;
    assembly.add_equalities(true)?;
    let controls = assembly.add_actuators()?;
    assembly.tune_spring_dampers()?;
    // Snapshots of version 1 know no inactive joints, so those follow all others.
    assembly.add_equalities(false)?;
    assembly.add_impedances()?;
    assembly.add_pairs()?;
    assembly.apply_custom()?;
    assembly.add_fluid_and_lift()?;
    assembly.add_keyframes(&controls)?;
    assembly.add_sensors(&controls)?;
    let Assembly { builder, warnings, .. } = assembly;
    let model = builder.build().map_err(refused(root))?;
    Ok(Loaded { model, warnings: [repairs, warnings.finish()].concat() })
}

/// Places the builder's objection at the element that caused it.
fn refused(element: Element) -> impl Fn(linkwork_integration::Error) -> Error {
    move |error| element.invalid(error)
}

/// Parts with their indices in MuJoCo's order, which is by body even where a part is written after
/// a child body.
fn by_body<'p, 'a>(parts: &'p [Part<'a>]) -> Vec<(usize, &'p Part<'a>)> {
    let mut order: Vec<_> = parts.iter().enumerate().collect();
    order.sort_by_key(|(_, part)| part.body);
    order
}

/// A name for what the file leaves unnamed: its tag and MuJoCo's index for it.
fn name_or(name: &str, tag: &str, index: usize) -> String {
    if name.is_empty() { format!("{tag}#{index}") } else { name.to_owned() }
}

impl Assembly<'_, '_> {
    fn instance_name(&self, instance: &Instance, tag: &str, index: usize) -> Result<String> {
        Ok(name_or(&self.tree.names.name(instance.scope, instance.attributes.element)?, tag, index))
    }

    /// A frame of one of the file's bodies, as the body that carries it sees it.
    fn place(&self, body: usize, frame: &Pose) -> (BodyId, Pose) {
        (self.placements[body].body, self.placements[body].pose * frame)
    }

    fn site(&self, site: usize) -> Result<(BodyId, Pose)> {
        let part = &self.tree.sites[site];
        Ok(self.place(part.body, &segment(part)?.0))
    }

    fn moves(&self, body: BodyId) -> bool {
        self.builder.body(body).is_ok_and(|body| body.motion == Motion::Moving)
    }
}
