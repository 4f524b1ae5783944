// Requests that set the robot going. None is carried out late, or after a stop that came while it waited.

import { get, post, QUICK_MS } from "./api.js";

/** @typedef {{time: number, stopped: AbortSignal}} Asked When the user asked, and this page's next stop. */

let controller = new AbortController();

/** @returns {Asked} */
export const askedNow = () => ({ time: now(), stopped: controller.signal });

let [lastClock, lastTick, asleep] = [Date.now(), performance.now(), 0];

/** `performance.now()` may stand still while the device sleeps, and `Date.now()` may be set back. */
function now() {
  const [clock, tick] = [Date.now(), performance.now()];
  const lost = clock - lastClock - (tick - lastTick);
  if (lost > 100) asleep += lost;
  [lastClock, lastTick] = [clock, tick];
  return tick + asleep;
}

/**
 * A ticket is the robot's time in milliseconds. Less the wait in this page, it says when the user asked.
 * @param {string} path
 * @param {object} body
 * @param {{asked?: Asked, timeoutMs?: number}} options
 */
export async function postAct(path, body, { asked = askedNow(), timeoutMs } = {}) {
  const ticket = (await get("ticket", QUICK_MS)) - Math.ceil(now() - asked.time);
  if (asked.stopped.aborted) throw new Error("It was stopped before it was sent.");
  return post(path, { ...body, ticket }, timeoutMs);
}

export const hush = () => window.speechSynthesis?.cancel();

/** Ends the page's speech, and what is still waiting in it. */
export function markStop() {
  controller.abort();
  controller = new AbortController();
  hush();
}
