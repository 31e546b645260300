//! Where a PyTorch state dict keeps each tensor of a Burn module.

use std::collections::{BTreeMap, BTreeSet};

use burn_complex::io::SafetensorsFile;

use super::array::Array;

/// The gates of Burn's LSTM, in the order in which PyTorch stacks them.
const GATES: [&str; 4] = ["input_gate", "forget_gate", "cell_gate", "output_gate"];
const PARTS: [&str; 2] = ["re", "im"];

pub(super) struct Finder<'a> {
    tensors: &'a SafetensorsFile,
    /// From each name after renaming to the name in the file.
    names: BTreeMap<String, String>,
    part_names: &'a [[String; 2]],
    used: BTreeSet<String>,
}

/// The values of a tensor, or what is wrong with it.
type Found = Result<Vec<f64>, String>;

impl<'a> Finder<'a> {
    pub fn new(
        tensors: &'a SafetensorsFile,
        renames: &[(String, String)],
        part_names: &'a [[String; 2]],
    ) -> Result<Self, String> {
        let mut names = BTreeMap::new();
        for original in tensors.names() {
            let name =
                renames.iter().fold(original.clone(), |name, (from, to)| name.replace(from, to));
            if let Some(other) = names.insert(name.clone(), original.clone()) {
                return Err(format!("{other:?} and {original:?} are both renamed to {name:?}"));
            }
        }
        Ok(Self { tensors, names, part_names, used: BTreeSet::new() })
    }

    pub fn unused(&self) -> Vec<&String> {
        let is_unused =
            |name: &&String| !self.used.contains(*name) && !name.ends_with("num_batches_tracked");
        self.names.keys().filter(is_unused).collect()
    }

    /// The tensor at `path`. `containers` holds the type of each module on the way to it.
    pub fn find(&mut self, path: &[String], containers: &[String], shape: &[usize]) -> Found {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let owners: Vec<_> =
            containers.iter().filter_map(|name| name.strip_prefix("Struct:")).collect();
        match (&owners[..], &path[..]) {
            ([.., "ComplexLinear", "ComplexParam"], [module @ .., "weight", part]) => {
                let rows = self.complex(module, "weight", part, &[shape[1], shape[0]])?;
                Ok(transposed(&rows, shape[0]))
            }
            // complexPyTorch's names, under which a symmetric matrix is `(rr, ii, ri)`.
            ([.., "ComplexBatchNorm"], [module @ .., field @ ("gamma" | "running_covariance")])
                if self.has(module, "running_covar") =>
            {
                let rows = self.real(
                    module,
                    if *field == "gamma" { "weight" } else { "running_covar" },
                    shape,
                )?;
                Ok(rows.chunks(3).flat_map(|row| [row[0], row[2], row[1]]).collect())
            }
            ([.., "ComplexBatchNorm", "ComplexParam"], [module @ .., "beta", part])
                if self.has(module, "running_covar") =>
            {
                self.complex(module, "bias", part, shape)
            }
            ([.., "ComplexParam"], [module @ .., field, part]) => {
                self.complex(module, field, part, shape)
            }
            ([.., "Lstm", "GateController", "Linear"], [module @ .., gate, transform, field]) => {
                self.gate(module, gate, transform, field, shape)
            }
            ([.., "Linear"], [module @ .., "weight"]) => {
                Ok(transposed(&self.real(module, "weight", &[shape[1], shape[0]])?, shape[0]))
            }
            (
                [
                    ..,
                    "BatchNorm" | "LayerNorm" | "GroupNorm" | "InstanceNorm" | "RmsNorm" | "PRelu",
                ],
                [module @ .., field],
            ) => {
                let field = match *field {
                    "gamma" | "alpha" => "weight",
                    "beta" => "bias",
                    other => other,
                };
                self.real(module, field, shape)
            }
            (_, [module @ .., field]) => self.real(module, field, shape),
            (_, []) => Err("a bare parameter has no name; put it in a module".into()),
        }
    }

