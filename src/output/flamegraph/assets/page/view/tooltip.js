/* The tooltip, and what it says of a box or of a moment. */
/* global ROOT, SAMPLED, SERIES_WORDS, amount, byId, count, countsOf, describeChange, duration, element, grid,
   percent, threadLabel */
/* exported describeBox, describeMoment, hideTooltip, showTooltip */
"use strict";

const TOOLTIP_GAP = 16;
const MOST_LINES = 5;
const MOST_FRAMES = 12;
const MARKER_NOTES = new Map([
  ["[truncated]", "These stacks were deeper than their snapshots, so their outer frames are missing."],
  ["[incomplete]", "These stacks could not be followed to their root."],
  ["[unseen]", "This time was measured, but the thread's stack was not seen."],
  ["[gap]", "Callers are missing here, and cannot be known."],
]);

/** @typedef {{x: number, y: number}} Point in the window */

/** @typedef {{label: string, addUp: (sums: Sums) => number}} Figure */

/**
 * @param {Box} box
 * @returns {Figure[]}
 */
function figuresOf(box) {
  const isCaller = box.upwards && box.parent && box.parent.func.id !== ROOT;
  const isSampled = box.upwards && box.parent && !isCaller;
  const label = isCaller ? "On this path" : isSampled ? "Self" : "Total";
  /** @type {Figure[]} */
  const figures = [{ label, addUp: (sums) => box.total(sums) }];
  if (!isCaller && !isSampled && box.func.kind !== "thread") {
    figures.push({ label: box.tally.selfLabel, addUp: (sums) => box.self(sums) });
  }
  return figures;
}

/**
 * @param {Box} box
 * @param {string[]} limits
 */
function describeShares(box, limits) {
  const { tally } = box;
  const rows = figuresOf(box).map(({ label, addUp }) => {
    const weight = addUp(tally.weights);
    return [label, percent(weight, tally.weights.all), amount(weight, tally.measure), countsOf(tally, addUp)];
  });
  return [
    element("div", "caption", [limits.length ? "Of the" : "Of all", tally.measure.noun, ...limits].join(" ")),
    grid("figures", rows),
    element("div", "note", describeSeries(box)),
  ];
}

/** @param {Box} box */
function describeSeries(box) {
  const { series } = box.tally.measure;
  if (series.length < 2) return "";
  const weights = series.map((each) => box.total(box.tally.sums("weights", [each])));
  const parts = series.map((each, i) => weights[i] && `${duration(weights[i])} ${SERIES_WORDS[each]}`);
  return `In total, ${parts.filter(Boolean).join(", ")}`;
}

/** @param {Box} box */
function describeLines(box) {
  const { lines } = box;
  if (!lines.length) return [];
  const rows = lines.slice(0, MOST_LINES).map(({ file, line, weight }) => (
    [percent(weight, box.weight), `${file}:${line}`]
  ));
  const others = lines.slice(MOST_LINES);
  const rest = others.reduce((sum, { weight }) => sum + weight, 0);
  if (rest) rows.push([percent(rest, box.weight), count(others.length, "other line")]);
  return [element("div", "caption", "Hottest lines, as shares of this box"), grid("lines", rows)];
}

/**
 * @param {Box} box
 * @param {string[]} limits what narrows the samples that count
 */
function describeBox(box, limits) {
  const { func } = box;
  /** @type {(className: string, text: string | false | undefined) => HTMLElement[]} */
  const line = (className, text) => (text ? [element("div", className, text)] : []);
  return [
    ...line("name", func.name),
    ...line(`place ${func.kind}`, func.binary && `${func.binary}${func.kind === "inline" ? ", inlined" : ""}`),
    ...(box.tally.profile.isComparison ? describeChange(box, figuresOf(box)) : describeShares(box, limits)),
    ...describeLines(box),
    ...line("note", func.kind === "marker" && MARKER_NOTES.get(func.name)),
    ...line("note", func.isInferred && "Inferred from other samples of this thread."),
  ];
}

/**
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {number} moment -1 if the thread was not seen
 */
function describeMoment(profile, thread, moment) {
  const heading = element("div", "name", threadLabel(thread));
  if (moment < 0) return [heading, element("div", "note", "Nothing was recorded here.")];
  const { times, lengths, rows } = profile.moments;
  const series = profile.rows.series[rows[moment]];
  const at = `${(times[moment] / 1e9).toFixed(6)} s`;
  const when = series === SAMPLED ? `at ${at}` : `for ${duration(lengths[moment])} from ${at}`;
  const stack = profile.stackOf(rows[moment]).filter(({ func }) => func.kind !== "state");
  const skipped = Math.max(0, stack.findIndex(({ func }) => !func.isKernel)); // they would fill it
  const shown = stack.slice(skipped, skipped + MOST_FRAMES);
  const left = stack.length - skipped - shown.length;
  return [
    heading,
    element("div", "caption", `${SERIES_WORDS[series]} ${when}, ${skipped ? "in the kernel, called from" : "in"}`),
    ...shown.map(({ func }) => element("div", `frame ${func.kind}`, func.shortName)),
    element("div", "note", left ? `and ${count(left, "more caller")}` : ""),
  ];
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {Point} point
 * @param {?HTMLElement[]} content null to move what it holds
 */
function showTooltip(point, content) {
  const tooltip = byId("tooltip");
  tooltip.hidden = false;
  if (content) tooltip.replaceChildren(...content);
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = point.y + TOOLTIP_GAP + offsetHeight < window.innerHeight;
  const left = Math.min(point.x + TOOLTIP_GAP, window.innerWidth - offsetWidth - TOOLTIP_GAP);
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${Math.max(0, fitsBelow ? point.y + TOOLTIP_GAP : point.y - TOOLTIP_GAP - offsetHeight)}px`;
}
