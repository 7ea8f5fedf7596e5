/* When each sample was taken, and each stretch of running or waiting. Times are nanoseconds from the start. */
/* global SAMPLED */
/* exported Moments */
"use strict";

/** @typedef {{from: number, to: number}} Span both ends belong to it, as with --time */

class Moments {
  /**
   * @param {Unpacker} packed
   * @param {number} count
   * @param {Profile["rows"]} rows
   * @param {number} threadCount
   */
  constructor(packed, count, rows, threadCount) {
    this.count = count;
    this.rows = new Uint32Array(count);
    this.times = new Float64Array(count);
    this.lengths = new Float64Array(count); // zero for a sample
    this.weights = new Float64Array(count);
    /** @type {Span} */
    this.span = { from: count ? Infinity : 0, to: 0 };
    /* Each thread's moments are a list, which ends in -1. */
    this.lastOfThread = new Int32Array(threadCount).fill(-1);
    this.previous = new Int32Array(count);

    for (let i = 0, time = 0, period = 0; i < count; i++) {
      const row = packed.unsigned();
      time += packed.signed();
      if (rows.series[row] === SAMPLED) {
        period += packed.signed();
        this.weights[i] = period;
      } else {
        this.weights[i] = this.lengths[i] = packed.unsigned();
      }
      this.rows[i] = row;
      this.times[i] = time;
      this.previous[i] = this.lastOfThread[rows.threads[row]];
      this.lastOfThread[rows.threads[row]] = i;
      this.span.from = Math.min(this.span.from, time);
      this.span.to = Math.max(this.span.to, time + this.lengths[i]);
    }
  }

  /**
   * The weight of a moment that lies in the span, or -1. A stretch counts for its part.
   * @param {number} moment
   * @param {Span} span
   */
  weightIn(moment, { from, to }) {
    const time = this.times[moment];
    const length = this.lengths[moment];
    if (!length) return time >= from && time <= to ? this.weights[moment] : -1;
    const overlap = Math.min(time + length, to + 1) - Math.max(time, from);
    return overlap > 0 ? overlap : -1;
  }
}
