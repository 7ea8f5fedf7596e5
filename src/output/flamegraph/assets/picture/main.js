/* Zoom and search for the SVG flame graph. Positions and widths are in per cent of the whole. The controls are
 * added here, since they would be dead where scripts do not run. */
/* global percent, search */
"use strict";

const NARROW = 2;
const ROUNDING = 0.0001;
const CONTROLS_PLACE = { x: 480, y: 0, width: 706, height: 30 };
const TOOLS_BACKDROP = { class: "paper", y: -2, width: "100%", height: 56 };

/** @param {string} id */
function pictureElement(id) {
  return /** @type {Element} */ (document.getElementById(id));
}

const boxes = Array.from(pictureElement("boxes").children, (element, index) => {
  const texts = Array.from(element.children, (child) => child.textContent || ""); // title, rectangles, label
  const lines = texts[0].split("\n");
  const isThread = element.classList.contains("thread");
  return {
    element,
    lines,
    name: isThread ? "" : lines[0],
    shortName: texts[texts.length - 1],
    binary: element.getAttribute("data-binary") || "",
    thread: isThread && index ? lines[0] : "",
    line: "",
    x: parseFloat(element.getAttribute("x") || ""),
    width: parseFloat(element.getAttribute("width") || ""),
  };
});
/** @typedef {(typeof boxes)[0]} PictureBox */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addHtml(parent, tag, properties) {
  const made = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  return parent.appendChild(Object.assign(/** @type {HTMLElementTagNameMap[Tag]} */ (made), properties));
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function makeSvg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/* Deep stacks make a picture taller than the window, so the tools float over the boxes. */
const tools = pictureElement("tools");
const floating = document.documentElement.appendChild(makeSvg("g", {}));
floating.append(tools);
tools.prepend(makeSvg("rect", TOOLS_BACKDROP));
const toolsTop = tools.getBoundingClientRect().top + window.scrollY;
window.addEventListener("scroll", () => {
  floating.setAttribute("transform", `translate(0 ${Math.max(0, window.scrollY - toolsTop)})`);
});

const controls = addHtml(tools.appendChild(makeSvg("foreignObject", CONTROLS_PLACE)), "div", { id: "controls" });
const matched = addHtml(controls, "output", { id: "matched" });
const field = addHtml(controls, "input", { id: "search", type: "search", placeholder: "Search functions" });
const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom", disabled: true });

/** @param {PictureBox} target */
function zoom(target) {
  const scale = 100 / target.width;
  for (const box of boxes) {
    const left = Math.max(box.x, target.x);
    const width = Math.min(box.x + box.width, target.x + target.width) - left;
    box.element.classList.toggle("hidden", width < ROUNDING);
    box.element.classList.toggle("narrow", width * scale < NARROW);
    box.element.setAttribute("x", `${(left - target.x) * scale}%`);
    box.element.setAttribute("width", `${Math.max(width, 0) * scale}%`);
  }
  reset.disabled = target.width >= 100;
}

/**
 * The width that the boxes cover together.
 * @param {PictureBox[]} found
 */
function coverage(found) {
  let covered = 0;
  let end = 0;
  for (const box of found.sort((a, b) => a.x - b.x)) {
    covered += Math.max(0, box.x + box.width - Math.max(box.x, end));
    end = Math.max(end, box.x + box.width);
  }
  return covered > 100 - ROUNDING ? 100 : covered;
}

function showMatches() {
  const { matches, note } = field.value ? search(field.value, boxes) : { matches: boxes.map(() => true), note: "" };
  boxes.forEach((box, index) => box.element.classList.toggle("unmatched", !matches[index]));
  const share = coverage(boxes.filter((_, index) => matches[index]));
  const mayLack = share < 100 && pictureElement("boxes").classList.contains("pruned");
  const words = `${mayLack ? "at least " : ""}${percent(share, 100)} of all${note && `, ${note}`}`;
  matched.textContent = field.value && words;
}

for (const box of boxes) {
  box.element.addEventListener("click", () => {
    zoom(box);
    pictureElement("details").textContent = box.lines.join(" · "); // a finger gets no tooltip
  });
}
reset.addEventListener("click", () => zoom(boxes[0]));
field.addEventListener("input", showMatches);
window.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== field) {
    event.preventDefault();
    field.select();
  } else if (event.key === "Escape") {
    field.value = "";
    showMatches();
    zoom(boxes[0]);
  }
});
window.addEventListener("load", () => window.scrollTo(0, document.documentElement.scrollHeight)); // to the root
