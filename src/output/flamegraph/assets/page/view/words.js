/* Figures and names as the page writes them. */
/* global BLOCKED, PREEMPTED, SAMPLED */
/* exported amount, count, countsOf, duration, seconds, splitScope, threadLabel, SERIES_WORDS */
"use strict";

const SERIES_WORDS = ["running", "running", "blocked", "preempted"];

/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} nanoseconds */
function duration(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e5 || !nanoseconds) return `${(nanoseconds / 1e6).toFixed(2)} ms`;
  return nanoseconds >= 1e3 ? `${(nanoseconds / 1e3).toFixed(2)} µs` : `${Math.round(nanoseconds)} ns`;
}

/**
 * Exactly, as --time takes them.
 * @param {number} nanoseconds
 */
function seconds(nanoseconds) {
  return (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** @type {(weight: number, measure: Measure) => string} */
const amount = (weight, { unit, scale }) => (
  unit === "nanoseconds" ? duration(weight / scale) : count(Math.round((10 * weight) / scale) / 10, unit.slice(0, -1))
);

/**
 * How many samples or waits stand behind a weight, unless that is the weight.
 * @param {Tally} tally
 * @param {(sums: Sums) => number} addUp
 */
function countsOf(tally, addUp) {
  const { series, unit } = tally.measure;
  const isSampled = series.includes(SAMPLED);
  if (unit === "samples" || (!isSampled && !series.includes(BLOCKED))) return "";
  const number = addUp(tally.sums("samples", isSampled ? series : [BLOCKED, PREEMPTED]));
  return number ? count(number, isSampled ? "sample" : "wait") : "";
}

/** @param {Thread} thread */
function threadLabel({ name, tid }) {
  return `${name} ${tid}`;
}

/**
 * "std::vector<a::b>::clear" as "std::vector<a::b>::" and "clear": the end of a name says the most.
 * @param {string} name
 */
function splitScope(name) {
  let start = 0;
  let depth = 0;
  for (let i = 0; i < name.length && (depth || !name.startsWith("operator", i)); i++) {
    depth += Number("<({[".includes(name[i])) - Number(">)}]".includes(name[i]));
    if (!depth && name.startsWith("::", i) && i + 2 < name.length) start = i + 2;
  }
  return [name.slice(0, start), name.slice(start)];
}
