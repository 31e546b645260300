// The other half of `src/blocking.rs`.

const pending = [];

export const wait = new WebAssembly.Suspending(() => Promise.allSettled(pending.splice(0)));

/** Calls `noteRequest` whenever wgpu starts to wait for the GPU. */
export function watch(noteRequest) {
  for (const [owner, name] of [[GPUBuffer, "mapAsync"], [GPUQueue, "onSubmittedWorkDone"]]) {
    const request = owner.prototype[name];
    owner.prototype[name] = function (...parameters) {
      const promise = request.apply(this, parameters);
      promise.then = (...handlers) => {
        pending.push(Promise.prototype.then.apply(promise, handlers));
        noteRequest();
        return pending.at(-1);
      };
      return promise;
    };
  }
}
