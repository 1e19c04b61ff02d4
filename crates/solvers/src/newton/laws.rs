//! The laws of a problem as a flat list of scalar rows and friction discs, and their linearisations.

use linkwork_assembly::Law;

use crate::space::{Gain, Point};

type Pair = [f64; 2];

#[derive(Clone, Copy)]
enum Kind {
    Equality,
    Bounded {
        lower: f64,
        upper: f64,
    },
    /// Friction, limited by the `Bounded` part that came last.
    Disc {
        mu: f64,
    },
}

/// Which piece of its law a part is on.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The velocity is zero.
    Held,
    /// The impulse is at a bound.
    Open,
    /// The impulse is on the rim of its disc.
    Sliding,
}

/// One row, or the one or two rows of a disc.
#[derive(Clone, Copy)]
struct Part {
    kind: Kind,
    row: usize,
    wide: bool,
    /// The velocity that a unit impulse gives the row, and its inverse.
    scale: f64,
    inverse_scale: f64,
    /// The same in the problem's own residual.
    measure: f64,
    inverse_measure: f64,
    compliance: f64,
    /// The linearisation: its piece, its gain (across `direction` if sliding), and the direction
    /// of a sliding impulse.
    mode: Mode,
    gain: f64,
    direction: Pair,
}

impl Part {
    #[inline(always)]
    fn get(&self, x: &[f64]) -> Pair {
        [x[self.row], if self.wide { x[self.row + 1] } else { 0.0 }]
    }

    #[inline(always)]
    fn set(&self, x: &mut [f64], value: Pair) {
        x[self.row] = value[0];
        if self.wide {
            x[self.row + 1] = value[1];
        }
    }

    /// Projects a trial impulse. `normal` carries the last normal impulse from part to part.
    /// Also returns the piece, and the factor by which a sliding impulse shrank.
    #[inline(always)]
    fn project(&self, z: Pair, normal: &mut f64) -> (Pair, Mode, f64) {
        match self.kind {
            Kind::Equality => (z, Mode::Held, 1.0),
            Kind::Bounded { lower, upper } => {
                let mode;
                (*normal, mode) = match z[0] {
                    z if z <= lower => (lower, Mode::Open),
                    z if z >= upper => (upper, Mode::Open),
                    z => (z, Mode::Held),
                };
                ([*normal, 0.0], mode, 1.0)
            }
            Kind::Disc { mu } => {
                let (radius, squared) = (mu * *normal, dot(z, z));
                if radius <= 0.0 {
                    ([0.0; 2], Mode::Open, 0.0)
                } else if squared > radius * radius {
                    let shrink = radius / squared.sqrt();
                    (scaled(z, shrink), Mode::Sliding, shrink)
                } else {
                    (z, Mode::Held, 1.0)
                }
            }
        }
    }

    /// p − u / w.
    #[inline(always)]
    fn trial(&self, x: &Point, inverse_scale: f64) -> Pair {
        add_scaled(self.get(&x.p), self.get(&x.u), -inverse_scale)
    }

    /// The impulse that solves u + R (p − anchor) = 0 at fixed velocities, and 1 / (R + C).
    #[inline(always)]
    fn proximal_trial(&self, x: &Point, anchor: &[f64], softness: f64) -> (Pair, f64) {
        let (r, p) = (softness * self.scale, self.get(&x.p));
        let gain = 1.0 / (r + self.compliance);
        let pull = add_scaled(self.get(&x.u), add_scaled(p, self.get(anchor), -1.0), r);
        (add_scaled(p, pull, -gain), gain)
    }

    /// Records a linearisation about the projected impulse `y`.
    #[inline(always)]
    fn linearise(&mut self, mode: Mode, gain: f64, y: Pair, gains: &mut [Gain]) {
        (self.mode, self.gain) = (mode, if mode == Mode::Open { 0.0 } else { gain });
        let (mut own, mut cross, mut lead) = ([self.gain; 2], 0.0, [0.0; 2]);
        if let (Mode::Sliding, Kind::Disc { mu }) = (mode, self.kind) {
            let length = dot(y, y).sqrt();
            let t = if length > 0.0 { scaled(y, 1.0 / length) } else { [1.0, 0.0] };
            self.direction = t;
            (own, cross) = ([gain * t[1] * t[1], gain * t[0] * t[0]], -gain * t[0] * t[1]);
            lead = scaled(t, mu);
        }
        for k in 0..1 + usize::from(self.wide) {
            let target = &mut gains[self.row + k];
            (target.own, target.cross, target.lead) = (own[k], cross, lead[k]);
        }
    }
}

#[inline(always)]
fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

#[inline(always)]
fn scaled(a: Pair, x: f64) -> Pair {
    [a[0] * x, a[1] * x]
}

