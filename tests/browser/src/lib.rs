//! The suite and parity on a browser's WebGPU. `suite.mjs` runs them.
#![cfg(target_family = "wasm")]

mod blocking;

use std::sync::Arc;

use burn::backend::WebGpu;
use burn::backend::wgpu::{WgpuDevice, graphics, init_setup_async};
use burn::tensor::DType;
use burn_complex_tests::parity::{Family, Rules, Tally};
use wasm_bindgen::prelude::*;

burn_complex_tests::testgen_all!(WebGpu);

#[wasm_bindgen]
extern "C" {
    /// Defined by the page, as is the next.
    fn fail(message: &str);
    fn note(message: &str);
}

macro_rules! parity {
    ($($family:literal)*) => {
        &[$((concat!("parity::", $family), || parity(
            $family,
            include_bytes!(concat!("../../parity/cases/", $family, ".jsonl")),
            include_bytes!(concat!("../../parity/cases/", $family, ".safetensors")),
        ))),*]
    };
}

const PARITY: &[(&str, fn())] = parity!("fft" "filter" "layers" "linalg" "matrix" "nan" "nn" "recurrent" "scan" "signal" "stft" "tensor");

fn parity(name: &str, cases: &[u8], tensors: &[u8]) {
    let rules = Rules { dtype: DType::F32, allows_tf32: false, has_signed_zeros: false };
    let mut tally = Tally::default();
    tally.run::<WebGpu>(&Family::parse(name, cases, tensors).expect("it is sound"), &[], rules);
    tally.failures.iter().for_each(|failure| fail(failure));
    note(&tally.to_string());
}

fn tests() -> Vec<(&'static str, fn())> {
    let mut tests =
        [PARITY, any_layout::once::TESTS, all::split::TESTS, all::interleaved::TESTS].concat();
    // A page has one thread.
    tests.retain(|(name, _)| !name.ends_with("threads_share_plans"));
    tests
}

/// Opens the GPU, and returns the names of the tests.
#[wasm_bindgen]
pub async fn open() -> Vec<String> {
    std::panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    let setup =
        init_setup_async::<graphics::WebGpu>(&WgpuDevice::default(), Default::default()).await;
    setup.device.on_uncaptured_error(Arc::new(|error| fail(&error.to_string())));
    tests().into_iter().map(|(name, _)| name.into()).collect()
}

/// Runs the test at this place in the list.
#[wasm_bindgen]
pub fn run(index: usize) {
    tests()[index].1();
}
