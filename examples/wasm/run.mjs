// Runs the `main` of a program built for wasm32-unknown-unknown. A panic traps, and so fails the run.
import { randomFillSync } from "node:crypto";
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const imports = {};
for (const { module: from, name } of WebAssembly.Module.imports(module)) {
  (imports[from] ??= {})[name] = () => {
    throw new Error(`the program called ${name}, which only a browser's bindings provide`);
  };
}
imports.env.__getrandom_v03_custom = (start, length) => {
  randomFillSync(new Uint8Array(exports.memory.buffer, start, length));
  return 0;
};
const { exports } = new WebAssembly.Instance(module, imports);
process.exitCode = exports.main(0, 0);
console.log(`main returned ${process.exitCode}`);
