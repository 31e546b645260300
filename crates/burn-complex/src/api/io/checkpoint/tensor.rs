//! A pickled tensor: a strided view of a storage.

use burn::tensor::DType;
use ndarray::{ArrayViewD, IxDyn, ShapeBuilder};

use super::pickle::{Id, Node, Pickle};
use crate::io::array::check_shape;
use crate::io::{Array, Numbers};

/// PyTorch's classes of storages, by their dtype.
pub(super) const STORAGES: [(&str, (Numbers, DType)); 12] = [
    ("ComplexFloatStorage", (Numbers::Complex, DType::F32)),
    ("ComplexDoubleStorage", (Numbers::Complex, DType::F64)),
    ("HalfStorage", (Numbers::Real, DType::F16)),
    ("BFloat16Storage", (Numbers::Real, DType::BF16)),
    ("FloatStorage", (Numbers::Real, DType::F32)),
    ("DoubleStorage", (Numbers::Real, DType::F64)),
    ("CharStorage", (Numbers::Int, DType::I8)),
    ("ShortStorage", (Numbers::Int, DType::I16)),
    ("IntStorage", (Numbers::Int, DType::I32)),
    ("LongStorage", (Numbers::Int, DType::I64)),
    ("ByteStorage", (Numbers::Int, DType::U8)),
    ("BoolStorage", (Numbers::Bool, DType::U8)),
];

const HIGHEST_RANK: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Storage<'a> {
    pub key: &'a str,
    dtype: (Numbers, DType),
}

impl<'a> Storage<'a> {
    /// The storage that a persistent id names, if its dtype is known.
    pub fn of(pickle: &Pickle<'a>, id: Id) -> Option<Self> {
        let Node::Persistent(fields) = pickle.nodes()[id] else { return None };
        let &[_, class, key, _, _, ref part @ ..] = pickle.list(fields)? else { return None };
        // Before PyTorch 1.0, a storage could be a part of another.
        if part.iter().any(|&part| pickle.list(part).is_some()) {
            return None;
        }
        let class = pickle.torch_name(class)?;
        let &(_, dtype) = STORAGES.iter().find(|(name, _)| *name == class)?;
        Some(Self { key: pickle.text(key)?, dtype })
    }

    /// The bytes of one value.
    pub fn width(&self) -> usize {
        self.dtype.0.scalars() * self.dtype.1.size()
    }
}

pub(super) struct View<'a> {
    pub storage: Storage<'a>,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
    /// PyTorch conjugates and negates lazily, and saves these flags with the values as they were.
    is_conjugated: bool,
    is_negated: bool,
}

impl<'a> View<'a> {
    /// The view, if the node is a tensor.
    pub fn of(pickle: &Pickle<'a>, id: Id) -> Option<Result<Self, String>> {
        let call = |id: Id| {
            let Node::Object { call: Some([function, arguments]), .. } = pickle.nodes()[id] else {
                return None;
            };
            Some((pickle.torch_name(function)?, pickle.list(arguments)?))
        };
        let mut tensor = call(id)?;
        if let ("_rebuild_parameter" | "_rebuild_parameter_with_state", &[data, ..]) = tensor {
            tensor = call(data)?;
        }
        // A tensor of a subclass, or with attributes.
        if let ("_rebuild_from_type_v2", &[function, _, arguments, _]) = tensor {
            tensor = (pickle.torch_name(function)?, pickle.list(arguments)?);
        }
        let view = match tensor {
            ("_rebuild_tensor" | "_rebuild_tensor_v2", arguments) => Self::new(pickle, arguments),
            (function, _) if function.starts_with("_rebuild") => None,
            _ => return None,
        };
        let unknown = "is sparse, quantised or of a rare dtype, which is not read; save it as a dense \
                       float32 tensor";
        Some(view.ok_or_else(|| unknown.into()))
    }

    fn new(pickle: &Pickle<'a>, arguments: &[Id]) -> Option<Self> {
        let &[storage, offset, shape, strides, ..] = arguments else { return None };
        let sizes = |list| -> Option<Vec<usize>> {
            let list = pickle.list(list).filter(|list| list.len() <= HIGHEST_RANK)?;
            list.iter().map(|&size| pickle.size(size)).collect()
        };
        let flags = arguments.get(6).map_or(&[][..], |&flags| pickle.items(flags));
        let has = |flag| {
            let is_set = |&[key, value]: &[Id; 2]| {
                pickle.text(key) == Some(flag) && pickle.size(value) == Some(1)
            };
            flags.iter().take(2).any(is_set)
        };
        Some(Self {
            storage: Storage::of(pickle, storage)?,
            offset: pickle.size(offset)?,
            shape: sizes(shape)?,
            strides: sizes(strides)?,
            is_conjugated: has("conj"),
            is_negated: has("neg"),
        })
    }

    /// What two names of one tensor have in common.
    pub fn identity(&self) -> (&'a str, [Vec<usize>; 2], usize, [bool; 2]) {
        (
            self.storage.key,
            [self.shape.clone(), self.strides.clone()],
            self.offset,
            [self.is_conjugated, self.is_negated],
        )
    }

    /// The size of its array, in bytes.
    pub fn size(&self, what: &str) -> Result<usize, String> {
        check_shape(&self.shape, what)?;
        Ok(self.shape.iter().product::<usize>() * self.storage.width())
    }

    /// Its values, unless it reaches outside the bytes of its storage.
    pub fn array(&self, storage: &[u8]) -> Option<Array> {
        let ((numbers, dtype), width) = (self.storage.dtype, self.storage.width());
        let mut bytes = Vec::new();
        if !self.shape.contains(&0) {
            // As bytes, with one more axis for those of a value.
            let strides = self.strides.iter().map(|stride| stride.checked_mul(width));
            let strides: Vec<_> = strides.chain([Some(1)]).collect::<Option<_>>()?;
            let shape = [&self.shape[..], &[width]].concat();
            let shape = (shape.len() == strides.len()).then(|| IxDyn(&shape))?;
            let start = storage.get(self.offset.checked_mul(width)?..)?;
            let view = ArrayViewD::from_shape(shape.strides(IxDyn(&strides)), start).ok()?;
            bytes = view.as_slice().map_or_else(|| view.iter().copied().collect(), Vec::from);
        }
        if (self.is_negated || self.is_conjugated) && dtype.is_float() {
            for (index, float) in bytes.chunks_exact_mut(dtype.size()).enumerate() {
                let is_imaginary = numbers == Numbers::Complex && index % 2 == 1;
                let flips = self.is_negated != (self.is_conjugated && is_imaginary);
                float[dtype.size() - 1] ^= u8::from(flips) << 7;
            }
        }
        Some(Array::from_bytes(self.storage.dtype, &self.shape, bytes))
    }
}
