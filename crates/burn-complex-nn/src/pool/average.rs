use burn::prelude::*;
use burn_complex::prelude::*;

use super::window::Window;
use crate::display::show_settings;

/// The configuration of a [`ComplexAvgPool1d`].
#[derive(Config, Debug)]
pub struct ComplexAvgPool1dConfig {
    /// The size of the window.
    pub kernel_size: usize,
    /// The distance between windows; by default their size.
    pub stride: Option<usize>,
    /// The padding at each end, up to half a window.
    #[config(default = 0)]
    pub padding: usize,
}

/// The average of each window, in which padding counts as zeros.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexAvgPool1dConfig;
/// let values = [c32(1.0, 0.0), c32(0.0, -3.0)];
/// let z = Tensor::<Flex, 3, Complex>::from_complex(&values, [1, 1, 2], &Default::default());
/// let pool = ComplexAvgPool1dConfig::new(2).init();
/// assert_eq!(pool.forward(z).into_scalar().0, c64(0.5, -1.5));
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct ComplexAvgPool1d {
    window: Window,
}

impl ComplexAvgPool1dConfig {
    /// A new layer.
    pub fn init(&self) -> ComplexAvgPool1d {
        let Self { kernel_size, stride, padding } = *self;
        let window = Window::along_one_axis("ComplexAvgPool1d", kernel_size, stride, padding);
        ComplexAvgPool1d { window }
    }
}

impl ComplexAvgPool1d {
    /// Pools `[batch, channels, length]`.
    pub fn forward<B: Backend, L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
    ) -> Tensor<B, 3, Complex<L>> {
        self.window.average(input)
    }
}

/// The configuration of a [`ComplexAvgPool2d`].
#[derive(Config, Debug)]
pub struct ComplexAvgPool2dConfig {
    /// The size of the window.
    pub kernel_size: [usize; 2],
    /// The distance between windows; by default their size.
    pub stride: Option<[usize; 2]>,
    /// The padding at each end, up to half a window.
    #[config(default = "[0, 0]")]
    pub padding: [usize; 2],
}

/// The average of each window, in which padding counts as zeros.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexAvgPool2dConfig;
/// let values = [c32(1.0, 0.0), c32(0.0, -3.0)];
/// let z = Tensor::<Flex, 4, Complex>::from_complex(&values, [1, 1, 2, 1], &Default::default());
/// let pool = ComplexAvgPool2dConfig::new([2, 1]).init();
/// assert_eq!(pool.forward(z).into_scalar().0, c64(0.5, -1.5));
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct ComplexAvgPool2d {
    window: Window,
}

impl ComplexAvgPool2dConfig {
    /// A new layer.
    pub fn init(&self) -> ComplexAvgPool2d {
        let Self { kernel_size, stride, padding } = *self;
        let window = Window::new("ComplexAvgPool2d", kernel_size, stride, padding);
        ComplexAvgPool2d { window }
    }
}

impl ComplexAvgPool2d {
    /// Pools `[batch, channels, height, width]`.
    pub fn forward<B: Backend, L: Layout<B>>(
        &self,
        input: Tensor<B, 4, Complex<L>>,
    ) -> Tensor<B, 4, Complex<L>> {
        self.window.average(input)
    }
}

show_settings!([] ComplexAvgPool1d, |layer| { kernel_size: layer.window.size[1], stride: layer.window.stride[1], padding: layer.window.padding[1] });

show_settings!([] ComplexAvgPool2d, |layer| { kernel_size: layer.window.size, stride: layer.window.stride, padding: layer.window.padding });
