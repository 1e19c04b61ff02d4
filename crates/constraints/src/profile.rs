//! A value as a function of time.

use std::f64::consts::TAU;

/// The course that a [`Prescribed`](crate::Prescribed) coordinate follows.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile(Curve);

#[derive(Clone, Debug, PartialEq)]
enum Curve {
    Polynomial(Vec<f64>),
    /// The mean, the amplitude, the frequency and the phase.
    Harmonic([f64; 4]),
    /// Each knot's time and value, and the slope there.
    Spline(Vec<[f64; 2]>, Vec<f64>),
}

impl Profile {
    /// c₀ + c₁ t + c₂ t² + …. One coefficient holds a value, and two move it at a constant rate.
    pub fn polynomial(coefficients: impl Into<Vec<f64>>) -> Self {
        Self(Curve::Polynomial(coefficients.into()))
    }

    /// mean + amplitude · sin(2π frequency t + phase), with the frequency in Hz.
    pub fn harmonic(mean: f64, amplitude: f64, frequency: f64, phase: f64) -> Self {
        Self(Curve::Harmonic([mean, amplitude, frequency, phase]))
    }

    /// The cubic spline through pairs of a time and a value. It is at rest up to the first and from
    /// the last on.
    pub fn spline(knots: impl Into<Vec<[f64; 2]>>) -> Self {
        let knots = knots.into();
        let slopes = clamped_slopes(&knots);
        Self(Curve::Spline(knots, slopes))
    }

    /// The value and its rate at `time`.
    pub fn at(&self, time: f64) -> [f64; 2] {
        match &self.0 {
            Curve::Polynomial(coefficients) => coefficients
                .iter()
                .rfold([0.0; 2], |[value, rate], c| [value * time + c, rate * time + value]),
            Curve::Harmonic([mean, amplitude, frequency, phase]) => {
                let (sin, cos) = (TAU * frequency * time + phase).sin_cos();
                [mean + amplitude * sin, amplitude * TAU * frequency * cos]
            }
            Curve::Spline(knots, slopes) => {
                let next = knots.partition_point(|knot| knot[0] <= time);
                if next == 0 || next == knots.len() {
                    return [knots.get(next.saturating_sub(1)).map_or(0.0, |knot| knot[1]), 0.0];
                }
                let ([start, from], [end, to]) = (knots[next - 1], knots[next]);
                let (first, last, span) = (slopes[next - 1], slopes[next], end - start);
                let (chord, s) = ((to - from) / span, (time - start) / span);
                let (a, b) = (3.0 * chord - 2.0 * first - last, first + last - 2.0 * chord);
                [from + span * s * (first + s * (a + s * b)), first + s * (2.0 * a + 3.0 * s * b)]
            }
        }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let (_, numbers) = self.numbers();
        if numbers.is_empty() || !numbers.iter().all(|x| x.is_finite()) {
            return Err("its profile needs at least one number, and all must be finite".into());
        }
        match &self.0 {
            Curve::Spline(knots, _) if !knots.is_sorted_by(|a, b| a[0] < b[0]) => {
                Err("the times of its spline must rise".into())
            }
            _ => Ok(()),
        }
    }

    /// The kind of curve, and all that tells two of that kind apart.
    pub(crate) fn numbers(&self) -> (u8, &[f64]) {
        match &self.0 {
            Curve::Polynomial(coefficients) => (0, coefficients),
            Curve::Harmonic(numbers) => (1, numbers),
            Curve::Spline(knots, _) => (2, knots.as_flattened()),
        }
    }

    /// The inverse of [`numbers`](Self::numbers).
    pub(crate) fn from_numbers(kind: usize, numbers: &[f64]) -> Option<Self> {
        match (kind, numbers.as_chunks::<2>()) {
            (0, _) => Some(Self::polynomial(numbers)),
            (1, _) => numbers.try_into().ok().map(|numbers| Self(Curve::Harmonic(numbers))),
            (2, (knots, [])) => Some(Self::spline(knots)),
            _ => None,
        }
    }
}

/// The slopes m that make the acceleration continuous, with zero at both ends. With w the inverse
/// span and d the chord's slope on each side of a knot, w₋ m₋ + 2 (w₋ + w₊) m + w₊ m₊ = 3 (w₋ d₋ + w₊ d₊).
fn clamped_slopes(knots: &[[f64; 2]]) -> Vec<f64> {
    let (mut slopes, mut uppers) = (vec![0.0; knots.len()], vec![0.0; knots.len()]);
    let inner = 1..knots.len().saturating_sub(1);
    for k in inner.clone() {
        let [before, after] = [k, k + 1].map(|k| (knots[k][0] - knots[k - 1][0]).recip());
        let rise = |k: usize| knots[k][1] - knots[k - 1][1];
        let pull = 3.0 * (before * before * rise(k) + after * after * rise(k + 1));
        let pivot = 2.0 * (before + after) - before * uppers[k - 1];
        (slopes[k], uppers[k]) = ((pull - before * slopes[k - 1]) / pivot, after / pivot);
    }
    inner.rev().for_each(|k| slopes[k] -= uppers[k] * slopes[k + 1]);
    slopes
}
