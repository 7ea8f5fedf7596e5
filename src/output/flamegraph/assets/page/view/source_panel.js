/* The source of the chosen function, under the graph. */
/* global byId, element, percent */
/* exported showSource */
"use strict";

/**
 * @param {Source} source
 * @param {?Func} func
 * @param {Tally} tally
 */
function showSource(source, func, tally) {
  const panel = byId("source");
  const parts = func && source.functions.has(func) ? source.of(func, tally) : [];
  const peak = parts.flatMap(({ weighed }) => Array.from(weighed.values()))
    .reduce((most, { total }) => Math.max(most, total), 0);
  /** @type {(weight: number) => HTMLElement} */
  const share = (weight) => element("td", "", weight ? percent(weight, tally.weights.all) : "");
  panel.hidden = !parts.length;
  panel.replaceChildren(...parts.map(({ excerpt: { file, doubt, firstLine, lines }, weighed }) => {
    const titles = [tally.selfLabel, "Total", "Line", `${file}${doubt && ` ${doubt}`}`];
    const rows = lines.map((text, index) => {
      const { self, total } = weighed.get(firstLine + index) || { self: 0, total: 0 };
      const cells = [String(firstLine + index), text].map((cell) => element("td", "", cell));
      const row = element("tr", total && total === peak ? "hottest" : "", share(self), share(total), ...cells);
      row.style.setProperty("--share", `${(100 * total) / (peak || 1)}%`);
      return row;
    });
    return element("table", "", element("tr", "", ...titles.map((title) => element("th", "", title))), ...rows);
  }));
  const hottest = panel.querySelector(".hottest");
  if (!hottest) return;
  const middle = panel.getBoundingClientRect().top + panel.clientHeight / 2;
  panel.scrollTop += hottest.getBoundingClientRect().top - middle;
}
