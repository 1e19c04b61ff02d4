//! Reading a problem from text. No count reserves memory: it only says how many lines must follow.

use linkwork_math::Mat3;
use nalgebra_sparse::CooMatrix;

use super::lines::{Line, Lines, quoted};
use super::{MAGIC, VERSION};
use crate::validate::expect_len;
use crate::{BodyMass, Law, Problem, ProblemError};

impl Problem {
    /// Reads what [`to_text`](Self::to_text) wrote: the problem, and the impulses of its warm start
    /// if it has one.
    pub fn from_text(text: &str) -> Result<(Self, Option<Vec<f64>>), ProblemError> {
        let mut lines = Lines::new(text);
        read(&mut lines)
            .map_err(|error| ProblemError::AtLine { line: lines.number(), error: error.into() })
    }
}

/// The fields that every form has.
struct Rows {
    free_velocities: Vec<f64>,
    bias: Vec<f64>,
    compliance: Vec<f64>,
    groups: Vec<(Law, usize)>,
}

fn read(lines: &mut Lines) -> Result<(Problem, Option<Vec<f64>>), ProblemError> {
    if lines.peek() != Some(MAGIC) {
        let cause = format!("this is not a problem file, which is UTF-8 and starts with {MAGIC:?}");
        return Err(ProblemError::invalid("header", cause));
    }
    let version = lines.count(MAGIC)?;
    if !(1..=VERSION).contains(&version) {
        let cause = format!("is {version}, but this linkwork reads versions 1 to {VERSION}");
        return Err(ProblemError::invalid("version", cause));
    }
    let rows = read_rows(lines)?;
    let mut form = lines.expect("form")?;
    let name = form.word()?;
    form.exactly::<0>()?;
    let problem = match name {
        "bodies" => read_bodies(lines, &rows)?,
        "sparse" => read_sparse(lines, rows)?,
        "explicit" => read_explicit(lines, &rows)?,
        _ => return Err(form.error(format!("{} is not bodies, sparse or explicit", quoted(name)))),
    };
    let mut warm_start = None;
    if lines.peek() == Some("warm-start") {
        warm_start = Some(lines.expect("warm-start")?.finite(Some(problem.row_count()))?);
    }
    if lines.peek() == Some("checksum") {
        verify_checksum(lines)?;
    }
    lines.expect("end")?.exactly::<0>()?;
    if lines.peek().is_some() {
        return Err(ProblemError::invalid("end", "is followed by more text"));
    }
    problem.validate().map(|()| (problem, warm_start))
}

fn verify_checksum(lines: &mut Lines) -> Result<(), ProblemError> {
    let expected = lines.checksum();
    let mut line = lines.expect("checksum")?;
    if u32::from_str_radix(line.word()?, 16) != Ok(expected) {
        return Err(line.error(
            "does not match, so the file is damaged; if you edited it on purpose, delete this line",
        ));
    }
    line.exactly::<0>().map(drop)
}

fn read_rows(lines: &mut Lines) -> Result<Rows, ProblemError> {
    let free_velocities = lines.expect("free-velocities")?.finite(None)?;
    let bias = lines.expect("bias")?.finite(None)?;
    let compliance = lines.expect("compliance")?.finite(Some(bias.len()))?;
    let mut groups = Vec::new();
    for _ in 0..lines.count("groups")? {
        groups.push(read_group(lines.expect("group")?)?);
    }
    expect_len("rows of all groups", groups.iter().map(|group| group.1).sum(), bias.len())?;
    Ok(Rows { free_velocities, bias, compliance, groups })
}

fn read_group(mut line: Line) -> Result<(Law, usize), ProblemError> {
    let rows = line.index(usize::MAX)?;
    let law = match line.word()? {
        "equality" => line.exactly().map(|[]| Law::Equality)?,
        "bounded" => line.exactly().map(|[lower, upper]| Law::Bounded { lower, upper })?,
        "cone" => {
            let [sliding, torsional, rolling] = line.exactly()?;
            Law::Cone { sliding, torsional, rolling }
        }
        "convex-cone" => {
            let [sliding, torsional, rolling] = line.exactly()?;
            Law::ConvexCone { sliding, torsional, rolling }
        }
        other => return Err(line.error(format!("{} is not a known law", quoted(other)))),
    };
    law.check(rows).map(|()| (law, rows))
}

fn read_bodies(lines: &mut Lines, rows: &Rows) -> Result<Problem, ProblemError> {
    let (velocities, rest) = rows.free_velocities.as_chunks::<6>();
    if !rest.is_empty() {
        return Err(ProblemError::invalid("free-velocities", "must have six values a body"));
    }
    let mut problem = Problem::new();
    for &velocity in velocities {
        let [mass, xx, yy, zz, xy, xz, yz] = lines.expect("body")?.exactly()?;
        let inertia = Mat3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz);
        problem.add_body(BodyMass::new(mass, &inertia)?, velocity.into())?;
    }
    for &(law, count) in &rows.groups {
        let mut blocks = Vec::new();
        for _ in 0..lines.count("blocks")? {
            let mut line = lines.expect("block")?;
            blocks.push((line.index(velocities.len())?, line.finite(Some(6 * count))?));
        }
        let own = problem.row_count()..problem.row_count() + count;
        let blocks = blocks.iter().map(|(body, values)| (*body, values.as_chunks().0));
        problem.add_group(law, &rows.bias[own.clone()], &rows.compliance[own], blocks)?;
    }
    Ok(problem)
}

fn read_sparse(lines: &mut Lines, rows: Rows) -> Result<Problem, ProblemError> {
    let size = rows.free_velocities.len();
    let mass = (&read_matrix(lines, "M", size, size)?).into();
    let jacobian = (&read_matrix(lines, "J", rows.bias.len(), size)?).into();
    Problem::sparse(mass, jacobian, rows.free_velocities, rows.bias, &rows.groups)?
        .with_compliance(&rows.compliance)
}

fn read_explicit(lines: &mut Lines, rows: &Rows) -> Result<Problem, ProblemError> {
    let size = rows.bias.len();
    expect_len("free-velocities", rows.free_velocities.len(), size)?;
    let w = (&read_matrix(lines, "W", size, size)?).into();
    let q: Vec<_> = rows.bias.iter().map(|b| -b).collect();
    let mut problem = Problem::explicit(w, &q, &rows.groups)?.with_compliance(&rows.compliance)?;
    problem.free_velocities_mut().copy_from_slice(&rows.free_velocities);
    Ok(problem)
}

fn read_matrix(
    lines: &mut Lines,
    name: &'static str,
    rows: usize,
    columns: usize,
) -> Result<CooMatrix<f64>, ProblemError> {
    let mut matrix = CooMatrix::new(rows, columns);
    for _ in 0..lines.count("entries")? {
        let mut line = lines.expect(name)?;
        matrix.push(line.index(rows)?, line.index(columns)?, line.finite(Some(1))?[0]);
    }
    Ok(matrix)
}
