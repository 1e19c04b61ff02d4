//! STL, binary and ASCII. Stored normals are ignored: the order of the corners gives the side.

use linkwork_math::Vec3;

use super::{SoupBuilder, check_triangle_count, decode_lossy, point, syntax};
use crate::Result;

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;

pub(super) fn parse(bytes: &[u8], soup: &mut SoupBuilder) -> Result<()> {
    let declared = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|n| u32::from_le_bytes(*n));
    let declared = declared.unwrap_or(0) as usize;
    let body = bytes.get(HEADER_BYTES..).unwrap_or_default();
    // Many binary files also start with "solid", so the length decides first.
    if declared > 0 && declared <= body.len() / FACET_BYTES {
        return binary(body, declared, soup);
    }
    let text = decode_lossy(bytes);
    let starts_solid = text.trim_start().get(..5).is_some_and(|s| s.eq_ignore_ascii_case("solid"));
    if starts_solid && !text.trim_end_matches('\0').contains('\0') {
        return ascii(&text, soup);
    }
    Err(syntax(format!(
        "not ASCII STL, and as binary STL it declares {declared} triangles but holds {}; \
         is the file cut short?",
        body.len() / FACET_BYTES
    )))
}

fn binary(body: &[u8], count: usize, soup: &mut SoupBuilder) -> Result<()> {
    check_triangle_count(count)?;
    for facet in body.chunks_exact(FACET_BYTES).take(count) {
        let (floats, _attributes) = facet.as_chunks::<4>();
        let corner = |k: usize| Vec3::from_fn(|i, _| f32::from_le_bytes(floats[3 * k + i]).into());
        soup.triangle([1, 2, 3].map(corner))?;
    }
    Ok(())
}

fn ascii(text: &str, soup: &mut SoupBuilder) -> Result<()> {
    let mut corners = Vec::new();
    for (index, line) in text.lines().enumerate() {
        ascii_line(line, &mut corners, soup).map_err(|error| error.at_line(index + 1))?;
    }
    if !corners.is_empty() {
        return Err(syntax("the file ends inside a facet"));
    }
    // Some writers leave out `endsolid`. A closed surface shows that nothing else is missing.
    let has_ended = soup.soup.breaks.last() == Some(&soup.soup.triangles.len());
    if has_ended || is_closed(&soup.soup.triangles) {
        return Ok(());
    }
    Err(syntax("the surface is open and has no \"endsolid\"; is the file cut short?"))
}

/// Whether every edge belongs to an even number of triangles.
fn is_closed(triangles: &[[u32; 3]]) -> bool {
    let edges = triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let mut edges: Vec<_> = edges.map(|[a, b]| [a.min(b), a.max(b)]).collect();
    edges.sort_unstable();
    edges.chunk_by(PartialEq::eq).all(|uses| uses.len().is_multiple_of(2))
}

fn ascii_line(line: &str, corners: &mut Vec<Vec3>, soup: &mut SoupBuilder) -> Result<()> {
    let mut words = line.split_whitespace();
    let mut in_name = false;
    while let Some(word) = words.next() {
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        if is("solid") || is("endsolid") {
            soup.begin_object();
            in_name = true;
        } else if is("loop") {
            in_name = false;
        } else if is("vertex") && !in_name {
            corners.push(point(&mut words)?);
        } else if is("endloop") {
            if corners.len() < 3 {
                return Err(syntax("a facet needs three vertices"));
            }
            soup.polygon(corners, &[])?;
            corners.clear();
        }
    }
    Ok(())
}
