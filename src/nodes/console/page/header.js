// What is in sight on every view: the robot's status, Pause, the emergency stop and the banners.

/** @import { State } from "./types.js" */
import { markStop } from "./acts.js";
import { post, QUICK_MS, reasonOf } from "./api.js";
import { latest, links, states, urgently } from "./connection.js";
import { fetchFailures } from "./conversation.js";
import { byId, setText, showText } from "./dom.js";
import { inPageWords } from "./format.js";

// A state sent just before a click would flip the box back for a moment.
const PAUSE_SETTLE_MS = 1_500;

const pause = /** @type {HTMLInputElement} */ (byId("pause"));
let pauseHeldUntil = 0;
let fetchFailure = "";
/** @type {(state: State) => unknown} Whether what the failure banner complains of has come about after all. */
let isMended = () => false;

/** @returns {[text: string, tone: string]} */
function summary() {
  const { link, state } = latest;
  if (link.phase === "locked") return ["Signed out", ""];
  if (link.phase === "lost") return ["Offline", "bad"];
  if (!state) return ["Connecting", ""];
  if (state.body?.estopped) return ["Stopped", "bad"];
  if (!state.brain) return ["No brain", "warn"];
  if (!state.body) return ["Cannot move", "warn"];
  if (fetchFailure) return ["Not answering", "bad"];
  if (state.brain.busy) return ["Busy", "accent"];
  if (problems(state)) return ["Problem", "warn"];
  if (state.brain.failures_in_a_row) return ["Failing", "warn"];
  if (state.brain.paused) return ["Paused", "warn"];
  return state.drives?.dozing ? ["Dozing", ""] : ["Ready", "good"];
}

/** @param {State} state */
function problems({ brain, body, gone }) {
  if (!brain && !body) return "The brain and motion nodes are not running: the robot cannot answer or move.";
  if (!brain) return "The brain node is not running: the robot cannot answer.";
  if (!body) return "The motion node is not running: the robot cannot be moved or stopped from here.";
  if (fetchFailure)
    return `The conversation cannot be fetched, so requests may not reach the robot either. ${fetchFailure}`;
  if (gone.length) return `No longer running: ${gone.join(", ")}.`;
  return body.estopped ? "" : inPageWords(body.problem);
}

function render() {
  const { link } = latest;
  const state = link.phase === "connected" ? latest.state : null;
  const [text, tone] = summary();
  setText(byId("robot-status"), text);
  byId("robot-status").className = `chip ${tone}`;

  const lost = "Lost the connection to the robot. Reconnecting… Until then, this page may not stop it.";
  showText(byId("lost-banner"), link.phase === "lost" ? `${lost} ${link.reason}` : "");
  showText(byId("nodes-banner"), state ? problems(state) : "");
  byId("stopped-banner").hidden = !state?.body?.estopped;

  if (state && isMended(state)) byId("failure-banner").hidden = true;
  byId("stop").classList.toggle("danger", Boolean(state?.brain?.busy || state?.brain?.goal));
  pause.disabled = !state?.brain;
  if (!state?.brain) return;
  if (performance.now() > pauseHeldUntil) pause.checked = state.brain.paused;
  setText(byId("robot-name"), state.brain.name || "Robot");
  document.title = `${state.brain.name || "Robot"} console`;
}

/**
 * @param {Promise<unknown>} request
 * @param {string} failure
 * @param {typeof isMended} hasHappened
 */
async function command(request, failure, hasHappened) {
  byId("failure-banner").hidden = true;
  try {
    await request;
  } catch (error) {
    isMended = hasHappened;
    setText(byId("failure"), `${failure} ${reasonOf(error)}`);
    byId("failure-banner").hidden = false;
  }
}

export function startHeader() {
  states.listen(render);
  links.listen(render);
  fetchFailures.listen((failure) => {
    fetchFailure = failure;
    render();
  });
  byId("estop").addEventListener("click", () =>
    command(urgently("estop"), "The emergency stop was not confirmed.", ({ body }) => body?.estopped),
  );
  byId("stop").addEventListener("click", () => {
    markStop();
    command(urgently("cancel"), "Stop was not confirmed.", ({ brain, body }) => brain && body && !brain.busy);
  });
  byId("estop").addEventListener("click", markStop);
  byId("release").addEventListener("click", () =>
    command(
      post("release", { last_stop: latest.state?.body?.last_stop }, QUICK_MS),
      "The stop was not released.",
      ({ body }) => body && !body.estopped,
    ),
  );
  byId("dismiss").addEventListener("click", () => (byId("failure-banner").hidden = true));
  pause.addEventListener("change", () => {
    pauseHeldUntil = performance.now() + PAUSE_SETTLE_MS;
    const paused = pause.checked;
    command(urgently("pause", { paused }), "Pause was not changed.", ({ brain }) => brain?.paused === paused);
  });

  // Banners change the header's height, which whatever sticks below it must know.
  const header = byId("header");
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--header-height", `${header.offsetHeight}px`);
  }).observe(header);
}
