//! Launches the kernels of a contraction.

use alloc::vec::Vec;

use cubecl::ir::features::MmaConfig;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::server::Handle;
use cubecl::{calculate_cube_count_elemwise, prelude::*};

use super::direct::{ExtentLaunch, contract_directly};
use super::partials::{FLOATS, SHARES, add_partials};
use super::tiled::{GridLaunch, contract_tiles};
use super::view::{DigitLaunch, ViewLaunch, WindowLaunch};
use crate::kernel::{INDEPENDENT_THREADS, REVISION, bind, limits};
use crate::plan::contraction::{Contraction, Digit, View};
use crate::plan::limits::Limits;
use crate::plan::method::Method;
use crate::plan::tile::{SLAB, Tiling, WARP};

/// A device, and the float type to compute in.
pub struct Gpu<'a, R: Runtime> {
    pub client: &'a ComputeClient<R>,
    pub dtype: StorageType,
}

/// The buffers of each tensor of a contraction, with the operands in [`Contraction::ordered`] order.
#[derive(Clone, Copy)]
pub struct Buffers<'a> {
    pub lhs: &'a [Handle],
    pub rhs: &'a [Handle],
    pub bias: &'a [Handle],
    pub output: &'a [Handle],
}

impl<R: Runtime> Gpu<'_, R> {
    pub fn limits(&self) -> Limits {
        let properties = self.client.properties();
        let (hardware, tf32) = (&properties.hardware, ElemType::Float(FloatKind::TF32).into());
        let product =
            MmaConfig { a_type: tf32, b_type: tf32, cd_type: self.dtype, m: 16, n: 8, k: 8 };
        let tensor_cores = [hardware.plane_size_min, hardware.plane_size_max] == [WARP as u32; 2]
            && properties.features.matmul.mma.contains(&product);
        Limits { tensor_cores, ..limits(self.client, self.dtype) }
    }

    /// Runs `contraction`, whose views must be those of the tensors in `buffers`. Each buffer must
    /// start at a multiple of 16 bytes.
    pub fn contract(&self, contraction: &Contraction, method: Method, buffers: Buffers<'_>) {
        let (tiling, slabs_per_split) = match method {
            Method::Direct { rows_per_thread } => {
                return self.directly(contraction, rows_per_thread, buffers);
            }
            Method::Tiled { tiling, slabs_per_split } => (tiling, slabs_per_split),
        };
        let split_depth = slabs_per_split * SLAB;
        let splits = contraction.depth.div_ceil(split_depth);
        if splits <= 1 {
            return self.by_tiles(contraction, tiling, split_depth, buffers);
        }

        assert!(contraction.fills_output, "only a whole output can be split");
        let Contraction { batch, rows, columns, .. } = *contraction;
        let len = batch * rows * columns * contraction.output.format.floats_per_value();
        let scratch = |_| self.client.empty(splits * len * self.dtype.size());
        let partials: Vec<_> = buffers.output.iter().map(scratch).collect();
        self.by_tiles(contraction, tiling, split_depth, Buffers { output: &partials, ..buffers });
        // SAFETY: threads past `len` touch no buffer, and `partials` hold `splits` times as much.
        unsafe {
            add_partials::launch_unchecked::<R>(
                self.client,
                self.cubes(len.div_ceil(FLOATS)),
                CubeDim::new_1d((FLOATS * SHARES) as u32),
                AddressType::from_len_signed(splits * len),
                self.bind(&partials).collect(),
                self.bind(buffers.output).collect(),
                len,
                splits,
                REVISION,
                self.dtype,
            );
        }
    }

    fn by_tiles(
        &self,
        contraction: &Contraction,
        tiling: Tiling,
        split_depth: usize,
        buffers: Buffers<'_>,
    ) {
        let Contraction { batch, rows, columns, depth, .. } = *contraction;
        let [tile_rows, tile_columns] = tiling.tile.sides();
        let (down, across) = (rows.div_ceil(tile_rows), columns.div_ceil(tile_columns));
        let splits = depth.div_ceil(split_depth).max(1);
        let cubes = batch * splits * down * across;
        let grid = GridLaunch::new(
            cubes,
            down.min(across),
            down.max(across),
            splits,
            u32::from(down < across),
            rows,
            columns,
            depth,
            split_depth,
            batch * rows * columns,
        );
        let addresses = self.address_type(contraction, buffers);
        let [lhs_size, rhs_size, bias_size, output_size] = value_sizes(contraction);
        // SAFETY: surplus cubes stop at once. Rows and columns past the end are clamped on load and
        // skipped on store, the depth is guarded, and a view has a window on each axis that its
        // counters can leave. A pattern is wide only where its whole load lies in one line.
        unsafe {
            contract_tiles::launch_unchecked::<R>(
                self.client,
                self.cubes(cubes),
                CubeDim::new_1d(tiling.tile.threads() as u32),
                addresses,
                lhs_size * tiling.lhs.width,
                rhs_size * tiling.rhs.width,
                bias_size,
                output_size * tiling.lhs.run,
                self.bind(buffers.lhs).collect(),
                self.bind(buffers.rhs).collect(),
                self.bind(buffers.bias).collect(),
                self.bind(buffers.output).collect(),
                view(&contraction.lhs, addresses),
                view(&contraction.rhs, addresses),
                contraction.bias.iter().map(|bias| view(bias, addresses)).collect(),
                view(&contraction.output, addresses),
                grid,
                tiling,
                REVISION,
                self.dtype,
            );
        }
    }

    fn directly(&self, contraction: &Contraction, rows_per_thread: usize, buffers: Buffers<'_>) {
        let Contraction { batch, rows, columns, depth, .. } = *contraction;
        let threads_down = rows.div_ceil(rows_per_thread);
        let threads = batch * columns * threads_down;
        let cube_dim = INDEPENDENT_THREADS;
        let addresses = self.address_type(contraction, buffers);
        let [lhs_size, rhs_size, bias_size, output_size] = value_sizes(contraction);
        // SAFETY: surplus threads stop at once. Rows past the end are clamped on load and skipped on
        // store, and a view has a window on each axis that its counters can leave.
        unsafe {
            contract_directly::launch_unchecked::<R>(
                self.client,
                calculate_cube_count_elemwise(self.client, threads, cube_dim),
                cube_dim,
                addresses,
                lhs_size,
                rhs_size,
                bias_size,
                output_size,
                self.bind(buffers.lhs).collect(),
                self.bind(buffers.rhs).collect(),
                self.bind(buffers.bias).collect(),
                self.bind(buffers.output).collect(),
                view(&contraction.lhs, addresses),
                view(&contraction.rhs, addresses),
                contraction.bias.iter().map(|bias| view(bias, addresses)).collect(),
                view(&contraction.output, addresses),
                ExtentLaunch::new(threads, threads_down, columns, threads_down, rows, depth),
                rows_per_thread,
                REVISION,
                self.dtype,
            );
        }
    }

    fn bind(&self, buffers: &[Handle]) -> impl Iterator<Item = ArrayArg<R>> {
        buffers.iter().map(|buffer| bind(buffer, self.dtype))
    }

    fn cubes(&self, count: usize) -> CubeCount {
        crate::kernel::cube_count(self.client, count)
    }

    /// Uses the signed range, because `FastDivmod` needs the top bit of each counter clear.
    fn address_type(&self, contraction: &Contraction, buffers: Buffers<'_>) -> AddressType {
        let Contraction { batch, rows, columns, depth, .. } = *contraction;
        let bound = [buffers.lhs, buffers.rhs, buffers.output].into_iter().flatten();
        let lens = bound.map(|buffer| buffer.size_in_used() as usize / self.dtype.size());
        AddressType::from_len_signed(lens.fold(depth.max(batch * rows * columns), usize::max))
    }
}

/// The floats that one value takes in a buffer of `lhs`, `rhs`, the bias and the output.
fn value_sizes(contraction: &Contraction) -> [usize; 4] {
    let Contraction { lhs, rhs, bias, output, .. } = contraction;
    [lhs, rhs, bias.as_ref().unwrap_or(output), output].map(|view| view.format.floats_per_value())
}

fn view<R: Runtime>(view: &View, addresses: AddressType) -> ViewLaunch<R> {
    let wrapped = |distance: isize| match addresses {
        AddressType::U32 => distance as u32 as usize,
        AddressType::U64 => distance as usize,
    };
    let digit = |digit: &Digit| {
        let (window, shift) = digit.shift.unzip();
        DigitLaunch::new(digit.len, wrapped(digit.stride), wrapped(shift.unwrap_or(0)), window)
    };
    ViewLaunch::new(
        wrapped(view.origin),
        view.batch.iter().map(digit).collect(),
        view.down.iter().map(digit).collect(),
        view.across.iter().map(digit).collect(),
        view.windows.iter().map(|w| WindowLaunch::new(wrapped(w.start), w.len)).collect(),
        view.format,
        view.conjugate,
    )
}
