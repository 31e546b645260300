use alloc::{vec, vec::Vec};
use core::f64::consts::FRAC_1_SQRT_2;

use burn::tensor::{
    AsIndex, Bool, DEFAULT_ATOL, DEFAULT_RTOL, FloatDType, Shape, Tensor, TensorCreationOptions,
};
use burn_backend::cast::ToElement;
use burn_backend::tensor::FloatTensor;
use burn_backend::{
    Backend, Distribution, Element, ExecutionError, TensorData, TensorMetadata, get_device_settings,
};
use bytemuck::Pod;

use crate::api::markers::Sealed;
use crate::api::primitives::{data, elementwise, indexing, products, structure};
use crate::backend::{ComplexTensorBackend, Conjugation, Format, Path, Storage, path};
use crate::contract::dtype::{wider, working_dtype};
use crate::contract::floats::{divide_tensor, untracked};
use crate::contract::{Form, Values, resolve_dims};
use crate::formula::{Analytic, Arithmetic, Comparison, Function};
use crate::ops::conversion::converted;
use crate::ops::elementwise::checked_broadcast;
use crate::ops::fused::{Value, Z, map, reduce};
use crate::ops::product::multiply;
use crate::ops::sum::{of_reals, packed, sum, view};
use crate::storage::{loaded, loaded_real, loaded_taking_views, stored, stored_real};
use crate::{Complex, ComplexElem, ComplexScalar, ComplexTensorExt, Layout};

fn floats<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> FloatTensor<B> {
    tensor.into_primitive().tensor()
}

fn in_format<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
    format: Format,
) -> Values<B> {
    let held = L::Backend::into_held(z.into_primitive());
    let gives_views = held.takes_views();
    converted::<B>(held.into_values(), format, gives_views)
}

fn to_complex<B: Backend, const D: usize, L: Layout<B>>(
    function: Function,
    operands: impl Into<Vec<Values<B>>>,
) -> Tensor<B, D, Complex<L>> {
    let values = elementwise::apply::<L::Backend>(function, operands.into());
    Tensor::from_primitive(elementwise::result_of::<L::Backend>(function, values))
}

fn to_real<B: Backend, const D: usize, L: Layout<B>>(
    function: Function,
    z: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D> {
    let result = elementwise::apply::<L::Backend>(function, vec![stored(z)]);
    // Kernels write contiguous results, while Burn's own ops may keep the strides of a view.
    let is_written = !function.is_linear() && path::<B>() != Path::Portable;
    loaded_real(if is_written { result } else { packed::<B>(result) })
}

fn conjugated<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
    how: Conjugation,
) -> Tensor<B, D, Complex<L>> {
    let held = L::Backend::into_held(z.into_primitive());
    Tensor::from_primitive(L::Backend::from_held(held.conjugated(how)))
}

fn widened<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let dtype = working_dtype(z.dtype());
    z.cast(dtype)
}

/// `Σ|z − mean|² / (n − correction)`, in at least f32.
fn variance<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
    dim: usize,
    correction: usize,
) -> Tensor<B, D> {
    let mut shape = z.shape();
    let count = core::mem::replace(&mut shape[dim], 1).saturating_sub(correction) as f64;
    if z.dims().contains(&0) {
        return divide_tensor(of_reals(sum::<B>, widened(z).real(), shape.dims()), count);
    }
    loaded_real(reduce::<B, 1>("var", [stored(z)], Form { format: Format::Real, shape }, |[z]| {
        let deviation = z - z.map(Value::mean);
        Z::from_real(deviation.dot(deviation).sum() / z.re.scalar(count))
    }))
}

impl<B: Backend, const D: usize, L: Layout<B>> Sealed for Tensor<B, D, Complex<L>> {}

impl<B: Backend, const D: usize, L: Layout<B>> ComplexTensorExt<B, D> for Tensor<B, D, Complex<L>> {
    fn from_parts(re: Tensor<B, D>, im: Tensor<B, D>) -> Self {
        to_complex(Function::Join, [re, im].map(stored_real))
    }

    fn from_real(re: Tensor<B, D>) -> Self {
        Self::from_primitive(elementwise::from_real::<L::Backend>(floats(re)))
    }

