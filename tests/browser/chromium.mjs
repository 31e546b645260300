// Headless Chromium, and the server of a page for it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** With `hasGpu`, WebGPU falls back on SwiftShader where the machine has no GPU. `CHROMIUM` names another browser. */
export function launch(hasGpu) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = hasGpu ? ["--enable-unsafe-webgpu", "--disable-gpu-watchdog"] : ["--disable-gpu"];
  return chromium.launch({ executablePath, args });
}

/** Builds and serves the package in `folder`, unoptimised unless `PROFILE` says otherwise. */
export async function serve(folder) {
  const flags = ["--port", "0", "--package", folder, "--profile", process.env.PROFILE ?? "dev"];
  const server = spawn("cargo", ["run", "-p", "web", "--", ...flags], { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await Promise.race([once(createInterface(server.stdout), "line"), once(server, "exit")]);
  if (typeof line !== "string") throw new Error("the server did not start");
  return { url: line.match(/http\S+/)[0], stop: () => server.kill() };
}
