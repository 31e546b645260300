//! The [`Op`] trait: an op is plain data with several *bodies*, or implementations (portable, CubeCL, CPU).

use alloc::vec::Vec;
use core::fmt::Debug;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata};

#[allow(unused_imports, reason = "the features may list no backend")]
use super::prelude::*;
use crate::plan::storage::{Format, Storage};

/// A real or complex tensor of backend `B`.
pub type Values<B> = Storage<FloatTensor<B>>;

/// The gradient of each input that needs one, in that input's form.
pub type Gradients<B> = Vec<Option<Values<B>>>;

/// The format and the shape of a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// How it is stored.
    pub format: Format,
    /// The logical shape, without the interleaved format's trailing axis of pairs.
    pub shape: Shape,
}

impl Form {
    /// The form of `values`.
    pub fn of<T: TensorMetadata>(values: &Storage<T>) -> Self {
        Self { format: values.format(), shape: values.shape() }
    }

    /// The shape of each of its float tensors.
    pub fn storage_shape(&self) -> Shape {
        self.format.storage_shape(self.shape.clone())
    }

    /// For floats whose axes lie in memory in this `order`: their shape there, and the permutation that restores this
    /// form.
    pub fn in_order(&self, order: &[usize]) -> (Shape, Vec<usize>) {
        let shape = self.format.storage_shape(order.iter().map(|&axis| self.shape[axis]).collect());
        let mut places: Vec<_> = (0..shape.rank()).collect();
        order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
        (shape, places)
    }
}

/// A tensor that a backward pass may need, by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    /// One of the inputs.
    Input(usize),
    /// One of the outputs.
    Output(usize),
}

/// How an op takes f16 and bf16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halves {
    /// Its native bodies get f32, and their outputs are rounded.
    Cast,
    /// The same, but its CubeCL body converts them as it loads and stores.
    Loaded,
    /// Its CubeCL and portable bodies take them as they are.
    Moved,
}

/// What the forward pass saves for the backward pass.
#[derive(Debug)]
pub struct Saved<B: Backend> {
    /// The form of each input.
    pub forms: Vec<Form>,
    /// Whether each input needs a gradient.
    pub wanted: Vec<bool>,
    /// Whether the loss depends on each differentiable output. The others get a gradient of zeros.
    pub used: Vec<bool>,
    pub(super) tensors: Vec<(Kept, Values<B>)>,
}

impl<B: Backend> Saved<B> {
    /// A tensor that [`Op::keeps`] asked for.
    pub fn get(&self, tensor: Kept) -> Values<B> {
        self.find(tensor).expect("an op keeps what its backward pass reads")
    }

    /// A tensor, if it was kept.
    pub fn find(&self, tensor: Kept) -> Option<Values<B>> {
        self.tensors.iter().find(|(kept, _)| *kept == tensor).map(|(_, values)| values.clone())
    }

    /// Calls `gradient` with the position of each input that needs one.
    pub fn each_wanted(&self, gradient: impl Fn(usize) -> Values<B>) -> Gradients<B> {
        (0..self.wanted.len()).map(|input| self.wanted[input].then(|| gradient(input))).collect()
    }
}

/// Maps an input's gradient so far, and the output's, to the input's new gradient.
pub trait Accumulate<B: Backend>: FnOnce(Values<B>, Values<B>) -> Values<B> {}

impl<B: Backend, F: FnOnce(Values<B>, Values<B>) -> Values<B>> Accumulate<B> for F {}

/// Marks an op that can be registered for unlisted backends. This crate's ops implement it through the list
/// that [`register`](crate::backend::register) reads, so none can be left out. Another crate must call
/// [`InterleavedOps::register`](super::InterleavedOps::register) for its own ops.
pub trait Registered {}

