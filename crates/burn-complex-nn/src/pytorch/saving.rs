//! Writes a module's values to the places from which loading would read them.

use std::path::Path;

use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn_complex::io::FileError;

use super::slots::slot;
use super::state_dict::StateDict;
use super::{PyTorchWeights, naming};

/// Saves `module` as a state dict that PyTorch's `load_state_dict` takes, into a model whose fields have the
/// same names. Needs the `store` feature. For a module that was loaded from a PyTorch model, use
/// [`PyTorchWeights::save_from`], which keeps that model's names.
///
/// A path that ends in `.pt`, `.pth`, `.ckpt`, `.tar` or `.bin` gets the format of `torch.save`, and any other
/// gets safetensors. Complex parameters become complex tensors, linear weights are transposed, and the gates
/// of Burn's recurrent layers and the projections of its attention are joined. Each element of a `Vec` is a
/// module of its own, as in an `nn.ModuleList`.
///
/// ```
/// # use burn::backend::Flex;
/// # use burn_complex_nn::{ComplexLinearConfig, save_state_dict};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("linear.safetensors"), Default::default());
/// save_state_dict(&ComplexLinearConfig::new(3, 2).init::<Flex>(&device), &path)?;
/// // nn.Linear(3, 2, dtype=torch.complex64).load_state_dict(load_file(path))
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file cannot be written, or it is safetensors and a complex parameter is f64.
pub fn save_state_dict<B: Backend>(
    module: &impl Module<B>,
    path: impl AsRef<Path>,
) -> Result<(), FileError> {
    PyTorchWeights::new(path.as_ref(), Vec::new()).save(module, path.as_ref(), true)
}

/// Writes each tensor of `module` into `dict`, and returns what kept any from it.
pub(super) fn write<B: Backend>(module: &impl Module<B>, dict: &mut StateDict) -> Vec<String> {
    // Clones share running statistics, and this applies their pending updates.
    module.clone().into_record();
    let mut writer = Writer { dict, steps: Vec::new(), faults: Vec::new() };
    module.visit(&mut writer);
    writer.faults
}

struct Writer<'d, 'a> {
    dict: &'d mut StateDict<'a>,
    /// The field and the container of each module on the way to the current one.
    steps: Vec<(String, String)>,
    faults: Vec<String>,
}

impl Writer<'_, '_> {
    fn write(&mut self, data: TensorData) {
        match naming::find(self.dict, &slot(&self.steps, data.shape.clone())) {
            Ok(places) => self.dict.write(&places, data.iter(), data.dtype),
            Err(fault) => self.faults.push(fault),
        }
    }
}

impl<B: Backend> ModuleVisitor<B> for Writer<'_, '_> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.steps.push((name.into(), container.into()));
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.steps.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        // A linear weight as `forward` sees it, whatever its layout in a record.
        match slot(&self.steps, param.shape()).is_linear_weight() {
            true => self.write(param.to_data()),
            false => self.write(param.transform_for_save().to_data()),
        }
    }

    fn visit_int<const D: usize>(&mut self, param: &Param<Tensor<B, D, Int>>) {
        self.write(param.transform_for_save().to_data());
    }

    fn visit_bool<const D: usize>(&mut self, param: &Param<Tensor<B, D, Bool>>) {
        self.write(param.transform_for_save().val().int().into_data());
    }
}
