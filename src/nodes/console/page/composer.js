// The message box, and sending what is typed or spoken.

/** @import { Asked } from "./acts.js" */
import { askedNow, postAct } from "./acts.js";
import { latest, states } from "./connection.js";
import { followNext } from "./conversation.js";
import { byId } from "./dom.js";
import { Status } from "./status.js";
import { startMicrophone, startReadingAloud } from "./voice.js";

// The record cuts a long text short.
const COMPARED_CHARACTERS = 200;
// Longer than the console waits for the brain node. Later messages wait behind an answer that is lost.
const ANSWER_MS = 10_000;

const input = /** @type {HTMLTextAreaElement} */ (byId("message"));
const status = new Status(byId("send-status"));
/** @type {Promise<unknown>} Messages go in the order in which they were typed. */
let lastSent = Promise.resolve();

/**
 * @param {string} text
 * @param {Asked} asked
 * @param {boolean} isSpoken
 */
async function deliver(text, asked, isSpoken) {
  let [isTaken, isPutBack] = [false, false];
  // The robot may have taken it though its answer was lost, and then it must not be sent twice.
  followNext(
    (entry) => entry.text.startsWith(text.slice(0, COMPARED_CHARACTERS).trim()),
    ({ state }) => {
      // The record also holds a request that came too late to be taken.
      if (state === "cancelled") return;
      if (isPutBack && !isTaken && input.value.startsWith(text))
        input.value = input.value.slice(text.length).trim();
      if (!isTaken) status.withdraw();
      isTaken = true;
    },
  );
  const send = () => postAct("send", { text, is_spoken: isSpoken }, { asked, timeoutMs: ANSWER_MS });
  isPutBack = !(await status.attempt(send, { during: "", done: "" })) && !isTaken;
  if (isPutBack) input.value = [text, input.value].filter(Boolean).join("\n");
}

/**
 * @param {string} text
 * @param {Asked} [spoken] When it was said, if it was not typed.
 */
function send(text, spoken) {
  const asked = spoken ?? askedNow();
  lastSent = lastSent.then(() => deliver(text, asked, spoken !== undefined));
}

function sendTyped() {
  const text = input.value.trim();
  input.value = "";
  if (text) send(text);
}

export function startComposer() {
  let hadBrain = true;
  states.listen(({ brain }) => {
    if (brain && !hadBrain) status.show("");
    hadBrain = brain !== null;
  });
  input.addEventListener("input", () => latest.state?.brain && status.show(""));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    sendTyped();
  });
  byId("send").addEventListener("click", sendTyped);
  startMicrophone(status, send);
  startReadingAloud();
}
