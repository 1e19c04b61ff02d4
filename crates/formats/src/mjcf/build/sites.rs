//! Sites, and the other frames that a file can name.

use linkwork_integration::collision::Shape;
use linkwork_integration::{BodyId, Frame, FrameId, FrameKind, Target};
use linkwork_math::Pose;

use super::{Assembly, by_body, refused};
use crate::Result;
use crate::mjcf::read::{Attributes, Part};
use crate::mjcf::solids::{primitive, segment};

const SITE_TYPES: [&str; 5] = ["sphere", "capsule", "ellipsoid", "cylinder", "box"];
const SITE_SIZE: f64 = 0.005;

/// What stands for each site and each geom of the file, if it has a name.
pub(super) struct Named {
    pub sites: Vec<Option<FrameId>>,
    pub geoms: Vec<Option<Target>>,
}

impl<'a> Assembly<'a, '_> {
    pub(super) fn add_named_frames(&mut self) -> Result<Named> {
        let mut sites = vec![None; self.tree.sites.len()];
        for (index, part) in by_body(&self.tree.sites).into_iter().filter(|s| !s.1.name.is_empty())
        {
            // A fault in a site that nothing uses need not cost the whole model.
            match site(part) {
                Ok((pose, shape)) => {
                    let kind = FrameKind::Site(shape);
                    sites[index] = Some(self.add_frame_on(part.body, &part.name, &pose, kind)?);
                }
                Err(error) => self
                    .warnings
                    .add(part.attributes.element, format!("left out: {}", error.cause())),
            }
        }
        let mut geoms = vec![None; self.tree.geoms.len()];
        for (index, part) in self.tree.geoms.iter().enumerate().filter(|g| !g.1.name.is_empty()) {
            let (frame, pose) = (self.geoms[index].frame, self.geoms[index].pose);
            geoms[index] = Some(match self.colliders[index] {
                Some(collider) if frame == pose => collider.into(),
                _ => self.add_frame_on(part.body, &part.name, &frame, FrameKind::Geom)?.into(),
            });
        }
        Ok(Named { sites, geoms })
    }

    /// Adds a frame at `pose` in one of the file's bodies.
    pub(super) fn add_frame_on(
        &mut self,
        link: usize,
        name: &str,
        pose: &Pose,
        kind: FrameKind,
    ) -> Result<FrameId> {
        let refused = refused(self.tree.bodies[link].element);
        let mut frame = match self.placements[link].frame {
            Some(link) => self.builder.frame_on(link, name, pose).map_err(&refused)?,
            None => Frame::new(name, BodyId::WORLD, *pose),
        };
        frame.kind = kind;
        self.builder.add_frame(frame).map_err(refused)
    }
}

fn site(part: &Part) -> Result<(Pose, Shape)> {
    let (pose, half_length) = segment(part)?;
    Ok((pose, zone(part.attributes, half_length)?))
}

/// A site is mostly just a point, so its size may be zero, and one drawn as a mesh is a sphere here.
fn zone(attributes: Attributes, half_length: Option<f64>) -> Result<Shape> {
    let is_mesh = attributes.text("type") == Some("mesh");
    let kind = if is_mesh { None } else { attributes.keyword("type", &SITE_TYPES)? };
    let size = attributes.leading("size", [SITE_SIZE; 3])?.map(|x| x.max(f64::EPSILON));
    primitive(attributes, kind.unwrap_or("sphere"), size, half_length)
}
