//! Moves complex values between the split format and the interleaved one.

use alloc::{boxed::Box, vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::fused::{Formula, Fused, Output, Port};
use crate::contract::{self, prelude::*};
use crate::plan::storage::{Format, Storage};

/// Gives its input in the other format.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Conversion {
    /// Split to interleaved.
    Pairs {
        /// Whether the gradient may be [`Self::Views`].
        gives_views: bool,
    },
    /// Interleaved to split.
    Parts,
    /// The same, for a reader that takes any view. Only a GPU gives views.
    Views,
}

/// The same complex values in `format`. With `gives_views`, their gradient may be a view.
pub(crate) fn converted<B: Backend>(
    values: Values<B>,
    format: Format,
    gives_views: bool,
) -> Values<B> {
    match format {
        _ if values.format() == format || values.shape().contains(&0) => {
            values.into_format::<B>(format)
        }
        Format::Interleaved => Conversion::Pairs { gives_views }.of::<B>(values),
        _ => Conversion::Parts.of::<B>(values),
    }
}

impl Conversion {
    fn of<B: Backend>(self, values: Values<B>) -> Values<B> {
        only(contract::run::<B, _>(&self, vec![values]))
    }

    /// The formats of the input and of the output.
    fn formats(self) -> [Format; 2] {
        match self {
            Self::Pairs { .. } => [Format::Split, Format::Interleaved],
            Self::Parts | Self::Views => [Format::Interleaved, Format::Split],
        }
    }

    /// The copy as a fused op, which supplies the native bodies.
    #[allow(dead_code, reason = "the features may list no backend")]
    fn fused<T: TensorMetadata>(self, input: &Storage<T>) -> Fused {
        let [from, to] =
            self.formats().map(|format| Port::of(Form { format, shape: input.shape() }));
        let formula: Formula =
            Box::new(|_, floats| vec![Output { port: to, floats: floats[0].clone() }]);
        let fused = Fused::record(self.name(), vec![from], None, input.dtype(), false, formula).0;
        // The ops before and after it start at the front, so each finds some of its input in the cache.
        fused.starting_at_the_end()
    }
}

impl Op for Conversion {
    fn name(&self) -> &'static str {
        "into_layout"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [input] if input.format == self.formats()[0])
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form { format: self.formats()[1], shape: inputs[0].shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        vec![only(inputs).into_format::<B>(self.formats()[1])]
    }

    fn halves(&self) -> Halves {
        Halves::Loaded
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn queues_own_backward(&self, _: &[Form], _: &Form) -> bool {
        true
    }

    fn backward<B: Backend>(&self, _: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        /// Below this many values, one more op costs more than it can save.
        const LARGE: usize = 1 << 21;
        let (dtype, grad) = (grads[0].dtype(), only(grads));
        let &Self::Pairs { gives_views } = self else {
            return vec![Some(Self::Pairs { gives_views: false }.of::<B>(grad))];
        };
        // Under a second derivative, some ops leave their backward pass to Burn.
        let is_tracked = B::ad_enabled(&B::float_device(grad.first()));
        let grad = match grad.shape().num_elements() >= LARGE && !is_tracked {
            // Alone, a real op of Burn's pads each pair on CUDA. Fusion joins it to this idle cast, and pads nothing.
            true => grad.map(|pairs| B::float_cast(pairs, dtype.into())),
            false => grad,
        };
        let adjoint = if gives_views && !is_tracked { Self::Views } else { Self::Parts };
        vec![Some(adjoint.of::<B>(grad))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let views = || Some(vec![super::movement::parts_as_views(inputs[0].first())?]);
        // SAFETY: the fused op was recorded for this input.
        let copy = || unsafe { self.fused(&inputs[0]).cube(inputs) };
        matches!(self, Self::Views).then(views).flatten().or_else(copy)
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        use crate::cpu::copy::{interleaved, parted};
        let (input, form) = (&inputs[0], only(self.outputs(&[Form::of(&inputs[0])])));
        let (views, count) = (input.as_ref().map(B::view::<F>), form.shape.num_elements());
        if !views.as_ref().into_vec().iter().all(|view| view.is_packed(&input.first().shape())) {
            return self.fused(input).cpu::<B, F>(inputs);
        }
        let floats = match &views {
            Storage::Split { re, im } => {
                Storage::Interleaved(interleaved(&[(&re.data, 1), (&im.data, 1)], count))
            }
            pairs => parted(&pairs.first().data.as_chunks().0[..count]),
        };
        let device = B::float_device(input.first());
        Some(vec![floats.map(|part| B::from_vec(part, form.storage_shape(), &device))])
    }
}
