use super::*;

const CORNERS: [[f32; 3]; 4] = [[0., 0., 0.], [1., 0., 0.], [0., 2., 0.], [0., 0., 3.]];
const FACES: [[usize; 3]; 4] = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]];

const OBJ: &str = "# tetrahedron\no a\nv 0 0 0\nv 1 0 0 0.5 0.5 0.5\nv 0 2 0\nvn 0 0 1\n\
                   f 1//1 -1//1 2//1\nf 1/1 2/1 \\\n 4/1\nv 0 0 3\ng b\nf 1 4 3 # side\nf 2 3 4\n";

const DAE: &str = r##"<COLLADA><asset><unit meter="0.5"/><up_axis>Y_UP</up_axis></asset>
<library_geometries><geometry id="t"><mesh>
  <source id="s"><float_array>0 0 0 1 0 0 0 2 0 0 0 3</float_array>
    <technique_common><accessor stride="3"/></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
  <polylist><input semantic="NORMAL" offset="0"/><input semantic="VERTEX" offset="1"/>
    <vcount>3 3</vcount><p>9 0 9 2 9 1 9 0 9 1 9 3</p></polylist>
  <tristrips><input semantic="VERTEX" offset="0"/><p>0 3 2 1</p></tristrips>
</mesh></geometry></library_geometries>
<library_nodes><node id="t"><scale>-1 1 1</scale><instance_geometry url="#t"/></node></library_nodes>
<library_visual_scenes><visual_scene id="w">
  <node><matrix>1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1</matrix>
    <node><translate>0 4 0</translate><rotate>0 0 1 90</rotate><instance_node url="#t"/></node>
  </node>
  <node><instance_geometry url="#t"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"##;

/// The tetrahedron as a strip of normalised, interleaved bytes: once mirrored and moved, once plain.
const GLTF: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0, 2]}],
"nodes": [{"translation": [10, 0, 0], "rotation": [0, 0, 1, 1], "children": [1]},
  {"scale": [-1, 2, 3], "mesh": 0},
  {"matrix": [1,0,0,0, 0,2,0,0, 0,0,3,0, 0,0,7,1], "mesh": 0}],
"meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "mode": 5}]}],
"accessors": [
  {"bufferView": 0, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC3"},
  {"bufferView": 1, "byteOffset": 1, "componentType": 5121, "count": 6, "type": "SCALAR"}],
"bufferViews": [{"buffer": 0, "byteLength": 16, "byteStride": 4},
  {"buffer": 0, "byteOffset": 15, "byteLength": 7}],
"buffers": [{"byteLength": 22, "uri": "data:;base64,AAAACf8AAAkA/wAJAAD/CQACAQMAAg=="}]}"#;

fn binary_stl() -> Vec<u8> {
    let mut bytes = format!("{:80}", "solid although binary").into_bytes();
    bytes.extend(4u32.to_le_bytes());
    for face in FACES {
        bytes.extend([0; 12]);
        bytes.extend(face.iter().flat_map(|&i| CORNERS[i]).flat_map(f32::to_le_bytes));
        bytes.extend([0; 2]);
    }
    bytes
}

fn ascii_stl() -> Vec<u8> {
    let vertex =
        |i: usize| format!("vertex {} {} {}\r\n", CORNERS[i][0], CORNERS[i][1], CORNERS[i][2]);
    let facet = |face: [usize; 3]| {
        format!(
            "facet normal nan 0 0\nouter loop\n{}endloop\nendfacet\n",
            face.map(vertex).concat()
        )
    };
    format!("solid vertex\n{}endsolid vertex\n", FACES.map(facet).concat()).into_bytes()
}

fn load(name: &str, bytes: &[u8]) -> Result<TriangleSoup> {
    parse(bytes, Path::new(name), UpAxis::TurnToZ)
}

