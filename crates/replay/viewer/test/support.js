// Runs the binary named by LINKWORK in a folder of its own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const folder = mkdtempSync(join(tmpdir(), "linkwork-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Runs `linkwork ...args --out name` and returns the file's path. */
export function produce(name, ...args) {
  const path = join(folder, name);
  execFileSync(process.env.LINKWORK, [...args, "--out", path], { stdio: "pipe" });
  return path;
}

/** The same, with Ctrl-C as soon as the file has been opened. */
export async function interrupt(name, ...args) {
  const path = join(folder, name);
  const child = spawn(process.env.LINKWORK, [...args, "--out", path], { stdio: "ignore" });
  const exited = once(child, "exit");
  while (!existsSync(path) && child.exitCode === null) await setTimeout(20);
  child.kill("SIGINT");
  await exited;
  return path;
}

/** Writes a file and returns its path. */
export function scratch(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

export const mjcf = (name, inside) => scratch(`${name}.xml`, `<mujoco model="${name}">${inside}</mujoco>`);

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
  return scratch(
    "shapes.xml",
    `<mujoco model="${name}">
      <asset><mesh name="wedge" vertex="0 0 0  0.2 0 0  0 0.2 0  0 0 0.2"/></asset>
      <worldbody><geom type="plane" size="5 5 1"/>${bodies.join("")}</worldbody>
    </mujoco>`,
  );
}
