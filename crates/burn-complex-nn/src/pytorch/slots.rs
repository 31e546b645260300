//! Sets every tensor of a module, or none.
//!
//! `burn-store` cannot do this: it checks a tensor's stored shape against the shape in use, and the two
//! differ for a `Linear` with `LinearLayout::Col`.

use std::convert::identity;
use std::vec::IntoIter;

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn::tensor::{BasicOps, DType};

/// The values of a tensor, or what is wrong with the file.
type Found = Result<Vec<f64>, String>;

/// A tensor of a module.
pub(super) struct Slot<'a> {
    pub path: Vec<&'a str>,
    /// The type of each struct on the way to it.
    pub owners: Vec<&'a str>,
    pub shape: Vec<usize>,
}

impl Slot<'_> {
    /// Whether it is `[d_input, d_output]`, the transpose of PyTorch's.
    pub fn is_linear_weight(&self) -> bool {
        matches!(
            (&self.owners[..], &self.path[..], &self.shape[..]),
            ([.., "Linear"], [.., "weight"], [_, _])
                | ([.., "ComplexLinear", "ComplexParam"], [.., "weight", _], [_, _])
        )
    }
}

/// New values for all the tensors of a module.
pub(super) struct Values(IntoIter<TensorData>);

impl Values {
    /// Calls `find` for each tensor. If any call fails, returns the errors.
    pub fn gather<B: Backend>(
        module: &impl Module<B>,
        find: impl FnMut(&Slot) -> Found,
    ) -> Result<Self, Vec<String>> {
        let mut gather = Gather { find, steps: Vec::new(), data: Vec::new(), faults: Vec::new() };
        // Map a clone, so that lazy parameters stay lazy: once Burn initialises a `Col` weight, it stops
        // reporting `require_grad`.
        let clone = module.clone().map(&mut gather);
        // Clones share running statistics. This flushes their pending updates, which would
        // otherwise replace what is loaded.
        clone.into_record();
        if gather.faults.is_empty() {
            Ok(Self(gather.data.into_iter()))
        } else {
            Err(gather.faults)
        }
    }

    /// Stores the values in the module for which they were gathered.
    pub fn store<B: Backend, M: Module<B>>(mut self, module: &mut M) {
        *module = module.clone().map(&mut self);
    }

    fn next<B: Backend, const D: usize, K: BasicOps<B>>(
        &mut self,
        device: &B::Device,
    ) -> Tensor<B, D, K> {
        let data = self.0.next().expect("a module maps the same tensors each time");
        let dtype = data.dtype;
        Tensor::from_data(data, (device, dtype))
    }
}

impl<B: Backend> ModuleMapper<B> for Values {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        let (tensor, id) = (self.next(&param.lazy_device()), param.id);
        param.transform_for_load(tensor, id)
    }

    fn map_int<const D: usize>(
        &mut self,
        param: Param<Tensor<B, D, Int>>,
    ) -> Param<Tensor<B, D, Int>> {
        let (tensor, id) = (self.next(&param.lazy_device()), param.id);
        param.transform_for_load(tensor, id)
    }

    fn map_bool<const D: usize>(
        &mut self,
        param: Param<Tensor<B, D, Bool>>,
    ) -> Param<Tensor<B, D, Bool>> {
        let (tensor, id) = (self.next(&param.lazy_device()), param.id);
        param.transform_for_load(tensor, id)
    }
}

/// Collects the data of each tensor in the form in which a record would hold it.
struct Gather<F> {
    find: F,
    /// The field and the container of each module on the way to the current one.
    steps: Vec<(String, String)>,
    data: Vec<TensorData>,
    faults: Vec<String>,
}

pub(super) fn slot(steps: &[(String, String)], shape: Shape) -> Slot<'_> {
    // PyTorch has no names for an enum's variants.
    let named = steps.iter().filter(|(_, container)| !container.starts_with("Enum:"));
    Slot {
        path: named.map(|(field, _)| field.as_str()).collect(),
        owners: steps.iter().filter_map(|(_, name)| name.strip_prefix("Struct:")).collect(),
        shape: shape.to_vec(),
    }
}

impl<F: FnMut(&Slot) -> Found> Gather<F> {
    fn push(&mut self, shape: Shape, dtype: DType, stored: impl FnOnce(TensorData) -> TensorData) {
        match (self.find)(&slot(&self.steps, shape.clone())) {
            Ok(values) => {
                self.data.push(stored(TensorData::new(values, shape).convert_dtype(dtype)));
            }
            Err(fault) => self.faults.push(fault),
        }
    }
}

impl<B: Backend, F: FnMut(&Slot) -> Found> ModuleMapper<B> for Gather<F> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.steps.push((name.into(), container.into()));
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.steps.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        let (shape, dtype, device) = (param.shape(), param.dtype(), param.device());
        if slot(&self.steps, shape.clone()).is_linear_weight() {
            // The values are those that `forward` must see, and only the parameter knows its layout.
            self.push(shape, dtype, |data| {
                let in_use = param.clone().map(|_| Tensor::from_data(data, (&device, dtype)));
                in_use.transform_for_save().to_data()
            });
        } else {
            self.push(param.transform_for_save().shape(), dtype, identity);
        }
        param
    }

    fn map_int<const D: usize>(
        &mut self,
        param: Param<Tensor<B, D, Int>>,
    ) -> Param<Tensor<B, D, Int>> {
        self.push(param.transform_for_save().shape(), param.dtype(), identity);
        param
    }

    fn map_bool<const D: usize>(
        &mut self,
        param: Param<Tensor<B, D, Bool>>,
    ) -> Param<Tensor<B, D, Bool>> {
        self.push(param.transform_for_save().shape(), param.dtype(), identity);
        param
    }
}
