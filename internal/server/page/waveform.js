import { find, formatTime } from "./dom.js";

export const columnCount = 160;
const minSelectionSeconds = 1;
/** A pointer that moves less than this many pixels has clicked, and not dragged. */
const minDragPixels = 5;

/** A recording's waveform, with the stretch that is selected by dragging on it or with its two sliders. */
export class WaveformView {
  duration = 0;
  start = 0;
  end = 0;
  #maxSeconds = Infinity;
  #root;
  #svg;
  #sliders;

  /** @param {HTMLElement} root @param {() => void} onSelect is called when the user has finished a selection */
  constructor(root, onSelect) {
    this.#root = root;
    this.#svg = find(root, "svg", SVGSVGElement);
    this.#svg.setAttribute("viewBox", `-0.5 -1 ${columnCount} 2`);
    this.#sliders = [find(root, ".start input", HTMLInputElement), find(root, ".end input", HTMLInputElement)];
    const [startSlider, endSlider] = this.#sliders;
    startSlider.oninput = () => this.#select(startSlider.valueAsNumber, this.end, "start");
    endSlider.oninput = () => this.#select(this.start, endSlider.valueAsNumber, "end");
    startSlider.onchange = endSlider.onchange = onSelect;
    this.#svg.onpointerdown = (down) => {
      if (this.duration === 0 || down.button !== 0) return;
      let hasDragged = false;
      this.#svg.setPointerCapture(down.pointerId);
      this.#svg.onpointermove = (move) => {
        hasDragged ||= Math.abs(move.clientX - down.clientX) >= minDragPixels;
        const [anchor, moved] = [this.#getTime(down), this.#getTime(move)];
        if (hasDragged) this.#select(Math.min(anchor, moved), Math.max(anchor, moved), moved < anchor ? "end" : "start");
      };
      this.#svg.onpointerup = this.#svg.onpointercancel = () => {
        this.#svg.onpointermove = this.#svg.onpointerup = this.#svg.onpointercancel = null;
        if (hasDragged) onSelect();
      };
    };
  }

  get isWhole() {
    return this.start === 0 && this.end === this.duration;
  }

  /** Selects a recording from its start. A duration of 0 hides the selection. */
  setDuration(duration = 0, maxSeconds = Infinity) {
    this.duration = duration;
    this.#maxSeconds = maxSeconds;
    for (const slider of this.#sliders) slider.max = String(Math.ceil(10 * duration) / 10);
    find(this.#root, ".selection", HTMLElement).hidden = duration === 0;
    this.#select(0, duration, "start");
  }

  /** @param {number[]} peaks @param {boolean[]} speech @param {string} description */
  draw(peaks, speech, description) {
    const loudest = Math.max(0.02, ...peaks);
    this.#svg.ariaLabel = description;
    for (const kind of ["pause", "speech"]) {
      const bars = peaks.map((peak, i) => {
        const height = Math.max(0.02, peak / loudest);
        return (speech[i] ? "speech" : "pause") === kind ? `M${i} ${-height}V${height}` : "";
      });
      find(this.#svg, `.${kind}`, SVGPathElement).setAttribute("d", bars.join(""));
    }
    this.#root.classList.toggle("drawn", peaks.length > 0);
  }

  /** Spreads the speech marks of the selection over the columns of the whole recording. @param {boolean[]} marks */
  alignMarks(marks) {
    return Array.from({ length: columnCount }, (_, column) => {
      const share = (((column + 0.5) / columnCount) * this.duration - this.start) / (this.end - this.start);
      return marks[Math.floor(share * marks.length)] ?? false;
    });
  }

  /** @param {PointerEvent} event */
  #getTime(event) {
    const { left, width } = this.#svg.getBoundingClientRect();
    return Math.round(10 * this.duration * Math.max(0, Math.min(1, (event.clientX - left) / width))) / 10;
  }

  /** @param {number} start @param {number} end @param {"start" | "end"} fixedEdge stays if the length must change */
  #select(start, end, fixedEdge) {
    end = Math.min(end, this.duration);
    const length = Math.min(Math.max(end - start, minSelectionSeconds), this.#maxSeconds, this.duration);
    if (length !== end - start) {
      start = Math.max(0, Math.min(fixedEdge === "start" ? start : end - length, this.duration - length));
      end = Math.min(start + length, this.duration);
    }
    [this.start, this.end] = [start, end];
    for (const [i, time] of [start, end].entries()) {
      this.#sliders[i].value = time === this.duration ? this.#sliders[i].max : String(time);
      this.#sliders[i].ariaValueText = this.#root.querySelectorAll("output")[i].value = formatTime(time);
    }
    const [left, right] = [start, end].map((time) => (columnCount * time) / this.duration - 0.5);
    const outside = this.isWhole ? "" : `M-0.5 -1H${left}V1H-0.5ZM${right} -1H${columnCount}V1H${right}Z`;
    find(this.#svg, ".unselected", SVGPathElement).setAttribute("d", outside);
  }
}
