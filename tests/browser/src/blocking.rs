//! Lets the suite read tensors as it does elsewhere, by blocking.
//!
//! In a browser, Burn polls a read once, and panics unless it is ready. But WebAssembly can be suspended until a
//! promise settles. Between wgpu's request and Burn's poll, the only code of ours that runs is the allocator, so
//! that is where it waits. `page/blocking.js` is the other half.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

#[link(wasm_import_module = "./blocking.js")]
unsafe extern "C" {
    /// Returns when the GPU has answered every request.
    safe fn wait();
}

/// Makes the next allocation wait for the GPU.
#[wasm_bindgen::prelude::wasm_bindgen(js_name = noteRequest)]
pub fn note_request() {
    IS_REQUESTED.store(true, Ordering::Relaxed);
}

struct Waiting;

#[global_allocator]
static ALLOCATOR: Waiting = Waiting;

// SAFETY: all memory comes from `System`, which is not in use while this waits.
unsafe impl GlobalAlloc for Waiting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_REQUESTED.swap(false, Ordering::Relaxed) {
            wait();
        }
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}
