//! Writing a problem as text.

use super::{MAGIC, VERSION};
use crate::validate::expect_len;
use crate::{BodySystem, Form, Law, Problem, ProblemError};

impl Problem {
    /// The problem as the text of a problem file, with the impulses of a warm start if given.
    pub fn to_text(&self, warm_start: Option<&[f64]>) -> Result<String, ProblemError> {
        let mut text = Text(format!("{MAGIC} {VERSION}\n"));
        text.line("free-velocities", self.free_velocities());
        text.line("bias", self.bias());
        text.line("compliance", self.compliance());
        text.line(&format!("groups {}", self.groups().len()), &[]);
        for group in self.groups() {
            let (name, parameters) = match *group.law() {
                Law::Equality => ("equality", vec![]),
                Law::Bounded { lower, upper } => ("bounded", vec![lower, upper]),
                Law::Cone { sliding, torsional, rolling } => {
                    ("cone", vec![sliding, torsional, rolling])
                }
                Law::ConvexCone { sliding, torsional, rolling } => {
                    ("convex-cone", vec![sliding, torsional, rolling])
                }
            };
            text.line(&format!("group {} {name}", group.rows().len()), &parameters);
        }
        match self.form() {
            Form::Bodies(system) => text.bodies(self, system),
            Form::Sparse(system) => {
                text.line("form sparse", &[]);
                text.matrix("M", system.mass().nnz(), system.mass().triplet_iter());
                text.matrix("J", system.jacobian().nnz(), system.jacobian().triplet_iter());
            }
            Form::Explicit(w) => {
                text.line("form explicit", &[]);
                text.matrix("W", w.nnz(), w.triplet_iter());
            }
        }
        if let Some(impulses) = warm_start {
            expect_len("warm start", impulses.len(), self.row_count())?;
            text.line("warm-start", impulses);
        }
        let checksum = crc32fast::hash(text.0.as_bytes());
        Ok(text.0 + &format!("checksum {checksum:08x}\nend\n"))
    }
}

struct Text(String);

impl Text {
    fn line(&mut self, head: &str, values: &[f64]) {
        self.0.push_str(head);
        // The debug form is the shortest that reads back to the same bits.
        self.0.extend(values.iter().map(|value| format!(" {value:?}")));
        self.0.push('\n');
    }

    fn bodies(&mut self, problem: &Problem, system: &BodySystem) {
        self.line("form bodies", &[]);
        for body in system.masses() {
            let i = &body.inertia;
            self.line("body", &[body.mass, i.m11, i.m22, i.m33, i.m21, i.m31, i.m32]);
        }
        for group in problem.groups() {
            self.line(&format!("blocks {}", system.blocks(group).len()), &[]);
            for (body, block) in system.blocks(group) {
                self.line(&format!("block {body}"), block.as_flattened());
            }
        }
    }

    fn matrix<'a>(
        &mut self,
        name: &str,
        count: usize,
        entries: impl Iterator<Item = (usize, usize, &'a f64)>,
    ) {
        self.line(&format!("entries {count}"), &[]);
        entries.for_each(|(row, column, &x)| self.line(&format!("{name} {row} {column}"), &[x]));
    }
}
