// Puts the program in the launcher's place, so that commands and git hooks do not wait for Node.js
// to start. Wherever this does not run or fails, the launcher stays and works.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { find } = require("./program.cjs");

// Other package managers, and npm on Windows, may hand the launcher's path to `node`.
const isLinkedDirectly =
  process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/");
const program = find();

if (program && isLinkedDirectly) {
  const launcher = path.join(__dirname, "git-board");
  const draft = `${launcher}.new`;
  try {
    fs.linkSync(program, draft);
    fs.renameSync(draft, launcher);
  } catch {
    // This file system has no hard links.
  }
  fs.rmSync(draft, { force: true });
}
