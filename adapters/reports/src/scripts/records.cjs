// Writes the records of this process, and says which files the run is to focus on.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = path.dirname(__dirname);
const tree = fs.realpathSync(fs.readFileSync(path.join(folder, "tree"), "utf8"));
/** The start of a file name that no other process has. */
const stem = path.join(folder, "records", `${Date.now()}-${process.pid}`);

/**
 * @param {"passed" | "failed" | "skipped" | "error" | "running" | "finished"} kind
 * @param {string} file
 */
function record(kind, file, name = "", output = "") {
  const suite = path.relative(tree, file) || ".";
  // JSON allows half of a surrogate pair, but UTF-8 does not.
  const [whole, short] = [name, output.slice(0, 20000)].map((it) => Buffer.from(it).toString());
  try {
    fs.appendFileSync(
      `${stem}.jsonl`,
      `${JSON.stringify({ kind, suite, name: whole, output: short })}\n`,
    );
  } catch {
    // A full disk must not fail the tests.
  }
}

const focus = process.env.TOLLGATE_FOCUS_FILES?.split("\n").map((file) => path.resolve(tree, file));

module.exports = { focus, record, stem };
