// The browser's microphone and speaker, for a robot that has none or is far away.

/** @import { Asked } from "./acts.js" */
/** @import { Status } from "./status.js" */
import { askedNow, hush } from "./acts.js";
import { post, SLOW_MS } from "./api.js";
import { latest } from "./connection.js";
import { sentences } from "./conversation.js";
import { byId } from "./dom.js";

const SAMPLE_RATE = 16_000;
const MAX_SECONDS = 28;
const MIN_MS = 300;
const ALOUD = "reads replies aloud";
const NEEDS_HTTPS =
  "Browsers offer the microphone only over HTTPS or on localhost. Use an HTTPS proxy, or a tunnel such as: ssh -L 8765:127.0.0.1:8765 robot";

/**
 * @param {Promise<unknown>} released
 * @param {() => void} onStart
 * @returns {Promise<Blob>}
 */
async function record(released, onStart) {
  if (!navigator.mediaDevices) throw new Error(NEEDS_HTTPS);
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(
      error.name === "NotAllowedError"
        ? "Allow this page to use the microphone."
        : "This browser has no microphone.",
    );
  });
  try {
    const [recorder, started] = [new MediaRecorder(microphone), performance.now()];
    const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
    recorder.start();
    onStart();
    await Promise.race([released, new Promise((resolve) => setTimeout(resolve, MAX_SECONDS * 1000))]);
    recorder.stop();
    if (performance.now() - started < MIN_MS) throw new Error("Hold the button while you speak.");
    return await recorded;
  } finally {
    for (const track of microphone.getTracks()) track.stop();
  }
}

/**
 * @param {Blob} recording
 * @returns {Promise<string>} 16-bit samples, in Base64.
 */
async function samplesOf(recording) {
  const sound = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(
    await recording.arrayBuffer(),
  );
  const levels = sound.getChannelData(0).subarray(0, MAX_SECONDS * SAMPLE_RATE);
  const samples = Int16Array.from(levels, (level) => Math.max(-1, Math.min(1, level)) * 0x7fff);
  return btoa(Array.from(new Uint8Array(samples.buffer), (byte) => String.fromCharCode(byte)).join(""));
}

/**
 * @param {Status} status
 * @param {(words: string, spoken: Asked) => void} onWords
 */
export function startMicrophone(status, onWords) {
  const talk = byId("talk");
  /** @type {((value?: unknown) => void) | null} */
  let release = null;

  /** @param {Promise<unknown>} released */
  async function listen(released) {
    const { stopped } = askedNow();
    hush();
    const recording = await record(released, () => status.show("Listening…"));
    const spoken = { ...askedNow(), stopped };
    status.show("Transcribing…");
    const words = await post("transcribe", { samples: await samplesOf(recording) }, SLOW_MS);
    if (!words) throw new Error("No words were heard.");
    onWords(words, spoken);
  }

  function press() {
    if (release) return;
    talk.setAttribute("aria-pressed", "true");
    const released = new Promise((resolve) => (release = resolve));
    status.attempt(() => listen(released), { during: "Opening the microphone…", done: "" });
  }

  function letGo() {
    talk.setAttribute("aria-pressed", "false");
    release?.();
    release = null;
  }

  talk.addEventListener("pointerdown", ({ pointerId }) => {
    talk.setPointerCapture(pointerId);
    press();
  });
  talk.addEventListener("keydown", ({ key }) => key === " " && press());
  talk.addEventListener("contextmenu", (event) => event.preventDefault());
  for (const name of ["pointerup", "pointercancel", "keyup", "blur"]) talk.addEventListener(name, letGo);
}

export function startReadingAloud() {
  const aloud = /** @type {HTMLInputElement} */ (byId("aloud"));
  aloud.disabled = !window.speechSynthesis;
  aloud.checked = localStorage.getItem(ALOUD) === "true";
  aloud.addEventListener("change", () => {
    localStorage.setItem(ALOUD, String(aloud.checked));
    hush();
  });
  sentences.listen((text) => {
    if (!aloud.checked || aloud.disabled) return;
    speechSynthesis.speak(
      Object.assign(new SpeechSynthesisUtterance(text), { lang: latest.state?.language ?? "" }),
    );
  });
}
