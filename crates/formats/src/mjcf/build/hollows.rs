//! Collision meshes that keep their hollows.

use std::collections::HashMap;
use std::sync::Arc;

use linkwork_integration::collision::{Mesh, Shape, convex_decomposition};

use crate::mjcf::Options;
use crate::mjcf::warnings::Warnings;
use crate::xml::Element;
use crate::{Result, hollow};

/// Each mesh is measured or decomposed once, however many geoms use it.
pub(super) struct Hollows {
    options: Options,
    pieces: HashMap<*const Mesh, Shape>,
    is_notable: HashMap<*const Mesh, bool>,
}

impl Hollows {
    pub(super) fn new(options: &Options) -> Self {
        Self { options: options.clone(), pieces: HashMap::new(), is_notable: HashMap::new() }
    }

    /// The shape with which a geom's mesh collides.
    pub(super) fn shape<'a>(
        &mut self,
        mesh: &Arc<Mesh>,
        is_static: bool,
        geom: Element<'a>,
        warnings: &mut Warnings<'a>,
    ) -> Result<Shape> {
        let key = Arc::as_ptr(mesh);
        if !self.options.concave {
            if self.options.warn_of_hollows
                && *self.is_notable.entry(key).or_insert_with(|| hollow::is_notable(mesh))
            {
                warnings.add(geom, hollow::WARNING);
            }
            return Ok(Shape::convex_hull(mesh.clone()));
        }
        if is_static {
            return Ok(hollow::scenery(mesh.clone()));
        }
        if let Some(known) = self.pieces.get(&key) {
            return Ok(known.clone());
        }
        let failed = |cause| geom.invalid(format!("its mesh cannot be decomposed: {cause}"));
        let pieces = convex_decomposition(mesh).map_err(failed)?;
        Ok(self.pieces.entry(key).or_insert(pieces).clone())
    }
}
