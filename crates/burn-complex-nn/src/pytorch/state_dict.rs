//! Finds the place in a file of each value of a module. Loading reads those places and saving writes them, so the
//! two cannot disagree. A complex tensor may be stored as a pair of real layers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use burn::tensor::DType;
use burn_complex::contract::dtype::wider;
use burn_complex::io::checkpoint::Entry;
use burn_complex::io::{Array, Numbers};

use super::PyTorchWeights;
use super::convention::{Pair, PartConvention};
use super::sources::Sources;
use super::values::{array, scalar_shape, scalars};

const PARTS: [&str; 2] = ["re", "im"];

/// The pair `re` and `im`, which is recognised without a call to `parts`.
static OWN_PAIR: LazyLock<Pair> = LazyLock::new(|| Pair {
    names: PARTS.map(String::from),
    convention: PartConvention::FourProducts,
});

/// One scalar of a tensor that was taken.
#[derive(Clone, Copy)]
pub(super) struct Place {
    tensor: usize,
    at: usize,
}

/// The place of each value of a module's tensor, or what is wrong with the file.
pub(super) type Found = Result<Vec<Place>, String>;

/// A tensor that the module has a use for.
struct Taken {
    name: String,
    numbers: Numbers,
    shape: Vec<usize>,
    scalars: Vec<f64>,
    /// What it is saved as. A new tensor has none until it is written.
    dtype: Option<DType>,
    /// For a complex bias, the two real ones that it was worked out from.
    biases: Option<([usize; 2], PartConvention)>,
}

pub(super) struct StateDict<'a> {
    weights: &'a PyTorchWeights,
    sources: Sources<'a>,
    /// Whether there is no file, so that each tensor is made as it is asked for.
    is_new: bool,
    taken: Vec<Taken>,
    indices: BTreeMap<String, usize>,
    /// The entries that were asked for.
    used: BTreeSet<usize>,
}

impl<'a> StateDict<'a> {
    pub fn new(weights: &'a PyTorchWeights, is_new: bool) -> Result<Self, String> {
        let (sources, taken) = (Sources::new(weights)?, Vec::new());
        Ok(Self {
            weights,
            sources,
            is_new,
            taken,
            indices: BTreeMap::new(),
            used: BTreeSet::new(),
        })
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn unused(&self) -> Vec<&String> {
        let names = self.sources.names.iter().enumerate();
        let unused = names.filter(|(at, _)| !self.used.contains(at)).map(|(_, name)| name);
        unused.filter(|name| !name.ends_with("num_batches_tracked")).collect()
    }

    /// The full name of a field. A trailing `re` or `im` in `module` becomes the file's name for that layer.
    pub fn name(&self, module: &[&str], field: &str) -> String {
        let renamed = module.split_last().and_then(|(part, layer)| {
            let part = PARTS.iter().position(|name| name == part)?;
            Some(joined(layer, &[&self.pair(layer, field)?.names[part], field]))
        });
        renamed.unwrap_or_else(|| joined(module, &[field]))
    }

    pub fn has(&self, module: &[&str], field: &str) -> bool {
        self.sources.has(&self.name(module, field))
    }

    pub fn shape(&self, module: &[&str], field: &str) -> Option<&[usize]> {
        Some(&self.sources.get(&self.name(module, field)).ok()?.array().shape)
    }

    /// The two real layers in `layer`, if the file has `field` of either.
    pub fn pair(&self, layer: &[&str], field: &str) -> Option<&'a Pair> {
        let has_field = |half: &String| self.sources.has(&joined(layer, &[half, field]));
        self.weights.pairs.iter().chain([&*OWN_PAIR]).find(|pair| pair.names.iter().any(has_field))
    }

    pub fn real(&mut self, module: &[&str], field: &str, shape: &[usize]) -> Found {
        let tensor = self.take(self.name(module, field), Numbers::Real, shape)?;
        Ok(self.places(tensor).collect())
    }

    /// The `part`, `re` or `im`, of a complex tensor.
    pub fn complex(&mut self, module: &[&str], field: &str, part: &str, shape: &[usize]) -> Found {
        let part = usize::from(part == PARTS[1]);
        let tensor = if let Some(pair) = self.pair(module, field) {
            let names = pair.names.each_ref().map(|half| joined(module, &[half, field]));
            let [re, im] = names.clone().map(|name| self.take(name, Numbers::Real, shape));
            let halves = [re?, im?];
            let original = |name: String| {
                self.sources.get(&name).map(|source| self.weights.entries[source.entries[0]].name())
            };
            let [re, im] = names.map(original);
            pair.expect_one_tensor(self.weights, [&re?, &im?], field)?;
            if field != "bias" {
                return Ok(self.places(halves[part]).collect());
            }
            self.complex_bias(joined(module, &[field]), halves, pair.convention)
        } else if field == "bias" && !self.has(module, field) && self.has(module, "bias_r") {
            // complextorch 2 keeps the parts of the bias beside a pair of layers that have none.
            return self.real(module, ["bias_r", "bias_i"][part], shape);
        } else {
            self.take(self.name(module, field), Numbers::Complex, shape)?
        };
        Ok(self.places(tensor).skip(part).step_by(2).collect())
    }

    fn places(&self, tensor: usize) -> impl Iterator<Item = Place> {
        (0..self.taken[tensor].scalars.len()).map(move |at| Place { tensor, at })
    }

