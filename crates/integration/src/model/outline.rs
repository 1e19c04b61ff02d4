//! A model's structure by plain indices, for `linkwork-derivatives`.

use std::ops::Range;

use linkwork_tree::Configuration;

use super::polynomial;
use crate::{BodyId, ColliderId, CoordinateId, Error, JointId, Model};

/// Where a joint's parts lie in the model's lists.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct JointOutline {
    pub id: JointId,
    pub bodies: Vec<u32>,
    pub rows: Range<usize>,
    pub coordinates: Range<usize>,
    /// Its first entry of `qvel`, if it is in the tree.
    pub place: Option<usize>,
}

#[doc(hidden)]
impl Model {
    /// One for each joint, in order.
    pub fn joint_outlines(&self) -> Vec<JointOutline> {
        let (layout, in_tree) = (self.layout(), &self.joint_space().joints);
        let outline = |(index, (id, _)): (usize, (JointId, _))| JointOutline {
            id,
            bodies: layout.bodies_of(index).to_vec(),
            rows: layout.joints[index].rows.range(),
            coordinates: layout.joints[index].coordinates.range(),
            place: in_tree.binary_search_by_key(&index, |own| own.0).ok().map(|k| in_tree[k].1),
        };
        self.joints().enumerate().map(outline).collect()
    }

    /// Memory for placing the joint tree.
    pub fn configuration(&self) -> Configuration {
        Configuration::new(self.joint_space().tree.clone(), self.joint_space().places.clone())
    }

    /// A body's place in lists.
    pub fn index_of_body(&self, body: BodyId) -> Result<usize, Error> {
        self.parts().bodies.index(body)
    }

    /// The collider at a place in lists.
    pub fn collider_at(&self, index: u32) -> ColliderId {
        self.parts().colliders.handle(index as usize)
    }

    /// Each term of a coupling: its coordinate's place in lists, and its value and slope where the
    /// coordinates have these values without their offsets.
    pub fn coupling_terms<'a>(
        &'a self,
        joint: usize,
        values: &'a [f64],
    ) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
        let term = |(id, coefficients): &(CoordinateId, Vec<f64>)| {
            let (index, offset) = (self.locate(*id).ok()?.1, self.coordinate(*id).ok()?.offset);
            let (value, slope) = polynomial(coefficients, values[index] + offset);
            Some((index, value, slope))
        };
        self.parts().joints.items[joint].terms().iter().filter_map(term)
    }
}
