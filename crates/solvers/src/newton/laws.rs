//! The laws of a problem as a flat list of scalar rows and friction discs, and their linearisations.

use linkwork_assembly::Law;

use super::piece::{Kind, Mode, Piece, add_scaled, dot, scaled, worse};
use crate::space::{Gain, Point};

#[derive(Default)]
pub(super) struct Laws {
    pub pieces: Vec<Piece>,
    /// The last linearisation, a row at a time.
    pub gains: Vec<Gain>,
}

impl Laws {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.gains.clear();
    }

    /// Appends a group. `measure` is its diagonal in the problem, and `scale` in the space.
    pub fn push(&mut self, law: &Law, compliance: &[f64], scale: &[f64], measure: &[f64]) {
        let first = self.gains.len();
        let mut push = |kind, rows: std::ops::Range<usize>| {
            let (a, b) = (rows.start, rows.end - 1);
            let mean = |w: &[f64]| Some(0.5 * (w[a] + w[b])).filter(|w| *w > 0.0).unwrap_or(1.0);
            let (scale, measure) = (mean(scale), mean(measure));
            self.pieces.push(Piece {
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
        self.pieces.iter().any(|piece| !matches!(piece.kind, Kind::Equality))
    }

    /// The problem's residual.
    pub fn residual(&self, x: &Point) -> f64 {
        let (mut worst, mut normal) = (0.0, 0.0);
        for piece in &self.pieces {
            let (y, mode, _) = piece.project(piece.trial(x, piece.inverse_measure), &mut normal);
            let error = match mode {
                Mode::Held => piece.get(&x.u),
                _ => scaled(add_scaled(piece.get(&x.p), y, -1.0), piece.measure),
            };
            worst = worse(worst, error);
        }
        worst
    }

    /// The largest velocity of the rows that the last linearisation held.
    pub fn held_residual(&self, x: &Point) -> f64 {
        let held = self.pieces.iter().filter(|piece| piece.mode == Mode::Held);
        held.fold(0.0, |worst, piece| worse(worst, piece.get(&x.u)))
    }

    /// The residual of the equality rows alone.
    pub fn equality_residual(&self, x: &Point) -> f64 {
        let equalities = self.pieces.iter().filter(|piece| matches!(piece.kind, Kind::Equality));
        equalities.fold(0.0, |worst, piece| worse(worst, piece.get(&x.u)))
    }

    /// Linearises p = project(p − u / w), letting held rows give way by `softness` · w · Δp.
    pub fn linearise(&mut self, x: &Point, softness: f64) {
        let mut normal = 0.0;
        for piece in &mut self.pieces {
            let (y, mode, shrink) = piece.project(piece.trial(x, piece.inverse_scale), &mut normal);
            let give = softness * piece.scale + piece.compliance;
            let gain = shrink / (piece.scale * (1.0 - shrink) + shrink * give);
            piece.linearise(mode, gain, y, &mut self.gains);
        }
    }

    /// The right-hand side of a step on the last linearisation, which may be of another point.
    /// Returns the largest error among the pieces that have since moved to another mode.
    pub fn chord(&self, x: &Point, rhs: &mut [f64]) -> f64 {
        let (mut moved, mut normal, mut load) = (0.0, 0.0, 0.0);
        for piece in &self.pieces {
            let (p, u, z) = (piece.get(&x.p), piece.get(&x.u), piece.trial(x, piece.inverse_scale));
            let (y, mode, _) = piece.project(z, &mut normal);
            if mode != piece.mode {
                moved = worse(moved, scaled(add_scaled(p, y, -1.0), piece.scale));
            }
            let a = match (piece.kind, piece.mode) {
                (Kind::Equality, _) => u,
                (_, Mode::Held) => scaled(u, -piece.gain),
                (Kind::Disc { mu }, Mode::Sliding) => {
                    let (t, length) = (piece.direction, dot(z, z).sqrt());
                    let wanted =
                        scaled(if length > 0.0 { scaled(z, 1.0 / length) } else { t }, mu * load);
                    let (error, across) = (add_scaled(wanted, p, -1.0), [-t[1], t[0]]);
                    let sideways = match mode {
                        Mode::Sliding => piece.scale * dot(across, add_scaled(y, p, -1.0)),
                        _ => piece.scale * dot(across, error),
                    };
                    add_scaled(error, across, piece.gain * sideways)
                }
                _ if mode == Mode::Open => add_scaled(y, p, -1.0),
                _ => [0.0; 2],
            };
            if matches!(piece.kind, Kind::Bounded { .. }) {
                load = p[0];
            }
            piece.set(rhs, a);
        }
        moved
    }

    /// What is left of a right-hand side after a step.
    pub fn defect(&self, rhs: &[f64], step: &Point, defect: &mut [f64]) {
        for piece in &self.pieces {
            let (dp, du) = (piece.get(&step.p), piece.get(&step.u));
            if matches!(piece.kind, Kind::Equality) {
                defect[piece.row] = rhs[piece.row] + du[0];
                continue;
            }
            let speed = add_scaled(du, dp, -piece.compliance);
            for k in 0..1 + usize::from(piece.wide) {
                let gain = &self.gains[piece.row + k];
                let response = gain.own * speed[k] + gain.cross * speed[1 - k];
                let follows = gain.lead * step.p[gain.normal as usize];
                defect[piece.row + k] = rhs[piece.row + k] - response + follows - dp[k];
            }
        }
    }
}
