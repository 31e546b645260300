//! Writes a module under the names, and in the shapes, that loading expects.

use std::collections::BTreeMap;
use std::path::Path;

use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::io::{FileError, SafetensorsWriter};
use burn_complex::num_complex::c32;

use super::array::transposed;
use super::naming::real_field;
use super::recurrent::{gates_of, in_stack, stem};
use super::slots::{Slot, slot};

/// Saves `module` as a safetensors file that PyTorch's `load_state_dict` takes, into a model whose fields
/// have the same names. Needs the `store` feature.
///
/// It is the inverse of [`PyTorchWeights::load_into`](crate::PyTorchWeights::load_into): complex
/// parameters become `complex64`, linear weights are transposed, and the gates of Burn's recurrent
/// layers are joined. Each element of a `Vec` is a module of its own, as in an `nn.ModuleList`.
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
/// If the file cannot be written, or a complex parameter is f64, which safetensors cannot hold.
pub fn save_state_dict<B: Backend>(
    module: &impl Module<B>,
    path: impl AsRef<Path>,
) -> Result<(), FileError> {
    // Clones share running statistics, and this applies their pending updates.
    module.clone().into_record();
    let mut collector = Collector::default();
    module.visit(&mut collector);
    collector
        .entries
        .into_iter()
        .fold(collector.others, |writer, (name, entry)| entry.write(&name, writer))
        .save(path)
}

/// One PyTorch tensor, which may be joined from several of the module's tensors, its *pieces*.
struct Entry {
    /// The shape of each piece.
    shape: Vec<usize>,
    dtype: DType,
    /// Whether the pieces are the real and imaginary parts. If not, they are concatenated along axis 0.
    is_complex: bool,
    pieces: BTreeMap<usize, Vec<f64>>,
}

impl Entry {
    fn write(self, name: &str, writer: SafetensorsWriter) -> SafetensorsWriter {
        let Self { mut shape, dtype, is_complex, pieces } = self;
        if is_complex {
            let values =
                pieces[&0].iter().zip(&pieces[&1]).map(|(&re, &im)| c32(re as f32, im as f32));
            return writer.with_pairs(name, &shape, dtype, values.collect());
        }
        shape[0] *= pieces.len();
        let values: Vec<_> = pieces.into_values().flatten().collect();
        writer.with_data(name, TensorData::new(values, shape).convert_dtype(dtype))
    }
}

/// The name of the tensor that holds `slot`, and which of its pieces that is.
fn place(slot @ Slot { path, owners, .. }: &Slot) -> (String, usize) {
    let named = |module: &[&str], field: &str| [module, &[field]].concat().join(".");
    if let Some((module, field)) = in_stack(slot) {
        return (named(module, &field), 0);
    }
    match (&owners[..], &path[..]) {
        ([.., "ComplexParam"], [parameter @ .., part]) => {
            (parameter.join("."), usize::from(*part == "im"))
        }
        (
            [outer @ .., cell @ ("Lstm" | "Gru" | "Rnn"), "GateController", "Linear"],
            [module @ .., gate, transform, field],
        ) => {
            let (module, direction) = match (outer, module) {
                ([.., "BiLstm" | "BiGru" | "BiRnn"], [layer @ .., "reverse"]) => {
                    (layer, "_reverse")
                }
                ([.., "BiLstm" | "BiGru" | "BiRnn"], [layer @ .., _]) => (layer, ""),
                _ => (module, ""),
            };
            match gates_of(cell).iter().position(|name| name == gate) {
                Some(index) => {
                    (named(module, &format!("{}_l0{direction}", stem(transform, field))), index)
                }
                None => (path.join("."), 0),
            }
        }
        (_, [module @ .., field]) => (named(module, real_field(owners, field)), 0),
        (_, []) => (String::new(), 0),
    }
}

#[derive(Default)]
struct Collector {
    /// The field and the container of each module on the way to the current one.
    steps: Vec<(String, String)>,
    entries: BTreeMap<String, Entry>,
    /// Holds the integer and boolean tensors.
    others: SafetensorsWriter,
}

impl Collector {
    fn add_other(&mut self, data: TensorData) {
        let (name, _) = place(&slot(&self.steps, data.shape.clone()));
        self.others = std::mem::take(&mut self.others).with_data(&name, data);
    }
}

impl<B: Backend> ModuleVisitor<B> for Collector {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.steps.push((name.into(), container.into()));
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.steps.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let slot = slot(&self.steps, param.shape());
        // A linear weight as `forward` sees it, whatever its layout in a record.
        let data = if slot.is_linear_weight() {
            param.to_data()
        } else {
            param.transform_for_save().to_data()
        };
        let (mut shape, dtype, mut values) =
            (data.shape.to_vec(), data.dtype, data.iter().collect::<Vec<f64>>());
        if slot.is_linear_weight() {
            values = transposed(&values, shape[1]);
            shape.reverse();
        }
        let ((name, piece), is_complex) =
            (place(&slot), slot.owners.last() == Some(&"ComplexParam"));
        let entry = Entry { shape, dtype, is_complex, pieces: BTreeMap::new() };
        self.entries.entry(name).or_insert(entry).pieces.insert(piece, values);
    }

    fn visit_int<const D: usize>(&mut self, param: &Param<Tensor<B, D, Int>>) {
        self.add_other(param.transform_for_save().to_data());
    }

    fn visit_bool<const D: usize>(&mut self, param: &Param<Tensor<B, D, Bool>>) {
        self.add_other(param.transform_for_save().val().int().into_data());
    }
}
