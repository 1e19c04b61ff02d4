//! The `<compiler>` settings, and the poses whose meaning they fix.

use std::path::{Path, PathBuf};

use linkwork_math::nalgebra::{Quaternion, Rotation3};
use linkwork_math::{Mat3, Pose, Quat, Vec3, quat_from_rotation_vector};

use super::Attributes;
use super::sources::{folder_of, portable};
use crate::Result;
use crate::xml::Element;

const ORIENTATIONS: [&str; 5] = ["quat", "axisangle", "xyaxes", "zaxis", "euler"];

pub(in crate::mjcf) struct Compiler {
    /// Radians in one of the file's units of angle.
    pub angle_unit: f64,
    /// Whether poses are written in the world's frame, as MuJoCo allowed before version 2.3.4.
    pub global: bool,
    /// `None` takes inertia from geoms only where a body has no `<inertial>`.
    pub inertia_from_geoms: Option<bool>,
    pub inertia_groups: [f64; 2],
    pub least_mass: f64,
    pub least_inertia: f64,
    pub balance_inertia: bool,
    pub total_mass: Option<f64>,
    pub fit_aabb: bool,
    euler_sequence: [u8; 3],
    strip_path: bool,
    folder: PathBuf,
    mesh_folder: PathBuf,
}

impl Compiler {
    pub(super) fn read(settings: Attributes, folder: &Path) -> Result<Self> {
        let sequence = settings.text("eulerseq").unwrap_or("xyz").trim().as_bytes();
        let sequence = sequence
            .try_into()
            .ok()
            .filter(|letters: &[u8; 3]| letters.iter().all(|letter| b"xyzXYZ".contains(letter)));
        let radians = settings.keyword("angle", &["degree", "radian"])? == Some("radian");
        let mesh_folder = settings.layers().rev().find_map(|layer| {
            layer.attribute("meshdir").or(layer.attribute("assetdir")).map(portable)
        });
        Ok(Self {
            angle_unit: if radians { 1.0 } else { 1f64.to_radians() },
            global: settings.keyword("coordinate", &["local", "global"])? == Some("global"),
            inertia_from_geoms: settings.optional_flag("inertiafromgeom")?,
            inertia_groups: settings.array("inertiagrouprange")?.unwrap_or([0.0, 5.0]),
            least_mass: settings.non_negative("boundmass", 0.0)?,
            least_inertia: settings.non_negative("boundinertia", 0.0)?,
            balance_inertia: settings.flag("balanceinertia", false)?,
            total_mass: Some(settings.number("settotalmass", -1.0)?).filter(|&mass| mass > 0.0),
            fit_aabb: settings.flag("fitaabb", false)?,
            euler_sequence: sequence
                .ok_or_else(|| settings.invalid("eulerseq", "must be three of xyzXYZ"))?,
            strip_path: settings.flag("strippath", false)?,
            folder: folder.to_owned(),
            mesh_folder: mesh_folder.unwrap_or_default(),
        })
    }

    /// Where the mesh or height field `file` is: by the main file, or else by the asset's own.
    pub fn asset_path(&self, asset: Element, file: &str) -> PathBuf {
        let file = portable(file);
        let file = file.file_name().filter(|_| self.strip_path).map_or(&*file, Path::new);
        let (usual, own) = (self.folder.join(&self.mesh_folder).join(file), folder_of(asset));
        let candidates = [usual.clone(), own.join(&self.mesh_folder).join(file), own.join(file)];
        candidates.into_iter().find(|path| path.is_file()).unwrap_or(usual)
    }

    /// The `pos` attribute and whichever orientation is given.
    pub fn pose(&self, attributes: Attributes) -> Result<Pose> {
        let position = Vec3::from(attributes.array("pos")?.unwrap_or_default());
        Ok(Pose::from_parts(position.into(), self.orientation(attributes)?))
    }

    fn orientation(&self, attributes: Attributes) -> Result<Quat> {
        for layer in attributes.layers().rev().map(Attributes::from) {
            let mut given = ORIENTATIONS.into_iter().filter(|name| layer.source(name).is_some());
            match (given.next(), given.next()) {
                (Some(name), None) => return self.rotation(layer, name),
                (Some(first), Some(second)) => {
                    return Err(layer.invalid(first, format!("and {second} cannot both be given")));
                }
                _ => {}
            }
        }
        Ok(Quat::identity())
    }

    fn rotation(&self, layer: Attributes, name: &str) -> Result<Quat> {
        let unit = |v| layer.unit_vector(name, v);
        Ok(match name {
            "quat" => layer.unit_quaternion(name, layer.array(name)?.unwrap_or_default())?,
            "axisangle" => {
                let [x, y, z, angle] = layer.array(name)?.unwrap_or_default();
                quat_from_rotation_vector(&(unit(Vec3::new(x, y, z))? * angle * self.angle_unit))
            }
            "xyaxes" => {
                let axes: [f64; 6] = layer.array(name)?.unwrap_or_default();
                let x = unit(Vec3::from_row_slice(&axes[..3]))?;
                let z = unit(x.cross(&Vec3::from_row_slice(&axes[3..])))?;
                let matrix = Mat3::from_columns(&[x, z.cross(&x), z]);
                Quat::from_rotation_matrix(&Rotation3::from_matrix_unchecked(matrix))
            }
            "zaxis" => rotation_to(&unit(layer.array(name)?.unwrap_or_default().into())?),
            _ => self.euler(layer.array(name)?.unwrap_or_default()),
        })
    }

    /// A lower-case axis turns with the frame, and an upper-case one stays in the parent.
    pub fn euler(&self, angles: [f64; 3]) -> Quat {
        self.euler_sequence.iter().zip(angles).fold(Quat::identity(), |total, (letter, angle)| {
            let axis = usize::from(letter.to_ascii_lowercase() - b'x');
            let turn = quat_from_rotation_vector(&Vec3::ith(axis, angle * self.angle_unit));
            if letter.is_ascii_lowercase() { total * turn } else { turn * total }
        })
    }
}

impl Attributes<'_> {
    /// The direction of `vector`, which came from the attribute `name`.
    pub fn unit_vector(self, name: &str, vector: Vec3) -> Result<Vec3> {
        let unit = vector.try_normalize(1e-14).filter(|unit| unit.norm() > 0.5);
        unit.ok_or_else(|| self.invalid(name, "gives a zero axis, which has no direction"))
    }

    pub fn unit_quaternion(self, name: &str, [w, x, y, z]: [f64; 4]) -> Result<Quat> {
        let unit = Quat::try_new(Quaternion::new(w, x, y, z), 1e-14).filter(|q| q.norm() > 0.5);
        unit.ok_or_else(|| self.invalid(name, "holds a zero quaternion, which is no rotation"))
    }
}

/// The least rotation that takes z to the unit vector `direction`; about x if they are opposed.
pub(in crate::mjcf) fn rotation_to(direction: &Vec3) -> Quat {
    let normal = Vec3::z().cross(direction);
    let angle = normal.norm().atan2(direction.z);
    quat_from_rotation_vector(&(normal.try_normalize(1e-10).unwrap_or(Vec3::x()) * angle))
}
