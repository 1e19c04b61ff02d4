//! The laws of a problem as a flat list of scalar rows and friction discs, and their linearisations.

use linkwork_assembly::Law;

use super::part::{Kind, Mode, Part, add_scaled, dot, scaled, worse};
use crate::space::{Gain, Point};

#[derive(Default)]
pub(super) struct Laws {
    pub parts: Vec<Part>,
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
                softness: 1.0,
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

    /// The largest velocity of the rows that the last linearisation held.
    pub fn held_residual(&self, x: &Point) -> f64 {
        let held = self.parts.iter().filter(|part| part.mode == Mode::Held);
        held.fold(0.0, |worst, part| worse(worst, part.get(&x.u)))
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
