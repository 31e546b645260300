//! The scanner's physics, and reconstruction by conjugate gradients.

use std::f64::consts::PI;

use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use crate::phantom::{Images, SIZE, coil_maps};

/// A scan with no gaps would need 100.
const SPOKES: usize = 12;
const SAMPLES: usize = 2 * SIZE;
/// The deviation of each sample's noise. An image with that much in each pixel has a PSNR of 40 dB.
const NOISE: f64 = 0.01 * SIZE as f64;

/// Spokes through the centre of k-space, each of which may turn and bend.
#[derive(Module, Debug)]
pub struct Trajectory<B: Backend> {
    angles: Param<Tensor<B, 2>>,
    bends: Param<Tensor<B, 2>>,
}

impl<B: Backend> Trajectory<B> {
    /// Straight spokes, evenly apart.
    pub fn radial(device: &B::Device) -> Self {
        let angles = Tensor::arange(0..SPOKES as i64, device).float().reshape([SPOKES, 1])
            * (PI / SPOKES as f64);
        Self { bends: Param::from_tensor(angles.zeros_like()), angles: Param::from_tensor(angles) }
    }

    /// `[1, count, 2]`, in radians.
    pub fn points(&self) -> Tensor<B, 3> {
        let steps =
            Tensor::arange(0..SAMPLES as i64, &self.angles.device()).float().reshape([1, SAMPLES]);
        let radii = (steps * (2.0 / SAMPLES as f64) - 1.0) * PI;
        let angles = self.angles.val() + self.bends.val() * radii.clone().abs();
        Tensor::<B, 2, Complex>::from_polar(radii, angles).into_pairs::<3>().reshape([
            1,
            SPOKES * SAMPLES,
            2,
        ])
    }
}

/// The normal equations of a noisy scan, `Aᴴ·W·A·x = Aᴴ·W·y`.
pub struct Scan<B: FftBackend> {
    maps: Images<B>,
    normal: Toeplitz<B, 4>,
    /// Their right-hand side.
    pub adjoint: Images<B>,
}

impl<B: FftBackend> Scan<B> {
    /// Scans `objects`. `W` makes up for the density of the points if `is_weighted`, and is constant otherwise.
    pub fn new(objects: Images<B>, trajectory: &Trajectory<B>, is_weighted: bool) -> Self {
        let (device, nufft) =
            (objects.device(), Nufft::new(trajectory.points(), [SIZE, SIZE], 1e-4));
        let (maps, weights) =
            (coil_maps(&device), nufft.density_weights(if is_weighted { 10 } else { 0 }).detach());
        let samples = nufft.forward(objects * maps.clone());
        let noisy = Tensor::random_normal(samples.dims(), NOISE, &device) + samples;
        let adjoint = maps.clone().vdot_dims(nufft.adjoint(noisy.mul_real(weights.clone())), [1]);
        Self { maps, normal: nufft.toeplitz(Some(weights)), adjoint }
    }

    fn apply(&self, images: Images<B>) -> Images<B> {
        self.maps.clone().vdot_dims(self.normal.apply(images * self.maps.clone()), [1])
    }

    /// The images after each step of conjugate gradients from `start`.
    pub fn refine(&self, start: Images<B>) -> impl Iterator<Item = Images<B>> {
        let dot = |a: &Images<B>, b: &Images<B>| a.clone().vdot_dims(b.clone(), [2, 3]).real();
        let mut residual = self.adjoint.clone() - self.apply(start.clone());
        let (mut images, mut direction, mut energy) =
            (start, residual.clone(), dot(&residual, &residual));
        std::iter::repeat_with(move || {
            let applied = self.apply(direction.clone());
            let step = energy.clone() / dot(&direction, &applied);
            images = images.clone() + direction.clone().mul_real(step.clone());
            residual = residual.clone() - applied.mul_real(step);
            let before = std::mem::replace(&mut energy, dot(&residual, &residual));
            direction = residual.clone() + direction.clone().mul_real(energy.clone() / before);
            images.clone()
        })
    }
}
