//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use backend_choice::{BackendName, on_backend};
use burn::backend::Autodiff;
use burn_complex_fft::FftBackend;
use clap::Parser;

use crate::corpus::{self, Corpus};
use crate::dccrn::DccrnConfig;
use crate::model::Denoiser;
use crate::out::ensure_free;
use crate::train::{self, Budget};
use crate::{clean, evaluate, saved, synthetic};

/// What a backend has the speed for.
struct Scale {
    width: usize,
    batch: usize,
    seconds: u64,
}

impl Scale {
    fn of(backend: BackendName) -> Self {
        match backend {
            BackendName::Flex | BackendName::Ndarray => Self { width: 4, batch: 4, seconds: 360 },
            BackendName::Wgpu | BackendName::Cuda => Self { width: 12, batch: 16, seconds: 45 },
        }
    }
}

/// Trains a speech denoiser, or cleans recordings with a trained one.
///
/// With no arguments it trains on a synthetic voice.
#[derive(Parser)]
struct Arguments {
    /// Folders of clean speech to train on, searched for WAV files, or else FLAC and MP3
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "test")]
    data: Vec<PathBuf>,
    /// A folder of clean speech to score on
    #[arg(long, value_name = "DIR", requires = "data")]
    test: Option<PathBuf>,
    /// Where the model and samples, or the cleaned recordings, are written
    #[arg(long, value_name = "DIR", default_value = "denoise-out")]
    out: PathBuf,
    /// Replace files that are already in --out
    #[arg(long)]
    overwrite: bool,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// How long to train [default: 360 on a CPU and 150 on a GPU, or 100 on the synthetic voice]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: Option<u64>,
    /// Train for this many steps instead, which makes a run repeatable
    #[arg(long, conflicts_with = "seconds", value_parser = clap::value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// The --out folder of an earlier run
    #[arg(long, value_name = "DIR", requires = "clean", conflicts_with_all = ["data", "seconds", "steps"])]
    model: Option<PathBuf>,
    /// WAV, FLAC or MP3 recordings to clean with --model
    #[arg(long, value_name = "IN.wav", num_args = 1.., requires = "model")]
    clean: Vec<PathBuf>,
}

/// Runs the program on the arguments of the process.
// Inline, or the benchmark would spend minutes compiling a program that it never runs.
#[inline]
pub fn main() -> Result<()> {
    let arguments = Arguments::parse();
    on_backend!(recording arguments.backend, run(&arguments))
}

/// Refuses to replace, unasked, any file that training writes.
fn ensure_room(arguments: &Arguments) -> Result<()> {
    if arguments.overwrite {
        return Ok(());
    }
    let mut names = saved::FILES.map(String::from).into_iter().chain(evaluate::files());
    names.try_for_each(|name| ensure_free(&arguments.out.join(name)))
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<()> {
    let (device, out) = (B::Device::default(), &arguments.out);
    if let Some(dir) = &arguments.model {
        let model = saved::load::<B>(dir, &device)?;
        return clean::clean_files(&model, &arguments.clean, out, arguments.overwrite);
    }
    ensure_room(arguments)?;

    let scale = Scale::of(arguments.backend);
    let (training, test, default_seconds) = match &arguments.test {
        Some(test) => {
            let training = Corpus::read("training", &arguments.data, None)?;
            let test = std::slice::from_ref(test);
            if let shared @ 1.. = corpus::shared_files(&arguments.data, test)? {
                println!(
                    "Warning: {shared} test files are also training files, which flatters the score."
                );
            }
            let test = Corpus::read("test", test, Some(training.sample_rate))?;
            (training, test, scale.seconds)
        }
        None => {
            println!("No --data given: training on a synthetic voice, not on real speech.");
            (synthetic::corpus(300, 1), synthetic::corpus(40, 2), 100)
        }
    };
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;

    let seconds = Duration::from_secs(arguments.seconds.unwrap_or(default_seconds));
    let budget = arguments.steps.map_or(Budget::Time(seconds), Budget::Steps);
    let config = DccrnConfig::new(training.sample_rate, scale.width);
    let network = train::train::<Autodiff<B>>(&config, &training, scale.batch, budget, &device)?;
    // Another run may have ended in the meantime.
    ensure_room(arguments)?;
    saved::save(&config, &network, out)?;
    let model = Denoiser::new(config.sample_rate, &device, move |noisy| network.forward(noisy));
    let improvement = evaluate::evaluate(&model, &test, out)?;
    println!("Saved the model, sample recordings and a spectrogram in {}", out.display());
    println!("SI-SNR improvement: {improvement:.2} dB");
    Ok(())
}
