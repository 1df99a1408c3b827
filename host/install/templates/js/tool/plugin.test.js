import assert from "node:assert/strict";
import test from "node:test";
import { tools } from "./plugin.js";

test("it greets by name", async () => {
  const reply = await tools.call("my_plugin_greet", '{"name": "Ada"}');
  assert.deepEqual(JSON.parse(reply.value), { text: "Hello, Ada" });
});
