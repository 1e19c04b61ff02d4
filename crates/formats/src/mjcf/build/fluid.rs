//! Fluid forces and gravity compensation.

use std::collections::BTreeMap;

use linkwork_integration::collision::Shape;
use linkwork_integration::{Drag, Lift, Load};
use linkwork_math::Vec3;

use super::{Assembly, name_or, refused};
use crate::Result;
use crate::mjcf::read::Attributes;
use crate::xml::Element;

impl Assembly<'_, '_> {
    pub(super) fn add_fluid_and_lift(&mut self) -> Result<()> {
        if !self.settings.has_passive_forces() {
            return Ok(());
        }
        if self.settings.fluid.density > 0.0 || self.settings.fluid.viscosity > 0.0 {
            self.add_drag()?;
        }
        self.compensate_gravity()
    }

    /// A body is the box of its inertia, unless some of its geoms are ellipsoids to the fluid.
    fn add_drag(&mut self) -> Result<()> {
        let (tree, fluid) = (self.tree, self.settings.fluid);
        let mut has_ellipsoid = vec![false; tree.bodies.len()];
        for (index, part) in tree.geoms.iter().enumerate() {
            if part.attributes.keyword("fluidshape", &["none", "ellipsoid"])? != Some("ellipsoid") {
                continue;
            }
            let (geom, element) = (&self.geoms[index], part.attributes.element);
            let Some(radii) = geom.shape.as_ref().and_then(semi_axes) else {
                self.warnings.add(element, "fluidshape is ignored except on a primitive solid");
                continue;
            };
            has_ellipsoid[part.body] = true;
            let coefficients = part.attributes.leading("fluidcoef", [0.5, 0.25, 1.5, 1.0, 1.0])?;
            let drag =
                Drag::ellipsoid(fluid, self.place(part.body, &geom.pose).1, radii, coefficients);
            let inertia = self.inertias[part.body];
            let drag = drag
                .map_err(refused(element))?
                .capped(inertia.mass, Vec3::repeat(inertia.moments.max()));
            self.add_drag_on(part.body, drag, element)?;
        }
        for (index, body) in tree.bodies.iter().enumerate() {
            let inertia = self.inertias[index];
            if !has_ellipsoid[index] && inertia.mass > 0.0 {
                let drag = Drag::cuboid(
                    fluid,
                    self.place(index, &inertia.frame).1,
                    inertia.equivalent_box(),
                );
                let drag =
                    drag.map_err(refused(body.element))?.capped(inertia.mass, inertia.moments);
                self.add_drag_on(index, drag, body.element)?;
            }
        }
        Ok(())
    }

    fn add_drag_on(&mut self, link: usize, drag: Drag, cause: Element) -> Result<()> {
        let body = self.placements[link].body;
        if self.moves(body) && self.inertias[link].mass > 0.0 {
            let name = format!("drag on {}", name_or(&self.tree.bodies[link].name, "body", link));
            self.builder.add_load(Load::new(name, &[body], drag)).map_err(refused(cause))?;
        }
        Ok(())
    }

    /// For each body, whether some joint that carries it gets gravity compensation, and whether some
    /// joint does not, because it takes that from actuators and those are off.
    fn compensated_joints(&self) -> Result<Vec<[bool; 2]>> {
        let mut kinds = vec![[false; 2]; self.tree.bodies.len()];
        for joint in &self.tree.joints {
            let is_off =
                !self.settings.actuation && joint.attributes.flag("actuatorgravcomp", false)?;
            kinds[joint.body][usize::from(is_off)] = true;
        }
        for (index, body) in self.tree.bodies.iter().enumerate().skip(1) {
            kinds[index] = [0, 1].map(|kind| kinds[index][kind] || kinds[body.parent][kind]);
        }
        Ok(kinds)
    }

    /// Scales a body's gravity if its links agree on `gravcomp`, and otherwise lifts each link.
    fn compensate_gravity(&mut self) -> Result<()> {
        let mut links_of = BTreeMap::<_, Vec<_>>::new();
        let is_compensated = self.compensated_joints()?;
        for (index, link) in self.tree.bodies.iter().enumerate().skip(1) {
            let mut share = Attributes::from(link.element).number("gravcomp", 0.0)?;
            match is_compensated[index] {
                [false, true] if share != 0.0 => {
                    share = 0.0;
                    self.builder.mark_corrected();
                }
                [true, true] if share != 0.0 => self.warnings.add(
                    link.element,
                    "gravcomp acts in full, though actuation is off and some of the joints that \
                     carry it have actuatorgravcomp",
                ),
                _ => {}
            }
            if self.inertias[index].mass > 0.0 && self.moves(self.placements[index].body) {
                links_of.entry(self.placements[index].body).or_default().push((index, share));
            }
        }
        for (body, links) in links_of {
            let refused = refused(self.tree.bodies[links[0].0].element);
            if links.iter().all(|&(_, share)| share == links[0].1) {
                self.builder.body_mut(body).map_err(refused)?.gravity_scale = 1.0 - links[0].1;
                continue;
            }
            for (link, share) in links.into_iter().filter(|&(_, share)| share != 0.0) {
                let point = self.place(link, &self.inertias[link].frame).1.translation.vector;
                let lift =
                    Lift::new(point, -self.settings.gravity * (share * self.inertias[link].mass));
                let name =
                    format!("lift on {}", name_or(&self.tree.bodies[link].name, "body", link));
                self.builder.add_load(Load::new(name, &[body], lift)).map_err(&refused)?;
            }
        }
        Ok(())
    }
}

fn semi_axes(shape: &Shape) -> Option<Vec3> {
    match *shape {
        Shape::Sphere { radius } => Some(Vec3::repeat(radius)),
        Shape::Capsule { radius, half_length } => {
            Some(Vec3::new(radius, radius, half_length + radius))
        }
        Shape::Cylinder { radius, half_length } => Some(Vec3::new(radius, radius, half_length)),
        Shape::Box { half_extents: radii } | Shape::Ellipsoid { radii } => Some(radii),
        _ => None,
    }
}
