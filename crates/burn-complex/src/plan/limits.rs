//! The hardware limits that plans must respect.

/// A device's limits and features. Tests can plan with the limits of a device that they do not run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The most shared memory per cube.
    pub shared_bytes: usize,
    /// The most threads per cube.
    pub threads: usize,
    /// The size of the largest buffer.
    pub buffer_bytes: usize,
    /// The most buffers that one kernel may bind.
    pub buffers: usize,
    /// The size of the float type that kernels compute in.
    pub float_bytes: usize,
    /// The number of multiprocessors: at least this many cubes run at once.
    pub multiprocessors: usize,
    /// Whether the device has TF32 tensor cores.
    pub tensor_cores: bool,
    /// Whether kernels are shaders, whose built-in maths is imprecise and whose compilers assume no NaN.
    pub is_shader: bool,
    /// Whether a CPU emulates the GPU. Such drivers take seconds to compile a long kernel.
    pub emulated: bool,
    /// If set, planners take the plan of this rank, not the best: see [`calibration`](super::calibration).
    pub trial: Option<usize>,
}

impl Limits {
    /// Caps cubes at 256 threads, which every Metal pipeline allows. One with many registers allows fewer
    /// than the device does. CubeCL does not query that, and Metal silently skips a larger dispatch.
    pub fn on_metal(self) -> Self {
        Self { threads: self.threads.min(256), ..self }
    }

    /// Limits under which a device that a CPU emulates gets the plans of a real GPU.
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
