#!/usr/bin/env node
// The npm package's `git-board`: runs the program, and ends as it ends.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { find, packageName } = require("./program.cjs");

/**
 * @param {string} problem
 * @param {string} hint
 * @returns {never}
 */
function fail(problem, hint) {
  console.error(`error: ${problem}\nhint: ${hint}`);
  process.exit(1);
}

const fromSource = "build git-board with Cargo";
const program =
  find() ??
  fail(
    `the package ${packageName}, which holds the program, is not installed`,
    `install again without --omit=optional; if this platform has no package, ${fromSource}`,
  );
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });

// A terminal sends Ctrl-C to the program as well, and `work` stops harder on a second one.
const isOnTerminal = [0, 1, 2].some(isatty);
process.on("SIGINT", () => isOnTerminal || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));

child.on("error", (error) => fail(`cannot run ${program}: ${error.message}`, fromSource));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
