//! Height field assets: inline, PNG, or MuJoCo's binary grid.

use std::io::Cursor;
use std::path::Path;

use linkwork_integration::collision::{HeightField, Shape};

use super::{MAX_ASSET_BYTES, words};
use crate::mjcf::read::{Attributes, Spec};
use crate::xml::Element;
use crate::{Error, ErrorKind, Result, text};

const MAX_POINTS: usize = 1 << 24;

/// Heights in rows that run from −y to +y.
struct Grid {
    rows: usize,
    columns: usize,
    heights: Vec<f64>,
}

impl Grid {
    /// From rows that run from the top of a picture down.
    fn from_picture(rows: usize, columns: usize, heights: &[f64]) -> Self {
        Self {
            rows,
            columns,
            heights: heights.rchunks(columns.max(1)).flatten().copied().collect(),
        }
    }
}

pub(super) fn read(spec: &Spec, element: Element) -> Result<Shape> {
    let attributes = Attributes::from(element);
    element.required("size")?;
    let [x, y, top, base] = attributes.array("size")?.unwrap_or_default();
    attributes.check_non_negative("size", top)?;
    let Grid { rows, columns, mut heights } = match attributes.reference("file") {
        Some(file) => read_file(&spec.compiler.asset_path(element, file))
            .map_err(|error| element.error(error.kind(), error))?,
        None => read_inline(attributes)?,
    };
    let lowest = heights.iter().copied().fold(f64::INFINITY, f64::min);
    let span = heights.iter().map(|height| height - lowest).fold(0.0, f64::max);
    for height in &mut heights {
        *height = (*height - lowest) * if span > 0.0 { top / span } else { 0.0 };
    }
    let field = HeightField::new(rows, columns, heights, [x, y])
        .and_then(|field| if base > 0.0 { field.with_base(base) } else { Ok(field) });
    field.map(Shape::height_field).map_err(|error| element.invalid(error))
}

fn count_points(rows: usize, columns: usize) -> Result<usize> {
    let cause = format!("{rows} × {columns} is past the limit of {MAX_POINTS} points");
    let points = rows.checked_mul(columns).filter(|&points| points <= MAX_POINTS);
    points.ok_or(Error::new(ErrorKind::Limit, cause))
}

fn read_inline(attributes: Attributes) -> Result<Grid> {
    let side = |name| attributes.integer(name, 0).map(|count| count.max(0) as usize);
    let (rows, columns) = (side("nrow")?, side("ncol")?);
    let points = count_points(rows, columns).map_err(|e| attributes.element.error(e.kind(), e))?;
    Ok(match attributes.list("elevation")? {
        Some(heights) => Grid::from_picture(rows, columns, &heights),
        // A program fills such a field in later. Until then it is level, which four points hold.
        None if rows >= 2 && columns >= 2 => Grid { rows: 2, columns: 2, heights: vec![0.0; 4] },
        None => Grid { rows, columns, heights: vec![0.0; points] },
    })
}

fn read_file(path: &Path) -> Result<Grid> {
    let bytes = text::read_bytes(path, MAX_ASSET_BYTES)?;
    let grid = if bytes.starts_with(b"\x89PNG") { decode_png(&bytes) } else { decode_grid(&bytes) };
    grid.map_err(|error| error.in_file(path))
}

/// Two counts, then the heights as 32-bit floats.
fn decode_grid(bytes: &[u8]) -> Result<Grid> {
    let broken =
        || Error::new(ErrorKind::Syntax, "it is neither a PNG nor a grid of its stated size");
    let (counts, data) = words(bytes).and_then(<[_]>::split_first_chunk::<2>).ok_or_else(broken)?;
    let [rows, columns] = counts.map(|count| u32::from_le_bytes(count) as usize);
    if rows.checked_mul(columns) != Some(data.len()) {
        return Err(broken());
    }
    count_points(rows, columns)?;
    let heights = data.iter().map(|&height| f64::from(f32::from_le_bytes(height))).collect();
    Ok(Grid { rows, columns, heights })
}

/// As in MuJoCo, the height is the top eight bits of the first channel.
fn decode_png(bytes: &[u8]) -> Result<Grid> {
    let broken = |error| Error::new(ErrorKind::Syntax, format!("broken PNG: {error}"));
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(broken)?;
    let (rows, columns) = (reader.info().height as usize, reader.info().width as usize);
    let channels = reader.output_color_type().0.samples();
    let mut pixels = vec![0; count_points(rows, columns)? * channels];
    reader.next_frame(&mut pixels).map_err(broken)?;
    let heights: Vec<_> = pixels.into_iter().step_by(channels).map(f64::from).collect();
    Ok(Grid::from_picture(rows, columns, &heights))
}
