/* Zoom and search for the SVG flame graph. Positions and widths are in per cent of the whole. */
"use strict";

const NARROW = 2;
const ROUNDING = 0.0001;

const boxes = Array.from(document.getElementById("boxes").children, (element) => ({
  element,
  name: element.firstChild.textContent.split("\n")[0].toLowerCase(),
  x: parseFloat(element.getAttribute("x")),
  y: parseFloat(element.getAttribute("y")),
  width: parseFloat(element.getAttribute("width")),
}));
const searchButton = document.getElementById("search");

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
}

/* The width that the boxes cover together. */
function coverage(matches) {
  let covered = 0;
  let end = 0;
  for (const box of matches.sort((a, b) => a.x - b.x)) {
    covered += Math.max(0, box.x + box.width - Math.max(box.x, end));
    end = Math.max(end, box.x + box.width);
  }
  return covered;
}

function search(text) {
  const isMatch = (box) => box.name.includes(text.toLowerCase());
  for (const box of boxes) box.element.classList.toggle("unmatched", !isMatch(box));
  searchButton.textContent = text ? `${text}: ${coverage(boxes.filter(isMatch)).toFixed(1)}%` : "Search";
}

for (const box of boxes) box.element.addEventListener("click", () => zoom(box));
searchButton.addEventListener("click", () => search(prompt("Search for") || ""));
window.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  zoom(boxes[0]);
  search("");
});
search("");
