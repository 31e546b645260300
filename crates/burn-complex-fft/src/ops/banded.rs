//! A bank of short filters along the last axis, as one op. Its adjoint is another such bank.

use std::sync::Arc;

use burn::tensor::{Int, Tensor};
use burn_backend::{Backend, Shape, TensorData, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::dtype::in_at_least_f32;
use burn_complex::contract::floats::{reshape_of, window_of};
use burn_complex::contract::{self, Form, Kept, Op, Run, Saved, Values, only, zero_storage};
use burn_complex::ops::pass::{Arithmetic, Comparison, Z, map};
use burn_complex::ops::sum::sum;
use burn_complex::storage::{loaded_real, stored_real};

use crate::cache::Cache;
use crate::formula::bands::{Bands, Filters};

/// Maps real lines of any length to lines of `len`. Outside a line, the filters meet zeros.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Banded {
    pub name: &'static str,
    pub filters: Filters,
    pub is_adjoint: bool,
    pub len: usize,
    /// If given, the results are logarithms, of sums raised to at least this.
    pub log_floor: Option<f64>,
}

static BANDS: Cache<(Filters, bool), Arc<Bands>> = Cache::new();

impl Banded {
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

    fn bands(&self) -> Arc<Bands> {
        BANDS.get_or_insert((self.filters, self.is_adjoint), || {
            let bands = if self.is_adjoint {
                self.filters.bands().transposed()
            } else {
                self.filters.bands()
            };
            let bytes = bands.rows.len() * bands.taps() * size_of::<f64>();
            (Arc::new(bands), bytes)
        })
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

    /// Gathers every tap of every output. Those that meet nothing read a zero past the end.
    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        let (bands, shape) = (self.bands(), inputs[0].shape());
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
            let lines: Tensor<B, 2> = loaded_real(window_of::<B>(
                reshape_of::<B>(only(inputs), [count, len]),
                1,
                0..len + 1,
            ));
            let places = Tensor::<B, 1, Int>::from_data(
                TensorData::new(places, [self.len * taps]),
                &lines.device(),
            );
            let weights = Tensor::from_data(
                TensorData::new(weights, [1, self.len * taps]),
                (&lines.device(), lines.dtype()),
            );
            let terms = reshape_of::<B>(
                stored_real(lines.select(1, places) * weights),
                [count * self.len, taps],
            );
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

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        run: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let (linear, mut grad) = (Self { log_floor: None, ..*self }, only(grads));
        if let Some(floor) = self.log_floor {
            // The logarithms would not tell exactly which sums were raised.
            let sums = only(run(&linear, vec![saved.get(Kept::Input(0))]));
            grad = map::<B, 2>(self.name, [grad, sums], Format::Real, |[grad, sum]| {
                let is_raised = sum.re.compare(Comparison::Less, &sum.re.scalar(floor));
                Z::from_real((grad.re / sum.re).fill(&is_raised, 0.0))
            });
        }
        let len = extent(&saved.forms[0].shape)[1];
        vec![Some(only(run(&Self { is_adjoint: !self.is_adjoint, len, ..linear }, vec![grad])))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: burn_cubecl::CubeRuntime>(
        &self,
        inputs: &[super::cube::Values<R>],
    ) -> Option<Vec<super::cube::Values<R>>> {
        let input = burn_cubecl::kernel::into_contiguous(inputs[0].first().clone());
        let output = contract::cube::allocate(self.name, &input, self.shape(input.shape()));
        let (bank, [count, len]) = ((self.filters, self.is_adjoint), extent(&input.shape()));
        let buffers = [&input.handle, &output.handle];
        // SAFETY: both tensors are packed, and have these sizes.
        unsafe {
            super::cube::gpu(&input).filter(
                bank,
                || self.bands(),
                buffers,
                count,
                [len, self.len],
                self.log_floor,
            )
        };
        Some(vec![super::cube::Values::Real(output)])
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: contract::cpu::CpuBackend, F: contract::cpu::CpuFloat>(
        &self,
        inputs: &[Values<B>],
    ) -> Option<Vec<Values<B>>> {
        let (input, shape) = (inputs[0].first(), inputs[0].shape());
        let (lines, [count, len]) = (B::view::<F>(input).into_packed(&shape), extent(&shape));
        let floats = crate::cpu::banded::filter(
            &self.bands(),
            &lines.data,
            count,
            [len, self.len],
            self.log_floor,
        );
        Some(vec![Values::<B>::Real(B::from_vec(
            floats,
            self.shape(shape),
            &B::float_device(input),
        ))])
    }
}
