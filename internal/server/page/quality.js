import { make } from "./dom.js";

/** @import { Quality } from "./api.js" */

/** Returns the cells of a quality's table, and advice for each poor measure. @param {Quality} quality */
export function renderQuality({ speech_seconds: speech, snr_db: snr, bandwidth_hz: hertz, clipping }) {
  /** @type {[name: string, value: string, isPoor: boolean, advice: string][]} */
  const measures = [
    ["Speech", `${speech.toFixed(1)} s`, speech < 8, "More speech would help: ten seconds or more."],
    ["Above noise", `${Math.round(snr)} dB`, snr < 10, "Record somewhere quieter, or nearer the microphone."],
    ["Bandwidth", `${(hertz / 1000).toFixed(1)} kHz`, hertz < 4500, "Audio above telephone quality would help."],
    ["Clipping", `${(100 * clipping).toFixed(1)}%`, clipping > 0.005, "Turn the recording level down."],
  ];
  if (speech === 0) measures.length = 1;
  return {
    cells: measures.map(([name, value, isPoor]) =>
      make("div", isPoor ? "poor" : "", make("dt", "", name), make("dd", "", value)),
    ),
    advice: measures.filter(([, , isPoor]) => isPoor).map(([, , , advice]) => make("p", "advice", advice)),
  };
}
