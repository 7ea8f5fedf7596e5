/* The timeline under mouse, finger and keys. */
/* global SERIES_WORDS, TimelinePainter, byId, choiceOf, describeMoment, duration, element, hideTooltip, seconds,
   showTooltip */
/* exported Timeline */
"use strict";

const DRAG_DISTANCE = 4;
const EDGE_DISTANCE = 8;
const KEY_STEPS = 50;
const FIRST_RANGE_STEPS = 5;

/**
 * @typedef {object} TimelineActions
 * @property {(range: Span) => void} preview shows a range that is still being moved
 * @property {() => void} settle follows the last of those
 * @property {(choice: string) => void} choose
 */

class Timeline {
  /**
   * @param {Profile} profile
   * @param {TimelineView} view
   * @param {TimelineActions} actions
   */
  constructor(profile, view, actions) {
    this.painter = new TimelinePainter(profile, view);
    this.actions = actions;
    /** @type {?Span} */
    this.range = null;
    /** @type {?{x: number, anchor: number, hasMoved: boolean}} */
    this.drag = null;
    const seen = new Set(SERIES_WORDS.filter((_, series) => profile.seriesWeights[series]));
    byId("states").append(...Array.from(seen, (word) => element("li", word, word)));
    const { canvas, scroller } = this.painter;
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => (this.drag ? this.pull(event) : this.hover(event)));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.release(null));
    canvas.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && hideTooltip());
    scroller.addEventListener("scroll", () => this.painter.paint());
    scroller.addEventListener("keydown", (event) => this.onKey(event));
    for (const type of ["keyup", "blur"]) scroller.addEventListener(type, () => this.drag || actions.settle());
  }

  /** @param {TimelineView} view */
  show(view) {
    this.painter.layOut(view);
    this.painter.paint();
  }

  /** @param {?Span} range */
  showRange(range) {
    const { painter } = this;
    const { from, to } = range || painter.profile.moments.span;
    const length = duration(to - from);
    this.range = range;
    byId("range").textContent = range ? `${seconds(from)} s to ${seconds(to)} s (${length})` : `${length} in all`;
    byId("shades").hidden = !range;
    const [left, right] = [from, to].map((time) => painter.xOf(this.clamp(time)) - painter.left);
    Object.assign(byId("shades").style, { left: `${painter.left}px`, width: `${painter.activity.columns}px` });
    Object.assign(byId("selected").style, { left: `${left}px`, width: `${right - left}px` });
  }

  /** @param {number} time */
  clamp(time) {
    const { from, to } = this.painter.view.span;
    return Math.min(Math.max(time, from), to);
  }

  /**
   * To as few digits as a pixel is worth.
   * @param {number} time
   */
  snap(time) {
    const unit = 10 ** Math.max(0, Math.floor(Math.log10(this.painter.activity.columnTime)));
    return this.clamp(Math.round(time / unit) * unit);
  }

  /**
   * The other end of the range, if the pointer is at one.
   * @param {Point} point
   */
  farEnd(point) {
    if (!this.range) return undefined;
    const { from, to } = this.range;
    const { time } = this.painter.at(point);
    const [near, far] = time - from < to - time ? [from, to] : [to, from];
    return Math.abs(time - near) < EDGE_DISTANCE * this.painter.activity.columnTime ? far : undefined;
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button) return;
    const anchor = this.farEnd(event);
    const time = this.snap(this.painter.at(event).time);
    this.drag = { x: event.x, anchor: anchor === undefined ? time : anchor, hasMoved: false };
    this.painter.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  pull(event) {
    const { drag } = this;
    if (!drag || (!drag.hasMoved && Math.abs(event.x - drag.x) < DRAG_DISTANCE)) return;
    const time = this.snap(this.painter.at(event).time);
    if (time === drag.anchor) return;
    drag.hasMoved = true;
    hideTooltip();
    this.actions.preview({ from: Math.min(drag.anchor, time), to: Math.max(drag.anchor, time) });
  }

  /** @param {?PointerEvent} event null if the browser took the pointer, to scroll */
  release(event) {
    const { drag, painter } = this;
    this.drag = null;
    if (drag && drag.hasMoved) this.actions.settle();
    if (!drag || drag.hasMoved || !event) return;
    const { thread, isOnLabel } = painter.at(event);
    const isOnlyOne = painter.view.chosen.length === 1 && painter.view.chosen[0] === thread;
    if (isOnLabel) this.actions.choose(thread && !isOnlyOne ? choiceOf(thread) : "");
    else this.hover(event);
  }

  /** @param {Point} point */
  hover(point) {
    const { activity, canvas, profile } = this.painter;
    const { thread, time, isOnLabel } = this.painter.at(point);
    canvas.style.cursor = isOnLabel ? "pointer" : this.farEnd(point) === undefined ? "crosshair" : "ew-resize";
    if (thread && !isOnLabel) showTooltip(point, describeMoment(profile, thread, activity.momentAt(thread, time)));
    else hideTooltip();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1, Home: -KEY_STEPS, End: KEY_STEPS }[event.key];
    const lanes = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (direction) this.actions.preview(this.moved(direction, event.shiftKey));
    if (lanes) this.stepLane(lanes);
    if (direction || lanes) event.preventDefault();
  }

  /**
   * @param {number} steps
   * @param {boolean} onlyItsEnd
   * @returns {Span}
   */
  moved(steps, onlyItsEnd) {
    const { span } = this.painter.view;
    const step = Math.max(1, (span.to - span.from) / KEY_STEPS);
    if (!this.range) return { from: span.from, to: this.snap(span.from + FIRST_RANGE_STEPS * step) };
    const { from, to } = this.range;
    if (onlyItsEnd) return { from, to: Math.max(this.snap(Math.max(to + steps * step, from + step)), from + 1) };
    const start = Math.max(span.from, Math.min(this.snap(from + steps * step), span.to - (to - from)));
    return { from: start, to: start + to - from };
  }

  /** @param {number} step */
  stepLane(step) {
    const { lanes, view: { chosen } } = this.painter;
    const thread = lanes[Math.min((chosen.length === 1 ? lanes.indexOf(chosen[0]) : -1) + step, lanes.length - 1)];
    this.actions.choose(thread ? choiceOf(thread) : "");
    if (thread) this.painter.reveal(thread);
  }
}
