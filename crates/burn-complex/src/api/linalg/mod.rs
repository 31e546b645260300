//! Linear algebra on complex matrices, with the results and gradients of `torch.linalg`. Needs the
//! `linalg` feature.
//!
//! Matrices lie along the last two axes, and leading axes broadcast. Results keep their operand's rank,
//! as Burn's reductions do: a number for each matrix is `[.., 1, 1]`, and eigenvalues are a row.
//!
//! Nothing here waits for the device. A singular matrix, or an indefinite one where that is not allowed, puts
//! NaN or infinity into its own result only. The `_checked` functions report which matrices failed.
//!
//! ```
//! use burn::{backend::Flex, prelude::*};
//! use burn_complex::{assert_close, linalg, prelude::*};
//!
//! let device = Default::default();
//! let m = Tensor::<Flex, 3, Complex>::random_normal([100, 4, 4], 1.0, &device);
//! let covariances = m.clone().matmul(m.adjoint());
//!
//! let (values, vectors) = linalg::eigh(covariances.clone());
//! assert_eq!(values.dims(), [100, 1, 4]);
//! assert_close(&vectors.clone().mul_real(values).matmul(vectors.adjoint()), &covariances, 1e-4);
//! ```

mod einsum;
mod factors;
mod norms;
mod operands;
mod products;
mod spectral;
mod systems;

pub use crate::plan::linalg::Triangle;
pub use einsum::{EinsumOperand, einsum};
pub use factors::*;
pub use norms::*;
pub use products::*;
pub use spectral::*;
pub use systems::*;
