/* What threads did in each column of the timeline. */
/* global PREEMPTED, RUNNING, SAMPLED */
/* exported Activity */
"use strict";

class Activity {
  /**
   * @param {Profile} profile
   * @param {Span} span
   * @param {number} columns
   * @param {?Matches} matches
   */
  constructor(profile, span, columns, matches) {
    this.profile = profile;
    this.span = span;
    this.columns = columns;
    this.matches = matches;
    this.columnTime = (span.to - span.from) / columns;
    /* Where the threads' running time is known, samples have nothing to add. */
    this.showsSamples = !profile.seriesWeights[RUNNING];
  }

  /**
   * RUNNING, BLOCKED or PREEMPTED; SAMPLED if it is not shown.
   * @param {number} row
   */
  stateOf(row) {
    const series = this.profile.rows.series[row];
    return series === SAMPLED && this.showsSamples ? RUNNING : series;
  }

  /**
   * How long before its time a moment began: a sample of a clock stands for the period that it ends.
   * @param {number} moment
   */
  leadOf(moment) {
    const { about, moments, rows } = this.profile;
    return about.isClock && rows.series[moments.rows[moment]] === SAMPLED ? moments.weights[moment] : 0;
  }

  /**
   * For each state from RUNNING on, the weight in each column: first of the stacks that match, then of the others.
   * @param {Thread[]} threads
   * @returns {Float64Array[]}
   */
  of(threads) {
    const { columns, columnTime, matches, span, profile: { moments } } = this;
    /* Each holds the change from the column before, so that a long wait costs no more than a short one. */
    const layers = Array.from({ length: 2 * (PREEMPTED - RUNNING + 1) }, () => new Float64Array(columns + 2));
    /** @type {(layer: Float64Array, x: number, height: number) => void} */
    const stepAt = (layer, x, height) => {
      const column = Math.floor(x);
      layer[column] += height * (column + 1 - x);
      layer[column + 1] += height * (x - column);
    };
    for (const thread of threads) {
      for (let moment = moments.lastOfThread[thread.id]; moment >= 0; moment = moments.previous[moment]) {
        const time = moments.times[moment] - span.from;
        const left = (time - this.leadOf(moment)) / columnTime;
        const right = (time + moments.lengths[moment]) / columnTime;
        const row = moments.rows[moment];
        const state = this.stateOf(row);
        if (right < 0 || left > columns || state === SAMPLED) continue;
        const layer = layers[2 * (state - RUNNING) + Number(matches !== null && !matches.rows[row])];
        const start = right > left ? left : Math.min(Math.floor(left), columns - 1);
        const end = right > left ? right : start + 1;
        const height = moments.weights[moment] / (end - start);
        stepAt(layer, Math.max(start, 0), height);
        stepAt(layer, Math.min(end, columns), -height);
      }
    }
    for (const layer of layers) for (let column = 1; column < columns; column++) layer[column] += layer[column - 1];
    return layers.map((layer) => layer.subarray(0, columns));
  }

  /**
   * The moment that takes most of the time around `time`, or -1.
   * @param {Thread} thread
   * @param {number} time
   */
  momentAt(thread, time) {
    const { moments } = this.profile;
    let found = -1;
    let longest = -this.columnTime;
    for (let moment = moments.lastOfThread[thread.id]; moment >= 0; moment = moments.previous[moment]) {
      const from = Math.max(moments.times[moment] - this.leadOf(moment), time - this.columnTime);
      const to = Math.min(moments.times[moment] + moments.lengths[moment], time + this.columnTime);
      if (to - from <= longest || this.stateOf(moments.rows[moment]) === SAMPLED) continue;
      found = moment;
      longest = to - from;
    }
    return found;
  }
}
