//! Fourier transforms made of element-wise tensor ops: O(n log n), on the device, and with no
//! `matmul`, which may round to TF32.

use std::sync::Arc;

use burn::tensor::{Tensor, TensorData};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::prelude::*;

use super::rows::{as_complex, into_storage, resize};
use crate::formula::roots::{chirp, chirp_spectrum, min_bluestein_len, root};
use crate::formula::smooth::is_smooth;
use crate::spec::{AxisTransform, Direction, Symmetry, Transform};
use burn_complex::contract::Cache;

type Rows<B> = Tensor<B, 2, Complex>;

/// A stage holds `radix` copies of the data, so larger primes go through Bluestein's algorithm.
const LARGEST_RADIX: usize = 13;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    /// `[output, input, offset]`: a butterfly's matrix with its twiddles folded in.
    Stage {
        radix: usize,
        span: usize,
    },
    Chirp {
        n: usize,
    },
    ChirpSpectrum {
        n: usize,
        len: usize,
    },
}

static TABLES: Cache<Table, Arc<Vec<Complex64>>> = Cache::new();

impl Table {
    fn values(self) -> Vec<Complex64> {
        match self {
            Self::Stage { radix, span } => (0..radix * radix * span)
                .map(|at| (at / span / radix, at / span % radix, at % span))
                .map(|(output, input, offset)| root(input * (offset + output * span), radix * span))
                .collect(),
            Self::Chirp { n } => chirp(n),
            Self::ChirpSpectrum { n, len } => chirp_spectrum(n, len),
        }
    }

    fn upload<B: Backend, const D: usize>(
        self,
        dims: [usize; D],
        like: &Rows<B>,
    ) -> Tensor<B, D, Complex> {
        let values = TABLES.get_or_insert(self, |_| {
            let values = self.values();
            let bytes = size_of_val(&values[..]);
            (Arc::new(values), bytes)
        });
        Tensor::from_complex(&values, dims, (&like.device(), like.dtype()))
    }
}

pub(crate) fn transform<B: Backend>(
    input: Storage<FloatTensor<B>>,
    spec: &Transform,
) -> Storage<FloatTensor<B>> {
    spec.steps(Format::Split).fold(input, |input, (axis, format)| {
        let last = input.rank() - 1;
        let swap =
            |part| if axis.dim == last { part } else { B::float_swap_dims(part, axis.dim, last) };
        let input = input.into_format::<B>(Format::Split).map(swap);
        let mut shape = input.shape();
        let rows = as_complex::<B, 2>(input, [shape.num_elements() / shape[last], shape[last]]);
        shape[last] = axis.output_len;
        into_storage(along_rows(rows, axis), &shape).map(swap).into_format::<B>(format)
    })
}

fn along_rows<B: Backend>(rows: Rows<B>, axis: &AxisTransform) -> Rows<B> {
    let conj_if_inverse =
        |z: Rows<B>| if axis.direction == Direction::Inverse { z.conj() } else { z };
    let mut rows = resize(rows, 1, axis.input_len());
    if axis.symmetry == Symmetry::RealOutput {
        // Doubling the interior bins stands for their mirror images in the real part.
        rows = resize(weigh_bins(rows, axis, 2.0 * axis.interior_weight), 1, axis.n);
    }
    let rows = resize(conj_if_inverse(dft(conj_if_inverse(rows))), 1, axis.output_len) * axis.scale;
    match axis.symmetry {
        Symmetry::RealInput => weigh_bins(rows, axis, axis.interior_weight),
        _ => rows,
    }
}

/// Multiplies the interior bins of half a spectrum by `weight`, and makes its edges real.
fn weigh_bins<B: Backend>(bins: Rows<B>, axis: &AxisTransform, weight: f64) -> Rows<B> {
    let [rows, len] = bins.dims();
    let edges = TensorData::new((0..len).map(|bin| axis.is_edge(bin)).collect(), [1, len]);
    let edges =
        Tensor::<B, 2, burn::tensor::Bool>::from_data(edges, &bins.device()).expand([rows, len]);
    let (re, im) = bins.into_parts();
    Tensor::from_parts(
        (re.clone() * weight).mask_where(edges.clone(), re),
        (im * weight).mask_fill(edges, 0.0),
    )
}

fn dft<B: Backend>(rows: Rows<B>) -> Rows<B> {
    let n = rows.dims()[1];
    if is_smooth(n, LARGEST_RADIX) {
        return stockham(rows);
    }
    let len = min_bluestein_len(n).next_power_of_two();
    let chirp = Table::Chirp { n }.upload([1, n], &rows);
    let spectrum = Table::ChirpSpectrum { n, len }.upload([1, len], &rows);
    let product = stockham(resize(rows * chirp.clone(), 1, len)) * spectrum;
    resize(stockham(product.conj()), 1, n).conj() * chirp
}

/// Each stage merges `radix` transforms of length `span` into one, leaving the result in order.
fn stockham<B: Backend>(mut rows: Rows<B>) -> Rows<B> {
    let [count, n] = rows.dims();
    let mut span = 1;
    for radix in [4, 2, 3, 5, 7, 11, LARGEST_RADIX] {
        while (n / span).is_multiple_of(radix) {
            let matrix = Table::Stage { radix, span }.upload([1, radix, radix, 1, span], &rows);
            let inputs = rows.reshape([count, 1, radix, n / span / radix, span]);
            rows = (inputs * matrix).sum_dim(2).swap_dims(1, 3).reshape([count, n]);
            span *= radix;
        }
    }
    rows
}
