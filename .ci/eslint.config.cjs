// For the scripts that run in Node.js.
module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: require("globals").node } },
];
