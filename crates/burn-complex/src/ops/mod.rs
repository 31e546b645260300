//! The ops: each has its arguments, its portable body, its backward pass, and the glue to its native
//! bodies. The sibling crates build on them, and they are not part of the public API.

#[cfg(feature = "std")]
pub mod banded;
#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
mod bodies;
mod contraction;
pub(crate) mod conversion;
pub mod convolution;
pub mod elementwise;
pub(crate) mod fill;
pub mod filter;
pub mod fused;
pub mod gridding;
pub(crate) mod indexed;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
pub mod movement;
pub mod product;
pub mod random;
pub mod recurrent;
pub mod scan;
pub mod sum;
pub mod table;
pub(crate) mod tf32;
pub mod windows;

/// Implements `Registered`, which every op needs, and defines `register`, so that no op can be left out.
macro_rules! list_ops {
    ($($(#[$gate:meta])* $op:ty),* $(; $(#[$more_gate:meta])* $more:ident)?) => {
        $($(#[$gate])* impl $crate::contract::Registered for $op {})*

        #[cfg(feature = "std")]
        pub(crate) fn register<B: $crate::contract::InterleavedOps>() {
            $($(#[$gate])* B::register::<$op>();)*
            $($(#[$more_gate])* $more::register::<B>();)?
        }
    };
}
#[cfg(feature = "linalg")]
use list_ops;

list_ops! {
    #[cfg(feature = "std")]
    banded::Banded,
    conversion::Conversion,
    convolution::Convolution,
    elementwise::Elementwise,
    filter::Filter,
    gridding::Density,
    gridding::Gridding,
    gridding::Sort,
    indexed::Indexed,
    movement::Movement,
    movement::Stack,
    fused::Fused,
    product::Product,
    random::Random,
    recurrent::Recurrent,
    scan::Prod,
    scan::Scan,
    sum::Spread,
    sum::Sum,
    table::Table,
    windows::Windows;
    #[cfg(feature = "linalg")]
    linalg
}
