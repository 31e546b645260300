//! Complex matrix products through the `gemm` library.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{DType, Shape, TensorMetadata};
use num_complex::Complex;

use super::{HostBackend, HostFloat, HostView};
use crate::dtype::cast;

pub(super) fn matmul<B: HostBackend>(lhs: FloatTensor<B>, rhs: FloatTensor<B>) -> FloatTensor<B> {
    match lhs.dtype() {
        DType::F32 => typed::<B, f32>(lhs, rhs),
        DType::F64 => typed::<B, f64>(lhs, rhs),
        half => {
            let widen = |tensor| cast::<B>(tensor, DType::F32);
            cast::<B>(typed::<B, f32>(widen(lhs), widen(rhs)), half)
        }
    }
}

/// A batch of matrices of complex numbers, with strides that count whole numbers.
struct Matrices<'a, F: Clone> {
    view: HostView<'a, F>,
    shape: Shape,
}

impl<'a, F: HostFloat> Matrices<'a, F> {
    fn new<B: HostBackend>(tensor: &'a FloatTensor<B>) -> Self {
        let (mut view, shape) = (B::view::<F>(tensor), tensor.shape());
        let (&pair_stride, strides) = view.strides.split_last().expect("an axis of pairs");
        if pair_stride != 1 || strides.iter().any(|stride| stride % 2 == 1) {
            let offset = |element: usize| strided_offset(element, &shape, &shape, &view.strides);
            let values = (0..shape.num_elements()).map(|element| view.data[offset(element)]);
            view = HostView::packed(values.collect(), &shape);
        }
        Self { view, shape }
    }

    /// The matrix at `index` of the broadcast batch, with its column and row strides.
    fn get(&self, index: usize, batch: &[usize]) -> (*const Complex<F>, isize, isize) {
        let (axes, strides) = (batch.len(), &self.view.strides);
        let start = strided_offset(index, batch, &self.shape, strides);
        let in_numbers = |axis: usize| (strides[axis] / 2) as isize;
        (self.view.data[start..].as_ptr().cast(), in_numbers(axes + 1), in_numbers(axes))
    }
}

/// Where element `index` of shape `within` lies in a tensor that broadcasts to it.
fn strided_offset(mut index: usize, within: &[usize], shape: &[usize], strides: &[usize]) -> usize {
    let mut offset = 0;
    for (axis, &len) in within.iter().enumerate().rev() {
        offset += index % len % shape[axis] * strides[axis];
        index /= len;
    }
    offset
}

fn typed<B: HostBackend, F: HostFloat>(lhs: FloatTensor<B>, rhs: FloatTensor<B>) -> FloatTensor<B> {
    let (a, b) = (Matrices::<F>::new::<B>(&lhs), Matrices::<F>::new::<B>(&rhs));
    let axes = a.shape.rank() - 3;
    let (rows, inner, columns) = (a.shape[axes], a.shape[axes + 1], b.shape[axes + 1]);
    assert_eq!(inner, b.shape[axes], "matmul: the inner sizes differ");
    let batch: Vec<_> = (0..axes).map(|axis| a.shape[axis].max(b.shape[axis])).collect();
    let shape: Shape = batch.iter().copied().chain([rows, columns, 2]).collect();

    #[cfg(feature = "std")]
    let threads = gemm::Parallelism::Rayon(0);
    #[cfg(not(feature = "std"))]
    let threads = gemm::Parallelism::None;

    let mut values = vec![F::zero(); shape.num_elements()];
    for (index, product) in values.chunks_exact_mut(rows * columns * 2).enumerate() {
        let (a, a_column, a_row) = a.get(index, &batch);
        let (b, b_column, b_row) = b.get(index, &batch);
        let (zero, one) = (Complex::new(F::zero(), F::zero()), Complex::new(F::one(), F::zero()));
        // SAFETY: `product` holds rows × columns numbers. Each operand is a view whose shape and
        // strides stay inside its buffer, with pairs laid out as `Complex<F>`, and the inner
        // sizes agree.
        #[rustfmt::skip]
        unsafe {
            gemm::gemm(
                rows, columns, inner,
                product.as_mut_ptr().cast(), 1, columns as isize, false,
                a, a_column, a_row,
                b, b_column, b_row,
                zero, one, false, false, false, threads,
            );
        };
    }
    B::from_vec(values, shape, &B::float_device(&lhs))
}
