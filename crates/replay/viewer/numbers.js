// Numbers as text, and round numbers for scales.

/** @type {(x: number, digits: number) => string} */
export function short(x, digits) {
  if (Number.isNaN(x)) return "–";
  const plain = x === 0 || (Math.abs(x) >= 1e-3 && Math.abs(x) < 1e6);
  const rounded = Number(x.toPrecision(digits));
  return plain ? `${rounded}` : rounded.toExponential().replace("e+", "e");
}

/** @type {(force: number) => string} */
export const newtons = (force) => `${short(force, 3)} N`;

/** The least of 1, 2 or 5 times a power of ten that is not below `x`. @type {(x: number) => number} */
export function roundUp(x) {
  const unit = 10 ** Math.floor(Math.log10(x));
  return unit * ([1, 2, 5].find((k) => k * unit >= x) ?? 10);
}

/** Round numbers from `low` to `high`, at least `spacing` apart. @type {(low: number, high: number, spacing: number) => number[]} */
export function ticks(low, high, spacing) {
  const step = roundUp(spacing);
  const first = Math.ceil(low / step - 1e-6);
  return Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}
