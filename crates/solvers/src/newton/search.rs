//! The line search of the proximal method.

pub(super) struct Search {
    /// Steps go this far beyond the least energy. That is usually just past a kink, and going on
    /// shows the next linearisation several more.
    pub overshoot: f64,
    /// A full step may end uphill, at this share of the slope that it began downhill with.
    pub final_slope: f64,
}

impl Search {
    /// The length of a step, from where the `slope` along it, which is `start` at first, changes sign.
    ///
    /// There is none if the step goes uphill, as it can where friction locks a wedge.
    pub fn length(&self, start: f64, slope: impl FnMut(f64) -> f64) -> Option<f64> {
        (start < 0.0).then(|| self.descend(start, slope))
    }

    fn descend(&self, start: f64, mut slope: impl FnMut(f64) -> f64) -> f64 {
        let (mut low, mut high) = ((0.0, start), (1.0, slope(1.0)));
        if high.1 <= -self.final_slope * start {
            return 1.0;
        }
        // Regula falsi, alternating with bisection of the length's logarithm.
        for attempt in 0..20 {
            let secant = low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1);
            let length = if attempt % 2 == 0 { secant } else { (secant * high.0).sqrt() };
            let value = slope(length);
            if value.abs() <= -0.3 * start || high.0 < 1.2 * low.0 {
                return (self.overshoot * length).min(1.0);
            }
            *(if value < 0.0 { &mut low } else { &mut high }) = (length, value);
        }
        high.0
    }
}
