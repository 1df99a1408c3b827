import assert from "node:assert/strict";
import test from "node:test";
import { parseSource } from "./plugin.js";

test("a line defines a function and its calls", () => {
  const { strings, definitions, usages } = parseSource.parse("", Buffer.from("bake: mix\n"));
  const names = [definitions[0], usages[0]].map(({ name }) => strings.split("\0")[name]);
  assert.deepEqual(names, ["bake", "mix"]);
});
