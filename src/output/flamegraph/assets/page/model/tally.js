/* The figures of what the reader has selected: some threads, a range of time and a measure. */
/* global AFTER, BEFORE, BLOCKED, PREEMPTED, ROOT */
/* exported Tally */
"use strict";

/* A value for each row, kept so that any run of rows is added up in one step. */
class Sums {
  /**
   * @param {Float64Array} values
   * @param {(row: number) => boolean} isCounted
   */
  constructor(values, isCounted) {
    this.upTo = new Float64Array(values.length + 1);
    for (let row = 0; row < values.length; row++) {
      this.upTo[row + 1] = this.upTo[row] + (isCounted(row) ? values[row] : 0);
    }
    this.all = this.upTo[values.length];
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  between(first, end) {
    return this.upTo[end] - this.upTo[first];
  }
}

/** @typedef {{self: Float64Array, total: Float64Array}} FunctionSums by the id of a plain function */

class Tally {
  /**
   * @param {Profile} profile
   * @param {Measure} measure
   * @param {boolean[]} isChosen by thread
   * @param {?Span} range
   */
  constructor(profile, measure, isChosen, range) {
    this.profile = profile;
    this.measure = measure;
    this.isChosen = isChosen;
    /** @type {{weights: Float64Array, samples: Float64Array}} by row, of all threads and series */
    this.inRange = range ? this.countRange(range) : profile.rows;
    /** @type {Map<string, Sums>} */
    this.knownSums = new Map();
    /** @type {Map<Sums, FunctionSums>} */
    this.knownFunctionSums = new Map();
    /** @type {Map<Sums, Map<number, number>>} */
    this.knownTransfers = new Map();
    this.weights = this.sums("weights", measure.series);
  }

  /** @param {Span} range */
  countRange(range) {
    const { moments, rows } = this.profile;
    const weights = new Float64Array(rows.count);
    const samples = new Float64Array(rows.count);
    for (let moment = 0; moment < moments.count; moment++) {
      const weight = moments.weightIn(moment, range);
      if (weight < 0) continue;
      weights[moments.rows[moment]] += weight;
      samples[moments.rows[moment]]++;
    }
    return { weights, samples };
  }

  /**
   * @param {"weights" | "samples"} what
   * @param {number[]} series
   */
  sums(what, series) {
    const { isChosen, profile: { rows } } = this;
    const key = `${what} ${series}`;
    const mask = series.reduce((bits, each) => bits | (1 << each), 0);
    /** @param {number} row */
    const isCounted = (row) => (mask & (1 << rows.series[row])) !== 0 && isChosen[rows.threads[row]];
    const sums = this.knownSums.get(key) || new Sums(this.inRange[what], isCounted);
    this.knownSums.set(key, sums);
    return sums;
  }

  /* The weights before and after, in a comparison. */
  get sides() {
    return [this.sums("weights", [BEFORE]), this.sums("weights", [AFTER])];
  }

  get hasWaits() {
    return this.measure.series.includes(BLOCKED);
  }

  /* With waits, a node's self weight takes in those that it owns, and so has another name. */
  get selfLabel() {
    return this.hasWaits ? "Own" : "Self";
  }

  /**
   * What waits add to the nodes that own them, and take from those in which they end.
   * @param {Sums} sums
   */
  transfers(sums) {
    const known = this.knownTransfers.get(sums);
    if (known) return known;
    const { owners, rows } = this.profile;
    /** @type {Map<number, number>} */
    const byNode = new Map();
    /** @type {(node: number, weight: number) => unknown} */
    const add = (node, weight) => byNode.set(node, (byNode.get(node) || 0) + weight);
    for (let row = 0, end = this.hasWaits ? rows.count : 0; row < end; row++) {
      const weight = sums.between(row, row + 1);
      if (!weight || (rows.series[row] !== BLOCKED && rows.series[row] !== PREEMPTED)) continue;
      add(owners.of(row), weight);
      add(rows.nodes[row], -weight);
    }
    this.knownTransfers.set(sums, byNode);
    return byNode;
  }

  /**
   * @param {number} node
   * @param {Sums} sums
   */
  self(node, sums) {
    const { firstRows } = this.profile.nodes;
    return sums.between(firstRows[node], firstRows[node + 1]) + (this.transfers(sums).get(node) || 0);
  }

  /**
   * A recursive function's total counts each stack once.
   * @param {Sums} sums
   */
  byFunction(sums) {
    const known = this.knownFunctionSums.get(sums);
    if (known) return known;
    const { functions, plainOfFrame, nodes: { count, frames, ends, firstRows, isOutermost } } = this.profile;
    const self = new Float64Array(functions.length);
    const total = new Float64Array(functions.length);
    for (let node = ROOT + 1; node < count;) {
      const id = plainOfFrame[frames[node]];
      const under = sums.between(firstRows[node], firstRows[ends[node]]);
      self[id] += sums.between(firstRows[node], firstRows[node + 1]);
      if (isOutermost[node]) total[id] += under;
      node = under ? node + 1 : ends[node];
    }
    for (const [node, weight] of this.transfers(sums)) self[plainOfFrame[frames[node]]] += weight;
    this.knownFunctionSums.set(sums, { self, total });
    return { self, total };
  }

  /* Of every thread, chosen or not. */
  byThread() {
    const { rows, threads } = this.profile;
    const weights = new Float64Array(threads.length);
    for (let row = 0; row < rows.count; row++) {
      if (this.measure.series.includes(rows.series[row])) weights[rows.threads[row]] += this.inRange.weights[row];
    }
    return weights;
  }
}
