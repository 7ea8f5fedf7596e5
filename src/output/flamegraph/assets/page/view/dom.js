/* Names from the recording enter the page only through element() or a text property, and so only as text. */
/* exported byId, element, grid, prepareCanvas, cssColour, fitText */
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(string | Node)[]} content
 */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/** @type {(className: string, rows: string[][]) => HTMLElement} */
const grid = (className, rows) => element("table", className, ...rows.map((cells) => (
  element("tr", "", ...cells.map((text) => element("td", "", text)))
)));

/**
 * Clears a canvas and gives it a size, in the page's pixels.
 * @param {HTMLElement} target
 * @param {number} width
 * @param {number} height
 */
function prepareCanvas(target, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  return Object.assign(context, { textRendering: "optimizeSpeed" }); // without ligatures
}

/** @param {string} name */
function cssColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @type {Map<string, number>} */
const characterWidths = new Map();

/**
 * Cuts by the widths of single characters, which are measured once each.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fitText(context, text, room) {
  /** @param {string} character */
  const widthOf = (character) => {
    const width = characterWidths.get(character) || context.measureText(character).width;
    characterWidths.set(character, width);
    return width;
  };
  let used = 0;
  let kept = 0;
  for (const character of text) {
    used += widthOf(character);
    if (used > room) return kept > 1 ? `${text.slice(0, kept)}…` : "";
    if (used + widthOf("…") <= room) kept += character.length;
  }
  return text;
}
