//! Refusing bodies that were put in one place.

use std::collections::{HashMap, HashSet};

use crate::{BodyId, Contact, Error, Model};

/// Fewer overlapping pairs than this are eased apart in under a second a step, however they lie.
const FEWEST_PAIRS: usize = 10_000;
/// No packing has this many pairs of bodies in touch for each body. Bodies in one place do, and the
/// work of parting them grows with the cube of their number.
const MOST_PAIRS_A_BODY: usize = 50;

/// Checks that the overlaps are few enough to be undone in reasonable time and memory.
pub(in crate::simulation) fn expect_room(model: &Model, contacts: &[Contact]) -> Result<(), Error> {
    let overlaps = || contacts.iter().filter(|contact| contact.gap < -1e-4);
    if contacts.len() < FEWEST_PAIRS || overlaps().count() < FEWEST_PAIRS {
        return Ok(());
    }
    let pairs: HashSet<[BodyId; 2]> = overlaps().map(|contact| contact.bodies).collect();
    let mut counts = HashMap::<BodyId, usize>::new();
    pairs.iter().flatten().for_each(|&body| *counts.entry(body).or_default() += 1);
    let bodies = overlaps().flat_map(|contact| contact.bodies);
    match bodies.max_by_key(|body| counts[body]) {
        Some(body) if pairs.len() >= FEWEST_PAIRS.max(MOST_PAIRS_A_BODY * counts.len()) => {
            let cause = format!(
                "overlaps {} other bodies, and {} pairs overlap in all, which is too many to push \
                 apart; place the bodies apart, or turn their collisions off",
                counts[&body],
                pairs.len(),
            );
            Err(Error::invalid(format!("body {:?}", model.body(body)?.name), cause))
        }
        _ => Ok(()),
    }
}
