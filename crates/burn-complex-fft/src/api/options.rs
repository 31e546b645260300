//! The arguments of the `fft` family.

use burn::tensor::AsIndex;

use crate::spec::Direction;

/// Which direction of a pair of transforms is scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FftNorm {
    /// The inverse, by `1 / n`.
    #[default]
    Backward,
    /// Both, by `1 / √n`, which keeps energy.
    Ortho,
    /// The forward transform, by `1 / n`.
    Forward,
}

impl FftNorm {
    pub(crate) fn scale(self, direction: Direction, n: usize) -> f64 {
        match (self, direction) {
            (Self::Ortho, _) => (n as f64).sqrt().recip(),
            (Self::Backward, Direction::Inverse) | (Self::Forward, Direction::Forward) => {
                1.0 / n as f64
            }
            _ => 1.0,
        }
    }
}

/// The arguments of a transform along one axis. A bare axis converts into this, and the default is
/// the last axis.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let signal = Tensor::<Flex, 2>::ones([5, 3], &Default::default());
/// let spectrum = fft(signal, FftOptions::dim(0).n(8).norm(FftNorm::Ortho));
/// assert_eq!(spectrum.dims(), [8, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FftOptions {
    dim: isize,
    n: Option<usize>,
    norm: FftNorm,
}

impl FftOptions {
    /// A transform along `dim`, which counts from the end if it is negative.
    pub fn dim(dim: impl AsIndex) -> Self {
        Self { dim: dim.as_index(), n: None, norm: FftNorm::default() }
    }

    /// The length of the transform. The input is cropped, or padded with zeros, to fit.
    pub fn n(self, n: usize) -> Self {
        Self { n: Some(n), ..self }
    }

    /// The scaling.
    pub fn norm(self, norm: FftNorm) -> Self {
        Self { norm, ..self }
    }
}

impl Default for FftOptions {
    fn default() -> Self {
        Self::dim(-1)
    }
}

impl<I: AsIndex> From<I> for FftOptions {
    fn from(dim: I) -> Self {
        Self::dim(dim)
    }
}

/// The arguments of a transform along several axes. An array of axes converts into this, and so
/// does a bare [`FftNorm`].
///
/// By default `fftn` and its relatives take every axis, or the last `s.len()` if `s` is given, and `fft2` and
/// its relatives take the last two.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let field = Tensor::<Flex, 3>::ones([2, 5, 6], &Default::default());
/// assert_eq!(rfftn(field.clone(), FftnOptions::dims([2, 1]).s([4, 8])).dims(), [2, 5, 4]);
/// assert_eq!(rfft2(field, FftNorm::Ortho).dims(), [2, 5, 4]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FftnOptions {
    pub(crate) dims: Option<Vec<isize>>,
    pub(crate) sizes: Option<Vec<usize>>,
    pub(crate) norm: FftNorm,
}

impl FftnOptions {
    /// A transform along `dims`. For real data, the last one listed is the halved axis.
    pub fn dims(dims: impl IntoIterator<Item: AsIndex>) -> Self {
        Self { dims: Some(dims.into_iter().map(AsIndex::as_index).collect()), ..Self::default() }
    }

    /// The length of the transform along each of the axes.
    pub fn s(self, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { sizes: Some(sizes.into_iter().collect()), ..self }
    }

    /// The scaling.
    pub fn norm(self, norm: FftNorm) -> Self {
        Self { norm, ..self }
    }

    pub(crate) fn or_last_two(self) -> Self {
        Self { dims: self.dims.or(Some(vec![-2, -1])), ..self }
    }
}

impl<I: AsIndex, const N: usize> From<[I; N]> for FftnOptions {
    fn from(dims: [I; N]) -> Self {
        Self::dims(dims)
    }
}

impl From<FftNorm> for FftnOptions {
    fn from(norm: FftNorm) -> Self {
        Self::default().norm(norm)
    }
}

impl From<FftOptions> for FftnOptions {
    fn from(FftOptions { dim, n, norm }: FftOptions) -> Self {
        Self { dims: Some(vec![dim]), sizes: n.map(|n| vec![n]), norm }
    }
}
