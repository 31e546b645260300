//! Fourier transforms between modes on a grid and values at scattered points.

use core::array::from_fn;
use core::f64::consts::{PI, TAU};

use burn::tensor::{DType, Shape, Tensor};
use burn_complex::backend::{ComplexTensorBackend, Format, path};
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::{Form, Values, expect_room, expect_same_device, only};
use burn_complex::ops::fused::{Arithmetic, Operand, Output, Port, Z, evaluate, map};
use burn_complex::ops::gridding::{Lattice, MOST_POINTS, Points, WIDEST, beta};
use burn_complex::ops::table::computed;
use burn_complex::storage::{loaded, loaded_real, real_table, stored, stored_real};
use burn_complex::{Complex, ComplexTensorExt, Layout};

use super::modes::{Band, from_modes, to_modes};
use super::runner::check_len;
use crate::FftBackend;
use crate::formula::smooth::next_smooth;

const NAME: &str = "Nufft";
const MOST_CELLS: usize = 1 << 30;

/// The non-uniform Fourier transform between `N` axes of modes and some points, which it keeps sorted.
///
/// Along an axis of `n` modes, the frequency `k` rises from `−(n / 2)`. Values and positions both get gradients, and
/// every call gives the same bits each time. The relative error is about the tolerance, or `n·ε` if that is larger,
/// since positions are rounded.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// // Three points in two dimensions, in radians.
/// let points = Tensor::<Flex, 3>::from([[[0.0, 0.0], [0.5, -1.0], [3.0, 2.0]]]);
/// let nufft = Nufft::new(points, [16, 16], 1e-5);
///
/// let image = Tensor::<Flex, 4, Complex>::random_normal([1, 8, 16, 16], 1.0, &device);
/// let samples = nufft.forward(image.clone());
/// assert_close(&samples.clone().narrow(2, 0, 1), &image.flatten::<3>(2, 3).sum_dim(2), 1e-4);
/// assert_eq!(nufft.adjoint::<4, _>(samples).dims(), [1, 8, 16, 16]);
/// ```
#[derive(Clone, Debug)]
pub struct Nufft<B: FftBackend, const N: usize> {
    points: Tensor<B, 3>,
    modes: [usize; N],
    tolerance: f64,
    lattice: Lattice,
    sorted: Points<B>,
    /// For each mode along each axis, one over the window's spectrum.
    corrections: [Values<B>; N],
}

/// The window's Fourier transform at `frequency`, in turns for each cell. With `z = sin θ`, the integrand is smooth
/// and vanishes at both ends, so the midpoint rule converges fast.
fn window_spectrum(width: usize) -> impl Fn(f64) -> f64 {
    const NODES: usize = 48;
    let step = PI / 2.0 / NODES as f64;
    let nodes: [_; NODES] = from_fn(|node| {
        let (z, root) = (step * (node as f64 + 0.5)).sin_cos();
        [PI * width as f64 * z, (beta(width) * (root - 1.0)).exp() * root * step * width as f64]
    });
    move |frequency| nodes.iter().map(|[angle, weight]| weight * (angle * frequency).cos()).sum()
}

/// One over the window's spectrum at each mode of an axis, given the numbers of modes and cells, and the width.
fn correction(sizes: &[f64]) -> Vec<f64> {
    let [modes, cells, width] = [0, 1, 2].map(|at| sizes[at] as usize);
    // The spectrum is even.
    let (spectrum, middle) = (window_spectrum(width), modes / 2);
    let half: Vec<_> = (0..=middle).map(|at| spectrum(at as f64 / cells as f64)).collect();
    (0..modes).map(|at| half[at.abs_diff(middle)].recip()).collect()
}

fn bands<const N: usize>(modes: [usize; N], points: &[usize]) -> [Band; N] {
    from_fn(|axis| Band { points: points[axis], negative: modes[axis] / 2, len: modes[axis] })
}

/// Panics unless `dims` is `[batch, coils, rest..]`, with the batch of the points.
fn expect_dims(op: &str, dims: &[usize], rest: &[usize], batch: usize) {
    assert!(
        dims.get(2..) == Some(rest) && (batch == 1 || batch == dims[0]),
        "{NAME}: {op} takes [batch, coils] and then {rest:?}, for points with a batch of {batch}, but got {dims:?}"
    );
}

