// Look-ups in a rising list of times.

/** The last that is not after `time`, or the first. @type {(times: number[], time: number) => number} */
export function indexAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The first that is after `time`, or the last. @type {(times: number[], time: number) => number} */
export const indexAfter = (times, time) => (time < times[0] ? 0 : Math.min(indexAt(times, time) + 1, times.length - 1));

/** @type {(times: number[], time: number) => number} */
export function nearest(times, time) {
  const [before, after] = [indexAt(times, time), indexAfter(times, time)];
  return time - times[before] <= times[after] - time ? before : after;
}
