// The form, and the results. The network runs in `worker.js`, so that the page stays responsive.

const MODEL_FILES = ["model.json", "model.mpk"];
// The network needs some 40 bytes for each sample, and WebAssembly has 4 GiB.
const MOST_SAMPLES = 2 ** 26;
const LEAST_RATE = 3000;

const $ = (selector) => document.querySelector(selector);
let worker;
let cancelled;

/** Sends the worker a request, and returns its answer. */
function ask(request) {
  worker ??= new Worker("worker.js", { type: "module" });
  return new Promise((resolve, reject) => {
    worker.onerror = () => reject(new Error("the network's code did not load; is the server still running?"));
    worker.onmessage = ({ data }) => {
      if ("progress" in data) $("progress").value = data.progress;
      else if ("error" in data) reject(new Error(data.error));
      else resolve(data.answer);
    };
    worker.postMessage(request);
  });
}

/** Runs a step unless the user stops it, and says which step an error belongs to. */
async function step(status, failure, work) {
  $("#status").textContent = status;
  const result = work().catch((error) => {
    throw new Error(`${failure}: ${error.message}`);
  });
  return Promise.race([result, cancelled]);
}

async function readModel(files) {
  const read = (name) => {
    const file = files.find((file) => file.webkitRelativePath.split("/").slice(1).join("/") === name);
    if (!file) throw new Error(`the folder has no ${name}; choose the --out folder of a training run`);
    return file.arrayBuffer();
  };
  const [config, weights] = await Promise.all(MODEL_FILES.map(read));
  const rate = await ask({ config, weights });
  if (rate < LEAST_RATE) throw new Error(`it runs at ${rate} Hz, and browsers decode at ${LEAST_RATE} Hz or more; use the command line`);
  return rate;
}

/** The browser decodes the file, and resamples it to the model's rate. */
async function readRecording(file, sampleRate) {
  if (file.size === 0) throw new Error("the file is empty");
  const context = new OfflineAudioContext(1, 1, sampleRate);
  const audio = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error("it is damaged, or is not audio in a format that this browser reads");
  });
  if (audio.length * audio.numberOfChannels > MOST_SAMPLES) {
    const minutes = Math.floor(MOST_SAMPLES / audio.numberOfChannels / sampleRate / 60);
    throw new Error(`it is longer than ${minutes} minutes; split it, or use the command line`);
  }
  const channels = Array.from({ length: audio.numberOfChannels }, (_, index) => audio.getChannelData(index));
  if (!channels.every((samples) => samples.every(Number.isFinite))) throw new Error("it holds a NaN or an infinity");
  return channels;
}

function link(element, attribute, blob) {
  URL.revokeObjectURL(element[attribute]);
  element[attribute] = URL.createObjectURL(blob);
}

function show(file, { wav, before, after }) {
  const cleaned = new Blob([wav], { type: "audio/wav" });
  link($("#before img"), "src", new Blob([before], { type: "image/png" }));
  link($("#after img"), "src", new Blob([after], { type: "image/png" }));
  link($("#before audio"), "src", file);
  link($("#after audio"), "src", cleaned);
  link($("#save"), "href", cleaned);
  $("#save").download = `${file.name.replace(/\.[^.]*$/, "")}-cleaned.wav`;
  $("#result").hidden = false;
}

async function clean() {
  const [file] = $("#recording").files;
  const backend = $("#backend").value;
  const rate = await step("Loading the model…", "Cannot use the model", () => readModel([...$("#model").files]));
  const channels = await step("Decoding…", `Cannot read ${file.name}`, () => readRecording(file, rate));
  const start = performance.now();
  const onGpu = backend === "WebGPU";
  show(file, await step(`Cleaning on ${backend}…`, `Cannot clean ${file.name}`, () => ask({ channels, onGpu })));
  const [length, taken] = [channels[0].length / rate, (performance.now() - start) / 1000].map((s) => s.toFixed(1));
  const which = channels.length > 1 ? "The first channel. " : "";
  $("#axes").textContent = `${which}Across: 0 to ${length} s. Upwards: 0 to ${rate / 2000} kHz. Both share one scale of 60 dB.`;
  $("#status").textContent = `Cleaned ${length} s of ${file.name} in ${taken} s on ${backend}.`;
}

function setBusy(isBusy) {
  $("fieldset").disabled = $("#clean").disabled = isBusy;
  $("#stop").hidden = $("progress").hidden = !isBusy;
  $("progress").removeAttribute("value");
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  $("#error").hidden = $("#result").hidden = true;
  document.querySelectorAll("audio").forEach((player) => player.pause());
  cancelled = new Promise((_, reject) => ($("#stop").onclick = () => reject(null)));
  setBusy(true);
  try {
    await clean();
  } catch (error) {
    // It may be in the middle of its work, or have panicked.
    worker?.terminate();
    worker = undefined;
    $("#status").textContent = error ? "" : "Stopped.";
    $("#error").textContent = error?.message;
    $("#error").hidden = !error;
  }
  setBusy(false);
};

const hasGpu = Boolean(await navigator.gpu?.requestAdapter());
$("option[value=WebGPU]").disabled = !hasGpu;
$("#backend").value = hasGpu ? "WebGPU" : "Flex";
$("#offer").textContent = hasGpu ? "This browser has WebGPU" : "This browser offers no GPU";