fn volume(soup: &TriangleSoup) -> f64 {
    let corners = soup.triangles.iter().map(|t| t.map(|i| soup.vertices[i as usize]));
    corners.map(|[a, b, c]| a.cross(&b).dot(&c) / 6.0).sum()
}

#[test]
fn every_format_gives_the_same_tetrahedron() {
    for (name, bytes) in [("a.STL", binary_stl()), ("a.stl", ascii_stl()), ("a.obj", OBJ.into())] {
        let soup = load(name, &bytes).unwrap();
        assert_eq!((soup.vertices.len(), soup.triangles.len(), volume(&soup)), (4, 4, 1.0));
    }
    assert_eq!(load("a.obj", OBJ.as_bytes()).unwrap().objects().count(), 2);
}

#[test]
fn a_mirrored_mesh_faces_outwards() {
    let soup = load("a.stl", &binary_stl()).unwrap();
    assert_eq!(volume(&soup.clone().scaled(Vec3::new(-2.0, 1.0, 1.0))), 2.0);
    assert_eq!(volume(&soup.scaled(Vec3::new(-2.0, -1.0, 1.0))), 2.0);
}

#[test]
fn collada_applies_nodes_units_and_the_up_axis() {
    // The corner (1, 0, 0) is mirrored, turned to (0, -1, 0), moved to (10, 3, 0) and halved.
    for (up, corner) in [(UpAxis::TurnToZ, [5.0, 0.0, 1.5]), (UpAxis::Ignore, [5.0, 1.5, 0.0])] {
        let soup = parse(DAE.as_bytes(), Path::new("a.dae"), up).unwrap();
        assert!(soup.vertices.iter().any(|v| (v - Vec3::from(corner)).norm() < 1e-12));
        assert!((volume(&soup) - 2.0 / 8.0).abs() < 1e-12);
        assert_eq!(soup.objects().count(), 2);
    }
}

