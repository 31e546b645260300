//! What a device offers.

/// Tests can pass those of a device that they do not run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Of one cube.
    pub shared_bytes: usize,
    /// Of one cube.
    pub threads: usize,
    /// Of one buffer.
    pub buffer_bytes: usize,
    /// The buffers that one kernel may read and write.
    pub buffers: usize,
    /// Of the floats that kernels compute in.
    pub float_bytes: usize,
    /// How many cubes run side by side, at the least.
    pub multiprocessors: usize,
    /// Whether it multiplies TF32 matrices.
    pub tensor_cores: bool,
    /// Whether kernels are shaders, whose functions are coarse and whose compilers assume no NaN.
    pub is_shader: bool,
    /// Whether a CPU stands in for the GPU. Such drivers take seconds over a long kernel.
    pub emulated: bool,
    /// If set, planners take the plan of this rank instead of the best: see [`calibration`](super::calibration).
    pub trial: Option<usize>,
}

impl Limits {
    /// Metal allows a pipeline fewer threads than the device if it needs many registers, and skips a
    /// dispatch of more without a word. CubeCL does not ask how many, but every pipeline has these.
    pub fn on_metal(self) -> Self {
        Self { threads: self.threads.min(256), ..self }
    }

    /// With these, a device that a CPU emulates gets the plans of a real GPU.
    pub fn as_on_a_gpu(self) -> Self {
        Self { emulated: false, multiprocessors: Self::H100.multiprocessors, ..self }
    }

    /// The GPU that the cost models were fitted on.
    pub const H100: Self = Self {
        shared_bytes: 227 << 10,
        threads: 1024,
        buffer_bytes: usize::MAX,
        buffers: 1023,
        float_bytes: 4,
        multiprocessors: 132,
        tensor_cores: true,
        is_shader: false,
        emulated: false,
        trial: None,
    };
}
