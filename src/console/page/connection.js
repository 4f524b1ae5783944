// The event stream: the robot's state and activity, and whether it can be reached.

/** @import { Activity, State } from "./types.js" */
import { get, QUICK_MS, Refusal } from "./api.js";

const SILENCE_MS = 4_000;
const RETRY_MS = 1_000;

/** @template Message */
class Channel {
  /** @type {Set<(message: Message) => void>} */
  #listeners = new Set();

  /**
   * @param {(message: Message) => void} listener
   * @param {AbortSignal} [until]
   */
  listen(listener, until) {
    if (until?.aborted) return;
    this.#listeners.add(listener);
    until?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** @param {Message} message */
  send(message) {
    for (const listener of this.#listeners) listener(message);
  }
}

/** @typedef {{phase: "connecting" | "connected" | "lost" | "locked", reason: string}} Link */

/** @type {Channel<Link>} */
export const links = new Channel();
/** @type {Channel<State>} */
export const states = new Channel();
/** @type {Channel<Activity>} */
export const activities = new Channel();
/** @type {Channel<void>} Sent before the server repeats its recent activity. */
export const replays = new Channel();

/** @type {{state: State | null, link: Link}} */
export const latest = { state: null, link: { phase: "connecting", reason: "" } };

/** @type {EventSource | undefined} */
let source;
let timer = 0;

/** @param {Link["phase"]} phase */
function setLink(phase, reason = "") {
  if (phase === latest.link.phase && reason === latest.link.reason) return;
  latest.link = { phase, reason };
  links.send(latest.link);
}

/** A pulled cable closes nothing, so silence is the only sign of it. */
function expectEvent() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    setLink("lost");
    connect();
  }, SILENCE_MS);
}

/** @param {EventSource} failed It does not say why, so an ordinary request finds out. */
async function recover(failed) {
  failed.close();
  const error = await get("state", QUICK_MS).then(
    () => null,
    (error) => error,
  );
  if (source !== failed) return;
  clearTimeout(timer);
  if (error instanceof Refusal && error.status === 401) {
    setLink("locked");
  } else {
    setLink("lost", error instanceof Refusal ? error.message : "");
    timer = setTimeout(connect, RETRY_MS);
  }
}

export function connect() {
  source?.close();
  const opened = new EventSource("/api/events");
  source = opened;
  expectEvent();
  opened.addEventListener("open", () => replays.send());
  opened.addEventListener("error", () => recover(opened));
  opened.addEventListener("activity", (event) => {
    expectEvent();
    activities.send(JSON.parse(event.data));
  });
  opened.addEventListener("state", (event) => {
    expectEvent();
    const state = JSON.parse(event.data);
    latest.state = state;
    setLink("connected");
    states.send(state);
  });
}
