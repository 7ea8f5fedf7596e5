/* The data that page.c embeds. */
/* exported Unpacker, SAMPLED, RUNNING, BLOCKED, PREEMPTED, BEFORE, AFTER */
"use strict";

/* A row's series, as in enum flame_series. */
const SAMPLED = 0;
const RUNNING = 1;
const BLOCKED = 2;
const PREEMPTED = 3;
const BEFORE = 4;
const AFTER = 5;

/**
 * @typedef {object} About
 * @property {string} title
 * @property {string} command
 * @property {{text: string, grade: string}[]} facts
 * @property {Measure[]} measures
 * @property {number} firstMeasure
 * @property {boolean} isClock whether a sample's weight is the time that it stands for
 */

/**
 * What the widths of boxes can stand for.
 * @typedef {object} Measure
 * @property {string} key
 * @property {string} label
 * @property {string} noun
 * @property {string} unit "nanoseconds", "events" or "samples"
 * @property {number} scale weights count this much for each of their unit
 * @property {number[]} series those that it adds up
 */

/** @typedef {{share: string, title: string, detail: ?string, buildId: ?string, remedies: string[]}} Finding */
/** @typedef {{file: string, doubt: string, firstLine: number, lines: string[]}} Excerpt of a source file */

/**
 * Names are numbers of `texts`.
 * @typedef {object} PageData
 * @property {About} about
 * @property {Finding[]} findings
 * @property {Excerpt[]} excerpts
 * @property {[number, boolean, boolean, boolean][]} verdicts by function, in a comparison: see Verdict
 * @property {string[]} texts
 * @property {[number, number, number, string, boolean][]} functions name, short name, binary, kind, is inferred
 * @property {number[]} frames function, file and line of each
 * @property {[number, number][]} threads name and tid
 * @property {{nodes: number, rows: number, moments: number}} counts
 * @property {string} rows packed; see packed.h
 * @property {string} moments packed; see packed.h
 */

const PACKED_BASE = 31;
const LAST_DIGITS = "=".charCodeAt(0);
const LEADING_DIGITS = "]".charCodeAt(0);

/* Reads the numbers that packed.h writes. */
class Unpacker {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.position = 0;
  }

  unsigned() {
    for (let value = 0, scale = 1; ; scale *= PACKED_BASE) {
      const code = this.text.charCodeAt(this.position++);
      if (code >= LEADING_DIGITS) value += (code - LEADING_DIGITS) * scale;
      else return value + (code - LAST_DIGITS) * scale;
    }
  }

  signed() {
    const value = this.unsigned();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}
