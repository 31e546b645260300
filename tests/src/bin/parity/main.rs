//! Runs a folder of PyTorch parity cases through the public API, in both layouts.

mod case;
mod layers;
mod linalg;
mod ops;
mod signal;
mod transforms;
mod value;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use burn_complex::{Interleaved, Split};
use burn_complex_fft::FftBackend;
use burn_complex_tests::{BackendName, Precision, on_backend};
use clap::Parser;

use case::Family;
use verdict::{Rules, WrongOutput, judge};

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
    let mut names = Vec::new();
    for entry in std::fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        names.extend(name.strip_suffix(".jsonl").map(str::to_owned));
    }
    names.retain(|name| arguments.family.as_ref().is_none_or(|family| family == name));
    names.sort();
    let wanted = arguments.family.as_deref().unwrap_or("*");
    ensure!(!names.is_empty(), "{} holds no {wanted}.jsonl", dir.display());
    Ok(names)
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<ExitCode> {
    let rules = Rules {
        dtype: arguments.precision.dtype(),
        allows_tf32: arguments.backend == BackendName::Cuda,
    };
    // Refusals are expected, and every other panic is reported as a failure.
    std::panic::set_hook(Box::new(|_| {}));

    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for name in family_names(arguments)? {
        let family = Family::read(&arguments.dir, &name)?;
        let is_wanted = |op: &String| arguments.ops.is_empty() || arguments.ops.contains(op);
        for case in family.cases.iter().filter(|case| is_wanted(&case.op)) {
            let verdicts = [
                ("Split", judge::<B, Split>(case, &family, rules)),
                ("Interleaved", judge::<B, Interleaved>(case, &family, rules)),
            ];
            let mut errors = verdicts.iter().filter_map(|(_, verdict)| verdict.as_ref().err());
            let may_differ = case.signed_zero && arguments.backend == BackendName::Wgpu;
            if errors.clone().next().is_none() {
                passed += 1;
            } else if may_differ && errors.all(anyhow::Error::is::<WrongOutput>) {
                skipped += 1;
            } else {
                failed += 1;
                for (layout, verdict) in verdicts {
                    if let Err(reason) = verdict {
                        println!("FAILED {name}/{} ({layout}): {reason:#}", case.name);
                    }
                }
            }
        }
    }
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
