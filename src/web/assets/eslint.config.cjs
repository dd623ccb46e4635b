// Only for checking page.js. Building needs no Node.
module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: require("globals").browser } },
];
