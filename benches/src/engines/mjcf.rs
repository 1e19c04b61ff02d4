//! Writes a built-in scene as MJCF for MuJoCo.
//!
//! Chains and single loops become trees of joints, which MuJoCo holds exactly. A net, which is
//! nearly all loops, becomes free bodies and `connect` equalities.

use std::collections::HashMap;
use std::fmt::Write;

use linkwork::collision::Shape;
use linkwork::integration::{BodyId, Collider, Model};
use linkwork::math::{Pose, Vec3, principal_axes};

use super::Pivot;
use crate::Result;

pub fn to_mjcf(model: &Model) -> Result<String> {
    let pivots = model.joints().map(|(_, joint)| Pivot::new(joint)).collect::<Result<Vec<_>>>()?;
    let is_net = pivots.len() > model.bodies().len();
    let (tree, loops): (Vec<_>, Vec<_>) =
        pivots.iter().partition(|pivot| !is_net && pivot.bodies[1] != BodyId::WORLD);
    let tree: HashMap<BodyId, &Pivot> =
        tree.into_iter().map(|pivot| (pivot.bodies[1], pivot)).collect();
    let mut geoms: HashMap<BodyId, String> = HashMap::new();
    for (_, collider) in model.colliders() {
        geoms.entry(collider.body).or_default().push_str(&geom(collider)?);
    }

    let mut xml = format!(
        "<mujoco><size memory='256M'/><option timestep='{}' gravity='{}'/>\n",
        model.timestep(),
        numbers(&model.gravity())
    );
    write!(xml, "<worldbody>\n{}", geoms.remove(&BodyId::WORLD).unwrap_or_default())?;
    let mut open = vec![BodyId::WORLD];
    for (id, body) in model.bodies().skip(1) {
        let parent = tree.get(&id).map_or(BodyId::WORLD, |pivot| pivot.bodies[0]);
        while open.pop_if(|last| *last != parent).is_some() {
            xml.push_str("</body>\n");
        }
        if open.is_empty() {
            return Err("the bodies are not in the order of their tree".into());
        }
        open.push(id);
        let (moments, axes) = principal_axes(&body.mass.inertia);
        let center = Pose::from_parts(body.mass.center.into(), axes);
        writeln!(
            xml,
            "<body name='{}' {}>",
            body.name,
            placement(&model.body(parent)?.pose.inv_mul(&body.pose))
        )?;
        writeln!(
            xml,
            "<inertial {} mass='{}' diaginertia='{}'/>",
            placement(&center),
            body.mass.mass,
            numbers(&moments)
        )?;
        xml.push_str(&tree.get(&id).map_or("<freejoint/>\n".into(), |pivot| joint(pivot)));
        xml.push_str(&geoms.remove(&id).unwrap_or_default());
    }
    write!(xml, "{}</worldbody>\n<equality>\n", "</body>\n".repeat(open.len() - 1))?;
    for pivot in loops {
        if pivot.axis.is_some() {
            return Err("only a ball joint can close a loop in MJCF".into());
        }
        let side = usize::from(pivot.bodies[1] != BodyId::WORLD);
        let (first, second) =
            (&model.body(pivot.bodies[side])?.name, &model.body(pivot.bodies[1 - side])?.name);
        let anchor = numbers(&pivot.frames[side].translation.vector);
        writeln!(xml, "<connect body1='{first}' body2='{second}' anchor='{anchor}'/>")?;
    }
    Ok(xml + "</equality></mujoco>\n")
}

fn joint(pivot: &Pivot) -> String {
    let anchor = numbers(&pivot.frames[1].translation.vector);
    match pivot.axis {
        Some(axis) => format!(
            "<joint pos='{anchor}' axis='{}'/>\n",
            numbers(&(pivot.frames[1].rotation * axis))
        ),
        None => format!("<joint type='ball' pos='{anchor}'/>\n"),
    }
}

fn geom(collider: &Collider) -> Result<String> {
    let (kind, size) = match collider.shape {
        _ if collider.filter.is_none() => return Ok(String::new()),
        Shape::Plane => ("plane", Vec3::z()),
        Shape::Sphere { radius } => ("sphere", Vec3::x() * radius),
        Shape::Capsule { radius, half_length } => ("capsule", Vec3::new(radius, half_length, 0.0)),
        Shape::Cylinder { radius, half_length } => {
            ("cylinder", Vec3::new(radius, half_length, 0.0))
        }
        Shape::Box { half_extents } => ("box", half_extents),
        _ => return Err("a shape is not converted for MuJoCo".into()),
    };
    let (size, placement, friction) =
        (numbers(&size), placement(&collider.pose), collider.material.friction);
    Ok(format!("<geom type='{kind}' size='{size}' {placement} friction='{friction}'/>\n"))
}

fn placement(pose: &Pose) -> String {
    format!(
        "pos='{}' quat='{:?} {}'",
        numbers(&pose.translation.vector),
        pose.rotation.w,
        numbers(&pose.rotation.imag())
    )
}

fn numbers(v: &Vec3) -> String {
    format!("{:?} {:?} {:?}", v.x, v.y, v.z)
}
