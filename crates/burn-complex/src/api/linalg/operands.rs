//! What the functions share: checks, the working precision, and results with no values.

use alloc::vec::Vec;

use burn::tensor::{Bool, Tensor};
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use crate::backend::path;
use crate::contract::dtype::{cast, wider, working_dtype};
use crate::contract::{Values, expect_fits, expect_one_device, expect_room, limits, zero_storage};
use crate::ops::fused::Fused;
use crate::ops::linalg::Matrix;
use crate::ops::sum::{of_reals, sum};
use crate::storage::{loaded, loaded_real, stored};
use crate::{Complex, ComplexTensorExt, Layout};

/// The checked operands of one call.
pub(super) struct Call<B: Backend> {
    name: &'static str,
    inputs: Vec<Values<B>>,
    /// The leading axes of the results.
    batch: Vec<usize>,
    /// The dtype of the results.
    dtype: DType,
}

impl<B: Backend> Call<B> {
    /// Checks a batch of matrices, optionally followed by right-hand sides.
    pub fn new<const D: usize, L: Layout<B>>(
        name: &'static str,
        tensors: impl IntoIterator<Item = Tensor<B, D, Complex<L>>>,
    ) -> Self {
        let inputs: Vec<_> = tensors.into_iter().map(stored).collect();
        let (a, b) = (inputs[0].shape(), inputs[inputs.len() - 1].shape());
        assert!(D >= 2, "{name}: needs matrices, got {a} of rank 1; `unsqueeze` it");
        let fits = |axis: usize| a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1;
        assert!(
            (0..D - 2).all(fits) && a[D - 2] == b[D - 2],
            "{name}: the matrices are {a} and the right-hand sides {b}; they need as many rows, and \
             leading axes that broadcast"
        );
        expect_one_device::<B>(name, &inputs);
        let batch = (0..D - 2).map(|axis| if a[axis] == 1 { b[axis] } else { a[axis] }).collect();
        let dtype = inputs.iter().map(TensorMetadata::dtype).fold(inputs[0].dtype(), wider);
        Self { name, inputs, batch, dtype }
    }

    pub fn of_squares(self) -> Self {
        let [rows, columns] = self.size(0);
        assert!(
            rows == columns,
            "{}: needs square matrices, got {}; `lstsq`, `pinv` and `svd` take others",
            self.name,
            self.inputs[0].shape()
        );
        self
    }

    /// The rows and the columns of an operand.
    pub fn size(&self, input: usize) -> [usize; 2] {
        *self.inputs[input].shape().last_chunk().expect("a matrix has two axes")
    }

    /// The machine epsilons of the first operand's dtype and of the working dtype.
    pub fn epsilons(&self) -> [f64; 2] {
        [self.inputs[0].dtype(), working_dtype(self.dtype)]
            .map(|dtype| dtype.finfo().expect("a complex tensor is made of floats").epsilon)
    }

    /// Panics unless the device can hold a result of this size.
    pub fn expect_room(&self, size: [usize; 2]) {
        let shape: Shape = self.batch.iter().copied().chain(size).collect();
        let (format, dtype) = (self.inputs[0].format(), working_dtype(self.dtype));
        expect_room(path::<B>(), self.name, &shape, format, dtype);
        if let Some(limits) =
            limits::<B, Fused>(&B::float_device(self.inputs[0].first()), DType::F32)
        {
            expect_fits(self.name, &format.storage_shape(shape), dtype.size(), limits.buffer_bytes);
        }
    }

    pub fn may_be_tracked(&self) -> bool {
        B::ad_enabled(&B::float_device(self.inputs[0].first()))
    }

    /// Gives `body` the operands in at least f32. If one is empty, the results are zeros of these sizes.
    pub fn run<const N: usize>(
        self,
        sizes: [[usize; 2]; N],
        body: impl FnOnce(Vec<Matrix<B>>) -> [Matrix<B>; N],
    ) -> [Outcome<B>; N] {
        sizes.into_iter().for_each(|size| self.expect_room(size));
        let Self { inputs, batch, dtype, .. } = self;
        if inputs.iter().any(|input| input.shape().contains(&0)) {
            let shape = |size| batch.iter().copied().chain(size).collect::<Shape>();
            return sizes.map(|size| {
                Outcome(zero_storage::<B>(
                    inputs[0].format(),
                    shape(size),
                    dtype,
                    inputs[0].first(),
                ))
            });
        }
        let widened =
            |input: Values<B>| Matrix::new(input.map(|part| cast::<B>(part, working_dtype(dtype))));
        let results = body(inputs.into_iter().map(widened).collect());
        results.map(|result| Outcome(result.into_values().map(|part| cast::<B>(part, dtype))))
    }
}

/// A result, to be converted to a real or a complex tensor.
pub(super) struct Outcome<B: Backend>(Values<B>);

impl<B: Backend> Outcome<B> {
    pub fn complex<const D: usize, L: Layout<B>>(self) -> Tensor<B, D, Complex<L>> {
        loaded(self.0)
    }

    pub fn real<const D: usize>(self) -> Tensor<B, D> {
        loaded_real(self.0.into_format::<B>(crate::backend::Format::Real))
    }
}

/// The result, and whether each of its matrices holds a NaN or an infinity.
pub(super) fn with_failures<B: Backend, const D: usize, L: Layout<B>>(
    result: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Bool>) {
    let (mut dims, device) = (result.dims(), result.device());
    let is_empty = dims.contains(&0);
    dims[D - 2..].fill(1);
    let failed = match is_empty {
        true if dims.contains(&0) => Tensor::empty(dims, &device),
        true => Tensor::full(dims, false, &device),
        false => of_reals(sum::<B>, result.clone().is_finite().bool_not().float(), dims)
            .greater_elem(0.0),
    };
    (result, failed)
}
