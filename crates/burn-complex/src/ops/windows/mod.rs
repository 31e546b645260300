//! Ops over sliding windows: pooling, `unfold`, and the adjoint that adds windows back into their images.

mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::fused::{Arithmetic, Z, map};
use crate::contract::floats::{reshape_of, untracked};
use crate::contract::{self, prelude::*};
use crate::plan::storage::Format;
use crate::plan::windows::{Pooled, Sliding};

pub use crate::plan::windows::Slide;

/// The most positions in an image that f32 tells apart.
const MOST_POSITIONS: usize = 1 << f32::MANTISSA_DIGITS;

/// Windows over `axis` and the last axis.
#[derive(Clone, Copy, Debug)]
pub struct Windows {
    sliding: Sliding,
    axis: usize,
}

fn pooling(slides: [Slide; 2], pooled: Pooled) -> Windows {
    Windows { sliding: Sliding { slides, pooled, is_adjoint: false }, axis: 2 }
}

/// The mean of each window of non-empty `[batch, channels, rows, columns]`, in one running sum.
pub fn means<B: Backend>(images: Values<B>, slides: [Slide; 2]) -> Values<B> {
    only(contract::run::<B, _>(&pooling(slides, Pooled::Mean), vec![images]))
}

/// The value of greatest magnitude in each window of non-empty `[batch, channels, rows, columns]`, in f32 or f64.
pub fn greatest<B: Backend>(images: Values<B>, slides: [Slide; 2]) -> Values<B> {
    let ranks =
        map::<B, 1>("max_pool", [images.clone().map(untracked::<B>)], Format::Real, |[z]| {
            // A NaN must reach the output, so it ranks above an infinity.
            let (size, largest) = (z.re.abs() + z.im.abs(), z.re.largest());
            let magnitude = z.magnitude();
            let number = magnitude.fill(&magnitude.above(largest), largest);
            Z::from_real(
                size.scalar(f64::INFINITY)
                    .replace(&size.above(0.0), number)
                    .fill(&size.is_zero(), 0.0),
            )
        });
    let (op, inputs) = (pooling(slides, Pooled::Greatest), vec![images, ranks]);
    match slides[0].len * slides[1].len {
        ..=MOST_POSITIONS => contract::run::<B, _>(&op, inputs),
        _ => op.portable::<B>(inputs),
    }
    .remove(0)
}

/// Burn's `unfold`, whose backward pass would loop over the windows.
pub fn unfold<B: Backend>(values: Values<B>, dim: usize, size: usize, step: usize) -> Values<B> {
    let slide = Slide { len: values.shape()[dim], size, stride: step, padding: 0 };
    let sliding = Sliding { slides: [slide, Slide::IDLE], pooled: Pooled::All, is_adjoint: false };
    let op = Windows { sliding, axis: dim };
    only(match slide.is_valid() && !values.shape().contains(&0) {
        true => contract::run::<B, _>(&op, vec![values]),
        false => op.portable::<B>(vec![values]),
    })
}

impl Windows {
    fn is_unfold(&self) -> bool {
        self.sliding.pooled == Pooled::All && !self.sliding.is_adjoint
    }

    /// The shape of the first input, with the column axis that `unfold` leaves out.
    fn with_columns(&self, shape: &Shape) -> Shape {
        shape.iter().copied().chain(self.is_unfold().then_some(1)).collect()
    }

    /// The two axes of the windows, and the numbers of images before and between them.
    #[allow(dead_code, reason = "the features may list no backend")]
    fn batch(&self, shape: &Shape) -> [[usize; 2]; 2] {
        let last = shape.rank() - 1;
        let counts =
            [&shape[..self.axis], &shape[self.axis + 1..last]].map(|axes| axes.iter().product());
        [[self.axis, last], counts]
    }
}

impl Op for Windows {
    fn name(&self) -> &'static str {
        match self.sliding.pooled {
            Pooled::Mean => "avg_pool",
            Pooled::Greatest => "max_pool",
            Pooled::All => "unfold",
        }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let shape = self.with_columns(&inputs[0].shape);
        self.sliding.slides.iter().all(Slide::is_valid)
            && inputs.len() == 1 + usize::from(self.sliding.pooled == Pooled::Greatest)
            && inputs.iter().all(|input| input.shape == inputs[0].shape)
            && self.axis + 1 < shape.rank()
            && [shape[self.axis], shape[shape.rank() - 1]] == self.sliding.sizes()[0]
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let mut shape = self.with_columns(&inputs[0].shape);
        let last = shape.rank() - 1;
        [shape[self.axis], shape[last]] = self.sliding.sizes()[1];
        let has_positions = self.sliding.pooled == Pooled::Greatest && !self.sliding.is_adjoint;
        let formats = [inputs[0].format].into_iter().chain(has_positions.then_some(Format::Real));
        formats.map(|format| Form { format, shape: shape.clone() }).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        self.in_float_ops::<B>(inputs)
    }

    /// On a GPU, `unfold` too goes through the adapter: Burn may load its windows as vectors, so they must start at one.
    fn has_kernels(&self, path: Path) -> bool {
        path != Path::Cpu || !self.is_unfold()
    }

    fn halves(&self) -> Halves {
        if self.is_unfold() { Halves::Moved } else { Halves::Cast }
    }

    fn is_view(&self) -> bool {
        self.is_unfold()
    }

    /// The adjoint of the greatest is reached only from a first derivative.
    fn has_backward(&self) -> bool {
        !self.sliding.is_adjoint || self.sliding.pooled != Pooled::Greatest
    }

    fn is_differentiable(&self, output: usize) -> bool {
        output == 0
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor == Kept::Output(1)
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, mut grads: Vec<Values<B>>) -> Gradients<B> {
        let sliding = Sliding { is_adjoint: !self.sliding.is_adjoint, ..self.sliding };
        let adjoint = Self { sliding, ..*self };
        if adjoint.is_unfold() {
            let shape = grads[0].shape();
            grads = vec![reshape_of::<B>(only(grads), &shape[..shape.rank() - 1])];
        }
        grads.extend(saved.find(Kept::Output(1)));
        let grad = only(contract::run::<B, _>(&adjoint, grads));
        saved.each_wanted(|_| reshape_of::<B>(grad.clone(), saved.forms[0].shape.clone()))
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        if self.is_unfold() {
            return None;
        }
        let [axes, counts] = self.batch(&inputs[0].shape());
        super::bodies::cube::run(
            self,
            inputs,
            &axes,
            |_| Some(()),
            |client, dtype, (), tensors| {
                // SAFETY: the op accepts the inputs, and the outputs were allocated for it.
                unsafe {
                    crate::kernel::windows::launch(client, dtype, (self.sliding, counts), tensors)
                }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let [axes, counts] = self.batch(&inputs[0].shape());
        super::bodies::cpu::run::<B, F>(self, inputs, &axes, |sources, outputs| {
            let formats: Vec<_> = outputs.iter().map(|output| output.format).collect();
            Some(crate::cpu::windows::slide(self.sliding, sources, &formats, counts))
        })
    }
}
