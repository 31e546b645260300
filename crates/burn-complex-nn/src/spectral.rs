use core::array::from_fn;

use burn::prelude::*;
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use crate::ComplexInitializer;
use crate::shape::{expect_channels, expect_positive, least};

/// The configuration of a [`SpectralConv`].
#[derive(Config, Debug)]
pub struct SpectralConvConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// For each axis of the grid, the `m` such that frequencies from `−m` to `m − 1` pass. Along
    /// the last axis of a real field, those from 0 to `m − 1` stand for their negatives too.
    pub modes: Vec<usize>,
    /// Whether the fields are complex, for [`SpectralConv::forward_complex`].
    #[config(default = false)]
    pub complex_fields: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// The layer of a Fourier neural operator, over tensors of rank `D`: it mixes the channels of each
/// low frequency by a matrix of its own, and drops the others. Its weights serve a grid of any
/// size; one that is too coarse for a frequency leaves that weight unused.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::{SpectralConv2d, SpectralConvConfig};
/// let device = Default::default();
/// let conv: SpectralConv2d<Flex> = SpectralConvConfig::new([3, 8], vec![4, 4]).init(&device);
/// assert_eq!(conv.forward(Tensor::ones([2, 3, 21, 30], &device)).dims(), [2, 8, 21, 30]);
/// ```
#[derive(Module, Debug)]
pub struct SpectralConv<B: Backend, const D: usize> {
    /// `[channels_in, channels_out, frequencies..]`, with each axis's frequencies in rising order.
    pub weight: ComplexParam<B, D>,
    complex_fields: bool,
}

/// A [`SpectralConv`] over `[batch, channels, x]`.
pub type SpectralConv1d<B> = SpectralConv<B, 3>;
/// A [`SpectralConv`] over `[batch, channels, x, y]`.
pub type SpectralConv2d<B> = SpectralConv<B, 4>;
/// A [`SpectralConv`] over `[batch, channels, x, y, z]`.
pub type SpectralConv3d<B> = SpectralConv<B, 5>;

const LAYER: &str = "SpectralConv";

impl SpectralConvConfig {
    /// A new layer, for tensors that have two axes more than `modes`.
    pub fn init<B: Backend, const D: usize>(&self, device: &B::Device) -> SpectralConv<B, D> {
        let Self { channels: channels @ [inputs, outputs], ref modes, complex_fields, .. } = *self;
        assert!(
            modes.len() + 2 == D,
            "{LAYER}: modes = {modes:?} does not suit tensors of rank {D}; give one number for each \
             axis after the batch and the channels"
        );
        expect_positive(LAYER, &[("channels", least(&channels)), ("modes", least(modes))]);
        let shape = from_fn(|dim| match dim {
            0 | 1 => channels[dim],
            _ if dim == D - 1 && !complex_fields => modes[dim - 2],
            _ => 2 * modes[dim - 2],
        });
        SpectralConv {
            weight: self.initializer.init_with(shape, inputs, outputs, device),
            complex_fields,
        }
    }
}

type Spectrum<B, const D: usize> = Tensor<B, D, Complex>;

impl<B: FftBackend, const D: usize> SpectralConv<B, D> {
    /// Maps real `[batch, channels_in, grid..]` to `[batch, channels_out, grid..]`.
    pub fn forward(&self, input: Tensor<B, D>) -> Tensor<B, D> {
        let dims = self.checked(input.dims(), false);
        let (last, points) = (D - 1, dims[D - 1]);
        let bins = self.weight.dims()[last].min(points / 2 + 1);
        let weight = self.weight.val().narrow(last, 0, bins);
        let dtype = wider(input.dtype(), weight.dtype());
        let spectrum = rfft(input.cast(working_dtype(dtype)), last).narrow(last, 0, bins);
        irfft(filter(spectrum, weight, 2..last), FftOptions::dim(last).n(points)).cast(dtype)
    }

    /// The same for complex fields, if the layer was made for them.
    pub fn forward_complex<L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        self.checked(input.dims(), true);
        let weight = self.weight.val();
        let dtype = wider(input.dtype(), weight.dtype());
        filter(input.cast(working_dtype(dtype)).into_layout(), weight, 2..D)
            .cast(dtype)
            .into_layout()
    }

    fn checked(&self, dims: [usize; D], is_complex: bool) -> [usize; D] {
        assert!(
            self.complex_fields == is_complex,
            "{LAYER}: the layer has complex_fields = {}; `forward` takes real fields, and \
             `forward_complex` complex ones",
            self.complex_fields
        );
        expect_channels(LAYER, &dims, "channels_in", self.weight.dims()[0]);
        assert!(
            !dims[2..].contains(&0),
            "{LAYER}: the input is {dims:?}, but the grid must not be empty"
        );
        dims
    }
}

/// Transforms along the last of `axes`, keeps its low frequencies, does the same for the others,
/// and transforms back. So each transform runs only on lines that the earlier ones kept.
fn filter<B: FftBackend, const D: usize>(
    values: Spectrum<B, D>,
    weight: Spectrum<B, D>,
    mut axes: core::ops::Range<usize>,
) -> Spectrum<B, D> {
    let Some(dim) = axes.next_back() else { return mix_channels(values, weight) };
    let (points, modes) = (values.dims()[dim], weight.dims()[dim] / 2);
    let (negative, others) = (modes.min(points / 2), modes.min(points.div_ceil(2)));
    let part = |tensor: &Spectrum<B, D>, start: usize, len: usize| {
        tensor.clone().slice_dim(dim, start..start + len)
    };

    let spectrum = fft(values, dim);
    let low = Tensor::cat(
        vec![part(&spectrum, points - negative, negative), part(&spectrum, 0, others)],
        dim,
    );
    let mixed = filter(low, part(&weight, modes - negative, negative + others), axes);

    let mut gap = mixed.dims();
    gap[dim] = points - negative - others;
    let gap = Tensor::zeros(gap, (&mixed.device(), mixed.dtype()));
    ifft(
        Tensor::cat(vec![part(&mixed, negative, others), gap, part(&mixed, 0, negative)], dim),
        dim,
    )
}

/// One product of `[batch, channels_in]` and `[channels_in, channels_out]` for each frequency.
fn mix_channels<B: Backend, const D: usize>(
    values: Spectrum<B, D>,
    weight: Spectrum<B, D>,
) -> Spectrum<B, D> {
    let mut dims = values.dims();
    let frequencies = dims[2..].iter().product();
    dims[1] = weight.dims()[1];
    let by_frequency = |tensor: Spectrum<B, D>| {
        let dims = tensor.dims();
        tensor.reshape([dims[0], dims[1], frequencies]).permute([2, 0, 1])
    };
    by_frequency(values).matmul(by_frequency(weight)).permute([1, 2, 0]).reshape(dims)
}
