//! Markdown tables, printed row by row as the results come in.

/// A table whose heading is printed with its first row.
pub struct Table {
    title: &'static str,
    columns: &'static [&'static str],
    /// How many have been printed.
    pub rows: usize,
}

impl Table {
    /// A table without rows.
    pub fn new(title: &'static str, columns: &'static [&'static str]) -> Self {
        Self { title, columns, rows: 0 }
    }

    /// Prints a row, after the heading if it is the first. Cells left out at the end are empty.
    pub fn row(&mut self, cells: &[&str]) {
        if self.rows == 0 {
            println!("\n### {}\n\n| {} |", self.title, self.columns.join(" | "));
            println!("{}|", "|---".repeat(self.columns.len()));
        }
        let cell =
            |i: usize| cells.get(i).map_or(String::new(), |text| text.replace(['|', '\n'], " "));
        println!("| {} |", (0..self.columns.len()).map(cell).collect::<Vec<_>>().join(" | "));
        self.rows += 1;
    }
}

/// Three significant digits, or all those before the point.
pub fn figure(value: f64) -> String {
    if value.abs() < 0.01 {
        return magnitude(value);
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

/// A length whose order of magnitude matters.
pub fn magnitude(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:.1e}") }
}
