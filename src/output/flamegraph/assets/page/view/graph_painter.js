/* Draws boxes on a canvas that is only as tall as the window, and finds the box under a point. */
/* global byId, cssColour, fitText, growth, percent, prepareCanvas, splitScope */
/* exported GraphPainter */
"use strict";

const ROW_HEIGHT = 20;
const LEAST_WIDTH = 0.5;
const LEAST_TEXT_WIDTH = 26;
const TEXT_INSET = 5;
const UNSURE_STRENGTH = 0.35;
const GRAPH_COLOURS = "program library kernel inline jit marker state thread grown shrunk ink".split(" ");

/** @typedef {{box: Box, x: number, width: number}} PlacedBox */

class GraphPainter {
  constructor() {
    this.scroller = byId("scroller");
    this.canvas = byId("canvas");
    /** @type {PlacedBox[][]} for each depth, from left to right */
    this.rows = [];
    this.zoomedDepth = 0;
    this.isFlipped = false;
    this.width = 0;
    this.height = 0;
    /** @type {Record<string, string>} */
    this.colours = {};
  }

  /**
   * @param {Box} zoomed takes the whole width
   * @param {boolean} isFlipped puts the root at the bottom
   */
  layOut(zoomed, isFlipped) {
    this.rows = [];
    this.zoomedDepth = zoomed.depth;
    this.isFlipped = isFlipped;
    this.width = byId("extent").clientWidth;
    const scale = this.width / (zoomed.weight || 1);
    for (let box = /** @type {?Box} */ (zoomed); box; box = box.parent) {
      this.rows[box.depth] = [{ box, x: 0, width: this.width }];
    }
    for (let depth = zoomed.depth; depth < this.rows.length; depth++) {
      const row = [];
      for (const { box: parent } of this.rows[depth]) {
        for (const box of parent.children) {
          const width = box.weight * scale;
          if (width >= LEAST_WIDTH) row.push({ box, x: (box.start - zoomed.start) * scale, width });
        }
      }
      if (row.length) this.rows.push(row);
    }
    this.height = Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight);
    byId("extent").style.height = `${this.height}px`;
  }

  /**
   * From the top of the canvas.
   * @param {number} depth
   */
  topOf(depth) {
    const offset = depth * ROW_HEIGHT;
    return (this.isFlipped ? this.height - offset - ROW_HEIGHT : offset) - this.scroller.scrollTop;
  }

  /**
   * Scrolls as little as it takes to show that depth, and up to `spare` more beyond it.
   * @param {number} depth
   */
  reveal(depth, spare = 0) {
    for (const each of [Math.min(depth + spare, this.rows.length - 1), depth]) {
      const top = this.topOf(each);
      this.scroller.scrollTop += Math.min(top, 0) + Math.max(top + ROW_HEIGHT - this.scroller.clientHeight, 0);
    }
  }

  /** @param {Point} point */
  boxAt(point) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = point.x - left;
    const offset = point.y - top + this.scroller.scrollTop;
    const row = this.rows[Math.floor((this.isFlipped ? this.height - offset : offset) / ROW_HEIGHT)] || [];
    const found = row.find((item) => x >= item.x && x < item.x + item.width);
    return found ? found.box : null;
  }

  /**
   * @param {Box} box
   * @returns {?Point} null if the box is not drawn
   */
  locate(box) {
    const item = (this.rows[box.depth] || []).find((each) => each.box === box);
    const { left, top } = this.canvas.getBoundingClientRect();
    return item ? { x: left + item.x + item.width / 2, y: top + this.topOf(box.depth) + ROW_HEIGHT / 2 } : null;
  }

  /**
   * @param {(box: Box) => boolean} isLit other boxes are dimmed
   * @param {?Box} outlined
   */
  paint(isLit, outlined) {
    const height = this.scroller.clientHeight;
    const context = prepareCanvas(this.canvas, this.width, height);
    this.colours = Object.fromEntries(GRAPH_COLOURS.map((name) => [name, cssColour(name)]));
    this.rows.forEach((row, depth) => {
      const top = this.topOf(depth);
      if (top <= -ROW_HEIGHT || top >= height) return;
      for (const { box, x, width } of row) {
        const strength = !isLit(box) ? 0.22 : depth < this.zoomedDepth ? 0.55 : 1;
        const place = new DOMRect(x, top, width > 3 ? width - 1 : width * 0.8, ROW_HEIGHT - 1);
        if (box.tally.profile.isComparison) this.paintChange(context, box, place, strength);
        else this.paintBox(context, box, place, strength);
        if (width >= LEAST_TEXT_WIDTH) this.paintLabel(context, box, place, strength);
        if (box === outlined) this.paintOutline(context, place);
      }
    });
  }

  /** @typedef {(context: CanvasRenderingContext2D, box: Box, place: DOMRect, strength: number) => void} Brush */

  /** @type {Brush} */
  paintBox(context, { func }, place, strength) {
    context.globalAlpha = strength * (func.isInferred ? 0.4 : 1 - ((func.rank * 7) % 5) * 0.03);
    context.fillStyle = this.colours[func.kind];
    traceBox(context, place);
    context.fill();
  }

  /**
   * Growth stands at the right of its box and loss at the left, so that colour is not all that tells them apart.
   * Where a box has room for the change, that is drawn to the graph's scale.
   * @type {Brush}
   */
  paintChange(context, box, place, strength) {
    const [before, after] = box.sides;
    const { isClear } = box.tally.profile.verdicts[box.func.id];
    const width = (place.width * Math.abs(after - before)) / (Math.max(box.weight, before, after) || 1);
    context.globalAlpha = strength;
    context.fillStyle = this.colours.thread;
    traceBox(context, place);
    context.fill();
    context.globalAlpha = strength * (isClear ? 1 : UNSURE_STRENGTH);
    context.fillStyle = after > before ? this.colours.grown : this.colours.shrunk;
    traceBox(context, new DOMRect(after > before ? place.right - width : place.x, place.y, width, place.height));
    context.fill();
  }

  /** @type {Brush} */
  paintLabel(context, box, { x, y, width }, strength) {
    const { func } = box;
    const room = width - 2 * TEXT_INSET;
    const whole = fitText(context, func.shortName, room);
    const text = whole === func.shortName ? whole : fitText(context, splitScope(func.shortName)[1], room);
    context.save();
    context.globalAlpha = Math.min(1, strength + 0.25);
    context.fillStyle = this.colours.ink;
    if (func.isInferred) context.font = `italic ${context.font}`;
    context.fillText(text, x + TEXT_INSET, y + ROW_HEIGHT / 2);
    const figure = text && this.figureOf(box);
    if (figure) {
      const used = context.measureText(text).width;
      if (figure === "gone") context.fillRect(x + TEXT_INSET, y + ROW_HEIGHT / 2, used, 1);
      context.textAlign = "right";
      if (context.measureText(figure).width + TEXT_INSET <= room - used) {
        context.fillText(figure, x + TEXT_INSET + room, y + ROW_HEIGHT / 2);
      }
    }
    context.restore();
  }

  /**
   * What stands at the right of a box. One that fills the width says so if it is not the whole.
   * @param {Box} box
   */
  figureOf(box) {
    const { profile, weights } = box.tally;
    if (profile.isComparison) return growth(box.sides);
    return box.depth <= this.zoomedDepth && box.weight < weights.all ? percent(box.weight, weights.all) : "";
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {DOMRect} place
   */
  paintOutline(context, { x, y, width, height }) {
    context.globalAlpha = 1;
    context.strokeStyle = this.colours.ink;
    context.lineWidth = 2;
    traceBox(context, new DOMRect(x + 1, y + 1, Math.max(width - 2, 0.5), height - 2));
    context.stroke();
  }
}

/**
 * @param {CanvasRenderingContext2D & {roundRect?: (...sizes: number[]) => void}} context
 * @param {DOMRect} place
 */
function traceBox(context, { x, y, width, height }) {
  context.beginPath();
  if (width > 6 && context.roundRect) context.roundRect(x, y, width, height, 3);
  else context.rect(x, y, width, height);
}
