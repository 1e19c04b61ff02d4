//! A static page of text, tables and plots.

use std::io::{self, Write};

use crate::Plot;

const STYLE: &str = include_str!("../viewer/report.css");

/// How a row of a table stands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Emphasis {
    /// Not at all.
    Plain,
    /// With a star, as the one to choose.
    Best,
    /// In red, as one that does not count.
    Apart,
}

/// One self-contained HTML page with no script. All text is escaped.
#[derive(Clone, Debug)]
pub struct ReportPage {
    title: String,
    body: String,
    plots: Vec<Plot>,
}

impl ReportPage {
    /// A page with only a heading.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), body: String::new(), plots: Vec::new() }
    }

    /// Adds a paragraph.
    #[must_use]
    pub fn paragraph(mut self, text: &str) -> Self {
        self.body += &element("p", text);
        self
    }

    /// Adds a table whose first row is its header.
    #[must_use]
    pub fn table(self, rows: &[Vec<String>]) -> Self {
        self.emphasised_table(rows, &[])
    }

    /// The same, with an emphasis for each row after the header.
    #[must_use]
    #[doc(hidden)]
    pub fn emphasised_table(mut self, rows: &[Vec<String>], emphases: &[Emphasis]) -> Self {
        self.body += "<figure><table>\n";
        for (i, row) in rows.iter().enumerate() {
            let tag = if i == 0 { "th" } else { "td" };
            let cells: String = row.iter().map(|cell| element(tag, cell)).collect();
            let class = match i.checked_sub(1).and_then(|row| emphases.get(row)) {
                Some(Emphasis::Best) => " class=\"best\"",
                Some(Emphasis::Apart) => " class=\"apart\"",
                _ => "",
            };
            self.body += &format!("<tr{class}>{cells}</tr>\n");
        }
        self.body += "</table></figure>\n";
        self
    }

    /// Adds a plot. Plots follow the text and the tables.
    #[must_use]
    pub fn plot(mut self, plot: Plot) -> Self {
        self.plots.push(plot);
        self
    }

    /// Writes the page.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let (title, heading) = (element("title", &self.title), element("h1", &self.title));
        writeln!(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(out, "{title}\n<style>\n{STYLE}</style>\n{heading}\n{}<div>", self.body)?;
        for plot in &self.plots {
            plot.write_svg(&mut out)?;
        }
        writeln!(out, "</div>\n</html>")?;
        out.flush()
    }
}

fn element(tag: &str, text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<{tag}>{escaped}</{tag}>")
}
