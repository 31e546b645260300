use alloc::vec::Vec;

use burn_backend::tensor::{BasicOps, BoolTensor, IndexingUpdateOp, IntTensor};
use burn_backend::{
    Backend, DType, ExecutionError, Scalar, Shape, Slice, TensorData, TensorMetadata,
};

use crate::api::primitives::{data, elementwise, indexing, structure};
use crate::{Complex, ComplexElem, Layout};

impl<B: Backend, L: Layout<B>> BasicOps<B> for Complex<L> {
    /// The widest element on every backend, so that reading one value never narrows it.
    type Elem = ComplexElem<f64>;

    fn empty(shape: Shape, device: &B::Device, dtype: DType) -> Self::Primitive {
        structure::create::<L::Backend>(shape, device, dtype, B::float_empty)
    }

    fn zeros(shape: Shape, device: &B::Device, dtype: DType) -> Self::Primitive {
        elementwise::full::<L::Backend>(shape, 0.0.into(), device, dtype)
    }

    fn ones(shape: Shape, device: &B::Device, dtype: DType) -> Self::Primitive {
        elementwise::full::<L::Backend>(shape, 1.0.into(), device, dtype)
    }

    fn full(shape: Shape, value: Scalar, device: &B::Device, dtype: DType) -> Self::Primitive {
        elementwise::full::<L::Backend>(shape, value.elem::<f64>().into(), device, dtype)
    }

    fn from_data(data: TensorData, device: &B::Device, dtype: DType) -> Self::Primitive {
        data::from_data::<L::Backend>(data, device, dtype)
    }

    fn into_data_async(
        z: Self::Primitive,
    ) -> impl Future<Output = Result<TensorData, ExecutionError>> + Send {
        data::into_data::<L::Backend>(z)
    }

    fn device(z: &Self::Primitive) -> B::Device {
        structure::device::<L::Backend>(z)
    }

    fn to_device(z: Self::Primitive, device: &B::Device) -> Self::Primitive {
        structure::map::<L::Backend>(z, |floats| B::float_to_device(floats, device))
    }

    fn reshape(z: Self::Primitive, shape: Shape) -> Self::Primitive {
        structure::reshape::<L::Backend>(z, shape)
    }

    fn expand(z: Self::Primitive, shape: Shape) -> Self::Primitive {
        structure::expand::<L::Backend>(z, shape)
    }

    fn transpose(z: Self::Primitive) -> Self::Primitive {
        let rank = z.rank();
        assert!(rank >= 2, "transpose: needs at least 2 axes, got {rank}");
        <Self as BasicOps<B>>::swap_dims(z, rank - 2, rank - 1)
    }

    fn swap_dims(z: Self::Primitive, dim1: usize, dim2: usize) -> Self::Primitive {
        structure::map::<L::Backend>(z, |floats| B::float_swap_dims(floats, dim1, dim2))
    }

    fn permute(z: Self::Primitive, axes: &[usize]) -> Self::Primitive {
        structure::permute::<L::Backend>(z, axes)
    }

    fn flip(z: Self::Primitive, axes: &[usize]) -> Self::Primitive {
        structure::flip::<L::Backend>(z, axes)
    }

    fn slice(z: Self::Primitive, slices: &[Slice]) -> Self::Primitive {
        structure::slice::<L::Backend>(z, slices)
    }

    fn slice_assign(
        z: Self::Primitive,
        slices: &[Slice],
        values: Self::Primitive,
    ) -> Self::Primitive {
        structure::slice_assign::<L::Backend>(z, slices, values)
    }

    fn repeat_dim(z: Self::Primitive, dim: usize, times: usize) -> Self::Primitive {
        structure::repeat_dim::<L::Backend>(z, dim, times)
    }

    fn cat(tensors: Vec<Self::Primitive>, dim: usize) -> Self::Primitive {
        structure::cat::<L::Backend>(tensors, dim)
    }

    fn unfold(z: Self::Primitive, dim: usize, size: usize, step: usize) -> Self::Primitive {
        indexing::unfold::<L::Backend>(z, dim, size, step)
    }

    fn select(z: Self::Primitive, dim: usize, indices: IntTensor<B>) -> Self::Primitive {
        indexing::select::<L::Backend>(z, dim, indices)
    }

    fn select_assign(
        z: Self::Primitive,
        dim: usize,
        indices: IntTensor<B>,
        values: Self::Primitive,
        update: IndexingUpdateOp,
    ) -> Self::Primitive {
        indexing::select_assign::<L::Backend>([z, values], dim, indices, update)
    }

    fn mask_where(
        z: Self::Primitive,
        mask: BoolTensor<B>,
        source: Self::Primitive,
    ) -> Self::Primitive {
        indexing::mask_where::<L::Backend>(z, mask, source)
    }

    fn mask_fill(z: Self::Primitive, mask: BoolTensor<B>, value: Scalar) -> Self::Primitive {
        indexing::mask_fill::<L::Backend>(z, mask, value.elem::<f64>().into())
    }

    fn gather(dim: usize, z: Self::Primitive, indices: IntTensor<B>) -> Self::Primitive {
        indexing::gather::<L::Backend>(z, dim, indices)
    }

    fn scatter(
        dim: usize,
        z: Self::Primitive,
        indices: IntTensor<B>,
        values: Self::Primitive,
        update: IndexingUpdateOp,
    ) -> Self::Primitive {
        indexing::scatter::<L::Backend>([z, values], dim, indices, update)
    }

    fn gather_nd(z: Self::Primitive, indices: IntTensor<B>) -> Self::Primitive {
        indexing::gather_nd::<L::Backend>(z, indices)
    }

    fn scatter_nd(
        z: Self::Primitive,
        indices: IntTensor<B>,
        values: Self::Primitive,
        update: IndexingUpdateOp,
    ) -> Self::Primitive {
        indexing::scatter_nd::<L::Backend>([z, values], indices, update)
    }

    fn equal(lhs: Self::Primitive, rhs: Self::Primitive) -> BoolTensor<B> {
        elementwise::equal::<L::Backend>(lhs, rhs)
    }

    fn not_equal(lhs: Self::Primitive, rhs: Self::Primitive) -> BoolTensor<B> {
        B::bool_not(elementwise::equal::<L::Backend>(lhs, rhs))
    }

    fn equal_elem(lhs: Self::Primitive, rhs: Scalar) -> BoolTensor<B> {
        elementwise::equal_real::<L::Backend>(lhs, rhs)
    }

    fn not_equal_elem(lhs: Self::Primitive, rhs: Scalar) -> BoolTensor<B> {
        B::bool_not(elementwise::equal_real::<L::Backend>(lhs, rhs))
    }

    fn any(z: Self::Primitive) -> BoolTensor<B> {
        B::bool_any(elementwise::nonzero::<L::Backend>(z))
    }

    fn any_dim(z: Self::Primitive, dim: usize) -> BoolTensor<B> {
        B::bool_any_dim(elementwise::nonzero::<L::Backend>(z), dim)
    }

    fn all(z: Self::Primitive) -> BoolTensor<B> {
        B::bool_all(elementwise::nonzero::<L::Backend>(z))
    }

    fn all_dim(z: Self::Primitive, dim: usize) -> BoolTensor<B> {
        B::bool_all_dim(elementwise::nonzero::<L::Backend>(z), dim)
    }
}