/// An operation on any number of tensors, whose arguments have been checked. Its inputs are on one
/// device and of one dtype, which is that of its outputs, and none is empty.
pub trait Op: Registered + Clone + Debug + Send + Sync + 'static {
    /// The name shown in messages and profiles.
    fn name(&self) -> &'static str;

    /// Whether it can run on such inputs. Native bodies rely on this to stay inside their buffers.
    fn accepts(&self, inputs: &[Form]) -> bool;

    /// The forms of the outputs, for inputs of these forms.
    fn outputs(&self, inputs: &[Form]) -> Vec<Form>;

    /// The definition in Burn's float ops. It runs anywhere, and the other bodies are tested against it.
    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>>;

    /// Whether it has a body for this native path. If not, the portable body runs in the inputs' own dtype, and
    /// Fusion can fuse its float ops with others.
    fn has_kernels(&self, _: Path) -> bool {
        true
    }

    /// Whether, on large tensors, it is faster to let Fusion fuse the portable body with neighbouring ops.
    fn is_worth_joining(&self, _is_shader: bool) -> bool {
        false
    }

    /// How it takes f16 and bf16.
    fn halves(&self) -> Halves {
        Halves::Cast
    }

    /// Whether its CubeCL body takes a view that starts between two vectors. Otherwise it gets a copy of that. An op
    /// with no kernels gets the view, so it must not cut it into other runs.
    fn takes_any_start(&self) -> bool {
        false
    }

    /// Whether its outputs take no memory of their own.
    fn is_view(&self) -> bool {
        false
    }

    /// Whether it implements [`Self::backward`]. If not, Autodiff differentiates the portable body.
    fn has_backward(&self) -> bool {
        true
    }

    /// Whether this output joins the autodiff graph. If not, the backward pass gets no gradient for it.
    fn is_differentiable(&self, _output: usize) -> bool {
        true
    }

    /// Whether the `wanted` gradients need `tensor`.
    fn keeps(&self, _tensor: Kept, _wanted: &[bool]) -> bool {
        false
    }

    /// The wanted gradients of the inputs, from those of the outputs.
    fn backward<B: Backend>(&self, _saved: &Saved<B>, _grads: Vec<Values<B>>) -> Gradients<B> {
        unreachable!("{} says that it has a backward pass", self.name())
    }

    /// Whether Fusion should run the backward pass as it is, and not wrap it in one op, for inputs and a first output
    /// of these forms. That suits a pass that is already one op.
    fn queues_own_backward(&self, _inputs: &[Form], _output: &Form) -> bool {
        false
    }

    /// For an op of one input and one output that reads little of its input: a backward pass that adds to the input's
    /// gradient so far, and so needs no pass over all of it.
    fn backward_onto<B: Backend>(&self) -> Option<impl Accumulate<B>> {
        None::<fn(_, _) -> _>
    }

    /// The CubeCL body. `None` falls back to the portable body.
    ///
    /// # Safety
    /// The inputs must be as this trait describes them, [accepted](Self::accepts), and of f32 or f64 unless
    /// the op [takes halves](Self::halves). They must start at whole vectors, unless it
    /// [takes any start](Self::takes_any_start).
    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, _: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        None
    }

    /// The CPU body, for inputs of `F`. `None` falls back to the portable body.
    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, _inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        None
    }

    /// As [`Self::cpu`], for an op that may overwrite an input that nothing else holds.
    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu_in_place<B: CpuBackend, F: CpuFloat>(
        &self,
        inputs: &mut [Values<B>],
    ) -> Option<Vec<Values<B>>> {
        self.cpu::<B, F>(inputs)
    }
}

/// The inputs or outputs of an op that has `N` of them.
pub fn exactly<T, const N: usize>(tensors: Vec<T>) -> [T; N] {
    let count = tensors.len();
    tensors.try_into().unwrap_or_else(|_| panic!("expected {N} tensors, got {count}"))
}

/// The input or output of an op that has one.
pub fn only<T>(tensors: Vec<T>) -> T {
    let [tensor] = exactly(tensors);
    tensor
}