#[test]
fn gltf_applies_nodes_and_turns_y_up_to_z() {
    use base64::Engine;
    let soup = load("a.gltf", GLTF.as_bytes()).unwrap();
    // (1, 0, 0) is mirrored, turned to (0, -1, 0) and moved; (0, 0, 1) is stretched and moved.
    for corner in [[10.0, 0.0, -1.0], [0.0, -10.0, 0.0]] {
        assert!(soup.vertices.iter().any(|v| (v - Vec3::from(corner)).norm() < 1e-12));
    }
    assert!((volume(&soup) - 2.0).abs() < 1e-12);
    assert_eq!(soup.objects().count(), 2);

    let (head, data) = GLTF.split_once("data:;base64,").unwrap();
    let data = base64::engine::general_purpose::STANDARD.decode(&data[..32]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a b.bin"), data).unwrap();
    std::fs::write(folder.path().join("a.gltf"), format!("{head}a%20b.bin\"}}]}}")).unwrap();
    assert_eq!(read(folder.path().join("a.gltf")).unwrap(), soup);
}

fn area(soup: &TriangleSoup) -> (Vec3, f64) {
    let corners = soup.triangles.iter().map(|t| t.map(|i| soup.vertices[i as usize]));
    let parts: Vec<Vec3> = corners.map(|[a, b, c]| (b - a).cross(&(c - a)) / 2.0).collect();
    (parts.iter().sum(), parts.iter().map(Vec3::norm).sum())
}

#[test]
fn a_concave_polygon_is_covered_once_from_any_first_corner() {
    let mut corners = ["0 0", "3 0", "3 2", "2 2", "2 1", "1 1", "1 2", "0 2"];
    for turn in 0..16 {
        corners.rotate_left(1);
        if turn == 8 {
            corners.reverse();
        }
        let text = corners.map(|corner| format!("v 4 {corner}\n")).concat() + "f 1 2 3 4 5 6 7 8";
        let along = Vec3::x() * if turn < 8 { 5.0 } else { -5.0 };
        assert_eq!(area(&load("a.obj", text.as_bytes()).unwrap()), (along, 5.0));
    }
}

#[test]
fn a_collada_polygon_keeps_its_hole_when_mirrored() {
    let (start, end) = (DAE.find("<polylist>").unwrap(), DAE.find("</mesh>").unwrap());
    let frame = "<polygons><ph><p>0 1 2 3</p><h>4 5 6</h><h/></ph></polygons>";
    let text = (DAE[..start].to_owned() + frame + &DAE[end..])
        .replace("0 0 0 1 0 0 0 2 0 0 0 3", "0 0 0 8 0 0 8 8 0 0 8 0 2 2 0 6 2 0 2 6 0");
    let (along, total) = area(&parse(text.as_bytes(), Path::new("a.dae"), UpAxis::Ignore).unwrap());
    assert!((along - Vec3::z() * 28.0).norm() < 1e-12 && (total - 28.0).abs() < 1e-12, "{along}");
}

#[test]
fn the_up_axis_may_be_in_any_case() {
    let [upper, lower] =
        ["Z_UP", "z_up"].map(|up| load("a.dae", DAE.replace("Y_UP", up).as_bytes()));
    assert_eq!(lower.unwrap(), upper.unwrap());
}

#[test]
fn an_ascii_stl_that_is_cut_anywhere_is_refused_or_whole() {
    let bytes = ascii_stl();
    let volumes = (0..bytes.len()).filter_map(|length| load("a.stl", &bytes[..length]).ok());
    let whole = volumes.inspect(|soup| assert_eq!(volume(soup), 1.0)).count();
    assert_eq!(whole, "\nendfacet\nendsolid vertex\n".len());
    let sheet = b"solid\nouter loop vertex 0 0 0 vertex 1 0 0 vertex 0 1 0 endloop\nendsolid";
    assert_eq!(load("a.stl", sheet).unwrap().triangles.len(), 1);
}

#[test]
fn broken_meshes_name_the_cause() {
    let cycle = DAE.replace("<scale>-1 1 1</scale><instance_geometry", "<instance_node");
    let mut huge = binary_stl();
    huge[80..84].copy_from_slice(&u32::MAX.to_le_bytes());
    for (name, bytes, cause) in [
        ("a.stl", &binary_stl()[..200], "cut short"),
        ("a.stl", &huge, "declares 4294967295"),
        ("a.dae", DAE.replace("Y_UP", "Z").as_bytes(), "up axis \"Z\""),
        ("a.obj", b"v 0 0 0\nf 1 1 7", "line 2: \"7\""),
        ("a.obj", b"v 0,5 0 0", "decimal comma"),
        ("a.obj", b"", "no triangles"),
        ("a.dae", cycle.as_bytes(), "cycle"),
        ("a.glb", b"glTF\x02\0\0\0\x40\0\0\0\x20\0\0\0JSON{", "cut short"),
        ("a.gltf", GLTF.replace("\"count\": 4", "\"count\": 5").as_bytes(), "0 reaches past"),
        ("a.gltf", GLTF.replace("\"indices\": 1", "\"indices\": 2").as_bytes(), "no accessor 2"),
        ("a.gltf", GLTF.replace("[1]", "[0]").as_bytes(), "cycle"),
        ("a.ply", b"ply", "convert"),
    ] {
        let message = load(name, bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn mutated_meshes_are_refused_or_valid() {
    let mut random = fastrand::Rng::with_seed(1);
    let samples = [binary_stl(), ascii_stl(), OBJ.into(), DAE.into(), GLTF.into()];
    for (name, sample) in ["a.stl", "a.stl", "a.obj", "a.dae", "a.gltf"].into_iter().zip(samples) {
        for _ in 0..1500 {
            let Ok(soup) = load(name, &crate::mutate::mutated(&sample, &mut random)) else {
                continue;
            };
            assert!(soup.vertices.iter().flatten().all(|x| x.is_finite()));
            assert!(
                soup.objects().flatten().flatten().all(|&i| (i as usize) < soup.vertices.len())
            );
        }
    }
}
