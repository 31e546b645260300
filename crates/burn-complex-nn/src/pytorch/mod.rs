//! Loads and saves PyTorch state dicts, which `burn-store` refuses once they hold a complex tensor.

mod convention;
mod corners;
mod naming;
mod recurrent;
mod rename;
mod saving;
mod slots;
mod sources;
mod state_dict;
mod transform;
mod values;
mod weight_norm;
mod whitening;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use burn_complex::io::FileError;
use burn_complex::io::checkpoint::{self, Entry};

use convention::Pair;
pub use convention::PartConvention;
use rename::Rename;
pub use saving::save_state_dict;
use slots::Values;
use state_dict::StateDict;
use transform::{Transform, on_arrays};

/// A PyTorch state dict, from `torch.save` or in a safetensors file, and how its names map to a module's.
/// It loads a module, and saves one back in the same form. Needs the `store` feature.
///
/// A [`ComplexParam`](burn_complex::ComplexParam) takes a complex tensor, or a real one with a
/// trailing axis of `(re, im)`. Burn's real layers load too: linear weights are transposed, norms
/// and PReLU find their `weight` and `bias`, and an `Lstm`, `Gru` or `Rnn` takes its gates from
/// PyTorch's, with a `Vec` of them for `num_layers`. `weight_norm` is folded into its weight.
/// Values are converted to the module's precision.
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
    path: PathBuf,
    /// The keys under which the state dict lies in the file.
    parents: Vec<String>,
    entries: Vec<Entry>,
    transforms: Vec<Transform>,
    renames: Vec<Rename>,
    pairs: Vec<Pair>,
    trust_conventions: bool,
    allow_unused: bool,
}

