//! Seeded calls of the native ops, whose sizes lie around the edges of tiles.

use burn::prelude::*;
use burn_complex::backend::Format;
use burn_complex::contract::{Values, exactly};
use burn_complex::ops::convolution::{Geometry, Side, Slide, convolve};
use burn_complex::ops::product::multiply;
use burn_complex::ops::sum::{mean, sum};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::agreement::{Bodies, Case, Operand, View};

struct Draw(StdRng);

impl Draw {
    fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).expect("there are choices")
    }

    fn operand(&mut self, format: Format, shape: Vec<usize>) -> Operand {
        let view = self.one_of(&[
            View::Packed,
            View::Packed,
            View::Sliced,
            View::Permuted,
            View::Broadcast,
        ]);
        Operand { format, shape, view }
    }

    fn bias(&mut self, len: usize) -> Option<Operand> {
        self.one_of(&[false, true]).then(|| self.operand(Format::Split, vec![len]))
    }
}

/// A matrix product.
#[derive(Debug)]
pub struct ProductCase {
    operands: Vec<Operand>,
    format: Format,
}

impl ProductCase {
    /// Either operand may be real, and leading axes may broadcast.
    pub fn seeded(seed: u64, format: Format) -> Self {
        let mut draw = Draw::new(seed);
        let [rows, depth, columns] =
            [(); 3].map(|()| draw.one_of(&[1, 2, 4, 7, 8, 16, 17, 33, 40]));
        let batches: [&[usize]; 2] = draw.one_of(&[
            [&[][..], &[]],
            [&[9], &[9]],
            [&[3], &[1]],
            [&[1], &[2]],
            [&[2, 1], &[1, 3]],
        ]);
        let formats = draw.one_of(&[
            [format, format],
            [format, format],
            [format, Format::Split],
            [format, Format::Real],
            [Format::Real, format],
        ]);
        let lhs = draw.operand(formats[0], [batches[0], &[rows, depth]].concat());
        let rhs = draw.operand(formats[1], [batches[1], &[depth, columns]].concat());
        Self { operands: [lhs, rhs].into_iter().chain(draw.bias(columns)).collect(), format }
    }

    /// With packed operands and a bias.
    pub fn of([rows, depth, columns]: [usize; 3], format: Format) -> Self {
        let shapes = [vec![rows, depth], vec![depth, columns], vec![columns]];
        Self {
            operands: shapes.map(|shape| Operand { format, shape, view: View::Packed }).into(),
            format,
        }
    }
}

impl Case for ProductCase {
    fn operands(&self) -> Vec<Operand> {
        self.operands.clone()
    }

    fn apply<B: Backend>(&self, mut inputs: Vec<Values<B>>, _: Bodies) -> Vec<Values<B>> {
        let bias = inputs.split_off(2).pop();
        vec![multiply::<B>("product", exactly(inputs), bias, self.format)]
    }
}

/// One side of a convolution from the other two.
#[derive(Debug)]
pub struct ConvolutionCase {
    geometry: Geometry,
    result: Side,
    operands: Vec<Operand>,
}

impl ConvolutionCase {
    /// Consecutive seeds go through the sides and the numbers of axes. The padding may be uneven, or
    /// longer than the kernel, and the signal may end with samples that no tap reaches.
    pub fn seeded(seed: u64, format: Format) -> Self {
        let mut draw = Draw::new(seed);
        let result = [Side::Response, Side::Signal, Side::Weight][seed as usize % 3];
        let axes = 1 + seed as usize / 3 % 3;
        let slide = |_| {
            let [positions, taps] =
                [[&[1, 9, 35][..], &[1, 4, 7], &[1, 2, 3]], [&[1, 2, 5], &[1, 2, 3], &[1, 2]]]
                    .map(|choices| draw.one_of(choices[axes - 1]));
            let (stride, dilation) = (draw.one_of(&[1, 1, 2, 3]), draw.one_of(&[1, 1, 2]));
            let padding = draw.one_of(&[0, 1, 2]);
            let slide = Slide { samples: 0, taps, positions, stride, dilation, padding };
            let samples = (slide.span() + 1).saturating_sub(padding + draw.one_of(&[0, 1, 1, 3]));
            Slide { samples: samples.max(1), ..slide }
        };
        let slides = (0..axes).map(slide).collect();
        let [groups, signal_channels, response_channels] = draw.one_of(&[
            [1, 1, 4],
            [1, 3, 9],
            [1, 17, 2],
            [1, 8, 8],
            [2, 3, 5],
            [5, 1, 1],
            [3, 1, 2],
        ]);
        let batch = draw.one_of(&[1, 2, 3]);
        let geometry = Geometry { batch, groups, signal_channels, response_channels, slides };
        let [first, second] = result.operands().map(|side| geometry.shape(side));
        let mut operands = vec![draw.operand(format, first), draw.operand(Format::Split, second)];
        if result != Side::Weight {
            operands.extend(draw.bias(geometry.shape(result)[1]));
        }
        Self { geometry, result, operands }
    }

    /// With packed operands.
    pub fn of(geometry: Geometry, result: Side, format: Format) -> Self {
        let operand = |side| Operand { format, shape: geometry.shape(side), view: View::Packed };
        Self { operands: result.operands().map(operand).into(), geometry, result }
    }
}

impl Case for ConvolutionCase {
    fn operands(&self) -> Vec<Operand> {
        self.operands.clone()
    }

    fn apply<B: Backend>(&self, mut inputs: Vec<Values<B>>, _: Bodies) -> Vec<Values<B>> {
        let (bias, geometry) = (inputs.split_off(2).pop(), self.geometry.clone());
        vec![convolve::<B>("convolution", geometry, self.result, exactly(inputs), bias)]
    }
}

/// A sum or a mean over some axes.
#[derive(Debug)]
pub struct SumCase {
    operand: Operand,
    output: Vec<usize>,
    is_mean: bool,
}

impl SumCase {
    /// Sizes on both sides of each kernel's runs and widths, in every view. Every third case is real.
    pub fn seeded(seed: u64, format: Format) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut shape: Vec<_> = [&[1, 2, 3, 5][..], &[1, 9, 33], &[2, 17, 130, 601]]
            .map(|lens| lens[rng.random_range(0..lens.len())])
            .into();
        shape.rotate_left(rng.random_range(0..3));
        let summed = rng.random_range(1..8);
        let output =
            (0..3).map(|axis| if summed >> axis & 1 == 1 { 1 } else { shape[axis] }).collect();
        let view = [View::Packed, View::Sliced, View::Permuted, View::Broadcast][seed as usize % 4];
        let format = if seed.is_multiple_of(3) { Format::Real } else { format };
        Self { operand: Operand { format, shape, view }, output, is_mean: rng.random() }
    }
}

impl Case for SumCase {
    fn operands(&self) -> Vec<Operand> {
        vec![self.operand.clone()]
    }

    fn apply<B: Backend>(&self, mut inputs: Vec<Values<B>>, bodies: Bodies) -> Vec<Values<B>> {
        let (input, shape) = (inputs.remove(0), &self.output);
        let by_burn = if self.is_mean { B::float_mean_dim } else { B::float_sum_dim };
        vec![match bodies {
            Bodies::Portable => {
                input.map(|part| (0..3).filter(|&dim| shape[dim] == 1).fold(part, by_burn))
            }
            Bodies::Best if self.is_mean => mean::<B>(input, shape.clone().into()),
            Bodies::Best => sum::<B>(input, shape.clone().into()),
        }]
    }
}
