// Where the program is. npm installs it from the one optional dependency that suits this platform.
"use strict";

const platform = `${process.platform}-${process.arch}`;
const packageName = `git-board-${platform}`;
const fileName = process.platform === "win32" ? "git-board.exe" : "git-board";

/** @returns {string | undefined} The program's path, if its package is installed. */
function find() {
  try {
    return require.resolve(`${packageName}/${fileName}`);
  } catch {
    return undefined;
  }
}

module.exports = { platform, packageName, fileName, find };
