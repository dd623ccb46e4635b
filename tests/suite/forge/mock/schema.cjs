// Reads a JSON list of GraphQL queries, and prints a line for each thing that GitHub would refuse.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { Kind, buildClientSchema, parse, validate } = require("graphql");

/** The most nodes that one query may be able to return. */
const MAX_NODES = 500000;

/**
 * Counts as GitHub does: each connection's page size, times those of the connections around it.
 * @param {import("graphql").SelectionSetNode | undefined} set
 * @param {import("graphql").DocumentNode} document
 * @returns {number}
 */
function countNodes(set, document) {
  let count = 0;
  for (const selection of set?.selections ?? []) {
    if (selection.kind === Kind.FRAGMENT_SPREAD) {
      const fragments = document.definitions.filter((it) => it.kind === Kind.FRAGMENT_DEFINITION);
      const fragment = fragments.find((it) => it.name.value === selection.name.value);
      count += countNodes(fragment?.selectionSet, document);
      continue;
    }
    const inner = countNodes(selection.selectionSet, document);
    const given = selection.kind === Kind.FIELD ? (selection.arguments ?? []) : [];
    const size = given.find((it) => ["first", "last"].includes(it.name.value))?.value;
    count += size?.kind === Kind.INT ? Number(size.value) * (1 + inner) : inner;
  }
  return count;
}

const file = path.join(process.env.NODE_PATH ?? "", "@octokit/graphql-schema/schema.json");
const schema = buildClientSchema(JSON.parse(fs.readFileSync(file, "utf8")));
/** @type {string[]} */
const queries = JSON.parse(fs.readFileSync(0, "utf8"));

for (const query of queries) {
  const document = parse(query);
  const faults = validate(schema, document).map((error) => error.message);
  const operation = document.definitions.find((it) => it.kind === Kind.OPERATION_DEFINITION);
  const nodes = countNodes(operation?.selectionSet, document);
  if (nodes > MAX_NODES) faults.push(`${nodes} nodes are over the limit of ${MAX_NODES}`);
  for (const fault of faults) console.log(`${fault} in ${query.slice(0, 200)}`);
}