    fn from_polar(magnitude: Tensor<B, D>, angle: Tensor<B, D>) -> Self {
        to_complex(Function::Polar, [magnitude, angle].map(stored_real))
    }

    fn from_angle(angle: Tensor<B, D>) -> Self {
        Self::from_polar(Tensor::ones([1; D], (&angle.device(), angle.dtype())), angle)
    }

    fn from_pairs<const D2: usize>(pairs: Tensor<B, D2>) -> Self {
        let shape = pairs.shape();
        assert!(
            D2 == D + 1 && shape[D] == 2,
            "from_pairs: a complex tensor of rank {D} needs {} axes, the last of length 2, got {shape}",
            D + 1
        );
        loaded(converted::<B>(Storage::Interleaved(floats(pairs)), L::Backend::FORMAT, false))
    }

    fn from_complex<F: Element + Pod>(
        values: &[num_complex::Complex<F>],
        shape: impl Into<Shape>,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        let shape = shape.into();
        assert!(
            values.len() == shape.num_elements(),
            "from_complex: shape {shape} needs {} values, got {}",
            shape.num_elements(),
            values.len()
        );
        let values = values.iter().copied().map(ComplexElem).collect();
        Self::from_data(TensorData::new(values, shape), options)
    }

    fn full_complex(
        shape: impl Into<Shape>,
        value: impl Into<ComplexScalar>,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        let TensorCreationOptions { device, dtype } = options.into();
        let dtype = dtype.unwrap_or_else(|| get_device_settings::<B>(&device).float_dtype.into());
        let shape = shape.into();
        assert!(shape.rank() == D, "full_complex: shape {shape} is not of rank {D}");
        Self::from_primitive(elementwise::full::<L::Backend>(shape, value.into(), &device, dtype))
    }

    fn random_normal(
        shape: impl Into<Shape>,
        std: f64,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        assert!(std >= 0.0, "random_normal: std must not be negative, got {std}");
        Self::random(shape, Distribution::Normal(0.0, std * FRAC_1_SQRT_2), options)
    }

    fn to_complex_vec<F: Element>(&self) -> Vec<num_complex::Complex<F>> {
        data::complex_values(self.to_data())
    }

    async fn to_complex_vec_async<F: Element>(
        &self,
    ) -> Result<Vec<num_complex::Complex<F>>, ExecutionError> {
        self.to_data_async().await.map(data::complex_values)
    }

    fn into_parts(self) -> (Tensor<B, D>, Tensor<B, D>) {
        (self.clone().real(), self.imag())
    }

    fn into_polar(self) -> (Tensor<B, D>, Tensor<B, D>) {
        (self.clone().magnitude(), self.angle())
    }

    fn into_pairs<const D2: usize>(self) -> Tensor<B, D2> {
        assert!(
            D2 == D + 1,
            "into_pairs: a complex tensor of rank {D} gives rank {}, not {D2}",
            D + 1
        );
        let pairs = in_format(self, Format::Interleaved).into_first();
        loaded_real(packed::<B>(Storage::Real(pairs)))
    }

    fn into_layout<L2: Layout<B>>(self) -> Tensor<B, D, Complex<L2>> {
        loaded(in_format(self, L2::Backend::FORMAT))
    }

    fn cast(self, dtype: impl Into<FloatDType>) -> Self {
        Self::from_primitive(structure::cast::<L::Backend>(
            self.into_primitive(),
            dtype.into().into(),
        ))
    }

    fn real(self) -> Tensor<B, D> {
        to_real(Function::RealPart, self)
    }

    fn imag(self) -> Tensor<B, D> {
        to_real(Function::ImagPart, self)
    }

    fn magnitude(self) -> Tensor<B, D> {
        to_real(Function::Magnitude, self)
    }

    fn magnitude_squared(self) -> Tensor<B, D> {
        to_real(Function::MagnitudeSquared, self)
    }

    fn angle(self) -> Tensor<B, D> {
        to_real(Function::Angle, self)
    }

    fn conj(self) -> Self {
        conjugated(self, Conjugation::Plain)
    }

