//! Complex ops as functions over backend primitives. The kind only forwards to them.

pub(crate) mod data;
pub(crate) mod elementwise;
pub(crate) mod indexing;
pub(crate) mod on_parts;
pub(crate) mod products;
pub(crate) mod structure;
