//! Copies a buffer's raw bytes, so that the tensor's strides stay valid for the copy.

use cubecl::prelude::*;
use cubecl::server::Handle;

const WORD: u64 = size_of::<u32>() as u64;

#[cube(launch, address_type = "dynamic")]
fn copy_words(from: &Array<u32>, to: &mut Array<u32>) {
    if ABSOLUTE_POS < to.len() {
        to[ABSOLUTE_POS] = from[ABSOLUTE_POS];
    }
}

/// `from` and `to` must have the same size.
pub(super) fn copy<R: Runtime>(client: &ComputeClient<R>, from: &Handle, to: &Handle) {
    let words = from.size_in_used().div_ceil(WORD) as usize;
    if words == 0 {
        return;
    }
    let [from, to] = [from, to].map(|handle| {
        let size = handle.size() + words as u64 * WORD - handle.size_in_used();
        let mut padded = Handle::from_memory(handle.memory.clone(), handle.stream, size);
        (padded.offset_start, padded.offset_end) = (handle.offset_start, handle.offset_end);
        // SAFETY: a runtime pads each allocation to its alignment, so the last word is whole.
        unsafe { ArrayArg::from_raw_parts(padded, words) }
    });
    let threads = CubeDim::new_1d(256);
    let cubes = cubecl::calculate_cube_count_elemwise(client, words, threads);
    copy_words::launch(client, cubes, threads, AddressType::from_len(words), from, to);
}

pub(super) fn copy_of<R: Runtime>(client: &ComputeClient<R>, handle: &Handle) -> Handle {
    let fresh = client.empty(handle.size_in_used() as usize);
    copy(client, handle, &fresh);
    fresh
}
