/* What a page that compares two sides says in place of shares. */
/* global amount, byId, element, grid, percent */
/* exported changeColumns, describeChange, growth, showComparedScope */
"use strict";

const MANY_TIMES = 10;

/** @type {(part: number, whole: number) => string} */
const signedPercent = (part, whole) => `${part < 0 ? "−" : part > 0 ? "+" : ""}${percent(Math.abs(part), whole)}`;

/** @param {number[]} sides the weights before and after */
function growth([before, after]) {
  if (!before || !after) return after ? "new" : before ? "gone" : "";
  if (after >= MANY_TIMES * before) return `×${Math.round(after / before)}`;
  return `${after < before ? "−" : "+"}${((100 * Math.abs(after - before)) / before).toFixed(1)}%`;
}

/**
 * @param {Box} box
 * @param {Figure[]} figures
 */
function describeChange({ func, tally }, figures) {
  const rows = figures.map(({ label, addUp }) => {
    const sides = tally.sides.map(addUp);
    return [label, growth(sides), sides.map((weight) => amount(weight, tally.measure)).join(" → ")];
  });
  return [
    element("div", "caption", `Change in ${tally.measure.noun}`),
    grid("figures", rows),
    element("div", "note", tally.profile.verdicts[func.id].words),
  ];
}

/**
 * @param {Tally} tally
 * @returns {Column[]} self and total
 */
function changeColumns(tally) {
  const [before, after] = tally.sides.map((sums) => tally.byFunction(sums));
  return /** @type {const} */ (["self", "total"]).map((key) => {
    const changes = after[key].map((weight, id) => weight - before[key][id]);
    return {
      sizes: changes.map(Math.abs),
      cell: ({ id }) => {
        const text = signedPercent(changes[id], tally.sides[0].all);
        const direction = changes[id] > 0 ? "grown" : "shrunk";
        return tally.profile.verdicts[id][key] ? element("td", direction, `${text}*`) : element("td", "", text);
      },
    };
  });
}

/** @param {Tally} tally */
function showComparedScope({ measure, sides: [before] }) {
  byId("scope").replaceChildren(
    "Widths are ",
    element("b", "", measure.series.length > 1 ? "before and after together" : `as ${measure.key}`),
    `. The table's changes are shares of the ${amount(before.all, measure)} before; * is significant.`
  );
}
