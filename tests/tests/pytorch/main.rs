//! Loading PyTorch's state dicts.

mod conventions;
mod files;
mod linear;
mod network;
mod norms;
mod recurrent;
mod renames;
mod saving;
