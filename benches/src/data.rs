//! Inputs that `compare.py` can make too, and samples of outputs for it to check.

use std::collections::HashMap;

use burn::prelude::*;
use burn_complex::prelude::*;

const SAMPLES: usize = 2048;

/// Value `index` of stream `stream`, in `[−1, 1)`. `compare.py` has the same hash.
pub fn value(stream: u32, index: usize) -> f32 {
    let mut hash = (index as u32).wrapping_add(stream << 28).wrapping_mul(0x9E37_79B1);
    hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA77);
    ((hash ^ (hash >> 13)) >> 8) as f32 / (1 << 23) as f32 - 1.0
}

/// The streams made so far, which workloads share.
pub struct Pool<B: Backend>(HashMap<u32, Tensor<B, 1>>);

impl<B: Backend> Default for Pool<B> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<B: Backend> Pool<B> {
    pub fn real<const D: usize>(&mut self, stream: u32, shape: &[usize]) -> Tensor<B, D> {
        let len: usize = shape.iter().product();
        if self.0.get(&stream).is_none_or(|values| values.dims()[0] < len) {
            let values = (0..len).map(|index| value(stream, index)).collect();
            self.0.insert(
                stream,
                Tensor::from_data(TensorData::new(values, [len]), &Default::default()),
            );
        }
        // Each sync keeps Fusion from carrying this work into the timed calls, or padding its rows.
        let values = self.0[&stream].clone().narrow(0, 0, len);
        crate::timing::sync::<B>();
        let tensor = values.reshape(Shape::from(shape));
        crate::timing::sync::<B>();
        tensor
    }

    pub fn complex<const D: usize, L: Layout<B>>(
        &mut self,
        operand: u32,
        shape: &[usize],
    ) -> Tensor<B, D, Complex<L>> {
        Tensor::from_parts(self.real(2 * operand, shape), self.real(2 * operand + 1, shape))
    }
}

/// Elements spread through a tensor, as `(re, im)`.
pub type Samples = Vec<[f32; 2]>;

/// An output whose elements can be sampled.
pub trait Sampled {
    fn samples(self) -> Samples;
}

impl<B: Backend, const D: usize> Sampled for Tensor<B, D> {
    fn samples(self) -> Samples {
        let len = self.shape().num_elements();
        let indices =
            (0..SAMPLES).map(|sample| (sample * (len - 1) / (SAMPLES - 1)) as i64).collect();
        let indices = Tensor::from_data(TensorData::new(indices, [SAMPLES]), &self.device());
        self.reshape([len]).select(0, indices).into_data().iter().map(|re| [re, 0.0]).collect()
    }
}

impl<B: Backend, const D: usize, L: Layout<B>> Sampled for Tensor<B, D, Complex<L>> {
    fn samples(self) -> Samples {
        let (re, im) = self.into_parts();
        re.samples().into_iter().zip(im.samples()).map(|([re, _], [im, _])| [re, im]).collect()
    }
}
