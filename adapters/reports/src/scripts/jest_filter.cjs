// Jest's `--filter`, which keeps those of the command's own test files that are in the focus.
"use strict";
const { focus } = require("./records.cjs");

module.exports = async (/** @type {string[]} */ files) => {
  const kept = files.filter((file) => !focus || focus.includes(file));
  const wantsPaths = parseInt(process.env.TOLLGATE_JEST_VERSION || "", 10) >= 30;
  return { filtered: wantsPaths ? kept : kept.map((test) => ({ test })) };
};