    /// The index of the tensor `name`, which must have as many scalars as `wanted` values of `shape`.
    fn take(&mut self, name: String, wanted: Numbers, shape: &[usize]) -> Result<usize, String> {
        if self.is_new {
            return Ok(self.index(name, |_, name| {
                let scalars = vec![0.0; shape.iter().product::<usize>() * wanted.scalars()];
                Taken {
                    name,
                    numbers: wanted,
                    shape: shape.into(),
                    scalars,
                    dtype: None,
                    biases: None,
                }
            }));
        }
        let source = self.sources.get(&name)?;
        self.used.extend(&source.entries);
        let (array @ Array { numbers, shape: own, .. }, pair) = (source.array(), [2]);
        let pair = &pair[..wanted.scalars() - 1];
        // Burn has no tensors of rank zero.
        if scalar_shape(array) != [shape, pair].concat()
            && (scalar_shape(array) != pair || shape != [1])
        {
            return Err(format!(
                "{name:?} is {numbers} {own:?}, but the module needs {wanted} {shape:?}"
            ));
        }
        Ok(self.index(name, |dict, name| {
            let array = dict.sources.get(&name).expect("it was just found").array();
            let (numbers, shape, dtype) =
                (array.numbers, array.shape.clone(), Some(array.scalars.dtype));
            Taken { name, numbers, shape, scalars: scalars(array), dtype, biases: None }
        }))
    }

    fn complex_bias(
        &mut self,
        name: String,
        halves: [usize; 2],
        convention: PartConvention,
    ) -> usize {
        self.index(name, |dict, name| {
            let [re, im] = halves.map(|half| &dict.taken[half]);
            let pairs = re.scalars.iter().zip(&im.scalars);
            let scalars = pairs.flat_map(|(&re, &im)| convention.complex_bias([re, im])).collect();
            let (shape, biases) = (re.shape.clone(), Some((halves, convention)));
            Taken { name, numbers: Numbers::Complex, shape, scalars, dtype: None, biases }
        })
    }

    /// Takes a tensor, unless another part or gate took it before.
    fn index(&mut self, name: String, new: impl FnOnce(&Self, String) -> Taken) -> usize {
        if let Some(&index) = self.indices.get(&name) {
            return index;
        }
        self.indices.insert(name.clone(), self.taken.len());
        self.taken.push(new(self, name));
        self.taken.len() - 1
    }

    pub fn read(&self, places: &[Place]) -> Vec<f64> {
        places.iter().map(|&Place { tensor, at }| self.taken[tensor].scalars[at]).collect()
    }

    /// Sets the places to values of `dtype`. A tensor of floats is widened so as to lose nothing.
    pub fn write(&mut self, places: &[Place], values: impl Iterator<Item = f64>, dtype: DType) {
        for (&Place { tensor, at }, value) in places.iter().zip(values) {
            let tensor = &mut self.taken[tensor];
            tensor.scalars[at] = value;
            match tensor.dtype {
                Some(own) if own.is_float() && dtype.is_float() => {
                    tensor.dtype = Some(wider(own, dtype))
                }
                Some(_) => {}
                None if dtype.is_float() => tensor.dtype = Some(dtype),
                None => (tensor.numbers, tensor.dtype) = (Numbers::Int, Some(DType::I64)),
            }
        }
    }

    /// The file's entries, with all that was written.
    pub fn into_entries(mut self) -> Result<Vec<Entry>, String> {
        let mut entries = self.weights.entries.clone();
        // A complex bias comes after its two real ones.
        while let Some(Taken { name, numbers, shape, scalars, dtype, biases }) = self.taken.pop() {
            let dtype = dtype.unwrap_or(DType::F32);
            if let Some((halves, convention)) = biases {
                for (at, &bias) in scalars.as_chunks().0.iter().enumerate() {
                    let old = halves.map(|half| self.taken[half].scalars[at]);
                    let new = convention
                        .real_biases(bias, old)
                        .map_err(|why| format!("{name:?} {why}"))?;
                    self.write(&halves.map(|tensor| Place { tensor, at }), new.into_iter(), dtype);
                }
            } else if self.is_new {
                entries.push(Entry {
                    keys: vec![name],
                    array: Ok(array(numbers, &shape, scalars, dtype)),
                    tensor: None,
                });
            } else {
                self.sources.put(&name, array(numbers, &shape, scalars, dtype), &mut entries)?;
            }
        }
        keep_ties(&mut entries, &self.used)?;
        Ok(entries)
    }
}

/// Gives every name of a tied weight its new values. PyTorch would load each in turn, and keep the last.
fn keep_ties(entries: &mut [Entry], written: &BTreeSet<usize>) -> Result<(), String> {
    let writers: BTreeMap<_, _> =
        written.iter().filter_map(|&at| Some((entries[at].tensor?, at))).collect();
    for at in 0..entries.len() {
        let writer = entries[at].tensor.and_then(|tensor| writers.get(&tensor));
        let Some(&writer) = writer.filter(|&&writer| writer != at) else { continue };
        let values = |at: usize| entries[at].array.as_ref().map(|array| &array.scalars.bytes[..]);
        if written.contains(&at) && values(at) != values(writer) {
            let [one, other] = [at, writer].map(|at| entries[at].name());
            return Err(format!(
                "{one:?} and {other:?} are one tied weight in the file, but differ in the module; give it one parameter for both"
            ));
        }
        entries[at].array = entries[writer].array.clone();
    }
    Ok(())
}

fn joined(module: &[&str], rest: &[&str]) -> String {
    [module, rest].concat().join(".")
}
