// Runs before every Node.js program of a command, and turns reporting on in Jest and Vitest.
"use strict";
const path = require("path");

const main = process.argv[1] || "";
const jest = /\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test(\.js)?)$/;
const vitest = /\/(\.bin\/vitest|vitest\/vitest\.mjs|vitest\/dist\/cli(-wrapper)?\.js)$/;

// What a runner starts is a worker or part of a test, and must behave as it always does.
if (!process.env.TOLLGATE_IN_RUNNER) {
  if (jest.test(main) || vitest.test(main)) {
    process.env.TOLLGATE_IN_RUNNER = "1";
    try {
      (jest.test(main) ? require("./jest.cjs") : require("./vitest.cjs")).start(main);
    } catch {
      // The tests then run without a report, which is better than failing because of us.
    }
  } else if (process.env.PATH) {
    // This may be a package manager, whose scripts need the shim that has just left PATH.
    const shim = path.join(__dirname, "../shims/node");
    if (!process.env.PATH.split(":").includes(shim))
      process.env.PATH = `${shim}:${process.env.PATH}`;
  }
}
