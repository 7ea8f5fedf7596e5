/* The source that a page carries, with the weight of each line. */
/* global ROOT */
/* exported Source */
"use strict";

/** @typedef {{file: string, line: number, self: number, total: number}} WeighedLine */

/** @type {(excerpt: Excerpt, place: {file: string, line: number}) => boolean} */
const excerptHolds = ({ file, firstLine, lines }, place) => (
  file === place.file && place.line >= firstLine && place.line < firstLine + lines.length
);

class Source {
  /** @param {Profile} profile */
  constructor(profile) {
    /** @type {Map<string, Excerpt[]>} the one that starts last comes first, as it is the innermost */
    this.byFile = new Map();
    for (const excerpt of profile.excerpts.slice().sort((a, b) => b.firstLine - a.firstLine)) {
      this.byFile.set(excerpt.file, [...(this.byFile.get(excerpt.file) || []), excerpt]);
    }
    /** @type {Set<Func>} the plain functions that have some */
    this.functions = new Set(profile.frames.filter((frame) => this.excerptAt(frame)).map(({ func }) => func.plain));
  }

  /** @param {{file: string, line: number}} place */
  excerptAt(place) {
    return (this.byFile.get(place.file) || []).find((excerpt) => excerptHolds(excerpt, place));
  }

  /**
   * A line's total counts each stack once.
   * @param {Func} func
   * @param {Tally} tally
   * @returns {WeighedLine[]}
   */
  static weigh(func, tally) {
    const { profile, weights } = tally;
    const { count, frames, ends, firstRows } = profile.nodes;
    /** @type {Map<string, WeighedLine & {countedUpTo: number}>} */
    const lines = new Map();
    for (let node = ROOT + 1; node < count; node++) {
      if (profile.plainOfFrame[frames[node]] !== func.id) continue;
      const { file, line } = profile.frameOf(node);
      const entry = lines.get(`${line} ${file}`) || { file, line, self: 0, total: 0, countedUpTo: ROOT };
      lines.set(`${line} ${file}`, entry);
      entry.self += tally.self(node, weights);
      if (node < entry.countedUpTo) continue;
      entry.total += weights.between(firstRows[node], profile.endRow(node));
      entry.countedUpTo = ends[node];
    }
    return Array.from(lines.values()).sort((a, b) => a.line - b.line);
  }

  /**
   * The function's excerpts, each with its weighed lines by number.
   * @param {Func} func
   * @param {Tally} tally
   */
  of(func, tally) {
    /** @type {{excerpt: Excerpt, weighed: Map<number, WeighedLine>}[]} */
    const parts = [];
    for (const line of Source.weigh(func, tally)) {
      const part = parts.find(({ excerpt }) => excerptHolds(excerpt, line));
      const excerpt = !part && this.excerptAt(line);
      if (part) part.weighed.set(line.line, line);
      if (excerpt) parts.push({ excerpt, weighed: new Map([[line.line, line]]) });
    }
    return parts;
  }
}
