//! Constants in address arithmetic. CubeCL makes a compile-time `usize` 32 bits wide even where addresses
//! have 64, and CUDA has no `min` or `max` of mixed widths.
#![allow(missing_docs, reason = "`cube` makes an undocumented twin of each item")]

use cubecl::{intrinsic, prelude::*};

/// `value`, as wide as an address.
#[cube]
#[allow(unused_variables)]
pub fn address(#[comptime] value: usize) -> usize {
    intrinsic!(|scope| NativeExpand::from_lit(scope, value))
}

#[cube]
pub fn at_most(index: usize, #[comptime] limit: usize) -> usize {
    min(index, address(limit))
}
