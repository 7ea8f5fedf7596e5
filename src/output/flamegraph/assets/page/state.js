/* All that the reader chooses is one set of strings, kept in the address after "#", so that a view can be sent
 * on, and Back undoes a step. An empty string is the default. */
/* global seconds */
/* exported addressOf, formatSpan, parseSpan, stateOf */
"use strict";

const STATE_KEYS = /** @type {const} */ (
  ["weight", "thread", "time", "window", "view", "focus", "zoom", "search", "order", "flip", "lanes", "theme"]
);

/** @typedef {(typeof STATE_KEYS)[number]} StateKey */
/** @typedef {Record<StateKey, string>} State */

/** @param {string} address */
function stateOf(address) {
  const parameters = new URLSearchParams(address.slice(1));
  return /** @type {State} */ (Object.fromEntries(STATE_KEYS.map((key) => [key, parameters.get(key) || ""])));
}

/** @param {State} state */
function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`.replace(/%2C/g, ",");
}

/** @param {Span} span */
function formatSpan({ from, to }) {
  return `${seconds(from)},${seconds(to)}`;
}

/**
 * @param {string} text
 * @returns {?Span}
 */
function parseSpan(text) {
  const [from, to] = text.split(",").map((part) => Math.round(Number(part) * 1e9));
  return from >= 0 && from < to && to <= Number.MAX_SAFE_INTEGER ? { from, to } : null;
}
