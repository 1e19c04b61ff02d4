//! Wavefront OBJ: vertices, faces and objects. Normals, textures and materials are skipped.

use linkwork_math::Vec3;

use super::{SoupBuilder, point, syntax};
use crate::Result;
use crate::text::quoted;

pub(super) fn parse(text: &str, soup: &mut SoupBuilder) -> Result<()> {
    // A face may name a vertex that comes later, so all vertices are read first.
    let mut vertices = Vec::new();
    for_each_statement(text, |keyword, rest| {
        if keyword == "v" {
            vertices.push(point(rest.split_whitespace())?);
        }
        Ok(())
    })?;
    let (mut seen, mut corners) = (0, Vec::new());
    for_each_statement(text, |keyword, rest| {
        match keyword {
            "v" => seen += 1,
            "o" | "g" => soup.begin_object(),
            "f" => {
                corners.clear();
                for word in rest.split_whitespace() {
                    corners.push(corner(word, &vertices, seen)?);
                }
                soup.polygon(&corners, &[])?;
            }
            _ => {}
        }
        Ok(())
    })?;
    soup.keep_loose(vertices);
    Ok(())
}

/// Visits each line without its comment, joined to the next where it ends in a backslash.
fn for_each_statement(text: &str, mut visit: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    let mut joined = String::new();
    for (index, line) in text.lines().enumerate() {
        let line = line.split('#').next().unwrap_or_default().trim();
        joined.push_str(line.trim_end_matches('\\'));
        joined.push(' ');
        if !line.ends_with('\\') {
            let (keyword, rest) = joined.split_once(char::is_whitespace).unwrap_or_default();
            visit(keyword, rest).map_err(|error| error.at_line(index + 1))?;
            joined.clear();
        }
    }
    Ok(())
}

/// The vertex of `v`, `v/t` or `v/t/n`. Indices count from 1, or back from the last vertex seen.
fn corner(word: &str, vertices: &[Vec3], seen: usize) -> Result<Vec3> {
    let index = match word.split('/').next().unwrap_or_default().parse::<isize>() {
        Ok(index) if index > 0 => Some(index as usize - 1),
        Ok(index) if index < 0 => seen.checked_add_signed(index),
        _ => None,
    };
    index.and_then(|index| vertices.get(index).copied()).ok_or_else(|| {
        syntax(format!("{} is not one of the file's {} vertices", quoted(word), vertices.len()))
    })
}