    fn adjoint(self) -> Self {
        assert!(D >= 2, "adjoint: needs at least 2 axes, got {D}");
        conjugated(self, Conjugation::Adjoint)
    }

    fn recip(self) -> Self {
        to_complex(Function::Analytic(Analytic::Recip), [stored(self)])
    }

    fn expm1(self) -> Self {
        to_complex(Function::Analytic(Analytic::Expm1), [stored(self)])
    }

    fn compress(self, power: f64) -> Self {
        assert!(
            power > 0.0 && power.is_finite(),
            "compress: power must be positive and finite, got {power}; `sign` gives the phase alone"
        );
        if power == 1.0 || self.dims().contains(&0) {
            return self;
        }
        let dtype = self.dtype();
        let compressed = map::<B, 1>("compress", [stored(self)], L::Backend::FORMAT, |[z]| {
            let (direction, magnitude) = z.direction_and_magnitude();
            direction.scale((magnitude.log() * magnitude.scalar(power)).exp())
        });
        loaded::<B, D, L>(compressed).cast(dtype)
    }

    fn powc(self, exponent: Self) -> Self {
        self.powi(exponent)
    }

    fn powc_scalar(self, exponent: impl Into<ComplexScalar>) -> Self {
        Self::from_primitive(products::pow_scalar::<L::Backend>(
            self.into_primitive(),
            exponent.into(),
        ))
    }

    fn mul_real(self, factor: Tensor<B, D>) -> Self {
        to_complex(Function::MulReal, [stored(self), stored_real(factor)])
    }

    fn div_real(self, divisor: Tensor<B, D>) -> Self {
        to_complex(Function::DivReal, [stored(self), stored_real(divisor)])
    }

    fn add_real(self, term: Tensor<B, D>) -> Self {
        checked_broadcast("add_real", [self.shape(), term.shape()].into_iter());
        self + Self::from_real(term).conj()
    }

    fn matmul_real(self, rhs: Tensor<B, D>) -> Self {
        loaded(multiply::<B>(
            "matmul_real",
            [stored(self), stored_real(rhs)],
            None,
            L::Backend::FORMAT,
        ))
    }

    fn real_matmul(lhs: Tensor<B, D>, rhs: Self) -> Self {
        loaded(multiply::<B>(
            "real_matmul",
            [stored_real(lhs), stored(rhs)],
            None,
            L::Backend::FORMAT,
        ))
    }

    fn vdot(self, other: Self) -> Self {
        self.vdot_dims(other, [-1])
    }

    fn vdot_dims(self, other: Self, dims: impl IntoIterator<Item: AsIndex>) -> Self {
        let dims: Vec<_> = dims.into_iter().map(AsIndex::as_index).collect();
        let (dims, dtype) =
            (resolve_dims("vdot_dims", &dims, D), wider(self.dtype(), other.dtype()));
        let format = L::Backend::FORMAT;
        let whole = checked_broadcast("vdot", [self.shape(), other.shape()].into_iter());
        let mut shape = whole.clone();
        dims.into_iter().for_each(|dim| shape[dim] = 1);
        if whole.contains(&0) {
            return Tensor::zeros(shape, (&self.device(), dtype));
        }
        let operands = [self.cast(dtype), other].map(|z| view::<B>(stored(z), whole.clone()));
        let sums = reduce::<B, 2>("vdot", operands, Form { format, shape }, |[lhs, rhs]| {
            rhs.mul_conj(lhs).map(Value::sum)
        });
        loaded::<B, D, L>(sums).cast(dtype)
    }

    fn var(self, dim: impl AsIndex) -> Tensor<B, D> {
        let dtype = self.dtype();
        variance(self, dim.expect_dim_index(D), 1).cast(dtype)
    }

    fn var_bias(self, dim: impl AsIndex) -> Tensor<B, D> {
        let dtype = self.dtype();
        variance(self, dim.expect_dim_index(D), 0).cast(dtype)
    }

