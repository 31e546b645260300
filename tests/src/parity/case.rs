//! The files of a family: one case on each line, and their tensors.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burn::tensor::{DType, TensorData};
use num_complex::Complex64;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub struct Reference {
    key: String,
    complex: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compare {
    #[default]
    L2,
    Each,
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub op: String,
    #[serde(default)]
    pub args: Map<String, Value>,
    pub inputs: Vec<Reference>,
    pub output: Option<Reference>,
    pub cotangent: Option<Reference>,
    #[serde(default)]
    pub grads: Vec<Option<Reference>>,
    #[serde(default)]
    pub tolerance: f64,
    #[serde(default)]
    pub compare: Compare,
    #[serde(default)]
    pub signed_zero: bool,
    #[serde(default)]
    pub refused: bool,
}

/// A tensor on the host.
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<Complex64>,
    pub complex: bool,
}

/// A group of cases, with their tensors.
pub struct Family {
    pub(super) name: String,
    pub(super) cases: Vec<Case>,
    tensors: HashMap<String, TensorData>,
}

impl Family {
    /// The sorted names of the families in the folder `dir`.
    pub fn names(dir: &Path) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in
            std::fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))?
        {
            let name = entry?.file_name().to_string_lossy().into_owned();
            names.extend(name.strip_suffix(".jsonl").map(str::to_owned));
        }
        names.sort();
        Ok(names)
    }

    /// The family `name` in the folder `dir`.
    pub fn read(dir: &Path, name: &str) -> Result<Self> {
        let [cases, tensors] = ["jsonl", "safetensors"].map(|extension| {
            let path = dir.join(format!("{name}.{extension}"));
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        });
        Self::parse(name, &cases?, &tensors?)
    }

    /// A family from the bytes of its two files.
    pub fn parse(name: &str, cases: &[u8], tensors: &[u8]) -> Result<Self> {
        let cases =
            serde_json::Deserializer::from_slice(cases).into_iter().collect::<Result<_, _>>();
        let cases = cases.with_context(|| format!("{name}.jsonl is damaged"))?;
        let file = SafeTensors::deserialize(tensors)
            .with_context(|| format!("{name}.safetensors is damaged"))?;
        let tensors = file.iter().map(|(key, view)| {
            let dtype = match view.dtype() {
                Dtype::F32 => DType::F32,
                Dtype::F64 => DType::F64,
                other => bail!("{key} in {name}.safetensors is {other:?}, not F32 or F64"),
            };
            Ok((
                key.to_owned(),
                TensorData::from_bytes_vec(view.data().to_vec(), view.shape(), dtype),
            ))
        });
        Ok(Self { name: name.into(), cases, tensors: tensors.collect::<Result<_>>()? })
    }

    pub(super) fn array(&self, &Reference { ref key, complex }: &Reference) -> Result<Array> {
        let data = self.tensors.get(key).with_context(|| format!("no tensor named {key}"))?;
        let mut shape = data.shape.to_vec();
        let floats: Vec<f64> =
            if data.bytes.is_empty() { Vec::new() } else { data.iter().collect() };
        let values = if complex {
            ensure!(shape.pop() == Some(2), "{key} has no trailing axis of pairs");
            floats.chunks_exact(2).map(|pair| Complex64::new(pair[0], pair[1])).collect()
        } else {
            floats.into_iter().map(Complex64::from).collect()
        };
        Ok(Array { shape, values, complex })
    }
}

/// A case's keyword arguments. Each is taken once, so that those left over are the unknown ones.
pub struct Args(RefCell<Map<String, Value>>);

impl Args {
    pub fn new(case: &Case) -> Self {
        Self(RefCell::new(case.args.clone()))
    }

    pub fn take<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = self.0.borrow_mut().remove(name).unwrap_or_default();
        serde_json::from_value(value).with_context(|| format!("argument {name}"))
    }

    pub fn require<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.take(name)?.with_context(|| format!("argument {name} is missing"))
    }

    /// An argument that PyTorch takes as one number or as a list.
    pub fn list<T: DeserializeOwned>(&self, name: &str) -> Result<Option<Vec<T>>> {
        match self.take::<Value>(name)? {
            None => Ok(None),
            Some(list @ Value::Array(_)) => Ok(Some(serde_json::from_value(list)?)),
            Some(single) => Ok(Some(vec![serde_json::from_value(single)?])),
        }
    }

    pub fn expect_all_taken(&self) -> Result<()> {
        let left = self.0.borrow();
        ensure!(left.is_empty(), "unknown arguments {:?}", left.keys().collect::<Vec<_>>());
        Ok(())
    }
}
