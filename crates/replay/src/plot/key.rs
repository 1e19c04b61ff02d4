//! Numbered badges on the lines and in the legend, so that lines that coincide can all be found.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Drawn, FONT};

const BADGE_RADIUS: i32 = 9;
const ROW_HEIGHT: i32 = 22;
const COLUMN_WIDTH: i32 = 300;

type Pixel = (i32, i32);
type Page<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// A line as it was drawn.
pub(super) struct Trace<'a> {
    pub number: usize,
    pub name: &'a str,
    pub color: RGBColor,
    /// Never empty.
    pub pixels: Vec<Pixel>,
}

/// The height of a legend of this many lines.
pub(super) fn legend_height(lines: usize) -> u32 {
    (lines.div_ceil(2) as u32 + 1) * ROW_HEIGHT as u32
}

/// Draws each line's badge at its own share of the way along, and the legend from `top` down.
pub(super) fn draw(page: &Page, traces: &[Trace], top: i32) -> Drawn {
    let mut taken: Vec<Pixel> = Vec::new();
    for (k, trace) in traces.iter().enumerate() {
        let on_line = trace.pixels[(2 * k + 1) * trace.pixels.len() / (2 * traces.len())];
        let mut at = on_line;
        let way = if at.0 < COLUMN_WIDTH { 1 } else { -1 };
        while taken.iter().any(|&other| distance(at, other) < 2 * BADGE_RADIUS) {
            at.0 += way;
        }
        taken.push(at);
        page.draw(&PathElement::new([on_line, at], trace.color.mix(0.4)))?;
    }
    for (k, trace) in traces.iter().enumerate() {
        badge(page, trace, taken[k])?;
        let twin = traces[..k].iter().find(|earlier| coincide(earlier, trace));
        let note = twin.map(|twin| format!(" (on {})", twin.number)).unwrap_or_default();
        let (x, y) = (40 + COLUMN_WIDTH * (k as i32 % 2), top + ROW_HEIGHT * (k as i32 / 2));
        badge(page, trace, (x, y))?;
        let style = TextStyle::from((FONT, 16)).pos(Pos::new(HPos::Left, VPos::Center));
        page.draw(&Text::new(format!("{}{note}", trace.name), (x + 16, y), style))?;
    }
    Ok(())
}

fn badge(page: &Page, trace: &Trace, at: Pixel) -> Drawn {
    page.draw(&Circle::new(at, BADGE_RADIUS, trace.color.filled()))?;
    let style = TextStyle::from((FONT, 14)).color(&WHITE).pos(Pos::new(HPos::Center, VPos::Center));
    Ok(page.draw(&Text::new(trace.number.to_string(), at, style))?)
}

fn distance(a: Pixel, b: Pixel) -> i32 {
    (a.0 - b.0).abs().max((a.1 - b.1).abs())
}

fn coincide(a: &Trace, b: &Trace) -> bool {
    a.pixels.len() == b.pixels.len()
        && a.pixels.iter().zip(&b.pixels).all(|(&a, &b)| distance(a, b) <= 1)
}
