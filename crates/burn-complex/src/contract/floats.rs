//! Float tensor helpers for portable bodies, and the [`Arithmetic`] that runs formulas as tensor ops.

use alloc::vec::Vec;
use core::f64::consts::FRAC_1_SQRT_2;
use core::ops::{Add, Div, Mul, Neg, Range, Sub};

use burn::tensor::{BasicOps, Tensor, TensorPrimitive};
use burn_backend::tensor::{BoolTensor, Device, FloatTensor};
use burn_backend::{Backend, BoolDType, DType, Shape, Slice, TensorMetadata, get_device_settings};

use super::Values;
use crate::formula::{Arithmetic, Comparison, RealFunction};

/// Zeros of any shape. Filling an empty tensor is a failed launch on CUDA, which breaks the device.
pub fn zeros<B: Backend>(shape: Shape, device: &Device<B>, dtype: DType) -> FloatTensor<B> {
    match shape.num_elements() {
        0 => B::float_empty(shape, device, dtype.into()),
        _ => B::float_zeros(shape, device, dtype.into()),
    }
}

/// Fills a non-empty tensor on the device. Under Autodiff, Burn's `float_full` would fill it on the host.
pub fn full<B: Backend>(
    shape: Shape,
    value: f64,
    device: &Device<B>,
    dtype: DType,
) -> FloatTensor<B> {
    match value {
        _ if !B::ad_enabled(device) => B::float_full(shape, value.into(), device, dtype.into()),
        _ if value.to_bits() == 0 => B::float_zeros(shape, device, dtype.into()),
        1.0 => B::float_ones(shape, device, dtype.into()),
        _ => B::float_mul_scalar(B::float_ones(shape, device, dtype.into()), value.into()),
    }
}

/// Reshapes a tensor of any strides.
///
/// When it adds axes to a strided view that has an axis of length 1, Burn's CubeCL backend gives
/// the result wrong strides. Flattening first avoids that case.
pub fn reshape<B: Backend>(tensor: FloatTensor<B>, shape: Shape) -> FloatTensor<B> {
    let old = tensor.shape();
    if old.num_elements() == 0 {
        return zeros::<B>(shape, &B::float_device(&tensor), tensor.dtype());
    }
    // Removing axes is at risk too, since its backward pass adds them.
    let fewer = if shape.rank() < old.rank() { &shape } else { &old };
    let is_at_risk = shape.rank() != old.rank() && fewer.rank() > 1 && fewer.contains(&1);
    let tensor = match is_at_risk {
        true => B::float_reshape(tensor, old.flatten()),
        false => tensor,
    };
    B::float_reshape(tensor, shape)
}

/// Joins tensors along `dim`.
///
/// Burn's Autodiff drops the pieces before it records the join, so a backward pass on another thread could
/// free their graph. The clone keeps them alive until `float_cat` returns.
pub fn cat<B: Backend>(pieces: Vec<FloatTensor<B>>, dim: usize) -> FloatTensor<B> {
    B::float_cat(pieces.clone(), dim)
}

/// [`cat`] for tensors of any kind.
pub fn cat_tensors<B: Backend, const D: usize, K: BasicOps<B>>(
    pieces: Vec<Tensor<B, D, K>>,
    dim: usize,
) -> Tensor<B, D, K> {
    Tensor::cat(pieces.clone(), dim)
}

/// The positions `range` along `dim`, with zeros wherever they lie outside the tensor.
pub fn window<B: Backend>(
    tensor: FloatTensor<B>,
    dim: usize,
    range: Range<isize>,
) -> FloatTensor<B> {
    let (shape, device, dtype) = (tensor.shape(), B::float_device(&tensor), tensor.dtype());
    let margin = |len: isize| {
        let mut shape = shape.clone();
        shape[dim] = len.max(0) as usize;
        (len > 0).then(|| zeros::<B>(shape, &device, dtype))
    };
    let padded = match (margin(-range.start), margin(range.end - shape[dim] as isize)) {
        (None, None) => tensor,
        (before, after) => {
            cat::<B>([before, Some(tensor), after].into_iter().flatten().collect(), dim)
        }
    };
    let mut slices: Vec<_> = padded.shape().iter().map(|&len| Slice::from(0..len)).collect();
    let start = range.start.max(0) as usize;
    slices[dim] = Slice::from(start..start + range.len());
    if padded.shape()[dim] == range.len() { padded } else { B::float_slice(padded, &slices) }
}

/// [`window`] of each part.
pub fn window_of<B: Backend>(values: Values<B>, dim: usize, range: Range<usize>) -> Values<B> {
    values.map(|part| window::<B>(part, dim, range.start as isize..range.end as isize))
}

/// [`cat`] of each part. The pieces must have the same format.
pub fn cat_of<B: Backend>(pieces: Vec<Values<B>>, dim: usize) -> Values<B> {
    let format = pieces[0].format();
    let mut pieces: Vec<_> = pieces.into_iter().map(|piece| piece.into_vec().into_iter()).collect();
    Values::<B>::from_fn(format, || {
        cat::<B>(pieces.iter_mut().filter_map(Iterator::next).collect(), dim)
    })
}

/// [`reshape`] of each part.
pub fn reshape_of<B: Backend>(values: Values<B>, shape: impl Into<Shape>) -> Values<B> {
    let shape = values.format().storage_shape(shape.into());
    values.map(|part| if part.shape() == shape { part } else { reshape::<B>(part, shape.clone()) })
}

