/* The frames that a search finds, and the rows whose stacks hold one. */
/* global ROOT, search */
/* exported Matches */
"use strict";

class Matches {
  /**
   * @param {Profile} profile
   * @param {string} text
   */
  constructor(profile, text) {
    const { matches, note } = search(text, profile.frames.map(({ func, file, line }) => {
      const isThread = func.kind === "thread";
      return {
        name: isThread ? "" : func.name,
        shortName: func.shortName,
        binary: func.binary,
        thread: isThread && func.id !== ROOT ? func.name : "",
        line: file && `${file}:${line}`,
      };
    }));
    this.note = note;
    this.frames = matches;
    /** @type {Set<Func>} the plain functions of those frames */
    this.functions = new Set(profile.frames.filter((_, frame) => matches[frame]).map(({ func }) => func.plain));
    /** @type {Set<Func>} those that have other frames too */
    this.inPart = new Set(profile.frames.filter((_, frame) => !matches[frame]).map(({ func }) => func.plain));

    const { count, frames, ends, firstRows } = profile.nodes;
    this.rows = new Uint8Array(profile.rows.count);
    for (let node = ROOT + 1; node < count;) {
      if (matches[frames[node]]) this.rows.fill(1, firstRows[node], profile.endRow(node));
      node = matches[frames[node]] ? ends[node] : node + 1;
    }
  }

  /** @param {Sums} sums */
  total(sums) {
    return this.rows.reduce((sum, isMatch, row) => (isMatch ? sum + sums.between(row, row + 1) : sum), 0);
  }

  /** @param {Box} box */
  holds({ func, parts, tally }) {
    if (!this.functions.has(func.plain)) return false;
    const { frames } = tally.profile.nodes;
    return !this.inPart.has(func.plain) || parts.some((node, i) => i % 3 === 0 && this.frames[frames[node]]);
  }
}
