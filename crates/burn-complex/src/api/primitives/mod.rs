//! The tensor's methods as functions over backend primitives. The `Complex` kind only forwards to them.

pub(super) mod data;
pub(super) mod elementwise;
pub(super) mod indexing;
pub(super) mod products;
pub(super) mod structure;
pub(super) mod sums;
