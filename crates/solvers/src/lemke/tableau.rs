//! Complementary pivoting on y − A x − t 1 = b, which ends when the artificial unknown t leaves.

use nalgebra::{DMatrix, DVector};

/// A pivot below this share of its column's largest entry is round-off.
const SMALLEST_PIVOT: f64 = 1e-11;
/// Ratios within this share of each other are tied.
const TIE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq)]
enum Variable {
    X(usize),
    Y(usize),
    T,
}

pub(super) struct Tableau<'a> {
    a: &'a DMatrix<f64>,
    b: &'a DVector<f64>,
    basis: Vec<Variable>,
    /// The inverse of the basic variables' columns.
    inverse: DMatrix<f64>,
    /// The basic variables' values.
    values: DVector<f64>,
    /// `None` once the path has ended.
    entering: Option<Variable>,
}

impl<'a> Tableau<'a> {
    pub(super) fn new(a: &'a DMatrix<f64>, b: &'a DVector<f64>) -> Self {
        let (basis, inverse) =
            ((0..b.len()).map(Variable::Y).collect(), DMatrix::identity(b.len(), b.len()));
        let entering = b.iter().any(|&b| b < 0.0).then_some(Variable::T);
        Self { a, b, basis, inverse, values: b.clone(), entering }
    }

    /// Makes one pivot. Returns false instead at a solution, or on a ray that leads to none.
    pub(super) fn advance(&mut self) -> bool {
        let Some(entering) = self.entering.take() else { return false };
        let (column, row) = match entering {
            Variable::T => {
                // The last of the most negative rows leaves every row lexicographically positive.
                let least = self.b.min();
                (self.column(entering), self.b.iter().rposition(|&b| b == least))
            }
            _ => {
                let column = &self.inverse * self.column(entering);
                let row = self.blocking_row(&column);
                (column, row)
            }
        };
        let Some(row) = row else { return false };
        self.pivot(row, column);
        self.entering = match std::mem::replace(&mut self.basis[row], entering) {
            Variable::X(k) => Some(Variable::Y(k)),
            Variable::Y(k) => Some(Variable::X(k)),
            Variable::T => None,
        };
        true
    }

    /// The current x, after one step of refinement against the round-off of the pivots.
    pub(super) fn x(&self) -> DVector<f64> {
        let mut defect = self.b.clone();
        for (&variable, value) in self.basis.iter().zip(&self.values) {
            defect -= self.column(variable) * *value;
        }
        let mut x = DVector::zeros(self.b.len());
        for (variable, value) in self.basis.iter().zip(&(&self.values + &self.inverse * defect)) {
            if let Variable::X(k) = *variable {
                x[k] = value.max(0.0);
            }
        }
        x
    }

    fn column(&self, variable: Variable) -> DVector<f64> {
        match variable {
            Variable::X(k) => -self.a.column(k),
            Variable::Y(k) => DVector::from_fn(self.b.len(), |row, _| f64::from(row == k)),
            Variable::T => DVector::from_element(self.b.len(), -1.0),
        }
    }

    /// The row that reaches zero first. A tie goes to t, and then to the lexicographic rule, which
    /// keeps degenerate problems from cycling.
    fn blocking_row(&self, column: &DVector<f64>) -> Option<usize> {
        let smallest = SMALLEST_PIVOT * column.amax().max(1.0);
        let mut rows: Vec<_> = (0..column.len()).filter(|&row| column[row] > smallest).collect();
        let keep_least = |rows: &mut Vec<usize>, values: &[f64], slack: f64| {
            let reach = rows.iter().map(|&row| (values[row] + slack) / column[row]);
            let reach = reach.fold(f64::INFINITY, f64::min);
            rows.retain(|&row| values[row] / column[row] <= reach);
        };
        keep_least(&mut rows, self.values.as_slice(), -TIE * self.b.min());
        if let Some(&row) = rows.iter().find(|&&row| self.basis[row] == Variable::T) {
            return Some(row);
        }
        for entries in self.inverse.as_slice().chunks(column.len()) {
            if rows.len() > 1 {
                keep_least(&mut rows, entries, TIE);
            }
        }
        rows.first().copied()
    }

    fn pivot(&mut self, row: usize, column: DVector<f64>) {
        let columns = self.inverse.as_mut_slice().chunks_mut(column.len());
        for entries in columns.chain([self.values.as_mut_slice()]) {
            let factor = entries[row] / column[row];
            if factor != 0.0 {
                entries.iter_mut().zip(column.as_slice()).for_each(|(x, c)| *x -= factor * c);
            }
            entries[row] = factor;
        }
    }
}
