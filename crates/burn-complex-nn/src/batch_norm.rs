use core::f64::consts::FRAC_1_SQRT_2;

use burn::module::{Param, RunningState};
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::__private::wider;
use burn_complex::prelude::*;

use crate::initializer::{expect_positive, zeros};

/// The configuration of a [`ComplexBatchNorm`].
#[derive(Config, Debug)]
pub struct ComplexBatchNormConfig {
    /// The number of channels.
    pub num_features: usize,
    /// Added to the diagonal of the covariance, so that it can always be inverted.
    #[config(default = 1e-5)]
    pub epsilon: f64,
    /// The weight of each new batch in the running statistics.
    #[config(default = 0.1)]
    pub momentum: f64,
}

/// Batch normalisation that whitens each channel as a two-dimensional variable:
/// `γ·(V + εI)^(−1/2)·(z − mean) + β`, where `V` is the covariance of the real and imaginary parts.
///
/// On an autodiff backend it uses the statistics of the batch and updates the running ones, and
/// otherwise it uses those. A new layer gives outputs with `E|z|² = 1`.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexBatchNormConfig;
/// let device = Default::default();
/// let norm = ComplexBatchNormConfig::new(3).init::<Autodiff<Flex>>(&device);
/// let output = norm.forward(Tensor::<_, 3, Complex>::random_normal([8, 3, 20], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
pub struct ComplexBatchNorm<B: Backend> {
    /// `[num_features, 3]`: a symmetric matrix for each channel, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[num_features]`.
    pub beta: ComplexParam<B, 1>,
    /// `[num_features, 2]`, as `(re, im)`.
    pub running_mean: RunningState<Tensor<B, 2>>,
    /// `[num_features, 3]`, as `(rr, ri, ii)`. As in PyTorch, it averages unbiased estimates.
    pub running_covariance: RunningState<Tensor<B, 2>>,
    epsilon: f64,
    momentum: f64,
}

impl ComplexBatchNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexBatchNorm<B> {
        let Self { num_features, epsilon, momentum } = *self;
        expect_positive("ComplexBatchNorm", &[("num_features", num_features)]);
        assert!(epsilon > 0.0, "ComplexBatchNorm: epsilon must be positive, got {epsilon}");
        assert!(
            (0.0..=1.0).contains(&momentum),
            "ComplexBatchNorm: momentum must be from 0 to 1, got {momentum}"
        );
        let diagonal = |value: f64| {
            let rows = [value, 0.0, value].repeat(num_features);
            Tensor::from_data(TensorData::new(rows, [num_features, 3]), device)
        };
        ComplexBatchNorm {
            gamma: Param::from_tensor(diagonal(FRAC_1_SQRT_2)),
            beta: zeros(num_features, device),
            running_mean: RunningState::new(Tensor::zeros([num_features, 2], device)),
            running_covariance: RunningState::new(diagonal(0.5)),
            epsilon,
            momentum,
        }
    }
}

/// One value for each channel, shaped to broadcast against `[batch, channels, rest]`.
type PerChannel<B> = Tensor<B, 3>;

fn columns<B: Backend, const N: usize>(table: Tensor<B, 2>, dtype: DType) -> [PerChannel<B>; N] {
    let ([channels, _], rows) = (table.dims(), table.cast(dtype).transpose());
    // Flattening packs each row, so that adding axes to it is safe on every backend.
    let flat: Tensor<B, 1> = rows.flatten(0, 1);
    core::array::from_fn(|column| {
        flat.clone().narrow(0, column * channels, channels).reshape([1, channels, 1])
    })
}

impl<B: Backend> ComplexBatchNorm<B> {
    /// Normalises `[batch, channels, ..]` over every axis but the channels.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, [channels], device) = (input.dims(), self.beta.dims(), input.device());
        assert!(
            dims.get(1) == Some(&channels),
            "ComplexBatchNorm: the input is {dims:?}, but axis 1 must be num_features = {channels}"
        );
        let count = input.shape().num_elements() / channels;
        if count == 0 {
            return input;
        }
        // Squares of half-precision values overflow early.
        let (output_dtype, dtype) = (input.dtype(), wider(input.dtype(), DType::F32));
        let (re, im) = input.reshape([dims[0], channels, count / dims[0]]).cast(dtype).into_parts();

