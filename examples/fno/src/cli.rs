//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use backend_choice::{BackendName, on_backend};
use burn::backend::Autodiff;
use burn::prelude::*;
use burn::record::{FullPrecisionSettings, NamedMpkFileRecorder};
use burn_complex_fft::FftBackend;
use clap::Parser;
use indicatif::ProgressIterator;

use crate::burgers::{POINTS, random_fields, solve};
use crate::plot::save_predictions;
use crate::train::{Pair, error, stack, train};

/// The operator learns on every fourth point of the solver's grid.
const COARSENING: usize = 4;

/// Solves Burgers' equation for random fields, and trains a Fourier neural operator to do the same.
#[derive(Parser)]
struct Arguments {
    /// Where the model and the plot are written
    #[arg(long, value_name = "DIR", default_value = "fno-out")]
    out: PathBuf,
    /// Replace a model that is already in that folder
    #[arg(long)]
    overwrite: bool,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// The number of training fields. A fifth as many are made to test on
    #[arg(long, default_value = "1000")]
    fields: NonZeroUsize,
    /// Passes over the training fields
    #[arg(long, default_value = "250")]
    epochs: NonZeroUsize,
}

/// Runs the program on the arguments of the process.
// Inline, or the benchmark would spend minutes compiling a program that it never runs.
#[inline]
pub fn main() -> Result<()> {
    let arguments = Arguments::parse();
    on_backend!(recording arguments.backend, run(&arguments))
}

/// Solves a few fields at a time, which then stay in a CPU's cache.
fn solved_pairs<B: FftBackend>(count: usize, device: &B::Device) -> Vec<Pair> {
    const AT_ONCE: usize = 128;
    let fields = random_fields::<B>(count, 0, device).split(AT_ONCE, 0);
    let solved = fields.into_iter().progress().flat_map(|start| {
        let [start, end] = [start.clone(), solve(start)]
            .map(|fields| fields.into_data().iter().collect::<Vec<f32>>());
        let pairs = start.chunks(POINTS).zip(end.chunks(POINTS));
        pairs.map(|(start, end)| [start.into(), end.into()]).collect::<Vec<_>>()
    });
    solved.collect()
}

fn coarse(pairs: &[Pair]) -> Vec<Pair> {
    let thinned = |field: &Vec<f32>| field.iter().copied().step_by(COARSENING).collect();
    pairs.iter().map(|pair| pair.each_ref().map(thinned)).collect()
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<()> {
    let (device, out, fields) = (B::Device::default(), &arguments.out, arguments.fields.get());
    let (plot, weights) = (out.join("predictions.svg"), out.join("model.mpk"));
    ensure!(
        arguments.overwrite || weights.symlink_metadata().is_err(),
        "{} already exists; choose another --out folder, or pass --overwrite",
        weights.display()
    );
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;

    let (tested, validated) = (fields.div_ceil(5), fields.div_ceil(50));
    println!("Solving {} fields on {POINTS} points", fields + tested + validated);
    let mut test = solved_pairs::<B>(fields + tested + validated, &device);
    let (training, validation) = (test.split_off(tested + validated), test.split_off(tested));
    let model = train::<Autodiff<B>>(
        coarse(&training),
        &coarse(&validation),
        arguments.epochs.get(),
        &device,
    );

    let [fine, coarse] = [&test, &coarse(&test)].map(|pairs| stack(pairs, &device));
    let predictions = model.forward(fine[0].clone());
    let [fine_error, error] =
        [fine, coarse].map(|batch| error(&model, batch).into_scalar().elem::<f64>());
    ensure!(error.is_finite(), "training diverged");
    save_predictions(&test, &predictions.into_data().iter().collect::<Vec<_>>(), &plot)
        .with_context(|| format!("cannot write {}", plot.display()))?;
    model
        .save_file(&weights, &NamedMpkFileRecorder::<FullPrecisionSettings>::new())
        .with_context(|| format!("cannot write {}", weights.display()))?;

    println!("Saved the model and a plot of its predictions in {}", out.display());
    println!("On a grid {COARSENING} times finer, without retraining: {fine_error:.4}");
    println!("relative L2 error: {error:.4}");
    Ok(())
}
