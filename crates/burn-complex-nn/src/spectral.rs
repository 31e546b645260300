use core::array::from_fn;

use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::ops::product::mix_channels;
use burn_complex::prelude::*;
use burn_complex_fft::modes::{Band, from_modes, to_modes};
use burn_complex_fft::prelude::*;

use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::shape::{expect_channels, expect_positive, least};
use crate::storage::{loaded, stored};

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
    /// How the weight is initialised.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// The layer of a Fourier neural operator, over tensors of rank `D`. It mixes the channels of each low
/// frequency by that frequency's own matrix, and drops the high frequencies. The weights suit a grid of any
/// size; frequencies that a coarse grid lacks leave their weights unused.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::{SpectralConv2d, SpectralConvConfig};
/// let device = Default::default();
/// let conv: SpectralConv2d<Flex> = SpectralConvConfig::new([3, 8], vec![4, 4]).init(&device);
/// assert_eq!(conv.forward(Tensor::ones([2, 3, 21, 30], &device)).dims(), [2, 8, 21, 30]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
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

impl<B: FftBackend, const D: usize> SpectralConv<B, D> {
    /// Maps real `[batch, channels_in, grid..]` to `[batch, channels_out, grid..]`.
    pub fn forward(&self, input: Tensor<B, D>) -> Tensor<B, D> {
        let dtype = self.checked(input.dims(), input.dtype(), false);
        self.filter(input.cast(working_dtype(dtype))).cast(dtype)
    }

    /// [`Self::forward`] for complex fields. The layer must have `complex_fields` set.
    pub fn forward_complex<L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let dtype = self.checked(input.dims(), input.dtype(), true);
        self.filter(input.cast(working_dtype(dtype))).cast(dtype)
    }

    fn filter<K: Signal<B>>(&self, fields: Tensor<B, D, K>) -> Tensor<B, D, K> {
        let (dims, mut weight, mut bands) = (fields.dims(), self.weight.val::<Split>(), Vec::new());
        for (dim, stored) in weight.dims().into_iter().enumerate().skip(2) {
            let (points, is_half) = (dims[dim], dim == D - 1 && !self.complex_fields);
            let (zero, most) =
                if is_half { (0, points / 2 + 1) } else { (stored / 2, points.div_ceil(2)) };
            let negative = zero.min(points / 2);
            let len = negative + most.min(stored - zero);
            if len < stored {
                weight = weight.narrow(dim, zero - negative, len);
            }
            bands.push(Band { points, negative, len });
        }
        let modes = to_modes(LAYER, fields, &bands);
        from_modes(LAYER, loaded(mix_channels::<B>(LAYER, [modes, weight].map(stored))), &bands)
    }

    /// Checks the input, and returns the dtype of the result.
    fn checked(&self, dims: [usize; D], dtype: DType, is_complex: bool) -> DType {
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
        wider(dtype, self.weight.re.val().dtype())
    }
}

show_settings!([B: Backend, const D: usize] SpectralConv<B, D>, |layer| { channels: layer.weight.dims()[..2], frequencies: layer.weight.dims()[2..], complex_fields: layer.complex_fields });
