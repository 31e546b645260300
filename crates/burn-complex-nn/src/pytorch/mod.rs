//! Loads PyTorch state dicts, which `burn-store` refuses once they hold a complex tensor.

mod array;
mod naming;

use std::path::Path;

use burn::prelude::*;
use burn_complex::io::{FileError, SafetensorsFile};
use burn_store::{ModuleSnapshot, TensorSnapshot};

use naming::Finder;

/// A PyTorch state dict in a safetensors file, to be loaded into a module whose fields have the
/// same names. Needs the `store` feature.
///
/// A [`ComplexParam`](burn_complex::ComplexParam) takes a `complex64` tensor, or a real one with a
/// trailing axis of `(re, im)`. Burn's real layers load too: linear weights are transposed, norms
/// and PReLU find their `weight` and `bias`, and an `Lstm` takes its gates from a one-layer
/// `nn.LSTM`. Values are converted to the module's precision.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::SafetensorsWriter, prelude::*};
/// # use burn_complex_nn::{ComplexLinearConfig, PyTorchWeights};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("linear.safetensors"), Default::default());
/// # let ones = Tensor::<Flex, 2, Complex>::ones([2, 3], &device);
/// # SafetensorsWriter::new().with("weight", &ones).save(&path)?;
/// // save_file(nn.Linear(3, 2, bias=False, dtype=torch.complex64).state_dict(), path)
/// let mut linear = ComplexLinearConfig::new(3, 2).with_bias(false).init::<Flex>(&device);
/// PyTorchWeights::open(&path)?.load_into(&mut linear)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PyTorchWeights {
    tensors: SafetensorsFile,
    renames: Vec<(String, String)>,
    part_names: Vec<[String; 2]>,
    allow_unused: bool,
}

impl PyTorchWeights {
    /// Reads the file, and checks its header against its size.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let tensors = SafetensorsFile::open(path.as_ref())?;
        Ok(Self { tensors, renames: Vec::new(), part_names: Vec::new(), allow_unused: false })
    }

    /// Replaces `from` by `to` wherever it occurs in a tensor's name. Renames apply in order.
    pub fn rename(mut self, from: &str, to: &str) -> Self {
        self.renames.push((from.into(), to.into()));
        self
    }

    /// Names the two real layers of which the PyTorch model builds a complex one, such as
    /// `real_conv` and `imag_conv`. Call it once for each such pair of names.
    ///
    /// Each of two linear or convolutional layers adds its bias to both of its results, so the
    /// complex bias is `(b_re − b_im) + i·(b_re + b_im)`.
    pub fn parts(mut self, re: &str, im: &str) -> Self {
        self.part_names.push([re.into(), im.into()]);
        self
    }

    /// Whether the file may hold tensors that the module has no place for. By default it may not.
    pub fn allow_unused(mut self, allow_unused: bool) -> Self {
        self.allow_unused = allow_unused;
        self
    }

    /// Sets every tensor of `module`. If one is missing or misshapen, the error names it, and the
    /// module is left as it was.
    pub fn load_into<B: Backend, M: Module<B>>(&self, module: &mut M) -> Result<(), FileError> {
        let mismatch = |reason: String| self.tensors.mismatch(reason);
        let mut finder =
            Finder::new(&self.tensors, &self.renames, &self.part_names).map_err(mismatch)?;
        let (mut snapshots, mut faults) = (Vec::new(), Vec::new());
        for slot in module.collect(None, None, true) {
            let (path, owners) = (
                slot.path_stack.clone().unwrap_or_default(),
                slot.container_stack.clone().unwrap_or_default(),
            );
            match finder.find(&path, &owners, &slot.shape) {
                Ok(values) => {
                    let data = TensorData::new(values, slot.shape).convert_dtype(slot.dtype);
                    let id = slot.tensor_id.unwrap_or_default();
                    snapshots.push(TensorSnapshot::from_data(data, path, owners, id));
                }
                Err(fault) => faults.push(fault),
            }
        }
        // Both parts of a complex tensor report its fault.
        faults.dedup();
        let unused = finder.unused();
        if !self.allow_unused && !unused.is_empty() {
            faults.push(format!(
                "the module has no place for {unused:?} (see `rename`, `parts` and `allow_unused`)"
            ));
        }
        if !faults.is_empty() {
            return Err(mismatch(faults.join("; ")));
        }
        let result = module.apply(snapshots, None, None, true);
        if result.is_success() { Ok(()) } else { Err(mismatch(result.to_string())) }
    }
}
