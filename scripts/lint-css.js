// Checks style sheets against the CSS grammar: their syntax, and each property's name and value.
/* eslint-env node */
"use strict";
const fs = require("fs");
const csstree = require("css-tree");

for (const file of process.argv.slice(2)) {
  const complain = (line, message) => {
    console.error(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const onParseError = (error) => complain(error.line, error.message);
  const sheet = csstree.parse(fs.readFileSync(file, "utf8"), { positions: true, onParseError });
  for (const node of csstree.findAll(sheet, (each) => each.type === "Declaration")) {
    // css-tree cannot judge a value that is computed.
    const isComputed = /\b(var|min|max|clamp)\(/.test(csstree.generate(node.value));
    if (node.property.startsWith("--") || isComputed) continue;
    const { error } = csstree.lexer.matchDeclaration(node);
    if (error) complain(node.loc.start.line, `${node.property}: ${error.message}`);
  }
}
