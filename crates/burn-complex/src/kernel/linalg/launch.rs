//! What each kernel needs of a team, and its launch.

use cubecl::prelude::*;

use super::balance::balance;
use super::elimination::{StripsLaunch, adjugate, determinant, factor, solve};
use super::jacobi::{ROTATION_ROWS, diagonalise};
use super::schur::triangularise;
use super::team::GridLaunch;
use super::{cholesky::cholesky, exponential::exponential, householder::reflect};
use crate::kernel::view::{Bound, addresses, view};
use crate::kernel::{REVISION, cube_count};
use crate::plan::limits::Limits;
use crate::plan::linalg::{BALANCING_ROUNDS, Spectrum, System, most_sweeps};
use crate::plan::teams::{Teams, Work};

/// What is done with each matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Task {
    Solve {
        system: System,
        columns: usize,
    },
    Determinant {
        is_logarithmic: bool,
    },
    Adjugate,
    Balance,
    Lu,
    Cholesky,
    Reflections,
    Spectrum(Spectrum),
    Exponential,
    Schur,
    /// `eigh` through a tridiagonal form, which always goes by blocks.
    Tridiagonal,
}

/// The most columns of `B` that one team solves for. More go to other teams, which each factor the matrix.
const WIDEST_STRIP: usize = 32;

impl Task {
    /// Plans the teams for `count` matrices of this size. `None` if a matrix does not fit in shared memory.
    pub fn teams(self, count: usize, [rows, n]: [usize; 2], limits: &Limits) -> Option<Teams> {
        let of = |count: usize, block: [usize; 2]| {
            Teams::new(count, Work { block, busy: [rows / 2, n] }, limits)
        };
        match self {
            Self::Solve { columns, .. } => {
                of(count * columns.div_ceil(WIDEST_STRIP), [n, n + columns.min(WIDEST_STRIP)])
            }
            Self::Determinant { .. } | Self::Cholesky | Self::Reflections => of(count, [rows, n]),
            Self::Adjugate => of(count, [n, 2 * n]),
            Self::Balance => of(count, [n + 2, n]),
            Self::Lu => of(count, [rows, n + 1]),
            Self::Spectrum(spectrum) => {
                let pairs = n.div_ceil(2);
                let block = [2 * pairs + ROTATION_ROWS + spectrum.sides() * n, 2 * pairs];
                Teams::new(count, Work { block, busy: [pairs; 2] }, limits).filter(|_| rows == n)
            }
            Self::Exponential => of(count, [3 * n, n]),
            Self::Schur => {
                Teams::new(count, Work { block: [2 * n + 3, n], busy: [n.div_ceil(16), n] }, limits)
            }
            Self::Tridiagonal => None,
        }
    }
}

/// `n` is the number of columns of the first input.
///
/// # Safety
/// `teams` must be the task's for these tensors, whose strides must place matrices of the sizes that the
/// task implies inside their buffers.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (task, teams, n): (Task, Teams, usize),
    [inputs, outputs]: [&[Bound]; 2],
) {
    let Teams { count, per_cube, down, across, rows, pitch, stride, shared_len } = teams;
    let grid = GridLaunch::new(count, per_cube, down, across, rows, pitch, stride);
    let nan = InputScalar::new(f64::NAN, dtype);
    macro_rules! launch {
        ($kernel:ident([$($input:literal),*], [$($output:literal),*] $(, $argument:expr)*)) => {
            // SAFETY: a team keeps to its own block, which `teams` made room for, reads only the
            // matrices of a team that exists, and writes only its own.
            unsafe {
                $kernel::launch_unchecked::<R>(
                    client,
                    cube_count(client, count.div_ceil(per_cube)),
                    CubeDim::new_1d(teams.threads() as u32),
                    addresses(inputs.iter().chain(outputs), dtype),
                    $(view(inputs.get($input), dtype),)*
                    $(view(outputs.get($output), dtype),)*
                    grid,
                    $($argument,)*
                    shared_len,
                    REVISION,
                    dtype,
                )
            }
        };
    }
    match task {
        Task::Solve { system, columns } => {
            let width = columns.min(WIDEST_STRIP);
            let narrow = width.next_power_of_two().min(across * down);
            let strips = StripsLaunch::new(columns, width, columns.div_ceil(width), narrow);
            launch!(solve([0, 1], [0], strips, system, inputs.len() == 1))
        }
        Task::Determinant { is_logarithmic } => launch!(determinant([0], [0, 1], is_logarithmic)),
        Task::Adjugate => launch!(adjugate([0], [0])),
        Task::Balance => launch!(balance([0], [0], n, BALANCING_ROUNDS)),
        Task::Lu => launch!(factor([0], [0, 1], n, rows > down * across)),
        Task::Cholesky => launch!(cholesky([0], [0])),
        Task::Reflections => launch!(reflect([0], [0, 1], n)),
        Task::Spectrum(spectrum) => launch!(diagonalise([0], [0, 1, 2], n, nan, spectrum)),
        Task::Tridiagonal => unreachable!("no team is planned for it"),
        Task::Schur => launch!(triangularise([0], [0, 1], n, most_sweeps(n), nan)),
        Task::Exponential => launch!(exponential([0], [0], n, nan)),
    }
}
