import assert from "node:assert/strict";
import test from "node:test";
import { parseConfig } from "./plugin.js";

test("a minus turns an option off", () => {
  const { defines } = parseConfig.parse("a.my-plugin", Buffer.from("-USB\n"));
  assert.deepEqual(defines, [{ name: "USB", value: { tag: "off" } }]);
});