impl PyTorchWeights {
    /// Reads a safetensors file, or what `torch.save` wrote of a state dict, a dict that holds one, or a whole
    /// model. The contents tell the format, whatever the extension. Nothing in the file is run.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(Self::new(path.as_ref(), checkpoint::read(path.as_ref())?))
    }

    fn new(path: &Path, entries: Vec<Entry>) -> Self {
        Self {
            path: path.into(),
            parents: Vec::new(),
            entries,
            transforms: Vec::new(),
            renames: Vec::new(),
            pairs: Vec::new(),
            trust_conventions: false,
            allow_unused: false,
        }
    }

    /// Keeps only the state dict under `key`, as `torch.load(path)[key]` does.
    ///
    /// ```no_run
    /// # use burn_complex_nn::PyTorchWeights;
    /// // A checkpoint from Lightning.
    /// let weights = PyTorchWeights::open("last.ckpt")?.under("state_dict")?;
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    ///
    /// # Errors
    /// If no tensor lies under it. The message lists the keys that hold some.
    pub fn under(mut self, key: &str) -> Result<Self, FileError> {
        let keys = self.keys_of_dicts();
        if !keys.contains(key) {
            return Err(self.mismatch(format!(
                "no dict of tensors is under {key:?}; some are under {keys:?}"
            )));
        }
        self.entries.retain_mut(|entry| entry.keys.len() > 1 && entry.keys.remove(0) == key);
        self.parents.push(key.into());
        Ok(self)
    }

    fn keys_of_dicts(&self) -> BTreeSet<&str> {
        let nested = self.entries.iter().filter(|entry| entry.keys.len() > 1);
        nested.map(|entry| entry.keys[0].as_str()).collect()
    }

    /// The name and the shape of each tensor, as the file has them.
    pub fn shapes(&self) -> Vec<(String, Vec<usize>)> {
        let shape = |entry: &Entry| Some((entry.name(), entry.array.as_ref().ok()?.shape.clone()));
        self.entries.iter().filter_map(shape).collect()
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

    /// Changes each tensor whose name, after renaming, is `suffix` or ends in a dot and `suffix`. It is an error
    /// if there is none. A complex tensor is given with a trailing axis of `(re, im)`.
    ///
    /// ```no_run
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex_nn::PyTorchWeights;
    /// // Convolutions with a kernel of 1, to be loaded into `Linear`s.
    /// let weights = PyTorchWeights::open("model.pt")?
    ///     .transform("pointwise.weight", |weight: Tensor<Flex, 3>| weight.squeeze_dim::<2>(2));
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    pub fn transform<B: Backend, const D: usize, const E: usize>(
        mut self,
        suffix: &str,
        on_load: impl Fn(Tensor<B, D>) -> Tensor<B, E> + Send + Sync + 'static,
    ) -> Self {
        let (suffix, on_load) = (suffix.into(), on_arrays(on_load));
        self.transforms.push(Transform { suffix, on_load, on_save: None });
        self
    }

    /// [`transform`](Self::transform) with the inverse that [`save_from`](Self::save_from) needs. Saving checks
    /// that it is one.
    ///
    /// ```no_run
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex_nn::PyTorchWeights;
    /// let weights = PyTorchWeights::open("model.pt")?
    ///     .transform_both_ways("log_gain", Tensor::<Flex, 1>::exp, Tensor::log);
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    pub fn transform_both_ways<B: Backend, const D: usize, const E: usize>(
        mut self,
        suffix: &str,
        on_load: impl Fn(Tensor<B, D>) -> Tensor<B, E> + Send + Sync + 'static,
        on_save: impl Fn(Tensor<B, E>) -> Tensor<B, D> + Send + Sync + 'static,
    ) -> Self {
        let (on_load, on_save) = (on_arrays(on_load), Some(on_arrays(on_save)));
        self.transforms.push(Transform { suffix: suffix.into(), on_load, on_save });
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
        let mut dict = StateDict::new(self, false).map_err(|reason| self.mismatch(reason))?;
        let values =
            Values::gather(module, |slot| naming::find(&mut dict, slot).map(|at| dict.read(&at)));
        self.expect_match(&dict, values.as_ref().err().map_or(&[], Vec::as_slice))?;
        values.into_iter().for_each(|values| values.store(module));
        Ok(())
    }

    /// The inverse of [`load_into`](Self::load_into): writes a file with this one's names and shapes, and the
    /// values of `module`, which the original PyTorch model loads.
    ///
    /// The extension chooses the format, as for [`save_state_dict`]. Tensors that the module has no place for
    /// are copied. The state dict goes [`under`](Self::under) the same keys, and nothing else of the
    /// checkpoint is kept.
    ///
    /// ```no_run
    /// # use burn::backend::Flex;
    /// # use burn_complex_nn::{ComplexConv2dConfig, PyTorchWeights};
    /// let mut conv = ComplexConv2dConfig::new([1, 8], [5, 2]).init::<Flex>(&Default::default());
    /// let weights = PyTorchWeights::open("layer.pt")?.parts("real_conv", "imag_conv");
    /// weights.load_into(&mut conv)?;
    /// // After training:
    /// weights.save_from(&conv, "tuned.pt")?;
    /// # Ok::<(), burn_complex::io::FileError>(())
    /// ```
    ///
    /// # Errors
    /// Where loading would fail, or the PyTorch model could not compute what the module now does.
    pub fn save_from<B: Backend>(
        &self,
        module: &impl Module<B>,
        path: impl AsRef<Path>,
    ) -> Result<(), FileError> {
        self.save(module, path.as_ref(), false)
    }

    fn save<B: Backend>(
        &self,
        module: &impl Module<B>,
        path: &Path,
        is_new: bool,
    ) -> Result<(), FileError> {
        let mut dict = StateDict::new(self, is_new).map_err(|reason| self.mismatch(reason))?;
        let faults = saving::write(module, &mut dict);
        self.expect_match(&dict, &faults)?;
        let entries = dict.into_entries().map_err(|reason| self.mismatch(reason))?;
        checkpoint::write(path, &self.parents, entries)
    }

    /// Reports the first few `faults`, and the tensors that are left over.
    fn expect_match(&self, dict: &StateDict, faults: &[String]) -> Result<(), FileError> {
        const SHOWN: usize = 24;
        let shortened = |mut items: Vec<String>, separator: &str| {
            if items.len() > SHOWN {
                let more = format!("and {} more", items.drain(SHOWN..).len());
                items.push(more);
            }
            items.join(separator)
        };
        // The parts of a complex tensor, and the gates of a cell, report the same fault.
        let mut seen = BTreeSet::new();
        let faults: Vec<_> = faults.iter().filter(|&fault| seen.insert(fault)).cloned().collect();
        let mut reasons = Vec::from_iter((!faults.is_empty()).then(|| shortened(faults, "; ")));
        let unused: Vec<_> = dict.unused().iter().map(|name| format!("{name:?}")).collect();
        if !self.allow_unused && !unused.is_empty() {
            let unused = shortened(unused, ", ");
            reasons.push(format!(
                "the module has no place for [{unused}] (see `rename`, `parts` and `allow_unused`)"
            ));
        }
        if reasons.is_empty() {
            return Ok(());
        }
        let keys = self.keys_of_dicts();
        if !keys.is_empty() {
            reasons.insert(0, format!("its tensors are under the keys {keys:?} (see `under`)"));
        }
        Err(self.mismatch(reasons.join("; ")))
    }

    fn mismatch(&self, reason: String) -> FileError {
        FileError::Mismatch { path: self.path.clone(), reason }
    }
}
