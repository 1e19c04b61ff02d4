//! One coordinate at the start of a step, as its laws read it.

use linkwork_constraints::Stop;

use crate::Coordinate;
use crate::state::CoordinateState;
use crate::step::data::Data;

#[derive(Clone, Copy)]
pub(crate) struct CoordinateView<'a> {
    /// Its place in the island.
    pub index: usize,
    pub properties: &'a Coordinate,
    pub state: &'a CoordinateState,
    /// Without its offset.
    pub value: f64,
}

impl<'a> CoordinateView<'a> {
    #[inline(always)]
    pub fn new(data: &'a Data, index: usize) -> Self {
        let properties = &data.plan.coordinates[index].properties;
        Self {
            index,
            properties,
            state: &data.now.coordinates[index],
            value: data.now.values[index],
        }
    }

    /// Those of an island's coordinates that have any law of their own.
    #[inline(always)]
    pub fn all(data: &'a Data) -> impl Iterator<Item = Self> {
        let lists = data.plan.coordinates.iter().zip(&data.now.coordinates).zip(&data.now.values);
        lists.enumerate().filter_map(|(index, ((planned, state), &value))| {
            let has_laws = planned.takes_rows || state.effort != 0.0 || state.drive.is_some();
            has_laws.then_some(Self { index, properties: &planned.properties, state, value })
        })
    }

    /// How far inside a stop it is; infinite if it has none.
    #[inline(always)]
    pub fn clearance(&self, side: Stop) -> f64 {
        let limits = self.properties.limits.as_ref();
        limits.map_or(f64::INFINITY, |limits| side.clearance(self.value, limits))
    }
}