/// Divides by a scalar. Burn's own backward pass would round the divisor to f32, even for an f64 tensor.
pub fn divide<B: Backend>(tensor: FloatTensor<B>, divisor: f64) -> FloatTensor<B> {
    let (device, dtype) = (B::float_device(&tensor), tensor.dtype());
    if dtype != DType::F64 || !B::ad_enabled(&device) {
        return B::float_div_scalar(tensor, divisor.into());
    }
    let single = tensor.shape().iter().map(|_| 1).collect();
    B::float_div(tensor, full::<B>(single, divisor, &device, dtype))
}

/// [`divide`] for a tensor of reals.
pub fn divide_tensor<B: Backend, const D: usize>(
    tensor: Tensor<B, D>,
    divisor: f64,
) -> Tensor<B, D> {
    let quotient = divide::<B>(tensor.into_primitive().tensor(), divisor);
    Tensor::from_primitive(TensorPrimitive::Float(quotient))
}

pub(crate) fn expand<B: Backend>(tensor: FloatTensor<B>, shape: &Shape) -> FloatTensor<B> {
    match tensor.shape() == *shape {
        true => tensor,
        false => B::float_expand(tensor, shape.clone()),
    }
}

pub(crate) fn bool_dtype<B: Backend>(tensor: &FloatTensor<B>) -> BoolDType {
    get_device_settings::<B>(&B::float_device(tensor)).bool_dtype
}

/// The same values outside the autodiff graph. `detach` alone would keep `require_grad`.
pub(crate) fn untracked<B: Backend>(tensor: FloatTensor<B>) -> FloatTensor<B> {
    B::float_set_require_grad(tensor, false)
}

/// A float primitive with operators.
#[derive(Clone)]
pub(crate) struct Real<B: Backend>(pub FloatTensor<B>);

macro_rules! operators {
    ($($operator:ident::$method:ident => $op:ident),*) => {$(
        impl<B: Backend> $operator for Real<B> {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                Self(B::$op(self.0, rhs.0))
            }
        }
    )*};
}

operators!(Add::add => float_add, Sub::sub => float_sub, Mul::mul => float_mul, Div::div => float_div);

impl<B: Backend> Neg for Real<B> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(B::float_neg(self.0))
    }
}

impl<B: Backend> Arithmetic for Real<B> {
    type Mask = BoolTensor<B>;

    fn is_double(&self) -> bool {
        self.0.dtype() == DType::F64
    }

    fn is_tracked(&self) -> bool {
        B::ad_enabled(&B::float_device(&self.0))
    }

    fn constant(&self, value: f64) -> Self {
        Self(full::<B>(self.0.shape(), value, &B::float_device(&self.0), self.0.dtype()))
    }

    fn plus(self, value: f64) -> Self {
        Self(B::float_add_scalar(self.0, value.into()))
    }

    fn times(self, value: f64) -> Self {
        Self(B::float_mul_scalar(self.0, value.into()))
    }

    fn apply(self, function: RealFunction) -> Self {
        Self(match function {
            RealFunction::Abs => B::float_abs(self.0),
            RealFunction::Floor => B::float_floor(self.0),
            RealFunction::PowerOfTwo => B::float_powf(self.constant(2.0).0, self.0),
            RealFunction::Sqrt => B::float_sqrt(self.0),
            RealFunction::Exp => B::float_exp(self.0),
            RealFunction::Log => B::float_log(self.0),
            RealFunction::Log1p => B::float_log1p(self.0),
            RealFunction::Sin => B::float_sin(self.0),
            RealFunction::Cos => B::float_cos(self.0),
            RealFunction::Tanh => B::float_tanh(self.0),
            RealFunction::Atan => B::float_atan(self.0),
            RealFunction::NormalCdf => {
                Self(B::float_erf(self.times(FRAC_1_SQRT_2).0)).plus(1.0).times(0.5).0
            }
        })
    }

    fn compare(&self, comparison: Comparison, rhs: &Self) -> Self::Mask {
        let (lhs, rhs, dtype) = (self.0.clone(), rhs.0.clone(), bool_dtype::<B>(&self.0));
        match comparison {
            Comparison::Less => B::float_lower(lhs, rhs, dtype),
            Comparison::AtMost => B::float_lower_equal(lhs, rhs, dtype),
            Comparison::Equal => B::float_equal(lhs, rhs, dtype),
            Comparison::Greater => B::float_greater(lhs, rhs, dtype),
        }
    }

    fn compare_value(&self, comparison: Comparison, value: f64) -> Self::Mask {
        let (lhs, dtype) = (self.0.clone(), bool_dtype::<B>(&self.0));
        match comparison {
            Comparison::Less => B::float_lower_elem(lhs, value.into(), dtype),
            Comparison::AtMost => B::float_lower_equal_elem(lhs, value.into(), dtype),
            Comparison::Equal => B::float_equal_elem(lhs, value.into(), dtype),
            Comparison::Greater => B::float_greater_elem(lhs, value.into(), dtype),
        }
    }

    fn replace(self, mask: &Self::Mask, other: Self) -> Self {
        Self(B::float_mask_where(self.0, mask.clone(), other.0))
    }

    fn fill(self, mask: &Self::Mask, value: f64) -> Self {
        Self(B::float_mask_fill(self.0, mask.clone(), value.into()))
    }
}
