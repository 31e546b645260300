//! Loads and saves PyTorch state dicts, which `burn-store` refuses once they hold a complex tensor.

mod array;
mod convention;
mod naming;
mod recurrent;
mod rename;
mod saving;
mod slots;
mod state_dict;
mod whitening;

use std::path::Path;

use burn::prelude::*;
use burn_complex::io::{FileError, SafetensorsFile};

pub use convention::PartConvention;
use rename::Rename;
pub use saving::save_state_dict;
use slots::Values;
use state_dict::{Pair, StateDict};

/// A PyTorch state dict in a safetensors file, to be loaded into a module whose fields have the
/// same names. Needs the `store` feature.
///
/// A [`ComplexParam`](burn_complex::ComplexParam) takes a `complex64` tensor, or a real one with a
/// trailing axis of `(re, im)`. Burn's real layers load too: linear weights are transposed, norms
/// and PReLU find their `weight` and `bias`, and an `Lstm`, `Gru` or `Rnn` takes its gates from
/// PyTorch's, with a `Vec` of them for `num_layers`. Values are converted to the module's precision.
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
    renames: Vec<Rename>,
    pairs: Vec<Pair>,
    trust_conventions: bool,
    allow_unused: bool,
}

impl PyTorchWeights {
    /// Reads the file, and checks its header against its size.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let tensors = SafetensorsFile::open(path.as_ref())?;
        Ok(Self {
            tensors,
            renames: Vec::new(),
            pairs: Vec::new(),
            trust_conventions: false,
            allow_unused: false,
        })
    }

    /// Replaces `from` by `to` wherever it occurs in a tensor's name, even inside a word. Renames
    /// apply in order.
    pub fn rename(mut self, from: &str, to: &str) -> Self {
        self.renames.push(Rename::Anywhere { from: from.into(), to: to.into() });
        self
    }

    /// Replaces `from` by `to` at the start of a tensor's name, unless that splits a word:
    /// `layers.1` matches `layers.1.bias`, but not `layers.10.bias`.
    ///
    /// ```no_run
    /// # use burn_complex_nn::PyTorchWeights;
    /// // `module.attn_module.weight`, from `DataParallel`, becomes `attn_module.weight`.
    /// let weights = PyTorchWeights::open("model.safetensors")?.rename_prefix("module.", "");
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    pub fn rename_prefix(mut self, from: &str, to: &str) -> Self {
        self.renames.push(Rename::Prefix { from: from.into(), to: to.into() });
        self
    }

    /// Names the two real layers of which the PyTorch model builds a complex one, such as
    /// `real_conv` and `imag_conv`. Call it once for each such pair of names.
    ///
    /// This is [`parts_as`](Self::parts_as) with [`PartConvention::FourProducts`].
    pub fn parts(self, re: &str, im: &str) -> Self {
        self.parts_as(re, im, PartConvention::FourProducts)
    }

    /// Names two real layers, and says how the model combines them; [`PartConvention`] has an
    /// example. Loading fails if the file's names, before any renaming, are those of a library
    /// whose convention gives another result.
    ///
    /// complexPyTorch and complextorch 1.x both use `conv_r` and `conv_i`. If no other layer in the
    /// file tells them apart, the convention is taken as given.
    pub fn parts_as(mut self, re: &str, im: &str, convention: PartConvention) -> Self {
        self.pairs.retain(|pair| pair.names != [re, im]);
        self.pairs.push(Pair { names: [re.into(), im.into()], convention });
        self
    }

    /// Whether to take each convention as given, whatever the file's names show: for a model that
    /// shares a library's names but not its arithmetic. By default they are checked.
    ///
    /// ```no_run
    /// # use burn_complex_nn::PyTorchWeights;
    /// // complextorch's names, on a layer that computes four products.
    /// let weights = PyTorchWeights::open("model.safetensors")?
    ///     .parts("linear_r", "linear_i")
    ///     .trust_conventions(true);
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    pub fn trust_conventions(mut self, trust_conventions: bool) -> Self {
        self.trust_conventions = trust_conventions;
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
        let mut dict = StateDict::new(self).map_err(mismatch)?;
        let values = Values::gather(module, |slot| naming::find(&mut dict, slot));
        let unused = dict.unused();
        let left_over = (!self.allow_unused && !unused.is_empty()).then(|| {
            format!(
                "the module has no place for {unused:?} (see `rename`, `parts` and `allow_unused`)"
            )
        });
        match (values, left_over) {
            (Ok(values), None) => {
                values.store(module);
                Ok(())
            }
            (values, left_over) => {
                let faults: Vec<_> = values.err().into_iter().flatten().chain(left_over).collect();
                Err(mismatch(faults.join("; ")))
            }
        }
    }
}
