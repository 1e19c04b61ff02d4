//! Where values lie along an axis, and how its ticks read.

use std::ops::Range;

/// One axis of a [`Plot`](super::Plot).
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    logarithmic: bool,
}

impl Axis {
    /// An evenly divided axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: false }
    }

    /// An axis in powers of ten. Values that are not positive lie apart from those, at a mark "0".
    pub fn logarithmic(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: true }
    }

    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> Scale {
        let logarithmic = self.logarithmic;
        let levels: Vec<f64> = values.map(|value| level(logarithmic, value)).collect();
        let finite = || levels.iter().copied().filter(|level| level.is_finite());
        let (low, high) = (finite().reduce(f64::min), finite().reduce(f64::max).unwrap_or(0.0));
        if logarithmic {
            let (first, last) = (low.unwrap_or(0.0).floor(), high.floor() + 1.0);
            let room = (last - first) / 8.0;
            let zero = levels.contains(&f64::NEG_INFINITY).then_some(first - room);
            let range = zero.map_or(first, |zero| zero - room / 2.0)..last;
            let first_tick = if low.is_some() { first } else { f64::INFINITY };
            return Scale { logarithmic, range, zero, first_tick };
        }
        let low = low.unwrap_or(0.0);
        let pad = (0.03 * (high - low)).max(1e-6 * high.abs());
        let pad = if pad > 1e-300 { pad } else { 1.0 };
        Scale { logarithmic, range: low - pad..high + pad, zero: None, first_tick: low - pad }
    }
}

/// A value, or its logarithm.
fn level(logarithmic: bool, value: f64) -> f64 {
    if logarithmic { value.max(0.0).log10() } else { value.clamp(-1e300, 1e300) }
}

/// An axis that is fitted to some values. Its numbers are levels.
pub(super) struct Scale {
    logarithmic: bool,
    pub range: Range<f64>,
    /// Where a logarithmic axis puts zero, if any value is.
    pub zero: Option<f64>,
    first_tick: f64,
}

impl Scale {
    pub fn place(&self, value: f64) -> f64 {
        level(self.logarithmic, value).max(self.zero.unwrap_or(self.range.start))
    }

    /// Few enough ticks that those of a logarithmic axis fall on whole powers.
    pub fn tick_count(&self) -> usize {
        let decades = (self.range.end - self.range.start) as usize;
        if self.logarithmic { (decades + 1).min(10) } else { 8 }
    }

    pub fn tick_label(&self, level: f64) -> String {
        let rounded: f64 = format!("{level:.8e}").parse().unwrap_or(level);
        let is_power = (level - level.round()).abs() < 1e-6 && level.round() >= self.first_tick;
        match self.logarithmic {
            true if is_power => format!("1e{}", level.round() as i32),
            true => String::new(),
            false if level == 0.0 || (1e-3..1e6).contains(&level.abs()) => format!("{rounded}"),
            false => format!("{rounded:e}"),
        }
    }
}
