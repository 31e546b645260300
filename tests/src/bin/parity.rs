//! Runs a folder of PyTorch parity cases through the public API, in both layouts.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use burn_complex_fft::FftBackend;
use burn_complex_tests::parity::{Family, Rules, Tally};
use burn_complex_tests::{BackendName, Precision, on_backend};
use clap::Parser;

/// Checks values and gradients against PyTorch's, in both layouts.
#[derive(Parser)]
struct Arguments {
    /// A folder of FAMILY.jsonl and FAMILY.safetensors files
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/parity/cases"))]
    dir: PathBuf,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// Run this family only
    #[arg(long)]
    family: Option<String>,
    /// Run the cases of these ops only
    #[arg(long, value_delimiter = ',')]
    ops: Vec<String>,
    #[arg(long, value_enum, default_value = "f32")]
    precision: Precision,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    on_backend!(arguments.backend, run(&arguments))
}

fn family_names(arguments: &Arguments) -> Result<Vec<String>> {
    let dir = &arguments.dir;
    let mut names = Family::names(dir)?;
    names.retain(|name| arguments.family.as_ref().is_none_or(|family| family == name));
    let wanted = arguments.family.as_deref().unwrap_or("*");
    ensure!(!names.is_empty(), "{} holds no {wanted}.jsonl", dir.display());
    Ok(names)
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<ExitCode> {
    let rules = Rules {
        dtype: arguments.precision.dtype(),
        allows_tf32: arguments.backend == BackendName::Cuda,
        has_signed_zeros: arguments.backend != BackendName::Wgpu,
    };
    // Refusals are expected, and every other panic is reported as a failure.
    std::panic::set_hook(Box::new(|_| {}));

    let mut tally = Tally::default();
    for name in family_names(arguments)? {
        tally.run::<B>(&Family::read(&arguments.dir, &name)?, &arguments.ops, rules);
    }
    tally.failures.iter().for_each(|failure| println!("FAILED {failure}"));
    println!("{tally}");
    Ok(if tally.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
