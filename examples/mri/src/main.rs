//! Reconstructs radial MRI scans of generated phantoms, by conjugate gradients and by an unrolled network.

mod network;
mod phantom;
mod picture;
mod scan;

use std::f64::consts::PI;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use backend_choice::{BackendName, on_backend};
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::{GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::{FusedAdamConfig, clip_grad_norm};
use clap::Parser;
use rand::SeedableRng;
use rand::rngs::StdRng;

use network::Network;
use phantom::{Images, phantoms};
use scan::{Scan, Trajectory};

const PEAK_RATE: f64 = 3e-3;

/// Scans phantoms with eight coils along twelve spokes, and trains a network to choose the spokes and reconstruct.
#[derive(Parser)]
struct Arguments {
    /// Where the picture is written
    #[arg(long, value_name = "DIR", default_value = "mri-out")]
    out: PathBuf,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// Training steps, each on a new phantom
    #[arg(long, default_value_t = 1500)]
    steps: usize,
    /// The phantoms to test on
    #[arg(long, default_value = "32")]
    phantoms: NonZeroUsize,
    /// The most steps that conjugate gradients take alone
    #[arg(long, default_value = "100")]
    iterations: NonZeroUsize,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    on_backend!(arguments.backend, run(&arguments))
}

/// The mean over the batch of the complex error's PSNR in dB, for a peak of 1.
fn psnr<B: Backend>(images: &Images<B>, objects: &Images<B>) -> Tensor<B, 1> {
    let errors = (images.clone() - objects.clone()).magnitude_squared().mean_dims(&[2, 3]);
    errors.log().mean() * (-10.0 / 10_f64.ln())
}

fn train<B: FftBackend>(steps: usize, device: &B::Device) -> Result<Network<B>> {
    let (mut network, mut optimizer) =
        (Network::<Autodiff<B>>::new(device), FusedAdamConfig::new().init());
    let mut rng = StdRng::seed_from_u64(1);
    println!("Training {} parameters on {}", network.num_params(), B::name(device));
    for step in 0..steps {
        let objects = phantoms(1, &mut rng, device);
        let loss = -psnr(&network.forward(objects.clone()), &objects);
        let mut grads = GradientsParams::from_grads(loss.backward(), &network);
        clip_grad_norm(&network, &mut grads, 1.0);
        let rate = PEAK_RATE * (0.5 + 0.5 * (PI * step as f64 / steps as f64).cos());
        network = optimizer.step(rate, network, grads);
        if step % steps.div_ceil(10) == 0 {
            let score = -loss.into_scalar().elem::<f64>();
            ensure!(score.is_finite(), "training diverged at step {step}");
            println!("step {step:5}  training PSNR {score:5.2} dB");
        }
    }
    Ok(network.valid())
}

fn run<B: FftBackend>(arguments: &Arguments) -> Result<()> {
    let (device, out) = (B::Device::default(), &arguments.out);
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    B::seed(&device, 1);
    let network = train::<B>(arguments.steps, &device)?;

    let objects = phantoms::<B>(arguments.phantoms.get(), &mut StdRng::seed_from_u64(2), &device);
    let scored = |images: Images<B>| (psnr(&images, &objects).into_scalar().elem::<f64>(), images);
    let scans = [true, false]
        .map(|is_weighted| Scan::new(objects.clone(), &Trajectory::radial(&device), is_weighted));
    // They fit the noise in the end, so they get the weighting and the step at which they do best.
    let steps = scans
        .iter()
        .flat_map(|scan| scan.refine(objects.zeros_like()).take(arguments.iterations.get()));
    let best = steps.map(scored).reduce(|best, next| if next.0 > best.0 { next } else { best });
    let [adjoint, conjugate, learned] = [
        scored(scans[0].adjoint.clone()),
        best.expect("there is a step"),
        scored(network.forward(objects.clone())),
    ];

    let path = out.join("reconstructions.png");
    let picture =
        picture::draw(&[objects, adjoint.1, conjugate.1, learned.1], network.trajectory.points());
    picture.save(&path).with_context(|| format!("cannot write {}", path.display()))?;
    println!("Saved {}. Mean PSNR over {} new phantoms:", path.display(), arguments.phantoms);
    println!(
        "weighted adjoint: {:.2} dB\nconjugate gradients: {:.2} dB\nnetwork: {:.2} dB",
        adjoint.0, conjugate.0, learned.0
    );
    Ok(())
}
