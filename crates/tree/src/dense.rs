//! The factors of a small square matrix, from its last row to its first.
//!
//! With freedoms numbered from the roots, that order keeps the zeros between unrelated branches.

/// Entries are handled this many at a time.
const WIDTH: usize = 4;

#[derive(Default)]
pub(crate) struct Dense {
    size: usize,
    /// The chunks of one column.
    stride: usize,
    /// By columns. Factored, column k holds its multipliers above the diagonal, and from the diagonal
    /// down the entries of the later pivots' rows.
    entries: Vec<[f64; WIDTH]>,
    /// The multipliers again, with zeros from the diagonal down.
    multipliers: Vec<[f64; WIDTH]>,
    inverses: Vec<f64>,
    right: Vec<[f64; WIDTH]>,
}

impl Dense {
    /// Makes it a matrix of zeros.
    #[inline(always)]
    pub fn reset(&mut self, size: usize) {
        (self.size, self.stride) = (size, size.div_ceil(WIDTH));
        self.entries.clear();
        self.entries.resize(size * self.stride, [0.0; WIDTH]);
        self.multipliers.resize(size * self.stride, [0.0; WIDTH]);
        self.inverses.resize(size, 0.0);
        self.right.resize(self.stride, [0.0; WIDTH]);
    }

    #[inline(always)]
    pub fn add(&mut self, row: u32, column: u32, value: f64) {
        self.entries.as_flattened_mut()[column as usize * self.stride * WIDTH + row as usize] +=
            value;
    }

    /// Eliminates without exchanging rows. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn factor(&mut self) -> bool {
        let (stride, mut is_definite) = (self.stride, true);
        for k in (0..self.size).rev() {
            let (earlier, own) = self.entries.split_at_mut(k * stride);
            let pivot = own[k / WIDTH][k % WIDTH];
            let (inverse, chunks) = (1.0 / pivot, k.div_ceil(WIDTH));
            (self.inverses[k], is_definite) = (inverse, is_definite & (pivot > 0.0));
            let multipliers = &mut self.multipliers[k * stride..][..chunks];
            for (chunk, (to, from)) in multipliers.iter_mut().zip(&*own).enumerate() {
                for lane in 0..WIDTH {
                    to[lane] = if chunk * WIDTH + lane < k { from[lane] * inverse } else { 0.0 };
                }
            }
            for column in earlier.chunks_exact_mut(stride) {
                let entry = column[k / WIDTH][k % WIDTH];
                if entry != 0.0 {
                    subtract(column, multipliers, entry);
                }
            }
        }
        is_definite
    }

    /// Solves in place for the entries of `values` at `indices`.
    #[inline(always)]
    pub fn solve(&mut self, indices: &[u32], values: &mut [f64]) {
        let (stride, right) = (self.stride, &mut self.right[..]);
        right.fill([0.0; WIDTH]);
        for (to, &index) in right.as_flattened_mut().iter_mut().zip(indices) {
            *to = values[index as usize];
        }
        for k in (1..self.size).rev() {
            let value = right[k / WIDTH][k % WIDTH];
            subtract(right, &self.multipliers[k * stride..][..k.div_ceil(WIDTH)], value);
        }
        for (k, &index) in indices.iter().enumerate() {
            let (chunk, value) = (k / WIDTH, right[k / WIDTH][k % WIDTH] * self.inverses[k]);
            values[index as usize] = value;
            subtract(&mut right[chunk..], &self.entries[k * stride..][chunk..stride], value);
        }
    }
}

#[inline(always)]
fn subtract(from: &mut [[f64; WIDTH]], part: &[[f64; WIDTH]], scale: f64) {
    for (from, part) in from.iter_mut().zip(part) {
        *from = std::array::from_fn(|lane| from[lane] - part[lane] * scale);
    }
}
