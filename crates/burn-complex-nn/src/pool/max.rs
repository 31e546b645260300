use burn::prelude::*;
use burn_complex::prelude::*;

use super::window::Window;
use crate::display::show_settings;

/// The configuration of a [`ComplexMaxPool1d`].
#[derive(Config, Debug)]
pub struct ComplexMaxPool1dConfig {
    /// The size of the window.
    pub kernel_size: usize,
    /// The distance between windows; by default their size.
    pub stride: Option<usize>,
    /// The padding at each end, up to half a window.
    #[config(default = 0)]
    pub padding: usize,
}

/// The element of greatest magnitude in each window, with its phase.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexMaxPool1dConfig;
/// let values = [c32(1.0, 0.0), c32(0.0, -3.0)];
/// let z = Tensor::<Flex, 3, Complex>::from_complex(&values, [1, 1, 2], &Default::default());
/// let pool = ComplexMaxPool1dConfig::new(2).init();
/// assert_eq!(pool.forward(z).into_scalar().0, c64(0.0, -3.0));
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct ComplexMaxPool1d {
    window: Window,
}

impl ComplexMaxPool1dConfig {
    /// A new layer.
    pub fn init(&self) -> ComplexMaxPool1d {
        let Self { kernel_size, stride, padding } = *self;
        let window = Window::along_one_axis("ComplexMaxPool1d", kernel_size, stride, padding);
        ComplexMaxPool1d { window }
    }
}

impl ComplexMaxPool1d {
    /// Pools `[batch, channels, length]`.
    pub fn forward<B: Backend, L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
    ) -> Tensor<B, 3, Complex<L>> {
        self.window.greatest(input)
    }
}

/// The configuration of a [`ComplexMaxPool2d`].
#[derive(Config, Debug)]
pub struct ComplexMaxPool2dConfig {
    /// The size of the window.
    pub kernel_size: [usize; 2],
    /// The distance between windows; by default their size.
    pub stride: Option<[usize; 2]>,
    /// The padding at each end, up to half a window.
    #[config(default = "[0, 0]")]
    pub padding: [usize; 2],
}

/// The element of greatest magnitude in each window, with its phase.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexMaxPool2dConfig;
/// let values = [c32(1.0, 0.0), c32(0.0, -3.0)];
/// let z = Tensor::<Flex, 4, Complex>::from_complex(&values, [1, 1, 2, 1], &Default::default());
/// let pool = ComplexMaxPool2dConfig::new([2, 1]).init();
/// assert_eq!(pool.forward(z).into_scalar().0, c64(0.0, -3.0));
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct ComplexMaxPool2d {
    window: Window,
}

impl ComplexMaxPool2dConfig {
    /// A new layer.
    pub fn init(&self) -> ComplexMaxPool2d {
        let Self { kernel_size, stride, padding } = *self;
        let window = Window::new("ComplexMaxPool2d", kernel_size, stride, padding);
        ComplexMaxPool2d { window }
    }
}

impl ComplexMaxPool2d {
    /// Pools `[batch, channels, height, width]`.
    pub fn forward<B: Backend, L: Layout<B>>(
        &self,
        input: Tensor<B, 4, Complex<L>>,
    ) -> Tensor<B, 4, Complex<L>> {
        self.window.greatest(input)
    }
}

show_settings!([] ComplexMaxPool1d, |layer| { kernel_size: layer.window.size[1], stride: layer.window.stride[1], padding: layer.window.padding[1] });

show_settings!([] ComplexMaxPool2d, |layer| { kernel_size: layer.window.size, stride: layer.window.stride, padding: layer.window.padding });
