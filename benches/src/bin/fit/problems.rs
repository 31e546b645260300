//! Seeded sizes for each cost model, large enough that the device sets the pace.

use std::time::Instant;

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::ComplexConv1dConfig;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// The tiles of products and convolutions
    Products,
    /// The shapes of a Fourier transform's passes
    Transforms,
}

/// A label, and what times one call in nanoseconds.
type Problem = (String, Box<dyn Fn() -> f64>);

/// The least of three runs, of which the first compiles the kernels.
fn timed<B: Backend, T>(label: String, call: impl Fn() -> T + 'static) -> Problem {
    const CALLS: usize = 10;
    let run = move |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| drop(call()));
        B::sync(&Default::default()).expect("the device reported an error");
        start.elapsed().as_secs_f64() * 1e9 / CALLS as f64
    };
    (label, Box::new(move || (0..3).map(&run).fold(f64::INFINITY, f64::min)))
}

fn random<B: Backend, const D: usize>(dims: [usize; D]) -> Tensor<B, D, Complex> {
    Tensor::random(dims, Distribution::Default, &Default::default())
}

impl Model {
    pub fn problems<B: FftBackend>(self, seed: u64) -> impl Iterator<Item = Problem> {
        let mut generator = StdRng::seed_from_u64(seed);
        (0..).map(move |turn| {
            // Evenly spread in its logarithm, between two powers of two.
            let size = |low: f64, high: f64| generator.random_range(low..high).exp2() as usize;
            match self {
                Self::Products => product::<B>(turn, size),
                Self::Transforms => transform::<B>(turn, size),
            }
        })
    }
}

fn product<B: FftBackend>(turn: usize, mut size: impl FnMut(f64, f64) -> usize) -> Problem {
    burn_complex::allow_tf32(turn % 4 < 2);
    // Two sizes in three allow vector loads.
    let mut side =
        |low, high| size(low, high).next_multiple_of(if turn.is_multiple_of(3) { 1 } else { 4 });
    if turn.is_multiple_of(2) {
        let [rows, depth, columns] = [side(5.0, 12.0), side(5.0, 12.0), side(4.0, 10.0)];
        let batch = ((1 << 24) / ((rows + columns) * depth + rows * columns)).max(1);
        let (lhs, rhs) = (random::<B, 3>([batch, rows, depth]), random([batch, depth, columns]));
        let label = format!("{batch} products of {rows} x {depth} x {columns}");
        return timed::<B, _>(label, move || lhs.clone().matmul(rhs.clone()));
    }
    let [inputs, outputs, samples] = [side(3.0, 7.0), side(3.0, 7.0), side(8.0, 12.0)];
    let signal = random::<B, 3>([(1 << 24) / ((inputs + outputs) * samples), inputs, samples]);
    let layer = ComplexConv1dConfig::new(inputs, outputs, 3 + turn % 5).init(&Default::default());
    let label = format!("a convolution of {:?} to {outputs} channels", signal.dims());
    timed::<B, _>(label, move || layer.forward(signal.clone()))
}

fn transform<B: FftBackend>(turn: usize, mut size: impl FnMut(f64, f64) -> usize) -> Problem {
    let any = size(5.0, 17.0);
    let n = if turn % 5 == 4 { any } else { next_fast_len(any) };
    let lines = (1 << 24) / n;
    let z = random::<B, 2>(if turn % 4 == 1 { [n, lines] } else { [lines, n] });
    let (x, window) = (z.clone().real(), Window::hann(n, true, &z.device()));
    match turn % 4 {
        0 => timed::<B, _>(format!("fft of {n}"), move || fft(z.clone(), 1)),
        1 => timed::<B, _>(format!("fft of columns of {n}"), move || fft(z.clone(), 0)),
        2 => timed::<B, _>(format!("rfft of {n}"), move || rfft(x.clone(), 1)),
        _ => timed::<B, _>(format!("stft of {n}"), move || -> Tensor<B, 2, Complex> {
            stft(x.clone().flatten::<1>(0, 1), &window, StftOptions::new(n))
        }),
    }
}
