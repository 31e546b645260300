//! Ops that only move values: slices, joins, rolls, and reshapes of permuted views.
//!
//! Burn's own ops take one launch per part of each piece, and use one core on a CPU. Here each op is a list
//! of boxes (rectangular regions), which one launch copies.

mod blocks;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "cubecl")]
mod cube;
mod portable;
mod stack;
#[cfg(feature = "cubecl")]
mod views;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::sum::{fit_for_burn, is_long_on_cpu};
use crate::contract::floats::reshape_of;
use crate::contract::{self, Accumulate, prelude::*, zero_storage};
use crate::plan::fused::Layout;

pub use crate::plan::copy::{Region, Span};
pub(crate) use stack::Stack;
#[cfg(feature = "cubecl")]
pub(super) use views::parts_as_views;

/// An op that moves values. Its inputs share one format, and spans and shifts are given for every axis.
#[derive(Clone, Debug)]
pub enum Movement {
    /// The values at these positions.
    Slice(Vec<Span>),
    /// The same, for a reader that takes any view.
    View(Vec<Span>),
    /// Zeros of this shape, with the input at these positions.
    Embed(Vec<Span>, Shape),
    /// The first input, with the second at these positions.
    Assign(Vec<Span>),
    /// The first input, with the second added at these positions.
    Add(Vec<Span>),
    /// The input with zeros at these positions, and the values that were there.
    Take(Vec<Span>),
    /// The inputs, joined along an axis.
    Cat {
        /// The axis.
        dim: usize,
        /// Whether the inputs' gradients may be views of the output's.
        gives_views: bool,
    },
    /// The input, cut along this axis into pieces of these lengths.
    Split(usize, Vec<usize>),
    /// Outputs of these shapes, each the sum of the boxes that go to it, and zero elsewhere. Each pair is a box of an
    /// input and one of an output. Every tensor has some.
    Place(Vec<[Region; 2]>, Vec<Shape>),
    /// A reshape from the first shape to the second.
    Reshape(Shape, Shape),
}

impl Movement {
    /// Runs the op on inputs of one device and dtype, which may be empty.
    pub fn apply<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        if !inputs[0].shape().contains(&0) {
            return contract::run::<B, _>(self, inputs);
        }
        let outputs = self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>());
        let (dtype, like) = (inputs[0].dtype(), inputs[0].first());
        outputs
            .into_iter()
            .map(|form| zero_storage::<B>(form.format, form.shape, dtype, like))
            .collect()
    }

    /// Whether it had better change its first input, if nothing else holds that, than copy it. Most of a large
    /// assignment's first input is never read, and may be memory that was never touched.
    #[allow(dead_code, reason = "the features may list no backend")]
    fn overwrites(&self, first: &Shape) -> bool {
        match self {
            Self::Assign(spans) => 4 * lens(spans).num_elements() < first.num_elements(),
            _ => matches!(self, Self::Add(_) | Self::Take(_)),
        }
    }

    /// [`Self::apply`], for one input and one output.
    pub fn of<B: Backend>(&self, input: Values<B>) -> Values<B> {
        only(self.apply::<B>(vec![input]))
    }
}

/// `values` in another shape. A large permuted view is packed by tiles.
pub fn reshape<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    /// Below this many values, Burn's copy takes no longer than a launch.
    const LARGE: usize = 1 << 14;
    let own = values.shape();
    let may_copy = || merges_axes(&own, &shape) || merges_axes(&shape, &own);
    let is_ours = own != shape && is_long_on_cpu::<B>(&own, values.dtype())
        || own.num_elements() >= LARGE && may_copy();
    match is_ours {
        true => Movement::Reshape(own, shape).of::<B>(values),
        false => reshape_of::<B>(values, shape),
    }
}

/// Whether the reshape merges axes, which is the only case that may need a copy.
fn merges_axes(old: &[usize], new: &[usize]) -> bool {
    Layout::of(1, old, &vec![0; old.len()], new).is_none()
}

/// Joins tensors of one format along `dim`.
pub fn cat<B: Backend>(pieces: Vec<Values<B>>, dim: usize) -> Values<B> {
    let op = Movement::Cat { dim, gives_views: false };
    only(if pieces.len() == 1 { pieces } else { op.apply::<B>(pieces) })
}

