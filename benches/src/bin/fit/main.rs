//! Times the plans that a cost model ranks, and fits its weights to the times.

mod descent;
mod problems;

use anyhow::{Result, bail};
use backend_choice::BackendName;
use burn::tensor::DType;
use burn_complex::contract::calibration::take_predictions;
use burn_complex::contract::{Limits, cube};
use burn_complex_fft::FftBackend;
use clap::Parser;

use descent::{Trial, fit, regret};
use problems::Model;

/// Prints the weights for `plan/cost.rs` in burn-complex, or for `plan/weights.rs` in burn-complex-fft.
#[derive(Parser)]
struct Arguments {
    #[arg(value_enum)]
    model: Model,
    #[arg(long, value_enum)]
    backend: BackendName,
    /// How many sizes to draw
    #[arg(long, default_value_t = 100)]
    problems: usize,
    /// The plans to time for each, by their rank under the present weights. Each compiles a kernel
    #[arg(long, value_delimiter = ',', default_value = "0,1,2,3,5,8,12,20")]
    ranks: Vec<usize>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // Without Fusion, so that plans are made on this thread.
    match arguments.backend {
        #[cfg(feature = "cuda")]
        BackendName::Cuda => {
            run::<burn_cubecl::CubeBackend<cubecl::cuda::CudaRuntime, f32, i32, u8>>(&arguments)
        }
        #[cfg(feature = "wgpu")]
        BackendName::Wgpu => {
            run::<burn_cubecl::CubeBackend<cubecl::wgpu::WgpuRuntime, f32, i32, u32>>(&arguments)
        }
        other => {
            bail!("this build has no {other:?} GPU; add `--features cuda` or `--features wgpu`")
        }
    }
}

fn run<B: FftBackend>(
    &Arguments { model, problems, ref ranks, seed, .. }: &Arguments,
) -> Result<()> {
    let limits = B::limits(&Default::default(), DType::F32).expect("it is a CubeCL backend");
    let mut timed: Vec<Vec<Trial>> = Vec::new();
    for (label, nanoseconds) in model.problems::<B>(seed).take(problems) {
        let trials = ranks.iter().map(|&rank| {
            let nanoseconds =
                cube::with_limits(Limits { trial: Some(rank), ..limits }, &nanoseconds);
            Trial { nanoseconds, launches: take_predictions() }
        });
        // Thin products take no tiles, and a size that was drawn before is not planned again.
        let trials: Vec<_> = trials.filter(|trial| !trial.launches.is_empty()).collect();
        let microseconds: Vec<_> = trials.iter().map(|trial| trial.nanoseconds / 1e3).collect();
        eprintln!("{label}: {microseconds:.0?} µs");
        timed.extend((trials.len() > 1).then_some(trials));
    }
    let Some(&(terms, _)) = timed.first().map(|trials| &trials[0].launches[0]) else {
        bail!("no size had two plans to compare; give more --problems, or two --ranks");
    };
    let before: Vec<_> = terms.iter().map(|(_, value)| *value).collect();
    let after = fit(&timed, &before, model == Model::Products);
    let [old, new] = [&before, &after].map(|weights| 100.0 * regret(&timed, weights));
    println!(
        "// The chosen plan was {old:.1}% slower than the best in the mean, and is now {new:.1}% slower."
    );
    terms.iter().zip(after).for_each(|((name, _), value)| println!("{name}: {value:.3},"));
    Ok(())
}
