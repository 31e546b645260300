use burn::module::{Initializer, ModuleVisitor, Param};
use burn::prelude::*;
use burn::tensor::get_device_settings;
use burn_complex::backend::{Format, path};
use burn_complex::contract::expect_room;
use burn_complex::prelude::*;
use num_traits::Float;

/// How a complex parameter is initialised.
///
/// `Normal`, `Glorot` and `He` draw a Rayleigh modulus and a uniform phase, which is the same as drawing both
/// parts from one normal distribution.
///
/// ```
/// # use burn::backend::Flex;
/// # use burn_complex_nn::ComplexInitializer;
/// let weight = ComplexInitializer::He.init_with::<Flex, 2>([100, 20], 100, 20, &Default::default());
/// assert_eq!(weight.dims(), [100, 20]);
/// ```
#[derive(Config, Debug, PartialEq)]
#[non_exhaustive]
pub enum ComplexInitializer {
    /// All zeros.
    Zeros,
    /// `E|w|² = std²`.
    Normal {
        /// The root of the mean squared modulus.
        std: f64,
    },
    /// `E|w|² = 2 / (fan_in + fan_out)`, which keeps the scale of signals and of gradients.
    Glorot,
    /// `E|w|² = 2 / fan_in`, for activations that drop half of their input.
    He,
    /// A uniformly random matrix of `shape[0]` rows, whose rows or columns, whichever are fewer,
    /// are orthonormal. It is made at once, on the host.
    Unitary {
        /// Multiplies the matrix.
        gain: f64,
    },
}

impl ComplexInitializer {
    /// A parameter for a layer in which each output has `fan_in` inputs, and each input `fan_out`
    /// outputs. Its values are drawn at once, so that a clone has the same.
    pub fn init_with<B: Backend, const D: usize>(
        &self,
        shape: [usize; D],
        fan_in: usize,
        fan_out: usize,
        device: &B::Device,
    ) -> ComplexParam<B, D> {
        let dtype = get_device_settings::<B>(device).float_dtype.into();
        expect_room(path::<B>(), "ComplexInitializer", &shape, Format::Split, dtype);
        let normal = |mean_square: f64| Initializer::Normal {
            mean: 0.0,
            std: Float::sqrt(mean_square / 2.0),
        };
        let part = match *self {
            Self::Unitary { gain } => {
                return ComplexParam::from_tensor(unitary(shape, device) * gain);
            }
            Self::Zeros => Initializer::Zeros,
            Self::Normal { std } => normal(std * std),
            Self::Glorot => normal(2.0 / (fan_in + fan_out) as f64),
            Self::He => normal(2.0 / fan_in as f64),
        };
        drawn(ComplexParam { re: part.init(shape, device), im: part.init(shape, device) })
    }
}

/// Initialises every parameter at once. Burn would wait for the first use, and until then each clone would
/// draw its own values and become a separate autodiff leaf.
pub(crate) fn drawn<B: Backend, M: Module<B>>(module: M) -> M {
    struct Draw;

    impl<B: Backend> ModuleVisitor<B> for Draw {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
            param.val();
        }
    }

    module.visit(&mut Draw);
    module
}

/// Gram–Schmidt orthonormalisation of normal samples.
fn unitary<B: Backend, const D: usize>(
    shape: [usize; D],
    device: &B::Device,
) -> Tensor<B, D, Complex> {
    let (rows, columns) = (shape[0], shape[1..].iter().product::<usize>());
    let (count, len) = (rows.min(columns), rows.max(columns));
    let draws = Tensor::<B, 2, Complex>::random_normal([count, len], 1.0, device);
    let mut vectors = draws.to_complex_vec::<f64>();
    for index in 0..count {
        let (done, rest) = vectors.split_at_mut(index * len);
        let vector = &mut rest[..len];
        for unit in done.chunks(len) {
            let share: Complex64 = unit.iter().zip(&*vector).map(|(u, v)| u.conj() * v).sum();
            vector.iter_mut().zip(unit).for_each(|(v, u)| *v -= share * u);
        }
        let norm = Float::sqrt(vector.iter().map(Complex64::norm_sqr).sum::<f64>());
        vector.iter_mut().for_each(|v| *v /= norm);
    }
    let matrix =
        Tensor::<B, 2, Complex>::from_complex(&vectors, [count, len], (device, draws.dtype()));
    if rows > columns { matrix.transpose() } else { matrix }.reshape(shape)
}

pub(crate) fn zeros<B: Backend>(len: usize, device: &B::Device) -> ComplexParam<B, 1> {
    ComplexInitializer::Zeros.init_with([len], len, len, device)
}
