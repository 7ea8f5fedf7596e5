/* The head of the page: what was recorded, what is selected of it, and why stacks are bad. */
/* global SAMPLED, amount, byId, count, countsOf, element, percent */
/* exported showAbout, showFindings, showScope */
"use strict";

/** @param {Profile} profile */
function showAbout({ about, excerpts }) {
  document.title = `${about.title} – flame graph`;
  byId("title").textContent = about.title;
  byId("command").textContent = byId("command").title = about.command;
  byId("facts").append(...about.facts.map(({ text, grade }) => element("li", grade, text)));
  const files = new Set(excerpts.map(({ file }) => file)).size;
  if (files) byId("facts").append(element("li", "", `this page holds source from ${count(files, "file")}`));
}

/** @param {Finding} finding */
function describeFinding({ share, title, detail, buildId, remedies }) {
  /** @type {(label: string, text: string) => HTMLElement} */
  const labelled = (label, text) => element("p", "", element("b", "", `${label} `), text);
  return element("li", "", element("span", "share", share), element(
    "div", "",
    element("strong", "", title),
    element("p", "", detail || ""),
    ...(buildId ? [labelled("Wanted", `build-id ${buildId}`)] : []),
    ...remedies.map((text, index) => labelled(index ? "or" : "Fix", text)),
    remedies.length ? "" : element("p", "", "No remedy is known.")
  ));
}

/** @param {Profile} profile */
function showFindings({ about, findings }) {
  if (!findings.length) return;
  const details = /** @type {HTMLDetailsElement} */ (byId("findings"));
  const [{ title, share }, ...others] = findings;
  const more = others.length ? `, and ${count(others.length, "more finding")}` : "";
  details.append(
    element("summary", "", element("b", "", "What to mend: "), `${title} (${share} of samples)${more}`),
    Object.assign(element("ol", "", ...findings.map(describeFinding)), { tabIndex: 0 })
  );
  details.hidden = false;
  details.open = about.facts.some(({ grade }) => grade === "bad");
}

/**
 * Says what the page's shares are of.
 * @param {Tally} tally
 * @param {string[]} limits in words
 */
function showScope(tally, limits) {
  const { measure, weights, profile } = tally;
  const whole = measure.series.reduce((sum, series) => sum + profile.seriesWeights[series], 0);
  const counts = countsOf(tally, (sums) => sums.all);
  const quantity = `${amount(weights.all, measure)} of ${measure.noun}${counts && ` (${counts})`}`;
  byId("scope").replaceChildren(
    "100% is ",
    element("b", "", [quantity, ...limits].join(" ")),
    limits.length ? `: ${percent(weights.all, whole)} of the recording's` : ""
  );
  /* Where there are samples, the first fact begins with their number. */
  const chosen = limits.length && profile.seriesWeights[SAMPLED] ? tally.sums("samples", [SAMPLED]) : null;
  const part = chosen ? `${chosen.all.toLocaleString("en")} of ` : "";
  byId("facts").children[0].textContent = `${part}${profile.about.facts[0].text}`;
}
