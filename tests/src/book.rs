//! Runs the code of the README and of the book as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(#[doc = include_str!(concat!("../../", $path))]
        mod $name {})*
    };
}

pages! {
    readme: "README.md",
    getting_started: "book/src/getting-started.md",
    tensors: "book/src/tensors.md",
    gradients: "book/src/gradients.md",
    transforms: "book/src/transforms.md",
    linalg: "book/src/linalg.md",
    filters: "book/src/filters.md",
    nufft: "book/src/nufft.md",
    pinn: "book/src/pinn.md",
    compiler: "book/src/compiler.md",
    pytorch: "book/src/pytorch.md",
    layers: "book/src/layers.md",
    replay: "book/src/replay.md",
    backends: "book/src/backends.md",
    architecture: "book/src/architecture.md",
    contributing: "CONTRIBUTING.md",
    core_readme: "crates/burn-complex/README.md",
    fft_readme: "crates/burn-complex-fft/README.md",
    nn_readme: "crates/burn-complex-nn/README.md",
}
