// Has Jest save its own JSON report, which leaves a project's reporters alone, and records that.
"use strict";
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { focus, record, stem } = require("./records.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages?: string[]}} Test
 * @typedef {{name: string, status: string, message: string, assertionResults: Test[]}} Suite
 */

/** @param {string} main */
function start(main) {
  const args = process.argv.slice(2);
  const has = (/** @type {RegExp} */ flag) => args.some((arg) => flag.test(arg));
  if (has(/^(--(listTests|showConfig|clearCache|version|help|init)|-v|-h)$/)) return;

  // Jest writes no report when it bails out.
  const bails = (/** @type {string | undefined} */ arg) => arg === "-b" || arg === "--bail";
  const kept = args.filter(
    (arg, at) =>
      !bails(arg) && !arg.startsWith("--bail=") && !(bails(args[at - 1]) && /^\d+$/.test(arg)),
  );
  const added = ["--bail=0"];

  const own = args.findIndex((arg) => /^--output-?[fF]ile(=|$)/.test(arg));
  const report = own < 0 ? `${stem}.json` : args[own].replace(/^[^=]*=?/, "") || args[own + 1];
  // A command that wants JSON on its standard output must get it there.
  const writesJson = has(/^--json$/);
  if (own < 0 ? writesJson : !writesJson) return;
  if (own < 0) added.push("--json", `--outputFile=${report}`);

  if (focus && !has(/^--filter(=|$)/)) {
    const { version } = createRequire(fs.realpathSync(main))("jest/package.json");
    process.env.TOLLGATE_JEST_VERSION = version;
    added.push(`--filter=${require.resolve("./jest_filter.cjs")}`);
    if (!has(/^--pass-?[wW]ith/)) added.push("--passWithNoTests");
    if (!has(/^--coverage-?[tT]hreshold/)) added.push("--coverageThreshold={}");
  }
  process.argv.splice(2, args.length, ...added, ...kept);

  const [folder, file] = [process.cwd(), path.resolve(report)];
  const changed = () => (fs.existsSync(file) ? fs.statSync(file).ctimeMs : 0);
  const before = changed();
  record("running", folder, "Jest");
  process.on("exit", () => {
    try {
      if (changed() === before) return;
      JSON.parse(fs.readFileSync(file, "utf8")).testResults.forEach(recordSuite);
      record("finished", folder);
      if (own < 0) fs.unlinkSync(file);
    } catch {
      // With no report, the record above says that Jest did not finish.
    }
  });
}

/** @param {Suite} suite */
function recordSuite(suite) {
  for (const test of suite.assertionResults) {
    const kind = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
    const name = [...test.ancestorTitles, test.title].join(" > ");
    record(kind, suite.name, name, (test.failureMessages || []).join("\n"));
  }
  if (suite.status === "failed" && !suite.assertionResults.some((it) => it.status === "failed")) {
    record("error", suite.name, "", suite.message);
  }
}

module.exports = { start };
