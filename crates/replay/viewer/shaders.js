// GLSL for the 3D view. Positions are relative to the camera's target, which keeps them small.

/** Width of the texture that holds two texels a body. */
export const POSE_TEXTURE_WIDTH = 2048;
export const SHADOW_TEXELS = 2048;
/** The sky, in sRGB. Distant floor fades into it. */
export const SKY = [0.91, 0.93, 0.957];

export const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 partPlace; // position on the body, and the body's number
layout(location = 3) in vec4 partRotation;
layout(location = 4) in vec4 partScale; // and the item's id, or 0 for its body's
layout(location = 5) in vec4 partColor;
uniform highp sampler2D poses;
uniform mat4 toClip;
uniform vec3 target;
uniform float planeReach; // 0 unless planes are drawn
uniform vec2 highlights; // the ids of the picked item and of the one pointed at
uniform bool isMarker;
uniform bool onlyHighlights;
flat out uint item;
flat out float glow;
out vec3 point;
out vec3 worldNormal;
out vec2 onPlane;
flat out vec4 color;

vec3 rotate(vec4 q, vec3 v) { return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v); }
vec4 texel(int i) { return texelFetch(poses, ivec2(i % ${POSE_TEXTURE_WIDTH}, i / ${POSE_TEXTURE_WIDTH}), 0); }

void main() {
  vec4 bodyPlace = texel(2 * int(partPlace.w));
  float id = partScale.w > 0.0 ? partScale.w : partPlace.w;
  item = uint(id);
  // A body takes in the shapes of the links that are fused into it.
  vec2 ids = vec2(id, isMarker ? id : partPlace.w);
  glow = any(equal(ids, highlights.xx)) ? 1.0 : any(equal(ids, highlights.yy)) ? 0.6 : 0.0;
  if (bodyPlace.w == 0.0 || (onlyHighlights && glow == 0.0)) { gl_Position = vec4(2, 2, 2, 1); return; }
  vec4 bodyRotation = normalize(texel(2 * int(partPlace.w) + 1));
  vec3 origin = bodyPlace.xyz - target + rotate(bodyRotation, partPlace.xyz);
  vec3 local = position * partScale.xyz;
  if (planeReach > 0.0) {
    // A plane has no edge: its square stays centred under the target.
    vec4 conjugate = vec4(-1, -1, -1, 1);
    vec3 under = rotate(partRotation * conjugate, rotate(bodyRotation * conjugate, -origin));
    local = vec3(under.xy + position.xy * planeReach, 0);
  }
  point = origin + rotate(bodyRotation, rotate(partRotation, local));
  worldNormal = rotate(bodyRotation, rotate(partRotation, normalize(normal / partScale.xyz)));
  onPlane = local.xy;
  color = partColor;
  gl_Position = toClip * vec4(point, 1);
}`;

export const DEPTH_SHADER = `#version 300 es
void main() {}`;

export const ITEM_SHADER = `#version 300 es
precision highp float;
flat in highp uint item;
out vec4 pixel;
void main() { pixel = vec4((uvec4(item) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0; }`;

export const SURFACE_SHADER = `#version 300 es
precision highp float;
uniform highp sampler2DShadow shadowMap;
uniform mat4 toLight;
uniform vec3 eye;
uniform vec3 sun;
uniform float shadowTexel; // in metres; 0 turns shadows off
uniform float planeReach;
uniform float tile;
uniform bool isGhost;
flat in float glow;
in vec3 point;
in vec3 worldNormal;
in vec2 onPlane;
flat in vec4 color;
out vec4 pixel;

float sunlight(vec3 n) {
  vec3 p = 0.5 + 0.5 * (toLight * vec4(point + 3.0 * shadowTexel * n, 1)).xyz;
  float edge = 2.0 * max(abs(p.x - 0.5), abs(p.y - 0.5));
  if (shadowTexel == 0.0 || edge > 1.0 || p.z > 1.0) return 1.0;
  float lit = 0.0;
  for (int i = 0; i < 9; i++) {
    vec2 offset = 1.3 * vec2(i % 3 - 1, i / 3 - 1) / ${SHADOW_TEXELS}.0;
    lit += textureLod(shadowMap, vec3(p.xy + offset, p.z - 1e-4), 0.0);
  }
  return mix(lit / 9.0, 1.0, smoothstep(0.85, 1.0, edge));
}

// A chequerboard averaged over the pixel, so that it does not shimmer far away.
float chequer(vec2 p) {
  vec2 w = fwidth(p) + 1e-4;
  vec2 s = 2.0 * (abs(fract(0.5 * (p - 0.5 * w)) - 0.5) - abs(fract(0.5 * (p + 0.5 * w)) - 0.5)) / w;
  return 0.5 - 0.5 * s.x * s.y;
}

void main() {
  vec3 n = normalize(worldNormal) * (gl_FrontFacing ? 1.0 : -1.0);
  vec3 toEye = normalize(eye - point);
  vec4 paint = isGhost ? vec4(0.3, 0.72, 1, 0.55) : vec4(mix(color.rgb, vec3(0.1, 1, 0.55), 0.75 * glow), color.a);
  vec3 albedo = pow(paint.rgb, vec3(2.2));
  float gloss = planeReach > 0.0 ? 0.0 : 1.0;
  if (planeReach > 0.0) albedo *= 1.0 - 0.13 * chequer(onPlane / tile);

  float direct = max(dot(n, sun), 0.0) * sunlight(n);
  vec3 ambient = mix(vec3(0.2, 0.19, 0.19), vec3(0.44, 0.48, 0.56), 0.5 + 0.5 * n.z);
  float fill = 0.14 * gloss * max(dot(n, toEye), 0.0);
  vec3 light = albedo * (ambient + fill + direct * vec3(0.7, 0.65, 0.56));
  light += gloss * 0.16 * direct * pow(max(dot(n, normalize(sun + toEye)), 0.0), 48.0);
  light += gloss * 0.1 * pow(1.0 - clamp(dot(n, toEye), 0.0, 1.0), 3.0);

  float haze = planeReach > 0.0 ? smoothstep(0.05, 0.8, length(point) / planeReach) : 0.0;
  pixel = vec4(mix(pow(light, vec3(1.0 / 2.2)), vec3(${SKY}), haze), paint.a);
}`;
