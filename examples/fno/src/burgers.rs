//! Burgers' equation, `∂u/∂t + ∂(u²/2)/∂x = ν·∂²u/∂x²` on a circle of length one, from time 0 to 1.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex::replay::Recorded;
use burn_complex_fft::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub const POINTS: usize = 1024;
const VISCOSITY: f64 = 0.005;
const STEPS: usize = 1000;
/// The lower two thirds of the frequencies: their products alias only onto the others.
const MODES: usize = POINTS / 3 + 1;

/// `[fields, MODES]`: Fourier coefficients. Pairs multiply in one pass on every backend.
type Coefficients<B> = Tensor<B, 2, Complex<Interleaved>>;

fn options() -> FftOptions {
    FftOptions::dim(1).n(POINTS).norm(FftNorm::Forward)
}

fn coefficients<B: FftBackend>(fields: Tensor<B, 2>) -> Coefficients<B> {
    rfft_as(fields, options()).narrow(1, 0, MODES)
}

/// `[count, POINTS]`: Gaussian fields of zero mean and covariance `625·(25 − Δ)⁻²`.
pub fn random_fields<B: FftBackend>(count: usize, seed: u64, device: &B::Device) -> Tensor<B, 2> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut coefficient = |mode: usize| {
        let rms = if mode == 0 { 0.0 } else { 25.0 / ((TAU * mode as f64).powi(2) + 25.0) };
        Complex64::new(rng.sample(StandardNormal), rng.sample(StandardNormal)) * rms * FRAC_1_SQRT_2
    };
    let values: Vec<_> = (0..count * MODES).map(|at| coefficient(at % MODES)).collect();
    irfft(Coefficients::from_complex(&values, [count, MODES], device), options())
}

/// The fields at time 1, by Runge and Kutta's fourth-order steps, with the diffusion solved exactly
/// by an integrating factor.
pub fn solve<B: FftBackend>(start: Tensor<B, 2>) -> Tensor<B, 2> {
    let (device, dt) = (start.device(), 1.0 / STEPS as f64);
    let per_mode = |factor: &dyn Fn(f64) -> Complex64| {
        let values: Vec<_> = (0..MODES).map(|mode| factor(TAU * mode as f64)).collect();
        Coefficients::<B>::from_complex(&values, [1, MODES], &device)
    };
    let decay = per_mode(&|wavenumber| (-VISCOSITY * wavenumber.powi(2) * dt / 2.0).exp().into());
    let slope = per_mode(&|wavenumber| c64(0.0, -wavenumber * dt / 4.0));
    let mut solver = Recorded::new(coefficients(start), move |u: Coefficients<B>, ()| {
        // What half a step of diffusion leaves, and what half a step of advection adds.
        let diffused = |u: Coefficients<B>| u * decay.clone();
        let advection = |u: Coefficients<B>| {
            let field = irfft(u, options());
            coefficients(field.clone() * field) * slope.clone()
        };
        let first = diffused(advection(u.clone()));
        let midway = diffused(u);
        let second = advection(midway.clone() + first.clone());
        let third = advection(midway.clone() + second.clone());
        let fourth = advection(diffused(midway.clone() + third.clone() * 2.0));
        (diffused(midway + (first + (second + third) * 2.0) / 3.0) + fourth / 3.0, ())
    });
    (0..STEPS).for_each(|_| solver.call(()));
    irfft(solver.state(), options())
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;

    use super::*;

    /// Cole and Hopf's transformation turns a solution of the heat equation into one of Burgers'.
    fn exact(time: f64) -> Tensor<Flex, 2> {
        let ripple = 0.999 * (-VISCOSITY * TAU * TAU * time).exp();
        let value = |at: usize| {
            let (sin, cos) = (TAU * at as f64 / POINTS as f64).sin_cos();
            2.0 * VISCOSITY * TAU * ripple * sin / (1.0 + ripple * cos)
        };
        Tensor::from_data(
            TensorData::new((0..POINTS).map(value).collect(), [1, POINTS]),
            &Default::default(),
        )
    }

    #[test]
    fn the_solver_follows_an_exact_solution() {
        let energy = |field: Tensor<Flex, 2>| field.square().sum().into_scalar();
        let error = (energy(solve(exact(0.0)) - exact(1.0)) / energy(exact(1.0))).sqrt();
        assert!(error < 1e-4, "{error}");
    }

    #[test]
    fn fields_have_their_variance() {
        let rms =
            random_fields::<Flex>(400, 1, &Default::default()).square().mean().into_scalar().sqrt();
        assert!((rms - 0.59).abs() < 0.04, "{rms}");
    }
}
