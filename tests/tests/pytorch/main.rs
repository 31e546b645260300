//! Loading PyTorch's state dicts.

mod checkpoints;
mod conventions;
mod files;
mod linear;
mod network;
mod norms;
mod port;
mod recurrent;
mod renames;
mod saving;