/// Rotates `values` along each axis so that these positions come first.
pub fn roll<B: Backend>(values: Values<B>, firsts: &[usize]) -> Values<B> {
    let (shape, mut boxes) = (values.shape(), vec![[Vec::new(), Vec::new()]]);
    for (&first, &len) in firsts.iter().zip(shape.iter()) {
        let halves = [([first, 0], len - first), ([0, len - first], first)];
        let longer = halves.into_iter().filter(|half| half.1 > 0).flat_map(|(starts, len)| {
            let extended = move |spans: &[Span], start| [spans, &[Span::new(start, len)]].concat();
            boxes.iter().map(move |[from, to]| [extended(from, starts[0]), extended(to, starts[1])])
        });
        boxes = longer.collect();
    }
    let boxes = boxes.into_iter().map(|both| both.map(|spans| Region { tensor: 0, spans }));
    Movement::Place(boxes.collect(), vec![shape]).of::<B>(values)
}

/// Stacks `pieces` of one shape in row-major order, along new leading axes of lengths `leading`.
pub fn stack<B: Backend>(pieces: Vec<Values<B>>, leading: &[usize]) -> Values<B> {
    let shape: Shape = leading.iter().chain(pieces[0].shape().iter()).copied().collect();
    reshape_of::<B>(cat::<B>(pieces, 0), shape)
}

/// The inverse of [`stack()`], for the first `axes` axes.
pub fn unstack<B: Backend>(stack: Values<B>, axes: usize) -> Vec<Values<B>> {
    let shape = stack.shape();
    let (count, mut joined) = (shape[..axes].iter().product(), Shape::from(&shape[axes..]));
    joined[0] *= count;
    Movement::Split(0, vec![shape[axes]; count]).apply::<B>(vec![reshape_of::<B>(stack, joined)])
}

fn lens(spans: &[Span]) -> Shape {
    spans.iter().map(|span| span.len).collect()
}

fn resized(shape: &Shape, dim: usize, len: usize) -> Shape {
    (0..shape.rank()).map(|axis| if axis == dim { len } else { shape[axis] }).collect()
}

