use burn_backend::tensor::Numeric;
use burn_backend::{Backend, DType, Distribution, Scalar, Shape};

use crate::api::primitives::sums::{self, Reduction};
use crate::api::primitives::{elementwise, products, structure};
use crate::formula::Function;
use crate::ops::random::random;
use crate::{Complex, Layout};

const NO_REMAINDER: &str = "complex numbers have no remainder; apply it to `real()` or `imag()`";

impl<B: Backend, L: Layout<B>> Numeric<B> for Complex<L> {
    fn add(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        elementwise::binary::<L::Backend>(Function::Add, lhs, rhs)
    }

    fn sub(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        elementwise::binary::<L::Backend>(Function::Sub, lhs, rhs)
    }

    fn mul(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        elementwise::mul::<L::Backend>(lhs, rhs)
    }

    fn div(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        elementwise::binary::<L::Backend>(Function::Div, lhs, rhs)
    }

    fn powi(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        elementwise::binary::<L::Backend>(Function::Pow, lhs, rhs)
    }

    fn add_scalar(lhs: Self::Primitive, rhs: Scalar) -> Self::Primitive {
        elementwise::add_scalar::<L::Backend>(lhs, rhs)
    }

    fn sub_scalar(lhs: Self::Primitive, rhs: Scalar) -> Self::Primitive {
        elementwise::add_scalar::<L::Backend>(lhs, (-rhs.elem::<f64>()).into())
    }

    fn mul_scalar(lhs: Self::Primitive, rhs: Scalar) -> Self::Primitive {
        elementwise::scale::<L::Backend>(lhs, rhs, false)
    }

    fn div_scalar(lhs: Self::Primitive, rhs: Scalar) -> Self::Primitive {
        elementwise::scale::<L::Backend>(lhs, rhs, true)
    }

    fn powi_scalar(lhs: Self::Primitive, rhs: Scalar) -> Self::Primitive {
        products::pow_scalar::<L::Backend>(lhs, rhs.elem::<f64>().into())
    }

    fn remainder(_lhs: Self::Primitive, _rhs: Self::Primitive) -> Self::Primitive {
        panic!("remainder: {NO_REMAINDER}")
    }

    fn remainder_scalar(_lhs: Self::Primitive, _rhs: Scalar) -> Self::Primitive {
        panic!("remainder_scalar: {NO_REMAINDER}")
    }

    fn neg(z: Self::Primitive) -> Self::Primitive {
        elementwise::unary::<L::Backend>(Function::Neg, z)
    }

    fn sign(z: Self::Primitive) -> Self::Primitive {
        elementwise::unary::<L::Backend>(Function::Sign, z)
    }

    fn abs(z: Self::Primitive) -> Self::Primitive {
        elementwise::from_real::<L::Backend>(elementwise::to_real::<L::Backend>(
            Function::Magnitude,
            z,
        ))
    }

    fn sum(z: Self::Primitive) -> Self::Primitive {
        Reduction::Sum.of_all::<L::Backend>(z)
    }

    fn sum_dim(z: Self::Primitive, dim: usize) -> Self::Primitive {
        Reduction::Sum.along::<L::Backend>(z, dim)
    }

    fn mean(z: Self::Primitive) -> Self::Primitive {
        Reduction::Mean.of_all::<L::Backend>(z)
    }

    fn mean_dim(z: Self::Primitive, dim: usize) -> Self::Primitive {
        Reduction::Mean.along::<L::Backend>(z, dim)
    }

    fn cumsum(z: Self::Primitive, dim: usize) -> Self::Primitive {
        sums::cumsum::<L::Backend>(z, dim)
    }

    fn prod(z: Self::Primitive) -> Self::Primitive {
        products::prod_dim::<L::Backend>(structure::flatten::<L::Backend>(z), 0)
    }

    fn prod_dim(z: Self::Primitive, dim: usize) -> Self::Primitive {
        products::prod_dim::<L::Backend>(z, dim)
    }

    fn cumprod(z: Self::Primitive, dim: usize) -> Self::Primitive {
        products::cumprod::<L::Backend>(z, dim)
    }

    fn matmul(lhs: Self::Primitive, rhs: Self::Primitive) -> Self::Primitive {
        products::matmul::<L::Backend>([lhs, rhs])
    }

    fn random(
        shape: Shape,
        distribution: Distribution,
        device: &B::Device,
        dtype: DType,
    ) -> Self::Primitive {
        structure::create::<L::Backend>(shape, device, dtype, |shape, device, dtype| {
            random::<B>(shape, distribution, device, dtype.into())
        })
    }
}
