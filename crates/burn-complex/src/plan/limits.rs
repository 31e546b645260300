//! What a device offers.

/// Tests can pass those of a device that they do not run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Of one cube.
    pub shared_bytes: usize,
    /// Of one cube.
    pub units: usize,
    /// Of one buffer.
    pub buffer_bytes: usize,
    pub float_bytes: usize,
    pub multiprocessors: usize,
    /// Whether products may run in TF32.
    pub tensor_cores: bool,
    /// Whether a CPU stands in for the GPU. Such drivers take seconds over a long kernel.
    pub emulated: bool,
}

#[cfg(test)]
impl Limits {
    pub const H100: Self = Self {
        shared_bytes: 227 << 10,
        units: 1024,
        buffer_bytes: usize::MAX,
        float_bytes: 4,
        multiprocessors: 132,
        tensor_cores: true,
        emulated: false,
    };
}
