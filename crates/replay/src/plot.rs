//! Line plots as SVG.

use std::error::Error;
use std::io;
use std::ops::Range;

use plotters::prelude::*;

const SIZE: (u32, u32) = (640, 400);
const LEGEND_WIDTH: u32 = 170;
const FONT: &str = "sans-serif";
const PALETTE: [RGBColor; 8] = [
    RGBColor(37, 99, 201),
    RGBColor(217, 115, 13),
    RGBColor(26, 148, 96),
    RGBColor(204, 51, 63),
    RGBColor(131, 84, 196),
    RGBColor(29, 39, 51),
    RGBColor(64, 190, 220),
    RGBColor(160, 120, 70),
];
/// A line with no more points than this has each of them marked.
const MOST_MARKED_POINTS: usize = 24;

/// One axis of a [`Plot`].
#[derive(Clone, Debug)]
pub struct Axis {
    label: String,
    logarithmic: bool,
}

impl Axis {
    /// An evenly divided axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: false }
    }

    /// An axis in powers of ten. Values that are not positive lie at its lower end.
    pub fn logarithmic(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: true }
    }

    fn level(&self, value: f64) -> f64 {
        if self.logarithmic { value.max(0.0).log10() } else { value.clamp(-1e300, 1e300) }
    }

    fn range(&self, values: impl Iterator<Item = f64>) -> Range<f64> {
        let levels: Vec<f64> = values.map(|value| self.level(value)).collect();
        let finite = || levels.iter().copied().filter(|level| level.is_finite());
        let low = finite().reduce(f64::min).unwrap_or(0.0);
        let high = finite().reduce(f64::max).unwrap_or(0.0);
        if self.logarithmic {
            let room_for_zero = if levels.contains(&f64::NEG_INFINITY) { 1.0 } else { 0.0 };
            return low.floor() - room_for_zero..high.floor() + 1.0;
        }
        let pad = (0.03 * (high - low)).max(1e-6 * high.abs());
        let pad = if pad > 1e-300 { pad } else { 1.0 };
        low - pad..high + pad
    }

    /// Few enough ticks that those of a logarithmic axis fall on whole powers.
    fn tick_count(&self, range: &Range<f64>) -> usize {
        if self.logarithmic { ((range.end - range.start) as usize + 1).min(10) } else { 8 }
    }

    fn tick_label(&self, level: f64) -> String {
        let rounded: f64 = format!("{level:.8e}").parse().unwrap_or(level);
        match self.logarithmic {
            true if (level - level.round()).abs() > 1e-6 => String::new(),
            true => format!("1e{}", level.round() as i32),
            false if level == 0.0 || (1e-3..1e6).contains(&level.abs()) => format!("{rounded}"),
            false => format!("{rounded:e}"),
        }
    }
}

/// Named lines on a pair of axes.
#[derive(Clone, Debug)]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Plot {
    /// A plot with no lines yet.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, lines: Vec::new() }
    }

    /// Adds a line through `points`, leaving out those that are not finite.
    /// Colours go by the order of the lines, so an empty line keeps its place.
    #[must_use]
    pub fn line(
        mut self,
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let finite = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        self.lines.push((name.into(), finite.collect()));
        self
    }

    /// Writes one `<svg>` element, which is also a whole SVG file.
    pub fn write_svg(&self, mut out: impl io::Write) -> io::Result<()> {
        let mut svg = String::new();
        self.draw(&mut svg).map_err(|error| io::Error::other(error.to_string()))?;
        out.write_all(svg.as_bytes())
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let page = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        let (area, legend) = page.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let points = || self.lines.iter().flat_map(|(_, points)| points);
        let x_range = self.x.range(points().map(|point| point.0));
        let y_range = self.y.range(points().map(|point| point.1));
        let mut chart = ChartBuilder::on(&area)
            .caption(&self.title, (FONT, 19))
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(68)
            .build_cartesian_2d(x_range.clone(), y_range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(233, 237, 241))
            .axis_style(RGBColor(170, 178, 188))
            .label_style((FONT, 15))
            .x_desc(&self.x.label)
            .y_desc(&self.y.label)
            .x_labels(self.x.tick_count(&x_range))
            .y_labels(self.y.tick_count(&y_range))
            .x_label_formatter(&|&level| self.x.tick_label(level))
            .y_label_formatter(&|&level| self.y.tick_label(level))
            .draw()?;

        let drawn = self.lines.iter().zip(PALETTE.iter().cycle());
        for (row, ((name, points), color)) in drawn.filter(|(l, _)| !l.1.is_empty()).enumerate() {
            let placed = points.iter().map(|&(x, y)| {
                (self.x.level(x).max(x_range.start), self.y.level(y).max(y_range.start))
            });
            let marker = if points.len() <= MOST_MARKED_POINTS { 3 } else { 0 };
            let style = color.filled().stroke_width(2);
            chart.draw_series(LineSeries::new(placed, style).point_size(marker))?;
            let y = 46 + 20 * row as i32;
            legend.draw(&PathElement::new([(0, y + 5), (16, y + 5)], style))?;
            legend.draw(&Text::new(name.as_str(), (22, y), (FONT, 15)))?;
        }
        Ok(page.present()?)
    }
}