    fn std(self, dim: impl AsIndex) -> Tensor<B, D> {
        let (dtype, dim, mut shape) = (self.dtype(), dim.expect_dim_index(D), self.shape());
        if shape.contains(&0) {
            return self.var(dim);
        }
        let (z, count) = (widened(self), core::mem::replace(&mut shape[dim], 1) - 1);
        let (operands, output) =
            ([z.clone(), z.mean_dim(dim)], Form { format: Format::Real, shape });
        let root = reduce::<B, 2>("std", operands.map(stored), output, |[z, mean]| {
            Z::from_real((z - mean).norm((count as f64).recip()))
        });
        loaded_real::<B, D>(root).cast(dtype)
    }

    fn mask_fill_complex(self, mask: Tensor<B, D, Bool>, value: impl Into<ComplexScalar>) -> Self {
        let (z, mask) = (self.into_primitive(), mask.into_primitive());
        Self::from_primitive(indexing::mask_fill::<L::Backend>(z, mask, value.into()))
    }

    fn equal_complex(self, value: impl Into<ComplexScalar>) -> Tensor<B, D, Bool> {
        let ((re, im), value) = (self.into_parts(), value.into());
        re.equal_elem(value.re).bool_and(im.equal_elem(value.im))
    }

    fn is_nan(self) -> Tensor<B, D, Bool> {
        let (re, im) = self.into_parts();
        re.is_nan().bool_or(im.is_nan())
    }

    fn is_inf(self) -> Tensor<B, D, Bool> {
        let (re, im) = self.into_parts();
        re.is_inf().bool_or(im.is_inf())
    }

    fn is_finite(self) -> Tensor<B, D, Bool> {
        self.clone().is_nan().bool_or(self.is_inf()).bool_not()
    }

    fn is_close(self, other: Self, rtol: Option<f64>, atol: Option<f64>) -> Tensor<B, D, Bool> {
        let (lhs, rhs) = structure::promote::<L::Backend>(
            "is_close",
            self.into_primitive(),
            other.into_primitive(),
        );
        let operands = [lhs, rhs].map(|z| L::Backend::into_storage(z).map(untracked::<B>));
        let shape = checked_broadcast("is_close", operands.iter().map(TensorMetadata::shape));
        if shape.contains(&0) {
            return Tensor::empty(shape, &B::float_device(operands[0].first()));
        }
        let flags = map::<B, 2>("is_close", operands, Format::Real, |[z, other]| {
            let [rtol, atol] = [rtol.unwrap_or(DEFAULT_RTOL), atol.unwrap_or(DEFAULT_ATOL)]
                .map(|value| z.re.scalar(value));
            let (distance, allowed) = ((z - other).magnitude(), other.magnitude() * rtol + atol);
            let holds = |mask| z.re.constant(0.0).fill(&mask, 1.0);
            let equal = |lhs, rhs| holds(Value::compare(&lhs, Comparison::Equal, &rhs));
            let is_near =
                holds(distance.compare(Comparison::Less, &allowed)) + equal(distance, allowed);
            let is_finite = holds(distance.times(0.5).below(distance.largest()));
            Z::from_real(is_near * is_finite + equal(z.re, other.re) * equal(z.im, other.im))
        });
        loaded_real::<B, D>(flags).greater_elem(0.5)
    }

    fn all_close(self, other: Self, rtol: Option<f64>, atol: Option<f64>) -> bool {
        self.is_close(other, rtol, atol).all().into_scalar().to_bool()
    }

    fn require_grad(self) -> Self {
        self.set_require_grad(true)
    }

    fn set_require_grad(self, require_grad: bool) -> Self {
        if require_grad && self.is_require_grad() {
            return self;
        }
        let parts = stored(self.clone()).into_vec();
        assert!(
            !require_grad || !parts.iter().any(B::float_is_require_grad),
            "require_grad: this tensor was made from a tracked one, so it is no leaf; `detach` it first"
        );
        // `z` and `z.conj()` share their real part, so each new leaf needs a node of its own.
        let mark = |floats| B::float_detach(B::float_set_require_grad(floats, require_grad));
        loaded_taking_views(stored(self).map(mark))
    }

    fn is_require_grad(&self) -> bool {
        stored(self.clone()).into_vec().iter().all(B::float_is_require_grad)
    }

    fn detach(self) -> Self {
        let is_leaf = self.is_require_grad();
        self.set_require_grad(false).set_require_grad(is_leaf)
    }
}
