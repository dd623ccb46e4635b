// Usage, at the top of the checkout: node .ci/npm/stage.cjs PROFILE FOLDER
//
// Lays out two packages in FOLDER for `npm pack`: this platform's, with the program that Cargo has
// built, and `git-board`, which depends on every platform's.
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { fileName, packageName, platform } = require("./program.cjs");

/** The platforms that .github/workflows/release.yml builds for. */
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const [profile, stage] = process.argv.slice(2);
if (!profile || !stage) throw new Error("name a Cargo profile and a folder");
if (!PLATFORMS.includes(platform)) throw new Error(`${platform} is not among the platforms`);

/**
 * @type {{
 *   target_directory: string,
 *   packages: [{ version: string, description: string, license: string, keywords: string[] }],
 * }}
 */
const cargo = JSON.parse(
  execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { encoding: "utf8" }),
);
const [{ version, description, license, keywords }] = cargo.packages;
// npm takes a package from a workflow only if it names the repository that the workflow is in.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: project } = process.env;
const repository = project && { type: "git", url: `git+${server}/${project}.git` };

/**
 * @param {string} folder
 * @param {object} manifest The fields of package.json that are this package's own.
 * @param {Record<string, string>} files The source of each file, by its name in the package.
 */
function layOut(folder, manifest, files) {
  fs.mkdirSync(folder);
  const licences = { "LICENSE-APACHE": "LICENSE-APACHE", "LICENSE-MIT": "LICENSE-MIT" };
  for (const [name, source] of Object.entries({ ...licences, ...files })) {
    fs.copyFileSync(source, path.join(folder, name));
  }
  const whole = { ...manifest, version, license, repository };
  fs.writeFileSync(path.join(folder, "package.json"), `${JSON.stringify(whole, null, 2)}\n`);
}

layOut(
  path.join(stage, packageName),
  {
    name: packageName,
    description: `The git-board program for ${platform}. Install git-board instead.`,
    os: [process.platform],
    cpu: [process.arch],
    libc: process.platform === "linux" ? ["glibc"] : undefined,
    preferUnplugged: true,
  },
  { [fileName]: path.join(cargo.target_directory, profile === "dev" ? "debug" : profile, fileName) },
);
layOut(
  path.join(stage, "git-board"),
  {
    name: "git-board",
    description,
    keywords,
    bin: { "git-board": "git-board" },
    scripts: { postinstall: "node postinstall.cjs" },
    engines: { node: ">=18" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((it) => [`git-board-${it}`, version])),
  },
  {
    "README.md": "README.md",
    "git-board": path.join(__dirname, "launcher.cjs"),
    "postinstall.cjs": path.join(__dirname, "postinstall.cjs"),
    "program.cjs": path.join(__dirname, "program.cjs"),
  },
);
