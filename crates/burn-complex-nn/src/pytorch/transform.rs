//! A user's function of some of a file's tensors.

use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::contract::dtype::has_dtype;
use burn_complex::io::{Array, Numbers};

use super::values::{scalar_shape, scalars};

type Function = Box<dyn Fn(&Array) -> Result<Array, String> + Send + Sync>;

pub(super) struct Transform {
    pub suffix: String,
    pub on_load: Function,
    pub on_save: Option<Function>,
}

/// `function`, on arrays. Its errors are the rest of a sentence about the array.
pub(super) fn on_arrays<B: Backend, const D: usize, const E: usize>(
    function: impl Fn(Tensor<B, D>) -> Tensor<B, E> + Send + Sync + 'static,
) -> Function {
    Box::new(move |array| {
        let (mut shape, device) = (scalar_shape(array), B::Device::default());
        if shape.is_empty() {
            shape.push(1);
        }
        if shape.len() != D {
            return Err(format!("has shape {shape:?}, but its transform takes rank {D}"));
        }
        let is_wide = array.scalars.dtype.size() == 8 && has_dtype::<B>(&device, DType::F64);
        let dtype = if is_wide { DType::F64 } else { DType::F32 };
        let input = Tensor::from_data(TensorData::new(scalars(array), shape), (&device, dtype));
        let output = function(input);
        let (mut shape, mut numbers) = (output.dims().to_vec(), Numbers::Real);
        if array.numbers == Numbers::Complex && shape.pop_if(|len| *len == 2).is_some() {
            numbers = Numbers::Complex;
        }
        Ok(Array { numbers, shape, scalars: output.into_data() })
    })
}

impl Transform {
    /// Whether `name` is the suffix, or ends with it after a dot.
    pub fn matches(&self, name: &str) -> bool {
        name.strip_suffix(&self.suffix).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// The array that loads as `new`, in the form of `old`.
    pub fn undo(&self, new: &Array, old: &Array) -> Result<Array, String> {
        let on_save = self.on_save.as_ref();
        let undone =
            on_save.ok_or("has a transform with no inverse; use `transform_both_ways`")?(new)?;
        if undone.scalars.num_elements() != old.scalars.num_elements()
            || (scalar_shape(&undone) != scalar_shape(old) && !old.shape.is_empty())
        {
            let [undone, old] = [&undone, old].map(scalar_shape);
            return Err(format!(
                "has shape {old:?}, but the inverse of its transform gives {undone:?}"
            ));
        }
        let numbers = if old.scalars.dtype.is_float() { old.numbers } else { Numbers::Real };
        let undone = Array { numbers, shape: old.shape.clone(), ..undone };
        let (again, wanted) = (scalars(&(self.on_load)(&undone)?), scalars(new));
        let finite = wanted.iter().filter(|value| value.is_finite());
        let tolerance = 1e-4 * finite.fold(0.0, |largest, value| value.abs().max(largest));
        let agrees = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance || a.total_cmp(b).is_eq();
        match again.len() == wanted.len() && again.iter().zip(&wanted).all(agrees) {
            true => Ok(undone),
            false => Err("would not load as it is now: its two transforms are not inverses".into()),
        }
    }
}
