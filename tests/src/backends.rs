//! Picking a backend and a precision on the command line.

use burn::tensor::DType;

/// A backend that the binaries can run on, if its feature is on.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum BackendName {
    Flex,
    Ndarray,
    Wgpu,
    Cuda,
}

/// The precision to compute in.
#[derive(Clone, Copy, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Precision {
    F32,
    F64,
}

impl Precision {
    /// Its dtype.
    pub fn dtype(self) -> DType {
        match self {
            Self::F32 => DType::F32,
            Self::F64 => DType::F64,
        }
    }
}

/// Calls a function that is generic over the backend and returns an `anyhow::Result`.
#[doc(hidden)]
#[macro_export]
macro_rules! on_backend {
    ($name:expr, $function:ident($($argument:expr),*)) => {
        match $name {
            #[cfg(feature = "flex")]
            $crate::BackendName::Flex => $function::<burn::backend::Flex>($($argument),*),
            #[cfg(feature = "ndarray")]
            $crate::BackendName::Ndarray => $function::<burn::backend::NdArray>($($argument),*),
            #[cfg(feature = "wgpu")]
            $crate::BackendName::Wgpu => $function::<burn::backend::Wgpu>($($argument),*),
            #[cfg(feature = "cuda")]
            $crate::BackendName::Cuda => $function::<burn::backend::Cuda>($($argument),*),
            #[allow(unreachable_patterns)]
            missing => {
                let feature = format!("{missing:?}").to_lowercase();
                anyhow::bail!("this build lacks the {feature} backend; add `--features {feature}`")
            }
        }
    };
}