#[inline(always)]
fn add_scaled(a: Pair, b: Pair, x: f64) -> Pair {
    [a[0] + b[0] * x, a[1] + b[1] * x]
}

/// The larger of `worst` and the entries' sizes, where a NaN counts as infinite.
#[inline(always)]
fn worse(worst: f64, [a, b]: Pair) -> f64 {
    if a.abs() <= worst && b.abs() <= worst {
        worst
    } else if (a + b).is_nan() {
        f64::INFINITY
    } else {
        a.abs().max(b.abs())
    }
}

/// How far a point is from the solution of a proximal problem, in velocity.
pub(super) struct Gap {
    /// From the impulses to those that the velocities ask for.
    pub inner: f64,
    /// From the anchor to the same.
    pub outer: f64,
}

#[derive(Default)]
pub(super) struct Laws {
    parts: Vec<Part>,
    /// The last linearisation, a row at a time.
    pub gains: Vec<Gain>,
}

impl Laws {
    pub fn clear(&mut self) {
        self.parts.clear();
        self.gains.clear();
    }

    /// Appends a group. `measure` is its diagonal in the problem, and `scale` in the space.
    pub fn push(&mut self, law: &Law, compliance: &[f64], scale: &[f64], measure: &[f64]) {
        let first = self.gains.len();
        let mut push = |kind, rows: std::ops::Range<usize>| {
            let (a, b) = (rows.start, rows.end - 1);
            let mean = |w: &[f64]| Some(0.5 * (w[a] + w[b])).filter(|w| *w > 0.0).unwrap_or(1.0);
            let (scale, measure) = (mean(scale), mean(measure));
            self.parts.push(Part {
                kind,
                row: first + a,
                wide: b > a,
                scale,
                inverse_scale: 1.0 / scale,
                measure,
                inverse_measure: 1.0 / measure,
                compliance: compliance[a].max(compliance[b]),
                mode: Mode::Open,
                gain: 0.0,
                direction: [0.0; 2],
            });
            for row in rows {
                let normal = first + if matches!(kind, Kind::Disc { .. }) { 0 } else { row };
                let (partner, normal) = ((first + a + b - row) as u32, normal as u32);
                self.gains.push(Gain { partner, normal, ..Gain::default() });
            }
        };
        let kind = match *law {
            Law::Equality => Kind::Equality,
            Law::Bounded { lower, upper } => Kind::Bounded { lower, upper },
            _ => {
                push(Kind::Bounded { lower: 0.0, upper: f64::INFINITY }, 0..1);
                return law
                    .discs(compliance.len())
                    .for_each(|(rows, mu)| push(Kind::Disc { mu }, rows));
            }
        };
        (0..compliance.len()).for_each(|row| push(kind, row..row + 1));
    }

    pub fn has_inequalities(&self) -> bool {
        self.parts.iter().any(|part| !matches!(part.kind, Kind::Equality))
    }

    /// The problem's residual.
    pub fn residual(&self, x: &Point) -> f64 {
        let (mut worst, mut normal) = (0.0, 0.0);
        for part in &self.parts {
            let (y, mode, _) = part.project(part.trial(x, part.inverse_measure), &mut normal);
            let error = match mode {
                Mode::Held => part.get(&x.u),
                _ => scaled(add_scaled(part.get(&x.p), y, -1.0), part.measure),
            };
            worst = worse(worst, error);
        }
        worst
    }

    /// The residual of the equality rows alone.
    pub fn equality_residual(&self, x: &Point) -> f64 {
        let equalities = self.parts.iter().filter(|part| matches!(part.kind, Kind::Equality));
        equalities.fold(0.0, |worst, part| worse(worst, part.get(&x.u)))
    }

    /// Linearises p = project(p − u / w), letting held rows give way by `softness` · w · Δp.
    pub fn linearise(&mut self, x: &Point, softness: f64) {
        let mut normal = 0.0;
        for part in &mut self.parts {
            let (y, mode, shrink) = part.project(part.trial(x, part.inverse_scale), &mut normal);
            let give = softness * part.scale + part.compliance;
            let gain = shrink / (part.scale * (1.0 - shrink) + shrink * give);
            part.linearise(mode, gain, y, &mut self.gains);
        }
    }

