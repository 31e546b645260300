//! The steps of a recurrent layer: all in one launch while a cube can keep the weights, or else a launch each.

mod launch;
mod matrix;
mod resident;
mod site;
mod tiled;

pub(crate) use launch::launch;
