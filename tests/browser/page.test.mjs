// Drives the denoiser's page in headless Chromium, and holds it to the command line: `node --test page.test.mjs`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import wavefile from "wavefile";
import { launch, root, serve } from "./chromium.mjs";

const work = mkdtempSync(join(tmpdir(), "page-"));
const model = join(work, "model");
// It is of the first format, and runs at 2000 Hz.
const slowModel = join(root, "examples/denoise/tests/fixtures/format-1");
const mono = join(model, "sample-0-noisy.wav");
// Were the page to treat it as markup, it would make an element.
const recording = join(work, "<b>take 1.wav");
let server;

function denoise(...flags) {
  const command = process.env.DENOISE?.split(" ") ?? ["cargo", "run", "-p", "denoise", "--"];
  execFileSync(command[0], [...command.slice(1), ...flags], { cwd: root, stdio: ["ignore", "ignore", "inherit"] });
}

function read(path) {
  const file = new wavefile.WaveFile(readFileSync(path));
  // Its own decoder takes floats under an extensible header for integers.
  const { buffer } = Uint8Array.from(file.data.samples);
  const samples = file.fmt.bitsPerSample === 16 ? Array.from(new Int16Array(buffer), (sample) => sample / 32768) : [...new Float32Array(buffer)];
  assert.ok(samples.every((sample) => Math.abs(sample) < 4));
  return { rate: file.fmt.sampleRate, samples };
}

before(async () => {
  denoise("--steps", "2", "--out", model);
  const { rate, samples } = read(mono);
  const stereo = new wavefile.WaveFile();
  stereo.fromScratch(2, rate, "32f", [samples, samples.toReversed()]);
  writeFileSync(recording, stereo.toBuffer());
  server = await serve("examples/web");
});

after(() => {
  server?.stop();
  rmSync(work, { recursive: true });
});

async function open(t, hasGpu) {
  const browser = await launch(hasGpu);
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(600_000);
  const requests = [];
  page.context().on("request", (request) => requests.push(`${request.method()} ${request.url().replace("blob:", "")}`));
  await page.goto(server.url);
  await page.getByText(hasGpu ? "has WebGPU" : "offers no GPU").waitFor();
  return { page, requests };
}

async function start(page, audio, folder) {
  await page.getByLabel("Recording Any").setInputFiles(audio);
  await page.getByLabel("Model").setInputFiles(folder);
  await page.getByRole("button", { name: "Clean" }).click();
}

/** Returns the error that the page shows, or else its status. */
async function clean(page, audio, folder) {
  await start(page, audio, folder);
  await page.locator("#clean:enabled").waitFor();
  return page.locator((await page.locator("#error").isVisible()) ? "#error" : "#status").textContent();
}

for (const backend of ["WebGPU", "Flex"]) {
  test(`on ${backend}, the result is the command line's`, async (t) => {
    const { page, requests } = await open(t, backend === "WebGPU");
    for (const audio of [recording, mono]) {
      assert.match(await clean(page, audio, model), new RegExp(`^Cleaned .* on ${backend}`));
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as WAV").click()]);
      const out = mkdtempSync(join(work, "out-"));
      denoise("--model", model, "--clean", audio, "--out", out);
      const [ours, theirs] = [await download.path(), join(out, audio.split("/").at(-1))].map(read);
      assert.deepEqual([ours.rate, ours.samples.length], [theirs.rate, theirs.samples.length]);
      const energy = (samples) => samples.reduce((sum, sample) => sum + sample ** 2, 0);
      const error = ours.samples.map((sample, at) => sample - theirs.samples[at]);
      const decibels = 10 * Math.log10(energy(theirs.samples) / energy(error));
      t.diagnostic(`${decibels.toFixed(1)} dB`);
      assert.ok(decibels > 60, `${decibels} dB`);

      assert.deepEqual(await page.locator("img").evaluateAll((all) => all.map((img) => img.naturalWidth)), [900, 900]);
      await page.locator("#after audio").evaluate((player) => player.play());
      assert.equal(await page.locator("b").count(), 0);
    }
    assert.deepEqual(requests.filter((request) => !request.startsWith(`GET ${server.url}`)), []);
  });
}

test("a bad file is named with its fault, and the page goes on", async (t) => {
  const { page } = await open(t, false);
  const changed = (name, change) => {
    const folder = mkdtempSync(join(work, "bad-"));
    cpSync(model, folder, { recursive: true });
    change(join(folder, name));
    return folder;
  };
  const cut = (path) => writeFileSync(path, readFileSync(path).subarray(0, 20));
  const file = (text) => ({ name: "notes.wav", mimeType: "audio/wav", buffer: Buffer.from(text) });
  for (const [audio, folder, words] of [
    [file("not audio"), model, /notes.wav: .*not audio in a format/],
    [file(""), model, /notes.wav: the file is empty/],
    [recording, slowModel, /runs at 2000 Hz/],
    [recording, changed("model.mpk", rmSync), /has no model.mpk/],
    [recording, changed("model.mpk", cut), /model.mpk: it is damaged/],
    [recording, changed("model.json", cut), /model.json: it is damaged/],
    [recording, changed("model.json", (path) => writeFileSync(path, '{"format": 2, "sample_rate": 8000, "width": 9}')), /different runs/],
  ]) {
    assert.match(await clean(page, audio, folder), words);
  }
  await start(page, recording, model);
  await page.getByRole("progressbar").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("Stopped.").waitFor();
  assert.match(await clean(page, mono, model), /^Cleaned/);
});
