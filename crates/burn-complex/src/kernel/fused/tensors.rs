//! A thread's reads and writes of a fused op's tensors.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cubecl::ir::Variable;

use super::code::Code;
use crate::plan::fused::{Access, Lanes, Place};

/// The kernel arguments that locate each tensor's floats.
pub(super) struct Tensors<'a> {
    pub accesses: &'a [Access],
    /// Each tensor's buffers; empty if this launch does not touch the tensor.
    pub buffers: Vec<Vec<Variable>>,
    pub places: Vec<Place<Variable>>,
}

/// A position in all tensors: one term of one output. It starts at the output's first term.
pub(super) struct Cursor<'a> {
    tensors: &'a Tensors<'a>,
    /// The offset for each of [`Tensors::places`].
    offsets: Vec<Variable>,
    /// The vectors that have been read, by tensor, part and [`Self::locate`].
    read: BTreeMap<[usize; 4], Variable>,
}

/// The digits of `counter`, for axes of the given lengths and one more outside them.
fn digits(code: &mut Code<'_>, mut counter: Variable, lens: &[Variable]) -> Vec<Variable> {
    let mut digits = Vec::new();
    for &len in lens {
        digits.push(code.rem(counter, len));
        counter = code.div(counter, len);
    }
    digits.push(counter);
    digits
}

fn moved(code: &mut Code<'_>, start: Variable, digits: &[Variable], by: &[Variable]) -> Variable {
    digits
        .iter()
        .zip(by)
        .fold(start, |offset, (&digit, &stride)| code.advance(offset, digit, stride))
}

impl<'a> Cursor<'a> {
    pub fn at_output(
        code: &mut Code<'_>,
        tensors: &'a Tensors<'a>,
        output: Variable,
        lens: &[Variable],
    ) -> Self {
        let (digits, zero) = (digits(code, output, lens), code.size(0));
        let offsets = tensors.places.iter().map(|place| moved(code, zero, &digits, &place.kept));
        Self { tensors, offsets: offsets.collect(), read: BTreeMap::new() }
    }

    pub fn at_term(&self, code: &mut Code<'_>, term: Variable, lens: &[Variable]) -> Self {
        let digits = digits(code, term, lens);
        let offsets = (self.offsets.iter().zip(&self.tensors.places))
            .map(|(&origin, place)| moved(code, origin, &digits, &place.summed));
        Self { tensors: self.tensors, offsets: offsets.collect(), read: BTreeMap::new() }
    }

    /// Where float `at` of `lane` lies, as (number of lane strides, further offset in floats).
    fn locate(access: &Access, lane: usize, at: usize) -> (usize, usize) {
        match access.lanes {
            Lanes::Same => (0, at),
            Lanes::Adjacent => (0, lane * access.width + at),
            Lanes::Apart => (lane, at),
        }
    }

    fn index(
        &self,
        code: &mut Code<'_>,
        access: &Access,
        lanes: usize,
        vectors: usize,
    ) -> Variable {
        let (place, mut index) = (&self.tensors.places[access.place], self.offsets[access.place]);
        let spacing = if access.is_dense { code.size(1) } else { place.spacing };
        for (count, stride) in [(lanes, place.lane), (vectors, spacing)] {
            if count > 0 {
                index = code.advance(index, code.size(count), stride);
            }
        }
        index
    }

    pub fn read(
        &mut self,
        code: &mut Code<'_>,
        tensor: usize,
        lane: usize,
        float: usize,
    ) -> Variable {
        let access = &self.tensors.accesses[tensor];
        let (lanes, floats) = Self::locate(access, lane, float % access.width);
        let key @ [_, part, _, vectors] =
            [tensor, float / access.width, lanes, floats / access.vector];
        if !self.read.contains_key(&key) {
            let index = self.index(code, access, lanes, vectors);
            self.read.insert(key, code.read(self.tensors.buffers[tensor][part], index));
        }
        let stored = match access.vector {
            1 => self.read[&key],
            vector => code.read(self.read[&key], code.size(floats % vector)),
        };
        code.cast(stored, code.float)
    }

    /// Writes all floats of each of `lanes`.
    pub fn write(&self, code: &mut Code<'_>, tensor: usize, lanes: &[Vec<Variable>]) {
        let access @ Access { width, vector, .. } = &self.tensors.accesses[tensor];
        for (part, &buffer) in self.tensors.buffers[tensor].iter().enumerate() {
            let floats: Vec<_> = lanes
                .iter()
                .flat_map(|floats| &floats[part * width..][..*width])
                .map(|&float| code.cast(float, buffer.storage_type()))
                .collect();
            for (first, floats) in (0..).step_by(*vector).zip(floats.chunks(*vector)) {
                let (lanes, at) = Self::locate(access, first / width, first % width);
                let index = self.index(code, access, lanes, at / vector);
                code.write(buffer, index, floats);
            }
        }
    }
}
