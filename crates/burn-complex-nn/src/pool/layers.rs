//! The pooling layers, which differ only in their rank and in what they take from a window.

use burn::prelude::*;
use burn_complex::prelude::*;

use super::window::Window;
use crate::display::show_settings;
use crate::shape::PerAxis;

macro_rules! pool {
    ($(#[$doc:meta])* $layer:ident, $config:ident, $pool:ident, rank: $rank:literal, size: $size:tt, zeros: $zeros:literal) => {
        #[doc = concat!("The configuration of a [`", stringify!($layer), "`].")]
        #[derive(Config, Debug)]
        pub struct $config {
            /// The size of the window.
            pub kernel_size: $size,
            /// The distance between windows; by default their size.
            pub stride: Option<$size>,
            /// The padding at each end, up to half a window.
            #[config(default = $zeros)]
            pub padding: $size,
        }

        $(#[$doc])*
        #[derive(Module, Clone, Debug)]
        #[module(custom_display)]
        pub struct $layer {
            window: Window,
        }

        impl $config {
            /// A new layer.
            pub fn init(&self) -> $layer {
                let (size, stride) = (self.kernel_size, self.stride.unwrap_or(self.kernel_size));
                let [size, stride, padding] = [size, stride, self.padding].map(PerAxis::per_axis);
                $layer { window: Window::new(stringify!($layer), size, stride, padding) }
            }
        }

        impl $layer {
            /// Pools the axes after the batch and the channels.
            pub fn forward<B: Backend, L: Layout<B>>(
                &self,
                input: Tensor<B, $rank, Complex<L>>,
            ) -> Tensor<B, $rank, Complex<L>> {
                self.window.$pool(input)
            }
        }

        show_settings!([] $layer, |layer| {
            kernel_size: <$size>::of_last_axes(&layer.window.size),
            stride: <$size>::of_last_axes(&layer.window.stride),
            padding: <$size>::of_last_axes(&layer.window.padding)
        });
    };
}

pool! {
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
    ComplexAvgPool1d, ComplexAvgPool1dConfig, average, rank: 3, size: usize, zeros: "0"
}

pool! {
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
    ComplexAvgPool2d, ComplexAvgPool2dConfig, average, rank: 4, size: [usize; 2], zeros: "[0, 0]"
}

pool! {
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
    ComplexMaxPool1d, ComplexMaxPool1dConfig, greatest, rank: 3, size: usize, zeros: "0"
}

pool! {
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
    ComplexMaxPool2d, ComplexMaxPool2dConfig, greatest, rank: 4, size: [usize; 2], zeros: "[0, 0]"
}
