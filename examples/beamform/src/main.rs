//! Trains a mask network through an MVDR beamformer, on a simulated microphone array.

mod mvdr;
mod plot;
mod room;

use std::f64::consts::PI;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use backend_choice::{BackendName, on_backend};
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn::optim::{GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::FusedAdamConfig;
use burn_complex_nn::loss::SiSnrLoss;
use clap::Parser;
use denoise::{corpus::Corpus, synthetic};

use mvdr::{MaskNetwork, beamform, covariance, spectra};
use room::Room;

const BATCH: usize = 4;
const PEAK_RATE: f64 = 3e-3;

/// Simulates six microphones that hear a talker through noise, and trains a beamformer to pick the talker out.
#[derive(Parser)]
struct Arguments {
    /// Folders of clean speech, of which the last fifth is kept for the test. Without them, the voice is synthetic
    #[arg(long, value_name = "DIR", num_args = 1..)]
    data: Vec<PathBuf>,
    /// Where the plot is written
    #[arg(long, value_name = "DIR", default_value = "beamform-out")]
    out: PathBuf,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// Training steps
    #[arg(long, default_value = "1000")]
    steps: NonZeroUsize,
    /// The scenes to test on
    #[arg(long, default_value = "100")]
    scenes: NonZeroUsize,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    on_backend!(arguments.backend, run(&arguments))
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<()> {
    let (device, out) = (B::Device::default(), &arguments.out);
    let corpus = if arguments.data.is_empty() {
        println!("No --data given: the voice is synthetic, not real speech.");
        synthetic::corpus(arguments.steps.get().clamp(5, 300), 1)
    } else {
        Corpus::read("speech", &arguments.data, None)?
    };
    ensure!(
        corpus.clips.len() >= 2,
        "{:?} has one usable file; training and the test need one each",
        arguments.data
    );
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let [training, test] = Room::pair(&corpus);
    let network = train::<B>(training, arguments.steps.get(), &device)?;
    score(&network, test, arguments.scenes.get(), &out.join("waveforms.svg"))
}

/// What the first microphone hears.
fn first<B: Backend>(signals: Tensor<B, 3>) -> Tensor<B, 2> {
    signals.narrow(1, 0, 1).squeeze_dim(1)
}

fn train<B: FftBackend>(
    mut room: Room,
    steps: usize,
    device: &B::Device,
) -> Result<MaskNetwork<B>> {
    B::seed(device, 1);
    let (mut network, mut optimizer) =
        (MaskNetwork::<Autodiff<B>>::new(device), FusedAdamConfig::new().init());
    println!("Training {} parameters on {}", network.num_params(), B::name(device));
    for step in 0..steps {
        let scene = room.scene(BATCH, device);
        let loss = SiSnrLoss::new().forward(
            network.forward(scene.mixture()),
            first(scene.speech),
            Reduction::Mean,
        );
        let grads = GradientsParams::from_grads(loss.backward(), &network);
        let rate = PEAK_RATE * (0.5 + 0.5 * (PI * step as f64 / steps as f64).cos());
        network = optimizer.step(rate, network, grads);
        if step % steps.div_ceil(10) == 0 {
            let score = -loss.into_scalar().elem::<f64>();
            ensure!(score.is_finite(), "training diverged at step {step}");
            println!("step {step:5}  training SI-SNR {score:5.2} dB");
        }
    }
    Ok(network.valid())
}

/// The best SI-SNR among the rows.
fn best<B: Backend>(estimates: Tensor<B, 2>, targets: Tensor<B, 2>) -> f64 {
    -SiSnrLoss::new().forward_no_reduction(estimates, targets).min().into_scalar().elem::<f64>()
}

fn score<B: FftBackend>(
    network: &MaskNetwork<B>,
    mut room: Room,
    scenes: usize,
    plot: &Path,
) -> Result<()> {
    let mut means = [0.0; 3];
    for index in 0..scenes {
        let scene = room.scene::<B>(1, &Default::default());
        let (mixture, target) = (scene.mixture(), first(scene.speech.clone()));
        let known =
            [&scene.speech, &scene.noise].map(|signals| covariance(spectra(signals.clone())));
        let oracle = beamform(spectra(mixture.clone()), known, target.dims()[1]);
        let trained = network.forward(mixture.clone());
        if index == 0 {
            let signals = [
                ("The first microphone", first(mixture.clone())),
                ("The trained beamformer", trained.clone()),
                ("The speech alone", target.clone()),
            ];
            plot::save_waveforms(
                &signals.map(|(name, signal)| (name, signal.into_data().iter().collect())),
                plot,
            )
            .with_context(|| format!("cannot write {}", plot.display()))?;
        }
        let microphone = best(mixture.squeeze_dim(0), scene.speech.squeeze_dim(0));
        for (mean, score) in
            means.iter_mut().zip([microphone, best(oracle, target.clone()), best(trained, target)])
        {
            *mean += score / scenes as f64;
        }
    }
    let [microphone, oracle, trained] = means;
    println!("Saved {}. Mean SI-SNR over {scenes} scenes:", plot.display());
    println!(
        "best microphone: {microphone:.2} dB\noracle MVDR: {oracle:.2} dB\ntrained MVDR: {trained:.2} dB"
    );
    println!("gain over the best microphone: {:.2} dB", trained - microphone);
    Ok(())
}
