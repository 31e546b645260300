//! Picks a Burn backend on the command line.

/// A backend that a program can run on, if it was built with the feature of that name.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum BackendName {
    Flex,
    Ndarray,
    Wgpu,
    Cuda,
}

/// Calls a function that is generic over the backend and returns an `anyhow::Result`. The features
/// are those of the calling package, which always has Flex. After `recording`, a GPU's backend records.
#[macro_export]
macro_rules! on_backend {
    (recording $name:expr, $function:ident($($argument:expr),*)) => {
        $crate::on_backend!(
            @among burn_complex::replay::Recording<burn::backend::Wgpu>,
            burn_complex::replay::Recording<burn::backend::Cuda>,
            $name, $function($($argument),*)
        )
    };
    (@among $wgpu:ty, $cuda:ty, $name:expr, $function:ident($($argument:expr),*)) => {
        match $name {
            $crate::BackendName::Flex => $function::<burn::backend::Flex>($($argument),*),
            #[cfg(feature = "ndarray")]
            $crate::BackendName::Ndarray => $function::<burn::backend::NdArray>($($argument),*),
            #[cfg(feature = "wgpu")]
            $crate::BackendName::Wgpu => $function::<$wgpu>($($argument),*),
            #[cfg(feature = "cuda")]
            $crate::BackendName::Cuda => $function::<$cuda>($($argument),*),
            #[allow(unreachable_patterns)]
            missing => {
                let feature = format!("{missing:?}").to_lowercase();
                anyhow::bail!("this build lacks the {feature} backend; add `--features {feature}`")
            }
        }
    };
    ($name:expr, $function:ident($($argument:expr),*)) => {
        $crate::on_backend!(@among burn::backend::Wgpu, burn::backend::Cuda, $name, $function($($argument),*))
    };
}
