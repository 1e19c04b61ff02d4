// Runs the binary named by LINKWORK in a folder of its own.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folder = mkdtempSync(join(tmpdir(), "linkwork-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Runs `linkwork ...args --out name` and returns the file's path. */
export function produce(name, ...args) {
  const path = join(folder, name);
  execFileSync(process.env.LINKWORK, [...args, "--out", path], { stdio: "pipe" });
  return path;
}

export const AWKWARD_NAME = '</script><!--<img src=x onerror="document.title=1">{{arrays}} & größe';

/** A model with every kind of shape, whose first body has an awkward name. */
export function shapesModel() {
  const name = AWKWARD_NAME.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
  const geoms = [
    'type="sphere" size="0.1"',
    'type="capsule" size="0.05 0.1"',
    'type="cylinder" size="0.1 0.1"',
    'type="box" size="0.1 0.1 0.1" rgba="1 0 0 0.5"',
    'type="ellipsoid" size="0.1 0.15 0.08"',
    'type="mesh" mesh="wedge"',
  ];
  const bodies = geoms.map(
    (geom, i) => `<body name="${i ? `body${i}` : name}" pos="${0.4 * i} 0 0.4"><freejoint/><geom ${geom}/></body>`,
  );
  const path = join(folder, "shapes.xml");
  writeFileSync(
    path,
    `<mujoco model="${name}">
      <asset><mesh name="wedge" vertex="0 0 0  0.2 0 0  0 0.2 0  0 0 0.2"/></asset>
      <worldbody><geom type="plane" size="5 5 1"/>${bodies.join("")}</worldbody>
    </mujoco>`,
  );
  return path;
}
