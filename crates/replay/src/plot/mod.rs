//! Line plots as SVG.

mod axis;
mod key;

use std::error::Error;
use std::io;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub use axis::Axis;
use key::Trace;

/// Without the legend, which lies below.
const SIZE: (u32, u32) = (640, 380);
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

type Drawn = Result<(), Box<dyn Error>>;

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
    /// Numbers and colours go by the order of the lines, so an empty line keeps its place.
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

    fn draw(&self, svg: &mut String) -> Drawn {
        let lines = || self.lines.iter().enumerate().filter(|(_, line)| !line.1.is_empty());
        let size = (SIZE.0, SIZE.1 + key::legend_height(lines().count()));
        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (area, _) = page.split_vertically(SIZE.1);
        let points = || self.lines.iter().flat_map(|(_, points)| points);
        let x = self.x.fit(points().map(|point| point.0));
        let y = self.y.fit(points().map(|point| point.1));
        let mut chart = ChartBuilder::on(&area)
            .caption(&self.title, (FONT, 21))
            .margin(12)
            .margin_right(28)
            .x_label_area_size(42)
            .y_label_area_size(76)
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(233, 237, 241))
            .axis_style(RGBColor(170, 178, 188))
            .label_style((FONT, 16))
            .x_desc(&self.x.label)
            .y_desc(&self.y.label)
            .x_labels(x.tick_count())
            .y_labels(y.tick_count())
            .x_label_formatter(&|&level| x.tick_label(level))
            .y_label_formatter(&|&level| y.tick_label(level))
            .draw()?;
        let zeros = [
            x.zero.map(|level| ((level, y.range.start), (0, 16))),
            y.zero.map(|level| ((x.range.start, level), (-15, 0))),
        ];
        for (place, (right, down)) in zeros.into_iter().flatten() {
            let at = chart.backend_coord(&place);
            let style = TextStyle::from((FONT, 16)).pos(Pos::new(HPos::Center, VPos::Center));
            page.draw(&Text::new("0", (at.0 + right, at.1 + down), style))?;
        }

        let mut traces = Vec::new();
        for (index, (name, points)) in lines() {
            let placed = points.iter().map(|point| (x.place(point.0), y.place(point.1)));
            let pixels = placed.clone().map(|point| chart.backend_coord(&point)).collect();
            let marker = if points.len() <= MOST_MARKED_POINTS { 3 } else { 0 };
            let color = PALETTE[index % PALETTE.len()];
            let style = color.filled().stroke_width(2);
            chart.draw_series(LineSeries::new(placed, style).point_size(marker))?;
            traces.push(Trace { number: index + 1, name, color, pixels });
        }
        key::draw(&page, &traces, SIZE.1 as i32 + 8)?;
        Ok(page.present()?)
    }
}