        let (re, im, covariance) = if B::ad_enabled(&device) {
            assert!(
                count > 1,
                "ComplexBatchNorm: training needs more than 1 value per channel, got {dims:?}; use a \
                 larger batch, or evaluate with `valid()`"
            );
            let average = |values: Tensor<B, 3>| values.mean_dim(2).mean_dim(0);
            let mean = [re.clone(), im.clone()].map(average);
            let (re, im) = (re - mean[0].clone(), im - mean[1].clone());
            let covariance =
                [re.clone().square(), re.clone() * im.clone(), im.clone().square()].map(average);
            self.follow(&self.running_mean, &mean, 1.0);
            self.follow(&self.running_covariance, &covariance, count as f64 / (count - 1) as f64);
            (re, im, covariance)
        } else {
            let [mean_re, mean_im] = columns(self.running_mean.value().to_device(&device), dtype);
            (
                re - mean_re,
                im - mean_im,
                columns(self.running_covariance.value().to_device(&device), dtype),
            )
        };

        let [w_rr, w_ri, w_ii] = inverse_root(covariance, self.epsilon);
        let [g_rr, g_ri, g_ii] = columns(self.gamma.val(), dtype);
        let (beta_re, beta_im) =
            self.beta.val::<Split>().cast(dtype).reshape([1, channels, 1]).into_parts();
        // γ·W is formed per channel, so that the data meets one matrix only.
        let part = |first: PerChannel<B>, second: PerChannel<B>| {
            let of_re = first.clone() * w_rr.clone() + second.clone() * w_ri.clone();
            re.clone() * of_re + im.clone() * (first * w_ri.clone() + second * w_ii.clone())
        };
        let (re, im) = (part(g_rr, g_ri.clone()) + beta_re, part(g_ri, g_ii) + beta_im);
        Tensor::<B, 3, Complex<L>>::from_parts(re, im).cast(output_dtype).reshape(dims)
    }

    /// Moves a running statistic towards `correction` times that of the batch.
    fn follow(
        &self,
        running: &RunningState<Tensor<B, 2>>,
        batch: &[PerChannel<B>],
        correction: f64,
    ) {
        let rows = batch.iter().map(|values| values.clone().detach().flatten::<2>(1, 2));
        let batch = Tensor::cat(rows.collect(), 0).transpose();
        let old = running.value_sync().to_device(&batch.device());
        let batch = batch.cast(old.dtype()) * (self.momentum * correction);
        running.update((old * (1.0 - self.momentum) + batch).detach());
    }
}

/// `(V + εI)^(−1/2)` of a symmetric 2×2 matrix. With `s = √det`, it is the adjugate of `V + sI`
/// over `s·√(trace + 2s)`.
///
/// It uses powers and no quotients, whose gradient is coarse on NdArray.
fn inverse_root<B: Backend>([rr, ri, ii]: [PerChannel<B>; 3], epsilon: f64) -> [PerChannel<B>; 3] {
    // At a trace of one, the determinant can neither overflow nor underflow.
    let trace = (rr.clone() + ii.clone() + 2.0 * epsilon).detach();
    let scale = trace.ones_like() / trace;
    let [rr, ri, ii] = [rr, ri, ii].map(|entry| entry * scale.clone());
    let epsilon = scale.clone() * epsilon;

    // Rounding can make the determinant of fully correlated parts negative, so ε is added after.
    let bare = (rr.clone() * ii.clone() - ri.clone().square()).clamp_min(0.0);
    let determinant = bare + epsilon.clone() * (rr.clone() + ii.clone() + epsilon.clone());
    let (rr, ii, root) = (rr + epsilon.clone(), ii + epsilon, determinant.clone().sqrt());
    let factor = (determinant * (rr.clone() + ii.clone() + root.clone() * 2.0)).powf_scalar(-0.5)
        * scale.sqrt();
    [ii + root.clone(), -ri, rr + root].map(|entry| entry * factor.clone())
}
