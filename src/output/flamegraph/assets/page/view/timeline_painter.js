/* Draws the timeline: a ruler, a lane for all chosen threads together, and under it one for each thread. Only
 * the lanes in sight are worked out, so their number hardly matters. */
/* global Activity, RUNNING, SAMPLED, SERIES_WORDS, byId, cssColour, fitText, prepareCanvas, seconds */
/* exported TimelinePainter */
"use strict";

const RULER_HEIGHT = 18;
const SUMMARY_HEIGHT = 30;
const LANE_HEIGHT = 18;
const LANES_IN_SIGHT = 5.5;
const LEAST_TICK_GAP = 80;
const MOST_KNOWN_LANES = 200;

/** @typedef {{span: Span, matches: ?Matches, chosen: Thread[], label: string, measure: Measure}} TimelineView */

/**
 * The greatest sum that the layers reach in one column.
 * @param {Float64Array[]} layers
 */
function peakOf(layers) {
  return layers[0].reduce((peak, _, x) => Math.max(peak, layers.reduce((sum, layer) => sum + layer[x], 0)), 0);
}

class TimelinePainter {
  /**
   * @param {Profile} profile
   * @param {TimelineView} view
   */
  constructor(profile, view) {
    this.profile = profile;
    this.view = view;
    this.scroller = byId("lanes");
    this.canvas = byId("lanes-canvas");
    const { rows, threads } = profile;
    const running = new Float64Array(threads.length);
    rows.weights.forEach((weight, row) => { running[rows.threads[row]] += rows.series[row] === SAMPLED ? weight : 0; });
    this.threads = threads.slice().sort((a, b) => running[b.id] - running[a.id] || a.tid - b.tid);
    this.lanes = threads.length > 1 ? this.threads : [];
    this.activity = new Activity(profile, view.span, 1, null);
    /** @type {Map<Thread | Thread[], Float64Array[]>} */
    this.knownLayers = new Map();
    this.left = 0;

    const top = RULER_HEIGHT + SUMMARY_HEIGHT;
    byId("lanes-extent").style.height = `${top + this.lanes.length * LANE_HEIGHT}px`;
    this.scroller.style.height = `${top + Math.min(this.lanes.length, LANES_IN_SIGHT) * LANE_HEIGHT}px`;
    this.scroller.style.maxHeight = `min(60vh, ${top + this.lanes.length * LANE_HEIGHT}px)`;
  }

  /** @param {TimelineView} view */
  layOut(view) {
    const width = byId("lanes-extent").clientWidth;
    this.view = view;
    this.left = Math.round(Math.min(150, width / 4));
    const columns = Math.max(1, width - this.left);
    const { span, matches } = this.activity;
    const isSame = span.from === view.span.from && span.to === view.span.to && matches === view.matches;
    if (isSame && columns === this.activity.columns) return;
    this.activity = new Activity(this.profile, view.span, columns, view.matches);
    this.knownLayers.clear();
  }

  /** @param {Thread | Thread[]} threads */
  layersOf(threads) {
    const layers = this.knownLayers.get(threads) || this.activity.of(Array.isArray(threads) ? threads : [threads]);
    if (this.knownLayers.size > MOST_KNOWN_LANES) this.knownLayers.clear();
    this.knownLayers.set(threads, layers);
    return layers;
  }

  /**
   * From the left of the canvas.
   * @param {number} time
   */
  xOf(time) {
    return this.left + (time - this.view.span.from) / this.activity.columnTime;
  }

