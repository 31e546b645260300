//! Reads a file's tensors by their renamed names. A complex one may be stored as a pair of real layers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::PyTorchWeights;
use super::array::Array;
use super::convention::{Evidence, PartConvention};

const PARTS: [&str; 2] = ["re", "im"];

/// The pair `re` and `im`, which is recognised without a call to `parts`.
static OWN_PAIR: LazyLock<Pair> = LazyLock::new(|| Pair {
    names: PARTS.map(String::from),
    convention: PartConvention::FourProducts,
});

/// The values of a tensor, or what is wrong with it.
pub(super) type Found = Result<Vec<f64>, String>;

/// The two real layers of a complex one.
pub(super) struct Pair {
    pub names: [String; 2],
    pub convention: PartConvention,
}

pub(super) struct StateDict<'a> {
    weights: &'a PyTorchWeights,
    /// From each name after renaming to the name in the file.
    names: BTreeMap<String, String>,
    used: BTreeSet<String>,
}

impl<'a> StateDict<'a> {
    pub fn new(weights: &'a PyTorchWeights) -> Result<Self, String> {
        let mut names = BTreeMap::new();
        for original in weights.tensors.names() {
            let name = weights.renames.iter().fold(original.clone(), |name, rule| rule.apply(name));
            if let Some(other) = names.insert(name.clone(), original.clone()) {
                return Err(format!("{other:?} and {original:?} are both renamed to {name:?}"));
            }
        }
        Ok(Self { weights, names, used: BTreeSet::new() })
    }

    pub fn unused(&self) -> Vec<&String> {
        let is_unused =
            |name: &&String| !self.used.contains(*name) && !name.ends_with("num_batches_tracked");
        self.names.keys().filter(is_unused).collect()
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
        self.shape(module, field).is_some()
    }

    pub fn shape(&self, module: &[&str], field: &str) -> Option<&[usize]> {
        let (info, _) = self.weights.tensors.get(self.names.get(&self.name(module, field))?)?;
        Some(&info.shape)
    }

    /// The two real layers in `layer`, if the file has `field` of either.
    pub fn pair(&self, layer: &[&str], field: &str) -> Option<&'a Pair> {
        let has_field = |half: &String| self.names.contains_key(&joined(layer, &[half, field]));
        self.weights.pairs.iter().chain([&*OWN_PAIR]).find(|pair| pair.names.iter().any(has_field))
    }

    pub fn real(&mut self, module: &[&str], field: &str, shape: &[usize]) -> Found {
        let name = self.name(module, field);
        // Burn has no tensors of rank zero.
        match self.take(&name)? {
            array if array.shape == shape || (array.shape.is_empty() && shape == [1]) => {
                Ok(array.values)
            }
            array => Err(format!("{name:?} is {array}, but the module needs real {shape:?}")),
        }
    }

    /// The `part`, `re` or `im`, of a complex tensor.
    pub fn complex(&mut self, module: &[&str], field: &str, part: &str, shape: &[usize]) -> Found {
        let is_imaginary = part == PARTS[1];
        if let Some(pair) = self.pair(module, field) {
            let [re, im] = pair
                .names
                .each_ref()
                .map(|half| self.real(&[module, &[half]].concat(), field, shape));
            let (re, im) = (re?, im?);
            self.expect_convention(module, field, pair)?;
            let combine = |(re, im): (f64, f64)| match (field, is_imaginary) {
                ("bias", false) => re - im,
                ("bias", true) if pair.convention == PartConvention::ThreeProducts => 0.0,
                ("bias", true) => re + im,
                (_, false) => re,
                (_, true) => im,
            };
            return Ok(re.into_iter().zip(im).map(combine).collect());
        }
        // complextorch 2 keeps the parts of the bias beside a pair of layers that have none.
        if field == "bias" && !self.has(module, field) && self.has(module, "bias_r") {
            return self.real(module, if is_imaginary { "bias_i" } else { "bias_r" }, shape);
        }
        let name = self.name(module, field);
        let array = self.take(&name)?;
        if array.shape != [shape, &[2]].concat() && (array.shape != [2] || shape != [1]) {
            return Err(format!("{name:?} is {array}, but the module needs complex {shape:?}"));
        }
        Ok(array.values.into_iter().skip(is_imaginary.into()).step_by(2).collect())
    }

    /// Checks that `field` of the two layers, which the file has, makes one complex tensor.
    fn expect_convention(&self, layer: &[&str], field: &str, pair: &Pair) -> Result<(), String> {
        let originals =
            pair.names.each_ref().map(|half| self.names[&joined(layer, &[half, field])].as_str());
        let ([re, im], given) = (originals, pair.convention);
        let separate = |cause: &str| {
            format!(
                "{re:?} and {im:?} act on one part each (`Separate`, {cause}), which no complex \
                 weight does; load them into two real layers, in fields named `re` and `im`"
            )
        };
        if given == PartConvention::Separate {
            return Err(separate("as given to `parts_as`"));
        }
        if self.weights.trust_conventions {
            return Ok(());
        }
        match Evidence::of(&self.weights.tensors, originals) {
            Some(Evidence { convention: PartConvention::Separate, library, .. }) => {
                Err(separate(&format!("as in {library}; see `trust_conventions`")))
            }
            // The two kinds of product differ in their biases alone.
            Some(Evidence { convention, library, witness })
                if convention != given && field == "bias" =>
            {
                Err(format!(
                    "{re:?} and {im:?} are read as `{given:?}`, but {witness:?} is from {library}; \
                     give `{convention:?}` to `parts_as`, or use `trust_conventions` if the model \
                     only shares its names"
                ))
            }
            _ => Ok(()),
        }
    }

    fn take(&mut self, name: &str) -> Result<Array, String> {
        let original = self.names.get(name).ok_or_else(|| format!("{name:?} is missing"))?;
        self.used.insert(name.into());
        Array::read(&self.weights.tensors, original)
    }
}

fn joined(module: &[&str], rest: &[&str]) -> String {
    [module, rest].concat().join(".")
}
