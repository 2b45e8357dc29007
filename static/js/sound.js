// Alarm signals, after the conventions of IEC 60601-1-8. They repeat on the audio thread, so a
// hidden tab's slowed timers cannot delay them.

const SILENCE_S = 120;
const RATE = 16000;
const FIVE = [0, 0.2, 0.4, 0.8, 1];
const SIGNALS = {
  high: { hertz: 880, pulsesAt: [...FIVE, ...FIVE.map((at) => at + 1.8)], length: 0.13, every: 10 },
  medium: { hertz: 620, pulsesAt: [0, 0.36, 0.72], length: 0.2, every: 25 },
  low: { hertz: 440, pulsesAt: [0, 0.36], length: 0.2, every: null },
};

// An iPhone's mute switch silences a page unless it asks to play as music does. Before iOS 16.4
// it cannot ask, and cannot tell.
if (navigator.audioSession) navigator.audioSession.type = "playback";
export const mayBeMuted = "standalone" in navigator && !navigator.audioSession;

const context = new AudioContext();
const volume = new GainNode(context);
volume.connect(context.destination);
const buffers = {};
let playing = null;
let deadMan = null;
let silentUntil = 0;
let wasTapped = false;

function render({ hertz, pulsesAt, length, every }) {
  const buffer = new AudioBuffer({ length: (every ?? 1) * RATE, sampleRate: RATE });
  const samples = buffer.getChannelData(0);
  for (const at of pulsesAt) {
    for (let n = 0; n < length * RATE; n++) {
      const t = n / RATE;
      const envelope = Math.min(1, t / 0.02, (length - t) / 0.03);
      // Overtones make it easier to tell where the sound comes from.
      const tone = [1, 2, 3, 4].reduce((sum, k) => sum + Math.sin(2 * Math.PI * hertz * k * t) / k, 0);
      samples[Math.round(at * RATE) + n] = 0.45 * envelope * tone;
    }
  }
  return buffer;
}

function start(priority, { after = 0, loop = SIGNALS[priority].every !== null, to = volume } = {}) {
  const buffer = (buffers[priority] ??= render(SIGNALS[priority]));
  const source = new AudioBufferSourceNode(context, { buffer, loop });
  source.connect(to);
  source.start(context.currentTime + after);
  return source;
}

export const isOn = () => context.state === "running";
export const neededATap = () => wasTapped;
export const silenceLeft = () => Math.max(0, silentUntil - context.currentTime);
export const onChange = (listener) => context.addEventListener("statechange", listener);

// Browsers allow sound only after a tap or a key, so any of either turns it on.
for (const type of ["click", "touchend", "keydown"]) {
  addEventListener(type, () => {
    wasTapped ||= !isOn();
    context.resume();
  });
}
// A phone call or a locked screen interrupts it.
document.addEventListener("visibilitychange", () => document.hidden || context.resume());

// `causes` maps each thing that should be heard to its priority. A new one ends a silence.
export function sound(causes) {
  const priority = Object.keys(SIGNALS).find((name) => [...causes.values()].includes(name));
  const isNews = [...causes.keys()].some((cause) => !playing?.causes.has(cause));
  if (isNews || !priority) endSilence();
  if (isNews || priority !== playing?.priority) {
    playing?.source.stop();
    playing = priority ? { priority, source: start(priority) } : null;
  }
  if (playing) playing.causes = causes;
}

// Sound unless this is called again in time. It needs no timer, so it works in a sleeping tab.
// Like any new cause, it is heard through a silence.
export function expectAgainWithin(seconds) {
  deadMan?.stop();
  deadMan = seconds ? start("medium", { after: seconds, to: context.destination }) : null;
}

export function silence() {
  endSilence();
  silentUntil = context.currentTime + SILENCE_S;
  volume.gain.setValueAtTime(0, context.currentTime).setValueAtTime(1, silentUntil);
}

function endSilence() {
  silentUntil = 0;
  volume.gain.cancelScheduledValues(0).setValueAtTime(1, context.currentTime);
}

export const test = () => start("medium", { loop: false, to: context.destination });