impl<B: FftBackend, const N: usize> Nufft<B, N> {
    /// A plan for `points`, which are `[batch, count, N]` in radians, with a period of 2π. A batch of one serves any
    /// batch of values. It computes in the points' dtype, or in f32 if that is narrower.
    ///
    /// # Panics
    /// Unless `N` is 1, 2 or 3, there are 1 to 2²⁴ points in each batch, and the tolerance is from 0.1 down to 10⁻⁶
    /// in f32 or 10⁻¹⁴ in f64.
    pub fn new(points: Tensor<B, 3>, modes: [usize; N], tolerance: f64) -> Self {
        let (dims @ [batch, count, axes], dtype) = (points.dims(), working_dtype(points.dtype()));
        assert!(
            (1..=3).contains(&N) && axes == N && batch > 0 && (1..=MOST_POINTS).contains(&count),
            "{NAME}: the points are {dims:?} for modes {modes:?}, but must be [batch, count, axes], with 1 to 3 axes \
             and 1 to {MOST_POINTS} points"
        );
        let finest = if dtype == DType::F64 { 1e-14 } else { 1e-6 };
        assert!(
            (finest..=0.1).contains(&tolerance),
            "{NAME}: the tolerance is {tolerance:e}, but in {dtype:?} must be from 0.1 down to {finest:e}"
        );
        modes
            .iter()
            .for_each(|&len| check_len(NAME, "twice the modes of an axis", len.saturating_mul(2)));
        let width = ((1.5 - tolerance.log10()).ceil() as usize).min(WIDEST);
        let cells: [_; N] = modes.map(|len| 2 * next_smooth(len.max(width)));
        assert!(
            cells.iter().map(|&len| len as f64).product::<f64>() <= MOST_CELLS as f64,
            "{NAME}: modes {modes:?} need a grid of {cells:?}, over the limit of {MOST_CELLS} cells; use fewer"
        );
        let lattice = Lattice {
            cells: from_fn(|axis| (axis + N).checked_sub(3).map_or(1, |own| cells[own])),
            axes,
            width,
        };

        let points = points.cast(dtype);
        let like = stored_real(points.clone()).into_first();
        let lens = real_table(cells.map(|len| len as f64), [1, 1, N], &like);
        let positions =
            map::<B, 2>(NAME, [points.clone(), lens].map(stored_real), Format::Real, |[x, len]| {
                // Negated, since the transform from modes is an inverse one.
                let turns = x.re.times(-1.0 / TAU) + x.re.scalar(1.0 - width as f64 / 2.0) / len.re;
                Z::from_real((turns - turns.frozen().floor()) * len.re)
            });
        let corrections = from_fn(|axis| {
            let form = Form { format: Format::Real, shape: [modes[axis]].into() };
            let sizes = [modes[axis], cells[axis], width].map(|size| size as f64);
            computed::<B>(correction, sizes, form, &like)
        });
        Self {
            points,
            modes,
            tolerance,
            lattice,
            sorted: Points::new(lattice, positions),
            corrections,
        }
    }

    fn cells(&self) -> &[usize] {
        &self.lattice.cells[3 - N..]
    }

    /// Divides each mode of `image` by the window's spectrum, and multiplies it by `gain`.
    fn corrected<const D: usize, L: Layout<B>, L2: Layout<B>>(
        &self,
        image: Tensor<B, D, Complex<L>>,
        gain: f64,
    ) -> Tensor<B, D, Complex<L2>> {
        let port = Port::of(Form { format: L2::Backend::FORMAT, shape: image.shape() });
        let corrections = self.corrections.iter().enumerate().map(|(axis, values)| {
            let dims = (0..D).map(|own| if own == axis + 2 { self.modes[axis] } else { 1 });
            Operand { values: values.clone(), dims: dims.collect() }
        });
        let operands = [Operand::of(stored(image))].into_iter().chain(corrections).collect();
        loaded(only(evaluate::<B>(NAME, operands, None, |tape, floats| {
            let factor = floats[1..].iter().fold(tape.scalar(gain), |all, one| all * one[0]);
            let Z { re, im } = Z::of(&floats[0]).scale(factor);
            vec![Output { port, floats: vec![re, im] }]
        })))
    }

    /// Checks an operand, and returns it in the plan's dtype.
    fn admit<const D: usize, L: Layout<B>>(
        &self,
        op: &str,
        z: Tensor<B, D, Complex<L>>,
        rest: &[usize],
    ) -> Tensor<B, D, Complex<L>> {
        let ([batch, count, _], dims, dtype) = (self.points.dims(), z.dims(), self.points.dtype());
        expect_dims(op, &dims, rest, batch);
        expect_same_device(NAME, [z.device(), self.points.device()]);
        assert!(
            z.dtype().size() <= dtype.size(),
            "{NAME}: {op} got {:?} values, but the points are {dtype:?}; cast the points before making the plan",
            z.dtype()
        );
        expect_room(
            path::<B>(),
            NAME,
            &[dims[0], dims[1], count.max(self.lattice.size())],
            Format::Split,
            dtype,
        );
        z.cast(dtype)
    }

