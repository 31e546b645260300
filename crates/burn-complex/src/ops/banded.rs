//! A bank of short filters along the last axis, as one op. Its adjoint is another such bank.

use std::sync::Arc;

use burn_backend::{Backend, Shape, TensorData, TensorMetadata, get_device_settings};

use super::fused::{Arithmetic, Comparison, Z, map};
use super::sum::sum;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{reshape_of, window_of};
use crate::contract::{self, prelude::*, zero_storage};
use crate::plan::storage::Format;

pub use crate::formula::bands::{Band, Bands};

/// Filters real lines of any length into lines of length `len`. The input is padded with zeros.
#[derive(Clone, Debug)]
pub struct Banded {
    /// The op's name in messages.
    pub name: &'static str,
    /// The filters.
    pub bands: Arc<Bands>,
    /// The length of each result.
    pub len: usize,
    /// If given, each result is `ln(max(sum, log_floor))`.
    pub log_floor: Option<f64>,
}

impl Banded {
    /// Filters `lines`, which may be empty.
    pub fn apply<B: Backend>(self, lines: Values<B>) -> Values<B> {
        let shape = self.shape(lines.shape());
        match shape.contains(&0) || lines.shape().contains(&0) {
            true => zero_storage::<B>(Format::Real, shape, lines.dtype(), lines.first()),
            false => only(contract::run::<B, _>(&self, vec![lines])),
        }
    }

    fn shape(&self, mut input: Shape) -> Shape {
        let last = input.rank() - 1;
        input[last] = self.len;
        input
    }
}

/// The number of lines, and their length.
fn extent(shape: &Shape) -> [usize; 2] {
    let len = shape[shape.rank() - 1];
    [shape.num_elements() / len, len]
}

impl Op for Banded {
    fn name(&self) -> &'static str {
        self.name
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [lines] if lines.format == Format::Real)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form { format: Format::Real, shape: self.shape(inputs[0].shape.clone()) }]
    }

    /// Gathers every tap of every output. Taps outside the line or the filter read an appended zero.
    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (bands, shape) = (&self.bands, inputs[0].shape());
        let ([count, len], taps) = (extent(&shape), bands.taps());
        let (places, weights): (Vec<_>, Vec<_>) = (0..self.len * taps)
            .map(|at| {
                let (output, tap) = (at / taps, at % taps);
                let row = &bands.rows[output % bands.rows.len()];
                let place =
                    (output / bands.rows.len() * bands.advance + tap).checked_add_signed(row.start);
                let found = place.filter(|&place| place < len).zip(row.weights.get(tap).copied());
                found.map_or((len as i64, 0.0), |(place, weight)| (place as i64, weight))
            })
            .unzip();
        in_at_least_f32::<B>(inputs, |inputs| {
            let lines = window_of::<B>(reshape_of::<B>(only(inputs), [count, len]), 1, 0..len + 1);
            let (device, all) = (B::float_device(lines.first()), self.len * taps);
            let int = get_device_settings::<B>(&device).int_dtype.into();
            let places =
                B::int_from_data(TensorData::new(places, [all]).convert_dtype(int), &device);
            let weights = TensorData::new(weights, [1, all]).convert_dtype(lines.dtype());
            let weights = B::float_from_data(weights, &device);
            let terms = B::float_mul(B::float_select(lines.into_first(), 1, places), weights);
            let terms = reshape_of::<B>(Values::<B>::Real(terms), [count * self.len, taps]);
            let sums =
                reshape_of::<B>(sum::<B>(terms, [count * self.len, 1].into()), self.shape(shape));
            vec![match self.log_floor {
                Some(floor) => map::<B, 1>(self.name, [sums], Format::Real, |[sum]| {
                    Z::from_real(sum.re.at_least(sum.re.scalar(floor)).log())
                }),
                None => sums,
            }]
        })
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        self.log_floor.is_some() && matches!(tensor, Kept::Input(_))
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (linear, mut grad) = (Self { log_floor: None, ..self.clone() }, only(grads));
        if let Some(floor) = self.log_floor {
            // Recomputes the sums, since the logarithms do not show exactly which were clamped.
            let sums = only(contract::run::<B, _>(&linear, vec![saved.get(Kept::Input(0))]));
            grad = map::<B, 2>(self.name, [grad, sums], Format::Real, |[grad, sum]| {
                let is_raised = sum.re.compare(Comparison::Less, &sum.re.scalar(floor));
                Z::from_real((grad.re / sum.re).fill(&is_raised, 0.0))
            });
        }
        let len = extent(&saved.forms[0].shape)[1];
        vec![Some(only(contract::run::<B, _>(
            &Self { bands: self.bands.transposed(), len, ..linear },
            vec![grad],
        )))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        use burn_backend::DeviceOps;
        let input = crate::contract::cube::packed(inputs[0].first().clone());
        let output = contract::cube::allocate(self.name, &input, self.shape(input.shape()));
        let ([count, len], dtype) = (extent(&input.shape()), input.dtype.into());
        let (device, buffers) =
            ((&input.client, input.device.id()), [&input.handle, &output.handle]);
        let sizes = [count, len, self.len];
        // SAFETY: both tensors are packed, and have these sizes.
        unsafe {
            crate::kernel::banded::launch(
                device,
                dtype,
                &self.bands,
                buffers,
                sizes,
                self.log_floor,
            )
        };
        Some(vec![CubeValues::Real(output)])
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let (input, shape) = (inputs[0].first(), inputs[0].shape());
        let (lines, [count, len]) = (B::view::<F>(input).into_packed(&shape), extent(&shape));
        let floats = crate::cpu::banded::filter(
            &self.bands,
            &lines.data,
            [count, len, self.len],
            self.log_floor,
        );
        let output = B::from_vec(floats, self.shape(shape), &B::float_device(input));
        Some(vec![Values::<B>::Real(output)])
    }
}
