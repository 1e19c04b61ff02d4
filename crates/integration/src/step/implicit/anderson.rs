//! Anderson's acceleration of a fixed-point iteration x ← g(x).

/// How many past steps are kept before starting afresh.
const DEPTH: usize = 8;

/// Finds the mix of past iterates whose residual f = g(x) − x is least.
#[derive(Default)]
pub(super) struct Anderson {
    /// The last f, followed by the last g.
    last: Vec<f64>,
    /// Differences of successive (f, g), combined so that their f parts are orthonormal.
    history: Vec<f64>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f64], share: f64, part: &[f64]) {
    from.iter_mut().zip(part).for_each(|(x, part)| *x -= share * part);
}

impl Anderson {
    pub fn restart(&mut self) {
        self.last.clear();
        self.history.clear();
    }

    /// Takes a residual, in any fixed scaling, and replaces `image`, g(x), with the next x.
    pub fn extrapolate(&mut self, residual: &[f64], image: &mut [f64]) {
        let n = residual.len();
        self.history.reserve((2 * n * DEPTH).saturating_sub(self.history.len()));
        if self.history.len() == 2 * n * DEPTH {
            self.history.clear();
        }
        if !self.last.is_empty() {
            subtract(&mut self.last[..n], 1.0, residual);
            subtract(&mut self.last[n..], 1.0, image);
            self.remember(n);
        }
        self.last.clear();
        self.last.extend(residual.iter().chain(&*image));
        for past in self.history.chunks_exact(2 * n) {
            subtract(image, dot(residual, &past[..n]), &past[n..]);
        }
    }

    /// Adds the difference in `last` to the history, unless the history already spans it.
    fn remember(&mut self, n: usize) {
        let whole = dot(&self.last[..n], &self.last[..n]);
        for past in self.history.chunks_exact(2 * n) {
            let share = dot(&self.last[..n], &past[..n]);
            subtract(&mut self.last, share, past);
        }
        let new = dot(&self.last[..n], &self.last[..n]);
        if new > 1e-8 * whole {
            let scale = 1.0 / new.sqrt();
            self.history.extend(self.last.iter().map(|x| x * scale));
        } else {
            self.history.clear();
        }
    }
}
