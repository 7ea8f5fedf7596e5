/* What a search finds, the same on the page and in the picture. */
/* exported search */
"use strict";

/**
 * What is shown of one frame. Texts that it lacks are empty.
 * @typedef {{name: string, shortName: string, binary: string, thread: string, line: string}} Subject
 */

/**
 * One way to read what was typed. `words` tell the reader that it was taken.
 * @typedef {{words: string, test: (subject: Subject) => boolean}} Reading
 */

/** @type {(pattern: RegExp, words: string) => Reading} */
const inNames = (pattern, words) => ({
  words,
  test: ({ name, shortName }) => name !== "" && (pattern.test(name) || (shortName !== name && pattern.test(shortName))),
});

/**
 * Groups of readings, of which the first that finds anything counts. A part of a binary's name comes late:
 * "read" is not meant to find all of libpthread.
 * @param {string} text
 * @returns {Reading[][]}
 */
function literalReadings(text) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/…/g, ".*"); // as a label was cut
  /** @type {(whole: RegExp, line: RegExp) => Reading[]} */
  const inPlaces = (whole, line) => [
    { words: "binaries", test: (subject) => subject.binary !== "" && whole.test(subject.binary) },
    { words: "thread names", test: (subject) => subject.thread !== "" && whole.test(subject.thread) },
    { words: "source lines", test: (subject) => subject.line !== "" && line.test(subject.line) },
  ];
  const anywhere = new RegExp(literal, "i");
  const whole = new RegExp(`^${literal}$`, "i");
  return [
    [inNames(anywhere, "functions"), ...inPlaces(whole, new RegExp(`(^|/)${literal}(:\\d+)?$`, "i"))],
    inPlaces(anywhere, new RegExp(`${literal}[^/]*$`, "i")),
  ];
}

/**
 * Text is sought as typed, and only if nothing holds it as a regular expression. "/text/" is always one, and
 * "[text]" never: that is how markers and unnamed code are written.
 * @param {string} typed
 * @param {Subject[]} subjects
 * @returns {{matches: boolean[], note: string}} `note` says how the text was taken, unless as part of a name
 */
function search(typed, subjects) {
  const text = typed.trim() || typed;
  const forced = /^\/(.+)\/$/.exec(text);
  const nothing = subjects.map(() => false);
  for (const group of forced ? [] : literalReadings(text)) {
    const taken = group.filter(({ test }) => subjects.some(test));
    if (!taken.length) continue;
    const words = taken.map((reading) => reading.words).join(" and ");
    const matches = subjects.map((subject) => taken.some(({ test }) => test(subject)));
    return { matches, note: words === "functions" ? "" : `found in ${words}` };
  }
  if (/^\[[^\]]*\]?$/.test(text)) return { matches: nothing, note: "not found" };
  try {
    const matches = subjects.map(inNames(new RegExp(forced ? forced[1] : text, "i"), "").test);
    return { matches, note: matches.includes(true) ? "taken as a regular expression" : "not found" };
  } catch (error) {
    return { matches: nothing, note: "not found, and not a valid regular expression" };
  }
}