    /// The right-hand side of a step on the last linearisation, which may be of another point.
    /// Returns the largest error among the parts that have since moved to another piece.
    pub fn chord(&self, x: &Point, rhs: &mut [f64]) -> f64 {
        let (mut moved, mut normal, mut load) = (0.0, 0.0, 0.0);
        for part in &self.parts {
            let (p, u, z) = (part.get(&x.p), part.get(&x.u), part.trial(x, part.inverse_scale));
            let (y, mode, _) = part.project(z, &mut normal);
            if mode != part.mode {
                moved = worse(moved, scaled(add_scaled(p, y, -1.0), part.scale));
            }
            let a = match (part.kind, part.mode) {
                (Kind::Equality, _) => u,
                (_, Mode::Held) => scaled(u, -part.gain),
                (Kind::Disc { mu }, Mode::Sliding) => {
                    let (t, length) = (part.direction, dot(z, z).sqrt());
                    let wanted =
                        scaled(if length > 0.0 { scaled(z, 1.0 / length) } else { t }, mu * load);
                    let (error, across) = (add_scaled(wanted, p, -1.0), [-t[1], t[0]]);
                    let sideways = match mode {
                        Mode::Sliding => part.scale * dot(across, add_scaled(y, p, -1.0)),
                        _ => part.scale * dot(across, error),
                    };
                    add_scaled(error, across, part.gain * sideways)
                }
                _ if mode == Mode::Open => add_scaled(y, p, -1.0),
                _ => [0.0; 2],
            };
            if matches!(part.kind, Kind::Bounded { .. }) {
                load = p[0];
            }
            part.set(rhs, a);
        }
        moved
    }

    /// Sets `target` to the impulses that the velocities ask for in the proximal problem.
    pub fn proximal_target(
        &self,
        x: &Point,
        anchor: &[f64],
        softness: f64,
        target: &mut [f64],
    ) -> Gap {
        let (mut gap, mut normal) = (Gap { inner: 0.0, outer: 0.0 }, 0.0);
        for part in &self.parts {
            if !matches!(part.kind, Kind::Equality) {
                let y = part.project(part.proximal_trial(x, anchor, softness).0, &mut normal).0;
                gap.inner =
                    worse(gap.inner, scaled(add_scaled(y, part.get(&x.p), -1.0), part.scale));
                gap.outer =
                    worse(gap.outer, scaled(add_scaled(y, part.get(anchor), -1.0), part.scale));
                part.set(target, y);
            }
        }
        gap
    }

    /// Linearises the proximal problem, and sets the right-hand side of its Newton step.
    pub fn linearise_proximal(
        &mut self,
        x: &Point,
        anchor: &[f64],
        softness: f64,
        rhs: &mut [f64],
    ) {
        let (mut normal, mut normal_change) = (0.0, 0.0);
        for part in &mut self.parts {
            let (z, gain) = part.proximal_trial(x, anchor, softness);
            let (y, mode, shrink) = part.project(z, &mut normal);
            part.linearise(mode, shrink * gain, y, &mut self.gains);
            let mut a = add_scaled(y, part.get(&x.p), -1.0);
            match (part.kind, mode) {
                (Kind::Equality, _) => a = part.get(&x.u),
                (Kind::Bounded { .. }, _) => normal_change = a[0],
                (Kind::Disc { mu }, Mode::Sliding) => {
                    a = add_scaled(a, part.direction, -mu * normal_change)
                }
                _ => {}
            }
            part.set(rhs, a);
        }
    }

    /// Δuᵀ (p − target) at `length` along a step: the slope of the proximal problem's energy, or of
    /// what would be its energy if friction did not depend on the load.
    pub fn slope(
        &self,
        x: &Point,
        step: &Point,
        length: f64,
        anchor: &[f64],
        softness: f64,
    ) -> f64 {
        let (mut slope, mut normal) = (0.0, 0.0);
        for part in &self.parts {
            if !matches!(part.kind, Kind::Equality) {
                let ((z, gain), dp) = (part.proximal_trial(x, anchor, softness), part.get(&step.p));
                let speed = add_scaled(part.get(&step.u), dp, -part.compliance);
                let y = part.project(add_scaled(z, speed, -length * gain), &mut normal).0;
                slope += dot(speed, add_scaled(add_scaled(part.get(&x.p), dp, length), y, -1.0));
            }
        }
        slope
    }

    /// What is left of a right-hand side after a step.
    pub fn defect(&self, rhs: &[f64], step: &Point, defect: &mut [f64]) {
        for part in &self.parts {
            let (dp, du) = (part.get(&step.p), part.get(&step.u));
            if matches!(part.kind, Kind::Equality) {
                defect[part.row] = rhs[part.row] + du[0];
                continue;
            }
            let speed = add_scaled(du, dp, -part.compliance);
            for k in 0..1 + usize::from(part.wide) {
                let gain = &self.gains[part.row + k];
                let response = gain.own * speed[k] + gain.cross * speed[1 - k];
                let follows = gain.lead * step.p[gain.normal as usize];
                defect[part.row + k] = rhs[part.row + k] - response + follows - dp[k];
            }
        }
    }
}
