//! Which of a model's contacts need more than a hard, round cone.

use crate::{Error, Material, ModelBuilder, Softness};

/// What steps ask before they look at materials, so that a model pays only for what it has.
#[derive(Debug, Default)]
pub(crate) struct Surfaces {
    is_special: bool,
    has_impedance: bool,
    /// Whether a material has a compliance.
    pub has_compliance: bool,
    /// Whether a material or an actuator has adhesion.
    pub adheres: bool,
    /// The actuators of adhesion.
    pub suckers: Vec<usize>,
    /// For each body, how far out its surfaces act when hard and under [`Softness::File`]. May be empty.
    reaches: Vec<[f64; 2]>,
}

impl Surfaces {
    pub fn new(parts: &ModelBuilder) -> Result<Self, Error> {
        let mut materials: Vec<(usize, &Material)> = Vec::new();
        for collider in parts.colliders.items.iter().filter(|own| own.filter.is_some()) {
            materials.push((parts.bodies.index(collider.body)?, &collider.material));
        }
        for pair in &parts.pairs {
            let body = parts.colliders.get(pair.colliders[0])?.body;
            materials.push((parts.bodies.index(body)?, &pair.material));
        }
        let any = |holds: fn(&Material) -> bool| materials.iter().any(|entry| holds(entry.1));
        let actuators = parts.actuators.items.iter().enumerate();
        let suckers: Vec<_> = actuators.filter_map(|(k, own)| own.adhesion.map(|_| k)).collect();
        let adheres = !suckers.is_empty() || any(|own| own.adhesion > 0.0);
        let runs =
            parts.colliders.items.iter().any(|own| own.surface_velocity != Default::default());

        let mut reaches = Vec::new();
        for (body, material) in materials.iter().filter(|own| own.1.reach.max(own.1.margin) > 0.0) {
            reaches.resize(parts.bodies.items.len(), [0.0_f64; 2]);
            let [hard, soft] = &mut reaches[*body];
            *hard = hard.max(if adheres { material.reach } else { 0.0 });
            *soft = soft.max(*hard).max(material.margin);
        }
        let has_compliance = any(|own| own.compliance.is_some());
        Ok(Self {
            is_special: adheres
                || runs
                || has_compliance
                || any(|own| own.anisotropy.is_some() || own.static_friction.is_some()),
            has_compliance,
            has_impedance: any(|own| own.impedance.is_some()),
            adheres,
            suckers,
            reaches,
        })
    }

    /// Whether any contact may be soft, adhere, run, or have another friction than one round cone's.
    #[inline]
    pub fn are_special(&self, softness: Softness) -> bool {
        self.is_special || (self.has_impedance && softness == Softness::File)
    }

    /// Whether any contact may be soft.
    #[inline]
    #[cfg(feature = "collision")]
    pub fn may_be_soft(&self, softness: Softness) -> bool {
        self.has_compliance || (self.has_impedance && softness == Softness::File)
    }

    /// How far out each body's surfaces act, m. It may yield nothing if none does.
    #[inline]
    pub fn reaches(&self, softness: Softness) -> impl Iterator<Item = f64> {
        self.reaches.iter().map(move |own| own[usize::from(softness == Softness::File)])
    }
}
