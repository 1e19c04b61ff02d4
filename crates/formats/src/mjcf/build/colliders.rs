//! Colliders, their materials and colours, and `<contact>`.

use std::collections::{HashMap, HashSet};

use linkwork_integration::collision::{Filter, Shape};
use linkwork_integration::{Anisotropy, BodyId, Collider, ColliderId, Material};
use linkwork_math::Vec3;

use super::{Assembly, by_body, refused};
use crate::mjcf::read::{Attributes, Instance, Kind, Part, Space};
use crate::{ErrorKind, Result};

/// The most pairs of shapes that exclusions between fused bodies may expand to.
const MAX_EXCLUDED_PAIRS: usize = 5_000_000;
const GREY: [f64; 4] = [0.5, 0.5, 0.5, 1.0];
/// MuJoCo's viewer starts with the groups from this one on hidden.
const FIRST_HIDDEN_GROUP: i64 = 3;

/// The colliders that filters let touch something.
#[derive(Default)]
struct Touching {
    of_link: HashMap<usize, Vec<ColliderId>>,
    count_on_body: HashMap<BodyId, usize>,
    excluded_pairs: usize,
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_colliders(&mut self) -> Result<()> {
        let mut ids = vec![None; self.geoms.len()];
        let mut touching = Touching::default();
        let contacts = self.extras.contacts.iter().filter(|_| self.settings.contacts);
        let paired: HashSet<_> = contacts.flat_map(|pair| self.tree.names.targets(pair)).collect();
        let mut shows = vec![false; self.tree.bodies.len()];
        for (part, geom) in self.tree.geoms.iter().zip(&self.geoms) {
            shows[part.body] |= geom.shape.is_some() && !is_hidden(part)?;
        }
        for (index, part) in by_body(&self.tree.geoms) {
            let Some(mut collider) =
                self.collider(index, paired.contains(&(Space::Geom, index)))?
            else {
                continue;
            };
            // A hidden shape is still drawn if its body would otherwise be invisible.
            if is_hidden(part)? && shows[part.body] {
                collider.color[3] = 0.0;
            }
            let (body, touches) = (collider.body, collider.filter.is_some());
            let id =
                self.builder.add_collider(collider).map_err(refused(part.attributes.element))?;
            if touches {
                touching.of_link.entry(part.body).or_default().push(id);
                *touching.count_on_body.entry(body).or_default() += 1;
            }
            ids[index] = Some(id);
        }
        self.colliders = ids;
        let mut exclusions =
            self.extras.contacts.iter().filter(|own| own.attributes.element.tag() == "exclude");
        exclusions.try_for_each(|exclusion| self.add_exclusion(exclusion, &mut touching))
    }

    pub(super) fn add_pairs(&mut self) -> Result<()> {
        let contacts = if self.settings.contacts { &self.extras.contacts[..] } else { &[] };
        let mut pairs = contacts.iter().filter(|own| own.attributes.element.tag() == "pair");
        pairs.try_for_each(|pair| self.add_pair(pair))
    }

    fn collider(&mut self, index: usize, is_paired: bool) -> Result<Option<Collider>> {
        let (part, geom) = (&self.tree.geoms[index], &self.geoms[index]);
        let (attributes, element) = (part.attributes, part.attributes.element);
        let Some(mut shape) = geom.shape.clone() else { return Ok(None) };
        if self.placements[part.body].is_folded {
            self.warnings.add(element, "it is not drawn, since its body is folded into a joint");
            return Ok(None);
        }
        let filter = Some(geom.filter).filter(|&f| self.settings.contacts && f != Filter::NONE);
        let (body, pose) = self.place(part.body, &geom.pose);
        if let Shape::ConvexHull(mesh) = &shape {
            shape = match filter.is_some() || is_paired {
                true => {
                    self.hollows.shape(mesh, body == BodyId::WORLD, element, &mut self.warnings)?
                }
                false => Shape::triangle_mesh(mesh.clone()),
            };
        }
        if filter.is_some() && shape == Shape::Plane && self.moves(body) {
            return Err(element.invalid("a plane cannot be on a body that joints move"));
        }
        let mut collider = Collider::new(body, shape).at(pose).with_color(color(part)?);
        let friction = match self.settings.friction {
            Some([a, b, spin, c, d]) => [a.max(b), spin, c.max(d)],
            None => attributes.leading("friction", [1.0, 0.005, 1e-4])?,
        };
        let mut material = self.material(attributes, friction, 0.5)?;
        collider.surface_velocity = attributes.leading("surfacevel", [0.0; 6])?.into();
        material.priority = attributes.integer("priority", 0)? as i32;
        (collider.name, collider.filter, collider.material) = (part.name.clone(), filter, material);
        collider.link = self.placements[part.body].frame;
        // As in MuJoCo, rays miss what is transparent, and meet a plane only where it is drawn.
        let is_plane = matches!(collider.shape, Shape::Plane);
        let [x, y, _] = if is_plane { attributes.leading("size", [0.0; 3])? } else { [0.0; 3] };
        let extent = [x, y].map(|half| if half > 0.0 { half } else { f64::INFINITY });
        collider.reflects = (collider.color[3] > 0.0).then_some(extent);
        Ok(Some(collider))
    }