    fn take(&mut self, name: &str) -> Result<Array, String> {
        let original = self.names.get(name).ok_or_else(|| format!("{name:?} is missing"))?;
        self.used.insert(name.into());
        Array::read(self.tensors, original)
    }

    fn has(&self, module: &[&str], field: &str) -> bool {
        self.names.contains_key(&[module, &[field]].concat().join("."))
    }

    /// The names of the two real layers in `layer`, if the file has `field` of either.
    fn halves(&self, layer: &[&str], field: &str) -> Option<[&'a str; 2]> {
        let pairs = self.part_names.iter().map(|names| names.each_ref().map(String::as_str));
        pairs
            .chain([PARTS])
            .find(|pair| pair.iter().any(|half| self.has(&[layer, &[half]].concat(), field)))
    }

    /// The name of a field. If its module is one part of a complex layer, that may have another name.
    fn name(&self, module: &[&str], field: &str) -> String {
        let renamed = module.split_last().and_then(|(part, layer)| {
            let part = PARTS.iter().position(|name| name == part)?;
            Some([layer, &[self.halves(layer, field)?[part], field]].concat())
        });
        renamed.unwrap_or_else(|| [module, &[field]].concat()).join(".")
    }

    fn real(&mut self, module: &[&str], field: &str, shape: &[usize]) -> Found {
        let name = self.name(module, field);
        // Burn has no tensors of rank zero.
        match self.take(&name)? {
            array if array.shape == shape || (array.shape.is_empty() && shape == [1]) => {
                Ok(array.values)
            }
            array => Err(format!(
                "{name:?} is {}, but the module needs real {shape:?}",
                describe(&array)
            )),
        }
    }

    fn complex(&mut self, module: &[&str], field: &str, part: &str, shape: &[usize]) -> Found {
        let is_imaginary = part == PARTS[1];
        if self.halves(module, field).is_some() {
            let [re, im] = PARTS.map(|part| self.real(&[module, &[part]].concat(), field, shape));
            let combine = |(re, im): (f64, f64)| match (field, is_imaginary) {
                ("bias", false) => re - im,
                ("bias", true) => re + im,
                (_, false) => re,
                (_, true) => im,
            };
            return Ok(re?.into_iter().zip(im?).map(combine).collect());
        }
        let name = self.name(module, field);
        let array = self.take(&name)?;
        if array.shape != [shape, &[2]].concat() && (array.shape != [2] || shape != [1]) {
            return Err(format!(
                "{name:?} is {}, but the module needs complex {shape:?}",
                describe(&array)
            ));
        }
        Ok(array.values.into_iter().skip(is_imaginary.into()).step_by(2).collect())
    }

    fn gate(
        &mut self,
        module: &[&str],
        gate: &str,
        transform: &str,
        field: &str,
        shape: &[usize],
    ) -> Found {
        let side = if transform == "input_transform" { "ih" } else { "hh" };
        let index = GATES.iter().position(|name| *name == gate).expect("an LSTM has four gates");
        let mut stacked: Vec<_> = shape.iter().rev().copied().collect();
        stacked[0] *= GATES.len();
        let values = self.real(module, &format!("{field}_{side}_l0"), &stacked)?;
        let own = &values[index * values.len() / GATES.len()..][..values.len() / GATES.len()];
        Ok(if field == "weight" { transposed(own, shape[0]) } else { own.into() })
    }
}

fn describe(array: &Array) -> String {
    match array.is_complex {
        true => format!("complex {:?}", &array.shape[..array.shape.len() - 1]),
        false => format!("real {:?}", array.shape),
    }
}

fn transposed(rows: &[f64], row_len: usize) -> Vec<f64> {
    (0..row_len).flat_map(|column| rows.iter().skip(column).step_by(row_len)).copied().collect()
}