  /**
   * @param {Point} point
   * @returns {{time: number, thread: ?Thread, isOnLabel: boolean}} `thread` is null above the threads' lanes
   */
  at(point) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const y = point.y - top - RULER_HEIGHT - SUMMARY_HEIGHT;
    const lane = y < 0 ? null : this.lanes[Math.floor((y + this.scroller.scrollTop) / LANE_HEIGHT)];
    const { chosen, span } = this.view;
    return {
      time: span.from + (point.x - left - this.left) * this.activity.columnTime,
      thread: lane || (chosen.length === 1 ? chosen[0] : null),
      isOnLabel: point.x - left < this.left,
    };
  }

  /** @param {Thread} thread */
  reveal(thread) {
    const { scroller } = this;
    const top = this.lanes.indexOf(thread) * LANE_HEIGHT;
    const room = scroller.clientHeight - RULER_HEIGHT - SUMMARY_HEIGHT;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + LANE_HEIGHT - room));
  }

  paint() {
    const { clientHeight, scrollTop } = this.scroller;
    const width = this.left + this.activity.columns;
    const context = prepareCanvas(this.canvas, width, clientHeight);
    const { chosen, label } = this.view;
    const { columnTime } = this.activity;
    /* Events that are no time fill a lane where the busiest thread has the most of them. */
    const isTime = this.profile.about.isClock || !this.activity.showsSamples;
    const full = isTime ? columnTime : peakOf(this.layersOf(this.threads[0]).slice(0, 2)) || 1;
    /** @type {(layers: Float64Array[]) => Float64Array[]} */
    const inThreads = (layers) => layers.map((layer, i) => layer.map((weight) => weight / (i < 2 ? full : columnTime)));

    const top = RULER_HEIGHT + SUMMARY_HEIGHT;
    const isChosen = new Set(chosen);
    const first = Math.floor(scrollTop / LANE_HEIGHT);
    this.lanes.slice(first, Math.ceil((scrollTop + clientHeight - top) / LANE_HEIGHT)).forEach((thread, i) => {
      const y = top + (first + i) * LANE_HEIGHT - scrollTop;
      const strength = isChosen.has(thread) ? 1 : 0.35;
      this.paintLabel(context, thread.name, String(thread.tid), y + LANE_HEIGHT / 2, strength);
      this.paintLane(context, inThreads(this.layersOf(thread)), y + 2, LANE_HEIGHT - 3, 1, strength);
    });

    context.clearRect(0, 0, width, top);
    const states = this.view.measure.series.map((series) => (series === SAMPLED ? RUNNING : series));
    const summary = inThreads(this.layersOf(chosen));
    summary.forEach((layer, index) => states.includes(RUNNING + (index >> 1)) || layer.fill(0));
    this.paintLabel(context, label, "", RULER_HEIGHT + SUMMARY_HEIGHT / 2, 1);
    this.paintLane(context, summary, RULER_HEIGHT, SUMMARY_HEIGHT - 3, peakOf(summary) || 1, 1);
    this.paintRuler(context, width);
  }

  /** @type {(context: CanvasRenderingContext2D, name: string, tid: string, y: number, strength: number) => void} */
  paintLabel(context, name, tid, y, strength) {
    const tidWidth = tid ? context.measureText(` ${tid}`).width : 0;
    const text = fitText(context, name, this.left - 8 - tidWidth);
    context.globalAlpha = Math.min(1, strength + 0.2);
    context.fillStyle = cssColour("ink");
    context.fillText(text, 0, y);
    context.fillStyle = cssColour("faint");
    context.fillText(tid && ` ${tid}`, context.measureText(text).width, y);
  }

  /**
   * Stacks the layers. Whatever is there gets at least a pixel.
   * @param {CanvasRenderingContext2D} context
   * @param {Float64Array[]} layers
   * @param {number} top
   * @param {number} height
   * @param {number} full the sum that fills the lane
   * @param {number} strength
   */
  paintLane(context, layers, top, height, full, strength) {
    const { columns } = this.activity;
    context.globalAlpha = 1;
    context.fillStyle = cssColour("panel");
    context.fillRect(this.left, top, columns, height);
    const filled = new Float64Array(columns);
    layers.forEach((layer, index) => {
      context.globalAlpha = strength * (index % 2 ? 0.25 : 1);
      context.fillStyle = cssColour(SERIES_WORDS[RUNNING + (index >> 1)]);
      layer.forEach((value, x) => {
        if (value < full * 1e-6) return;
        const part = Math.min(Math.max(1, (height * value) / full), height - filled[x]);
        filled[x] += part;
        context.fillRect(this.left + x, top + height - filled[x], 1, part);
      });
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  paintRuler(context, width) {
    const { from, to } = this.view.span;
    const least = Math.max(1, LEAST_TICK_GAP * this.activity.columnTime);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
    context.globalAlpha = 1;
    context.font = context.font.replace("12px", "11px");
    context.fillStyle = cssColour("faint");
    for (let i = 0; i <= (to - from) / step; i++) {
      const time = (Math.ceil(from / step) + i) * step;
      const x = Math.round(this.xOf(time));
      const text = `${seconds(time)} s`;
      context.fillRect(x, 3, 1, RULER_HEIGHT - 5);
      if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, RULER_HEIGHT / 2);
    }
  }
}
