//! Generated objects, and the coils that see them.

use std::f32::consts::{PI, TAU};

use burn::prelude::*;
use burn_complex::prelude::*;
use rand::RngExt;
use rand::rngs::StdRng;

/// The pixels along each side of an image.
pub const SIZE: usize = 64;
pub const COILS: usize = 8;

/// `[batch, 1, SIZE, SIZE]`, or with a map for each coil in place of the 1.
pub type Images<B> = Tensor<B, 4, Complex>;

/// Each pixel's place, from −1 to 1 along both axes.
fn pixels() -> impl Iterator<Item = Complex32> {
    let coordinate = |index: usize| (2 * index + 1) as f32 / SIZE as f32 - 1.0;
    (0..SIZE * SIZE).map(move |at| c32(coordinate(at % SIZE), coordinate(at / SIZE)))
}

struct Ellipse {
    centre: Complex32,
    radii: [f32; 2],
    turn: Complex32,
    level: f32,
}

impl Ellipse {
    fn draw(rng: &mut StdRng, offset: f32, [least, most]: [f32; 2]) -> Self {
        Self {
            centre: Complex32::from_polar(
                offset * rng.random::<f32>().sqrt(),
                rng.random_range(0.0..TAU),
            ),
            radii: [0, 1].map(|_| rng.random_range(least..most)),
            turn: Complex32::cis(rng.random_range(0.0..PI)),
            level: rng.random_range(0.1..1.0),
        }
    }

    /// Paints it over `level`, with an edge about one pixel wide.
    fn over(&self, level: f32, pixel: Complex32) -> f32 {
        let (own, [a, b]) = ((pixel - self.centre) * self.turn, self.radii);
        let depth = (1.0 - (own.re / a).hypot(own.im / b)) * a.min(b) * SIZE as f32 / 2.0;
        level + (self.level - level) * (depth + 0.5).clamp(0.0, 1.0)
    }
}

/// A large ellipse with a dozen smaller ones in it, under a phase that varies slowly. No modulus is over 1.
pub fn phantoms<B: Backend>(count: usize, rng: &mut StdRng, device: &B::Device) -> Images<B> {
    let mut values = Vec::new();
    for _ in 0..count {
        let mut ellipses = vec![Ellipse::draw(rng, 0.05, [0.7, 0.9])];
        ellipses.extend((0..12).map(|_| Ellipse::draw(rng, 0.5, [0.04, 0.25])));
        let [start, across, down, bowl] = [0; 4].map(|_| rng.random_range(-1.0..1.0_f32));
        values.extend(pixels().map(|pixel| {
            let level = ellipses.iter().fold(0.0, |level, ellipse| ellipse.over(level, pixel));
            Complex32::from_polar(
                level,
                start + across * pixel.re + down * pixel.im + bowl * pixel.norm_sqr(),
            )
        }));
    }
    Tensor::from_complex(&values, [count, 1, SIZE, SIZE], device)
}

/// The sensitivities of a ring of straight wires. Their squared moduli add up to 1 at each pixel.
pub fn coil_maps<B: Backend>(device: &B::Device) -> Images<B> {
    let wires = (0..COILS).map(|coil| Complex32::from_polar(1.6, TAU * coil as f32 / COILS as f32));
    let fields: Vec<_> =
        wires.flat_map(|wire| pixels().map(move |pixel| (pixel - wire).inv())).collect();
    let maps = Images::<B>::from_complex(&fields, [1, COILS, SIZE, SIZE], device);
    maps.clone().div_real(maps.magnitude_squared().sum_dim(1).sqrt())
}
