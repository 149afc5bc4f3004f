// Adds our reporter and the focus to Vitest's arguments.
"use strict";
const { focus } = require("./records.cjs");

const takesValue =
  /^(-c|-r|--(config|root|dir|project|reporter|mode|environment|pool|retry|bail))$/;

function start() {
  const args = process.argv.slice(2);
  const has = (/** @type {RegExp} */ flag) => args.some((arg) => flag.test(arg));
  const words = args.filter(
    (arg, at) => !arg.startsWith("-") && !takesValue.test(args[at - 1] || ""),
  );
  if (/^(bench|list|init|typecheck)$/.test(words[0] || "")) return;

  // Vitest would load a reporter's file through Vite, where a project's settings and plug-ins can
  // fail on it. A data URL goes straight to Node.js.
  Object.assign(globalThis, { tollgateReporter: require("./vitest_reporter.cjs") });
  const added = ["--reporter=data:text/javascript,export%20default%20tollgateReporter"];
  // A reporter among the arguments replaces the usual one.
  if (!has(/^--reporters?(=|$)/)) added.unshift("--reporter=default");
  if (!has(/^--bail(=|$)/)) added.push("--bail=0");

  // Filters add up, so beside one of the command's own they would run tests that it leaves out.
  if (focus && words.every((word) => word === "run")) {
    added.push(...focus);
    if (!has(/^--pass-?[wW]ith/)) added.push("--passWithNoTests");
  }
  const end = args.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end + 2, 0, ...added);
}

module.exports = { start };
