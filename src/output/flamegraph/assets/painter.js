/* Draws boxes on a canvas that is only as tall as the window, and finds the box under a point. */
/* exported Painter */
"use strict";

const ROW_HEIGHT = 20;
const LEAST_WIDTH = 0.5;
const LEAST_TEXT_WIDTH = 26;
const TEXT_INSET = 5;
const KINDS = ["program", "library", "kernel", "inline", "jit", "marker", "thread"];

/* "std::vector<a::b>::clear" as "clear": the end of a name says the most. */
function unqualified(name) {
  let start = 0;
  let depth = 0;
  for (let i = 0; i < name.length && !name.startsWith("operator", i); i++) {
    depth += "<({[".includes(name[i]) - ">)}]".includes(name[i]);
    if (!depth && name.startsWith("::", i)) start = i + 2;
  }
  return name.slice(start) || name;
}

class Painter {
  constructor(scroller, extent, canvas) {
    Object.assign(this, { scroller, extent, canvas });
    this.context = canvas.getContext("2d");
    this.rows = []; // for each depth, {box, x, width} from left to right
    this.textWidths = new Map();
  }

  /* `zoomed` takes the whole width. With `isFlipped`, the root is at the bottom. */
  layOut(zoomed, isFlipped) {
    Object.assign(this, { zoomed, isFlipped, width: this.extent.clientWidth, rows: [] });
    const scale = this.width / (zoomed.weight || 1);
    for (let box = zoomed; box; box = box.parent) this.rows[box.depth] = [{ box, x: 0, width: this.width }];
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
    this.extent.style.height = `${this.height}px`;
  }

  /* From the top of the canvas. */
  topOf(depth) {
    const offset = depth * ROW_HEIGHT;
    return (this.isFlipped ? this.height - offset - ROW_HEIGHT : offset) - this.scroller.scrollTop;
  }

  /* Scrolls as little as it takes to show that depth, and up to `spare` more beyond it. */
  reveal(depth, spare = 0) {
    for (const each of [Math.min(depth + spare, this.rows.length - 1), depth]) {
      const top = this.topOf(each);
      this.scroller.scrollTop += Math.min(top, 0) + Math.max(top + ROW_HEIGHT - this.scroller.clientHeight, 0);
    }
  }

  boxAt(x, y) {
    const offset = y + this.scroller.scrollTop;
    const row = this.rows[Math.floor((this.isFlipped ? this.height - offset : offset) / ROW_HEIGHT)] || [];
    const found = row.find((item) => x >= item.x && x < item.x + item.width);
    return found ? found.box : null;
  }

  /* Where a box is in the window, or null if it is too narrow to be drawn. */
  locate(box) {
    const item = (this.rows[box.depth] || []).find((each) => each.box === box);
    const { left, top } = this.canvas.getBoundingClientRect();
    return item ? { x: left + item.x + item.width / 2, y: top + this.topOf(box.depth) + ROW_HEIGHT / 2 } : null;
  }

  /* Boxes whose function is not `isLit` are dimmed, and `outlined` gets a frame. */
  paint(isLit, outlined) {
    const { canvas, context } = this;
    const height = this.scroller.clientHeight;
    const ratio = window.devicePixelRatio;
    canvas.width = Math.round(this.width * ratio);
    canvas.height = Math.round(height * ratio);
    canvas.style.height = `${height}px`;
    context.scale(ratio, ratio);
    context.textBaseline = "middle";
    context.textRendering = "optimizeSpeed"; // without ligatures

    const style = getComputedStyle(canvas);
    this.font = `12px ${style.fontFamily}`;
    this.colours = Object.fromEntries([...KINDS, "ink"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.rows.forEach((row, depth) => {
      const top = this.topOf(depth);
      if (top <= -ROW_HEIGHT || top >= height) return;
      for (const item of row) {
        const strength = !isLit(item.box.func) ? 0.22 : depth < this.zoomed.depth ? 0.55 : 1;
        this.paintBox(item, top, strength, item.box === outlined);
      }
    });
  }

  paintBox({ box: { func }, x, width }, top, strength, isOutlined) {
    const { context } = this;
    const inner = width > 3 ? width - 1 : width * 0.8;
    context.globalAlpha = strength * (func.isInferred ? 0.4 : 1 - ((func.rank * 7) % 5) * 0.06);
    context.fillStyle = this.colours[func.kind];
    context.beginPath();
    if (width > 6 && context.roundRect) context.roundRect(x, top, inner, ROW_HEIGHT - 1, 3);
    else context.rect(x, top, inner, ROW_HEIGHT - 1);
    context.fill();
    if (isOutlined) {
      context.globalAlpha = 1;
      context.strokeStyle = this.colours.ink;
      context.lineWidth = 1.5;
      context.stroke();
    }
    if (width < LEAST_TEXT_WIDTH) return;
    context.globalAlpha = Math.min(1, strength + 0.25);
    context.fillStyle = this.colours.ink;
    context.font = func.isInferred ? `italic ${this.font}` : this.font;
    const whole = this.fit(func.shortName, inner - 2 * TEXT_INSET);
    const text = whole === func.shortName ? whole : this.fit(unqualified(func.shortName), inner - 2 * TEXT_INSET);
    context.fillText(text, x + TEXT_INSET, top + ROW_HEIGHT / 2);
  }

  /* Cuts by the widths of single characters, which are measured once each. */
  fit(text, room) {
    const widthOf = (character) => {
      if (!this.textWidths.has(character)) this.textWidths.set(character, this.context.measureText(character).width);
      return this.textWidths.get(character);
    };
    let used = 0;
    let kept = 0;
    for (const character of text) {
      used += widthOf(character);
      if (used > room) return kept > 1 ? `${text.slice(0, kept)}…` : "";
      if (used + widthOf("…") <= room) kept += character.length;
    }
    return text;
  }
}
