//! What a fused op does with transposed operands.
#![allow(dead_code, reason = "the features may list no backend")]

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::{Port, Recorded};
use crate::plan::copy::Transfer;
use crate::plan::fused::Layout;
use crate::plan::storage::{Format, Storage};

/// The floats in each transposed matrix of a tensor of at least `large` floats. `None` unless a row-major walk would
/// take one float of each cache line.
pub(super) fn transposed_plane(shape: &[usize], strides: &[usize], large: usize) -> Option<usize> {
    const FLOATS_OF_A_LINE: usize = 32;
    let is_large = shape.iter().product::<usize>() >= large && !strides.contains(&0);
    let copy = is_large.then(|| Transfer::packing(shape, strides)).filter(Transfer::transposes)?;
    let [rows, columns] = [0, 1].map(|at| copy.loops[at].len);
    (rows.min(columns) >= FLOATS_OF_A_LINE).then_some(rows * columns)
}

/// The axes from outermost to innermost in memory, if that is not row-major.
pub(super) struct Order(pub Option<Vec<usize>>);

impl Order {
    /// That of a formula's full operands, if they are all [transposed](transposed_plane) alike. Complex results then keep
    /// it, as in PyTorch, which saves a copy. Real ones go to Burn, so they never do.
    pub fn shared<'a>(
        fused: &Recorded,
        strides: impl Fn(usize) -> Storage<&'a [usize]>,
        large: usize,
    ) -> Self {
        let is_plain = |port: &Port| port.form.shape == fused.shape && port.dims == fused.shape;
        let order_of = |strides: &[usize]| {
            let mut order: Vec<_> = (0..fused.shape.rank()).collect();
            order.sort_by_key(|&axis| Reverse(strides[axis]));
            order
        };
        let mut full =
            fused.operands.iter().enumerate().filter(|(_, port)| port.dims == fused.shape);
        let first = full.clone().next().filter(|&(at, port)| {
            is_plain(port)
                && transposed_plane(&port.form.storage_shape(), strides(at).first(), large)
                    .is_some()
        });
        Self(first.map(|(at, _)| order_of(strides(at).first())).filter(|order| {
            fused.program.last_stage() == 0
                && fused
                    .outputs
                    .iter()
                    .all(|port| is_plain(port) && port.form.format != Format::Real)
                && full.all(|(at, port)| {
                    is_plain(port)
                        && strides(at).into_vec().iter().all(|own| order_of(own) == *order)
                })
        }))
    }

    /// A length or a stride for each axis, in this order.
    pub fn of_axes(&self, axes: &[usize]) -> Vec<usize> {
        match &self.0 {
            Some(order) => order.iter().map(|&axis| axes[axis]).collect(),
            None => axes.to_vec(),
        }
    }

    /// How a formula that runs in this order sees a tensor.
    pub fn layout(&self, port: &Port, strides: &[usize]) -> Layout {
        let layout = port.layout(strides);
        match self.0 {
            Some(_) => Layout { strides: self.of_axes(&layout.strides), ..layout },
            None => layout,
        }
    }
}
