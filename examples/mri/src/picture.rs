//! Images side by side, and a trajectory after them.

use std::f32::consts::TAU;

use burn::prelude::*;
use burn_complex::prelude::*;
use image::imageops::{FilterType, replace, resize};
use image::{GrayImage, Luma};

use crate::phantom::{Images, SIZE};

const PANEL: u32 = 3 * SIZE as u32;

/// The modulus of the first image of each batch, from black at 0 to white at 1, and then the `points`.
pub fn draw<B: Backend>(batches: &[Images<B>], points: Tensor<B, 3>) -> GrayImage {
    let mut picture = GrayImage::new(PANEL * (batches.len() as u32 + 1), PANEL);
    for (left, images) in (0..).step_by(PANEL as usize).zip(batches) {
        let (values, side) = (images.to_complex_vec::<f32>(), SIZE as u32);
        let panel = GrayImage::from_fn(side, side, |x, y| {
            Luma([(values[(y * side + x) as usize].norm() * 255.0) as u8])
        });
        replace(&mut picture, &resize(&panel, PANEL, PANEL, FilterType::Nearest), left, 0);
    }
    for point in Tensor::<B, 2, Complex>::from_pairs(points).to_complex_vec::<f32>() {
        let [y, x] = [point.re, point.im]
            .map(|radians| (((radians / TAU + 0.5) * PANEL as f32) as u32).min(PANEL - 1));
        picture.put_pixel(PANEL * batches.len() as u32 + x, y, Luma([255]));
    }
    picture
}
