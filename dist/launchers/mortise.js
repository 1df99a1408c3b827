#!/usr/bin/env node
// Starts the binary that npm has installed for this system.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import process from "node:process";

const name = `mortise-mcp-${process.platform}-${process.arch}`;
const program = `${name}/bin/mortise${process.platform === "win32" ? ".exe" : ""}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function locate() {
  try {
    return createRequire(import.meta.url).resolve(program);
  } catch {
    fail(`mortise's binary is in the package ${name}, which is not installed; install it too, if there is one`);
  }
}

const child = spawn(locate(), process.argv.slice(2), { stdio: "inherit" });
process.on("SIGINT", () => child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => fail(`cannot start mortise: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