    /// Type 2: from `[batch, coils, modes..]` to `[batch, coils, count]`, as `Σ f[k]·exp(−i·k·x)` at each point `x`.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        image: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, 3, Complex<L>> {
        let (dtype, image) = (image.dtype(), self.admit("forward", image, &self.modes));
        let (dims, size) = (image.dims(), self.lattice.size());
        if dims.contains(&0) {
            return Tensor::zeros(
                [dims[0], dims[1], self.points.dims()[1]],
                (&image.device(), dtype),
            );
        }
        let corrected = self.corrected(image, size as f64);
        let grid: Tensor<B, D, Complex<L>> =
            from_modes(NAME, corrected, &bands(self.modes, self.cells()));
        loaded::<B, 3, L>(self.sorted.interpolate(stored(grid.reshape([dims[0], dims[1], size]))))
            .cast(dtype)
    }

    /// Type 1, the adjoint of [`forward`](Self::forward): `Σ c[j]·exp(i·k·x[j])` for each mode `k`.
    pub fn adjoint<const D: usize, L: Layout<B>>(
        &self,
        values: Tensor<B, 3, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        assert!(D == N + 2, "{NAME}: adjoint gives a tensor of rank {}, not {D}", N + 2);
        let (dtype, values) =
            (values.dtype(), self.admit("adjoint", values, &self.points.dims()[1..2]));
        let shape = |rest: &[usize]| Shape::from([&values.dims()[..2], rest].concat());
        if values.dims().contains(&0) {
            return Tensor::zeros(shape(&self.modes), (&values.device(), dtype));
        }
        let grid: Tensor<B, D, _> = loaded::<B, 3, L>(self.sorted.spread(stored(values.clone())))
            .reshape(shape(self.cells()));
        let image = to_modes(NAME, grid, &bands(self.modes, self.cells()));
        self.corrected(image, 1.0).cast(dtype)
    }

    /// A weight for each point, as `[batch, 1, count]`, that makes up for how closely the points lie: the adjoint of
    /// the weighted samples is then near the image. Ten `iterations` of Pipe and Menon's method are usual.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex_fft::prelude::*;
    /// let even = Tensor::<Flex, 1, Int>::arange(0..50, &Default::default()).float() * (std::f64::consts::TAU / 50.0);
    /// let weights = Nufft::new(even.reshape([1, 50, 1]), [16], 1e-4).density_weights(10);
    /// assert!((weights.sum().into_scalar() - 1.0).abs() < 1e-3);
    /// ```
    pub fn density_weights(&self, iterations: usize) -> Tensor<B, 3> {
        let gain = window_spectrum(self.lattice.width)(0.0).powi(2 * N as i32)
            / self.lattice.size() as f64;
        loaded_real(self.sorted.density_weights(iterations, gain))
    }

    /// `adjoint(weights · forward(image))` as one operator, for iterative solvers. `weights` is `[batch, 1, count]`.
    pub fn toeplitz<const D: usize>(&self, weights: Option<Tensor<B, 3>>) -> Toeplitz<B, D> {
        let ([batch, count, _], doubled) =
            (self.points.dims(), self.modes.map(|len| 2 * next_smooth(len)));
        let ones = || Tensor::ones([batch, 1, count], (&self.points.device(), self.points.dtype()));
        let weights = Tensor::<B, 3, Complex>::from_real(weights.unwrap_or_else(ones));
        assert!(
            weights.dims()[1] == 1,
            "{NAME}: the weights are {:?}, but must be [batch, 1, count]",
            weights.dims()
        );
        let response =
            Self::new(self.points.clone(), doubled, self.tolerance).adjoint::<D, _>(weights);
        let spectrum: Tensor<B, D, Complex> = from_modes(NAME, response, &bands(doubled, &doubled));
        Toeplitz {
            spectrum: spectrum * doubled.iter().product::<usize>() as f64,
            bands: bands(self.modes, &doubled).into(),
        }
    }
}

/// The normal operator of a [`Nufft`]. It is a convolution, so it takes two FFTs and visits no point.
///
/// ```
/// # use burn::{backend::Flex, prelude::*, tensor::Distribution};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let nufft = Nufft::new(Tensor::<Flex, 3>::random([1, 40, 1], Distribution::Uniform(-3.0, 3.0), &device), [9], 1e-5);
/// let image = Tensor::<Flex, 3, Complex>::random_normal([1, 2, 9], 1.0, &device);
/// assert_close(&nufft.toeplitz(None).apply(image.clone()), &nufft.adjoint(nufft.forward(image)), 1e-3);
/// ```
#[derive(Clone, Debug)]
pub struct Toeplitz<B: FftBackend, const D: usize> {
    spectrum: Tensor<B, D, Complex>,
    bands: Vec<Band>,
}

impl<B: FftBackend, const D: usize> Toeplitz<B, D> {
    /// Maps `[batch, coils, modes..]` to the same.
    pub fn apply<L: Layout<B>>(&self, image: Tensor<B, D, Complex<L>>) -> Tensor<B, D, Complex<L>> {
        let (modes, dtype): (Vec<_>, _) =
            (self.bands.iter().map(|band| band.len).collect(), image.dtype());
        expect_dims("its Toeplitz operator", &image.dims(), &modes, self.spectrum.dims()[0]);
        let wide = image.cast(working_dtype(dtype)).into_layout();
        let grid: Tensor<B, D, Complex> = from_modes(NAME, wide, &self.bands);
        to_modes(NAME, grid * self.spectrum.clone(), &self.bands).into_layout().cast(dtype)
    }
}
