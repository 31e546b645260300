// Runs the network. A request is either a model's files, or a recording's channels for the last model.

import init, { Model, openGpu } from "./page.js";

globalThis.reportPanic = (error) => postMessage({ error });

let model;
let gpu;

async function answer({ config, weights, channels, onGpu }) {
  await init();
  if (config) {
    model?.free();
    model = new Model(new Uint8Array(config), new Uint8Array(weights));
    return model.sampleRate;
  }
  if (onGpu) await (gpu ??= openGpu());
  const cleaned = await model.clean(channels, onGpu, (progress) => postMessage({ progress }));
  const { wav, before, after } = cleaned;
  cleaned.free();
  return { wav, before, after };
}

onmessage = ({ data }) =>
  answer(data).then(
    (answer) => postMessage({ answer }),
    (error) => postMessage({ error: error.message }),
  );
