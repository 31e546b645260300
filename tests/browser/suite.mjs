// Runs the suite and parity on Chromium's WebGPU: `node suite.mjs [PATTERN]`.

import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, serve } from "./chromium.mjs";

const pattern = new RegExp(process.argv[2] ?? "");
const server = await serve("tests/browser");
const browser = await launch(true);

async function open() {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error));
  await page.goto(server.url);
  await page.waitForFunction(() => globalThis.tests, null, { timeout: 120_000 });
  return page;
}

let [passed, failed] = [0, 0];
try {
  let page = await open();
  for (const [index, name] of (await page.evaluate(() => tests)).entries()) {
    if (!pattern.test(name)) continue;
    const start = Date.now();
    const { failures, notes, shader } = await page.evaluate((index) => run(index), index);
    console.log(name, failures.length ? "FAILED" : "ok", ...notes, `(${Math.round((Date.now() - start) / 1000)} s)`);
    if (failures.length === 0) {
      passed += 1;
      continue;
    }
    failed += 1;
    [...new Set(failures)].slice(0, 4).forEach((failure) => console.log(`    ${failure}`));
    if (shader) {
      const path = join(tmpdir(), `refused-${index}.wgsl`);
      writeFileSync(path, shader);
      console.log(`    The first shader that was refused is in ${path}`);
    }
    // Nothing can run after a panic.
    await page.close();
    page = await open();
  }
} finally {
  await browser.close();
  server.stop();
}
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