impl Op for Movement {
    fn name(&self) -> &'static str {
        match self {
            Self::Slice(_) | Self::View(_) | Self::Embed(..) => "slice",
            Self::Assign(_) | Self::Add(_) | Self::Take(_) => "slice_assign",
            Self::Place(..) => "pad, roll or cat",
            Self::Cat { .. } | Self::Split(..) => "cat",
            Self::Reshape(..) => "reshape",
        }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let lie_in = |spans: &[Span], shape: &Shape| {
            let fits = |(span, &len): (&Span, _)| span.len * span.step > 0 && span.end() <= len;
            spans.len() == shape.rank() && spans.iter().zip(shape.iter()).all(fits)
        };
        let shapes: Vec<_> = inputs.iter().map(|input| &input.shape).collect();
        inputs.iter().all(|input| input.format == inputs[0].format)
            && match (self, &shapes[..]) {
                (Self::Slice(spans) | Self::View(spans) | Self::Take(spans), [whole]) => {
                    lie_in(spans, whole)
                }
                (Self::Embed(spans, whole), &[part])
                | (Self::Assign(spans) | Self::Add(spans), &[whole, part]) => {
                    lie_in(spans, whole) && lens(spans) == *part
                }
                (&Self::Cat { dim, .. }, [first, ..]) => {
                    dim < first.rank()
                        && shapes.iter().all(|shape| resized(shape, dim, first[dim]) == **first)
                }
                (Self::Split(dim, lens), [whole]) => {
                    !lens.contains(&0) && whole.get(*dim) == Some(&lens.iter().sum())
                }
                (Self::Place(boxes, outputs), inputs) => {
                    let is_filled = |output| boxes.iter().any(|[_, to]| to.tensor == output);
                    let fits = |[from, to]: &[Region; 2]| {
                        inputs.get(from.tensor).is_some_and(|shape| lie_in(&from.spans, shape))
                            && outputs.get(to.tensor).is_some_and(|shape| lie_in(&to.spans, shape))
                            && lens(&from.spans) == lens(&to.spans)
                    };
                    (0..outputs.len()).all(is_filled) && boxes.iter().all(fits)
                }
                (Self::Reshape(old, new), [shape]) => {
                    old == *shape && old.num_elements() == new.num_elements()
                }
                _ => false,
            }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let Form { format, ref shape } = inputs[0];
        let shapes = match self {
            Self::Slice(spans) | Self::View(spans) => vec![lens(spans)],
            Self::Embed(_, shape) | Self::Reshape(_, shape) => vec![shape.clone()],
            Self::Assign(_) | Self::Add(_) => vec![shape.clone()],
            Self::Place(_, shapes) => shapes.clone(),
            Self::Take(spans) => vec![shape.clone(), lens(spans)],
            &Self::Cat { dim, .. } => {
                vec![resized(shape, dim, inputs.iter().map(|input| input.shape[dim]).sum())]
            }
            Self::Split(dim, lens) => lens.iter().map(|&len| resized(shape, *dim, len)).collect(),
        };
        shapes.into_iter().map(|shape| Form { format, shape }).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        portable::run::<B>(self, inputs)
    }

    /// Flex copies a view for any reshape, and slowly.
    fn has_kernels(&self, path: Path) -> bool {
        path == Path::Cpu || !self.is_view()
    }

    fn is_view(&self) -> bool {
        matches!(self, Self::Reshape(old, new) if !merges_axes(old, new))
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn halves(&self) -> Halves {
        Halves::Moved
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let shape = saved.forms[0].shape.clone();
        let adjoint = match self {
            Self::Assign(spans) if saved.wanted[0] => Self::Take(spans.clone()),
            Self::Assign(spans) | Self::Add(spans) => {
                let slice = Self::Slice(spans.clone());
                return saved.each_wanted(|input| match input {
                    0 => grads[0].clone(),
                    _ => fit_for_burn::<B>(slice.of::<B>(grads[0].clone())),
                });
            }
            Self::Slice(spans) | Self::View(spans) => Self::Embed(spans.clone(), shape),
            Self::Embed(spans, _) => Self::Slice(spans.clone()),
            Self::Take(spans) => Self::Assign(spans.clone()),
            // Under a second derivative, some ops leave their backward pass to Burn.
            &Self::Cat { dim, gives_views: true }
                if !B::ad_enabled(&B::float_device(grads[0].first())) =>
            {
                return saved.each_wanted(|input| {
                    let mut spans = Span::whole(&saved.forms[input].shape);
                    spans[dim].start =
                        saved.forms[..input].iter().map(|form| form.shape[dim]).sum();
                    Self::View(spans).of::<B>(grads[0].clone())
                });
            }
            &Self::Cat { dim, .. } => {
                Self::Split(dim, saved.forms.iter().map(|form| form.shape[dim]).collect())
            }
            &Self::Split(dim, _) => Self::Cat { dim, gives_views: false },
            Self::Place(boxes, _) => {
                let wanted: Vec<_> =
                    (0..saved.forms.len()).filter(|&at| saved.wanted[at]).collect();
                let back = boxes.iter().cloned().filter_map(|[from, to]| {
                    Some([to, Region { tensor: wanted.binary_search(&from.tensor).ok()?, ..from }])
                });
                let shapes = wanted.iter().map(|&at| saved.forms[at].shape.clone()).collect();
                let found = contract::run::<B, _>(&Self::Place(back.collect(), shapes), grads);
                return saved
                    .each_wanted(|input| found[wanted.partition_point(|&at| at < input)].clone());
            }
            Self::Reshape(old, new) => Self::Reshape(new.clone(), old.clone()),
        };
        let grads = contract::run::<B, _>(&adjoint, grads).into_iter().zip(&saved.wanted);
        grads.map(|(grad, is_wanted)| is_wanted.then(|| fit_for_burn::<B>(grad))).collect()
    }

    fn backward_onto<B: Backend>(&self) -> Option<impl Accumulate<B>> {
        let Self::Slice(spans) = self else { return None };
        Some(|total, grad| {
            only(contract::run::<B, _>(&Self::Add(spans.clone()), vec![total, grad]))
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        // SAFETY: the caller has checked that the inputs are accepted.
        unsafe { cube::launch(self, inputs) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu_in_place<B: CpuBackend, F: CpuFloat>(
        &self,
        inputs: &mut [Values<B>],
    ) -> Option<Vec<Values<B>>> {
        cpu::run::<B, F>(self, inputs)
    }
}
