// A Vitest reporter that writes records. The built-in JSON one leaves unhandled errors out.
"use strict";
const { focus, record } = require("./records.cjs");

/**
 * @typedef {{name?: string, message?: string, stack?: string, diff?: string, VITEST_TEST_PATH?: string}} Failure
 * @typedef {{name: string, tasks?: Task[], result?: {state: string, errors?: Failure[]}}} Task
 * @typedef {Task & {filepath: string}} TestFile
 */

module.exports = class {
  folder = process.cwd();

  /** @param {{config: {coverage?: {thresholds?: object}}}} vitest */
  onInit({ config }) {
    record("running", this.folder, "Vitest");
    // Vitest 1 and 2 tell no reporter when they find no test to run.
    process.on("exit", (status) => status === 0 && record("finished", this.folder));
    // A few files cannot reach the coverage that is asked of all.
    if (focus && config.coverage) delete config.coverage.thresholds;
  }

  /**
   * Vitest 3 and later call this.
   * @param {{task: TestFile}[]} modules
   * @param {Failure[]} errors
   */
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((it) => it.task),
      errors,
    );
  }

  /**
   * Vitest 3 and earlier call this.
   * @param {TestFile[]} files
   * @param {Failure[]} errors
   */
  onFinished(files = [], errors = []) {
    for (const file of files) recordTask(file.filepath, file, []);
    for (const error of errors)
      record("error", error?.VITEST_TEST_PATH || this.folder, "", describe(error));
    record("finished", this.folder);
  }
};

/**
 * @param {string} file
 * @param {Task} task
 * @param {string[]} names
 */
function recordTask(file, task, names) {
  const state = task.result?.state;
  const output = (task.result?.errors || []).map(describe).join("\n");
  if (task.tasks) {
    // A file that cannot be loaded, or a hook that fails, has errors of its own.
    if (state === "fail" && output) record("error", file, "", output);
    for (const child of task.tasks) recordTask(file, child, [...names, child.name]);
  } else {
    const kind = state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped";
    record(kind, file, names.join(" > "), output);
  }
}

/** @param {Failure | undefined} error */
function describe(error) {
  const frames = String(error?.stack || "").split("\n");
  const trace = frames.filter((line) => /^\s+at /.test(line) && !line.includes("/node_modules/"));
  return [`${error?.name || "Error"}: ${error?.message}`, error?.diff, ...trace]
    .filter(Boolean)
    .join("\n");
}