    /// A geom or a pair has this `share` of a margin that overrides all others.
    fn material(&self, attributes: Attributes, friction: [f64; 3], share: f64) -> Result<Material> {
        let [slide, spin, roll] = friction.map(|mu| attributes.check_non_negative("friction", mu));
        let mut material = Material::with_friction(slide?);
        (material.torsional_friction, material.rolling_friction) = (spin?, roll?);
        material.max_rows = match attributes.integer("condim", 3)? {
            rows @ (1 | 3 | 4 | 6) => rows as usize,
            rows => {
                return Err(attributes.invalid("condim", format!("is {rows}, not 1, 3, 4 or 6")));
            }
        };
        material.margin = match self.settings.friction.is_some() {
            true => share * self.option().number("o_margin", 0.0)?,
            false => attributes.number("margin", 0.0)?,
        };
        material.reach = (material.margin + attributes.number("gap", 0.0)?).max(0.0);
        material.adhesion = attributes.non_negative("adhesion", 0.0)?;
        Ok(material)
    }

    /// The first tangent of a pair's contacts, along which the first of its coefficients holds. MuJoCo
    /// lays it along a capsule on a plane, and otherwise takes it from the world's axes.
    fn first_tangent(&self, geoms: [usize; 2], friction: f64) -> Anisotropy {
        let mut own = Anisotropy::new(Vec3::x(), friction);
        let capsule = match geoms.map(|geom| self.geoms[geom].shape.as_ref()) {
            [Some(Shape::Capsule { .. }), Some(Shape::Plane)] => Some(geoms[0]),
            [Some(Shape::Plane), Some(Shape::Capsule { .. })] => Some(geoms[1]),
            _ => None,
        };
        own.is_on_second = capsule == Some(geoms[1]);
        own.axis = capsule.map(|geom| {
            self.place(self.tree.geoms[geom].body, &self.geoms[geom].pose).1.rotation * Vec3::z()
        });
        own
    }

    fn add_pair(&mut self, pair: &Instance<'a>) -> Result<()> {
        let (attributes, element) = (pair.attributes, pair.attributes.element);
        let geom = |name| self.tree.names.require(pair.scope, element, name);
        let geoms = [geom("geom1")?, geom("geom2")?];
        let [Some(first), Some(second)] = geoms.map(|geom| self.colliders[geom]) else {
            return Err(
                element.invalid("the mesh or height field of one of its geoms cannot be read")
            );
        };
        let [a, b] = geoms.map(|geom| self.placements[self.tree.geoms[geom].body].body);
        if a == b {
            return Ok(());
        }
        let own = attributes.leading("friction", [1.0, 1.0, 0.005, 1e-4, 1e-4])?;
        let [slide, across, spin, roll, roll_across] = self.settings.friction.unwrap_or(own);
        let mut material = self.material(attributes, [across, spin, roll.max(roll_across)], 1.0)?;
        material.anisotropy = (slide != across).then(|| self.first_tangent(geoms, slide));
        if material.max_rows == 6 && roll != roll_across {
            self.warnings
                .add(element, "rolling friction is the same in every direction: the larger given");
        }
        material.impedance = Some(self.contact_impedance(attributes)?);
        self.builder.add_contact_pair([first, second], material).map_err(refused(element))
    }

    /// Excludes whole bodies where that is the same thing, and otherwise shape by shape.
    fn add_exclusion(&mut self, exclusion: &Instance, touching: &mut Touching) -> Result<()> {
        let element = exclusion.attributes.element;
        let link = |name| self.tree.names.require(exclusion.scope, element, name);
        let links = [link("body1")?, link("body2")?];
        let bodies = links.map(|link| self.placements[link].body);
        let [Some(first), Some(second)] = links.map(|link| touching.of_link.get(&link)) else {
            return Ok(());
        };
        if bodies[0] == bodies[1] {
            return Ok(());
        }
        let is_whole =
            bodies.map(|body| touching.count_on_body[&body]) == [first.len(), second.len()];
        // A floor that a program adds later should not inherit an exclusion.
        if is_whole && !bodies.contains(&BodyId::WORLD) {
            return self.builder.exclude_contact(bodies).map_err(refused(element));
        }
        touching.excluded_pairs += first.len() * second.len();
        if touching.excluded_pairs > MAX_EXCLUDED_PAIRS {
            let cause = format!("past the limit of {MAX_EXCLUDED_PAIRS} excluded pairs of geoms");
            return Err(element.error(ErrorKind::Limit, cause));
        }
        let mut pairs = first.iter().flat_map(|&a| second.iter().map(move |&b| [a, b]));
        pairs.try_for_each(|pair| self.builder.exclude_colliders(pair)).map_err(refused(element))
    }
}

fn is_hidden(part: &Part) -> Result<bool> {
    Ok(part.attributes.integer("group", 0)? >= FIRST_HIDDEN_GROUP)
}

/// A geom's own colour, unless that is the default and it has a material.
fn color(part: &Part) -> Result<[f32; 4]> {
    let mut rgba = part.attributes.leading("rgba", GREY)?;
    if let (GREY, Ok(Some(material))) = (rgba, part.spec.asset(part.attributes, "material")) {
        let material = part.spec.with_defaults(material, Kind::Material)?;
        // A texture is not drawn, and the white that it would tint looks wrong without it.
        let is_textured = material.reference("texture").is_some();
        rgba = material.leading("rgba", if is_textured { GREY } else { [1.0; 4] })?;
    }
    Ok(rgba.map(|channel| channel.clamp(0.0, 1.0) as f32))
}
